//! A request as a middleware sees it.

use std::fmt;

use bytes::Bytes;
use reqwest::Method;
use reqwest::header::{CONTENT_LENGTH, HeaderMap, HeaderName, HeaderValue};
use url::{Origin, Url};

use crate::transport::Outgoing;
use crate::{Context, Error, Result};

/// A request as it is about to leave, with its credential in place. `Debug` shows only its method.
pub struct Request {
    context: Context,
    outgoing: Outgoing,
    /// Where it may go.
    origin: Origin,
}

impl Request {
    pub(super) fn new(context: Context, outgoing: Outgoing) -> Self {
        Self {
            context,
            origin: outgoing.url.origin(),
            outgoing,
        }
    }

    /// Its method.
    pub fn method(&self) -> &Method {
        &self.outgoing.method
    }

    /// Its URL.
    pub fn url(&self) -> &Url {
        &self.outgoing.url
    }

    /// Its URL, to change the path or the query. With another origin the request is refused: that takes
    /// [`move_to`](Self::move_to).
    pub fn url_mut(&mut self) -> &mut Url {
        &mut self.outgoing.url
    }

    /// Sends the request, **with its credential**, to the scheme, host and port of this URL. The connection's rules
    /// for addresses apply to it.
    pub fn move_to(&mut self, origin: &str) -> Result<()> {
        let mut url = self
            .context
            .url_policy()
            .parse(origin, "the URL that a middleware moves the request to")?;
        url.set_path(self.outgoing.url.path());
        url.set_query(self.outgoing.url.query());
        self.origin = url.origin();
        self.outgoing.url = url;
        Ok(())
    }

    /// Its headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.outgoing.headers
    }

    /// Its headers, to change.
    pub fn headers_mut(&mut self) -> &mut HeaderMap {
        &mut self.outgoing.headers
    }

    /// Sets a header whose value is masked wherever the server echoes it. For a secret in another place, there is
    /// [`Context::keep_secret`].
    pub fn set_secret_header(&mut self, name: &str, value: &str) -> Result<()> {
        self.context.keep_secret(value);
        let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value))
        else {
            return Err(Error::configuration(format!(
                "the header `{name}` has a name or value that HTTP does not allow"
            )));
        };
        value.set_sensitive(true);
        self.outgoing.headers.insert(name, value);
        Ok(())
    }

    /// Its body, which is empty if it has none. `None` means that the body is an upload that is read while it is sent.
    pub fn body(&self) -> Option<&[u8]> {
        if self.outgoing.streamed.is_some() {
            return None;
        }
        Some(self.outgoing.body.as_deref().unwrap_or_default())
    }

    /// Replaces its body.
    pub fn set_body(&mut self, body: impl Into<Bytes>) {
        let body = body.into();
        self.outgoing
            .headers
            .insert(CONTENT_LENGTH, body.len().into());
        self.outgoing.body = Some(body);
        self.outgoing.streamed = None;
    }

    pub(crate) fn into_outgoing(self) -> Result<Outgoing> {
        if self.outgoing.url.origin() != self.origin {
            return Err(Error::configuration(
                "a middleware changed the request's origin, so it was not sent; `Request::move_to` allows that",
            ));
        }
        Ok(self.outgoing)
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("method", self.method())
            .finish_non_exhaustive()
    }
}
