//! Who makes a call, and in which conversation.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::select_all;
use tokio::sync::Notify;
use toolwire_spec::json::{digest, to_bytes};

use super::{Event, Pause, Principal, identity, random_id};

pub(crate) type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Caller {
    /// The session's id.
    pub id: String,
    /// The id of the session that this one descends from, or its own.
    pub root: String,
    pub tenant: String,
    pub user: Option<Principal>,
    /// Whether the user was taken from a pause, and not from someone who is present.
    pub is_assumed: bool,
    /// A random text for each time that the app opens a session. It tells apart callers who have no user.
    pub opener: String,
    /// Whether this is the command or the MCP server, each of which knows by its own means who is answering.
    pub is_host: bool,
    /// Tells apart the calls of two turns that have the same id. It is empty outside a turn.
    pub turn_key: String,
    /// Takes the place of the limits on a call and on a listing.
    pub timeout: Option<std::time::Duration>,
    /// Is told of this caller's events, beside the registry's listeners.
    pub listener: Option<Listener>,
    /// This session's signal, after those of its ancestors.
    cancellations: Vec<Arc<Signal>>,
}

#[derive(Default)]
struct Signal {
    count: AtomicU64,
    notify: Notify,
}

impl Caller {
    pub fn new(id: String) -> Self {
        let cancellations = vec![Arc::default()];
        Self {
            root: id.clone(),
            id,
            tenant: String::new(),
            user: None,
            is_assumed: false,
            // Without random numbers no call can pause either.
            opener: random_id().unwrap_or_default(),
            is_host: false,
            turn_key: String::new(),
            timeout: None,
            listener: None,
            cancellations,
        }
    }

    /// The root session's caller for a pause.
    pub fn requester_of(pause: &Pause) -> Self {
        Self {
            tenant: pause.tenant.clone(),
            user: pause.requester.clone(),
            is_assumed: true,
            ..Self::new(pause.session_id.clone())
        }
    }

    /// The caller of a child session, whose calls are cancelled with this one's.
    pub fn child(&self, id: String) -> Self {
        let mut child = Self { id, ..self.clone() };
        child.cancellations.push(Arc::default());
        child
    }

    /// Gives this caller a signal of its own, for when it is about to stand for someone else.
    pub fn detach(&mut self) -> &mut Self {
        self.cancellations.pop();
        self.cancellations.push(Arc::default());
        self
    }

    pub fn cancel(&self) {
        if let Some(own) = self.cancellations.last() {
            own.count.fetch_add(1, Ordering::SeqCst);
            own.notify.notify_waiters();
        }
    }

    /// Whether another caller has the signal that [`cancel`](Self::cancel) gives.
    pub fn shares_signal(&self) -> bool {
        self.cancellations
            .last()
            .is_some_and(|own| Arc::strong_count(own) > 1)
    }

    /// Ends when this session or one of its ancestors is cancelled.
    pub async fn cancelled(&self) {
        self.cancelled_since(self.times_cancelled()).await;
    }

    pub fn times_cancelled(&self) -> u64 {
        self.cancellations
            .iter()
            .map(|signal| signal.count.load(Ordering::SeqCst))
            .sum()
    }

    /// Like [`cancelled`](Self::cancelled), and ends at once if that has happened more than so many `times`.
    pub async fn cancelled_since(&self, times: u64) {
        let signals = select_all(
            self.cancellations
                .iter()
                .map(|signal| Box::pin(signal.notify.notified())),
        );
        if self.times_cancelled() <= times {
            signals.await;
        }
    }

    /// The same caller, whom cancelling this one does not reach.
    #[cfg(feature = "programs")]
    pub fn shielded(&self) -> Self {
        Self {
            cancellations: vec![Arc::default()],
            ..self.clone()
        }
    }

    /// Whether `user` is the person that this caller acts for. Two absent users count as one.
    pub fn is(&self, user: Option<&Principal>) -> bool {
        identity(self.user.as_ref()) == identity(user)
    }

    /// Stands for everyone who may share this caller's tokens and clients: the same user with the same attributes, or
    /// without a user, the same root session.
    pub fn scope(&self) -> String {
        match &self.user {
            Some(user) => digest([b"user", self.tenant.as_bytes(), &to_bytes(user)]),
            None => digest(["anonymous", &self.tenant, &self.root]),
        }
    }

    /// The start of the store's keys for things of this `kind` that belong to the tenant.
    pub fn tenant_key(&self, kind: &str) -> String {
        format!("{}/{kind}/", &digest([&self.tenant])[..32])
    }

    /// The same, for things that belong to this user in the root session.
    pub fn own_key(&self, kind: &str) -> String {
        format!(
            "{}{}/",
            self.tenant_key(kind),
            digest([&self.root, &identity(self.user.as_ref())])
        )
    }
}

/// The part of an index of all tenants that belongs to one of them, or else the whole.
pub(crate) fn of_tenant(index: &str, tenant: Option<&str>) -> String {
    match tenant {
        Some(tenant) => format!("{index}{}/", &digest([tenant])[..32]),
        None => index.to_owned(),
    }
}
