//! Turns the files of `agent/connections/` into typed tools for [toolwire](https://docs.rs/toolwire).
//!
//! Call [`generate`] from the `main` of `build.rs`, and put `toolwire::include_connections!();` in the crate.
//!
//! ```no_run
//! toolwire_build::generate();
//! ```
#![warn(missing_docs)]

mod cache;
mod checks;
mod compile;
mod diagnostic;
mod emit;
mod load;
mod project;
mod pull;
mod suggestions;
mod token;
mod types;
mod watch;

use std::path::{Path, PathBuf};

use serde::Serialize;
use toolwire_spec::document::Limits;

use cache::Cache;
use diagnostic::{Diagnostic, Report};
use load::Values;
use project::Project;

/// How many warnings of one connection a build prints. `toolwire check` prints them all.
const MOST_WARNINGS: usize = 8;

/// Generates the tools of `agent/connections/`. On a mistake it prints what is wrong and where, and fails the build.
pub fn generate() {
    Builder::new().generate();
}

/// [`generate`] with another folder, other limits, or documents that the build script makes.
///
/// ```no_run
/// toolwire_build::Builder::new().folder("support/connections").generate();
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    folder: PathBuf,
    limits: Limits,
    documents: Values,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            folder: Path::new("agent").join("connections"),
            limits: Limits::default(),
            documents: Values::new(),
        }
    }
}

impl Builder {
    /// The settings of [`generate`].
    pub fn new() -> Self {
        Self::default()
    }

    /// The folder of the connection files, relative to the package. `tools/` and `subagents/` are beside it.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = folder.into();
        self
    }

    /// Gives an OpenAPI document as a value, such as an `openapiv3::OpenAPI` or a `serde_json::Value`. A connection
    /// takes it with `spec_value = "name"`, and it is a mistake if none does. A later one of the same name replaces it.
    ///
    /// If the value comes from a file outside the connections' folder, print `cargo::rerun-if-changed` for that file.
    ///
    /// ```no_run
    /// let paths = serde_json::json!({ "/status": { "get": { "operationId": "status" } } });
    /// let document = serde_json::json!({ "openapi": "3.1.0", "paths": paths });
    /// toolwire_build::Builder::new().document("health", &document).generate();
    /// ```
    pub fn document(mut self, name: impl Into<String>, document: impl Serialize) -> Self {
        self.documents
            .insert(name.into(), toolwire_spec::serialized::to_json(document));
        self
    }

    /// The most bytes that a document may have, with the files it refers to. The default is 256 MiB.
    pub fn max_document_bytes(mut self, bytes: usize) -> Self {
        self.limits.bytes = bytes;
        self
    }

    /// How deep a document may nest. The default is 128.
    pub fn max_nesting(mut self, levels: usize) -> Self {
        self.limits.nesting = levels;
        self
    }

    /// Generates the tools. On a mistake it prints what is wrong and where, and fails the build.
    pub fn generate(self) {
        let report = match ["CARGO_MANIFEST_DIR", "OUT_DIR"].map(std::env::var_os) {
            [Some(package), Some(out)] => self.generate_into(Path::new(&package), Path::new(&out)),
            _ => Report::from(Diagnostic::new(
                "`generate` must be called from a build script",
            )),
        };
        for warning in &report.warnings {
            println!("cargo::warning={}", warning.replace(char::is_control, " "));
        }
        if !report.errors.is_empty() {
            eprint!("{}", report.render_errors());
            std::process::exit(1);
        }
    }

    fn generate_into(&self, package: &Path, out: &Path) -> Report {
        let (project, mut report) = Project::scan(package, &self.folder);
        // A file that did not parse may be the one that takes a document.
        if report.errors.is_empty() {
            report.errors.extend(self.unused_documents(&project));
        }
        let cache = Cache::new(out, self.limits);
        let (mut documents, mut mounted) = (Vec::new(), Vec::new());
        for file in &project.connections {
            let given = file.value_name().and_then(|name| self.documents.get(&name));
            let compile = || {
                compile::connection(
                    &project,
                    file,
                    self.limits,
                    Some(&self.documents),
                    Some(out),
                )
            };
            match cache.refresh(file, given, compile) {
                Ok(mut record) => {
                    let more = record.warnings.len().saturating_sub(MOST_WARNINGS);
                    record.warnings.truncate(MOST_WARNINGS);
                    record.warnings.extend((more > 0).then(|| {
                        format!("{}: {more} more; `toolwire check` shows all", file.name)
                    }));
                    report.warnings.extend(record.warnings);
                    documents.extend(record.inputs);
                    mounted.push(file);
                }
                Err(errors) => report.errors.extend(errors),
            }
        }
        watch::declare(&project, &documents, out);
        report.errors.extend(
            cache
                .write(
                    "connections.rs",
                    emit::root(&mounted, &project.tools).as_bytes(),
                )
                .err(),
        );
        report
    }

    /// A connection that still reads its file would silently lack the build script's edits.
    fn unused_documents(&self, project: &Project) -> Vec<Diagnostic> {
        let taken: Vec<String> = project
            .connections
            .iter()
            .filter_map(|file| file.value_name())
            .collect();
        let unused = |name| {
            Diagnostic::new(format!(
                "no connection takes the document `{name}` of build.rs"
            ))
            .help(format!(
                "write `spec_value = {name:?}` in the attribute of one"
            ))
        };
        self.documents
            .keys()
            .filter(|name| !taken.contains(name))
            .map(unused)
            .collect()
    }
}

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
