//! Gets a connection's document: from the attribute, the build script, a file, a pin or the network.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;
use syn::LitStr;
use toolwire_spec::document::{Bundle, Limits, Overlay, Refusal};
use toolwire_spec::lower::{Lowered, Options};
use toolwire_spec::pin::Pin;
use url::Url;

use crate::diagnostic::{Diagnostic, SourceFile};
use crate::project::{ConnectionFile, Project};
use crate::pull::{pull, read_up_to};

/// The documents that a build script gives, by name. Each is its JSON, or why it has none.
pub(crate) type Values = BTreeMap<String, Result<String, String>>;

/// Loads for one connection, and notes what it read.
pub(crate) struct Loader<'a> {
    pub project: &'a Project,
    pub file: &'a ConnectionFile,
    pub limits: Limits,
    /// `None` outside a build script.
    pub values: Option<&'a Values>,
    /// Where a pulled document is kept between builds.
    pub out: Option<&'a Path>,
    /// The files that the result depends on, present or not.
    pub inputs: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl Loader<'_> {
    pub fn inline(&mut self, text: &LitStr) -> Result<Bundle, Diagnostic> {
        let (name, content) = (
            format!("{} (spec_inline)", self.file.source.name),
            text.value(),
        );
        let bundle = Bundle::new(
            &name,
            Url::from_file_path(&self.file.path).ok(),
            content.as_bytes(),
            self.limits,
        );
        Ok(self.with_files(
            bundle.map_err(|refusal| self.refused(text, &refusal, content.as_bytes()))?,
        ))
    }

    /// The document that the build script gives under this name, or `None` if no build script is running.
    pub fn value(&mut self, name: &LitStr) -> Result<Option<Bundle>, Diagnostic> {
        let wanted = name.value();
        let Some(values) = self.values else {
            self.warnings.push(format!(
                "{}: build.rs gives its document, so only a build can check it",
                self.file.name
            ));
            return Ok(None);
        };
        let Some(given) = values.get(&wanted) else {
            let hint = toolwire_spec::names::suggestion(&wanted, values.keys().map(String::as_str));
            let error = self.error(name, format!("build.rs gives no document `{wanted}`{hint}"));
            return Err(error.help(format!(
                "call `Builder::new().document({wanted:?}, &value).generate()` there"
            )));
        };
        let label = format!("`{wanted}` of build.rs");
        let unusable = |reason: &String| {
            self.error(name, format!("cannot use the document {label}: {reason}"))
        };
        let json = given.as_ref().map_err(unusable)?;
        let bundle = Bundle::new(
            &label,
            Url::from_file_path(&self.file.path).ok(),
            json.as_bytes(),
            self.limits,
        )
        .map_err(|refusal| unusable(&refusal.message))?;
        Ok(Some(self.with_files(bundle)))
    }

    pub fn local(&mut self, spec: &LitStr) -> Result<Bundle, Diagnostic> {
        let (name, path, bytes) = self.read_beside(spec, "document")?;
        let url = fs::canonicalize(&path)
            .ok()
            .and_then(|path| Url::from_file_path(path).ok());
        let bundle = Bundle::new(&name, url, &bytes, self.limits)
            .map_err(|refusal| self.refused(spec, &refusal, &bytes))?;
        Ok(self.with_files(bundle))
    }

    /// The name, path and bytes of a file that the attribute names. `what` is how a message calls it.
    fn read_beside(
        &mut self,
        spec: &LitStr,
        what: &str,
    ) -> Result<(String, PathBuf, Vec<u8>), Diagnostic> {
        let path = self.project.folder.join(spec.value());
        let name = self.project.display(&path);
        let bytes = self.read(&path, self.limits.bytes).map_err(|error| {
            let siblings = path
                .parent()
                .and_then(|folder| fs::read_dir(folder).ok())
                .into_iter()
                .flatten()
                .flatten();
            let siblings: Vec<String> = siblings
                .map(|entry| entry.file_name().to_string_lossy().into_owned())
                .collect();
            let documents = siblings
                .iter()
                .map(String::as_str)
                .filter(|name| !name.ends_with(".rs"));
            let hint = toolwire_spec::names::suggestion(
                &path.file_name().unwrap_or_default().to_string_lossy(),
                documents,
            );
            self.error(spec, format!("cannot read the {what} `{name}`: {error}"))
                .help(format!("the path starts beside this file{hint}"))
        })?;
        Ok((name, path, bytes))
    }

    pub fn remote(&mut self, spec: &LitStr) -> Result<Bundle, Diagnostic> {
        let sync = format!("run `toolwire sync {}` and commit the pin", self.file.name);
        let wanted =
            Url::parse(&spec.value()).map_err(|error| self.error(spec, error.to_string()))?;
        let (name, pin) = match self.pin()? {
            Some(pinned) => pinned,
            None => {
                self.warnings.push(format!(
                    "{}: the document has no pin, so it was pulled; {sync}",
                    self.file.name
                ));
                (
                    spec.value(),
                    self.pulled(spec, &wanted)
                        .map_err(|error| error.help(&sync))?,
                )
            }
        };
        match pin {
            Pin::OpenApi { url, documents } if url == wanted.as_str() => {
                Bundle::from_pin(&name, &url, documents)
                    .map_err(|reason| self.error(spec, format!("cannot use `{name}`: {reason}")))
            }
            _ => Err(self
                .error(spec, format!("the pin `{name}` was not made from this URL"))
                .help(sync)),
        }
    }

    /// The connection's pin and its name, if it has one.
    pub fn pin(&mut self) -> Result<Option<(String, Pin)>, Diagnostic> {
        let path = self.project.pin_path(&self.file.name);
        let name = self.project.display(&path);
        self.inputs.push(path.clone());
        let pin = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read
                .map_err(|error| error.to_string())
                .and_then(|text| Pin::parse(&text)),
        };
        let unusable = |reason| {
            Diagnostic::new(format!("cannot use `{name}`: {reason}")).at(
                &self.file.source,
                self.file.span,
                "",
            )
        };
        Ok(Some((name.clone(), pin.map_err(unusable)?)))
    }

    /// The document as an earlier build pulled it, or else pulled now.
    fn pulled(&self, spec: &LitStr, url: &Url) -> Result<Pin, Diagnostic> {
        let kept = self.out.map(|out| {
            out.join(format!(
                "pulled-{}.json",
                toolwire_spec::names::short_hash(&[url.as_str()])
            ))
        });
        if let Some(pin) = kept
            .as_ref()
            .and_then(|path| Pin::parse(&fs::read_to_string(path).ok()?).ok())
        {
            return Ok(pin);
        }
        let failed = |reason: String| {
            self.error(
                spec,
                format!("the document has no pin, and cannot be pulled: {reason}"),
            )
        };
        let bytes = pull(url, self.limits.bytes)
            .and_then(|bytes| bytes.ok_or("HTTP status 404".to_owned()))
            .map_err(failed)?;
        let mut bundle = Bundle::new(url.as_str(), Some(url.clone()), &bytes, self.limits)
            .map_err(|why| self.refused(spec, &why, &bytes))?;
        while let Some(part) = bundle.wants() {
            let bytes = pull(&part, bundle.room()).map_err(failed)?;
            bundle.add(part, bytes.ok_or("HTTP status 404".to_owned()));
        }
        bundle
            .check()
            .map_err(|why| self.refused(spec, &why, &bytes))?;
        let pin = bundle.into_pin();
        if let Some(path) = kept {
            fs::write(path, pin.to_text()).map_err(|error| failed(error.to_string()))?;
        }
        Ok(pin)
    }

    /// Applies the connection's overlays to its document.
    pub fn correct(&mut self, bundle: &mut Bundle) -> Result<(), Diagnostic> {
        self.with_overlays(|overlays| {
            overlays
                .iter()
                .try_for_each(|overlay| bundle.correct(overlay))
        })?;
        self.add_files(bundle);
        Ok(())
    }

    /// The tools of an MCP server's pin, with the connection's overlays applied.
    pub fn corrected_tools(
        &mut self,
        name: &str,
        tools: &Value,
        options: Options,
    ) -> Result<Lowered, Diagnostic> {
        self.with_overlays(|overlays| {
            toolwire_spec::mcp::read_corrected(name, tools, overlays, options)
        })
    }

    fn with_overlays<T>(
        &mut self,
        work: impl FnOnce(&[Overlay]) -> Result<T, Refusal>,
    ) -> Result<T, Diagnostic> {
        let (mut overlays, mut files) = (Vec::new(), Vec::new());
        for written in &self.file.connection.overlays {
            let (name, _, bytes) = self.read_beside(written, "overlay")?;
            let parsed = Overlay::parse(&name, &bytes, self.limits);
            let mut overlay =
                parsed.map_err(|refusal| self.refused_as("overlay", written, &refusal, &bytes))?;
            if self
                .file
                .connection
                .stale_overlays
                .iter()
                .any(|stale| stale.value() == written.value())
            {
                overlay.allow_stale_targets();
            }
            overlays.push(overlay);
            files.push((name, written, bytes));
        }
        work(&overlays).map_err(|refusal| {
            match files.iter().find(|(name, ..)| *name == refusal.file) {
                Some((_, written, bytes)) => self.refused_as("overlay", written, &refusal, bytes),
                None => Diagnostic::new(refusal.to_string()),
            }
        })
    }

    fn with_files(&mut self, mut bundle: Bundle) -> Bundle {
        self.add_files(&mut bundle);
        bundle
    }

    fn add_files(&mut self, bundle: &mut Bundle) {
        while let Some(url) = bundle.wants() {
            let bytes = match url.to_file_path().ok().filter(|_| url.scheme() == "file") {
                Some(path) => self
                    .read(&path, bundle.room())
                    .map_err(|error| error.to_string()),
                None => Err("the pin does not hold it".to_owned()),
            };
            bundle.add(url, bytes);
        }
    }

    fn read(&mut self, path: &Path, most: usize) -> io::Result<Vec<u8>> {
        self.inputs.push(path.to_owned());
        read_up_to(File::open(path)?, most)
    }

    pub fn error(&self, spec: &LitStr, message: String) -> Diagnostic {
        Diagnostic::new(message).at(&self.file.source, spec.span(), "")
    }

    fn refused(&self, spec: &LitStr, refusal: &Refusal, bytes: &[u8]) -> Diagnostic {
        self.refused_as("document", spec, refusal, bytes)
    }

    fn refused_as(&self, what: &str, spec: &LitStr, refusal: &Refusal, bytes: &[u8]) -> Diagnostic {
        let error = self.error(spec, format!("cannot use the {what} {refusal}"));
        let Some((line, column)) = refusal.place else {
            return error;
        };
        let text = String::from_utf8_lossy(bytes)
            .trim_start_matches('\u{feff}')
            .to_owned();
        let start: usize = text
            .split_inclusive('\n')
            .take(line.saturating_sub(1))
            .map(str::len)
            .sum();
        match text[start..].lines().next().filter(|line| line.len() < 200) {
            Some(line) => {
                let offset = start
                    + line
                        .char_indices()
                        .nth(column.saturating_sub(1))
                        .map_or(line.len(), |(offset, _)| offset);
                error.within(
                    &Rc::new(SourceFile {
                        name: refusal.file.clone(),
                        text,
                    }),
                    offset..offset,
                    "here",
                )
            }
            None => error,
        }
    }
}
