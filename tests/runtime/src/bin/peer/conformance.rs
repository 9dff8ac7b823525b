//! The client that MCP's conformance suite drives. It uses only toolwire's public API.

use toolwire::auth::{McpOAuth, SigningKey};
use toolwire::{Auth, Connection, Outcome, Registry, Secret, Session, Value, json};
use toolwire_runtime_tests::browser::{CALLBACK, sign_in};
use toolwire_runtime_tests::calls::{call, with};

pub async fn run(url: &str) {
    let scenario = std::env::var("MCP_CONFORMANCE_SCENARIO").unwrap();
    let given: Value =
        std::env::var("MCP_CONFORMANCE_CONTEXT").map_or(Value::Null, |text| text.parse().unwrap());
    let mut connection = Connection::mcp(url)
        .description("The suite's server.")
        .elicitation(json!({}));
    if scenario.starts_with("auth/") {
        connection = connection.auth(Auth::mcp_oauth_with(settings(&scenario, &given)));
    }
    let registry = with(connection).callback_url(CALLBACK).build().unwrap();
    let session = registry.session("chat").user("u1");

    finish(&registry, &session, "api", json!({})).await;
    let tools = session.tools(&["*"]).await.unwrap_or_default();
    if let Some(calls) = given["toolCalls"].as_array() {
        for each in calls {
            let name = format!("api__{}", each["name"].as_str().unwrap());
            finish(&registry, &session, &name, each["arguments"].clone()).await;
        }
        return;
    }
    for tool in tools.iter().filter(|tool| tool.name != "api") {
        let required = tool.input_schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        let sample = |name: &str| match tool.input_schema["properties"][name]["type"].as_str() {
            Some("number" | "integer") => json!(2),
            Some("boolean") => json!(true),
            Some("object") => json!({}),
            _ => json!("text"),
        };
        finish(
            &registry,
            &session,
            &tool.name,
            required.map(|name| (name, sample(name))).collect(),
        )
        .await;
    }
}

fn settings(scenario: &str, given: &Value) -> McpOAuth {
    match (
        given["client_id"].as_str(),
        given["client_secret"].as_str().map(Secret::new),
    ) {
        (Some(id), None) if scenario.ends_with("client-credentials-jwt") => {
            let key = SigningKey::pem(Secret::new(given["private_key_pem"].as_str().unwrap()));
            McpOAuth::client_credentials_with_key(id, key)
        }
        (Some(id), Some(secret)) if scenario.contains("client-credentials") => {
            McpOAuth::client_credentials(id, secret)
        }
        (Some(id), secret) => McpOAuth::new().client(id, secret),
        // The suite compares the client's id with this text. Nothing fetches it.
        _ => McpOAuth::new()
            .client_metadata_url("https://conformance-test.local/client-metadata.json"),
    }
}

/// Makes the call, and signs in as often as it asks.
async fn finish(registry: &Registry, session: &Session, tool: &str, input: Value) {
    let mut outcome = call(session, tool, input).await;
    while let Outcome::Paused(pause) = &outcome {
        outcome = sign_in(registry, pause)
            .await
            .unwrap_or_else(Outcome::Failed);
    }
    println!("{tool}: {outcome:?}");
}
