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
use crate::base::lock;

/// How long replies have to leave a server that is stopping, after its last call has ended.
const LAST_REPLIES: Duration = Duration::from_secs(2);

/// A tenant and a user.
type Owner = (String, String);

/// Counts a session's requests in flight. Each carries a clone, which rmcp drops when it has handled the request.
#[derive(Clone, Default)]
struct InUse(Arc<()>);

struct OpenSession {
    owner: Owner,
    in_use: InUse,
}

impl OpenSession {
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.in_use.0) == 1
    }
}

pub(super) struct Endpoint {
    gateway: Gateway,
    authenticate: Option<Authenticate>,
    service: StreamableHttpService<Gateway, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    open: Mutex<LruCache<String, OpenSession>>,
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
        let sessions = Arc::new(sessions);
        let served = gateway.clone();
        let service =
            StreamableHttpService::new(move || Ok(served.clone()), sessions.clone(), config);
        Self {
            gateway,
            authenticate,
            service,
            sessions,
            open: Mutex::new(LruCache::unbounded()),
            most_sessions,
        }
    }

    pub async fn serve(self, listener: TcpListener) -> std::io::Result<()> {
        let stop = self.gateway.stop.clone();
        let calls = self.gateway.calls.clone();
        let endpoint = Arc::new(self);
        let handle = move |request| async move {
            endpoint
                .handle(request)
                .await
                .unwrap_or_else(|refusal| *refusal)
        };
        // A reply is several small writes, and the second would wait 40 ms for the first to be acknowledged.
        let listener = listener.tap_io(|connection| {
            let _ = connection.set_nodelay(true);
        });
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
        let owner = session.identity();
        let method = head.method.clone();
        if let Some(id) = &id {
            match lock(&self.open).get(id) {
                Some(open) if open.owner == owner => head.extensions.insert(open.in_use.clone()),
                _ => {
                    return Err(Box::new(
                        (StatusCode::NOT_FOUND, "Session not found").into_response(),
                    ));
                }
            };
        }
        let body = match to_bytes(body, session.limits().input_bytes).await {
            Ok(body) if session.can_parse(&body) => body,
            _ => return Err(Box::new(StatusCode::PAYLOAD_TOO_LARGE.into_response())),
        };
        head.extensions.insert(session.into_host());
        let response = self
            .service
            .handle(Request::from_parts(head, Body::from(body)))
            .await
            .into_response();
        if let Some(id) = id {
            if method == Method::DELETE && response.status().is_success() {
                lock(&self.open).pop(&id);
            }
        } else if let Some(new) = session_id(response.headers()) {
            self.add_session(new, owner).await;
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
    async fn add_session(&self, id: String, owner: Owner) {
        let evicted = {
            let mut open = lock(&self.open);
            let evicted = if open.len() >= self.most_sessions {
                evict(&mut open)
            } else {
                None
            };
            open.put(
                id,
                OpenSession {
                    owner,
                    in_use: InUse::default(),
                },
            );
            evicted
        };
        if let Some(evicted) = evicted {
            let _ = self.sessions.close_session(&evicted.into()).await;
        }
    }
}

/// Removes the oldest idle session of the owner who has the most, and gives its id.
fn evict(open: &mut LruCache<String, OpenSession>) -> Option<String> {
    let mut counts = HashMap::<&Owner, usize>::new();
    for (_, session) in open.iter() {
        *counts.entry(&session.owner).or_default() += 1;
    }
    // The cache lists its oldest entry last, and of equal entries `max_by_key` takes the last.
    let idle = open.iter().filter(|(_, session)| session.is_idle());
    let (id, _) = idle.max_by_key(|(_, session)| counts[&session.owner])?;
    let id = id.clone();
    open.pop(&id);
    Some(id)
}

fn session_id(headers: &HeaderMap) -> Option<String> {
    headers
        .get("mcp-session-id")
        .map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned())
}
