//! How a client that is refused learns where to sign in, by RFC 9728.

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;
use url::Url;

use crate::{Error, ErrorKind, Session};

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";
/// The reason of the error for a token that lacks a scope.
pub(super) const INSUFFICIENT_SCOPE: &str = "insufficient_scope";

/// It is empty if the app checks requests by itself.
#[derive(Clone, Default)]
pub(super) struct Challenge(pub Option<Protected>);

#[derive(Clone)]
pub(super) struct Protected {
    /// The endpoint's public URL.
    pub resource: Url,
    pub issuer: String,
    pub scopes: Vec<String>,
}

impl Protected {
    fn metadata_path(&self) -> String {
        format!("{WELL_KNOWN}{}", self.resource.path().trim_end_matches('/'))
    }
}

impl Challenge {
    /// Each path at which the metadata is served, with that.
    pub fn metadata(&self) -> Vec<(String, String)> {
        let Some(protected) = &self.0 else {
            return Vec::new();
        };
        let metadata = json!({
            "resource": protected.resource.as_str(),
            "authorization_servers": [protected.issuer],
            "scopes_supported": protected.scopes,
            "bearer_methods_supported": ["header"],
        });
        let mut paths = vec![WELL_KNOWN.to_owned(), protected.metadata_path()];
        paths.dedup();
        paths
            .into_iter()
            .map(|path| (path, metadata.to_string()))
            .collect()
    }

    /// The response for an authenticator's error. An outage is no 401, which would make a client drop a good token.
    pub fn refusal(&self, session: &Session, error: Error, request: &HeaderMap) -> Response {
        if matches!(
            error.kind(),
            ErrorKind::Transport | ErrorKind::Timeout | ErrorKind::Store
        ) {
            session.logged(error);
            return (
                StatusCode::SERVICE_UNAVAILABLE,
                [(header::RETRY_AFTER, "5")],
            )
                .into_response();
        }
        let lacks_scope = error.reason() == Some(INSUFFICIENT_SCOPE);
        // Anyone can send a bad token, so only a failure that has a cause is worth a warning.
        if std::error::Error::source(&error).is_some() {
            session.logged(error);
        } else {
            tracing::debug!(%error, "a request is refused");
        }
        let mut challenge = "Bearer".to_owned();
        if let Some(protected) = &self.0 {
            let origin = protected.resource.origin().ascii_serialization();
            challenge += &format!(
                " resource_metadata=\"{origin}{}\"",
                protected.metadata_path()
            );
            if lacks_scope {
                challenge += ", error=\"insufficient_scope\"";
            } else if request.contains_key(header::AUTHORIZATION) {
                challenge += ", error=\"invalid_token\"";
            }
            if !protected.scopes.is_empty() {
                challenge += &format!(", scope={:?}", protected.scopes.join(" "));
            }
        }
        let status = if lacks_scope {
            StatusCode::FORBIDDEN
        } else {
            StatusCode::UNAUTHORIZED
        };
        (status, [(header::WWW_AUTHENTICATE, challenge)]).into_response()
    }
}
