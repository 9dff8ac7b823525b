//! The registry, sessions, calls, errors and events.

use super::*;

traits! {
    Outcome: Shared, Clone;
    Output: Plain, Clone;
    ToolCall: Plain, Clone, PartialEq, Serde;
    Error: Shared, Clone, Display, std::error::Error;
    ErrorKind: Plain, Clone, Copy, PartialEq, Eq, Serde;
    Event: Plain, Clone, PartialEq, Serde;
    EventKind: Plain, Clone, PartialEq, Serde;
    Limits: Plain, Clone, Default;
    Principal: Plain, Clone, PartialEq, Eq, Serde;
    Registry: Shared, Clone;
    RegistryBuilder: Shared, Clone, Default;
    Session: Shared, Clone;
}

fields! {
    Event { time: u64, user: Option<Principal>, tenant: String, session_id: String, call_id: String,
        tool: String, kind: EventKind }
    Limits { response_values: usize, offloaded_bytes: usize, outcome: Duration,
        outcome_bytes: usize, input_bytes: usize, response_bytes: usize, document_bytes: usize,
        nesting: usize, listing: Duration, call: Duration, approval: Duration, sign_in: Duration,
        idle_client: Duration, clients: usize, tokens: usize, pages: usize, items: usize,
        list_bytes: usize, streamed_pages: usize, program_source_bytes: usize,
        program_heap_bytes: usize, program_stack_bytes: usize, program_computing: Duration,
        program_calls: usize, program_calls_at_once: usize, program_record_bytes: usize,
        programs: usize }
    ToolCall { id: String, name: String, input: Value, all: bool, select: Vec<String> }
}

variants! {
    Outcome { Done(Output), Failed(Error), Paused(Pause) }
    ErrorKind { Configuration, UnknownTool, InvalidInput, Denied, PrincipalRequired,
        AuthorizationRequired, AuthorizationFailed, ApproverAuthorizationRequired, Transport,
        Timeout, Cancelled, TooLarge, Tool, Changed, UnknownPause, Settled, NotAllowed, Store, App,
        RateLimited }
}

conversions! {
    Error: String, &str, Box<dyn std::error::Error + Send + Sync>, std::io::Error,
        std::env::VarError, serde_json::Error, toolwire::reqwest::Error, RunError;
    Principal: String, &str;
}

functions! {
    Outcome;
    fn to_model(this: &Outcome) -> Value;
    fn is_repeat(this: &Outcome) -> bool;
    fn typed<T>(this: Outcome) -> Result<Response<T::Output>, RunError> where [T: Tool];
}

functions! {
    Output;
    fn value(this: &Output) -> &Value;
    fn into_value(this: Output) -> Value;
    fn whole(this: &Output) -> &Value;
    fn parts(this: &Output) -> Option<&[Value]>;
    fn bytes(this: &Output) -> Option<&Bytes>;
}

functions! {
    ToolCall;
    fn new(name: impl Into<String>, input: Value) -> ToolCall;
    fn with_id(this: ToolCall, id: impl Into<String>) -> ToolCall;
    fn all_pages(this: ToolCall) -> ToolCall;
    fn select(this: ToolCall, fields: impl IntoIterator<Item = impl Into<String>>) -> ToolCall;
}

