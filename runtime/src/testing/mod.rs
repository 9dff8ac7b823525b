//! Tests an agent with no socket and no credential. Turn the `testing` feature on in `[dev-dependencies]`.
//!
//! [`Fakes`] answers in the place of every service, and all else runs as usual: validation, approvals, provided
//! arguments, retries, masking, events, and the middleware of an OpenAPI connection.
//!
//! ```
//! # #[cfg(feature = "documents")]
//! # tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
//! use toolwire::testing::{Fakes, Reply};
//! use toolwire::{Auth, Connection, Document, Registry, ToolCall, json};
//!
//! let document = json!({ "openapi": "3.1.0", "paths": { "/notes": { "get": { "operationId": "list" } } } });
//! let notes = Connection::openapi(Document::value(document)).description("Notes.").auth(Auth::env("NOTES_TOKEN"));
//!
//! let fakes = Fakes::new();
//! fakes.stub("notes__list", [Reply::error(404, json!({ "message": "none yet" })), Reply::ok(["Buy milk"])]);
//! let session = Registry::builder().connection("notes", notes).fakes(&fakes).build().unwrap().session("test");
//!
//! let list = || session.call(ToolCall::new("notes__list", json!({})));
//! assert_eq!(list().await.to_model()["status"], 404);
//! assert_eq!(list().await.to_model()["body"], json!(["Buy milk"]));
//! assert_eq!(fakes.requests()[0].path, "/notes");
//! # });
//! ```

mod backend;
mod context;
mod fakes;
mod made_up;
mod recorded;
mod recording;
mod reply;
mod request;
mod scrubber;
mod secret_names;
mod store;

use std::time::Duration;

pub use context::ContextBuilder;
pub use fakes::Fakes;
pub use reply::Reply;
pub use request::Request;

use crate::Response;

/// Moves the clock forward by which pauses, tokens, grants and stored values expire. Timeouts and waits go by Tokio's.
///
/// It moves for the Tokio runtime that calls this, which is one `#[tokio::test]`.
///
/// ```
/// # async fn example() {
/// toolwire::testing::advance_clock(std::time::Duration::from_secs(8 * 24 * 60 * 60)).await;
/// # }
/// ```
pub async fn advance_clock(by: Duration) {
    crate::base::moved_clock::advance(by);
}

/// A typed response with no headers, to test a function that takes one.
///
/// ```
/// let response = toolwire::testing::response(404, toolwire::json!({ "message": "Not Found" }));
/// let error = toolwire::RunError::Status(Box::new(response));
/// ```
pub fn response<T>(status: u16, body: T) -> Response<T> {
    Response {
        tool: String::new(),
        operation: None,
        status,
        headers: Default::default(),
        body,
        bytes: Default::default(),
    }
}
