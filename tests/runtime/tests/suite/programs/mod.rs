//! A model's programs.

mod bounds;
mod calls;
mod durable;
#[cfg(target_os = "linux")]
mod isolation;
mod language;

use toolwire::{ModelOutput, RegistryBuilder, Session};

use crate::prelude::*;

/// `list` has two pages of orders. `get` and `re-fund` echo their path, and answer with the status that an id of 400 to 599 is.
async fn shop() -> (Mock, Connection) {
    let server = Mock::start(|seen| {
        let status = seen
            .path()
            .split('/')
            .nth(2)
            .and_then(|id| id.parse().ok())
            .filter(|id| (400..600).contains(id));
        match (seen.path(), seen.query()) {
            ("/orders", "") => mock::json(
                200,
                json!({ "orders": [{ "id": 1 }, { "id": 2 }], "next_cursor": "b" }),
            ),
            ("/orders", _) => mock::json(200, json!({ "orders": [{ "id": u64::MAX }] })),
            (path, _) => mock::json(
                status.unwrap_or(200),
                json!({ "path": path, "token": seen.bearer() }),
            ),
        }
    })
    .await;
    let parameter =
        |name, place, kind| json!([{ "name": name, "in": place, "schema": { "type": kind } }]);
    let id = parameter("id", "path", "integer");
    let paths = json!({
        "/orders": { "get": { "operationId": "list", "parameters": parameter("cursor", "query", "string") } },
        "/orders/{id}": { "parameters": id, "get": { "operationId": "get" }, "post": { "operationId": "re-fund" } },
    });
    let connection = api(&server, paths);
    (server, connection)
}

fn running(connection: Connection) -> RegistryBuilder {
    with(connection).programs(ModelOutput::default())
}

fn program(code: &str) -> ToolCall {
    ToolCall::new("connection_run", json!({ "code": code }))
}

async fn run(session: &Session, code: &str) -> Outcome {
    session.call(program(code)).await
}

fn requests(server: &Mock) -> Vec<String> {
    server
        .seen()
        .iter()
        .map(|seen| format!("{} {}", seen.method, seen.path()))
        .collect()
}
