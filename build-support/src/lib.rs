//! Turns the files of `agent/connections/` into typed tools for [toolwire](https://docs.rs/toolwire).
//!
//! Call [`generate`] from the `main` of `build.rs`, and put `toolwire::include_connections!();` in the crate.
//!
//! ```no_run
//! toolwire_build::generate();
//! ```
#![warn(missing_docs)]

mod cache;
mod compile;
mod diagnostic;
mod emit;
mod load;
mod project;
mod types;
mod watch;

use std::path::{Path, PathBuf};

use toolwire_spec::document::Limits;

use cache::Cache;
use diagnostic::{Diagnostic, Report};
use project::Project;

/// How many warnings of one connection a build prints. `toolwire check` prints them all.
const MOST_WARNINGS: usize = 8;

/// Generates the tools of `agent/connections/`. On a mistake it prints what is wrong and where, and fails the build.
pub fn generate() {
    Builder::new().generate();
}

/// [`generate`] with another folder or other limits.
///
/// ```no_run
/// toolwire_build::Builder::new().folder("support/connections").generate();
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    folder: PathBuf,
    limits: Limits,
}

impl Default for Builder {
    fn default() -> Self {
        Self { folder: Path::new("agent").join("connections"), limits: Limits::default() }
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
            _ => Report::from(Diagnostic::new("`generate` must be called from a build script")),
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
        let cache = Cache::new(out, self.limits);
        let (mut documents, mut mounted) = (Vec::new(), Vec::new());
        for file in &project.connections {
            match cache.refresh(file, || compile::connection(&project, file, self.limits, Some(out))) {
                Ok(mut record) => {
                    let more = record.warnings.len().saturating_sub(MOST_WARNINGS);
                    record.warnings.truncate(MOST_WARNINGS);
                    record
                        .warnings
                        .extend((more > 0).then(|| format!("{}: {more} more; `toolwire check` shows all", file.name)));
                    report.warnings.extend(record.warnings);
                    documents.extend(record.inputs);
                    mounted.push(file);
                }
                Err(errors) => report.errors.extend(errors),
            }
        }
        watch::declare(&project, &documents, out);
        report.errors.extend(cache.write("connections.rs", emit::root(&mounted, &project.tools).as_bytes()).err());
        report
    }
}

/// What the `toolwire` command line uses. Not part of the public API.
#[doc(hidden)]
pub mod __private {
    pub use toolwire_syntax as syntax;

    pub use crate::diagnostic::Report;
    pub use crate::project::{ConnectionFile, Project};

    /// The build's diagnostics, without writing anything.
    pub fn check(package: &std::path::Path, folder: &std::path::Path) -> (Project, Report) {
        let (project, mut report) = Project::scan(package, folder);
        for file in &project.connections {
            match crate::compile::connection(&project, file, Default::default(), None) {
                Ok(compiled) => report.warnings.extend(compiled.warnings),
                Err(errors) => report.errors.extend(errors),
            }
        }
        (project, report)
    }
}
