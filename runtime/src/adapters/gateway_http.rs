//! The MCP server's HTTP endpoint: who calls, whose session that is, and how many there may be.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures_util::StreamExt;
use lru::LruCache;
use rmcp::transport::streamable_http_server::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use super::gateway::Gateway;
use super::serve::{Authenticate, Server};
use crate::Session;

/// How long replies have to leave a server that is stopping, after its last call has ended.
const LAST_REPLIES: Duration = Duration::from_secs(2);

/// A tenant and a user.
type Owner = (String, String);

/// A request holds a clone of its session's, which rmcp keeps for as long as it handles the request.
#[derive(Clone, Default)]
struct InUse(Arc<()>);

pub(super) struct Endpoint {
    gateway: Gateway,
    authenticate: Option<Authenticate>,
    service: StreamableHttpService<Gateway, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    /// Who opened each session.
    owners: Mutex<LruCache<String, (Owner, InUse)>>,
    most_sessions: usize,
}

impl Endpoint {
    pub fn new(
        Server {
            gateway,
            authenticate,
            hosts,
            origins,
            most_sessions,
        }: Server,
        address: SocketAddr,
    ) -> Self {
        let own =
            ["localhost", "127.0.0.1", "[::1]"].map(|host| format!("{host}:{}", address.port()));
        let own = own.into_iter().chain([address.to_string()]);
        let config = StreamableHttpServerConfig::default()
            .with_allowed_hosts(own.clone().chain(hosts))
            .with_allowed_origins(own.map(|host| format!("http://{host}")).chain(origins))
            .with_max_request_body_bytes(gateway.session.limits().input_bytes);
        let mut sessions = LocalSessionManager::default();
        // rmcp would keep each result for a minute, in case its client wants it again.
        sessions.session_config.completed_cache_ttl = Duration::ZERO;
        let (sessions, served) = (Arc::new(sessions), gateway.clone());
        let service =
            StreamableHttpService::new(move || Ok(served.clone()), sessions.clone(), config);
        Self {
            gateway,
            authenticate,
            service,
            sessions,
            owners: Mutex::new(LruCache::unbounded()),
            most_sessions,
        }
    }

    pub async fn serve(self, listener: TcpListener) -> std::io::Result<()> {
        let (stop, calls, endpoint) = (
            self.gateway.stop.clone(),
            self.gateway.calls.clone(),
            Arc::new(self),
        );
        let handle = move |request| async move {
            endpoint
                .handle(request)
                .await
                .unwrap_or_else(|refusal| *refusal)
        };
        // A reply is several small writes, and the second would wait 40 ms for the first to be acknowledged.
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        let served = axum::serve(
            listener,
            axum::Router::new().route("/mcp", axum::routing::any(handle)),
        );
        // axum would wait for ever for a client that has sent half a request.
        let overdue = async {
            stop.clone().await;
            calls.closed().await;
            tokio::time::sleep(LAST_REPLIES).await;
        };
        tokio::select! {
            ended = served.with_graceful_shutdown(stop.clone()) => ended,
            () = overdue => Ok(()),
        }
    }

    async fn handle(&self, request: Request) -> Result<Response, Box<Response>> {
        let (mut head, body) = request.into_parts();
        let id = session_id(&head.headers);
        let session = self.caller(id.as_deref(), &head.headers).await?;
        let (owner, method) = (session.identity(), head.method.clone());
        if let Some(id) = &id {
            let in_use = self
                .owners()
                .get(id)
                .filter(|(known, _)| *known == owner)
                .map(|(_, in_use)| in_use.clone());
            let in_use = in_use.ok_or_else(|| {
                Box::new((StatusCode::NOT_FOUND, "Session not found").into_response())
            })?;
            head.extensions.insert(in_use);
        }
        let body = to_bytes(body, session.limits().input_bytes)
            .await
            .ok()
            .filter(|body| session.can_parse(body));
        let body = body.ok_or_else(|| Box::new(StatusCode::PAYLOAD_TOO_LARGE.into_response()))?;
        head.extensions.insert(session);
        let response = self
            .service
            .handle(Request::from_parts(head, Body::from(body)))
            .await
            .into_response();
        match (id, session_id(response.headers())) {
            (Some(id), _) if method == Method::DELETE && response.status().is_success() => {
                drop(self.owners().pop(&id))
            }
            (None, Some(new)) => self.note_session(new, owner).await,
            _ => {}
        }
        // A client's standing stream never ends by itself, and would keep the server from stopping.
        let stop = self.gateway.stop.clone();
        Ok(match method {
            Method::GET => {
                response.map(|body| Body::from_stream(body.into_data_stream().take_until(stop)))
            }
            _ => response,
        })
    }

    /// From 2026-07-28 on a client has no session, and its user's calls share one.
    async fn caller(
        &self,
        id: Option<&str>,
        headers: &HeaderMap,
    ) -> Result<Session, Box<Response>> {
        let base = &self.gateway.session;
        let session = base.clone().renamed(id.unwrap_or(base.id()));
        let Some(authenticate) = &self.authenticate else {
            return Ok(session);
        };
        let refusal = |_| {
            Box::new(
                (
                    StatusCode::UNAUTHORIZED,
                    [(header::WWW_AUTHENTICATE, "Bearer")],
                )
                    .into_response(),
            )
        };
        authenticate(session, headers.clone())
            .await
            .map_err(refusal)
    }

    /// Past the limit, the owner who has the most sessions loses the oldest that has no call in flight.
    async fn note_session(&self, id: String, owner: Owner) {
        let closed = {
            let mut owners = self.owners();
            let mut counts = HashMap::<&Owner, usize>::new();
            let is_full = owners.len() >= self.most_sessions;
            owners
                .iter()
                .filter(|_| is_full)
                .for_each(|(_, (owner, _))| *counts.entry(owner).or_default() += 1);
            let idle = owners
                .iter()
                .filter(|(_, (_, in_use))| is_full && Arc::strong_count(&in_use.0) == 1);
            let closed = idle
                .max_by_key(|(_, (owner, _))| counts.get(owner))
                .map(|(id, _)| id.clone());
            closed.iter().for_each(|id| _ = owners.pop(id));
            owners.put(id, (owner, InUse::default()));
            closed
        };
        if let Some(closed) = closed {
            let _ = self.sessions.close_session(&closed.into()).await;
        }
    }

    fn owners(&self) -> std::sync::MutexGuard<'_, LruCache<String, (Owner, InUse)>> {
        self.owners
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

fn session_id(headers: &HeaderMap) -> Option<String> {
    headers
        .get("mcp-session-id")
        .map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned())
}
