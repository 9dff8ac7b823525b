//! Sends a request: redirects, a new token after a refusal, and the retries of a request that is safe to repeat.

use std::sync::{Arc, Mutex};

use reqwest::header::WWW_AUTHENTICATE;
use reqwest::{Method, Response, StatusCode};
use toolwire_spec::definition::{Placement, Plan};
use tracing::field::Empty;
use tracing::{Instrument, Span};

use super::pace::Pace;
use super::{Request, response};
use crate::auth::Rejection;
use crate::backend::{Call, Sending};
use crate::context::Source;
use crate::transport::{self, Follow, Hop, Outgoing};
use crate::{ErrorKind, Result, middleware};

impl<'a> Request<'a> {
    pub fn send(self, call: Call<'a>) -> Sending<'a> {
        let retry = call.connection.settings.retry.unwrap_or_default();
        let is_write =
            ![Method::GET, Method::HEAD, Method::OPTIONS].contains(&self.outgoing.method);
        let may_retry = if is_write {
            retry.keyed_writes && self.is_keyed
        } else {
            !call.is_approved
        };
        let pace = Pace::new(if may_retry { retry.times } else { 0 }, is_write);
        let Self {
            plan,
            placement,
            mut outgoing,
            ..
        } = self;
        let mut sender = Sender {
            call,
            plan,
            placement,
            pace,
            may_have_run: false,
        };
        Box::pin(async move {
            let mut response =
                transport::follow(&mut outgoing, Follow::WithinOrigin, &mut sender).await?;
            let mut output = response::read(
                &mut response,
                &sender.call,
                sender.plan,
                &outgoing.url,
                sender.call.streams,
            )
            .await?;
            if sender.call.streams && response.status().is_success() {
                output.unread = Some(Arc::new(Mutex::new(Some(response))));
            }
            Ok(output)
        })
    }
}

struct Sender<'a> {
    call: Call<'a>,
    plan: &'a Plan,
    placement: Option<Placement>,
    pace: Pace,
    /// Whether the server may have acted on an earlier request of this call.
    may_have_run: bool,
}

impl Hop for Sender<'_> {
    async fn send(&mut self, request: &Outgoing, redirects: usize) -> Result<Response> {
        self.may_have_run |= redirects > 0;
        if redirects == 0 {
            self.pace.wait_for_service(&self.call, false).await?;
        }
        loop {
            let result = self.attempt(request).await;
            let can_go_again = request.streamed.as_ref().is_none_or(|body| body.is_whole());
            if !can_go_again {
                self.pace.retries = 0;
            }
            if self.pace.goes_again(&self.call, &result).await {
                self.may_have_run |=
                    self.call.sent.get() && !result.is_ok_and(|it| it.status().is_client_error());
                self.call.sent.set(self.may_have_run);
                continue;
            }
            let (is_refused, response) = match &self.call.connection.settings.refused_token {
                Some(rule) => Box::pin(self.judge(rule, result?, request)).await?,
                None => result
                    .map(|response| (response.status() == StatusCode::UNAUTHORIZED, response))?,
            };
            // After a redirect the first request has been acted on, so a sign-in must not lead to it being sent again.
            if !is_refused || (redirects > 0 && request.method.as_str() != self.plan.method) {
                return Ok(response);
            }
            let header = response
                .headers()
                .get(WWW_AUTHENTICATE)
                .and_then(|header| header.to_str().ok())
                .map(str::to_owned);
            self.call.sent.set(false);
            let rejection = Rejection {
                header,
                needs_scope: false,
                reply: String::new(),
            };
            let is_renewed =
                Box::pin(self.call.credential.renew(self.call.context, rejection)).await?;
            if !is_renewed {
                self.call
                    .credential
                    .report_refusal(self.call.context, self.placement.as_ref());
            }
            if !is_renewed || !can_go_again {
                return Ok(response);
            }
        }
    }
}

impl Sender<'_> {
    async fn attempt(&self, request: &Outgoing) -> Result<Response> {
        let (
            Call {
                connection,
                context,
                sent,
                middleware,
                ..
            },
            span,
        ) = (&self.call, self.span(request));
        let sending = {
            let mut signed = request.clone();
            self.call.credential.apply(
                context,
                self.placement.as_ref(),
                &mut signed.url,
                &mut signed.headers,
            )?;
            sent.attempt();
            middleware::send(
                context,
                middleware.as_ref().unwrap_or(&connection.middleware),
                signed,
            )
        };
        let (result, may_be_seen) = sending.instrument(span.clone()).await;
        sent.set(self.may_have_run || may_be_seen);
        match result.as_ref().map(Response::status) {
            Ok(status) if status.as_u16() < 400 => {
                span.record("http.response.status_code", status.as_u16())
            }
            Ok(status) => span
                .record("http.response.status_code", status.as_u16())
                .record("error.type", status.as_str()),
            Err(error) if error.kind() == ErrorKind::Timeout => {
                span.record("error.type", "timeout")
            }
            Err(_) => span.record("error.type", "transport"),
        };
        result
    }

    /// Asks the author's rule whether the response refuses the token. That uses up its body, so it gives another.
    async fn judge(
        &self,
        rule: &Source<bool>,
        mut response: Response,
        request: &Outgoing,
    ) -> Result<(bool, Response)> {
        let (status, headers) = (response.status(), response.headers().clone());
        let streams = self.call.streams && !response::is_small_json(&response);
        let output =
            response::read(&mut response, &self.call, self.plan, &request.url, streams).await?;
        if streams && status.is_success() {
            *response.headers_mut() = headers;
        } else {
            response =
                middleware::respond(status, headers, output.bytes().cloned().unwrap_or_default());
        }
        Ok((
            rule.get(&self.call.context.with_output(Arc::new(output.value)))
                .await?,
            response,
        ))
    }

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
}
