//! Keeps clients open for reuse: one for each tenant, user and connection instance.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use lru::LruCache;
use tokio::time::Instant;
use toolwire_spec::json::{digest, to_bytes};

use super::client::Client;
use super::connect::Link;
use super::failure::Failure;
use super::handler::Handler;
use super::route::Route;
use super::streamable::Http;
use crate::backend::ResolvedConnection;
use crate::base::{bounded, lock};
use crate::connection::Server;
use crate::{Context, Error, Limits, Result};

type Slots = Mutex<LruCache<String, Arc<Slot>>>;

pub(crate) struct Pool {
    slots: Arc<Slots>,
    idle: Duration,
}

struct Slot {
    client: Arc<tokio::sync::Mutex<Option<Arc<Client>>>>,
    last_used: Mutex<Instant>,
}

impl Pool {
    pub fn new(limits: &Limits) -> Self {
        Self { slots: Arc::new(bounded(limits.clients)), idle: limits.idle_client }
    }

    /// The caller's client. One that is pushed out of the pool closes when its last call ends.
    pub(super) async fn client(
        &self,
        server: &Server,
        connection: &ResolvedConnection,
        context: &Context,
        route: Option<&Route>,
    ) -> Result<Arc<Client>, Failure> {
        let link = link(server, connection, context, route).await?;
        let env = if let Link::Stdio { env, .. } = &link { to_bytes(env) } else { Vec::new() };
        let key = digest([
            context.tenant().as_bytes(),
            &to_bytes(&context.user()),
            context.instance().await?.as_bytes(),
            &env,
        ]);
        let make = || {
            let slot = Arc::new(Slot { client: Arc::default(), last_used: Mutex::new(Instant::now()) });
            tokio::spawn(close_when_idle(Arc::downgrade(&self.slots), key.clone(), Arc::downgrade(&slot), self.idle));
            slot
        };
        let slot = lock(&self.slots).get_or_insert_ref(&key, make).clone();
        *lock(&slot.last_used) = Instant::now();
        let mut held = slot.client.clone().lock_owned().await;
        if let Some(client) = held.as_ref().filter(|client| client.is_usable()) {
            client.stand_on(&link);
            return Ok(client.clone());
        }
        *held = None;
        let (takes_forms, discover) =
            (connection.settings.mcp.elicitation.is_some(), !connection.settings.mcp.skips_discovery);
        let newest = Arc::new(Mutex::new(context.mask().clone()));
        let handler = Handler { takes_forms, newest, ..Handler::default() };
        // A slow start goes on after a search has stopped waiting, so that the next one finds it done.
        let opened =
            tokio::spawn(
                async move { Ok(held.insert(Arc::new(Client::open(link, handler, discover).await?)).clone()) },
            );
        opened.await.map_err(Error::other)?
    }
}

async fn link(
    server: &Server,
    connection: &ResolvedConnection,
    context: &Context,
    route: Option<&Route>,
) -> Result<Link> {
    let most_bytes = context.services().limits.response_bytes;
    match (server, route) {
        (Server::Stdio(words), _) => {
            let mut env = Vec::new();
            for (name, value) in &connection.settings.mcp.env {
                env.extend(value.get(context).await?.reveal(context, false)?.map(|value| (name.clone(), value)));
            }
            Ok(Link::Stdio { words: words.clone(), env, most_bytes })
        }
        (_, Some(route)) => {
            let client = context.services().clients.for_mcp(&route.url, connection.account.url_policy)?.clone();
            Ok(Link::Http(Http { client, standing: Arc::new(Mutex::new(route.clone())), most_bytes }))
        }
        (_, None) => Err(Error::configuration("this is not a connection to an MCP server")),
    }
}

/// Ends when the slot does, so that it holds neither the pool nor the client alive.
async fn close_when_idle(slots: Weak<Slots>, key: String, slot: Weak<Slot>, idle: Duration) {
    loop {
        tokio::time::sleep((idle / 4).clamp(Duration::from_millis(10), Duration::from_secs(1))).await;
        let (Some(slots), Some(slot)) = (slots.upgrade(), slot.upgrade()) else { return };
        let is_busy = !slot
            .client
            .try_lock()
            .is_ok_and(|client| client.as_ref().is_none_or(|client| Arc::strong_count(client) == 1));
        let mut slots = lock(&slots);
        if is_busy {
            *lock(&slot.last_used) = Instant::now();
        } else if lock(&slot.last_used).elapsed() >= idle
            && slots.peek(&key).is_some_and(|known| Arc::ptr_eq(known, &slot))
        {
            slots.pop(&key);
        }
    }
}
