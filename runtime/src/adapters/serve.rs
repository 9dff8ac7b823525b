//! Serves a registry as an MCP server.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use futures_util::future::BoxFuture;
use rmcp::ServiceExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use super::gateway::Gateway;
use crate::{Error, ErrorKind, Result, Session};

type Authenticate = Arc<dyn Fn(Session, HeaderMap) -> BoxFuture<'static, Result<Session>> + Send + Sync>;

/// An MCP server that offers a registry's tools: `connection_search` and `connection_call`, or each tool itself.
///
/// An approval goes to the client as an elicitation, and is refused if the client has none. Nothing that the model
/// writes can answer it.
#[derive(Clone)]
#[must_use]
pub struct Server {
    gateway: Gateway,
    authenticate: Option<Authenticate>,
    hosts: Vec<String>,
    origins: Vec<String>,
}

impl Server {
    /// A server whose calls are made as the tenant and user of `session`, unless an authenticator says otherwise.
    pub fn new(session: Session) -> Self {
        Self { gateway: Gateway { session, direct: false }, authenticate: None, hosts: Vec::new(), origins: Vec::new() }
    }

    /// Offers each tool itself, in place of search.
    pub fn direct(mut self, direct: bool) -> Self {
        self.gateway.direct = direct;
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
        self.authenticate = Some(Arc::new(move |session, headers| Box::pin(authenticate(session, headers))));
        self
    }

    /// Takes requests with this `Host`, beside those for loopback and the listener's own address.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Takes requests from web pages of this origin. By default a request with another page's `Origin` is refused.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// Serves on standard input and output until the client leaves.
    pub async fn stdio(self) -> Result<()> {
        let service = self.gateway.serve(rmcp::transport::stdio()).await.map_err(broken)?;
        service.waiting().await.map(drop).map_err(broken)
    }

    /// Serves Streamable HTTP at `/mcp`, until the future is dropped. A listener that is not on loopback needs an
    /// [authenticator](Self::authenticate).
    pub async fn http(self, listener: TcpListener) -> Result<()> {
        let address = listener.local_addr().map_err(broken)?;
        self.check(address)?;
        let own = ["localhost".to_owned(), "127.0.0.1".to_owned(), "[::1]".to_owned()]
            .map(|host| format!("{host}:{}", address.port()));
        let own = own.into_iter().chain([address.to_string()]);
        let config = StreamableHttpServerConfig::default()
            .with_allowed_hosts(own.clone().chain(self.hosts))
            .with_allowed_origins(own.map(|host| format!("http://{host}")).chain(self.origins))
            .with_max_request_body_bytes(self.gateway.session.limits().input_bytes);
        let (gateway, authenticate, base) = (self.gateway.clone(), self.authenticate, self.gateway.session);
        let service =
            StreamableHttpService::new(move || Ok(gateway.clone()), Arc::new(LocalSessionManager::default()), config);
        let handle = move |mut request: Request| async move {
            // From 2026-07-28 on a client has no session, and its user's calls share one.
            let id = request.headers().get("mcp-session-id").and_then(|id| id.to_str().ok());
            let mut session = base.clone().renamed(id.unwrap_or(base.id()));
            if let Some(authenticate) = &authenticate {
                match authenticate(session, request.headers().clone()).await {
                    Ok(known) => session = known,
                    Err(_) => {
                        return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")]).into_response();
                    }
                }
            }
            request.extensions_mut().insert(session);
            service.handle(request).await.into_response()
        };
        axum::serve(listener, axum::Router::new().route("/mcp", axum::routing::any(handle))).await.map_err(broken)
    }

    /// Fails if the server may not listen there.
    pub(crate) fn check(&self, address: SocketAddr) -> Result<()> {
        match address.ip().is_loopback() || self.authenticate.is_some() {
            true => Ok(()),
            false => Err(Error::configuration(format!(
                "{address} is not on loopback, so the server needs an authenticator; see `Server::authenticate`"
            ))),
        }
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server").field("direct", &self.gateway.direct).finish_non_exhaustive()
    }
}

fn broken(error: impl std::fmt::Display) -> Error {
    Error::of(ErrorKind::Transport, format!("the MCP server stopped: {error}"))
}
