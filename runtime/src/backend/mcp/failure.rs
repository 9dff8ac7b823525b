//! Sorts rmcp's errors by what to do about them, and words them without the server's URL.

use rmcp::service::{ClientInitializeError, ServiceError};
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use toolwire_spec::json::{Members, excerpt};

use super::incoming::own_error;
use crate::auth::Rejection;
use crate::{Error, ErrorKind};

/// The error with which a server asks that the user opens a page, as for a sign-in to a service behind it.
const URL_REQUIRED: i32 = -32042;
const MOST_PAGES: usize = 5;
const LONGEST_URL: usize = 8_000;

pub(super) type HttpError = StreamableHttpError<Failure>;

/// The text's start. It does not end inside what could be a secret, since half of one would not be masked.
pub(super) fn shortened(text: &str, most: usize) -> String {
    let start = excerpt(text, most);
    match start.strip_suffix('…') {
        Some(cut) if !cut.contains(' ') => {
            let may_be_secret =
                |letter: char| letter.is_ascii_graphic() && !"\",;".contains(letter);
            format!("{}…", cut.trim_end_matches(may_be_secret))
        }
        _ => start,
    }
}

pub(super) fn broken(what: impl std::fmt::Display) -> Error {
    let what = shortened(&what.to_string(), 300);
    Error::of(
        ErrorKind::Transport,
        format!("the exchange with the MCP server broke off: {what}"),
    )
}

#[derive(Clone, Debug)]
pub(super) enum Failure {
    /// The server refused the credential, and did nothing.
    Rejected(Rejection),
    /// The server has not acted on the call yet, and the client is still good.
    Declined(Error),
    /// The server was not reached.
    Unreached(Error),
    /// The server answered with an error, and the client is still good.
    Answered(Error),
    /// The exchange broke off, with this HTTP status if there was one.
    Broken(Error, Option<u16>),
}

impl Failure {
    pub fn broken(what: impl std::fmt::Display) -> Self {
        Self::Broken(broken(what), None)
    }

    pub fn into_error(self) -> Error {
        match self {
            Self::Rejected(Rejection {
                needs_scope: true,
                reply,
                ..
            }) => Error::authorization_failed("insufficient_scope", false)
                .reworded(|message| with_reply(message, &reply)),
            Self::Rejected(Rejection { reply, .. }) => {
                Error::authorization_failed("token_rejected", false).reworded(|message| {
                    with_reply(&format!("the server answered 401: {message}"), &reply)
                })
            }
            Self::Declined(error)
            | Self::Unreached(error)
            | Self::Answered(error)
            | Self::Broken(error, _) => error,
        }
    }

    pub fn rate_limited(seconds: Option<u64>) -> Self {
        let when = seconds.map_or("later".to_owned(), |seconds| format!("in {seconds} s"));
        Self::Declined(Error::of(
            ErrorKind::RateLimited,
            format!("the MCP server answered HTTP 429, so the call did not run; try again {when}"),
        ))
    }

    pub fn status(status: u16, body: &str) -> Self {
        let message = format!(
            "the MCP server answered HTTP {status} {}",
            shortened(body, 200)
        );
        Self::Broken(
            Error::of(ErrorKind::Transport, message.trim_end()),
            Some(status),
        )
    }

    fn answered(error: &rmcp::ErrorData) -> Self {
        if let Some(own) = own_error(error) {
            return Self::Broken(own, None);
        }
        let mut message = format!(
            "the MCP server answered with error {}: {}",
            error.code.0,
            shortened(&error.message, 2000)
        );
        if error.code.0 == URL_REQUIRED
            && let Some(data) = &error.data
        {
            for page in data.list("elicitations").iter().take(MOST_PAGES) {
                if let Some(url) = page.text("url").and_then(web_url) {
                    let reason = shortened(page.text("message").unwrap_or_default(), 300);
                    message += &format!("\nThe user has to open {url} first. {reason}");
                }
            }
        }
        Self::Answered(Error::of(ErrorKind::Tool, message))
    }
}

pub(super) fn web_url(text: &str) -> Option<url::Url> {
    if text.len() > LONGEST_URL {
        return None;
    }
    url::Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "https" | "http"))
}

fn with_reply(message: &str, reply: &str) -> String {
    if reply.is_empty() {
        message.to_owned()
    } else {
        format!("{message}. It said: {reply}")
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Unreached(error)
    }
}

impl From<Failure> for HttpError {
    fn from(failure: Failure) -> Self {
        Self::Client(failure)
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.clone().into_error().fmt(f)
    }
}

impl std::error::Error for Failure {}

impl From<DynamicTransportError> for Failure {
    fn from(DynamicTransportError { error, .. }: DynamicTransportError) -> Self {
        match error.downcast_ref::<HttpError>() {
            Some(HttpError::Client(failure)) => failure.clone(),
            _ => Self::broken(error),
        }
    }
}

impl From<ServiceError> for Failure {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => Self::answered(&error),
            ServiceError::TransportSend(error) => error.into(),
            other => Self::broken(other),
        }
    }
}

impl From<ClientInitializeError> for Failure {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::TransportError { error, .. } => error.into(),
            ClientInitializeError::JsonRpcError(error) => Self::answered(&error),
            // An older server's refusal of the probe is no fault, so the handshake's own error is the cause.
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => (*fallback).into(),
            other => Self::broken(other),
        }
    }
}
