//! An HTTP server on loopback that records its requests.

use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::http::HeaderMap;
pub use axum::response::Response;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::AbortHandle;

/// One request.
#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub method: String,
    /// The path and query as they were sent.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// How many requests came before it.
    pub index: usize,
}

impl Seen {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    pub fn query(&self) -> &str {
        self.target.split_once('?').map_or("", |(_, query)| query)
    }

    /// The header's value, which is empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| std::str::from_utf8(value.as_bytes()).unwrap())
    }

    pub fn bearer(&self) -> &str {
        self.header("authorization").trim_start_matches("Bearer ")
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// A field of the form in the body.
    pub fn field(&self, name: &str) -> Option<String> {
        url::form_urlencoded::parse(&self.body)
            .find(|(known, _)| known == name)
            .map(|(_, value)| value.into_owned())
    }
}

/// It stops listening when it is dropped.
pub struct Mock {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    task: AbortHandle,
}

impl Mock {
    /// Answers `{}` to everything.
    pub async fn ok() -> Self {
        Self::start(|_| json(200, serde_json::json!({}))).await
    }

    pub async fn start(answer: impl Fn(&Seen) -> Response + Send + Sync + 'static) -> Self {
        Self::start_async(move |seen| std::future::ready(answer(&seen))).await
    }

    pub async fn start_async<Later>(answer: impl Fn(Seen) -> Later + Send + Sync + 'static) -> Self
    where
        Later: Future<Output = Response> + Send + 'static,
    {
        let (seen, answer) = (Arc::new(Mutex::new(Vec::new())), Arc::new(answer));
        let log = seen.clone();
        let handle = move |request: Request| async move {
            let (parts, body) = request.into_parts();
            let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
            let (method, target) = (parts.method.to_string(), parts.uri.to_string());
            let request = {
                let mut log = log.lock().unwrap();
                let request = Seen {
                    method,
                    target,
                    headers: parts.headers,
                    body,
                    index: log.len(),
                };
                log.push(request.clone());
                request
            };
            answer(request).await
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let task =
            tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handle)).into_future());
        Self {
            url,
            seen,
            task: task.abort_handle(),
        }
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.seen.lock().unwrap().len()
    }

    #[track_caller]
    pub fn last(&self) -> Seen {
        self.seen
            .lock()
            .unwrap()
            .last()
            .cloned()
            .expect("no request came")
    }

    /// The requests so far, which are then forgotten.
    pub fn take(&self) -> Vec<Seen> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub fn reply(status: u16, headers: &[(&str, &str)], body: impl Into<Body>) -> Response {
    let builder = headers
        .iter()
        .fold(Response::builder(), |builder, (name, value)| {
            builder.header(*name, *value)
        });
    builder.status(status).body(body.into()).unwrap()
}

pub fn json(status: u16, body: Value) -> Response {
    reply(
        status,
        &[("content-type", "application/json")],
        body.to_string(),
    )
}

/// A body that starts with these bytes and never ends.
pub fn stalled(start: impl Into<Bytes>) -> Body {
    use futures_util::{StreamExt, stream};
    Body::from_stream(
        stream::iter([Ok::<_, std::io::Error>(start.into())]).chain(stream::pending()),
    )
}
