//! The `testing` feature.

use super::*;

traits! {
    ContextBuilder: Shared, Clone;
    Fakes: Shared, Clone, Default;
    Reply: Shared, Clone;
    testing::Request: Shared, Clone, Default;
}

fields! {
    testing::Request { tool: String, input: Value, method: String, url: String, path: String,
        headers: HeaderMap, body: Bytes }
}

functions! {
    Fakes;
    fn new() -> Fakes;
    fn live() -> Fakes;
    fn record() -> Fakes;
    fn replay(path: impl AsRef<Path>) -> Result<Fakes>;
    fn seed(this: Fakes, seed: u64) -> Fakes;
    fn real_credentials(this: Fakes) -> Fakes;
    fn stub(this: &Fakes, tool: &str, replies: impl IntoIterator<Item = Reply>) -> ();
    fn stub_with(this: &Fakes, tool: &str,
        answer: impl Fn(&testing::Request) -> Reply + Send + Sync + 'static) -> ();
    fn stub_typed<T>(this: &Fakes, answer: impl Fn(T) -> T::Output + Send + Sync + 'static) -> ()
        where [T: Tool<Output: Serialize> + DeserializeOwned];
    fn stub_changed<T>(this: &Fakes, change: impl Fn(T, &mut T::Output) + Send + Sync + 'static)
        -> () where [T: Tool<Output: Serialize> + DeserializeOwned];
    fn tools(this: &Fakes, connection: &str, tools: Value) -> ();
    fn requests(this: &Fakes) -> Vec<testing::Request>;
    fn save(this: &Fakes, path: impl AsRef<Path>) -> Result<()>;
}

functions! {
    Reply;
    fn ok(body: impl Serialize) -> Reply;
    fn error(status: u16, body: impl Serialize) -> Reply;
    fn bytes(content_type: impl Into<String>, bytes: impl Into<Bytes>) -> Reply;
    fn fake() -> Reply;
    fn fake_with(changes: Value) -> Reply;
    fn unreachable() -> Reply;
    fn cut_off() -> Reply;
    fn timeout() -> Reply;
    fn status(this: Reply, status: u16) -> Reply;
    fn header(this: Reply, name: impl Into<String>, value: impl Into<String>) -> Reply;
}

functions! {
    ContextBuilder;
    fn registry(this: ContextBuilder, registry: &Registry) -> ContextBuilder;
    fn session_id(this: ContextBuilder, id: impl Into<String>) -> ContextBuilder;
    fn tenant(this: ContextBuilder, tenant: impl Into<String>) -> ContextBuilder;
    fn user(this: ContextBuilder, user: impl Into<Principal>) -> ContextBuilder;
    fn approver(this: ContextBuilder, approver: impl Into<Principal>) -> ContextBuilder;
    fn call_id(this: ContextBuilder, id: impl Into<String>) -> ContextBuilder;
    fn tool(this: ContextBuilder, qualified: impl Into<String>) -> ContextBuilder;
    fn input(this: ContextBuilder, input: Value) -> ContextBuilder;
    fn annotations(this: ContextBuilder, annotations: Value) -> ContextBuilder;
    fn output(this: ContextBuilder, output: Value) -> ContextBuilder;
    fn build(this: ContextBuilder) -> Result<Context>;
}

functions! {
    mod testing;
    fn response<T>(status: u16, body: T) -> Response<T>;
    fn advance_clock(by: Duration) -> impl Future<Output = ()> + Send;
}

functions! {
    testing::Request;
    fn json(this: &testing::Request) -> Value;
}
