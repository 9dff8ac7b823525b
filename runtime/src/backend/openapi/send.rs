//! Sends a request: redirects, the retry after a 401, and the retries of a request that is safe to repeat.

use std::time::{Duration, Instant, SystemTime};

use reqwest::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{Method, Response, StatusCode};
use toolwire_spec::definition::{Placement, Plan};
use tracing::field::Empty;
use tracing::{Instrument, Span};

use super::{Request, response};
use crate::auth::Rejection;
use crate::backend::Call;
use crate::transport::{self, Follow, Hop, Outgoing};
use crate::{Output, Result};

const MOST_RETRIES: u32 = 2;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);

impl<'a> Request<'a> {
    pub async fn send(mut self, mut call: Call<'a>) -> Result<Output> {
        if ![Method::GET, Method::HEAD, Method::OPTIONS].contains(&self.outgoing.method) {
            call.retry_within = None;
        }
        let context = call.context;
        let mut sender =
            Sender { call, plan: self.plan, placement: self.placement, started: Instant::now(), retries: 0 };
        let mut response = transport::follow(&mut self.outgoing, Follow::WithinOrigin, &mut sender).await?;
        response::read(&mut response, self.plan, self.outgoing.url, &context.services().limits).await
    }
}

struct Sender<'a> {
    call: Call<'a>,
    plan: &'a Plan,
    placement: &'a Placement,
    started: Instant,
    retries: u32,
}

impl Hop for Sender<'_> {
    async fn send(&mut self, request: &Outgoing, redirects: usize) -> Result<Response> {
        loop {
            let span = self.span(request);
            let result = self.dispatch(request)?.instrument(span.clone()).await;
            match result.as_ref().map(Response::status) {
                Ok(status) if status.as_u16() < 400 => span.record("http.response.status_code", status.as_u16()),
                Ok(status) => {
                    span.record("http.response.status_code", status.as_u16()).record("error.type", status.as_str())
                }
                Err(error) => span.record("error.type", if error.is_timeout() { "timeout" } else { "transport" }),
            };
            drop(span);
            if let Some(wait) = self.wait_before_retry(&result) {
                self.retries += 1;
                tokio::time::sleep(wait).await;
                continue;
            }
            let response = result.map_err(|error| {
                self.call.sent.set(redirects > 0 || !error.is_connect());
                transport::failure(&error)
            })?;
            // After a redirect the first request has been acted on, so a sign-in must not lead to it being sent again.
            let may_repeat = redirects == 0 || request.method.as_str() == self.plan.method;
            if response.status() != StatusCode::UNAUTHORIZED || !may_repeat {
                return Ok(response);
            }
            let header =
                response.headers().get(WWW_AUTHENTICATE).and_then(|header| header.to_str().ok()).map(str::to_owned);
            self.call.sent.set(false);
            let rejection = Rejection { header, needs_scope: false };
            if !Box::pin(self.call.credential.renew(self.call.context, rejection)).await? {
                return Ok(response);
            }
        }
    }
}

impl Sender<'_> {
    /// OpenTelemetry's span for an HTTP client. It has the template in place of the URL, which may hold a token.
    fn span(&self, request: &Outgoing) -> Span {
        let (method, template) = (request.method.as_str(), self.plan.template().0);
        tracing::info_span!(
            "http_request",
            otel.name = %format_args!("{method} {template}"),
            otel.kind = "client",
            http.request.method = method,
            url.template = template,
            server.address = request.url.host_str(),
            server.port = request.url.port_or_known_default(),
            http.request.resend_count = Some(self.call.sent.attempts()).filter(|earlier| *earlier > 0),
            http.response.status_code = Empty,
            "error.type" = Empty,
            tenant = self.call.context.tenant(),
        )
    }

    fn dispatch(&self, request: &Outgoing) -> Result<impl Future<Output = reqwest::Result<Response>> + use<>> {
        let context = self.call.context;
        let client = context.services().clients.for_url(&request.url, context.url_policy())?;
        let (mut url, mut headers) = (request.url.clone(), request.headers.clone());
        self.call.credential.apply(context, self.placement, &mut url, &mut headers)?;
        let mut signed = reqwest::Request::new(request.method.clone(), url);
        (*signed.headers_mut(), *signed.body_mut()) = (headers, request.body.clone().map(Into::into));
        self.call.sent.attempt();
        Ok(client.execute(signed))
    }

    fn wait_before_retry(&self, result: &reqwest::Result<Response>) -> Option<Duration> {
        let limit = self.call.retry_within.filter(|_| self.retries < MOST_RETRIES)?;
        let backoff = FIRST_BACKOFF * 4_u32.pow(self.retries);
        let wait = match result {
            Ok(response) if matches!(response.status().as_u16(), 429 | 503) => retry_after(response).unwrap_or(backoff),
            Err(error) if !error.is_timeout() => backoff,
            _ => return None,
        };
        (self.started.elapsed().saturating_add(wait) < limit).then_some(wait)
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    text.parse().map(Duration::from_secs).ok().or_else(|| httpdate::parse_http_date(text).ok().map(until))
}
