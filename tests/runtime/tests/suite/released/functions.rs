//! Every function, with its signature. `this` is the receiver.

use super::*;

/// For each signature, a function that takes the same arguments and passes them on. Its result is in a tuple, where
/// nothing is coerced. `'a` is there for a result that borrows from the receiver.
macro_rules! functions {
    (mod $module:path; $($signatures:tt)*) => {
        const _: () = {
            use $module as owner;
            functions!(@ owner; $($signatures)*);
        };
    };
    (@ $owner:ident; $(
        fn $name:ident $(<$($generic:ident),*>)? ($($argument:ident: $kind:ty),*) -> $result:ty
        $(where [$($bounds:tt)*])?;
    )*) => {$(
        const _: () = {
            fn pinned<'a, $($($generic),*)?>($($argument: $kind),*) -> ($result,) $(where $($bounds)*)? {
                let result = ($owner::$name$(::<$($generic),*>)?($($argument),*),);
                result
            }
        };
    )*};
    ($owner:ty; $($signatures:tt)*) => {
        const _: () = {
            type Owner = $owner;
            functions!(@ Owner; $($signatures)*);
        };
    };
}

functions! {
    Attempt;
    fn state(this: &Attempt) -> &str;
    fn redirect_uri(this: &Attempt) -> Result<&str>;
    fn callback_url(this: &Attempt) -> Result<String>;
}

