//! OpenAPI documents that are read at run time.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use toolwire_spec::document::{self, Bundle, Overlay, Refusal};
use toolwire_spec::json::digest;
use toolwire_spec::lower::{Loss, Options};
use toolwire_spec::selection::Selection;
use toolwire_spec::{openapi, serialized, table};
use url::Url;

use crate::catalog::Catalog;
use crate::{Error, Limits, Result};

/// An OpenAPI document that is read at run time. It is lowered once, however many connections and users share it.
///
/// It needs the `documents` feature.
///
/// ```
/// use toolwire::{Connection, Document};
///
/// let billing = Connection::openapi(Document::file("billing.yaml")).description("Invoices and refunds.");
/// ```
#[derive(Clone)]
pub struct Document(Arc<Inner>);

struct Inner {
    origin: Arc<Origin>,
    /// Each with whether its targets may match nothing.
    overlays: Vec<(Document, bool)>,
    /// Pairs of an id or name, and the description to use instead.
    descriptions: Vec<(String, String)>,
    lowered: OnceLock<Result<Arc<Catalog>>>,
    key: OnceLock<String>,
    /// Whether its responses are lowered too, which only fakes need.
    has_samples: bool,
    #[cfg_attr(not(feature = "testing"), allow(dead_code))]
    with_samples: OnceLock<Document>,
}

