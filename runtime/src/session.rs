//! One conversation of one caller.

use std::fmt;
use std::sync::Arc;

use futures_util::future::select_all;
use tokio::sync::Notify;
use toolwire_spec::json::digest;

use crate::principal::identity;
use crate::{Outcome, Principal, Registry, Response, RunError, Tool, ToolCall, model, pipeline};

/// One conversation of one caller. It is cheap to clone.
#[derive(Clone)]
pub struct Session {
    pub(crate) registry: Registry,
    pub(crate) caller: Arc<Caller>,
}

#[derive(Clone)]
pub(crate) struct Caller {
    pub id: String,
    /// The id of the session that this one descends from, or its own.
    pub root: String,
    pub tenant: String,
    pub user: Option<Principal>,
    /// Whether the user was taken from a pause, and not from someone who is present.
    pub is_assumed: bool,
    /// This session's signal, after those of its ancestors.
    pub cancellations: Vec<Arc<Notify>>,
}

impl Session {
    pub(crate) fn new(registry: &Registry, id: String) -> Self {
        let cancellations = vec![Arc::default()];
        let caller =
            Caller { root: id.clone(), id, tenant: String::new(), user: None, is_assumed: false, cancellations };
        Self { registry: registry.clone(), caller: Arc::new(caller) }
    }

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
        let mut child = self.clone();
        let caller = Arc::make_mut(&mut child.caller);
        caller.id = id.into();
        caller.cancellations.push(Arc::default());
        child
    }

    /// The session's id.
    pub fn id(&self) -> &str {
        &self.caller.id
    }

    /// Makes a call for the model. Dropping the future cancels the call.
    pub async fn call(&self, call: ToolCall) -> Outcome {
        let call = match model::unwrap_call(self, call).await {
            Ok(call) => call,
            Err(outcome) => return outcome,
        };
        pipeline::start(self, call, pipeline::Audience::Model).await
    }

    /// Makes a call from Rust, through the same checks and approvals as a model's. Dropping the future cancels it.
    pub fn run<T: Tool>(&self, tool: T) -> impl Future<Output = Result<Response<T::Output>, RunError>> + Send + use<T> {
        // The future holds only JSON, so that proving it `Send` never walks a large generated type.
        let (session, input) = (self.clone(), tool.__input());
        let decode: fn(Outcome) -> Result<Response<T::Output>, RunError> = Outcome::typed::<T>;
        async move { decode(pipeline::start(&session, ToolCall::new(T::NAME, input?), pipeline::Audience::Rust).await) }
    }

    /// Cancels the calls in flight on this value, its clones and its children. Later calls run as usual. A clone that
    /// has been given a tenant or a user since is another caller's, and goes on.
    pub fn cancel(&self) {
        self.caller.cancellations.last().into_iter().for_each(|own| own.notify_waiters());
    }

    /// Ends when this session or one of its ancestors is cancelled.
    pub(crate) async fn cancelled(&self) {
        match &self.caller.cancellations[..] {
            [own] => own.notified().await,
            all => drop(select_all(all.iter().map(|signal| Box::pin(signal.notified()))).await),
        }
    }

    /// The caller, about to become another one, whose calls are cancelled apart.
    pub(crate) fn detach(&mut self) -> &mut Caller {
        let caller = Arc::make_mut(&mut self.caller);
        caller.cancellations.pop();
        caller.cancellations.push(Arc::default());
        caller
    }

    /// The start of the store's keys for things of this `kind` that belong to the tenant.
    pub(crate) fn tenant_key(&self, kind: &str) -> String {
        format!("{}/{kind}/", &digest([&self.caller.tenant])[..32])
    }

    /// The same, for things that belong to this user in the root session.
    pub(crate) fn own_key(&self, kind: &str) -> String {
        format!("{}{}/", self.tenant_key(kind), digest([&self.caller.root, &identity(self.caller.user.as_ref())]))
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