functions! {
    Error;
    fn new(message: impl Into<String>) -> Error;
    fn other(source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error;
    fn authorization_required() -> Error;
    fn authorization_failed(reason: impl Into<String>, retryable: bool) -> Error;
    fn kind(this: &Error) -> ErrorKind;
    fn reason(this: &Error) -> Option<&str>;
    fn is_retryable(this: &Error) -> bool;
    fn may_have_run(this: &Error) -> bool;
    fn partial(this: &Error) -> Option<&Value>;
}

functions! {
    Principal;
    fn new(id: impl Into<String>) -> Principal;
    fn with_issuer(this: Principal, issuer: impl Into<String>) -> Principal;
    fn with_attribute(this: Principal, name: impl Into<String>, value: impl Into<String>)
        -> Principal;
    fn id(this: &Principal) -> &str;
    fn issuer(this: &Principal) -> Option<&str>;
    fn attribute(this: &'a Principal, name: &str) -> Option<&'a str>;
    fn attributes(this: &Principal) -> impl Iterator<Item = (&str, &str)>;
}

functions! {
    Registry;
    fn callback(this: &Registry, parameters: BTreeMap<String, String>, visitor: Option<&Principal>)
        -> impl Future<Output = Result<Pause>> + Send;
    fn builder() -> RegistryBuilder;
    fn session(this: &Registry, id: impl Into<String>) -> Session;
    fn session_of(this: &Registry, pause: &Pause) -> Session;
}

functions! {
    RegistryBuilder;
    fn connection(this: RegistryBuilder, name: impl Into<String>, connection: Connection)
        -> RegistryBuilder;
    fn configure(this: RegistryBuilder, name: &str, change: impl FnOnce(Connection) -> Connection)
        -> RegistryBuilder;
    fn tool(this: RegistryBuilder, tool: LocalTool) -> RegistryBuilder;
    fn approval<Form>(this: RegistryBuilder, approval: impl Setting<Approval, Form>)
        -> RegistryBuilder;
    fn store(this: RegistryBuilder, store: impl Store) -> RegistryBuilder;
    fn encryption_key(this: RegistryBuilder, key: Secret) -> RegistryBuilder;
    fn callback_url(this: RegistryBuilder, url: impl Into<String>) -> RegistryBuilder;
    fn event_inputs(this: RegistryBuilder, include: bool) -> RegistryBuilder;
    fn require_visitor(this: RegistryBuilder, require: bool) -> RegistryBuilder;
    fn http(this: RegistryBuilder, configure: impl Fn(reqwest::ClientBuilder)
        -> reqwest::ClientBuilder + Send + Sync + 'static) -> RegistryBuilder;
    fn limits(this: RegistryBuilder, limits: Limits) -> RegistryBuilder;
    fn on_event(this: RegistryBuilder, listener: impl Fn(&Event) + Send + Sync + 'static)
        -> RegistryBuilder;
    fn build(this: RegistryBuilder) -> Result<Registry>;
    fn fakes(this: RegistryBuilder, fakes: &Fakes) -> RegistryBuilder;
    fn programs<Form>(this: RegistryBuilder, output: impl Setting<ModelOutput, Form>)
        -> RegistryBuilder;
    fn middleware(this: RegistryBuilder, middleware: impl Middleware) -> RegistryBuilder;
}

functions! {
    Session;
    fn tools(this: &Session, patterns: &[&str])
        -> impl Future<Output = Result<Vec<ToolDefinition>>> + Send;
    fn listing(this: &Session) -> impl Future<Output = Result<String>> + Send;
    fn search(this: &Session, query: &str, limit: usize)
        -> impl Future<Output = Result<SearchReply>> + Send;
    fn pauses(this: &Session) -> impl Future<Output = Result<Vec<Pause>>> + Send;
    fn answer(this: &Session, pause_id: &str, answer: Answer)
        -> impl Future<Output = Result<Outcome>> + Send;
    fn decide(this: &Session, pause_id: &str, answer: Answer)
        -> impl Future<Output = Result<Pause>> + Send;
    fn outcome(this: &Session, pause_id: &str) -> impl Future<Output = Result<Outcome>> + Send;
    fn inbox(this: &Session, query: InboxQuery) -> impl Future<Output = Result<InboxPage>> + Send;
    fn run_turn(this: &Session, tools: &ProviderTools, turn: &mut Turn)
        -> impl Future<Output = Result<TurnState>> + Send;
    fn confine(this: Session, patterns: impl IntoIterator<Item = impl Into<String>>) -> Session;
    fn tenant_id(this: &Session) -> &str;
    fn principal(this: &Session) -> Option<&Principal>;
    fn resume(this: &Session, pause_id: &str) -> impl Future<Output = Result<Outcome>> + Send;
    fn withdraw(this: &Session, pause_id: &str) -> impl Future<Output = Result<()>> + Send;
    fn begin_turn(this: &Session) -> impl Future<Output = Result<()>> + Send;
    fn sign_out(this: &Session, connection: &str) -> impl Future<Output = Result<()>> + Send;
    fn tenant(this: Session, tenant: impl Into<String>) -> Session;
    fn user(this: Session, user: impl Into<Principal>) -> Session;
    fn child(this: &Session, id: impl Into<String>) -> Session;
    fn id(this: &Session) -> &str;
    fn call(this: &Session, call: ToolCall) -> impl Future<Output = Outcome> + Send;
    fn run<T>(this: &Session, tool: T) -> impl Future<Output = Result<Response<T::Output>,
        RunError>> + Send + use<T> where [T: Tool];
    fn cancel(this: &Session) -> ();
    fn pages<T>(this: &Session, tool: T) -> Pages<T> where [T: Tool];
    fn items<T>(this: &Session, tool: T) -> Items<T> where [T: Paged];
    fn download<T>(this: &Session, tool: T) -> impl Future<Output = Result<Response<Download>,
        RunError>> + Send + use<T> where [T: Tool];
    fn answer_together(this: &Session, ids: Vec<String>, answer: Answer)
        -> impl Future<Output = Result<Outcome>> + Send;
    fn answer_together(this: &Session, ids: impl IntoIterator<Item = impl Into<String>>,
        answer: Answer) -> impl Future<Output = Result<Outcome>>;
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

/// Each field of an event, with its type.
fn event_fields(kind: EventKind) {
    match kind {
        EventKind::CallRequested { input, .. } => {
            let _: Option<Value> = input;
        }
        EventKind::CallSettled {
            ok,
            status,
            attempts,
            duration_ms,
            may_have_run,
            repeat,
            ..
        } => {
            let _: [bool; 3] = [ok, may_have_run, repeat];
            let _: (Option<u16>, u32, u64) = (status, attempts, duration_ms);
        }
        EventKind::InteractionSettled {
            answered_by,
            reason,
            edited_input,
            ..
        } => {
            let _: Option<Principal> = answered_by;
            let _: (Option<String>, Option<Value>) = (reason, edited_input);
        }
        EventKind::TokenRefused { sent_as, .. } => {
            let _: Option<String> = sent_as;
        }
        EventKind::RateLimited { wait_ms, .. } => {
            let _: u64 = wait_ms;
        }
        EventKind::GrantRefused {
            reason,
            description,
            ..
        } => {
            let _: (String, Option<String>) = (reason, description);
        }
        _ => {}
    }
}

/// Aliases, and names that have two paths.
const _: fn(Result<u8>) -> std::result::Result<u8, Error> = |same| same;
const _: fn(Result<u8, u16>) -> std::result::Result<u8, u16> = |same| same;
const _: fn(Value) -> serde_json::Value = |same| same;
const _: fn(Auth) -> toolwire::auth::Auth = |same| same;
const _: fn(Token) -> toolwire::auth::Token = |same| same;
const _: fn(ModelOutput) -> toolwire::model::ModelOutput = |same| same;
const _: fn(toolwire::Bytes) -> axum::body::Bytes = |same| same;
