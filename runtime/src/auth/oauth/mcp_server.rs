//! Finds an MCP server's authorization server.

use std::sync::Arc;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, OAuthHttpClient, OAuthHttpClientFuture,
    OAuthHttpRedirectPolicy, OAuthHttpRequest,
};
use serde_json::Value;
use toolwire_spec::json::{excerpt, to_bytes};
use url::Url;

use super::client::Http;
use super::grants;
use crate::transport::Follow;
use crate::{Context, Error, Result};

/// Whether the server now names another authorization server than the one that gave the grant.
pub(crate) async fn has_moved(context: &Context) -> bool {
    let Ok(Some(grant)) = grants::current(context).await else {
        return false;
    };
    let Some(client) = grant.client else {
        return false;
    };
    discover(context, refusal(context), None)
        .await
        .is_ok_and(|(_, metadata)| client.token_url != metadata.token_endpoint)
}

pub(super) fn refusal(context: &Context) -> Option<&str> {
    context.holder()?.refusal.as_deref()
}

pub(super) fn server(context: &Context) -> Result<&Url> {
    let url = context
        .account()
        .and_then(|account| account.endpoint.as_ref());
    url.ok_or_else(|| {
        Error::configuration("`Auth::mcp_oauth` is for a connection to a remote MCP server")
    })
}

/// `accepted` is an issuer that the metadata may name in place of the one that it was found under.
pub(super) async fn discover(
    context: &Context,
    refusal: Option<&str>,
    accepted: Option<&str>,
) -> Result<(AuthorizationManager, AuthorizationMetadata)> {
    let server = server(context)?;
    let http = Http::named_by_server(context);
    let attempt = async |issuers| {
        let client = Arc::new(Discovery {
            http: http.clone(),
            issuers,
        });
        let manager =
            AuthorizationManager::new_with_oauth_http_client(server.clone(), client).await?;
        manager
            .resolve_metadata_from_challenge(refusal)
            .await
            .map(|found| (manager, found.metadata))
    };
    let (mut manager, metadata) = match attempt(None).await {
        Err(AuthError::AuthorizationServerMismatch {
            expected_issuer,
            received_issuer,
        }) if accepted == Some(&received_issuer) => {
            let (manager, mut metadata) = attempt(Some((received_issuer.clone(), expected_issuer)))
                .await
                .map_err(failure)?;
            metadata.issuer = Some(received_issuer);
            (manager, metadata)
        }
        found => found.map_err(failure)?,
    };
    manager.set_metadata(metadata.clone());
    Ok((manager, metadata))
}

/// The message has its URLs taken out, as the model reads it. The app finds them in the error's source.
pub(super) fn failure(error: AuthError) -> Error {
    let text = error.to_string();
    let words: Vec<&str> = text
        .split_whitespace()
        .map(|word| {
            if word.contains("://") {
                "(a URL)"
            } else {
                word
            }
        })
        .collect();
    let hint = match error {
        AuthError::AuthorizationServerMismatch { .. } => {
            "; the app's author can allow that with `McpOAuth::accept_issuer`"
        }
        _ => "",
    };
    Error::authorization_failed("discovery_failed", true)
        .reworded(|message| format!("{message}: {}{hint}", excerpt(&words.join(" "), 300)))
        .caused_by(excerpt(&text, 1_000))
}

struct Discovery {
    http: Http,
    /// The issuer that is accepted, and the one that rmcp is shown in its place.
    issuers: Option<(String, String)>,
}

impl OAuthHttpClient for Discovery {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        let (head, body) = request.request.into_parts();
        let follows = matches!(request.redirect_policy, OAuthHttpRedirectPolicy::Follow)
            && head.method == reqwest::Method::GET;
        Box::pin(async move {
            let url = head.uri.to_string();
            let redirects = follows.then_some(Follow::Anywhere);
            let mut reply = self
                .http
                .exchange(head.method, &url, head.headers, body, redirects)
                .await?;
            if let Some((accepted, expected)) = &self.issuers
                && let Ok(mut metadata) = serde_json::from_slice::<Value>(reply.body())
                && metadata["issuer"] == **accepted
            {
                metadata["issuer"] = expected.as_str().into();
                *reply.body_mut() = to_bytes(&metadata);
            }
            Ok(reply)
        })
    }
}
