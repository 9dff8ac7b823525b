//! What the app's functions are told.

mod account;
mod memo;
mod owned;
mod setting;
mod sign_in;
mod task;

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value;
use toolwire_spec::json::digest;
use toolwire_spec::names::SEPARATOR;
use url::Url;

use crate::base::{Caller, Lifecycle, Listener, Mask, Offered, identity, lock, now};
use crate::catalog::Entry;
use crate::store::{State, TokenCache};
use crate::transport::Clients;
use crate::{Effect, Error, Event, EventKind, Limits, Principal, Result, Secret};
pub(crate) use account::Account;
pub use setting::Setting;
pub(crate) use setting::Source;
pub use sign_in::{Attempt, Callback};
pub(crate) use sign_in::{Completion, Holder};

/// What a registry has of the layers below this one.
pub(crate) struct Services {
    pub limits: Limits,
    pub state: State,
    pub clients: Clients,
    pub tokens: TokenCache,
    /// For each ledger of results, what this process has added since it last added it up.
    pub unswept: Mutex<lru::LruCache<String, usize>>,
    pub lifecycle: Lifecycle,
    pub listeners: Vec<Listener>,
    pub event_inputs: bool,
    pub callback_url: Option<Url>,
    pub requires_visitor: bool,
    /// Whether every result is looked at for guarded approvals.
    pub tracks_exposure: bool,
    /// Whether fakes answer every call, so that no service has to be reachable.
    #[cfg_attr(not(feature = "openapi"), allow(dead_code))]
    pub is_offline: bool,
    /// Stands in for every token, and for every secret that would be read from the environment or a file.
    pub fake_credential: Option<&'static str>,
}

/// The session that a context belongs to. This is all that a context knows of the layers above it.
pub(crate) trait Owner: Any + Send + Sync {
    fn caller(&self) -> &Caller;
    fn services(&self) -> &Services;
    /// Another session of the same registry.
    fn with_caller(&self, caller: Caller) -> Arc<dyn Owner>;
}

/// The caller and the call, as the app's functions see them. It is cheap to clone.
///
/// While tools are being listed or connections resolved there is no call: its id and tool are empty, and its input is
/// null.
///
/// ```
/// use toolwire::Context;
///
/// /// A provided argument, which confines each call to the caller's own organisation.
/// fn callers_org(context: Context) -> String {
///     context.tenant().to_owned()
/// }
/// ```
#[derive(Clone)]
pub struct Context {
    owner: Arc<dyn Owner>,
    call: Arc<Call>,
    /// What the model may call. The app's own functions are not held to it.
    offered: Offered,
    /// How often the session had been cancelled when the app made this request.
    times_cancelled: u64,
    account: Option<Arc<Account>>,
    /// The tool and its input, once that has been validated.
    validated: Option<Arc<(Annotations, Value)>>,
    /// Set only for the functions that may see the approver.
    approver: Option<Arc<Approver>>,
    output: Option<Arc<Value>>,
    /// Set for an authorizer: whose token is wanted.
    holder: Option<Arc<Holder>>,
}

/// What belongs to one call, whichever function is looking. Its members change as the call goes on, since the
/// app's functions may ask for a token at any point.
#[derive(Default)]
struct Call {
    id: String,
    /// The qualified name.
    tool: String,
    mask: Mutex<Mask>,
    completion: Mutex<Completion>,
    /// Whether a tool of this name has been found.
    is_known_tool: AtomicBool,
    /// The `_meta` of an MCP result.
    meta: Mutex<Option<Value>>,
}

/// Where a tool's annotations are.
pub(crate) enum Annotations {
    Of(Arc<Entry>),
    /// As a pause has kept them.
    Stored(Value),
}

struct Approver {
    principal: Option<Principal>,
    /// Whether a function asked who it is, and so depends on them.
    consulted: AtomicBool,
}

impl Context {
    /// The session's id.
    pub fn session_id(&self) -> &str {
        &self.caller().id
    }

    /// The session's tenant, which is empty if the app set none.
    pub fn tenant(&self) -> &str {
        &self.caller().tenant
    }

    /// The user that the session acts for. In an approved call this is still the requester.
    pub fn user(&self) -> Option<&Principal> {
        self.caller().user.as_ref()
    }

    /// The connection's name, which is empty for a local tool.
    pub fn connection(&self) -> &str {
        self.account.as_ref().map_or("", |account| &account.name)
    }

    /// The tool's name without its connection's.
    pub fn tool(&self) -> &str {
        let bare = self
            .call
            .tool
            .strip_prefix(self.connection())
            .and_then(|rest| rest.strip_prefix(SEPARATOR));
        bare.unwrap_or(&self.call.tool)
    }

    /// The tool's name as the model knows it: `<connection>__<tool>`.
    pub fn qualified_tool(&self) -> &str {
        &self.call.tool
    }

    /// The call's id, which stays the same across a pause.
    pub fn call_id(&self) -> &str {
        &self.call.id
    }

    /// A UUID that stands for the tenant, user, session, turn, call id, tool and input. It is the same whenever that call is
    /// sent, and is what toolwire gives a service that takes an idempotency key.
    pub fn idempotency_key(&self) -> String {
        self.key_of_page(0)
    }

