//! Connections, local tools, and what their functions are told.

use super::*;

traits! {
    ClientScope: Plain, Clone, Copy, Default, PartialEq, Eq;
    Document: Shared, Clone;
    Connection: Shared, Clone;
    Connections: Shared, Clone, Default;
    Headers: Plain, Clone, Default;
    LocalTool: Shared, Clone;
    Text: Plain, Clone;
    Undeclared: Plain, Clone, Copy, Default, PartialEq, Eq;
    Context: Shared, Clone;
    Retry: Plain, Clone, Copy, Default, PartialEq, Eq;
}

variants! {
    ClientScope { Session, User, Tenant, App }
    Undeclared { Warn, Error, Accept, Add }
}

conversions! {
    Connections: Connection, Option<Connection>;
    Text: String, &str, Secret, Token;
}

functions! {
    Document;
    fn text(text: impl Into<Vec<u8>>) -> Document;
    fn value(document: impl Serialize) -> Document;
    fn file(path: impl Into<PathBuf>) -> Document;
    fn url(url: impl Into<String>) -> Document;
    fn overlay(this: Document, overlay: Document) -> Document;
    fn describe(this: Document, operation: impl Into<String>, description: impl Into<String>)
        -> Document;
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
    fn base_url<Form>(this: Connection, url: impl Setting<String, Form>) -> Connection;
    fn auth<Form>(this: Connection, auth: impl Setting<Auth, Form>) -> Connection;
    fn headers<Form>(this: Connection, headers: impl Setting<Headers, Form>) -> Connection;
    fn header<Form>(this: Connection, name: impl Into<String>, value: impl Setting<Text, Form>)
        -> Connection;
    fn approval<Form>(this: Connection, approval: impl Setting<Approval, Form>) -> Connection;
    fn provide<Form>(this: Connection, name: impl Into<String>, value: impl Setting<Value, Form>)
        -> Connection;
    fn undeclared_arguments(this: Connection, undeclared: Undeclared) -> Connection;
    fn to_model_output<Form>(this: Connection, shape: impl Setting<ModelOutput, Form>)
        -> Connection;
    fn instance_key<Form>(this: Connection, key: impl Setting<String, Form>) -> Connection;
    fn timeout(this: Connection, timeout: Duration) -> Connection;
    fn private_network(this: Connection, allowed: bool) -> Connection;
    fn mcp(url: impl Into<String>) -> Connection;
    fn mcp<Form>(url: impl Setting<String, Form>) -> Connection;
    fn command(words: impl IntoIterator<Item = impl Into<OsString>>) -> Connection;
    fn env<Form>(this: Connection, name: impl Into<String>, value: impl Setting<Text, Form>)
        -> Connection;
    fn protocol_version_discovery(this: Connection, discover: bool) -> Connection;
    fn forward_principal(this: Connection, forward: bool) -> Connection;
    fn refuse_drift(this: Connection, refuse: bool) -> Connection;
    fn elicitation<Form>(this: Connection, answer: impl Setting<Value, Form>) -> Connection;
    fn client_scope(this: Connection, scope: ClientScope) -> Connection;
    fn replaces(this: Connection, names: impl IntoIterator<Item = &'a str>) -> Connection;
    fn secret_arguments(this: Connection, names: impl IntoIterator<Item = &'a str>) -> Connection;
    fn unchecked_bodies(this: Connection, patterns: impl IntoIterator<Item = impl Into<String>>)
        -> Connection;
    fn middleware(this: Connection, middleware: impl Middleware) -> Connection;
    fn refused_token<Form>(this: Connection, is_refused: impl Setting<bool, Form>) -> Connection;
    fn max_concurrent(this: Connection, calls: usize) -> Connection;
    fn retry(this: Connection, retry: Retry) -> Connection;
    fn idempotency_key(this: Connection, header: impl Into<String>) -> Connection;
}

functions! {
    Headers;
    fn new() -> Headers;
    fn with(this: Headers, name: impl Into<String>, value: impl Into<Text>) -> Headers;
}

functions! {
    LocalTool;
    fn new<In, Out, Later>(name: impl Into<String>, description: impl Into<String>,
        function: impl Fn(Context, In) -> Later + Send + Sync + 'static) -> LocalTool
        where [In: DeserializeOwned + JsonSchema, Out: Serialize,
        Later: Future<Output = Result<Out>> + Send + 'static];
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
    fn approver_token(this: &Context, auth: &Auth)
        -> impl Future<Output = Result<Option<Token>>> + Send;
    fn get_token(this: &Context, auth: &Auth) -> impl Future<Output = Result<Token>> + Send;
    fn require_auth(this: &Context, auth: &Auth) -> impl Future<Output = Error> + Send;
    fn memo<T, Later>(this: &Context, key: &str, compute: impl FnOnce() -> Later)
        -> impl Future<Output = Result<T>> where [T: Serialize + DeserializeOwned,
        Later: Future<Output = Result<T>>];
    fn memo<T, Later>(this: &Context, key: &str, compute: impl FnOnce() -> Later + Send)
        -> impl Future<Output = Result<T>> + Send
        where [T: Serialize + DeserializeOwned + Send + Sync,
        Later: Future<Output = Result<T>> + Send];
    fn http_client(this: &Context, url: &str) -> Result<reqwest::Client>;
    fn builder() -> ContextBuilder;
    fn idempotency_key(this: &Context) -> String;
    fn keep_secret(this: &Context, secret: &str) -> ();
    fn static_connection(this: &Context, name: &str) -> Result<Connection>;
}

functions! {
    Retry;
    fn times(times: u32) -> Retry;
    fn keyed_writes(this: Retry) -> Retry;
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
