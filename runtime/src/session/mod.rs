//! The public handles: a registry, and one conversation of one caller.

#[cfg(feature = "cli")]
mod commands;
mod pages;
mod pauses;
mod registry;
mod tools;

use std::fmt;
use std::sync::Arc;

use crate::base::{Audience, Caller, Offered};
use crate::context::{Owner, Services};
use crate::engine::Engine;
use crate::{Context, Outcome, Principal, Response, RunError, Tool, ToolCall, model};
pub use pages::{Items, Pages};
pub use registry::{Registry, RegistryBuilder};

/// One conversation of one caller. It is cheap to clone.
#[derive(Clone)]
pub struct Session {
    registry: Registry,
    caller: Arc<Caller>,
    offered: Offered,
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
        Self { caller: Arc::new(self.caller.child(id.into())), ..self.clone() }
    }

    /// Confines the model to the tools whose qualified names match a pattern, in which `*` is a wildcard. Any other is
    /// unknown to [`call`](Self::call), `connection_call` and search. Confining it again narrows it further.
    ///
    /// Children inherit this. The app's own code is not confined: neither [`run`](Self::run), nor the session that its
    /// functions get from their [`Context`].
    #[must_use]
    pub fn confine(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.offered = self.offered.narrowed(patterns.into_iter().map(Into::into).collect());
        self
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
        model::call(self.engine(), &self.context(), call).await
    }

    /// Makes a call from Rust, through the same checks and approvals as a model's. Dropping the future cancels it.
    pub fn run<T: Tool>(&self, tool: T) -> impl Future<Output = Result<Response<T::Output>, RunError>> + Send + use<T> {
        // The future holds only JSON, so that proving it `Send` never walks a large generated type.
        let (session, input) = (self.unconfined(), tool.__input());
        let decode: fn(Outcome) -> Result<Response<T::Output>, RunError> = Outcome::typed::<T>;
        async move {
            decode(session.engine().start(&session.context(), ToolCall::new(T::NAME, input?), Audience::Rust).await)
        }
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

    /// The same caller in the root session of this id, whose calls are cancelled apart.
    #[cfg(feature = "serve")]
    pub(crate) fn renamed(mut self, id: &str) -> Self {
        let caller = self.detach();
        (caller.id, caller.root) = (id.to_owned(), id.to_owned());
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

    /// Stands for the tenant and the user.
    #[cfg(feature = "serve")]
    pub(crate) fn identity(&self) -> (String, String) {
        (self.caller.tenant.clone(), crate::base::identity(self.caller.user.as_ref()))
    }

    /// Whether the JSON text has few enough values to be parsed.
    #[cfg(feature = "serve")]
    pub(crate) fn can_parse(&self, json: &[u8]) -> bool {
        crate::transport::count_values(&String::from_utf8_lossy(json), self.limits().response_values).is_ok()
    }

    #[cfg(feature = "serve")]
    pub(crate) fn limits(&self) -> &crate::Limits {
        &self.services().limits
    }

    fn detach(&mut self) -> &mut Caller {
        Arc::make_mut(&mut self.caller).detach()
    }

    fn engine(&self) -> &Arc<Engine> {
        &self.registry.0.engine
    }

    fn context(&self) -> Context {
        Context::new(Arc::new(self.unconfined()), self.offered.clone())
    }

    fn unconfined(&self) -> Self {
        Self { registry: self.registry.clone(), caller: self.caller.clone(), offered: Offered::default() }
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
        Arc::new(Self { registry: self.registry.clone(), caller: Arc::new(caller), offered: Offered::default() })
    }
}

impl Context {
    /// The session that makes the call. A local tool can make a [child](Session::child) of it for a subagent.
    pub fn session(&self) -> &Session {
        self.owner().downcast_ref().expect("`Session` is the only owner of contexts")
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Caller { id, tenant, user, .. } = &*self.caller;
        f.debug_struct("Session")
            .field("id", id)
            .field("tenant", tenant)
            .field("user", &user.as_ref().map(Principal::id))
            .finish()
    }
}
