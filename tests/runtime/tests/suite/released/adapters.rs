//! The MCP server, axum, rig and the command line.

use super::*;

traits! {
    rig::Judge: Shared, Judge;
    Server: Shared, Clone;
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
    fn authenticate<Later>(this: Server, authenticate: impl Fn(Session,
        HeaderMap) -> Later + Send + Sync + 'static) -> Server
        where [Later: Future<Output = Result<Session>> + Send + 'static];
    fn max_sessions(this: Server, sessions: usize) -> Server;
    fn until(this: Server, stop: impl Future<Output = ()> + Send + 'static) -> Server;
    fn allow_host(this: Server, host: impl Into<String>) -> Server;
    fn allow_origin(this: Server, origin: impl Into<String>) -> Server;
    fn stdio(this: Server) -> impl Future<Output = Result<()>> + Send;
    fn http(this: Server, listener: TcpListener) -> impl Future<Output = Result<()>> + Send;
    fn programs(this: Server, programs: bool) -> Server;
}

functions! {
    mod toolwire::cli;
    fn run(registry: Registry) -> impl Future<Output = ExitCode>;
}

functions! {
    mod toolwire::axum;
    fn callback<S>(registry: Registry, delivered: impl Fn(Pause) + Clone + Send + Sync + 'static)
        -> MethodRouter<S> where [S: Clone + Send + Sync + 'static];
}

functions! {
    mod toolwire::rig;
    fn tools(registry: &Registry) -> Result<Vec<DynamicTool>>;
    fn direct_tools(registry: &Registry, definitions: &[ToolDefinition])
        -> Result<Vec<DynamicTool>>;
    fn context(session: &Session) -> Result<ToolContext>;
}
