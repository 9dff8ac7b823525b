//! Short ways to set a connection up, call it, and unwrap how the call ended.

use std::sync::{Arc, Mutex};

use toolwire::{
    Connection, Document, Error, Event, Outcome, Pause, Registry, RegistryBuilder, Session,
    ToolCall, Value, json,
};
use toolwire_testing::mock::Mock;

/// A connection to the operations in `paths`.
pub fn api(server: &Mock, paths: Value) -> Connection {
    document(server, json!({ "openapi": "3.1.0", "paths": paths }))
}

pub fn document(server: &Mock, document: Value) -> Connection {
    Connection::openapi(Document::text(document.to_string()))
        .description("An API.")
        .base_url(&server.url)
}

/// A connection with `read`, which is a GET, and `write`, a POST. Both take an optional `org` and `text`.
pub fn notes(url: &str) -> Connection {
    let parameters = ["org", "text"]
        .map(|name| json!({ "name": name, "in": "query", "schema": { "type": "string" } }));
    let item = json!({ "parameters": parameters, "get": { "operationId": "read" }, "post": { "operationId": "write" } });
    let document = json!({ "openapi": "3.1.0", "paths": { "/notes": item } });
    Connection::openapi(Document::text(document.to_string()))
        .description("Notes.")
        .base_url(url)
}

pub fn remote(server: &Mock) -> Connection {
    Connection::mcp(format!("{}/mcp", server.url)).description("A server.")
}

/// A builder that holds the connection as `api`.
pub fn with(connection: Connection) -> RegistryBuilder {
    Registry::builder().connection("api", connection)
}

/// The session `chat` of the user `u1`, over the connection `api`.
#[track_caller]
pub fn session(connection: Connection) -> Session {
    session_of(with(connection))
}

#[track_caller]
pub fn session_of(builder: RegistryBuilder) -> Session {
    builder.build().unwrap().session("chat").user("u1")
}

pub async fn call(session: &Session, tool: &str, input: Value) -> Outcome {
    session.call(ToolCall::new(tool, input)).await
}

pub async fn read(session: &Session) -> Outcome {
    call(session, "api__read", json!({})).await
}

pub async fn write(session: &Session) -> Outcome {
    call(session, "api__write", json!({ "text": "hi" })).await
}

pub trait Ended {
    fn done(self) -> Value;
    fn failed(self) -> Error;
    fn paused(self) -> Pause;
}

impl Ended for Outcome {
    #[track_caller]
    fn done(self) -> Value {
        let Self::Done(output) = self else {
            panic!("not done: {self:?}")
        };
        output.into_value()
    }

    #[track_caller]
    fn failed(self) -> Error {
        let Self::Failed(error) = self else {
            panic!("not failed: {self:?}")
        };
        error
    }

    #[track_caller]
    fn paused(self) -> Pause {
        let Self::Paused(pause) = self else {
            panic!("not paused: {self:?}")
        };
        pause
    }
}

/// A registry's events.
#[derive(Clone, Default)]
pub struct Events(Arc<Mutex<Vec<Event>>>);

impl Events {
    pub fn watch(&self, builder: RegistryBuilder) -> RegistryBuilder {
        let events = self.0.clone();
        builder.on_event(move |event| events.lock().unwrap().push(event.clone()))
    }

    pub fn all(&self) -> Vec<Event> {
        self.0.lock().unwrap().clone()
    }

    /// Each event's type, with its resolution or error.
    pub fn outline(&self) -> Vec<String> {
        let words = |event: Value| {
            ["type", "resolution", "error"]
                .iter()
                .filter_map(|key| event[key].as_str())
                .collect::<Vec<_>>()
                .join(" ")
        };
        self.all().iter().map(|event| words(json!(event))).collect()
    }
}
