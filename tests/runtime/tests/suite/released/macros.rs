//! Every macro and attribute key, and what the macros and the build give a program. The generated types themselves are
//! pinned in `build-support/tests/released.rs`.

use toolwire_runtime_tests::connections;

use super::*;

#[toolwire::connection(
    spec = "openapi.json",
    description = "Every key of an OpenAPI connection.",
    operations(allow = ["a"]),
    rename("a" = "b"),
    base_url = "https://api.example.com",
    auth = Auth::env("TOKEN"),
    headers("X-Key" = Secret::env("KEY")),
    approval = Approval::writes(),
    provided_arguments(org = |context| context.tenant().to_owned(), "body.owner" = 1),
    undeclared_arguments = "error",
    to_model_output = ModelOutput::offload(),
    instance_key = "account",
    timeout = Duration::ZERO,
    private_network = true,
)]
mod from_file {
    use super::*;
}

#[toolwire::connection(
    spec_inline = "{}",
    description = "The other forms.",
    operations(block = ["a"]),
    headers = toolwire::Headers::new(),
    undeclared_arguments = "warn",
)]
mod inline {}

#[toolwire::connection(spec_value = "name", description = "From the build script.")]
mod from_value {}

#[toolwire::connection(
    url = "https://mcp.example.com",
    description = "Every key of a remote server.",
    tools(allow = ["a"]),
    rename("a" = "b"),
    auth = Auth::mcp_oauth(),
    headers("X-Key" = "plain"),
    approval = Approval::once(),
    provided_arguments(org = "acme"),
    undeclared_arguments = "add",
    to_model_output = |context| context.output().clone(),
    instance_key = "account",
    timeout = Duration::ZERO,
    private_network = false,
    protocol_version_discovery = false,
    forward_principal = true,
    refuse_drift = true,
    elicitation = json!({}),
)]
mod remote {
    use super::*;
}

#[toolwire::connection(
    command = ["node", "server.js"],
    description = "Every key of a child process.",
    tools(block = ["a"]),
    rename("a" = "b"),
    env("KEY" = Secret::env("KEY")),
    approval = Approval::always(),
    provided_arguments(org = "acme"),
    undeclared_arguments = "accept",
    to_model_output = ModelOutput::offload(),
    instance_key = "account",
    timeout = Duration::ZERO,
    protocol_version_discovery = false,
    refuse_drift = true,
    elicitation = json!({}),
)]
mod child {
    use super::*;
}

#[toolwire::connection(
    spec = "openapi.json",
    description = "The keys for correcting a document, and for sending.",
    overlay = "api.overlay.yaml",
    describe("a" = "What the tool does."),
    unchecked_bodies = ["a", "b*"],
    base_url = |context| format!("https://{}.example.com", context.tenant()),
    provided_arguments(key = "a"),
    secret_arguments = ["key"],
    middleware = AwsSigV4::new("s3", "eu-west-1", AwsCredentials::from_env()),
    refused_token = |context| context.output()["body"]["error"] == "invalid_auth",
    max_concurrent = 8,
    retry = Retry::times(3).keyed_writes(),
    idempotency_key = "Idempotency-Key",
    to_model_output = ModelOutput::compact().select("a*", ["id"]).offload_above(20_000),
)]
mod sending {
    use super::*;
}

#[toolwire::connection(
    url = |context| format!("https://{}.example.com/mcp", context.tenant()),
    description = "The further keys of a remote server.",
    overlay = ["a.overlay.yaml", "b.overlay.yaml"],
    describe("a" = "What the tool does."),
    provided_arguments(key = "a"),
    secret_arguments = ["key"],
    middleware = pass,
    max_concurrent = 8,
    client_scope = ClientScope::Tenant,
)]
mod per_tenant {
    use super::*;

    async fn pass(
        _: Context,
        request: middleware::Request,
        next: Next,
    ) -> Result<reqwest::Response> {
        next.run(request).await
    }
}

#[toolwire::connection(dynamic = |_| toolwire::Connections::default(), replaces = ["remote"])]
mod replacing {}

#[toolwire::connection(dynamic = |_| toolwire::Connections::default(), private_network = true)]
mod resolved {}

#[toolwire::tool(
    description = "Every key of a local tool.",
    approval = Approval::never(),
    to_model_output = ModelOutput::offload(),
    timeout = Duration::ZERO,
    read_only = true,
)]
async fn count_up(_context: Context, start: i64, step: Option<i64>) -> Result<i64> {
    Ok(start + step.unwrap_or(1))
}

fn local_tool(
    CountUp { start, step }: CountUp,
) -> (i64, Option<i64>, LocalTool, impl Tool<Output = i64>) {
    (start, step, CountUp::tool(), CountUp { start, step })
}

fn gathered() -> [RegistryBuilder; 2] {
    [
        toolwire::registry![remote, child, self::resolved],
        connections::registry(),
    ]
}

fn mounted() -> Connection {
    connections::awkward::connection()
}

/// A struct, a string enum and a union.
fn generated(order: &connections::awkward::types::ListBooksOrder) -> &str {
    fn implements<
        T: Clone + Debug + PartialEq + Serialize + DeserializeOwned + JsonSchema + Send + Sync,
    >() {
    }
    implements::<connections::awkward::ListBooks>();
    implements::<connections::awkward::types::ListBooksOrder>();
    implements::<connections::awkward::types::Media>();
    order.as_str()
}

/// With the `testing` feature, the `pub` items of a connection's file.
async fn from_the_file(context: Context) -> Result<String> {
    connections::awkward::file::organisation(context).await
}
