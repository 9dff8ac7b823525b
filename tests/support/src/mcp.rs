//! An MCP server of protocol version 2025-11-25 whose every answer a test can replace.

use serde_json::{Value, json};

use crate::mock::{self, Mock, Response, Seen, reply};

/// `deviate` gets each request and its JSON-RPC method first. By default there is one tool, `echo`, which gives its
/// arguments back, and each handshake gets a session of its own.
pub async fn server(
    deviate: impl Fn(&Seen, &str) -> Option<Response> + Send + Sync + 'static,
) -> Mock {
    Mock::start(move |seen| deviate(seen, &method(seen)).unwrap_or_else(|| usual(seen))).await
}

pub fn usual(seen: &Seen) -> Response {
    match method(seen).as_str() {
        _ if seen.method != "POST" => reply(405, &[], ""),
        "initialize" => {
            let mut response = result(seen, initialized());
            response.headers_mut().insert(
                "mcp-session-id",
                format!("s{}", seen.index).parse().unwrap(),
            );
            response
        }
        "tools/list" => result(seen, json!({ "tools": [tool("echo")] })),
        "tools/call" => result(
            seen,
            json!({ "content": [], "structuredContent": seen.json()["params"]["arguments"] }),
        ),
        _ if seen.json().get("id").is_none() || seen.json().get("method").is_none() => {
            reply(202, &[], "")
        }
        _ => error(200, &seen.json()["id"], -32601, "no such method"),
    }
}

/// The usual server behind MCP's standard authorization. A sign-in asks nothing, and its first token is due at once.
pub fn protected(seen: &Seen) -> Response {
    let at = |path: &str| format!("http://{}{path}", seen.header("host"));
    let query = |name: &str| {
        url::form_urlencoded::parse(seen.query().as_bytes())
            .find(|(key, _)| key == name)
            .unwrap()
            .1
    };
    let answer = match seen.path() {
        "/resource" => json!({ "resource": at("/mcp"), "authorization_servers": [at("")] }),
        "/.well-known/oauth-authorization-server" => json!({
            "issuer": at(""),
            "authorization_endpoint": at("/authorize"),
            "token_endpoint": at("/token"),
            "registration_endpoint": at("/register"),
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
        }),
        "/register" => {
            json!({ "client_id": "registered", "redirect_uris": seen.json()["redirect_uris"] })
        }
        "/authorize" => {
            return reply(
                302,
                &[(
                    "location",
                    &format!(
                        "{}?code=the-code&state={}",
                        query("redirect_uri"),
                        query("state")
                    ),
                )],
                "",
            );
        }
        "/token" if seen.field("code").is_some() => {
            json!({ "access_token": "first-token", "refresh_token": "refresh", "token_type": "bearer", "expires_in": 0 })
        }
        "/token" => {
            json!({ "access_token": "refreshed-token", "token_type": "bearer", "expires_in": 3600 })
        }
        "/mcp" if seen.bearer().ends_with("-token") => return usual(seen),
        "/mcp" => {
            return reply(
                401,
                &[(
                    "www-authenticate",
                    &format!("Bearer resource_metadata=\"{}\"", at("/resource")),
                )],
                "",
            );
        }
        _ => return reply(404, &[], ""),
    };
    mock::json(200, answer)
}

pub fn initialized() -> Value {
    json!({
        "protocolVersion": "2025-11-25",
        "capabilities": { "tools": { "listChanged": true } },
        "serverInfo": { "name": "mock", "version": "1" },
    })
}

/// A tool that takes an optional `text`.
pub fn tool(name: &str) -> Value {
    let schema = json!({ "type": "object", "properties": { "text": { "type": "string" } } });
    json!({ "name": name, "description": "Gives its arguments back.", "inputSchema": schema })
}

pub fn method(seen: &Seen) -> String {
    seen.json()["method"]
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

/// The requests with this JSON-RPC method.
pub fn requests(server: &Mock, name: &str) -> Vec<Seen> {
    server
        .seen()
        .into_iter()
        .filter(|seen| method(seen) == name)
        .collect()
}

pub fn message(seen: &Seen, result: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": seen.json()["id"], "result": result })
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

pub fn result(seen: &Seen, result: Value) -> Response {
    mock::json(200, message(seen, result))
}

pub fn error(status: u16, id: &Value, code: i64, message: &str) -> Response {
    mock::json(
        status,
        json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } }),
    )
}

pub fn event_stream(body: impl Into<axum::body::Body>) -> Response {
    reply(200, &[("content-type", "text/event-stream")], body)
}

pub fn events(messages: &[Value]) -> String {
    messages
        .iter()
        .map(|message| format!("data: {message}\n\n"))
        .collect()
}