    /// The model's input, validated and without provided arguments.
    pub fn input(&self) -> &Value {
        self.validated
            .as_deref()
            .map_or(&Value::Null, |(_, input)| input)
    }

    /// The tool's MCP annotations, such as `readOnlyHint`. They agree with its [effect](Self::effect).
    pub fn annotations(&self) -> &Value {
        self.validated
            .as_deref()
            .map_or(&Value::Null, |(annotations, _)| match annotations {
                Annotations::Of(entry) => &entry.definition.annotations,
                Annotations::Stored(annotations) => annotations,
            })
    }

    /// What the tool does to its service. Outside a call it is a write.
    pub fn effect(&self) -> Effect {
        Effect::of(self.annotations())
    }

    /// In `to_model_output`, the call's whole result. In `refused_token`, the response. In `elicitation`, the
    /// server's question. Null elsewhere.
    pub fn output(&self) -> &Value {
        self.output.as_deref().unwrap_or(&Value::Null)
    }

    /// Who approved the call. Only `headers` and provided arguments see this, and a response policy, for which it is
    /// the person who is answering.
    pub fn approver(&self) -> Option<&Principal> {
        let approver = self.approver.as_ref()?;
        approver.consulted.store(true, Ordering::Relaxed);
        approver.principal.as_ref()
    }

    /// Masks this text wherever the call's result or error would show it.
    pub fn keep_secret(&self, secret: &str) {
        self.mask().add(secret);
    }

    /// The registry's HTTP client, with the app's settings. It follows no redirects.
    pub fn http_client(&self, url: &str) -> Result<reqwest::Client> {
        let policy = self.url_policy();
        self.services()
            .clients
            .for_url(&policy.parse(url, "the URL")?, policy)
            .cloned()
    }
}

/// Each step of a call makes the context of the next from its own.
impl Context {
    /// The context of a session, outside any call.
    pub(crate) fn new(owner: Arc<dyn Owner>, offered: Offered) -> Self {
        Self {
            times_cancelled: owner.caller().times_cancelled(),
            owner,
            offered,
            call: Arc::default(),
            account: None,
            validated: None,
            approver: None,
            output: None,
            holder: None,
        }
    }

    /// The context of a new call in the same session.
    pub(crate) fn for_call(&self, id: String, tool: String) -> Self {
        let call = Arc::new(Call {
            id,
            tool,
            ..Call::default()
        });
        Self {
            owner: self.owner.clone(),
            offered: self.offered.clone(),
            times_cancelled: self.times_cancelled,
            call,
            account: None,
            validated: None,
            approver: None,
            output: None,
            holder: None,
        }
    }

    /// The context for work on a connection that is no call, such as listing its tools.
    pub(crate) fn outside_call(&self, account: &Arc<Account>) -> Self {
        Self::new(self.owner.clone(), self.offered.clone()).on(account)
    }

    /// What this caller was offered does not bind the other.
    pub(crate) fn for_caller(&self, caller: Caller) -> Self {
        Self {
            owner: self.owner.with_caller(caller),
            offered: Offered::default(),
            ..self.without_approver()
        }
    }

    pub(crate) fn on(mut self, account: &Arc<Account>) -> Self {
        self.set_account(account);
        self
    }

    pub(crate) fn set_account(&mut self, account: &Arc<Account>) {
        self.account = Some(account.clone());
    }

    pub(crate) fn set_input(&mut self, tool: Annotations, input: Value) {
        self.validated = Some(Arc::new((tool, input)));
    }

    pub(crate) fn with_output(&self, output: Arc<Value>) -> Self {
        Self {
            output: Some(output),
            ..self.clone()
        }
    }

    /// The context that an authorizer is given.
    pub(crate) fn for_holder(&self, holder: &Holder) -> Self {
        Self {
            holder: Some(Arc::new(holder.clone())),
            ..self.without_approver()
        }
    }

    /// The context for functions that may see the approver.
    pub(crate) fn approved_by(&self, principal: Option<&Principal>) -> Self {
        let approver = Approver {
            principal: principal.cloned(),
            consulted: AtomicBool::new(false),
        };
        Self {
            approver: Some(Arc::new(approver)),
            ..self.clone()
        }
    }

    #[cfg(feature = "programs")]
    pub(crate) fn confined_to(&self, lists: &[Vec<String>]) -> Self {
        let mut confined = self.clone();
        for list in lists {
            confined.offered = confined.offered.narrowed(list.clone());
        }
        confined
    }

    /// The same context, for a caller that differs only in how it is cancelled.
    #[cfg(feature = "programs")]
    pub(crate) fn with_caller(&self, caller: Caller) -> Self {
        Self {
            owner: self.owner.with_caller(caller),
            ..self.clone()
        }
    }

    pub(crate) fn without_approver(&self) -> Self {
        Self {
            approver: None,
            ..self.clone()
        }
    }
}

/// What the crate's own parts read.
impl Context {
    pub(crate) fn owner(&self) -> &dyn Any {
        &*self.owner
    }

    pub(crate) fn caller(&self) -> &Caller {
        self.owner.caller()
    }

