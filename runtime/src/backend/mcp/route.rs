//! What one request to a server carries besides its message.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::{Map, json};
use tracing::Span;
use url::Url;

use crate::auth::Credential;
use crate::backend::ResolvedConnection;
use crate::middleware::Chain;
use crate::{Context, Error, ErrorKind, Principal, Result};

const FORWARDED: &str = "eve-forwarded-principal";
const LARGEST_FORWARDED: usize = 16_384;

/// A request's URL and headers, with the token in its place. It travels in the request's extensions.
#[derive(Clone)]
pub(super) struct Route {
    pub url: Url,
    pub headers: HeaderMap,
    /// The connection's middleware, if it has any, and whom the request is for.
    pub hook: Option<(Chain, Context)>,
    /// The request is sent from another task, where the middleware still has to find the caller's trace.
    pub span: Span,
}

impl Route {
    /// `None` for a stdio server.
    pub async fn of(
        context: &Context,
        connection: &ResolvedConnection,
        credential: &Credential,
    ) -> Result<Option<Self>> {
        let Some(mut url) = connection.account.endpoint.clone() else {
            return Ok(None);
        };
        let mut headers = connection.settings.request_headers(context).await?;
        if connection.settings.mcp.forwards_principal
            && let Some(user) = context.user()
        {
            headers.insert(FORWARDED, forwarded(user)?);
        }
        credential.apply(
            context,
            credential.placement(None, &[]),
            &mut url,
            &mut headers,
        )?;
        let hook = if connection.middleware.is_empty() {
            None
        } else {
            Some((connection.middleware.clone(), context.without_approver()))
        };
        Ok(Some(Self {
            url,
            headers,
            hook,
            span: Span::none(),
        }))
    }
}

fn forwarded(user: &Principal) -> Result<HeaderValue> {
    let attributes: Map<_, _> = user
        .attributes()
        .map(|(name, value)| (name.to_owned(), value.into()))
        .collect();
    let authenticator = user.issuer().unwrap_or("toolwire");
    let mut current = json!({
        "attributes": attributes,
        "authenticator": authenticator,
        "principalId": user.id(),
        "principalType": "user",
    });
    if let Some(issuer) = user.issuer() {
        current["issuer"] = issuer.into();
    }
    let encoded = URL_SAFE_NO_PAD.encode(json!({ "current": current }).to_string());
    if encoded.len() > LARGEST_FORWARDED {
        let message =
            format!("the forwarded principal is past the limit of {LARGEST_FORWARDED} bytes");
        return Err(Error::of(ErrorKind::TooLarge, message));
    }
    HeaderValue::try_from(encoded).map_err(Error::other)
}
