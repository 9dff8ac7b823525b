//! OpenAPI documents that are read at run time.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use lru::LruCache;
use reqwest::StatusCode;
use reqwest::header::{HeaderMap, LOCATION};
use tokio::sync::OnceCell;
use toolwire_spec::document::{self, Bundle, Refusal};
use toolwire_spec::json::digest;
use toolwire_spec::{openapi, table};
use url::Url;

use super::Bound;
use crate::catalog::Catalog;
use crate::net::{self, Reach};
use crate::util::{bounded, lock};
use crate::{Context, Error, ErrorKind, Limits, Result};

const MOST_DOCUMENTS: usize = 64;
const MOST_REDIRECTS: usize = 10;

/// An OpenAPI document that is read at run time. It is lowered once, however many connections and users share it.
#[derive(Clone)]
pub struct Document(Arc<Inner>);

struct Inner {
    origin: Origin,
    lowered: OnceLock<Result<Arc<Catalog>>>,
    /// Under which other values of the same origin find its tools.
    key: OnceLock<String>,
}

enum Origin {
    Text(Vec<u8>),
    File(PathBuf),
    Url(String),
}

impl Document {
    /// A document's JSON or YAML.
    pub fn text(text: impl Into<Vec<u8>>) -> Self {
        Self::from(Origin::Text(text.into()))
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

    /// Checks a static connection against its document, as the build does for a compiled one.
    pub(super) fn check(&self, bound: &Bound, limits: &Limits) -> Result<()> {
        match self.url_text() {
            Some(url) if self.0.lowered.get().is_none() => bound.reach.parse(url, "its document's URL").map(drop),
            _ if bound.is_resolved => Ok(()),
            _ => check_against(bound, &self.local(limits)?),
        }
    }

    pub(super) async fn catalog(&self, bound: &Bound, context: &Context) -> Result<Arc<Catalog>> {
        if let Some(lowered) = self.0.lowered.get() {
            return lowered.clone();
        }
        let key = self.0.key.get_or_init(|| match &self.0.origin {
            Origin::Text(text) => digest([b"text", text.as_slice()]),
            Origin::File(path) => format!("file {path:?}"),
            Origin::Url(url) => format!("url {url}"),
        });
        // What a private network served is not for a connection that may not reach it.
        let key = format!("{:?} {key}", bound.reach);
        let cell = lock(&context.shared().documents.0).get_or_insert(key, Arc::default).clone();
        let (document, context, reach) = (self.clone(), context.clone(), bound.reach);
        // The work goes on after a search has stopped waiting, so that the next one finds it done.
        let task = tokio::spawn(async move { cell.get_or_try_init(|| document.load(&context, reach)).await.cloned() });
        task.await.map_err(Error::other)?
    }

    async fn load(&self, context: &Context, reach: Reach) -> Result<Arc<Catalog>> {
        let (document, limits) = (self.clone(), context.shared().limits.clone());
        let bundle = match self.url_text() {
            Some(url) => Some(pull(context, reach, url, &HeaderMap::new(), &mut |_| {}).await?),
            None => None,
        };
        let lowered = tokio::task::spawn_blocking(move || {
            bundle.map_or_else(|| document.local(&limits), |bundle| lower(&bundle))
        });
        lowered.await.map_err(Error::other)?
    }

    fn local(&self, limits: &Limits) -> Result<Arc<Catalog>> {
        let limits = spec_limits(limits);
        let lowered = || match &self.0.origin {
            Origin::Text(text) => lower(&Bundle::new("document", None, text, limits).map_err(refused)?),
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

/// The documents that a registry has lowered, by origin.
pub(crate) struct Documents(Mutex<LruCache<String, Arc<OnceCell<Arc<Catalog>>>>>);

impl Default for Documents {
    fn default() -> Self {
        Self(bounded(MOST_DOCUMENTS))
    }
}

fn check_against(bound: &Bound, catalog: &Arc<Catalog>) -> Result<()> {
    if let Some(fault) = bound.selection.faults(&catalog.table.heads()).into_iter().next() {
        return Err(Error::configuration(fault.message));
    }
    let listing = catalog.listing(&bound.selection);
    bound.settings.provided.iter().try_for_each(|(key, _)| listing.check_provided(key))
}

fn lower(bundle: &Bundle) -> Result<Arc<Catalog>> {
    let lowered = openapi::lower(bundle, Default::default()).map_err(refused)?;
    let warnings: Vec<String> = lowered.warnings.iter().map(ToString::to_string).collect();
    warnings.iter().for_each(|warning| tracing::warn!(%warning, "flaw in an OpenAPI document"));
    Ok(Catalog::new(table::write(&lowered).into(), warnings))
}

fn refused(refusal: Refusal) -> Error {
    Error::configuration(format!("cannot use {refusal}"))
}

fn spec_limits(limits: &Limits) -> document::Limits {
    document::Limits { bytes: limits.document_bytes, nesting: limits.nesting }
}

/// Reads one byte more than `most`, which is enough for the bundle to refuse the file.
fn read(path: &Path, most: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take((most as u64).saturating_add(1)).read_to_end(&mut bytes).map(|_| bytes)
}

/// Pulls a document and those it refers to. `headers` go to its own origin alone.
pub(crate) async fn pull(
    context: &Context,
    reach: Reach,
    url: &str,
    headers: &HeaderMap,
    progress: &mut (dyn FnMut(usize) + Send),
) -> Result<Bundle> {
    const MISSING: &str = "the server answered 404 Not Found";
    let limits = &context.shared().limits;
    let url = reach.parse(url, "the document's URL")?;
    let pulled = async {
        let bytes = fetch(context, reach, &url, headers, limits.document_bytes, progress).await?;
        let bytes = bytes.ok_or_else(|| Error::of(ErrorKind::Transport, MISSING))?;
        let mut bundle =
            Bundle::new("the pulled document", Some(url.clone()), &bytes, spec_limits(limits)).map_err(refused)?;
        while let Some(part) = bundle.wants() {
            let bytes = fetch(context, reach, &part, headers, bundle.room(), progress).await?;
            bundle.add(part, bytes.ok_or(MISSING.to_owned()));
        }
        Ok(bundle)
    };
    let late = |_| Err(Error::of(ErrorKind::Timeout, format!("it took more than {:?}", limits.call)));
    tokio::time::timeout(limits.call, pulled).await.unwrap_or_else(late).map_err(|error: Error| match error.kind() {
        ErrorKind::Configuration => error,
        _ => error.reworded(|message| format!("the document cannot be pulled: {message}")),
    })
}

/// The bytes at a URL, or `None` if the server has nothing there.
async fn fetch(
    context: &Context,
    reach: Reach,
    first: &Url,
    headers: &HeaderMap,
    most: usize,
    progress: &mut (dyn FnMut(usize) + Send),
) -> Result<Option<Vec<u8>>> {
    let mut url = first.clone();
    for _ in 0..=MOST_REDIRECTS {
        let request = context.shared().clients.for_url(&url, reach)?.get(url.clone());
        let request = if url.origin() == first.origin() { request.headers(headers.clone()) } else { request };
        let mut response = request.send().await.map_err(|error| net::failure(&error))?;
        let next = response.headers().get(LOCATION).and_then(|location| url.join(location.to_str().ok()?).ok());
        match (response.status(), next) {
            (status, _) if status.is_success() => {
                return Ok(Some(net::read(&mut response, most, progress).await?.into()));
            }
            (status, Some(next)) if status.is_redirection() => {
                url = reach.parse(next.as_str(), "the document's redirect")?
            }
            (StatusCode::NOT_FOUND, _) => return Ok(None),
            (status, _) => return Err(Error::of(ErrorKind::Transport, format!("the server answered {status}"))),
        }
    }
    Err(Error::of(ErrorKind::Transport, format!("it redirects more than {MOST_REDIRECTS} times")))
}
