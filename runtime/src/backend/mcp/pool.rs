//! Keeps clients open for reuse: one for each connection instance and each caller of its `client_scope`.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use lru::LruCache;
use tokio::sync::{OnceCell, OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;
use toolwire_spec::json::{digest, to_bytes};

use super::client::Client;
use super::connect::Link;
use super::failure::Failure;
use super::handler::Handler;
use super::http::Http;
use super::route::Route;
use super::stdio::Stdio;
use crate::backend::ResolvedConnection;
use crate::base::lock;
use crate::connection::Server;
use crate::{ClientScope, Context, Error, Limits, Result};

pub(crate) struct Pool {
    slots: Mutex<LruCache<String, Arc<Slot>>>,
    most: usize,
    idle: Duration,
    /// Bounds the child processes. A remote client that is in use may exceed `most`, as it costs little.
    processes: Arc<Semaphore>,
}

struct Slot {
    client: Arc<tokio::sync::Mutex<Option<Arc<Client>>>>,
    permit: OnceCell<Arc<OwnedSemaphorePermit>>,
    /// It rises only under the pool's lock, so a slot that is seen unused there stays so.
    leases: AtomicUsize,
    last_used: Mutex<Instant>,
}

/// Keeps a client in the pool, from a listing until the call that follows it has ended.
pub(super) struct Lease {
    pool: Arc<Pool>,
    slot: Arc<Slot>,
}

impl Pool {
    pub fn new(limits: &Limits) -> Self {
        let most = limits.clients.clamp(1, Semaphore::MAX_PERMITS);
        Self {
            slots: Mutex::new(LruCache::unbounded()),
            most,
            idle: limits.idle_client,
            processes: Arc::new(Semaphore::new(most)),
        }
    }

    /// The caller's client.
    pub(super) async fn client(
        self: &Arc<Self>,
        server: &Server,
        connection: &ResolvedConnection,
        context: &Context,
        route: Option<&Route>,
    ) -> Result<(Arc<Client>, Lease), Failure> {
        let settings = &connection.settings.mcp;
        let services = context.services();
        let mut env = Vec::new();
        for (name, source) in &settings.env {
            if let Some(value) = source.get(context).await?.reveal(context, false)? {
                env.push((name.clone(), value));
            }
        }
        let key = key(settings.client_scope, context, &env, route).await?;
        let lease = self.lease(&key);
        let open = usable(&*lease.slot.client.lock().await);
        if let Some(client) = open {
            client.set_standing_route(route);
            return Ok((client, lease));
        }
        let secrets = context.mask().clone();
        let newest = Arc::new(Mutex::new(secrets.clone()));
        let handler = Handler {
            takes_forms: settings.elicitation.is_some(),
            takes_links: settings.pauses_for_questions,
            newest,
            ..Handler::default()
        };
        let bounds = (&services.limits).into();
        let link = match (server, route) {
            (Server::Stdio(words), _) => {
                let acquire = async || self.processes.clone().acquire_owned().await.map(Arc::new);
                let permit = lease
                    .slot
                    .permit
                    .get_or_try_init(acquire)
                    .await
                    .map_err(Error::other)?
                    .clone();
                let is_shared = matches!(
                    settings.client_scope,
                    ClientScope::Tenant | ClientScope::App
                );
                Link::Stdio(Stdio {
                    words: words.clone(),
                    env,
                    secrets,
                    bounds,
                    is_shared,
                    _permit: permit,
                })
            }
            (_, Some(route)) => {
                let client = services
                    .clients
                    .for_service(&route.url, context.url_policy())?;
                Link::Http(Http {
                    client,
                    standing: Arc::new(Mutex::new(route.clone())),
                    bounds,
                    handler: handler.clone(),
                })
            }
            (_, None) => {
                return Err(
                    Error::configuration("this is not a connection to an MCP server").into(),
                );
            }
        };
        // The handshake and the listing have to fit into the rest of the time for a listing.
        let discovery_timeout = context.listing_limit().min(services.limits.listing) / 4;
        let discovery = if settings.skips_discovery {
            None
        } else {
            Some(discovery_timeout)
        };
        let mut held = lease.slot.client.clone().lock_owned().await;
        if let Some(client) = usable(&held) {
            return Ok((client, lease));
        }
        *held = None;
        // A slow start goes on after a search has stopped waiting, so that the next one finds it done.
        let open = async move {
            let client = Arc::new(Client::open(link, handler, discovery).await?);
            *held = Some(client.clone());
            Ok((client, lease))
        };
        tokio::spawn(open).await.map_err(Error::other)?
    }

    /// Closes every client that is not in use, and waits a moment for their processes to end.
    pub async fn close(&self) {
        lock(&self.slots).clear();
        let all = self
            .processes
            .acquire_many(self.most.try_into().unwrap_or(u32::MAX));
        let _ = tokio::time::timeout(Duration::from_secs(5), all).await;
    }

    fn lease(self: &Arc<Self>, key: &str) -> Lease {
        let make = || {
            let slot = Arc::new(Slot {
                client: Arc::default(),
                permit: OnceCell::new(),
                leases: AtomicUsize::new(0),
                last_used: Mutex::new(Instant::now()),
            });
            tokio::spawn(close_when_idle(
                Arc::downgrade(self),
                key.to_owned(),
                Arc::downgrade(&slot),
            ));
            slot
        };
        let mut slots = lock(&self.slots);
        let slot = slots.get_or_insert_ref(key, make).clone();
        slot.leases.fetch_add(1, Ordering::Relaxed);
        self.trim(&mut slots);
        Lease {
            pool: self.clone(),
            slot,
        }
    }

    /// Closes the unused clients that are too many, oldest first.
    fn trim(&self, slots: &mut LruCache<String, Arc<Slot>>) {
        let unused = slots.iter().rev().filter(|(_, slot)| slot.is_unused());
        let excess = slots.len().saturating_sub(self.most);
        let keys: Vec<String> = unused.take(excess).map(|(key, _)| key.clone()).collect();
        for key in keys {
            slots.pop(&key);
        }
    }
}

impl Slot {
    fn is_unused(&self) -> bool {
        self.leases.load(Ordering::Relaxed) == 0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        *lock(&self.slot.last_used) = Instant::now();
        self.slot.leases.fetch_sub(1, Ordering::Relaxed);
        self.pool.trim(&mut lock(&self.pool.slots));
    }
}

fn usable(client: &Option<Arc<Client>>) -> Option<Arc<Client>> {
    client.clone().filter(|client| client.is_usable())
}

/// Callers share a client only if the server could not tell them apart: by its environment, or by their requests.
async fn key(
    scope: ClientScope,
    context: &Context,
    env: &[(String, String)],
    route: Option<&Route>,
) -> Result<String> {
    let caller = context.caller();
    let sharers = match scope {
        ClientScope::Session => digest([&caller.scope(), &caller.root]),
        ClientScope::User => caller.scope(),
        ClientScope::Tenant => digest([&caller.tenant, &route_digest(route)]),
        ClientScope::App => route_digest(route),
    };
    Ok(digest([
        sharers.as_bytes(),
        context.instance().await?.as_bytes(),
        &to_bytes(&env),
    ]))
}

fn route_digest(route: Option<&Route>) -> String {
    let mut parts: Vec<&[u8]> = Vec::new();
    if let Some(route) = route {
        for (name, value) in &route.headers {
            parts.push(name.as_ref());
            parts.push(value.as_bytes());
        }
        parts.push(route.url.as_str().as_bytes());
    }
    digest(parts)
}

/// Ends when the slot does, so that it holds neither the pool nor the client alive.
async fn close_when_idle(pool: Weak<Pool>, key: String, slot: Weak<Slot>) {
    while let Some(idle) = pool.upgrade().map(|pool| pool.idle) {
        tokio::time::sleep((idle / 4).clamp(Duration::from_millis(10), Duration::from_secs(1)))
            .await;
        let (Some(pool), Some(slot)) = (pool.upgrade(), slot.upgrade()) else {
            return;
        };
        let mut slots = lock(&pool.slots);
        if slot.is_unused()
            && lock(&slot.last_used).elapsed() >= idle
            && slots
                .peek(&key)
                .is_some_and(|known| Arc::ptr_eq(known, &slot))
        {
            slots.pop(&key);
        }
    }
}
