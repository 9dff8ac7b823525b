//! One hook around each HTTP request of a connection, for signing, logging or answering it.
//!
//! ```
//! use toolwire::middleware::{Next, Request};
//! use toolwire::reqwest::Response;
//! use toolwire::{Context, Registry, Result};
//!
//! async fn log(context: Context, request: Request, next: Next) -> Result<Response> {
//!     let method = request.method().clone();
//!     let response = next.run(request).await?;
//!     println!("{}: {method} gave {}", context.qualified_tool(), response.status());
//!     Ok(response)
//! }
//!
//! let registry = Registry::builder().middleware(log).build();
//! ```

#[cfg(feature = "aws")]
mod aws;
mod request;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use reqwest::header::HeaderMap;
use reqwest::{Response, StatusCode};

use crate::transport::{self, Outgoing};
use crate::{Context, Result};
#[cfg(feature = "aws")]
pub use aws::{AwsCredentials, AwsSigV4};
pub use request::Request;

/// Wraps each attempt to send a request to an API or to a remote MCP server: also a retry, a redirect and a further
/// page. Requests for tokens and documents do not pass it.
///
/// An async function of a [`Context`], a [`Request`] and a [`Next`] is one.
#[async_trait::async_trait]
pub trait Middleware: Send + Sync + 'static {
    /// Gives the response, mostly by passing the request on to `next`.
    async fn handle(&self, context: Context, request: Request, next: Next) -> Result<Response>;
}

#[async_trait::async_trait]
impl<F, Later> Middleware for F
where
    F: Fn(Context, Request, Next) -> Later + Send + Sync + 'static,
    Later: Future<Output = Result<Response>> + Send,
{
    async fn handle(&self, context: Context, request: Request, next: Next) -> Result<Response> {
        self(context, request, next).await
    }
}

/// A response that a middleware makes itself.
pub fn respond(status: StatusCode, headers: HeaderMap, body: impl Into<reqwest::Body>) -> Response {
    let mut response = http::Response::new(body.into());
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    response.into()
}

/// A connection's middleware, outermost first.
pub(crate) type Chain = Arc<[Arc<dyn Middleware>]>;

/// The further middleware, and then the network. It can be run once, so that a write is not sent twice.
pub struct Next {
    context: Context,
    chain: Chain,
    at: usize,
    has_left: Arc<AtomicBool>,
}

impl Next {
    /// Sends the request.
    pub async fn run(mut self, request: Request) -> Result<Response> {
        if let Some(middleware) = self.chain.get(self.at).cloned() {
            self.at += 1;
            return middleware.handle(self.context.clone(), request, self).await;
        }
        let request = request.into_outgoing()?.into_reqwest()?;
        let client = self
            .context
            .services()
            .clients
            .for_service(request.url(), self.context.url_policy())?;
        // This is set before the request leaves, since a middleware may stop waiting for the response.
        self.has_left.store(true, Ordering::Relaxed);
        client.execute(request).await.map_err(|error| {
            if error.is_connect() {
                self.has_left.store(false, Ordering::Relaxed);
            }
            transport::failure(&error)
        })
    }

    /// Counts the request as one that a server may have seen, although it is not sent.
    #[cfg(feature = "testing")]
    pub(crate) fn count_as_sent(&self) {
        self.has_left.store(true, Ordering::Relaxed);
    }

    /// Says, once it has run, whether a server may have seen the request.
    #[cfg(feature = "testing")]
    pub(crate) fn watch(&self) -> impl Fn() -> bool + Send + use<> {
        let has_left = self.has_left.clone();
        move || has_left.load(Ordering::Relaxed)
    }
}

impl fmt::Debug for Next {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next").finish_non_exhaustive()
    }
}

/// Sends the request through the chain, and says whether a server may have seen it.
#[cfg_attr(not(any(feature = "openapi", feature = "mcp")), allow(dead_code))]
pub(crate) fn send(
    context: &Context,
    chain: &Chain,
    outgoing: Outgoing,
) -> impl Future<Output = (Result<Response>, bool)> + Send + use<> {
    let context = context.without_approver();
    let has_left = Arc::new(AtomicBool::new(false));
    let next = Next {
        context: context.clone(),
        chain: chain.clone(),
        at: 0,
        has_left: has_left.clone(),
    };
    let running = Box::pin(next.run(Request::new(context, outgoing)));
    async move {
        let result = running.await;
        // A middleware that has answered by itself may have acted on the request too.
        let may_be_seen = result.is_ok() || has_left.load(Ordering::Relaxed);
        (result, may_be_seen)
    }
}
