//! Serves a registry as an MCP server.
//!
//! It needs the `serve` feature.

mod call;
mod challenge;
mod gateway;
mod http;
#[cfg(feature = "jwt")]
mod issuer;
#[cfg(feature = "jwt")]
mod keys;
mod origins;
mod questions;
mod results;
mod safe_keys;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::http::HeaderMap;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::ServiceExt;
use tokio::net::TcpListener;

use self::http::Endpoint;
use crate::{Error, ErrorKind, Result, Session};
use challenge::Challenge;
use gateway::Gateway;
#[cfg(feature = "jwt")]
pub use issuer::Issuer;

const MOST_SESSIONS: usize = 1_000;

type Authenticate =
    Arc<dyn Fn(Session, HeaderMap) -> BoxFuture<'static, Result<Session>> + Send + Sync>;

/// An MCP server that offers a registry's tools: `connection_search` and `connection_call`, or each tool itself.
///
/// An approval goes to the client as an elicitation, and is refused if the client has none. Its form has one required
/// boolean, `approve`, and the call runs only if that is true. Nothing that the model writes can answer it.
///
/// An approval that is for someone else stays open, and the same call then joins it, until it has given its outcome once.
///
/// ```
/// async fn serve(registry: toolwire::Registry) -> toolwire::Result<()> {
///     toolwire::serve::Server::new(registry.session("gateway")).stdio().await
/// }
/// ```
///
/// With `direct` it leaves out connections that are down, and refuses the search and call tools, except for
/// reading a large result. If a static connection has a `to_model_output`, it also lists the tool for that,
/// `connection_call__read`. A key such as `match[year]` is listed as a dialect would show it, and both forms are accepted.
///
/// An MCP session id works only for the user who opened it.
#[derive(Clone)]
#[must_use]
pub struct Server {
    gateway: Gateway,
    authenticate: Option<Authenticate>,
    challenge: Challenge,
    hosts: Vec<String>,
    origins: Vec<String>,
    most_sessions: usize,
}

impl Server {
    /// A server whose calls are made as the tenant and user of `session`, unless an authenticator says otherwise.
    pub fn new(session: Session) -> Self {
        let stop = std::future::pending().boxed().shared();
        let gateway = Gateway {
            session: session.into_host(),
            direct: false,
            programs: false,
            stop,
            calls: Arc::default(),
        };
        Self {
            gateway,
            authenticate: None,
            challenge: Challenge::default(),
            hosts: Vec::new(),
            origins: Vec::new(),
            most_sessions: MOST_SESSIONS,
        }
    }

    /// Offers each tool itself, in place of search.
    pub fn direct(mut self, direct: bool) -> Self {
        self.gateway.direct = direct;
        self
    }

    /// Also offers `connection_run`, if the registry has programs turned on. A program can call every tool.
    pub fn programs(mut self, programs: bool) -> Self {
        self.gateway.programs = programs;
        self
    }

    /// Says who makes each HTTP request: the function gets a session and the headers, and returns the session with its
    /// tenant and user set. An error is answered with 401.
    pub fn authenticate<Later>(
        mut self,
        authenticate: impl Fn(Session, HeaderMap) -> Later + Send + Sync + 'static,
    ) -> Self
    where
        Later: Future<Output = Result<Session>> + Send + 'static,
    {
        self.authenticate = Some(Arc::new(move |session, headers| {
            Box::pin(authenticate(session, headers))
        }));
        self
    }

    /// Takes requests with this `Host`, beside those for loopback and the listener's own address.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Takes requests from web pages of this origin, and answers them with CORS headers.
    /// By default a request with another page's `Origin` is refused.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// How many HTTP sessions stay open. The default is 1,000. Past that the user who has the most loses their oldest
    /// idle one, whose client then starts another.
    pub fn max_sessions(mut self, sessions: usize) -> Self {
        self.most_sessions = sessions;
        self
    }

    /// Stops the server when `stop` ends: it takes no more connections, and returns once the calls in flight have
    /// been answered. A call that waits for the client's user is denied.
    pub fn until(mut self, stop: impl Future<Output = ()> + Send + 'static) -> Self {
        self.gateway.stop = stop.boxed().shared();
        self
    }

    /// Serves on standard input and output until the client leaves.
    pub async fn stdio(self) -> Result<()> {
        let stop = self.gateway.stop.clone();
        let calls = self.gateway.calls.clone();
        let service = tokio::select! {
            service = self.gateway.serve(rmcp::transport::stdio()) => service.map_err(broken)?,
            () = stop.clone() => return Ok(()),
        };
        let cancel = service.cancellation_token();
        let stopped = async {
            stop.await;
            calls.closed().await;
            cancel.cancel();
            std::future::pending().await
        };
        tokio::select! {
            ended = service.waiting() => match ended {
                Ok(_) => {
                    // A call that has been approved goes on after its client has left.
                    calls.closed().await;
                    Ok(())
                }
                Err(error) => Err(broken(error)),
            },
            never = stopped => never,
        }
    }

    /// Serves Streamable HTTP at `/mcp`, until it is [stopped](Self::until) or the future is dropped.
    /// A listener that is not on loopback needs an
    /// [authenticator](Self::authenticate).
    pub async fn http(self, listener: TcpListener) -> Result<()> {
        let address = listener.local_addr().map_err(broken)?;
        self.check(address)?;
        Endpoint::new(self, Some(address))
            .serve(listener)
            .await
            .map_err(broken)
    }

    /// The routes of [`http`](Self::http), to merge with the app's own. It needs an authenticator, and the public host has to
    /// be [allowed](Self::allow_host). After the app's server has stopped, [`Registry::shutdown`](crate::Registry::shutdown)
    /// waits for the calls whose clients have left.
    pub fn router<S: Clone + Send + Sync + 'static>(self) -> Result<axum::Router<S>> {
        if self.authenticate.is_none() {
            return Err(Error::configuration(
                "a router may be served anywhere, so it needs an authenticator; see `Server::authenticate`",
            ));
        }
        Ok(Endpoint::new(self, None).into_router())
    }

    /// Fails if the server may not listen there.
    pub(crate) fn check(&self, address: SocketAddr) -> Result<()> {
        if !address.ip().is_loopback() && self.authenticate.is_none() {
            return Err(Error::configuration(format!(
                "{address} is not on loopback, so the server needs an authenticator; see `Server::authenticate`"
            )));
        }
        Ok(())
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server")
            .field("direct", &self.gateway.direct)
            .finish_non_exhaustive()
    }
}

fn broken(error: impl std::fmt::Display) -> Error {
    Error::of(
        ErrorKind::Transport,
        format!("the MCP server stopped: {error}"),
    )
}

/// No lock here is held across a step that could leave its value half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

#[cfg(feature = "jwt")]
fn parse_url(text: &str, what: &str) -> Result<url::Url> {
    toolwire_spec::endpoint::parse(text, false)
        .map_err(|reason| Error::configuration(format!("{what} cannot be used: {reason}")))
}
