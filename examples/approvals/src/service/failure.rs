//! How a route reports an error.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use toolwire::ErrorKind;

pub struct Failure(pub StatusCode, pub String);

impl Failure {
    /// The cause goes to the operator, and not to the visitor.
    fn internal(error: impl std::fmt::Display) -> Self {
        eprintln!("{error}");
        Self(
            StatusCode::INTERNAL_SERVER_ERROR,
            "something went wrong; try again".into(),
        )
    }
}

impl From<toolwire::Error> for Failure {
    fn from(error: toolwire::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::NotAllowed | ErrorKind::Denied => StatusCode::FORBIDDEN,
            ErrorKind::UnknownPause => StatusCode::NOT_FOUND,
            ErrorKind::Settled => StatusCode::CONFLICT,
            ErrorKind::InvalidInput => StatusCode::UNPROCESSABLE_ENTITY,
            _ => return Self::internal(error),
        };
        Self(status, error.to_string())
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::internal(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, self.1).into_response()
    }
}
