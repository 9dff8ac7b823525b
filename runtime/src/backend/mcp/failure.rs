//! Sorts rmcp's errors by what to do about them, and words them without the server's URL.

use rmcp::service::{ClientInitializeError, ServiceError};
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use toolwire_spec::json::excerpt;

use crate::auth::Rejection;
use crate::{Error, ErrorKind, transport};

pub(super) type HttpError = StreamableHttpError<reqwest::Error>;

pub(super) enum Failure {
    /// The server refused the credential, and did nothing.
    Rejected(Rejection),
    /// The server was not reached.
    Unreached(Error),
    /// The server answered with an error, and the client is still good.
    Answered(Error),
    /// The exchange broke off, with this HTTP status if there was one.
    Broken(Error, Option<u16>),
}

impl Failure {
    pub fn broken(what: impl std::fmt::Display) -> Self {
        Self::Broken(
            Error::of(
                ErrorKind::Transport,
                format!("the exchange with the MCP server broke off: {}", excerpt(&what.to_string(), 300)),
            ),
            None,
        )
    }

    pub fn into_error(self) -> Error {
        match self {
            Self::Rejected(Rejection { needs_scope: true, .. }) => {
                Error::authorization_failed("insufficient_scope", false)
            }
            Self::Rejected(_) => Error::authorization_failed("token_rejected", false)
                .reworded(|message| format!("the server answered 401: {message}")),
            Self::Unreached(error) | Self::Answered(error) | Self::Broken(error, _) => error,
        }
    }

    pub fn status(status: u16, body: &str) -> Self {
        if status == 401 {
            return Self::Rejected(Rejection::default());
        }
        let message = format!("the MCP server answered HTTP {status} {}", excerpt(body, 200));
        Self::Broken(Error::of(ErrorKind::Transport, message.trim_end()), Some(status))
    }

    fn answered(error: &rmcp::ErrorData) -> Self {
        Self::Answered(Error::of(
            ErrorKind::Tool,
            format!("the MCP server answered with error {}: {}", error.code.0, excerpt(&error.message, 2000)),
        ))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Unreached(error)
    }
}

impl From<&HttpError> for Failure {
    fn from(error: &HttpError) -> Self {
        match error {
            HttpError::AuthRequired(refusal) => {
                Self::Rejected(Rejection { header: Some(refusal.www_authenticate_header.clone()), needs_scope: false })
            }
            HttpError::InsufficientScope(refusal) => {
                Self::Rejected(Rejection { header: Some(refusal.www_authenticate_header.clone()), needs_scope: true })
            }
            HttpError::Client(error) if error.is_connect() => Self::Unreached(transport::failure(error)),
            HttpError::Client(error) => error.status().map_or_else(
                || Self::Broken(transport::failure(error), None),
                |status| Self::status(status.as_u16(), ""),
            ),
            HttpError::HttpStatus(error) => Self::status(error.status, ""),
            HttpError::ResponseBodyTooLarge { max_size } => Self::Answered(transport::too_large(*max_size)),
            HttpError::Sse(_) => Self::broken("its event stream failed"),
            // rmcp gives most statuses only as text, in the form `HTTP 404 Not Found: body`.
            HttpError::UnexpectedServerResponse(text) => {
                match text.strip_prefix("HTTP ").and_then(|rest| rest.get(..3)?.parse().ok()) {
                    Some(status) => Self::status(status, text.get(8..).unwrap_or_default()),
                    None => Self::broken(text),
                }
            }
            other => Self::broken(other),
        }
    }
}

impl From<DynamicTransportError> for Failure {
    fn from(error: DynamicTransportError) -> Self {
        error.error.downcast_ref::<HttpError>().map_or_else(|| Self::broken(&error.error), Self::from)
    }
}

impl From<ServiceError> for Failure {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => Self::answered(&error),
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::ResponseTooLarge { max_line_length } => {
                Self::Broken(transport::too_large(max_line_length), None)
            }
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