impl Inner {
    fn new(origin: Arc<Origin>) -> Self {
        let (overlays, descriptions, lowered, key, has_samples, with_samples) = Default::default();
        Self {
            origin,
            overlays,
            descriptions,
            lowered,
            key,
            has_samples,
            with_samples,
        }
    }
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
        serialized::to_json(document)
            .map_or_else(|reason| Self::from(Origin::Unusable(reason)), Self::text)
    }

    /// A document in a file, which may refer to other files.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::from(Origin::File(path.into()))
    }

    /// A document that is pulled, with no credential, when its tools are first needed.
    pub fn url(url: impl Into<String>) -> Self {
        Self::from(Origin::Url(url.into()))
    }

    /// The document as an OpenAPI Overlay corrects it. The overlay is given as a file, text or value. One whose target
    /// matches nothing makes the document fail, so that no correction lapses in silence.
    ///
    /// ```
    /// use toolwire::Document;
    ///
    /// let document = Document::file("github.json").overlay(Document::file("github.overlay.yaml"));
    /// ```
    #[must_use]
    pub fn overlay(self, overlay: Self) -> Self {
        self.corrected(|inner| inner.overlays.push((overlay, false)))
    }

    /// Like [`overlay`](Self::overlay), for one whose targets need not all match, such as a vendor's own.
    #[must_use]
    pub fn stale_overlay(self, overlay: Self) -> Self {
        self.corrected(|inner| inner.overlays.push((overlay, true)))
    }

    /// Gives the operation with this id another description, which the model reads and searches.
    #[must_use]
    pub fn describe(self, operation: impl Into<String>, description: impl Into<String>) -> Self {
        self.corrected(|inner| {
            inner
                .descriptions
                .push((operation.into(), description.into()))
        })
    }

    fn corrected(&self, correct: impl FnOnce(&mut Inner)) -> Self {
        let (overlays, descriptions) = (self.0.overlays.clone(), self.0.descriptions.clone());
        let mut inner = Inner {
            overlays,
            descriptions,
            has_samples: self.0.has_samples,
            ..Inner::new(self.0.origin.clone())
        };
        correct(&mut inner);
        Self(Arc::new(inner))
    }

    fn from(origin: Origin) -> Self {
        Self(Arc::new(Inner::new(Arc::new(origin))))
    }

    /// The same document, with what fake replies are made from.
    #[cfg(feature = "testing")]
    pub(crate) fn with_samples(&self) -> Self {
        match self.0.has_samples {
            true => self.clone(),
            false => self
                .0
                .with_samples
                .get_or_init(|| self.corrected(|inner| inner.has_samples = true))
                .clone(),
        }
    }

    /// Takes what has been pulled from the document's URL, so that it is not pulled again.
    #[cfg(feature = "cli")]
    pub(crate) fn keep_pulled(&self, bundle: Bundle, limits: &Limits) -> Result<()> {
        self.0
            .lowered
            .get_or_init(|| self.lower(bundle, limits))
            .clone()
            .map(drop)
    }

    pub(crate) fn url_text(&self) -> Option<&str> {
        if let Origin::Url(url) = &*self.0.origin {
            Some(url)
        } else {
            None
        }
    }

    /// The tools, if they have been lowered already.
    pub(crate) fn lowered(&self) -> Option<Result<Arc<Catalog>>> {
        self.0.lowered.get().cloned()
    }

    /// What other values of the same origin have in common with this one.
    pub(crate) fn key(&self) -> &str {
        self.0.key.get_or_init(|| {
            let origin = match &*self.0.origin {
                Origin::Text(text) => digest([b"text", text.as_slice()]),
                Origin::File(path) => digest([b"file", path.as_os_str().as_encoded_bytes()]),
                Origin::Url(url) => digest(["url", url]),
                Origin::Unusable(reason) => digest(["unusable", reason]),
            };
            let descriptions = digest(
                self.0
                    .descriptions
                    .iter()
                    .flat_map(|(tool, text)| [tool, text]),
            );
            let mut parts = vec![origin.as_str(), &descriptions];
            for (overlay, may_be_stale) in &self.0.overlays {
                parts.extend([overlay.key(), if *may_be_stale { "stale" } else { "" }]);
            }
            digest(parts)
        })
    }

    /// Reads and lowers a document that needs no pulling.
    pub(crate) fn local(&self, limits: &Limits) -> Result<Arc<Catalog>> {
        let lowered = || {
            let (name, bytes) = self.bytes("document", limits)?;
            let path = if let Origin::File(path) = &*self.0.origin {
                path.canonicalize().ok()
            } else {
                None
            };
            let url = path.and_then(|path| Url::from_file_path(path).ok());
            self.lower(
                Bundle::new(&name, url, &bytes, bundle_limits(limits)).map_err(refused)?,
                limits,
            )
        };
        self.0.lowered.get_or_init(lowered).clone()
    }

    /// How messages call it, and its content. `what` is the name of one that is no file.
    fn bytes(&self, what: &str, limits: &Limits) -> Result<(String, Cow<'_, [u8]>)> {
        match &*self.0.origin {
            Origin::Text(text) => Ok((what.to_owned(), text.into())),
            Origin::Unusable(reason) => Err(Error::configuration(format!(
                "cannot use the {what}: {reason}"
            ))),
            Origin::Url(_) => Err(Error::configuration(format!(
                "the {what} has to be a file, text or a value"
            ))),
            Origin::File(path) => match read(path, limits.document_bytes) {
                Ok(bytes) => Ok((path.display().to_string(), bytes.into())),
                Err(error) => Err(Error::configuration(format!(
                    "cannot read `{}`: {error}",
                    path.display()
                ))),
            },
        }
    }

    /// Corrects what has been read or pulled for this document, and lowers it.
    pub(crate) fn lower(&self, mut bundle: Bundle, limits: &Limits) -> Result<Arc<Catalog>> {
        for (overlay, may_be_stale) in &self.0.overlays {
            let (name, bytes) = overlay.bytes("overlay", limits)?;
            let mut overlay =
                Overlay::parse(&name, &bytes, bundle_limits(limits)).map_err(refused)?;
            if *may_be_stale {
                overlay.allow_stale_targets();
            }
            bundle.correct(&overlay).map_err(refused)?;
        }
        while let Some(url) = bundle.wants() {
            let bytes = match url.to_file_path().ok().filter(|_| url.scheme() == "file") {
                Some(path) => read(&path, bundle.room()).map_err(|error| error.to_string()),
                None => Err("only an overlay refers to it, so it was not pulled".to_owned()),
            };
            bundle.add(url, bytes);
        }
        let mut lowered = openapi::lower(
            &bundle,
            Options {
                selection: None,
                responses: self.0.has_samples,
                errors: false,
            },
        )
        .map_err(refused)?;
        // Any name will do: it only makes the tools go by the names that they have on a connection.
        let selection = Selection {
            connection: "api".to_owned(),
            ..Selection::default()
        };
        for (tool, description) in &self.0.descriptions {
            lowered
                .describe(&selection, tool, description)
                .map_err(Error::configuration)?;
        }
        for warning in &lowered.warnings {
            match warning.loss {
                Loss::Detail => tracing::debug!(%warning, "flaw in an OpenAPI document"),
                _ => tracing::warn!(%warning, "flaw in an OpenAPI document"),
            }
        }
        #[cfg(feature = "testing")]
        if self.0.has_samples {
            return Ok(Catalog::with_samples(lowered));
        }
        Ok(Catalog::new(
            table::write(&lowered).into(),
            lowered.warnings,
        ))
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document").finish_non_exhaustive()
    }
}

pub(crate) fn refused(refusal: Refusal) -> Error {
    Error::configuration(format!("cannot use {refusal}"))
}

pub(crate) fn bundle_limits(limits: &Limits) -> document::Limits {
    document::Limits {
        bytes: limits.document_bytes,
        nesting: limits.nesting,
    }
}

/// Reads one byte more than `most`, which is enough for the bundle to refuse the file.
fn read(path: &Path, most: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take((most as u64).saturating_add(1))
        .read_to_end(&mut bytes)
        .map(|_| bytes)
}
