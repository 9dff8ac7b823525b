//! All of an agent's connections and tools, and what they share.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use toolwire_spec::names;
use url::Url;

use crate::auth::TokenCache;
use crate::connection::{self, Bound, Locals};
use crate::net::{Clients, Reach};
use crate::source::{Setting, Source};
use crate::store::{State, Store};
use crate::{Approval, Connection, Error, Event, Limits, LocalTool, Pause, Result, Secret, Session};

type Listener = Box<dyn Fn(&Event) + Send + Sync>;

/// All of an agent's connections and local tools. It is cheap to clone, and one serves every user.
#[derive(Clone)]
pub struct Registry(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub connections: Arc<BTreeMap<String, Arc<Bound>>>,
    pub resolvers: Vec<Arc<Bound>>,
    pub locals: Locals,
    pub approval: Option<Source<Approval>>,
    pub callback_url: Option<Url>,
    pub limits: Limits,
    pub listeners: Vec<Listener>,
    pub state: State,
    pub clients: Clients,
    pub tokens: TokenCache,
    #[cfg(feature = "documents")]
    pub documents: connection::Documents,
    #[cfg(feature = "mcp")]
    pub pool: crate::mcp::Pool,
}

impl Registry {
    /// An empty builder. `connections::registry()` gives one that holds the agent's files.
    pub fn builder() -> RegistryBuilder {
        RegistryBuilder::default()
    }

    /// The session of this id. A session holds no state of its own, so any process can open it again.
    pub fn session(&self, id: impl Into<String>) -> Session {
        Session::new(self, id.into())
    }

    /// The root session of a pause, as its requester, to [resume](Session::resume) or withdraw it.
    ///
    /// It cannot [answer](Session::answer): that takes a session with the tenant and user of whoever is answering.
    pub fn session_of(&self, pause: &Pause) -> Session {
        let mut session = self.session(&pause.session_id).tenant(&pause.tenant);
        session.detach().is_assumed = true;
        pause.requester.iter().fold(session, |session, user| session.user(user.clone()))
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry").field("connections", &self.0.connections.keys()).finish_non_exhaustive()
    }
}

/// Gathers connections, tools and settings for a [`Registry`].
#[derive(Default)]
#[must_use]
pub struct RegistryBuilder {
    connections: Vec<(String, Connection)>,
    tools: Vec<LocalTool>,
    mistakes: Vec<String>,
    approval: Option<Source<Approval>>,
    callback_url: Option<String>,
    limits: Limits,
    listeners: Vec<Listener>,
    store: Option<Arc<dyn Store>>,
    keys: Vec<Secret>,
    clients: Clients,
}

impl RegistryBuilder {
    /// Adds a connection, whose tools are then named `<name>__*`.
    pub fn connection(mut self, name: impl Into<String>, connection: Connection) -> Self {
        self.connections.push((name.into(), connection));
        self
    }

    /// Changes a connection that has been added, for example to point it at a test server.
    pub fn configure(mut self, name: &str, change: impl FnOnce(Connection) -> Connection) -> Self {
        let Some(index) = self.connections.iter().position(|(known, _)| known == name) else {
            let hint = names::suggestion(name, self.connections.iter().map(|(known, _)| known.as_str()));
            self.mistakes.push(format!("there is no connection `{name}` to configure{hint}"));
            return self;
        };
        let (name, connection) = self.connections.remove(index);
        self.connection(name, change(connection))
    }

    /// Adds a local tool.
    pub fn tool(mut self, tool: LocalTool) -> Self {
        self.tools.push(tool);
        self
    }

    /// A policy for every call, beside each connection's own. The stricter of the two decides.
    pub fn approval<Form>(mut self, approval: impl Setting<Approval, Form>) -> Self {
        self.approval = Some(approval.into_source());
        self
    }

    /// Where pauses, grants and memos are kept. The default is this process's memory.
    pub fn store(mut self, store: impl Store) -> Self {
        self.store = Some(Arc::new(store));
        self
    }

    /// A random text of at least 32 characters, which encrypts grants and sign-ins in the store. To rotate it, give
    /// the new key first and then the old: the first key encrypts, and all are tried for reading.
    pub fn encryption_key(mut self, key: Secret) -> Self {
        self.keys.push(key);
        self
    }

    /// The public URL that a sign-in sends the user's browser back to. Its handler calls [`Registry::callback`].
    pub fn callback_url(mut self, url: impl Into<String>) -> Self {
        self.callback_url = Some(url.into());
        self
    }

    /// Changes the HTTP settings, for example to add a certificate or a proxy. Redirects stay in toolwire's hands.
    pub fn http(
        mut self,
        configure: impl Fn(reqwest::ClientBuilder) -> reqwest::ClientBuilder + Send + Sync + 'static,
    ) -> Self {
        self.clients.configure = Some(Arc::new(configure));
        self
    }

    /// Sets the bounds on sizes and times.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Calls `listener` for each event, on the task where it happens. It should return quickly.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.listeners.push(Box::new(listener));
        self
    }

    /// Checks names, URLs and settings. It opens no connection, and decodes no compiled tool.
    pub fn build(self) -> Result<Registry> {
        if let Some(mistake) = self.mistakes.into_iter().next() {
            return Err(Error::configuration(mistake));
        }
        crate::net::install_tls_provider();
        let locals = Locals::new(self.tools)?;
        let (mut connections, mut resolvers) = (BTreeMap::new(), Vec::<Arc<Bound>>::new());
        for (name, connection) in self.connections {
            let bound = Arc::new(Bound::new(name, connection, None, &self.limits)?);
            if bound.is_resolver() {
                resolvers.push(bound);
            } else {
                connection::check_free(bound.name(), connections.keys(), &locals)?;
                connections.insert(bound.name().to_owned(), bound);
            }
        }
        Ok(Registry(Arc::new(Shared {
            connections: Arc::new(connections),
            resolvers,
            locals,
            approval: self.approval,
            callback_url: self.callback_url.map(|url| Reach::Secure.parse(&url, "the callback URL")).transpose()?,
            listeners: self.listeners,
            state: State::new(self.store, &self.keys)?,
            clients: self.clients,
            tokens: TokenCache::new(self.limits.tokens),
            #[cfg(feature = "documents")]
            documents: connection::Documents::default(),
            #[cfg(feature = "mcp")]
            pool: crate::mcp::Pool::new(&self.limits),
            limits: self.limits,
        })))
    }
}

impl fmt::Debug for RegistryBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RegistryBuilder").field("connections", &self.connections).finish_non_exhaustive()
    }
}
