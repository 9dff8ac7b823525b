//! The client under rmcp's Streamable HTTP transport. It reads every reply itself, so that it can bound it, and fail a
//! request whose reply is unusable.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures_util::stream::{BoxStream, StreamExt};
use reqwest::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::SseRetryPolicy;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransportConfig,
    StreamableHttpPostResponse as PostResponse,
};
use sse_stream::Sse;
use toolwire_spec::definition::essence;
use toolwire_spec::json::to_bytes;

use super::failure::{Failure, HttpError};
use super::http::Http;
use super::incoming::{Bounds, Incoming, failed, no_reply, not_discovered, other_id, take_message};
use super::route::Route;
use crate::{ErrorKind, transport};

const MOST_AT_ONCE: usize = 256;
const SESSION: &str = "mcp-session-id";
const EVENT_STREAM: &str = "text/event-stream";
/// How many streams may be opened in a row, with no message on any, before each further one waits a second longer.
const FREE_STREAMS: u32 = 3;
const LONGEST_WAIT_SECONDS: u32 = 5;

type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;

#[derive(Clone)]
pub(super) struct Streamable {
    http: Http,
    /// How long to wait for an answer to `server/discover`.
    discovery_timeout: Duration,
    silent_streams: Arc<AtomicU32>,
}

pub(super) fn transport(
    http: &Http,
    discovery_timeout: Duration,
) -> StreamableHttpClientTransport<Streamable> {
    let mut config = StreamableHttpClientTransportConfig::with_uri("");
    config.max_concurrent_requests = MOST_AT_ONCE;
    config.retry_config = Arc::new(FewRetries);
    let client = Streamable {
        http: http.clone(),
        discovery_timeout,
        silent_streams: Arc::default(),
    };
    StreamableHttpClientTransport::with_client(client, config)
}

impl Streamable {
    /// `own` are the protocol's headers.
    fn route(
        &self,
        message: Option<&ClientJsonRpcMessage>,
        session: Option<&str>,
        own: Headers,
    ) -> Route {
        let mut route = self.http.route(message);
        for (name, value) in own {
            route.headers.entry(name).or_insert(value);
        }
        if let Some(Ok(id)) = session.map(HeaderValue::try_from) {
            route.headers.insert(SESSION, id);
        }
        route
    }

    async fn post(
        &self,
        message: &ClientJsonRpcMessage,
        session: Option<&str>,
        own: Headers,
    ) -> Result<PostResponse, HttpError> {
        let route = self.route(Some(message), session, own);
        let response = self
            .http
            .send(Method::POST, route, Some(to_bytes(message)))
            .await?;
        let status = response.status();
        if status == StatusCode::NOT_FOUND && session.is_some() {
            return Err(HttpError::SessionExpired);
        }
        let JsonRpcMessage::Request(request) = message else {
            self.http.accepted(response).await?;
            return Ok(PostResponse::Accepted);
        };
        if matches!(status.as_u16(), 202 | 204 | 403 | 429) {
            self.http.accepted(response).await?;
            return Ok(PostResponse::Accepted);
        }
        let new_session = response
            .headers()
            .get(SESSION)
            .and_then(|id| id.to_str().ok())
            .map(str::to_owned);
        if status.is_success() && media_type(&response) == EVENT_STREAM {
            let events = self.messages(response, Some(request.id.clone()));
            return Ok(PostResponse::Sse(events, new_session));
        }
        let reply = self
            .read_reply(response, &request.id, session.is_some())
            .await?;
        Ok(PostResponse::Json(
            as_reply_to(&request.id, reply),
            new_session,
        ))
    }

    /// The one message in a response that is no event stream.
    async fn read_reply(
        &self,
        mut response: Response,
        request: &RequestId,
        has_session: bool,
    ) -> Result<ServerJsonRpcMessage, HttpError> {
        let status = response.status();
        let bytes = transport::read(&mut response, self.http.bounds.bytes, |_| {}).await;
        let bytes = bytes.map_err(|error| Failure::Broken(error, Some(status.as_u16())))?;
        let text = || String::from_utf8_lossy(&bytes).into_owned();
        let reply = match Incoming::read(text(), self.http.bounds).await {
            Incoming::Message(message) => Some(*message),
            Incoming::Unreadable(_, error) if status.is_success() => {
                Some(failed(request.clone(), &error))
            }
            _ => None,
        };
        match reply {
            // Many servers answer an unknown session with 400, where the protocol says 404.
            Some(JsonRpcMessage::Error(refusal))
                if status == StatusCode::BAD_REQUEST
                    && has_session
                    && refusal.id.is_none()
                    && names_the_session(&refusal.error.message) =>
            {
                Err(HttpError::SessionExpired)
            }
            Some(reply @ JsonRpcMessage::Error(_)) => Ok(reply),
            Some(reply @ JsonRpcMessage::Response(_)) if status.is_success() => Ok(reply),
            _ if status.is_success() => Err(Failure::Broken(no_reply(), None).into()),
            _ => Err(self.http.status_failure(status, text()).into()),
        }
    }

    /// The response's events, with only messages that rmcp can read. `request` is the one that they answer, if known.
    fn messages(&self, response: Response, request: Option<RequestId>) -> Events {
        let reader = EventReader {
            bounds: self.http.bounds,
            request,
            silent_streams: self.silent_streams.clone(),
        };
        let events = transport::events(transport::chunks(response), reader.bounds.bytes);
        events.then(move |event| reader.clone().read(event)).boxed()
    }

