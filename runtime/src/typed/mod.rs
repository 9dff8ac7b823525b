//! Calls from Rust: typed inputs and typed responses.

#[allow(missing_docs)]
pub(crate) mod by_name;
mod download;
mod errors;
mod file;
mod macros;
mod on;
#[allow(missing_docs)]
pub(crate) mod schemas;
#[allow(missing_docs)]
pub(crate) mod wire;

use std::fmt;

use bytes::Bytes;
use reqwest::header::HeaderMap;
use serde_json::Value;
use toolwire_spec::json::excerpt;
use toolwire_spec::names::may_be_one_tool;

use crate::base::Reply;
use crate::{Error, ErrorKind, Outcome, Pause};
pub use download::{Download, Events, Lines, ServerEvent};
pub use errors::{ErrorBody, Fallible};
pub use file::File;
pub(crate) use file::with_uploads;
pub use on::On;
use wire::{Decoded, Payload};

/// A tool's inputs as a struct. The build generates one for each operation and pinned MCP tool, and
/// `#[toolwire::tool]` for each function. It is not meant to be implemented by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no typed tool",
    note = "if its connection has a `typed` key, add the tool's id there"
)]
pub trait Tool {
    /// The qualified name.
    const NAME: &'static str;
    /// The body of a successful response.
    type Output;

    #[doc(hidden)]
    fn __input(&self) -> crate::Result<Value>;
    #[doc(hidden)]
    fn __output(payload: &Payload<'_>) -> Decoded<Self::Output>;

    #[doc(hidden)]
    const __IS_MOVED: bool = false;
    #[doc(hidden)]
    fn __connection(&self) -> Option<String> {
        None
    }
}

/// A [`Tool`] whose document shows a list, which [`Session::items`](crate::Session::items) can stream. The build
/// implements it.
#[diagnostic::on_unimplemented(
    message = "the document does not show that `{Self}` gives a list in pages",
    note = "state how it pages with `x-toolwire-paging` in an overlay, and for a POST that it reads with `reads = [..]`"
)]
pub trait Paged: Tool {
    /// One item of the list.
    type Item: wire::Wire;
}

/// A response. One from an MCP or local tool has no headers, and no [status of its own](Self::http_status).
///
/// ```
/// fn requests_left<T>(response: &toolwire::Response<T>) -> Option<u32> {
///     response.headers.get("x-ratelimit-remaining")?.to_str().ok()?.parse().ok()
/// }
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Response<T> {
    /// The qualified name of the tool that was called.
    pub tool: String,
    /// For an operation, its method and path template, as in `GET /a/{b}`.
    pub operation: Option<String>,
    /// The HTTP status, or 200 for a tool that has none.
    pub status: u16,
    /// All the headers, with secrets masked.
    pub headers: HeaderMap,
    /// The body.
    pub body: T,
    /// The body as it came, after decompression and with secrets masked. It is empty for a [`Download`], and for an MCP
    /// or local tool.
    pub bytes: Bytes,
}

impl<T> Response<T> {
    /// The status, unless the response is an MCP or local tool's.
    pub fn http_status(&self) -> Option<u16> {
        (self.operation.is_some() || !self.headers.is_empty()).then_some(self.status)
    }

    pub(crate) fn with_body<B>(self, body: B) -> Response<B> {
        let Self {
            tool,
            operation,
            status,
            headers,
            bytes,
            ..
        } = self;
        Response {
            tool,
            operation,
            status,
            headers,
            body,
            bytes,
        }
    }
}

/// The bytes are left out, as they only repeat the body.
impl<T: fmt::Debug> fmt::Debug for Response<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            status,
            headers,
            body,
            ..
        } = self;
        f.debug_struct("Response")
            .field("status", status)
            .field("headers", headers)
            .field("body", body)
            .finish()
    }
}

/// Why a typed call gave no typed response.
///
/// ```
/// use toolwire::{RunError, Session, Tool};
///
/// async fn find<T: Tool>(session: &Session, get: T) -> Result<Option<T::Output>, RunError> {
///     match session.run(get).await {
///         Ok(response) => Ok(Some(response.body)),
///         Err(RunError::Status(response)) if response.status == 404 => Ok(None),
///         Err(other) => Err(other),
///     }
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum RunError {
    /// The server answered with a status other than 2xx.
    Status(Box<Response<Value>>),
    /// The call waits for a person. [`Outcome::typed`] turns the outcome of its resumption into the same type.
    Paused(Box<Pause>),
    /// The input breaks a rule of the schema that its type does not express.
    InvalidInput(Error),
    /// The server could not be reached, broke off, or did not answer in time.
    Transport(Error),
    /// The response does not fit the document.
    Mismatch(Box<Mismatch>),
    /// Anything else, such as a denial.
    Failed(Error),
}

/// A successful response that does not fit its type.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mismatch {
    /// Where in the body, as a JSON pointer.
    pub place: String,
    /// What was expected there.
    pub expected: String,
    /// What was there: the start of its JSON, or `nothing`.
    pub found: String,
    /// The HTTP status.
    pub status: u16,
    /// The whole body, with secrets masked.
    pub body: Bytes,
}

