//! The MCP server's HTTP endpoint: who calls, whose session that is, and how many there may be.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::serve::ListenerExt;
use futures_util::StreamExt;
use lru::LruCache;
use rmcp::transport::streamable_http_server::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use super::challenge::Challenge;
use super::gateway::Gateway;
use super::origins::Origins;
use super::{Authenticate, Server, lock};
use crate::Session;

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
    challenge: Challenge,
    origins: Origins,
    service: StreamableHttpService<Gateway, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    open: Mutex<LruCache<String, OpenSession>>,
    most_sessions: usize,
}

impl Endpoint {
    /// Without an `address`, any port of loopback is a host of its own.
    pub fn new(server: Server, address: Option<SocketAddr>) -> Self {
        let Server {
            gateway,
            authenticate,
            challenge,
            hosts,
            origins,
            most_sessions,
        } = server;
        let mut own = Vec::from(["localhost", "127.0.0.1", "[::1]"].map(str::to_owned));
        let mut own_origins = Vec::new();
        if let Some(address) = address {
            for host in &mut own {
                *host += &format!(":{}", address.port());
            }
            own.push(address.to_string());
            own_origins = own.iter().map(|host| format!("http://{host}")).collect();
        }
        let config = StreamableHttpServerConfig::default()
            .with_allowed_hosts(own.into_iter().chain(hosts))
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
            challenge,
            origins: Origins {
                own: own_origins,
                foreign: origins,
            },
            service,
            sessions,
            open: Mutex::new(LruCache::unbounded()),
            most_sessions,
        }
    }

    pub fn into_router<S: Clone + Send + Sync + 'static>(self) -> Router<S> {
        let mut router = Router::new();
        for (path, metadata) in self.challenge.metadata() {
            let headers = [
                (header::CONTENT_TYPE, "application/json"),
                (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
                (header::ACCESS_CONTROL_ALLOW_HEADERS, "*"),
            ];
            let serve = move || async move { (headers, metadata) };
            router = router.route(&path, get(serve.clone()).options(serve));
        }
        let endpoint = Arc::new(self);
        let handle = move |request: Request| async move {
            let cors = match endpoint.origins.check(&request) {
                Ok(cors) => cors,
                Err(response) => return *response,
            };
            let mut response = endpoint
                .handle(request)
                .await
                .unwrap_or_else(|refusal| *refusal);
            response.headers_mut().extend(cors);
            response
        };
        router.route("/mcp", any(handle))
    }

    pub async fn serve(self, listener: TcpListener) -> std::io::Result<()> {
        let stop = self.gateway.stop.clone();
        let calls = self.gateway.calls.clone();
        // A reply is several small writes, and the second would wait 40 ms for the first to be acknowledged.
        let listener = listener.tap_io(|connection| {
            let _ = connection.set_nodelay(true);
        });
        let served = axum::serve(listener, self.into_router::<()>());
        // axum would wait for ever for a client that has sent half a request.
        let overdue = async {
            stop.clone().await;
            calls.closed().await;
            tokio::time::sleep(LAST_REPLIES).await;
        };
        tokio::select! {
            ended = served.with_graceful_shutdown(stop.clone()) => {
                // A call whose client has left holds no connection open.
                calls.closed().await;
                ended
            }
            () = overdue => Ok(()),
        }
    }

    async fn handle(&self, request: Request) -> Result<Response, Box<Response>> {
        let (mut head, body) = request.into_parts();
        // From 2026-07-28 on there are no sessions, so a header that names one means nothing.
        if head
            .headers
            .get("mcp-protocol-version")
            .is_some_and(|version| version >= "2026-07-28")
        {
            head.headers.remove("mcp-session-id");
        }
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
        let authenticated = authenticate(session, headers.clone()).await;
        authenticated.map_err(|error| Box::new(self.challenge.refusal(base, error, headers)))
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
