//! The HTTP client under rmcp's Streamable HTTP transport, which gives each request its own token and headers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::stream::BoxStream;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, GetExtensions, JsonRpcMessage};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::SseRetryPolicy;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpPostResponse, StreamableHttpResponseLimits,
};
use sse_stream::Sse;

use super::failure::HttpError;
use super::route::Route;
use crate::base::lock;

const MOST_AT_ONCE: usize = 256;

type Headers = HashMap<HeaderName, HeaderValue>;
pub(super) type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;

#[derive(Clone)]
pub(super) struct Http {
    pub client: reqwest::Client,
    /// For requests that belong to no call, such as the handshake. It never holds an approver's header.
    pub standing: Arc<Mutex<Route>>,
    pub most_bytes: usize,
}

impl Http {
    pub fn transport(&self) -> StreamableHttpClientTransport<Self> {
        let mut config = StreamableHttpClientTransportConfig::with_uri(lock(&self.standing).url.as_str());
        (config.max_json_response_size, config.max_sse_event_size) = (self.most_bytes, self.most_bytes);
        (config.max_concurrent_requests, config.retry_config) = (MOST_AT_ONCE, Arc::new(FewRetries));
        StreamableHttpClientTransport::with_client(self.clone(), config)
    }

    /// The message's own route, or else the standing one.
    pub fn route(&self, message: Option<&ClientJsonRpcMessage>) -> Route {
        let own = match message {
            Some(JsonRpcMessage::Request(request)) => request.request.extensions().get::<Route>().cloned(),
            _ => None,
        };
        own.unwrap_or_else(|| lock(&self.standing).clone())
    }

    fn addressed(&self, message: Option<&ClientJsonRpcMessage>, mut headers: Headers) -> (Arc<str>, Headers) {
        let route = self.route(message);
        headers.extend(route.headers.iter().map(|(name, value)| (name.clone(), value.clone())));
        (route.url.as_str().into(), headers)
    }
}

impl StreamableHttpClient for Http {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        self.post_message_with_response_limits(uri, message, session, token, headers, Default::default()).await
    }

    async fn post_message_with_response_limits(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
        limits: StreamableHttpResponseLimits,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let (uri, headers) = self.addressed(Some(&message), headers);
        let id = if let JsonRpcMessage::Request(request) = &message { Some(request.id.clone()) } else { None };
        let had_session = session.is_some();
        let mut response =
            self.client.post_message_with_response_limits(uri, message, session, token, headers, limits).await?;
        // An error that names no request would leave its caller waiting.
        if let (StreamableHttpPostResponse::Json(JsonRpcMessage::Error(refusal), _), Some(id)) = (&mut response, id)
            && refusal.id.is_none()
        {
            // Many servers answer an unknown session with 400, where the protocol says 404.
            if had_session && refusal.error.message.to_lowercase().contains("session") {
                return Err(HttpError::SessionExpired);
            }
            refusal.id = Some(id);
        }
        Ok(response)
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        let (uri, headers) = self.addressed(None, headers);
        self.client.delete_session(uri, session, token, headers).await.map_err(without_url)
    }

    async fn get_stream(
        &self,
        _: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Events, HttpError> {
        let (uri, headers) = self.addressed(None, headers);
        self.client
            .get_stream_with_max_sse_event_size(uri, session, last_event, token, headers, self.most_bytes)
            .await
            .map_err(without_url)
    }
}

/// rmcp logs these errors, and a URL may hold a token.
fn without_url(error: HttpError) -> HttpError {
    if let HttpError::Client(error) = error { HttpError::Client(error.without_url()) } else { error }
}

/// A stream that broke is resumed a few times. rmcp's default would go on while its caller waits for a dead server.
#[derive(Debug)]
struct FewRetries;

impl SseRetryPolicy for FewRetries {
    fn retry(&self, earlier: usize) -> Option<Duration> {
        [100, 400, 1_000].get(earlier).copied().map(Duration::from_millis)
    }
}