impl Outcome {
    /// The outcome of a call of `T` as its typed response, which is how a paused typed call is resumed to its type.
    pub fn typed<T: Tool>(self) -> Result<Response<T::Output>, RunError> {
        let (response, raw) = self.into_response(T::NAME, T::__IS_MOVED)?;
        let content_type = response
            .headers
            .get(reqwest::header::CONTENT_TYPE)
            .and_then(|value| value.to_str().ok());
        let status = response.status;
        match T::__output(&Payload {
            value: &response.body,
            status,
            raw: raw.as_deref(),
            content_type,
        }) {
            Ok(body) => Ok(response.with_body(body)),
            Err(fault) => Err(RunError::mismatch(
                fault.place(),
                fault.expected,
                status,
                &response.body,
                raw,
            )),
        }
    }

    /// The error for an outcome that is no page of a list.
    pub(crate) fn into_no_list(self, name: &str, is_moved: bool) -> RunError {
        match self.into_response(name, is_moved) {
            Ok((Response { status, body, .. }, raw)) => {
                RunError::mismatch(String::new(), "a list".to_owned(), status, &body, raw)
            }
            Err(error) => error,
        }
    }

    pub(crate) fn into_response(
        self,
        name: &str,
        is_moved: bool,
    ) -> Result<(Response<Value>, Option<Bytes>), RunError> {
        let output = match self {
            Self::Done(output) => output,
            Self::Failed(error) => return Err(error.into()),
            Self::Paused(pause) => return Err(RunError::Paused(Box::new(pause))),
        };
        let tool = output.tool.clone();
        let operation = output.operation.clone();
        let is_own = tool == name || (is_moved && may_be_one_tool(&tool, name));
        if !is_own {
            return Err(Error::configuration(format!(
                "this is a result of `{tool}`, not of `{name}`"
            ))
            .into());
        }
        // A part of a list must not pass for the whole.
        if let Some(more) = output.more() {
            let error = Error::of(ErrorKind::TooLarge, &more.note);
            return Err(error.with_partial(output.whole().clone()).into());
        }
        let reply = match output.into_reply() {
            Reply::Http(reply) => reply,
            Reply::Value(body)
            | Reply::Parts {
                structured: Some(body),
                ..
            } => {
                return Ok((Response::without_http(tool, body), None));
            }
            Reply::Parts {
                content,
                structured: None,
            } => return Ok((Response::without_http(tool, content.into()), None)),
        };
        let is_success = reply.is_success();
        let response = Response {
            tool,
            operation,
            status: reply.status,
            headers: reply.headers,
            body: reply.body,
            bytes: reply.raw.clone(),
        };
        if !is_success {
            return Err(RunError::Status(Box::new(response)));
        }
        Ok((response, Some(reply.raw)))
    }
}

impl Response<Value> {
    fn without_http(tool: String, body: Value) -> Self {
        Self {
            tool,
            operation: None,
            status: 200,
            headers: HeaderMap::new(),
            body,
            bytes: Bytes::new(),
        }
    }
}

impl RunError {
    pub(crate) fn mismatch(
        place: String,
        expected: String,
        status: u16,
        body: &Value,
        raw: Option<Bytes>,
    ) -> Self {
        let found = body.pointer(&place).map_or("nothing".to_owned(), |value| {
            excerpt(&value.to_string(), 80)
        });
        Self::Mismatch(Box::new(Mismatch {
            place,
            expected,
            found,
            status,
            body: raw.unwrap_or_else(|| body.to_string().into()),
        }))
    }
}

impl From<Error> for RunError {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::InvalidInput => Self::InvalidInput(error),
            ErrorKind::Transport | ErrorKind::Timeout => Self::Transport(error),
            _ => Self::Failed(error),
        }
    }
}

/// For `?` in a local tool that calls another tool.
impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        match error {
            RunError::InvalidInput(error)
            | RunError::Transport(error)
            | RunError::Failed(error) => error,
            other => Self::of(ErrorKind::Tool, other.to_string()),
        }
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(response) => {
                let operation = response
                    .operation
                    .as_ref()
                    .map(|operation| format!(" ({operation})"))
                    .unwrap_or_default();
                write!(
                    f,
                    "`{}`{operation}: the server answered {}: {}",
                    response.tool,
                    response.status,
                    excerpt(&response.body.to_string(), 500)
                )
            }
            Self::Paused(pause) => write!(f, "the call waits for a person: {}", pause.prompt),
            Self::Mismatch(mismatch) => {
                let Mismatch {
                    place,
                    expected,
                    found,
                    status,
                    ..
                } = &**mismatch;
                write!(
                    f,
                    "the {status} response does not fit its type: expected {expected} at `body{place}`, and got {found}"
                )
            }
            Self::InvalidInput(error) | Self::Transport(error) | Self::Failed(error) => {
                error.fmt(f)
            }
        }
    }
}

impl std::error::Error for RunError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::InvalidInput(error) | Self::Transport(error) | Self::Failed(error) => Some(error),
            Self::Status(_) | Self::Paused(_) | Self::Mismatch(_) => None,
        }
    }
}
