//! All of an agent's connections and tools, and what they share.

use std::fmt;
use std::sync::Arc;

use toolwire_spec::names;

use super::Dispatcher;
use super::Session;
use crate::backend::{Backends, StandIn};
use crate::base::{Caller, Listener, bounded};
use crate::context::{Services, Setting, Source};
use crate::directory::Directory;
use crate::middleware::Middleware;
use crate::pause;
use crate::program::Programs;
use crate::store::{State, Store, TokenCache};
use crate::transport::{self, Clients, UrlPolicy};
use crate::{
    Approval, Connection, Error, Event, Limits, LocalTool, ModelOutput, Pause, Result, Secret,
};

const MOST_LEDGERS: usize = 10_000;

/// All of an agent's connections and local tools. It is cheap to clone, and one serves every user.
///
/// ```
/// let registry = toolwire::Registry::builder().approval(toolwire::Approval::writes()).build()?;
/// let session = registry.session("chat-1").tenant("acme").user("user-7");
/// # Ok::<(), toolwire::Error>(())
/// ```
#[derive(Clone)]
pub struct Registry(pub(super) Arc<Parts>);

pub(super) struct Parts {
    pub dispatcher: Dispatcher,
    pub services: Services,
    /// Whether the app has called `require_visitor(true)`, which also holds for sign-ins that an earlier release began.
    pub has_asked_for_visitor: bool,
    /// What it was built from, so that the command line can build it again with fakes.
    #[cfg(all(feature = "cli", feature = "testing"))]
    builder: RegistryBuilder,
}

impl Registry {
    /// An empty builder. `connections::registry()` gives one that holds the agent's files.
    pub fn builder() -> RegistryBuilder {
        RegistryBuilder::default()
    }

    /// The session of this id. A session holds no state of its own, so any process can open it again.
    pub fn session(&self, id: impl Into<String>) -> Session {
        Session {
            registry: self.clone(),
            caller: Arc::new(Caller::new(id.into())),
            offered: Default::default(),
            is_nested: false,
        }
    }

    #[cfg(feature = "rig")]
    pub(crate) fn runs_programs(&self) -> bool {
        self.0.dispatcher.programs.is_on()
    }

    #[cfg(all(feature = "cli", feature = "testing"))]
    pub(crate) fn to_builder(&self) -> RegistryBuilder {
        self.0.builder.clone()
    }

    /// The root session of a pause, as its requester, to [resume](Session::resume) or withdraw it.
    ///
    /// It cannot [answer](Session::answer): that takes a session with the tenant and user of whoever is answering.
    pub fn session_of(&self, pause: &Pause) -> Session {
        Session {
            registry: self.clone(),
            caller: Arc::new(Caller::requester_of(pause)),
            offered: Default::default(),
            is_nested: false,
        }
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry")
            .field(
                "connections",
                &self.0.dispatcher.directory.connections.keys(),
            )
            .finish_non_exhaustive()
    }
}