functions! {
    Callback;
    fn parameter(this: &'a Callback, name: &str) -> Option<&'a str>;
    fn resume(this: &Callback) -> &Value;
    fn attempt(this: &Callback) -> &Attempt;
}

functions! {
    Challenge;
    fn new(url: impl Into<String>) -> Challenge;
    fn with_user_code(this: Challenge, code: impl Into<String>) -> Challenge;
    fn with_instructions(this: Challenge, instructions: impl Into<String>) -> Challenge;
    fn with_display_name(this: Challenge, name: impl Into<String>) -> Challenge;
    fn with_resume(this: Challenge, resume: impl Into<Value>) -> Challenge;
    fn expires_in(this: Challenge, life: Duration) -> Challenge;
    fn polled(this: Challenge) -> Challenge;
}

functions! {
    Connect;
    fn new(uid: impl Into<String>) -> Connect;
    fn scopes(this: Connect, scopes: impl IntoIterator<Item = impl Into<String>>) -> Connect;
    fn installation_id(this: Connect, id: impl Into<String>) -> Connect;
    fn base_url(this: Connect, url: impl Into<String>) -> Connect;
    fn vercel_token<Form>(this: Connect, token: impl Setting<Token, Form>) -> Connect;
    fn grants_without_tenant<Form>(this: Connect, allowed: impl Setting<bool, Form>) -> Connect;
}

functions! {
    McpOAuth;
    fn new() -> McpOAuth;
    fn client_credentials(client_id: impl Into<String>, client_secret: Secret) -> McpOAuth;
    fn client(this: McpOAuth, id: impl Into<String>, secret: Option<Secret>) -> McpOAuth;
    fn client_name(this: McpOAuth, name: impl Into<String>) -> McpOAuth;
    fn client_metadata_url(this: McpOAuth, url: impl Into<String>) -> McpOAuth;
    fn scopes(this: McpOAuth, scopes: impl IntoIterator<Item = impl Into<String>>) -> McpOAuth;
}

functions! {
    OAuth;
    fn authorization_code(client_id: impl Into<String>, authorization_url: impl Into<String>, token_url: impl
        Into<String>) -> OAuth;
    fn device_code(client_id: impl Into<String>, device_url: impl Into<String>, token_url: impl Into<String>) -> OAuth;
    fn client_credentials(client_id: impl Into<String>, client_secret: Secret, token_url: impl Into<String>) -> OAuth;
    fn client_secret(this: OAuth, secret: Secret) -> OAuth;
    fn secret_in_body(this: OAuth) -> OAuth;
    fn scopes(this: OAuth, scopes: impl IntoIterator<Item = impl Into<String>>) -> OAuth;
    fn parameter(this: OAuth, name: impl Into<String>, value: impl Into<String>) -> OAuth;
    fn revocation_url(this: OAuth, url: impl Into<String>) -> OAuth;
}

functions! {
    Token;
    fn new(token: impl Into<String>) -> Token;
    fn expires_at(this: Token, time: SystemTime) -> Token;
    fn expires_in(this: Token, life: Duration) -> Token;
    fn expose(this: &Token) -> &str;
}

functions! {
    Auth;
    fn none() -> Auth;
    fn env(variable: impl Into<String>) -> Auth;
    fn token<Form, S>(token: S) -> Auth where [S: Setting<Token, Form> + 'static];
    fn interactive(id: &str, authorizer: impl Authorizer) -> Auth;
    fn connect(connector: impl Into<Connect>) -> Auth;
    fn oauth(oauth: OAuth) -> Auth;
    fn mcp_oauth() -> Auth;
    fn mcp_oauth_with(settings: McpOAuth) -> Auth;
    fn for_user(this: Auth) -> Auth;
    fn for_app(this: Auth) -> Auth;
    fn bearer(this: Auth) -> Auth;
    fn basic(this: Auth) -> Auth;
    fn in_header(this: Auth, name: impl Into<String>) -> Auth;
    fn in_query(this: Auth, name: impl Into<String>) -> Auth;
    fn in_cookie(this: Auth, name: impl Into<String>) -> Auth;
    fn display_name(this: Auth, name: impl Into<String>) -> Auth;
    fn instructions(this: Auth, instructions: impl Into<String>) -> Auth;
}

functions! {
    ToolDefinition;
    fn fixed() -> Vec<ToolDefinition>;
}

functions! {
    Dialect;
    fn present(this: Dialect, tools: &[ToolDefinition]) -> Result<ProviderTools>;
}

functions! {
    ProviderTools;
    fn definitions(this: &ProviderTools) -> &[Value];
    fn call(this: &ProviderTools, call: &Value) -> Result<ToolCall>;
    fn result(this: &ProviderTools, call: &Value, outcome: &Outcome) -> Value;
}

functions! {
    ModelOutput;
    fn offload() -> ModelOutput;
    fn offload_above(this: ModelOutput, bytes: usize) -> ModelOutput;
}

functions! {
    MemoryStore;
    fn new() -> MemoryStore;
}

functions! {
    SqlStore;
    fn open(url: &str) -> impl Future<Output = Result<SqlStore>> + Send;
}

functions! {
    rig::Judge;
    fn new(model: impl Into<DynModel<Completion>>) -> rig::Judge;
    fn instructions(this: rig::Judge, instructions: impl Into<String>) -> rig::Judge;
}

functions! {
    Server;
    fn new(session: Session) -> Server;
    fn direct(this: Server, direct: bool) -> Server;
    fn authenticate<Later>(this: Server, authenticate: impl Fn(Session, HeaderMap) -> Later + Send + Sync + 'static) ->
        Server where [Later: Future<Output = Result<Session>> + Send + 'static];
    fn max_sessions(this: Server, sessions: usize) -> Server;
    fn until(this: Server, stop: impl Future<Output = ()> + Send + 'static) -> Server;
    fn allow_host(this: Server, host: impl Into<String>) -> Server;
    fn allow_origin(this: Server, origin: impl Into<String>) -> Server;
    fn stdio(this: Server) -> impl Future<Output = Result<()>> + Send;
    fn http(this: Server, listener: TcpListener) -> impl Future<Output = Result<()>> + Send;
}

functions! {
    Approval;
    fn never() -> Approval;
    fn once() -> Approval;
    fn always() -> Approval;
    fn writes() -> Approval;
    fn auto(judge: impl Judge) -> Approval;
    fn policy<Form>(policy: impl Setting<Approval, Form>) -> Approval;
    fn prompt<Form>(this: Approval, prompt: impl Setting<String, Form>) -> Approval;
    fn responders<Form>(this: Approval, may_answer: impl Setting<bool, Form>) -> Approval;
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
}

functions! {
    ToolCall;
    fn new(name: impl Into<String>, input: Value) -> ToolCall;
    fn with_id(this: ToolCall, id: impl Into<String>) -> ToolCall;
}

functions! {
    Document;
    fn text(text: impl Into<Vec<u8>>) -> Document;
    fn value(document: impl Serialize) -> Document;
    fn file(path: impl Into<PathBuf>) -> Document;
    fn url(url: impl Into<String>) -> Document;
}

functions! {
    Connection;
    fn openapi(document: Document) -> Connection;
    fn dynamic<Form>(resolver: impl Setting<Connections, Form>) -> Connection;
    fn description(this: Connection, description: impl Into<String>) -> Connection;
    fn allow(this: Connection, patterns: impl IntoIterator<Item = impl Into<String>>) -> Connection;
    fn block(this: Connection, patterns: impl IntoIterator<Item = impl Into<String>>) -> Connection;
    fn rename(this: Connection, from: impl Into<String>, to: impl Into<String>) -> Connection;
    fn base_url(this: Connection, url: impl Into<String>) -> Connection;
    fn auth<Form>(this: Connection, auth: impl Setting<Auth, Form>) -> Connection;
    fn headers<Form>(this: Connection, headers: impl Setting<Headers, Form>) -> Connection;
    fn header<Form>(this: Connection, name: impl Into<String>, value: impl Setting<Text, Form>) -> Connection;
    fn approval<Form>(this: Connection, approval: impl Setting<Approval, Form>) -> Connection;
    fn provide<Form>(this: Connection, name: impl Into<String>, value: impl Setting<Value, Form>) -> Connection;
    fn undeclared_arguments(this: Connection, undeclared: Undeclared) -> Connection;
    fn to_model_output<Form>(this: Connection, shape: impl Setting<ModelOutput, Form>) -> Connection;
    fn instance_key<Form>(this: Connection, key: impl Setting<String, Form>) -> Connection;
    fn timeout(this: Connection, timeout: Duration) -> Connection;
    fn private_network(this: Connection, allowed: bool) -> Connection;
    fn mcp(url: impl Into<String>) -> Connection;
    fn command(words: impl IntoIterator<Item = impl Into<OsString>>) -> Connection;
    fn env<Form>(this: Connection, name: impl Into<String>, value: impl Setting<Text, Form>) -> Connection;
    fn protocol_version_discovery(this: Connection, discover: bool) -> Connection;
    fn forward_principal(this: Connection, forward: bool) -> Connection;
    fn refuse_drift(this: Connection, refuse: bool) -> Connection;
    fn elicitation<Form>(this: Connection, answer: impl Setting<Value, Form>) -> Connection;
    fn client_scope(this: Connection, scope: ClientScope) -> Connection;
    fn replaces(this: Connection, names: impl IntoIterator<Item = &'a str>) -> Connection;
    fn secret_arguments(this: Connection, names: impl IntoIterator<Item = &'a str>) -> Connection;
}

functions! {
    Headers;
    fn new() -> Headers;
    fn with(this: Headers, name: impl Into<String>, value: impl Into<Text>) -> Headers;
}

functions! {
    LocalTool;
    fn new<In, Out, Later>(name: impl Into<String>, description: impl Into<String>, function: impl Fn(Context, In) ->
        Later + Send + Sync + 'static) -> LocalTool where [In: DeserializeOwned + JsonSchema, Out: Serialize, Later:
        Future<Output = Result<Out>> + Send + 'static];
    fn approval<Form>(this: LocalTool, approval: impl Setting<Approval, Form>) -> LocalTool;
    fn to_model_output<Form>(this: LocalTool, shape: impl Setting<ModelOutput, Form>) -> LocalTool;
    fn timeout(this: LocalTool, timeout: Duration) -> LocalTool;
    fn read_only(this: LocalTool, read_only: bool) -> LocalTool;
}

functions! {
    Context;
    fn session(this: &Context) -> &Session;
    fn session_id(this: &Context) -> &str;
    fn tenant(this: &Context) -> &str;
    fn user(this: &Context) -> Option<&Principal>;
    fn connection(this: &Context) -> &str;
    fn tool(this: &Context) -> &str;
    fn qualified_tool(this: &Context) -> &str;
    fn call_id(this: &Context) -> &str;
    fn input(this: &Context) -> &Value;
    fn annotations(this: &Context) -> &Value;
    fn output(this: &Context) -> &Value;
    fn approver(this: &Context) -> Option<&Principal>;
    fn approver_token(this: &Context, auth: &Auth) -> impl Future<Output = Result<Option<Token>>> + Send;
    fn get_token(this: &Context, auth: &Auth) -> impl Future<Output = Result<Token>> + Send;
    fn require_auth(this: &Context, auth: &Auth) -> impl Future<Output = Error> + Send;
    fn memo<T, Later>(this: &Context, key: &str, compute: impl FnOnce() -> Later) -> impl Future<Output = Result<T>>
        where [T: Serialize + DeserializeOwned, Later: Future<Output = Result<T>>];
    fn memo<T, Later>(this: &Context, key: &str, compute: impl FnOnce() -> Later + Send) -> impl Future<Output =
        Result<T>> + Send where [T: Serialize + DeserializeOwned + Send + Sync, Later: Future<Output = Result<T>> +
        Send];
    fn http_client(this: &Context, url: &str) -> Result<reqwest::Client>;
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
}

functions! {
    Principal;
    fn new(id: impl Into<String>) -> Principal;
    fn with_issuer(this: Principal, issuer: impl Into<String>) -> Principal;
    fn with_attribute(this: Principal, name: impl Into<String>, value: impl Into<String>) -> Principal;
    fn id(this: &Principal) -> &str;
    fn issuer(this: &Principal) -> Option<&str>;
    fn attribute(this: &'a Principal, name: &str) -> Option<&'a str>;
    fn attributes(this: &Principal) -> impl Iterator<Item = (&str, &str)>;
}

functions! {
    Registry;
    fn callback(this: &Registry, parameters: BTreeMap<String, String>, visitor: Option<&Principal>) -> impl
        Future<Output = Result<Pause>> + Send;
    fn builder() -> RegistryBuilder;
    fn session(this: &Registry, id: impl Into<String>) -> Session;
    fn session_of(this: &Registry, pause: &Pause) -> Session;
}

functions! {
    RegistryBuilder;
    fn connection(this: RegistryBuilder, name: impl Into<String>, connection: Connection) -> RegistryBuilder;
    fn configure(this: RegistryBuilder, name: &str, change: impl FnOnce(Connection) -> Connection) -> RegistryBuilder;
    fn tool(this: RegistryBuilder, tool: LocalTool) -> RegistryBuilder;
    fn approval<Form>(this: RegistryBuilder, approval: impl Setting<Approval, Form>) -> RegistryBuilder;
    fn store(this: RegistryBuilder, store: impl Store) -> RegistryBuilder;
    fn encryption_key(this: RegistryBuilder, key: Secret) -> RegistryBuilder;
    fn callback_url(this: RegistryBuilder, url: impl Into<String>) -> RegistryBuilder;
    fn event_inputs(this: RegistryBuilder, include: bool) -> RegistryBuilder;
    fn require_visitor(this: RegistryBuilder, require: bool) -> RegistryBuilder;
    fn http(this: RegistryBuilder, configure: impl Fn(reqwest::ClientBuilder) -> reqwest::ClientBuilder + Send + Sync +
        'static) -> RegistryBuilder;
    fn limits(this: RegistryBuilder, limits: Limits) -> RegistryBuilder;
    fn on_event(this: RegistryBuilder, listener: impl Fn(&Event) + Send + Sync + 'static) -> RegistryBuilder;
    fn build(this: RegistryBuilder) -> Result<Registry>;
}

functions! {
    Secret;
    fn new(value: impl Into<String>) -> Secret;
    fn env(variable: impl Into<String>) -> Secret;
}

functions! {
    Session;
    fn tools(this: &Session, patterns: &[&str]) -> impl Future<Output = Result<Vec<ToolDefinition>>> + Send;
    fn listing(this: &Session) -> impl Future<Output = Result<String>> + Send;
    fn search(this: &Session, query: &str, limit: usize) -> impl Future<Output = Result<SearchReply>> + Send;
    fn pauses(this: &Session) -> impl Future<Output = Result<Vec<Pause>>> + Send;
    fn answer(this: &Session, pause_id: &str, answer: Answer) -> impl Future<Output = Result<Outcome>> + Send;
    fn decide(this: &Session, pause_id: &str, answer: Answer) -> impl Future<Output = Result<Pause>> + Send;
    fn outcome(this: &Session, pause_id: &str) -> impl Future<Output = Result<Outcome>> + Send;
    fn inbox(this: &Session, query: InboxQuery) -> impl Future<Output = Result<InboxPage>> + Send;
    fn run_turn(this: &Session, tools: &ProviderTools, turn: &mut Turn) ->
        impl Future<Output = Result<TurnState>> + Send;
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
    fn run<T>(this: &Session, tool: T) -> impl Future<Output = Result<Response<T::Output>, RunError>> + Send + use<T>
        where [T: Tool];
    fn cancel(this: &Session) -> ();
}

functions! {
    File;
    fn new(bytes: impl Into<Vec<u8>>) -> File;
    fn with_filename(this: File, filename: impl Into<String>) -> File;
    fn with_content_type(this: File, content_type: impl Into<String>) -> File;
}

functions! {
    mod toolwire::cli;
    fn run(registry: Registry) -> impl Future<Output = ExitCode>;
}

functions! {
    mod toolwire::axum;
    fn callback<S>(registry: Registry, delivered: impl Fn(Pause) + Clone + Send + Sync + 'static) -> MethodRouter<S>
        where [S: Clone + Send + Sync + 'static];
}

functions! {
    mod toolwire::rig;
    fn tools(registry: &Registry) -> Result<Vec<DynamicTool>>;
    fn direct_tools(registry: &Registry, definitions: &[ToolDefinition]) -> Result<Vec<DynamicTool>>;
    fn context(session: &Session) -> Result<ToolContext>;
}

functions! {
    mod toolwire_build;
    fn generate() -> ();
}

functions! {
    Builder;
    fn new() -> Builder;
    fn folder(this: Builder, folder: impl Into<PathBuf>) -> Builder;
    fn document(this: Builder, name: impl Into<String>, document: impl Serialize) -> Builder;
    fn max_document_bytes(this: Builder, bytes: usize) -> Builder;
    fn max_nesting(this: Builder, levels: usize) -> Builder;
    fn generate(this: Builder) -> ();
}

functions! {
    InboxQuery;
    fn new() -> InboxQuery;
    fn after(this: InboxQuery, next: impl Into<String>) -> InboxQuery;
    fn limit(this: InboxQuery, limit: usize) -> InboxQuery;
    fn answerable(this: InboxQuery) -> InboxQuery;
}

functions! {
    Turn;
    fn new(calls: impl IntoIterator<Item = Value>) -> Turn;
}

functions! {
    Fakes;
    fn new() -> Fakes;
    fn live() -> Fakes;
    fn record() -> Fakes;
    fn replay(path: PathBuf) -> Result<Fakes>;
    fn seed(this: Fakes, seed: u64) -> Fakes;
    fn real_credentials(this: Fakes) -> Fakes;
    fn stub(this: &Fakes, tool: &str, replies: Vec<Reply>) -> ();
    fn stub_with(this: &Fakes, tool: &str, answer: fn(&testing::Request) -> Reply) -> ();
    fn stub_typed<T>(this: &Fakes, answer: fn(T) -> T::Output) -> () where [T: Tool<Output: Serialize> + DeserializeOwned + 'static];
    fn stub_changed<T>(this: &Fakes, change: fn(T, &mut T::Output)) -> () where [T: Tool<Output: Serialize> + DeserializeOwned + 'static];
    fn tools(this: &Fakes, connection: &str, tools: Value) -> ();
    fn requests(this: &Fakes) -> Vec<testing::Request>;
    fn save(this: &Fakes, path: &str) -> Result<()>;
}

functions! {
    Reply;
    fn ok(body: Value) -> Reply;
    fn error(status: u16, body: Value) -> Reply;
    fn bytes(content_type: &str, bytes: Vec<u8>) -> Reply;
    fn fake() -> Reply;
    fn fake_with(changes: Value) -> Reply;
    fn unreachable() -> Reply;
    fn cut_off() -> Reply;
    fn timeout() -> Reply;
    fn status(this: Reply, status: u16) -> Reply;
    fn header(this: Reply, name: &str, value: &str) -> Reply;
}

functions! {
    ContextBuilder;
    fn registry(this: ContextBuilder, registry: &Registry) -> ContextBuilder;
    fn session_id(this: ContextBuilder, id: &str) -> ContextBuilder;
    fn tenant(this: ContextBuilder, tenant: &str) -> ContextBuilder;
    fn user(this: ContextBuilder, user: Principal) -> ContextBuilder;
    fn approver(this: ContextBuilder, approver: Principal) -> ContextBuilder;
    fn call_id(this: ContextBuilder, id: &str) -> ContextBuilder;
    fn tool(this: ContextBuilder, qualified: &str) -> ContextBuilder;
    fn input(this: ContextBuilder, input: Value) -> ContextBuilder;
    fn annotations(this: ContextBuilder, annotations: Value) -> ContextBuilder;
    fn output(this: ContextBuilder, output: Value) -> ContextBuilder;
    fn build(this: ContextBuilder) -> Result<Context>;
}

functions! {
    mod testing;
    fn response<T>(status: u16, body: T) -> Response<T>;
}

functions! {
    RegistryBuilder;
    fn fakes(this: RegistryBuilder, fakes: &Fakes) -> RegistryBuilder;
    fn programs(this: RegistryBuilder, output: ModelOutput) -> RegistryBuilder;
}

functions! {
    OAuth;
    fn client_credentials_with_key(client_id: &str, key: SigningKey, token_url: &str) -> OAuth;
    fn jwt_bearer(issuer: &str, key: SigningKey, token_url: &str) -> OAuth;
    fn github_app(client_id: &str, key: SigningKey, token_url: &str) -> OAuth;
    fn client_key(this: OAuth, key: SigningKey) -> OAuth;
    fn claim(this: OAuth, name: &str, value: Value) -> OAuth;
    fn json_requests(this: OAuth) -> OAuth;
    fn refresh_url(this: OAuth, url: &str) -> OAuth;
    fn without_pkce(this: OAuth) -> OAuth;
}

functions! {
    McpOAuth;
    fn client_credentials_with_key(client_id: &str, key: SigningKey) -> McpOAuth;
    fn offline_access(this: McpOAuth) -> McpOAuth;
    fn accept_issuer(this: McpOAuth, issuer: &str) -> McpOAuth;
    fn application_type(this: McpOAuth, kind: &str) -> McpOAuth;
}

functions! {
    Connection;
    fn unchecked_bodies(this: Connection, patterns: Vec<String>) -> Connection;
    fn middleware(this: Connection, middleware: impl Middleware) -> Connection;
    fn refused_token(this: Connection, is_refused: fn(Context) -> bool) -> Connection;
    fn max_concurrent(this: Connection, calls: usize) -> Connection;
    fn retry(this: Connection, retry: Retry) -> Connection;
    fn idempotency_key(this: Connection, header: &str) -> Connection;
}

functions! {
    middleware::Request;
    fn method(this: &middleware::Request) -> &reqwest::Method;
    fn url_mut(this: &mut middleware::Request) -> &mut reqwest::Url;
    fn move_to(this: &mut middleware::Request, origin: &str) -> Result<()>;
    fn headers_mut(this: &mut middleware::Request) -> &mut HeaderMap;
    fn set_secret_header(this: &mut middleware::Request, name: &str, value: &str) -> Result<()>;
    fn body(this: &middleware::Request) -> Option<&[u8]>;
    fn set_body(this: &mut middleware::Request, body: Bytes) -> ();
}

functions! {
    Context;
    fn builder() -> ContextBuilder;
    fn idempotency_key(this: &Context) -> String;
    fn keep_secret(this: &Context, secret: &str) -> ();
    fn static_connection(this: &Context, name: &str) -> Result<Connection>;
}

functions! {
    Session;
    fn pages<T>(this: &Session, tool: T) -> Pages<T> where [T: Tool];
    fn items<T>(this: &Session, tool: T) -> Items<T> where [T: Paged];
    fn download<T>(this: &Session, tool: T) -> impl Future<Output = Result<Response<Download>, RunError>> + Send where [T: Tool];
    fn answer_together(this: &Session, ids: Vec<String>, answer: Answer) -> impl Future<Output = Result<Outcome>> + Send;
}

functions! { ToolCall; fn all_pages(this: ToolCall) -> ToolCall; fn select(this: ToolCall, fields: Vec<String>) -> ToolCall; }
functions! { ModelOutput; fn compact() -> ModelOutput; fn select(this: ModelOutput, tool: &str, fields: Vec<String>) -> ModelOutput; }
functions! { Document; fn overlay(this: Document, overlay: Document) -> Document; fn describe(this: Document, id: &str, text: &str) -> Document; }
functions! { Retry; fn times(times: u32) -> Retry; fn keyed_writes(this: Retry) -> Retry; }
functions! { SigningKey; fn pem(pem: Secret) -> SigningKey; }
functions! { Connect; fn vercel_token_file(this: Connect, path: PathBuf) -> Connect; }
functions! { Error; fn partial(this: &Error) -> Option<&Value>; }
functions! { Token; fn member(this: &'a Token, name: &str) -> Option<&'a Value>; }
functions! { File; fn from_path(path: PathBuf) -> File; }
functions! { Dialect; fn present_deferred(this: Dialect, tools: &[ToolDefinition]) -> Result<ProviderTools>; }
