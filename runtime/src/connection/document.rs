//! OpenAPI documents that are read at run time.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use toolwire_spec::document::{self, Bundle, Refusal};
use toolwire_spec::json::digest;
use toolwire_spec::{openapi, serialized, table};
use url::Url;

use crate::catalog::Catalog;
use crate::{Error, Limits, Result};

/// An OpenAPI document that is read at run time. It is lowered once, however many connections and users share it.
#[derive(Clone)]
pub struct Document(Arc<Inner>);

struct Inner {
    origin: Origin,
    lowered: OnceLock<Result<Arc<Catalog>>>,
    key: OnceLock<String>,
}

enum Origin {
    Text(Vec<u8>),
    File(PathBuf),
    Url(String),
    /// A value that has no JSON form, and why.
    Unusable(String),
}

impl Document {
    /// A document's JSON or YAML.
    pub fn text(text: impl Into<Vec<u8>>) -> Self {
        Self::from(Origin::Text(text.into()))
    }

    /// A document that the program holds as a value, such as an `openapiv3::OpenAPI` or a [`Value`](crate::Value). Like
    /// one given as text, it cannot refer to other files, and a fault in it is reported when it is first checked or used.
    pub fn value(document: impl Serialize) -> Self {
        serialized::to_json(document).map_or_else(|reason| Self::from(Origin::Unusable(reason)), Self::text)
    }

    /// A document in a file, which may refer to other files.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::from(Origin::File(path.into()))
    }

    /// A document that is pulled, with no credential, when its tools are first needed.
    pub fn url(url: impl Into<String>) -> Self {
        Self::from(Origin::Url(url.into()))
    }

    fn from(origin: Origin) -> Self {
        Self(Arc::new(Inner { origin, lowered: OnceLock::new(), key: OnceLock::new() }))
    }

    /// A document that has been pulled already.
    #[cfg(feature = "cli")]
    pub(crate) fn pulled(url: &str, bundle: &Bundle) -> Result<Self> {
        let document = Self::url(url);
        document.0.lowered.get_or_init(|| lower(bundle)).clone().map(|_| document)
    }

    pub(crate) fn url_text(&self) -> Option<&str> {
        if let Origin::Url(url) = &self.0.origin { Some(url) } else { None }
    }

    /// The tools, if they have been lowered already.
    pub(crate) fn lowered(&self) -> Option<Result<Arc<Catalog>>> {
        self.0.lowered.get().cloned()
    }

    /// What other values of the same origin have in common with this one.
    pub(crate) fn key(&self) -> &str {
        self.0.key.get_or_init(|| match &self.0.origin {
            Origin::Text(text) => digest([b"text", text.as_slice()]),
            Origin::File(path) => digest([b"file", path.as_os_str().as_encoded_bytes()]),
            Origin::Url(url) => digest(["url", url]),
            Origin::Unusable(reason) => digest(["unusable", reason]),
        })
    }

    /// Reads and lowers a document that needs no pulling.
    pub(crate) fn local(&self, limits: &Limits) -> Result<Arc<Catalog>> {
        let limits = bundle_limits(limits);
        let lowered = || match &self.0.origin {
            Origin::Text(text) => lower(&Bundle::new("document", None, text, limits).map_err(refused)?),
            Origin::Unusable(reason) => Err(Error::configuration(format!("cannot use the document: {reason}"))),
            Origin::Url(_) => Err(Error::configuration("the document has not been pulled")),
            Origin::File(path) => {
                let name = path.display().to_string();
                let bytes = read(path, limits.bytes)
                    .map_err(|error| Error::configuration(format!("cannot read `{name}`: {error}")))?;
                let url = path.canonicalize().ok().and_then(|path| Url::from_file_path(path).ok());
                let mut bundle = Bundle::new(&name, url, &bytes, limits).map_err(refused)?;
                while let Some(url) = bundle.wants() {
                    let bytes = read(&url.to_file_path().unwrap_or_default(), bundle.room());
                    bundle.add(url, bytes.map_err(|error| error.to_string()));
                }
                lower(&bundle)
            }
        };
        self.0.lowered.get_or_init(lowered).clone()
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document").finish_non_exhaustive()
    }
}

pub(crate) fn lower(bundle: &Bundle) -> Result<Arc<Catalog>> {
    let lowered = openapi::lower(bundle, Default::default()).map_err(refused)?;
    let warnings: Vec<String> = lowered.warnings.iter().map(ToString::to_string).collect();
    warnings.iter().for_each(|warning| tracing::warn!(%warning, "flaw in an OpenAPI document"));
    Ok(Catalog::new(table::write(&lowered).into(), warnings))
}

pub(crate) fn refused(refusal: Refusal) -> Error {
    Error::configuration(format!("cannot use {refusal}"))
}

pub(crate) fn bundle_limits(limits: &Limits) -> document::Limits {
    document::Limits { bytes: limits.document_bytes, nesting: limits.nesting }
}

/// Reads one byte more than `most`, which is enough for the bundle to refuse the file.
fn read(path: &Path, most: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take((most as u64).saturating_add(1)).read_to_end(&mut bytes).map(|_| bytes)
}
