//! Every type, with its traits, fields, variants and conversions.

use std::fmt::{Debug, Display};
use std::panic::{RefUnwindSafe, UnwindSafe};

use super::*;

trait Shared: Send + Sync + Unpin + Debug + 'static {}
impl<T: Send + Sync + Unpin + Debug + 'static> Shared for T {}
trait Plain: Shared + UnwindSafe + RefUnwindSafe {}
impl<T: Shared + UnwindSafe + RefUnwindSafe> Plain for T {}
trait Serde: Serialize + DeserializeOwned {}
impl<T: Serialize + DeserializeOwned> Serde for T {}

macro_rules! traits {
    ($($name:ty: $($bound:path),*;)*) => {$(
        const _: () = {
            const fn implements<T: $($bound +)*>() {}
            implements::<$name>()
        };
    )*};
}

macro_rules! fields {
    ($($name:ty { $($field:ident: $kind:ty),* })*) => {$($(
        const _: fn($name) -> ($kind,) = |it| {
            let uncoerced = (it.$field,);
            uncoerced
        };
    )*)*};
}

macro_rules! variants {
    ($($name:ident { $($variant:ident $(($held:ty))?),* })*) => {$($(
        const _: $(fn($held) ->)? $name = $name::$variant;
    )*)*};
}

macro_rules! conversions {
    ($($target:ty: $($source:ty),*;)*) => {$($(
        const _: fn($source) -> $target = |source| <$target>::from(source);
    )*)*};
}

traits! {
    ClientScope: Plain, Clone, Copy, Default, PartialEq, Eq;
    InboxPage: Plain, Clone, PartialEq, Serde;
    InboxQuery: Plain, Clone, Default;
    Turn: Plain, Clone, PartialEq, Serde;
    TurnState: Plain, Clone, PartialEq;
    Attempt: Plain, Clone, Serde;
    Callback: Plain, Clone, Serde;
    Challenge: Plain, Clone, Default, PartialEq, Serde;
    Connect: Shared, Clone, Authorizer;
    McpOAuth: Plain, Clone, Default, Authorizer;
    OAuth: Plain, Clone, Authorizer;
    Token: Plain, Clone;
    Auth: Shared, Clone;
    ToolDefinition: Plain, Clone, PartialEq, Serde;
    Dialect: Plain, Clone, Copy, PartialEq, Eq;
    ProviderTools: Plain, Clone;
    ModelOutput: Plain, Clone;
    SearchReply: Plain, Clone, PartialEq, Serde;
    SearchResult: Plain, Clone, PartialEq, Serde;
    Unavailable: Plain, Clone, PartialEq, Serde;
    MemoryStore: Plain, Clone, Default, Store;
    SqlStore: Shared, Clone, Store;
    rig::Judge: Shared, Judge;
    Server: Shared, Clone;
    Approval: Shared, Clone;
    Decision: Plain, Clone, PartialEq, Eq;
    Outcome: Shared, Clone;
    Output: Plain, Clone;
    ToolCall: Plain, Clone, PartialEq, Serde;
    Document: Shared, Clone;
    Connection: Shared, Clone;
    Connections: Shared, Clone, Default;
    Headers: Plain, Clone, Default;
    LocalTool: Shared;
    Text: Plain, Clone;
    Undeclared: Plain, Clone, Copy, Default, PartialEq, Eq;
    Context: Shared, Clone;
    Error: Shared, Clone, Display, std::error::Error;
    ErrorKind: Plain, Clone, Copy, PartialEq, Eq, Serde;
    Event: Plain, Clone, PartialEq, Serde;
    EventKind: Plain, Clone, PartialEq, Serde;
    Resolution: Plain, Clone, Copy, PartialEq, Eq, Serde;
    Limits: Plain, Clone, Default;
    Answer: Plain, Clone, PartialEq, Eq, Serde;
    Pause: Plain, Clone, PartialEq, Serde;
    PauseKind: Plain, Clone, Copy, PartialEq, Eq, Serde;
    PauseStatus: Plain, Clone, Copy, PartialEq, Eq, Serde;
    Principal: Plain, Clone, PartialEq, Eq, Serde;
    Registry: Shared, Clone;
    RegistryBuilder: Shared, Default;
    Secret: Plain, Clone;
    Session: Shared, Clone;
    File: Plain, Clone, Default, PartialEq, Eq, Serde;
    Mismatch: Plain, Clone;
    Response<u8>: Plain, Clone;
    RunError: Shared, Clone, Display, std::error::Error;
    Builder: Plain, Clone, Default;
    Arc<dyn Authorizer>: Send, Sync;
    Arc<dyn Judge>: Send, Sync;
    Arc<dyn Store>: Send, Sync;
    Arc<MemoryStore>: Store;
}

