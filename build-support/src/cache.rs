//! Keeps each connection's output between builds, so that editing one connection lowers no other.

use std::fs;
use std::path::{Path, PathBuf};

use toolwire_spec::document::Limits;
use toolwire_spec::json::{digest, to_bytes};

use crate::compile::Compiled;
use crate::diagnostic::Diagnostic;
use crate::project::ConnectionFile;

pub(crate) struct Cache {
    folder: PathBuf,
    /// Changes with the build script's own program and settings.
    generator: String,
}

/// What a build needs to know of a connection whose output is in place.
pub(crate) struct Record {
    pub inputs: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl Cache {
    pub fn new(out: &Path, limits: Limits) -> Self {
        let program = std::env::current_exe().unwrap_or_default();
        Self {
            folder: out.join("toolwire"),
            generator: format!("{} {limits:?}", state_of(&program)),
        }
    }

    /// Runs `compile` and writes its output, unless nothing that the last output came from has changed. `given` is
    /// the connection's document, if the build script gives it.
    pub fn refresh(
        &self,
        file: &ConnectionFile,
        given: Option<&Result<String, String>>,
        compile: impl FnOnce() -> Result<Compiled, Vec<Diagnostic>>,
    ) -> Result<Record, Vec<Diagnostic>> {
        let name = |extension: &str| format!("{}.tools.{extension}", file.name);
        let given = given.map(|given| digest([given.as_ref().unwrap_or_else(|reason| reason)]));
        let key = |inputs: &[PathBuf]| {
            let states = inputs.iter().map(|path| state_of(path));
            digest(
                [
                    self.generator.clone(),
                    format!("{:?}", file.path),
                    file.source.text.clone(),
                ]
                .into_iter()
                .chain(given.clone())
                .chain(states),
            )
        };
        let stamp = fs::read(self.folder.join(name("stamp"))).unwrap_or_default();
        if let Ok((known, inputs, warnings)) =
            serde_json::from_slice::<(String, Vec<PathBuf>, Vec<String>)>(&stamp)
            && known == key(&inputs)
        {
            return Ok(Record { inputs, warnings });
        }
        let Compiled {
            code,
            table,
            schemas,
            samples,
            warnings,
            inputs,
            ..
        } = compile()?;
        let stamp = to_bytes(&(key(&inputs), &inputs, &warnings));
        // The stamp is void while the files it vouches for are being written.
        for (extension, bytes) in [
            ("stamp", &[][..]),
            ("rs", code.as_bytes()),
            ("table", &table),
            ("schemas", &schemas),
            ("samples", &samples),
            ("stamp", &stamp),
        ] {
            self.write(&name(extension), bytes)
                .map_err(|error| vec![error])?;
        }
        Ok(Record { inputs, warnings })
    }

    /// Writes a file unless it already holds these bytes.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<(), Diagnostic> {
        let path = self.folder.join(name);
        if fs::read(&path).is_ok_and(|old| old == bytes) {
            return Ok(());
        }
        let written = fs::create_dir_all(&self.folder).and_then(|()| fs::write(&path, bytes));
        written
            .map_err(|error| Diagnostic::new(format!("cannot write `{}`: {error}", path.display())))
    }
}

/// Size and time of change, which is what Cargo goes by too. Hashing a large document is slow in a build script.
fn state_of(path: &Path) -> String {
    format!(
        "{:?}",
        fs::metadata(path)
            .ok()
            .map(|metadata| (metadata.len(), metadata.modified().ok()))
    )
}
