//! What the app's functions are told.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolwire_spec::names::SEPARATOR;

use crate::auth::{self, Completion};
use crate::catalog::Entry;
use crate::connection::Bound;
use crate::net::Reach;
use crate::registry::Shared;
use crate::secret::Mask;
use crate::util::lock;
use crate::{Auth, Error, ErrorKind, Event, EventKind, Principal, Result, Session, Token};

/// The caller and the call, as the app's functions see them. It is cheap to clone.
///
/// While tools are being listed or connections resolved there is no call: its id and tool are empty, and its input is
/// null.
#[derive(Clone)]
pub struct Context {
    pub(crate) session: Session,
    pub(crate) call: Arc<Call>,
    pub(crate) connection: Option<Arc<Bound>>,
    /// Set only for the functions that may see the approver.
    pub(crate) approver: Option<Arc<Approver>>,
    pub(crate) output: Option<Arc<Value>>,
    /// Set for an authorizer: whose token is wanted.
    pub(crate) holder: Option<auth::Holder>,
}

/// What belongs to one call, whichever function is looking.
#[derive(Default)]
pub(crate) struct Call {
    pub id: String,
    /// The qualified name.
    pub tool: String,
    /// The tool and its validated input.
    pub checked: OnceLock<(Arc<Entry>, Value)>,
    pub mask: Mutex<Mask>,
    /// The credential that listed an MCP server's tools, which then serves the call too.
    pub credential: Mutex<Option<auth::Credential>>,
    pub completion: Mutex<Completion>,
    /// The `WWW-Authenticate` header with which a server last refused the call.
    pub refusal: Mutex<Option<String>>,
    /// Whether the request may have left.
    pub sent: AtomicBool,
}

pub(crate) struct Approver {
    pub principal: Option<Principal>,
    /// Whether a function asked who it is, and so depends on them.
    pub consulted: AtomicBool,
}

impl Context {
    pub(crate) fn new(session: &Session, call: Call) -> Self {
        Self {
            session: session.clone(),
            call: Arc::new(call),
            connection: None,
            approver: None,
            output: None,
            holder: None,
        }
    }

    /// The session that makes the call. A local tool can make a [child](Session::child) of it for a subagent.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The session's id.
    pub fn session_id(&self) -> &str {
        &self.session.caller.id
    }

    /// The session's tenant, which is empty if the app set none.
    pub fn tenant(&self) -> &str {
        &self.session.caller.tenant
    }

    /// The user that the session acts for. In an approved call this is still the requester.
    pub fn user(&self) -> Option<&Principal> {
        self.session.caller.user.as_ref()
    }

    /// The connection's name, which is empty for a local tool.
    pub fn connection(&self) -> &str {
        self.connection.as_ref().map_or("", |connection| connection.name())
    }

    /// The tool's name without its connection's.
    pub fn tool(&self) -> &str {
        let bare = self.call.tool.strip_prefix(self.connection()).and_then(|rest| rest.strip_prefix(SEPARATOR));
        bare.unwrap_or(&self.call.tool)
    }

    /// The tool's name as the model knows it: `<connection>__<tool>`.
    pub fn qualified_tool(&self) -> &str {
        &self.call.tool
    }

    /// The call's id, which stays the same across a pause and so serves as an idempotency key.
    pub fn call_id(&self) -> &str {
        &self.call.id
    }

    /// The model's input, validated and without provided arguments.
    pub fn input(&self) -> &Value {
        self.call.checked.get().map_or(&Value::Null, |(_, input)| input)
    }

    /// The tool's MCP annotations, such as `readOnlyHint`. For an operation they follow from its method.
    pub fn annotations(&self) -> &Value {
        self.call.checked.get().map_or(&Value::Null, |(entry, _)| &entry.definition.annotations)
    }

    /// In `to_model_output`, the call's whole result. In `elicitation`, the server's question. Null elsewhere.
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

    /// The approver's own token, or `None` if nobody approved the call. It never starts a sign-in, and fails with
    /// [`ErrorKind::ApproverAuthorizationRequired`] instead.
    pub async fn approver_token(&self, auth: &Auth) -> Result<Option<Token>> {
        let Some(approver) = self.approver() else { return Ok(None) };
        let theirs = Self { session: self.session.clone().user(approver.clone()), approver: None, ..self.clone() };
        auth::token(&theirs, auth).await.map(Some).map_err(|error| match error.kind() {
            ErrorKind::AuthorizationRequired => {
                let message = "the approver has to sign in themselves before this call can run";
                Error::of(ErrorKind::ApproverAuthorizationRequired, message)
                    .with_reason("approver_authorization_required")
            }
            _ => error,
        })
    }

    /// The caller's token, which is masked in the call's result. If they have to sign in, pass the error on: the call
    /// pauses, and runs again from its start once they have.
    pub async fn get_token(&self, auth: &Auth) -> Result<Token> {
        auth::token(&Self { approver: None, ..self.clone() }, auth).await
    }

    /// Drops the caller's token after a server refused it. Return the error to pause the call for a new sign-in.
    pub async fn require_auth(&self, auth: &Auth) -> Error {
        match self.get_token(auth).await {
            Ok(token) => auth::refuse(self, auth, &token).await,
            Err(error) => error,
        }
    }

    /// Runs `compute` once for this key, and keeps the result for the session's user in the store. A failure is not
    /// kept. The value is stored in the clear for a day, so it is no place for a secret.
    pub async fn memo<T, Later>(&self, key: &str, compute: impl FnOnce() -> Later) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
        Later: Future<Output = Result<T>>,
    {
        crate::connection::memo(self, key, compute).await
    }

    /// The registry's HTTP client, with the app's settings. It follows no redirects.
    pub fn http_client(&self, url: &str) -> Result<reqwest::Client> {
        let reach = self.reach();
        self.shared().clients.for_url(&reach.parse(url, "the URL")?, reach).cloned()
    }

    pub(crate) fn reach(&self) -> Reach {
        self.connection.as_ref().map_or(Reach::Secure, |connection| connection.reach)
    }

    /// Where URLs may lead that the connection's server names. A public server may name only public ones.
    #[cfg(feature = "oauth")]
    pub(crate) fn reach_of_server(&self) -> Reach {
        let server = self.connection.as_ref().and_then(|connection| connection.endpoint.as_ref());
        match self.reach() {
            Reach::Secure if !server.is_some_and(toolwire_spec::endpoint::is_loopback) => Reach::Public,
            reach => reach,
        }
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.session.registry.0
    }

    pub(crate) fn on(&self, connection: &Arc<Bound>) -> Self {
        Self { connection: Some(connection.clone()), ..self.clone() }
    }

    /// The context for functions that may see the approver.
    pub(crate) fn approved_by(&self, principal: Option<&Principal>) -> Self {
        let approver = Approver { principal: principal.cloned(), consulted: AtomicBool::new(false) };
        Self { approver: Some(Arc::new(approver)), ..self.clone() }
    }

    pub(crate) fn keep_secret(&self, secret: &str) {
        lock(&self.call.mask).add(secret);
    }

    pub(crate) fn emit(&self, kind: impl FnOnce() -> EventKind) {
        let listeners = &self.shared().listeners;
        if !listeners.is_empty() {
            let (tenant, session_id) = (self.tenant().to_owned(), self.session_id().to_owned());
            let event =
                Event { tenant, session_id, call_id: self.call.id.clone(), tool: self.call.tool.clone(), kind: kind() };
            listeners.iter().for_each(|listener| listener(&event));
        }
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").field("session", &self.session).field("tool", &self.call.tool).finish_non_exhaustive()
    }
}
