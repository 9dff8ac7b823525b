//! What a stub answers with.

use bytes::Bytes;
use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base;
use crate::{Error, ErrorKind, Result, middleware};

/// A stub's answer: a body, an error status or a fault.
///
/// ```
/// use toolwire::json;
/// use toolwire::testing::Reply;
///
/// let replies = [
///     Reply::unreachable(),
///     Reply::error(429, json!({ "message": "Slow down" })).header("retry-after", "1"),
///     Reply::fake_with(json!({ "state": "closed" })),
/// ];
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Reply {
    /// Without one, it is the status that the document gives for such a body.
    pub(super) status: Option<u16>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) body: Body,
}

#[derive(Clone, Debug)]
pub(super) enum Body {
    /// The fake reply, with these members changed.
    Fake(Value),
    Json(Value),
    Bytes(Bytes),
    /// MCP's content parts, and the structured content beside them.
    Parts(Value, Option<Value>),
    Fault(Fault),
    /// The test itself is wrong.
    Mistake(Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Fault {
    Unreachable,
    CutOff,
    Timeout,
}

impl Reply {
    /// A success with this body, which may be a generated type or JSON. It is not checked against the schema, so a test can
    /// see what a wrong reply does.
    pub fn ok(body: impl Serialize) -> Self {
        let mistake = |error| {
            Body::Mistake(Error::configuration(format!(
                "a stub's body has no JSON form: {error}"
            )))
        };
        serde_json::to_value(body)
            .map_or_else(mistake, Body::Json)
            .into()
    }

    /// A response with this status. For an MCP or local tool it is a failure with the body as its text.
    pub fn error(status: u16, body: impl Serialize) -> Self {
        Self::ok(body).status(status)
    }

    /// A success with exactly these bytes.
    pub fn bytes(content_type: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self::from(Body::Bytes(bytes.into())).header(CONTENT_TYPE.as_str(), content_type)
    }

    /// The reply that is made up from the document.
    pub fn fake() -> Self {
        Body::Fake(Value::Null).into()
    }

    /// The reply that is made up from the document, with these members in the place of its own. Objects are merged.
    pub fn fake_with(changes: Value) -> Self {
        Body::Fake(changes).into()
    }

    /// The server cannot be reached, so nothing was sent.
    pub fn unreachable() -> Self {
        Body::Fault(Fault::Unreachable).into()
    }

    /// The exchange breaks off after the request was sent, so the call may have run.
    pub fn cut_off() -> Self {
        Body::Fault(Fault::CutOff).into()
    }

    /// The call times out, at once, and may have run.
    pub fn timeout() -> Self {
        Body::Fault(Fault::Timeout).into()
    }

    /// Sets the status.
    pub fn status(self, status: u16) -> Self {
        Self {
            status: Some(status),
            ..self
        }
    }

    /// Adds a header.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Whether a server would have seen the request.
    pub(super) fn is_reached(&self) -> bool {
        !matches!(
            self.body,
            Body::Fault(Fault::Unreachable) | Body::Mistake(_)
        )
    }

    /// The reply of an operation.
    pub(super) fn into_response(self) -> Result<reqwest::Response> {
        let unfit = |what: String| {
            Error::configuration(format!("a stub has {what}, which HTTP does not allow"))
        };
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            let header = HeaderName::try_from(name)
                .ok()
                .zip(HeaderValue::try_from(value).ok());
            let (name, value) = header.ok_or_else(|| unfit(format!("a header `{name}`")))?;
            headers.append(name, value);
        }
        let bytes = match self.body {
            Body::Bytes(bytes) => bytes,
            other => {
                headers
                    .entry(CONTENT_TYPE)
                    .or_insert(HeaderValue::from_static("application/json"));
                other.into_value()?.to_string().into()
            }
        };
        let status = self.status.unwrap_or(200);
        let status =
            StatusCode::from_u16(status).map_err(|_| unfit(format!("the status {status}")))?;
        Ok(middleware::respond(status, headers, bytes))
    }

    /// The reply of an MCP or local tool.
    pub(super) fn into_tool_reply(self) -> Result<base::Reply> {
        if self.status.is_some_and(|status| status >= 400) {
            let message = match self.body.into_value()? {
                Value::String(text) => text,
                other => other.to_string(),
            };
            return Err(Error::of(ErrorKind::Tool, message));
        }
        Ok(match self.body {
            Body::Parts(Value::Array(content), structured) => base::Reply::Parts {
                content,
                structured,
            },
            body => base::Reply::Value(body.into_value()?),
        })
    }
}

impl From<Body> for Reply {
    fn from(body: Body) -> Self {
        Self {
            status: None,
            headers: Vec::new(),
            body,
        }
    }
}

impl Body {
    fn into_value(self) -> Result<Value> {
        let fault = |kind, text| Err(Error::of(kind, format!("{text}: a test's fault")));
        match self {
            Self::Fake(value) | Self::Json(value) | Self::Parts(value, _) => Ok(value),
            Self::Bytes(bytes) => Ok(String::from_utf8_lossy(&bytes).into()),
            Self::Fault(Fault::Unreachable) => {
                fault(ErrorKind::Transport, "the server cannot be reached")
            }
            Self::Fault(Fault::CutOff) => fault(
                ErrorKind::Transport,
                "the exchange with the server broke off",
            ),
            Self::Fault(Fault::Timeout) => {
                fault(ErrorKind::Timeout, "the call gave no result in time")
            }
            Self::Mistake(error) => Err(error),
        }
    }
}

impl Fault {
    /// The fault that an error of a real exchange was, if it was one.
    pub fn of(error: &Error, was_sent: bool) -> Option<Self> {
        match error.kind() {
            ErrorKind::Transport | ErrorKind::Timeout if !was_sent => Some(Self::Unreachable),
            ErrorKind::Transport => Some(Self::CutOff),
            ErrorKind::Timeout => Some(Self::Timeout),
            _ => None,
        }
    }
}