/// Gathers connections, tools and settings for a [`Registry`].
///
/// ```
/// let registry = toolwire::Registry::builder()
///     .callback_url("https://agent.example.com/sign-in")
///     .on_event(|event| println!("{} {}", event.tenant, event.tool))
///     .build()?;
/// # Ok::<(), toolwire::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct RegistryBuilder {
    connections: Vec<(String, Connection)>,
    tools: Vec<LocalTool>,
    mistakes: Vec<String>,
    approval: Option<Source<Approval>>,
    callback_url: Option<String>,
    limits: Limits,
    listeners: Vec<Listener>,
    event_inputs: bool,
    requires_visitor: Option<bool>,
    tracks_exposure: bool,
    store: Option<Arc<dyn Store>>,
    keys: Vec<Secret>,
    clients: Clients,
    middleware: Vec<Arc<dyn Middleware>>,
    /// What the model gets of a program's result, if programs are on.
    programs: Option<Source<ModelOutput>>,
    pub(crate) stand_in: Option<Arc<dyn StandIn>>,
    pub(crate) is_offline: bool,
    pub(crate) fake_credential: Option<&'static str>,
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
            let hint = names::suggestion(
                name,
                self.connections.iter().map(|(known, _)| known.as_str()),
            );
            self.mistakes.push(format!(
                "there is no connection `{name}` to configure{hint}"
            ));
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

    /// Looks at every result for [`Approval::guarded`], which a registry does by itself unless only a function or a
    /// resolver gives that policy. Without this, such a policy takes every session as exposed, and trusts no field.
    pub fn track_exposure(mut self, track: bool) -> Self {
        self.tracks_exposure = track;
        self
    }

    /// Where pauses, grants and memos are kept. The default is this process's memory.
    pub fn store(mut self, store: impl Store) -> Self {
        self.store = Some(Arc::new(store));
        self
    }

    /// A random text of at least 32 characters, which encrypts every value in the store. To rotate it, give the new
    /// key first and then the old: the first key encrypts, and all are tried for reading.
    ///
    /// A value that no key opens is an [error](crate::ErrorKind::Store) until it expires, as it may be the only record
    /// that a call was sent. A grant counts as absent instead, so that its user signs in again.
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

    /// Wraps each HTTP request of every connection, outside the connection's own middleware.
    pub fn middleware(mut self, middleware: impl Middleware) -> Self {
        self.middleware.push(Arc::new(middleware));
        self
    }

    /// Turns on `connection_run`, with which a model runs a JavaScript program over the tools. Offer it
    /// [`ToolDefinition::program`](crate::model::ToolDefinition::program). `output` is what the model gets of a program's
    /// result, as for [`Connection::to_model_output`].
    ///
    /// ```
    /// let registry = toolwire::Registry::builder().programs(toolwire::ModelOutput::offload()).build();
    /// ```
    ///
    /// It needs the `programs` feature.
    #[cfg(feature = "programs")]
    pub fn programs<Form>(mut self, output: impl Setting<ModelOutput, Form>) -> Self {
        self.programs = Some(output.into_source());
        self
    }

    /// Sets the bounds on sizes and times.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Calls `listener` for each event, on the task where it happens. It should return quickly.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.listeners.push(Arc::new(listener));
        self
    }

    /// Puts each call's input into its `call_requested` event. It is left out by default, as it may hold personal data.
    pub fn event_inputs(mut self, include: bool) -> Self {
        self.event_inputs = include;
        self
    }

    /// Whether a sign-in has to be completed by the user who was asked, as it has by default. A
    /// [callback](Registry::callback) that names no visitor is then refused, and a sign-in that is polled or has no user
    /// does not start.
    ///
    /// Turn it off only in a program that has one user. Otherwise a user could pass their link on, and get the grant of
    /// whoever follows it. [`Auth::without_visitor`](crate::Auth::without_visitor) turns it off for one sign-in.
    pub fn require_visitor(mut self, require: bool) -> Self {
        self.requires_visitor = Some(require);
        self
    }

    /// Checks names, URLs and settings. It opens no connection, and decodes no compiled tool.
    pub fn build(self) -> Result<Registry> {
        #[cfg(all(feature = "cli", feature = "testing"))]
        let builder = self.clone();
        if let Some(mistake) = self.mistakes.into_iter().next() {
            return Err(Error::configuration(mistake));
        }
        transport::install_tls_provider();
        let backends = Backends::new(&self.limits, self.middleware, self.stand_in.clone());
        let directory = Directory::new(
            self.connections,
            self.tools,
            self.approval,
            backends,
            &self.limits,
        )?;
        let directory = Arc::new(directory);
        let programs = Programs::new(directory.clone(), self.programs, &self.limits)?;
        let mut store = self.store;
        let mut keys = self.keys;
        if let Some(stand_in) = &self.stand_in {
            stand_in.learn_names(
                &mut directory.connections.keys().chain(directory.locals.keys()),
                directory.has_resolvers(),
            );
            stand_in.replace_storage(&mut store, &mut keys);
        }
        if let Some(apps_store) = store {
            store = Some(pause::with_migration(apps_store, &keys)?);
        }
        let services = Services {
            callback_url: self
                .callback_url
                .map(|url| UrlPolicy::Secure.parse(&url, "the callback URL"))
                .transpose()?,
            listeners: self.listeners,
            event_inputs: self.event_inputs,
            requires_visitor: self.requires_visitor.unwrap_or(true),
            tracks_exposure: self.tracks_exposure || directory.has_guard(),
            is_offline: self.is_offline,
            fake_credential: self.fake_credential,
            state: State::new(store, &keys)?,
            clients: self.clients,
            tokens: TokenCache::new(self.limits.tokens),
            unswept: bounded(MOST_LEDGERS),
            lifecycle: Default::default(),
            limits: self.limits,
        };
        Ok(Registry(Arc::new(Parts {
            dispatcher: Dispatcher {
                directory,
                programs,
            },
            services,
            has_asked_for_visitor: self.requires_visitor == Some(true),
            #[cfg(all(feature = "cli", feature = "testing"))]
            builder,
        })))
    }
}

impl fmt::Debug for RegistryBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RegistryBuilder")
            .field("connections", &self.connections)
            .finish_non_exhaustive()
    }
}