fields! {
    InboxPage { pauses: Vec<Pause>, next: Option<String> }
    Event { time: u64, user: Option<Principal> }
    Limits { response_values: usize, offloaded_bytes: usize, outcome: Duration, outcome_bytes: usize }
    Pause { created_at: Option<u64>, operation: Option<String>, remote_tool: Option<String>, summary: Option<String> }
    Pause { provided: BTreeMap<String, Value> }
    Challenge { url: Option<String>, user_code: Option<String>, instructions: Option<String>,
        display_name: Option<String>, polled: bool }
    ToolDefinition { name: String, description: String, input_schema: Value, operation: Option<String>,
        annotations: Value }
    SearchReply { results: Vec<SearchResult>, searched: usize, remaining: usize, unavailable: Vec<Unavailable> }
    SearchResult { tool: String, description: String, signature: String }
    Unavailable { connection: String, error: String }
    ToolCall { id: String, name: String, input: Value }
    Event { tenant: String, session_id: String, call_id: String, tool: String, kind: EventKind }
    Limits { input_bytes: usize, response_bytes: usize, document_bytes: usize, nesting: usize, listing: Duration,
        call: Duration, approval: Duration, sign_in: Duration, idle_client: Duration, clients: usize, tokens: usize }
    Pause { id: String, kind: PauseKind, status: PauseStatus, prompt: String, challenge: Option<Challenge>,
        tool: String, input: Value, call_id: String, tenant: String, session_id: String,
        child_session_id: Option<String>, requester: Option<Principal>, expires_at: u64 }
    File { bytes: Vec<u8>, filename: Option<String>, content_type: Option<String> }
    Mismatch { place: String, expected: String, status: u16, body: Bytes }
    Response<u8> { status: u16, headers: HeaderMap, body: u8 }
}

variants! {
    Answer { ApproveWith(Value) }
    ClientScope { Session, User, Tenant, App }
    TurnState { Ended(Vec<Value>), Waiting(Vec<Pause>) }
    Dialect { OpenAiChat, OpenAiChatStrict, OpenAiResponses, OpenAiResponsesStrict, Anthropic, Gemini }
    Decision { Approve, Ask, Deny(String) }
    Outcome { Done(Output), Failed(Error), Paused(Pause) }
    Undeclared { Warn, Error, Accept, Add }
    ErrorKind { Configuration, UnknownTool, InvalidInput, Denied, PrincipalRequired, AuthorizationRequired,
        AuthorizationFailed, ApproverAuthorizationRequired, Transport, Timeout, Cancelled, TooLarge, Tool, Changed,
        UnknownPause, Settled, NotAllowed, Store, App }
    Resolution { Approved, Denied, SignedIn, Failed, Withdrawn, Expired }
    Answer { Approve, Deny, DenyWith(String) }
    PauseKind { Approval, SignIn }
    PauseStatus { Open, Ready, Running, Settled }
    RunError { Status(Box<Response<Value>>), Paused(Box<Pause>), InvalidInput(Error), Transport(Error),
        Mismatch(Box<Mismatch>), Failed(Error) }
}

/// `Outcome` alone cannot gain a variant.
fn outcome(outcome: Outcome) {
    let (Outcome::Done(_) | Outcome::Failed(_) | Outcome::Paused(_)) = outcome;
}

type Progress = (f64, Option<f64>, Option<String>);

fn event(
    kind: EventKind,
    held: &mut (
        Option<ErrorKind>,
        Box<Pause>,
        (String, Resolution),
        Progress,
    ),
) {
    match kind {
        EventKind::CallRequested { .. } | EventKind::Drift { .. } => {}
        EventKind::CallSettled { error, .. } => held.0 = error,
        EventKind::InteractionOpened { pause, .. } => held.1 = pause,
        EventKind::InteractionSettled {
            pause_id,
            resolution,
            ..
        } => held.2 = (pause_id, resolution),
        EventKind::Progress {
            progress,
            total,
            message,
            ..
        } => held.3 = (progress, total, message),
        _ => {}
    }
}

conversions! {
    Approval: Decision;
    Connections: Connection, Option<Connection>;
    Error: String, &str, Box<dyn std::error::Error + Send + Sync>, std::io::Error, std::env::VarError, serde_json::Error,
        toolwire::reqwest::Error, RunError;
    Principal: String, &str;
    RunError: Error;
    Text: String, &str, Secret, Token;
    Token: String, &str;
}

fn generic_conversions<K: Into<String>, V: Into<Text>, J: Into<Value>, const N: usize>() {
    fn converts<Source, Target: From<Source>>() {}
    converts::<K, Connect>();
    converts::<J, ModelOutput>();
    converts::<Option<V>, Text>();
    converts::<Vec<(K, Connection)>, Connections>();
    converts::<BTreeMap<K, Connection>, Connections>();
    converts::<HashMap<K, Connection>, Connections>();
    converts::<[(K, V); N], Headers>();
    converts::<Vec<(K, V)>, Headers>();
    converts::<BTreeMap<K, V>, Headers>();
    converts::<HashMap<K, V>, Headers>();
}

/// Aliases, and names that have two paths.
const _: fn(Result<u8>) -> std::result::Result<u8, Error> = |same| same;
const _: fn(Result<u8, u16>) -> std::result::Result<u8, u16> = |same| same;
const _: fn(Value) -> serde_json::Value = |same| same;
const _: fn(Auth) -> toolwire::auth::Auth = |same| same;
const _: fn(Token) -> toolwire::auth::Token = |same| same;
const _: fn(ModelOutput) -> toolwire::model::ModelOutput = |same| same;
