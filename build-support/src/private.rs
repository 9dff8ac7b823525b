//! What the command line and the tests use. Not part of the public API.

use std::path::Path;

use toolwire_spec::lower::{Lowered, Options};
use toolwire_spec::pin::Pin;
pub use toolwire_syntax as syntax;

pub use crate::compile::selection;
pub use crate::diagnostic::Report;
pub use crate::project::{ConnectionFile, Project};
pub use crate::suggestions::reads as suggested_reads;
use crate::{Builder, compile, suggestions, types};

/// The build's diagnostics, without writing anything.
pub fn check(package: &Path, folder: &Path) -> (Project, Report) {
    let (project, mut report) = Project::scan(package, folder);
    for file in &project.connections {
        match compile::connection(&project, file, Default::default(), None, None) {
            Ok(compiled) => {
                report.warnings.extend(compiled.warnings);
                report.notes.extend(compiled.token);
                if let Some(reads) = compiled
                    .lowered
                    .and_then(|lowered| suggestions::reads(&file.name, &lowered))
                {
                    report.notes.push(format!(
                        "{}: these POSTs count as writes, and are named like reads. Confirm each, and add `{reads}`",
                        file.name
                    ));
                }
            }
            Err(errors) => report.errors.extend(errors),
        }
    }
    (project, report)
}

/// A draft of the connection's labels as an overlay, if its tools are known.
pub fn draft_labels(project: &Project, file: &ConnectionFile) -> Option<String> {
    Some(suggestions::labels(&file.name, &tools(project, file)?))
}

/// The connection's tools as a build would have them, if they are known and it would not fail.
pub fn tools(project: &Project, file: &ConnectionFile) -> Option<Lowered> {
    compile::connection(project, file, Default::default(), None, None)
        .ok()?
        .lowered
}

/// All the tools of this pin with the connection's overlays applied, unless those fail.
pub fn corrected_pin(
    project: &Project,
    file: &ConnectionFile,
    pin: Pin,
    options: Options,
) -> Option<Lowered> {
    compile::lower_pin(project, file, pin, options).ok()
}

/// What [`Builder::generate`] does, with the folders that Cargo would name.
pub fn generate_into(builder: &Builder, package: &Path, out: &Path) -> Report {
    builder.generate_into(package, out)
}

/// One warning for each generated name that the new pin removes or changes. Each pin is given as its file's text.
pub fn changed_names(
    project: &Project,
    file: &ConnectionFile,
    old: &str,
    new: &str,
) -> Vec<String> {
    let model = |text| Some(compile::model_of_pin(project, file, Pin::parse(text).ok()?));
    let changes = match model(old).and_then(|old| Some((old.ok()?, model(new)?))) {
        Some((old, Ok(new))) => types::changes(&old, &new),
        Some((_, Err(error))) => vec![format!("will not build: {}", error.message)],
        None => Vec::new(),
    };
    changes
        .iter()
        .map(|change| format!("{}: the new pin {change}", file.name))
        .collect()
}
