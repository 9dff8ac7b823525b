//! Sends a request: redirects, the retry after a 401, and the retries of a request that is safe to repeat.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, LOCATION, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{Method, Response, StatusCode};
use url::Url;

use super::{Request, response};
use crate::auth::{Credential, Rejection};
use crate::{Context, Error, ErrorKind, Output, Result, net};

const MOST_REDIRECTS: usize = 10;
const MOST_RETRIES: u32 = 2;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);

impl Request<'_> {
    /// `retry_within` is the time that the call has, or `None` if it must not be repeated.
    pub async fn send(
        &mut self,
        context: &Context,
        mut credential: Credential,
        retry_within: Option<Duration>,
    ) -> Result<Output> {
        let retry_within = retry_within.filter(|_| [Method::GET, Method::HEAD, Method::OPTIONS].contains(&self.method));
        let started = Instant::now();
        let (mut retries, mut redirects) = (0, 0);
        loop {
            let result = self.dispatch(context, &credential)?.await;
            let wait = match &result {
                Ok(response) if matches!(response.status().as_u16(), 429 | 503) => {
                    Some(retry_after(response).unwrap_or(FIRST_BACKOFF * 4_u32.pow(retries)))
                }
                Err(error) if !error.is_timeout() => Some(FIRST_BACKOFF * 4_u32.pow(retries)),
                _ => None,
            };
            if let Some((wait, limit)) = wait.zip(retry_within)
                && retries < MOST_RETRIES
                && started.elapsed().saturating_add(wait) < limit
            {
                retries += 1;
                tokio::time::sleep(wait).await;
                continue;
            }
            let mut response = result.map_err(|error| {
                context.call.sent.store(redirects > 0 || !error.is_connect(), Ordering::Relaxed);
                net::failure(&error)
            })?;
            // After a redirect the first request has been acted on, so a sign-in must not lead to it being sent again.
            if response.status() == StatusCode::UNAUTHORIZED
                && (redirects == 0 || self.method.as_str() == self.plan.method)
            {
                let header =
                    response.headers().get(WWW_AUTHENTICATE).and_then(|header| header.to_str().ok()).map(str::to_owned);
                context.call.sent.store(false, Ordering::Relaxed);
                if Box::pin(credential.renew(context, Rejection { header, needs_scope: false })).await? {
                    continue;
                }
            }
            let location = self.location(&response);
            match location {
                Some(next)
                    if next.origin() == self.url.origin()
                        && matches!(response.status().as_u16(), 301 | 302 | 303 | 307 | 308) =>
                {
                    redirects += 1;
                    if redirects > MOST_REDIRECTS {
                        return Err(Error::of(
                            ErrorKind::Transport,
                            format!("the server redirected more than {MOST_REDIRECTS} times"),
                        ));
                    }
                    self.follow(response.status(), next);
                }
                _ => return response::read(context, self.plan, &self.url, &mut response, location).await,
            }
        }
    }

    fn dispatch(
        &self,
        context: &Context,
        credential: &Credential,
    ) -> Result<impl Future<Output = reqwest::Result<Response>> + use<>> {
        let client = context.shared().clients.for_url(&self.url, self.reach)?;
        let (mut url, mut headers) = (self.url.clone(), self.headers.clone());
        credential.apply(context, self.placement, &mut url, &mut headers)?;
        let mut request = reqwest::Request::new(self.method.clone(), url);
        (*request.headers_mut(), *request.body_mut()) = (headers, self.body.clone().map(Into::into));
        context.call.sent.store(true, Ordering::Relaxed);
        Ok(client.execute(request))
    }

    fn location(&self, response: &Response) -> Option<Url> {
        self.url.join(std::str::from_utf8(response.headers().get(LOCATION)?.as_bytes()).ok()?).ok()
    }

    fn follow(&mut self, status: StatusCode, next: Url) {
        self.url = next;
        let becomes_get = match status {
            StatusCode::SEE_OTHER => self.method != Method::HEAD,
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => self.method == Method::POST,
            _ => false,
        };
        if becomes_get {
            (self.method, self.body) = (Method::GET, None);
            self.headers.remove(CONTENT_TYPE);
            self.headers.remove(CONTENT_LENGTH);
        }
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    text.parse().map(Duration::from_secs).ok().or_else(|| httpdate::parse_http_date(text).ok().map(until))
}
