//! Pulls and caches the documents that are read at run time.

use std::sync::{Arc, Mutex};

use lru::LruCache;
use reqwest::header::HeaderMap;
use reqwest::{Method, Response, StatusCode};
use tokio::sync::OnceCell;
use toolwire_spec::document::Bundle;
use url::Url;

use crate::backend::ResolvedConnection;
use crate::base::{bounded, lock};
use crate::catalog::Catalog;
use crate::connection::{bundle_limits, refused};
use crate::transport::{self, Clients, Follow, Hop, Outgoing, UrlPolicy};
use crate::{Context, Document, Error, ErrorKind, Limits, Result};

const MOST_DOCUMENTS: usize = 64;
const MISSING: &str = "the server answered 404 Not Found";

type Lowering = Arc<OnceCell<Arc<Catalog>>>;

/// The documents that a registry has lowered. What a private network served is not for a connection that may not
/// reach it, so the policy is part of the key.
pub(crate) struct Cache(Mutex<LruCache<(UrlPolicy, String), Lowering>>);

impl Default for Cache {
    fn default() -> Self {
        Self(bounded(MOST_DOCUMENTS))
    }
}

impl Cache {
    pub async fn catalog(&self, document: &Document, context: &Context) -> Result<Arc<Catalog>> {
        if let Some(lowered) = document.lowered() {
            return lowered;
        }
        let key = (context.url_policy(), document.key().to_owned());
        let cell = lock(&self.0).get_or_insert(key, Arc::default).clone();
        let document = document.clone();
        let context = context.clone();
        // The work goes on after a search has stopped waiting, so that the next one finds it done.
        let task = tokio::spawn(async move {
            cell.get_or_try_init(|| load(document, &context))
                .await
                .cloned()
        });
        task.await.map_err(Error::other)?
    }
}

async fn load(document: Document, context: &Context) -> Result<Arc<Catalog>> {
    let limits = context.services().limits.clone();
    let bundle = match document.url_text() {
        Some(url) => Some(
            pull(
                context,
                context.url_policy(),
                url,
                &HeaderMap::new(),
                &mut |_| {},
            )
            .await?,
        ),
        None => None,
    };
    let lowered = tokio::task::spawn_blocking(move || match bundle {
        Some(bundle) => document.lower(bundle, &limits),
        None => document.local(&limits),
    });
    lowered.await.map_err(Error::other)?
}

/// Checks a static connection against its document, as the build does for a compiled one.
pub(crate) fn check(
    document: &Document,
    connection: &ResolvedConnection,
    is_dynamic: bool,
    limits: &Limits,
) -> Result<()> {
    if let Some(url) = document.url_text()
        && document.lowered().is_none()
    {
        connection
            .account
            .url_policy
            .parse(url, "its document's URL")?;
        return Ok(());
    }
    if is_dynamic {
        return Ok(());
    }
    let catalog = document.local(limits)?;
    if let Some(fault) = connection
        .selection
        .faults(&catalog.table.heads())
        .into_iter()
        .next()
    {
        return Err(Error::configuration(fault.message));
    }
    let listing = catalog.listing(&connection.selection);
    connection
        .settings
        .provided
        .iter()
        .try_for_each(|(key, _)| listing.check_provided(key))
}

/// Pulls a document and those it refers to. `headers` go to its own origin alone.
pub(crate) async fn pull(
    context: &Context,
    policy: UrlPolicy,
    url: &str,
    headers: &HeaderMap,
    progress: &mut (dyn FnMut(usize) + Send),
) -> Result<Bundle> {
    let limits = &context.services().limits;
    let url = policy.parse(url, "the document's URL")?;
    let mut puller = Puller {
        clients: &context.services().clients,
        policy,
        first: &url,
        headers,
        progress,
    };
    let pulled = match tokio::time::timeout(limits.call, puller.bundle(limits)).await {
        Ok(pulled) => pulled,
        Err(_) => Err(Error::of(
            ErrorKind::Timeout,
            format!("it took more than {:?}", limits.call),
        )),
    };
    pulled.map_err(|error| match error.kind() {
        ErrorKind::Configuration => error,
        _ => error.reworded(|message| format!("the document cannot be pulled: {message}")),
    })
}

struct Puller<'a> {
    clients: &'a Clients,
    policy: UrlPolicy,
    /// The document's own URL.
    first: &'a Url,
    headers: &'a HeaderMap,
    progress: &'a mut (dyn FnMut(usize) + Send),
}

impl Puller<'_> {
    async fn bundle(&mut self, limits: &Limits) -> Result<Bundle> {
        let url = self.first.clone();
        let Some(bytes) = self.fetch(&url, limits.document_bytes).await? else {
            return Err(Error::of(ErrorKind::Transport, MISSING));
        };
        // Parsing can take long, so it is kept off the threads that run tasks.
        let limits = bundle_limits(limits);
        let parse = move || Bundle::new("the pulled document", Some(url), &bytes, limits);
        let mut bundle = tokio::task::spawn_blocking(parse)
            .await
            .map_err(Error::other)?
            .map_err(refused)?;
        while let Some(part) = bundle.wants() {
            let bytes = self.fetch(&part, bundle.room()).await?;
            let parse = move || {
                bundle.add(part, bytes.ok_or(MISSING.to_owned()));
                bundle
            };
            bundle = tokio::task::spawn_blocking(parse)
                .await
                .map_err(Error::other)?;
        }
        bundle.check().map_err(refused)?;
        Ok(bundle)
    }

    /// The bytes at a URL, or `None` if the server has nothing there.
    async fn fetch(&mut self, url: &Url, most: usize) -> Result<Option<Vec<u8>>> {
        let mut request = Outgoing::new(Method::GET, url.clone(), HeaderMap::new(), None);
        let mut response = transport::follow(&mut request, Follow::Anywhere, self).await?;
        match response.status() {
            status if status.is_success() => Ok(Some(
                transport::read(&mut response, most, &mut self.progress)
                    .await?
                    .into(),
            )),
            StatusCode::NOT_FOUND => Ok(None),
            status => Err(Error::of(
                ErrorKind::Transport,
                format!("the server answered {status}"),
            )),
        }
    }
}

impl Hop for Puller<'_> {
    async fn send(&mut self, request: &Outgoing, _: usize) -> Result<Response> {
        let url = self
            .policy
            .parse(request.url.as_str(), "the document's redirect")?;
        let mut request = request.clone().into_reqwest()?;
        if url.origin() == self.first.origin() {
            *request.headers_mut() = self.headers.clone();
        }
        self.clients
            .for_service(&url, self.policy)?
            .execute(request)
            .await
            .map_err(|error| transport::failure(&error))
    }
}

/// The API's credential goes to the document's server only if that is the API's. `first` is its first operation.
#[cfg(feature = "cli")]
pub(super) async fn own_headers(
    connection: &ResolvedConnection,
    context: &Context,
    document: &str,
    first: Option<&toolwire_spec::definition::Plan>,
) -> Result<HeaderMap> {
    let mut url = context.url_policy().parse(document, "the document's URL")?;
    let api = connection
        .account
        .endpoint
        .clone()
        .or_else(|| Url::parse(first?.server.as_ref()?).ok());
    if api.is_none_or(|api| api.origin() != url.origin()) {
        return Ok(HeaderMap::new());
    }
    let mut headers = connection.settings.request_headers(context).await?;
    let credential = connection.credential(context).await?;
    let placement = credential.placement(first, &connection.settings.header_names());
    credential.apply(context, placement, &mut url, &mut headers)?;
    Ok(headers)
}