    /// Asks for `server/discover`. Whatever an older server does with it comes out as a refusal of the method.
    async fn discover(
        &self,
        message: &ClientJsonRpcMessage,
        id: &RequestId,
        own: Headers,
    ) -> Result<PostResponse, HttpError> {
        let answer = async {
            match self.post(message, None, own).await {
                Ok(reply @ PostResponse::Json(..)) => Ok(Some(reply)),
                Ok(stream) => match stream.expect_initialized::<Failure>().await {
                    Ok((reply, session)) => Ok(Some(PostResponse::Json(reply, session))),
                    Err(_) => Ok(None),
                },
                Err(HttpError::Client(Failure::Broken(_, Some(400..=402 | 404..=428)))) => Ok(None),
                Err(error) => Err(error),
            }
        };
        let answer = tokio::time::timeout(self.discovery_timeout, answer)
            .await
            .unwrap_or(Ok(None))?;
        Ok(answer.unwrap_or_else(|| PostResponse::Json(not_discovered(id.clone()), None)))
    }
}

/// Readies the events of one stream for rmcp.
#[derive(Clone)]
struct EventReader {
    bounds: Bounds,
    /// The request that the stream answers, if that is known.
    request: Option<RequestId>,
    silent_streams: Arc<AtomicU32>,
}

impl EventReader {
    async fn read(self, event: crate::Result<Sse>) -> Result<Sse, sse_stream::Error> {
        let (mut event, incoming) = match event {
            Ok(mut event) => match take_message(&mut event) {
                Some(text) => (event, Incoming::read(text, self.bounds).await),
                None => return Ok(event),
            },
            Err(error) if error.kind() == ErrorKind::TooLarge => {
                (Sse::default(), Incoming::Unreadable(None, error))
            }
            Err(error) => return Err(sse_stream::Error::Body(Box::new(error))),
        };
        let message = match (incoming, self.request) {
            (Incoming::Message(message), Some(request)) => as_reply_to(&request, *message),
            (Incoming::Message(message), None) => *message,
            (Incoming::Unreadable(_, error), Some(id))
            | (Incoming::Unreadable(Some(id), error), None) => failed(id, &error),
            (Incoming::Suspect, Some(id)) => failed(id, &no_reply()),
            _ => return Ok(event),
        };
        self.silent_streams.store(0, Ordering::Relaxed);
        // It goes through a value, as a second serialiser for all of rmcp's types takes long to compile.
        event.data = serde_json::to_value(&message)
            .ok()
            .map(|message| message.to_string());
        Ok(event)
    }
}

impl StreamableHttpClient for Streamable {
    type Error = Failure;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        own: Headers,
    ) -> Result<PostResponse, HttpError> {
        match &message {
            JsonRpcMessage::Request(request)
                if matches!(request.request, ClientRequest::DiscoverRequest(_)) =>
            {
                self.discover(&message, &request.id, own).await
            }
            _ => self.post(&message, session.as_deref(), own).await,
        }
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        own: Headers,
    ) -> Result<(), HttpError> {
        self.http
            .send(Method::DELETE, self.route(None, Some(&session), own), None)
            .await?;
        Ok(())
    }

    async fn get_stream(
        &self,
        _: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        mut own: Headers,
    ) -> Result<Events, HttpError> {
        let earlier = self.silent_streams.fetch_add(1, Ordering::Relaxed);
        let wait = earlier
            .saturating_sub(FREE_STREAMS)
            .min(LONGEST_WAIT_SECONDS);
        tokio::time::sleep(Duration::from_secs(wait.into())).await;
        if let Some(Ok(id)) = last_event.map(HeaderValue::try_from) {
            own.insert(HeaderName::from_static("last-event-id"), id);
        }
        let response = self
            .http
            .send(Method::GET, self.route(None, session.as_deref(), own), None)
            .await?;
        match response.status() {
            StatusCode::METHOD_NOT_ALLOWED => Err(HttpError::ServerDoesNotSupportSse),
            StatusCode::NOT_FOUND if session.is_some() => Err(HttpError::SessionExpired),
            status if status.is_success() && media_type(&response) != EVENT_STREAM => {
                Err(HttpError::ServerDoesNotSupportSse)
            }
            _ => Ok(self.messages(self.http.accepted(response).await?, None)),
        }
    }
}

/// Whether a refusal is about the protocol's session, in the words of the SDKs, and not about one of the server's own.
fn names_the_session(message: &str) -> bool {
    const PHRASES: [&str; 5] = [
        "sessionid",
        "sessionnotfound",
        "unknownsession",
        "validsession",
        "mcpsession",
    ];
    let letters: String = message
        .to_lowercase()
        .chars()
        .filter(char::is_ascii_alphabetic)
        .collect();
    PHRASES.iter().any(|phrase| letters.contains(phrase))
}

fn media_type(response: &Response) -> String {
    essence(
        response
            .headers()
            .get(CONTENT_TYPE)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default(),
    )
}

/// A message that came in answer to one request. An error is that request's, whichever id it has.
fn as_reply_to(request: &RequestId, mut message: ServerJsonRpcMessage) -> ServerJsonRpcMessage {
    match &mut message {
        JsonRpcMessage::Error(refusal) => refusal.id = Some(request.clone()),
        JsonRpcMessage::Response(reply) if reply.id.to_string() != request.to_string() => {
            return failed(request.clone(), &other_id());
        }
        _ => {}
    }
    message
}

/// A stream that broke is resumed a few times. rmcp's default would go on while its caller waits for a dead server.
#[derive(Debug)]
struct FewRetries;

impl SseRetryPolicy for FewRetries {
    fn retry(&self, earlier: usize) -> Option<Duration> {
        [100, 400, 1_000]
            .get(earlier)
            .copied()
            .map(Duration::from_millis)
    }
}