    pub(crate) fn services(&self) -> &Services {
        self.owner.services()
    }

    /// Ends if the session is cancelled, or has been since the app made the request that this work is for.
    pub(crate) async fn cancelled(&self) {
        self.caller().cancelled_since(self.times_cancelled).await;
    }

    pub(crate) fn offered(&self) -> &Offered {
        &self.offered
    }

    pub(crate) fn is_offered(&self, tool: &str) -> bool {
        self.offered.has_tool(tool)
    }

    /// How long to wait for one connection's tools, or for a resolver.
    pub(crate) fn listing_limit(&self) -> std::time::Duration {
        self.caller()
            .timeout
            .unwrap_or(self.services().limits.listing)
    }

    /// The idempotency key for the request that follows this many pages of a list.
    pub(crate) fn key_of_page(&self, page: usize) -> String {
        let caller = self.caller();
        let user = identity(self.user());
        let input = self.input().to_string();
        let page_number = page.to_string();
        let mut parts = vec![
            self.tenant(),
            &user,
            &caller.root,
            self.session_id(),
            self.call_id(),
            self.qualified_tool(),
            &input,
        ];
        if page > 0 {
            parts.push(&page_number);
        }
        if !caller.turn_key.is_empty() {
            parts.push(&caller.turn_key);
        }
        let hex = digest(parts);
        // Some services check for the digits that mark a random UUID.
        format!(
            "{}-{}-4{}-8{}-{}",
            &hex[..8],
            &hex[8..12],
            &hex[12..15],
            &hex[15..18],
            &hex[18..30]
        )
    }

    pub(crate) fn holder(&self) -> Option<&Holder> {
        self.holder.as_deref()
    }

    pub(crate) fn is_validated(&self) -> bool {
        self.validated.is_some()
    }

    pub(crate) fn was_asked_for_approver(&self) -> bool {
        self.approver
            .as_ref()
            .is_some_and(|approver| approver.consulted.load(Ordering::Relaxed))
    }

    pub(crate) fn completion(&self) -> MutexGuard<'_, Completion> {
        lock(&self.call.completion)
    }

    /// The secrets that the call has used so far.
    pub(crate) fn mask(&self) -> MutexGuard<'_, Mask> {
        lock(&self.call.mask)
    }

    pub(crate) fn reveal(&self, secret: &Secret) -> Result<String> {
        match self.services().fake_credential {
            Some(fake) if secret.is_read() => Ok(fake.to_owned()),
            _ => secret.reveal(),
        }
    }

    /// The error as it may leave toolwire. One that the app's operator has to know of is logged here, once, with its cause.
    pub(crate) fn masked(&self, error: Error) -> Error {
        let mut error = self.mask().error(error);
        if let Some(mut cause) = error.take_for_the_log() {
            self.mask().text(&mut cause);
            tracing::warn!(kind = ?error.kind(), tenant = self.tenant(), connection = self.connection(), tool = self.qualified_tool(), cause, "{error}");
        }
        error
    }

    pub(crate) fn note_known_tool(&self) {
        self.call.is_known_tool.store(true, Ordering::Relaxed);
    }

    /// The method and path template of the call's tool, if that is an operation.
    pub(crate) fn operation(&self) -> Option<String> {
        let (Annotations::Of(entry), _) = self.validated.as_deref()? else {
            return None;
        };
        entry
            .definition
            .plan()
            .map(|plan| format!("{} {}", plan.method, plan.path))
    }

    /// Keeps a result's `_meta`, without the protocol's own members.
    #[cfg(feature = "mcp")]
    pub(crate) fn keep_meta(&self, meta: &Value) {
        let Value::Object(mut members) = meta.clone() else {
            return;
        };
        members.retain(|key, _| {
            !key.starts_with("io.modelcontextprotocol/") && !key.starts_with("mcp/")
        });
        if !members.is_empty() {
            let mut meta = Value::Object(members);
            self.mask().value(&mut meta);
            *lock(&self.call.meta) = Some(meta);
        }
    }

    pub(crate) fn take_meta(&self) -> Option<Value> {
        lock(&self.call.meta).take()
    }

    /// Tells the app's listeners, with a server's words masked.
    pub(crate) fn emit(&self, kind: impl FnOnce() -> EventKind) {
        let mut listeners = self
            .services()
            .listeners
            .iter()
            .chain(&self.caller().listener)
            .peekable();
        if listeners.peek().is_none() {
            return;
        }
        let mut kind = kind();
        if let EventKind::Progress {
            message: Some(message),
            ..
        } = &mut kind
        {
            self.mask().text(message);
        }
        let event = Event {
            time: now(),
            user: self.user().cloned(),
            tenant: self.tenant().to_owned(),
            session_id: self.session_id().to_owned(),
            call_id: self.call.id.clone(),
            tool: self.call.tool.clone(),
            is_known_tool: self.call.is_known_tool.load(Ordering::Relaxed),
            kind,
        };
        for listener in listeners {
            listener(&event);
        }
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context")
            .field("session", &self.session_id())
            .field("tool", &self.call.tool)
            .finish_non_exhaustive()
    }
}
