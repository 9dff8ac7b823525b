//! What the command line and the tests use. Not part of the public API.

use std::path::Path;

use toolwire_spec::pin::Pin;
pub use toolwire_syntax as syntax;

pub use crate::diagnostic::Report;
pub use crate::project::{ConnectionFile, Project};
use crate::{Builder, compile, types};

/// The build's diagnostics, without writing anything.
pub fn check(package: &Path, folder: &Path) -> (Project, Report) {
    let (project, mut report) = Project::scan(package, folder);
    for file in &project.connections {
        match compile::connection(&project, file, Default::default(), None, None) {
            Ok(compiled) => {
                report.warnings.extend(compiled.warnings);
                report.notes.extend(compiled.token);
            }
            Err(errors) => report.errors.extend(errors),
        }
    }
    (project, report)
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
