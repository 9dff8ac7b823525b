//! The HTTP requests of both remote transports. Each has its own token and headers.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE};
use reqwest::{Method, Response, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, GetExtensions, JsonRpcMessage};
use tracing::Instrument;

use super::failure::{Failure, shortened};
use super::handler::Handler;
use super::incoming::Bounds;
use super::route::Route;
use crate::auth::Rejection;
use crate::base::lock;
use crate::middleware::{self, Chain};
use crate::transport::{self, Follow, Hop, Outgoing};
use crate::{Context, Result};

/// How much of an error page is read.
const ERROR_BYTES: usize = 64 << 10;
const ERROR_TIME: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Http {
    pub client: transport::ServiceClient,
    /// For requests that belong to no call, such as the handshake. It never holds an approver's header.
    pub standing: Arc<Mutex<Route>>,
    pub bounds: Bounds,
    pub handler: Handler,
}

impl Http {
    /// The message's own route, or else the standing one.
    pub fn route(&self, message: Option<&ClientJsonRpcMessage>) -> Route {
        let own = match message {
            Some(JsonRpcMessage::Request(request)) => {
                request.request.extensions().get::<Route>().cloned()
            }
            _ => None,
        };
        own.unwrap_or_else(|| lock(&self.standing).clone())
    }

    /// Sends a request, with `json` as its body. A refusal of the credential is an error, and any other status is not.
    pub async fn send(
        &self,
        method: Method,
        route: Route,
        json: Option<Vec<u8>>,
    ) -> Result<Response, Failure> {
        let Route {
            url,
            mut headers,
            hook,
            span,
        } = route;
        headers.insert(
            ACCEPT,
            HeaderValue::from_static("text/event-stream, application/json"),
        );
        if json.is_some() {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        let mut request = Outgoing::new(method, url, headers, json.map(Into::into));
        let mut hop = Sender {
            http: self,
            hook,
            has_connected: false,
        };
        let sending = transport::follow(&mut request, Follow::KeepingMethod, &mut hop);
        let mut response = match sending.instrument(span).await {
            Ok(response) => response,
            Err(error) if hop.has_connected => return Err(Failure::Broken(error, None)),
            Err(error) => return Err(Failure::Unreached(error)),
        };
        let header = response
            .headers()
            .get(WWW_AUTHENTICATE)
            .and_then(|header| header.to_str().ok())
            .map(str::to_owned);
        let needs_scope = match response.status() {
            StatusCode::UNAUTHORIZED => header
                .as_ref()
                .is_some_and(|header| header.contains("insufficient_scope")),
            StatusCode::FORBIDDEN if header.is_some() => true,
            _ => return Ok(response),
        };
        let page = tokio::time::timeout(ERROR_TIME, read_error_page(&mut response)).await;
        let mut reply = page.unwrap_or_default();
        self.handler.mask_text(&mut reply);
        Err(Failure::Rejected(Rejection {
            header,
            needs_scope,
            reply: shortened(&reply, 200),
        }))
    }

    /// The response, if its status is 2xx.
    pub async fn accepted(&self, mut response: Response) -> Result<Response, Failure> {
        if response.status().is_success() {
            return Ok(response);
        }
        if response.status() == StatusCode::TOO_MANY_REQUESTS {
            let seconds = response
                .headers()
                .get(reqwest::header::RETRY_AFTER)
                .and_then(|wait| wait.to_str().ok()?.parse().ok());
            return Err(Failure::rate_limited(seconds));
        }
        let page = read_error_page(&mut response).await;
        Err(self.status_failure(response.status(), page))
    }

    /// rmcp logs a transport's errors, so the page is masked here.
    pub fn status_failure(&self, status: StatusCode, mut page: String) -> Failure {
        self.handler.mask_text(&mut page);
        Failure::status(status.as_u16(), &page)
    }
}

/// The text of an error's body, which is empty if it cannot be read.
async fn read_error_page(response: &mut Response) -> String {
    let bytes = transport::read(response, ERROR_BYTES, |_| {})
        .await
        .unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

struct Sender<'a> {
    http: &'a Http,
    hook: Option<(Chain, Context)>,
    has_connected: bool,
}

impl Hop for Sender<'_> {
    async fn send(&mut self, request: &Outgoing, _: usize) -> Result<Response> {
        if let Some((chain, context)) = &self.hook {
            let (result, may_be_seen) = middleware::send(context, chain, request.clone()).await;
            // What the middleware has added may be echoed to a request that is not a call's.
            let mask = context.mask().clone();
            lock(&self.http.handler.newest).extend(mask);
            self.has_connected = may_be_seen;
            return result;
        }
        let sent = self
            .http
            .client
            .execute(request.clone().into_reqwest()?)
            .await;
        self.has_connected = !sent.as_ref().is_err_and(reqwest::Error::is_connect);
        sent.map_err(|error| transport::failure(&error))
    }
}
