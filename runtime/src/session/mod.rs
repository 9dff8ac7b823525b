//! The public handles: a registry, and one conversation of one caller.

#[cfg(feature = "cli")]
mod commands;
mod dispatch;
mod forget;
#[cfg(feature = "serve")]
mod gateway;
mod guard;
mod health;
mod pages;
mod pauses;
mod recovery;
mod registry;
mod tools;
mod turn;

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::base::{Audience, Caller, Offered, Reading, Work};
use crate::context::{Owner, Services};
use crate::directory::{Directory, unknown_connection};
use crate::typed::with_uploads;
use crate::{
    Connection, Context, Download, Outcome, Output, Principal, Response, Result, RunError, Tool,
    ToolCall,
};
use dispatch::Dispatcher;
pub use health::Health;
pub use pages::{Items, Pages};
pub use registry::{Registry, RegistryBuilder};

/// One conversation of one caller. It is cheap to clone.
///
/// ```
/// use toolwire::{Registry, ToolCall, Value, json};
///
/// async fn list_issues(registry: &Registry) -> Value {
///     let session = registry.session("chat-1").tenant("acme").user("user-7");
///     session.call(ToolCall::new("linear__list_issues", json!({}))).await.to_model()
/// }
/// ```
#[derive(Clone)]
pub struct Session {
    registry: Registry,
    caller: Arc<Caller>,
    offered: Offered,
    /// Whether it is the session of a call that is under way, whose own calls a shutdown lets through.
    is_nested: bool,
}

impl Session {
    /// Sets the tenant. Everything that is stored or cached is kept apart by tenant.
    #[must_use]
    pub fn tenant(mut self, tenant: impl Into<String>) -> Self {
        self.detach().tenant = tenant.into();
        self
    }

    /// Sets the user that the session acts for.
    #[must_use]
    pub fn user(mut self, user: impl Into<Principal>) -> Self {
        self.detach().user = Some(user.into());
        self
    }

    /// A session for a subagent. It acts as this session's caller, and its pauses show at the root.
    #[must_use]
    pub fn child(&self, id: impl Into<String>) -> Self {
        Self {
            caller: Arc::new(self.caller.child(id.into())),
            ..self.clone()
        }
    }

    /// Confines the model to the tools whose qualified names match a pattern, in which `*` is a wildcard. Any other is
    /// unknown to [`call`](Self::call), `connection_call` and search. Confining it again narrows it further.
    ///
    /// A pattern that starts with `!` leaves tools out, and a list of only such patterns keeps all the others. A pattern
    /// that matches nothing and is a near miss of a name makes the model's calls and searches fail.
    ///
    /// Children inherit this. The app's own code is not confined: neither [`run`](Self::run), nor the session that its
    /// functions get from their [`Context`].
    #[must_use]
    pub fn confine(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.offered = self
            .offered
            .narrowed(patterns.into_iter().map(Into::into).collect());
        self
    }

    /// Like [`confine`](Self::confine), to the tools whose [effect](crate::Effect) is to read.
    #[must_use]
    pub fn confine_to_reads(self) -> Self {
        self.confine([Offered::READS_ONLY])
    }

    /// The session's id.
    pub fn id(&self) -> &str {
        &self.caller.id
    }

    /// The session's tenant, which is empty if the app set none.
    pub fn tenant_id(&self) -> &str {
        &self.caller.tenant
    }

    /// The user that the session acts for.
    pub fn principal(&self) -> Option<&Principal> {
        self.caller.user.as_ref()
    }

    /// Makes a call for the model. Dropping the future cancels the call.
    ///
    /// If the same call, with the same id, has paused before, this goes through that pause: it gives the pause, resumes
    /// it, or gives its outcome [again](Outcome::is_repeat).
    pub async fn call(&self, call: ToolCall) -> Outcome {
        let _work = match self.admit() {
            Ok(work) => work,
            Err(error) => return Outcome::Failed(error),
        };
        self.dispatcher().model_call(&self.context(), call).await
    }

    /// Makes a call from Rust, through the same checks and approvals as a model's. Dropping the future cancels it.
    pub fn run<T: Tool>(
        &self,
        tool: T,
    ) -> impl Future<Output = Result<Response<T::Output>, RunError>> + Send + use<T> {
        // The future holds only JSON, so that proving it `Send` never walks a large generated type.
        let outcome = self.start(T::NAME, tool.__connection(), &|| tool.__input(), false);
        let decode: fn(Outcome) -> _ = Outcome::typed::<T>;
        async move { decode(outcome.await) }
    }

    /// Like [`run`](Self::run), and gives the body of a successful response as it arrives, with no limit on its size.
    /// Those bytes are not masked. A call that has paused is read whole when it is resumed.
    pub fn download<T: Tool>(
        &self,
        tool: T,
    ) -> impl Future<Output = Result<Response<Download>, RunError>> + Send + use<T> {
        let outcome = self.start(T::NAME, tool.__connection(), &|| tool.__input(), true);
        let session = self.clone();
        async move {
            let outcome = outcome.await;
            let body = match &outcome {
                Outcome::Done(output) => session.download_of(output),
                _ => Download::default(),
            };
            let (response, _) = outcome.into_response(T::NAME, T::__IS_MOVED)?;
            Ok(response.with_body(body))
        }
    }

