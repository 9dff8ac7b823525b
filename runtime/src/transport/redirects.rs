//! The one loop that follows redirects.

use bytes::Bytes;
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, LOCATION};
use reqwest::{Method, Response, StatusCode};
use url::Url;

use super::Streamed;
use crate::{Error, ErrorKind, Result};

const MOST_REDIRECTS: usize = 10;

/// A request that can be sent more than once.
#[derive(Clone)]
pub(crate) struct Outgoing {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<Bytes>,
    /// The body, in place of the other, if it is read while it is sent.
    pub streamed: Option<Box<Streamed>>,
}

/// Which redirects are followed. Any other is the response.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Follow {
    /// A 307 or 308 within the origin, as from `/mcp/` to `/mcp`.
    KeepingMethod,
    WithinOrigin,
    /// The [`Hop`] has to check each URL, and to keep credentials from other origins.
    #[cfg_attr(
        not(any(feature = "documents", feature = "mcp-oauth")),
        allow(dead_code)
    )]
    Anywhere,
}

/// Sends one request of a chain of redirects.
pub(crate) trait Hop {
    /// `redirects` says how many came before this request.
    fn send(
        &mut self,
        request: &Outgoing,
        redirects: usize,
    ) -> impl Future<Output = Result<Response>> + Send;
}

/// Sends the request, which ends as the last one of the chain.
pub(crate) async fn follow(
    request: &mut Outgoing,
    rule: Follow,
    hop: &mut impl Hop,
) -> Result<Response> {
    for redirects in 0..=MOST_REDIRECTS {
        let response = hop.send(request, redirects).await?;
        let status = response.status();
        match location(&response, &request.url) {
            Some(next) if rule.allows(status, &request.url, &next) => {
                request.redirect(status, next)
            }
            _ => return Ok(response),
        }
    }
    Err(Error::of(
        ErrorKind::Transport,
        format!("the server redirected more than {MOST_REDIRECTS} times"),
    ))
}

/// Where the response to a request for `url` points.
pub(crate) fn location(response: &Response, url: &Url) -> Option<Url> {
    let header = response.headers().get(LOCATION)?;
    url.join(std::str::from_utf8(header.as_bytes()).ok()?).ok()
}

impl Follow {
    fn allows(self, status: StatusCode, from: &Url, to: &Url) -> bool {
        match self {
            Self::KeepingMethod => {
                matches!(status.as_u16(), 307 | 308) && from.origin() == to.origin()
            }
            Self::WithinOrigin => {
                matches!(status.as_u16(), 301..=303 | 307 | 308) && from.origin() == to.origin()
            }
            Self::Anywhere => status.is_redirection(),
        }
    }
}

impl Outgoing {
    pub fn new(method: Method, url: Url, headers: HeaderMap, body: Option<Bytes>) -> Self {
        Self {
            method,
            url,
            headers,
            body,
            streamed: None,
        }
    }

    pub fn into_reqwest(self) -> Result<reqwest::Request> {
        let mut request = reqwest::Request::new(self.method, self.url);
        *request.headers_mut() = self.headers;
        *request.body_mut() = match self.streamed {
            Some(streamed) => Some(streamed.open()?),
            None => self.body.map(Into::into),
        };
        Ok(request)
    }

    fn redirect(&mut self, status: StatusCode, next: Url) {
        self.url = next;
        let becomes_get = match status {
            StatusCode::SEE_OTHER => self.method != Method::HEAD,
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => self.method == Method::POST,
            _ => false,
        };
        if becomes_get {
            self.method = Method::GET;
            self.body = None;
            self.streamed = None;
            self.headers.remove(CONTENT_TYPE);
            self.headers.remove(CONTENT_LENGTH);
        }
    }
}
