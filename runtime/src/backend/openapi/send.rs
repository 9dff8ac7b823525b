//! Sends a request: redirects, a new token after a refusal, and the retries of a request that is safe to repeat.

use std::sync::Arc;

use futures_util::StreamExt;
use reqwest::header::WWW_AUTHENTICATE;
use reqwest::{Response, StatusCode};
use toolwire_spec::definition::{Placement, Plan};
use tracing::field::Empty;
use tracing::{Instrument, Span};

use super::pace::Pace;
use super::waits::is_rate_limit;
use super::{Request, response};
use crate::auth::Rejection;
use crate::backend::sent::Attempt;
use crate::backend::{Call, Sending};
use crate::base::{Reply, UnreadBody};
use crate::context::Source;
use crate::transport::{self, Follow, Hop, Outgoing};
use crate::{Effect, ErrorKind, Result, middleware};

impl<'a> Request<'a> {
    pub fn send(self, call: Call<'a>) -> Sending<'a> {
        let retry = call.connection.settings.retry.unwrap_or_default();
        let is_write = call.tool.definition.effect() != Effect::Read;
        let may_retry = if is_write {
            retry.keyed_writes && self.is_keyed
        } else {
            !call.is_approved
        };
        let retries = if may_retry { retry.times } else { 0 };
        let sender = Sender {
            call,
            plan: self.plan,
            placement: self.placement,
            pace: Pace::new(retries, is_write),
            answered: Vec::new(),
        };
        Box::pin(sender.run(self.outgoing))
    }
}

struct Sender<'a> {
    call: Call<'a>,
    plan: &'a Plan,
    placement: Option<Placement>,
    pace: Pace,
    /// The requests of this chain of redirects that have a response, and of which it is still open what they did.
    answered: Vec<Attempt<'a>>,
}

impl Hop for Sender<'_> {
    async fn send(&mut self, request: &Outgoing, redirects: usize) -> Result<Response> {
        if redirects == 0 {
            self.pace.wait_for_service(&self.call, false).await?;
        }
        loop {
            let response = self.send_with_retries(request).await?;
            let (is_refused, response) = match &self.call.connection.settings.refused_token {
                Some(rule) => Box::pin(self.judge(rule, response, request)).await?,
                None => (response.status() == StatusCode::UNAUTHORIZED, response),
            };
            // A redirect that changes the method follows a request that the server has acted on.
            let was_acted_on = request.method.as_str() != self.plan.method && redirects > 0;
            if !is_refused || was_acted_on {
                return Ok(response);
            }
            for attempt in self.answered.drain(..) {
                attempt.did_nothing();
            }
            if !Box::pin(self.renew(&response)).await? || !can_be_sent_again(request) {
                return Ok(response);
            }
        }
    }
}

/// A body that was read while it was sent is gone.
fn can_be_sent_again(request: &Outgoing) -> bool {
    request.streamed.as_ref().is_none_or(|body| body.is_whole())
}

impl Sender<'_> {
    async fn run(mut self, mut request: Outgoing) -> Result<Reply> {
        let mut response = transport::follow(&mut request, Follow::WithinOrigin, &mut self).await?;
        let streams = self.call.streams;
        let mut reply =
            response::read(&mut response, &self.call, self.plan, &request.url, streams).await?;
        for attempt in self.answered {
            attempt.answered();
        }
        if streams && reply.is_success() {
            reply.unread = Some(UnreadBody::new(transport::chunks(response).boxed()));
        }
        Ok(Reply::Http(Box::new(reply)))
    }

    async fn send_with_retries(&mut self, request: &Outgoing) -> Result<Response> {
        loop {
            let result = self.send_once(request).await;
            if !can_be_sent_again(request) {
                self.pace.retries = 0;
            }
            // A rate limit is a refusal. That is noted before the wait, which the call's deadline may cut short.
            let is_limited = result
                .as_ref()
                .is_ok_and(|response| is_rate_limit(response.status(), response.headers()));
            if is_limited && let Some(attempt) = self.answered.pop() {
                attempt.did_nothing();
            }
            if !self.pace.goes_again(&self.call, &result).await {
                return result;
            }
            if result.is_ok()
                && !is_limited
                && let Some(attempt) = self.answered.pop()
            {
                attempt.may_have_run();
            }
        }
    }

    async fn send_once(&mut self, request: &Outgoing) -> Result<Response> {
        let Call {
            connection,
            context,
            sent,
            ..
        } = self.call;
        let mut signed = request.clone();
        self.call.credential.apply(
            context,
            self.placement.as_ref(),
            &mut signed.url,
            &mut signed.headers,
        )?;

        let span = self.span(request);
        let chain = self
            .call
            .middleware
            .as_ref()
            .unwrap_or(&connection.middleware);
        let attempt = sent.attempt();
        let (result, may_be_seen) = middleware::send(context, chain, signed)
            .instrument(span.clone())
            .await;
        match &result {
            Ok(_) => self.answered.push(attempt),
            Err(_) if may_be_seen => attempt.may_have_run(),
            Err(_) => attempt.did_nothing(),
        }
        record_end(&span, &result);
        result
    }

    /// Asks the author's rule whether the response refuses the token. That uses up its body, so it gives another.
    async fn judge(
        &self,
        rule: &Source<bool>,
        mut response: Response,
        request: &Outgoing,
    ) -> Result<(bool, Response)> {
        let status = response.status();
        let headers = response.headers().clone();
        let streams = self.call.streams && !response::is_small_json(&response);
        let reply =
            response::read(&mut response, &self.call, self.plan, &request.url, streams).await?;
        if streams && status.is_success() {
            *response.headers_mut() = headers;
        } else {
            response = middleware::respond(status, headers, reply.raw.clone());
        }
        let shown = Reply::Http(Box::new(reply)).into_shown().into_json();
        let is_refused = rule
            .get(&self.call.context.with_output(Arc::new(shown)))
            .await?;
        Ok((is_refused, response))
    }

    /// Gets a fresh token after a refusal. False means that there is none to try.
    async fn renew(&mut self, refusal: &Response) -> Result<bool> {
        let header = refusal
            .headers()
            .get(WWW_AUTHENTICATE)
            .and_then(|header| header.to_str().ok());
        let rejection = Rejection {
            header: header.map(str::to_owned),
            needs_scope: false,
            reply: String::new(),
        };
        let is_renewed = self
            .call
            .credential
            .renew(self.call.context, rejection)
            .await?;
        if !is_renewed {
            self.call
                .credential
                .report_refusal(self.call.context, self.placement.as_ref());
        }
        Ok(is_renewed)
    }

    /// OpenTelemetry's span for an HTTP client. It has the template in place of the URL, which may hold a token.
    fn span(&self, request: &Outgoing) -> Span {
        let method = request.method.as_str();
        let template = self.plan.template().0;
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

fn record_end(span: &Span, result: &Result<Response>) {
    match result {
        Ok(response) => {
            let status = response.status();
            span.record("http.response.status_code", status.as_u16());
            if status.as_u16() >= 400 {
                span.record("error.type", status.as_str());
            }
        }
        Err(error) if error.kind() == ErrorKind::Timeout => {
            span.record("error.type", "timeout");
        }
        Err(_) => {
            span.record("error.type", "transport");
        }
    }
}