    fn start(
        &self,
        name: &'static str,
        connection: Option<String>,
        input: &dyn Fn() -> Result<Value>,
        streams: bool,
    ) -> impl Future<Output = Outcome> + Send + use<> {
        let session = self.unconfined();
        let (input, uploads) = with_uploads(self.services().limits.input_bytes, input);
        let reading = Reading {
            streams,
            uploads,
            ..Audience::Rust.into()
        };
        async move {
            let _work = match session.admit() {
                Ok(work) => work,
                Err(error) => return Outcome::Failed(error),
            };
            match session.typed_call(name, connection, input).await {
                Ok(call) => {
                    session
                        .dispatcher()
                        .call(&session.context(), call, reading)
                        .await
                }
                Err(error) => Outcome::Failed(error),
            }
        }
    }

    async fn typed_call(
        &self,
        name: &str,
        connection: Option<String>,
        input: Result<Value>,
    ) -> Result<ToolCall> {
        let name = match connection {
            Some(connection) => {
                Box::pin(self.directory().name_on(&self.context(), name, &connection)).await?
            }
            None => name.to_owned(),
        };
        Ok(ToolCall::new(name, input?))
    }

    pub(crate) fn download_of(&self, output: &Output) -> Download {
        let limits = &self.services().limits;
        Download::new(
            output,
            self.caller.clone(),
            self.caller.timeout.unwrap_or(limits.call),
            limits.response_bytes,
        )
    }

    /// Cancels the calls in flight on this value, its clones and its children. Later calls run as usual. A clone that
    /// has been given a tenant or a user since is another caller's, and goes on.
    ///
    /// A session that is opened again by its id shares nothing with the earlier value, so keep a clone for this.
    pub fn cancel(&self) {
        if Arc::strong_count(&self.caller) == 1 && !self.caller.shares_signal() {
            tracing::warn!(
                session = self.id(),
                "`cancel` found no call: it reaches only this `Session`, its clones and its children"
            );
        }
        self.caller.cancel();
    }

    /// Lets it answer any of its session's calls that have no user. The command's user holds the store, and the MCP
    /// server takes an answer only from the client that it asked.
    #[cfg(any(feature = "cli", feature = "serve"))]
    pub(crate) fn into_host(mut self) -> Self {
        Arc::make_mut(&mut self.caller).is_host = true;
        self
    }

    #[cfg(feature = "rig")]
    pub(crate) fn opener(&self) -> &str {
        &self.caller.opener
    }

    /// Makes it stand for the `Session` value that has this [`opener`](Self::opener).
    #[cfg(feature = "rig")]
    pub(crate) fn opened_by(mut self, opener: String) -> Self {
        Arc::make_mut(&mut self.caller).opener = opener;
        self
    }

    #[cfg(feature = "rig")]
    pub(crate) fn root_id(&self) -> &str {
        &self.caller.root
    }

    /// The lists of patterns that the session is confined to.
    #[cfg(feature = "rig")]
    pub(crate) fn confinements(&self) -> &[Vec<String>] {
        self.offered.lists()
    }

    #[cfg(feature = "serve")]
    pub(crate) fn limits(&self) -> &crate::Limits {
        &self.services().limits
    }

    fn admit(&self) -> Result<Work> {
        let lifecycle = &self.services().lifecycle;
        if self.is_nested {
            Ok(lifecycle.work())
        } else {
            lifecycle.admit()
        }
    }

    fn detach(&mut self) -> &mut Caller {
        Arc::make_mut(&mut self.caller).detach()
    }

    fn dispatcher(&self) -> &Dispatcher {
        &self.registry.0.dispatcher
    }

    fn directory(&self) -> &Directory {
        &self.dispatcher().directory
    }

    pub(crate) fn context(&self) -> Context {
        let owner = Self {
            is_nested: true,
            ..self.unconfined()
        };
        Context::new(Arc::new(owner), self.offered.clone())
    }

    fn unconfined(&self) -> Self {
        Self {
            registry: self.registry.clone(),
            caller: self.caller.clone(),
            offered: Offered::default(),
            is_nested: self.is_nested,
        }
    }
}

impl Owner for Session {
    fn caller(&self) -> &Caller {
        &self.caller
    }

    fn services(&self) -> &Services {
        &self.registry.0.services
    }

    fn with_caller(&self, caller: Caller) -> Arc<dyn Owner> {
        Arc::new(Self {
            registry: self.registry.clone(),
            caller: Arc::new(caller),
            offered: Offered::default(),
            is_nested: true,
        })
    }
}

impl Context {
    /// The session that makes the call. A local tool can make a [child](Session::child) of it for a subagent.
    pub fn session(&self) -> &Session {
        self.owner()
            .downcast_ref()
            .expect("`Session` is the only owner of contexts")
    }

    /// The registry's static connection of this name, for a resolver that changes only a part of it.
    pub fn static_connection(&self, name: &str) -> Result<Connection> {
        let connections = &self.session().directory().connections;
        match connections.get(name) {
            Some(found) => Ok(found.settings.clone()),
            None => Err(unknown_connection(name, connections)),
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Caller {
            id, tenant, user, ..
        } = &*self.caller;
        f.debug_struct("Session")
            .field("id", id)
            .field("tenant", tenant)
            .field("user", &user.as_ref().map(Principal::id))
            .finish()
    }
}
