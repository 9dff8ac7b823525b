//! Puts a call's token on a request, and renews it when a server refuses it.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::utf8_percent_encode;
use reqwest::header::{AUTHORIZATION, COOKIE, HeaderMap, HeaderName, HeaderValue};
use toolwire_spec::definition::{Location, Placement, Plan};
use url::Url;

#[cfg(feature = "mcp-oauth")]
use super::oauth::has_moved;
use super::tokens::{
    evict, has_signed_in, has_signed_in_for_this_refusal, holder, token, token_of,
};
use super::{Auth, Provider, SignInRequest, Token, Trust};
use crate::base::ESCAPED;
use crate::context::{Completion, Holder};
use crate::{Context, Error, EventKind, Result};

/// A server's refusal of a credential.
#[derive(Clone)]
pub(crate) struct Rejection {
    /// Its `WWW-Authenticate` header.
    pub header: Option<String>,
    /// Whether the token is good, and lacks a scope.
    pub needs_scope: bool,
    /// The start of its reply, with secrets masked.
    #[cfg_attr(not(feature = "mcp"), allow(dead_code))]
    pub reply: String,
}

/// rmcp logs it, and the header may repeat the token.
impl std::fmt::Debug for Rejection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rejection")
            .field("needs_scope", &self.needs_scope)
            .finish_non_exhaustive()
    }
}

/// The credential of one call to a connection.
#[derive(Clone, Default)]
pub(crate) struct Credential {
    auth: Option<Arc<Auth>>,
    token: Option<Token>,
    renewed: bool,
}

#[cfg_attr(not(any(feature = "openapi", feature = "mcp")), allow(dead_code))]
impl Credential {
    pub async fn get(context: &Context, auth: Arc<Auth>) -> Result<Self> {
        if matches!(auth.provider, Provider::None) {
            return Ok(Self::default());
        }
        let token = match token(context, &auth).await {
            Ok(token) => Some(token),
            // The server's refusal of a request without a token says how to sign in.
            Err(error) if auth.discovers() && SignInRequest::of(&error).is_some() => None,
            Err(error) => return Err(error),
        };
        Ok(Self {
            auth: Some(auth),
            token,
            renewed: false,
        })
    }

    /// Where the token goes for this operation, or to an MCP server, if there is a token. `headers` are the connection's.
    pub fn placement<'a>(
        &'a self,
        plan: Option<&'a Plan>,
        headers: &[String],
    ) -> Option<&'a Placement> {
        let auth = self.auth.as_ref()?;
        let token = self.token.as_ref()?;
        Some(
            auth.sending
                .place(plan, headers, token.expose().contains(' ')),
        )
    }

    /// Stands for the token, if there is one.
    pub fn fingerprint(&self) -> Option<String> {
        Some(toolwire_spec::json::digest([self.token.as_ref()?.expose()]))
    }

    /// Tells the app where the token went that a server has refused for good.
    pub fn report_refusal(&self, context: &Context, placement: Option<&Placement>) {
        let sent_as = self
            .auth
            .as_ref()
            .zip(placement)
            .map(|(auth, placement)| auth.sending.describe(placement));
        tracing::warn!(sent_as, "the server has refused the credential");
        context.emit(|| EventKind::TokenRefused { sent_as });
    }

    /// Puts the token on a request.
    pub fn apply(
        &self,
        context: &Context,
        placement: Option<&Placement>,
        url: &mut Url,
        headers: &mut HeaderMap,
    ) -> Result<()> {
        let (Some(placement), Some(auth), Some(token)) = (placement, &self.auth, &self.token)
        else {
            return Ok(());
        };
        let mut token = token.expose().to_owned();
        if *placement == Placement::Basic
            && let Some((user, password)) = token.split_once(':')
        {
            // Some services take their key as the user, with an empty password or an `x`.
            context.keep_secret(if password.len() < 2 { user } else { password });
            token = STANDARD.encode(&token);
            context.keep_secret(&token);
        }
        let token = format!("{}{token}", auth.sending.start(placement));
        match placement {
            Placement::Bearer | Placement::Basic => set_header(headers, AUTHORIZATION, token),
            Placement::Key(Location::Header, name) => {
                let name = HeaderName::try_from(name).map_err(|_| unfit_for_http())?;
                set_header(headers, name, token)
            }
            Placement::Key(Location::Cookie, name) => add_cookie(headers, name, &token),
            Placement::Key(_, name) => {
                add_to_query(url, name, &token);
                Ok(())
            }
        }
    }

    /// Answers a refusal. True means that there is a fresh token to try, and false that the refusal stands. If a
    /// sign-in would help, the error holds its [`SignInRequest`].
    pub async fn renew(&mut self, context: &Context, rejection: Rejection) -> Result<bool> {
        let Some(auth) = self.auth.clone() else {
            return Ok(false);
        };
        let is_fixed = matches!(auth.provider, Provider::Fixed(_))
            || context.services().fake_credential.is_some();
        if is_fixed || (rejection.needs_scope && !auth.discovers()) {
            return Ok(false);
        }
        let holder = Holder {
            refusal: rejection.header,
            ..holder(context, &auth).await?
        };
        if rejection.needs_scope {
            if has_signed_in_for_this_refusal(context, &holder) {
                return Ok(false);
            }
        } else if self.renewed || has_signed_in(context, &holder) {
            // The token is new, so another would be refused too, unless the server has a new authorization server.
            if !auth.discovers() || !has_moved(&context.for_holder(&holder)).await {
                return Ok(false);
            }
            *context.completion() = Completion::None;
            self.evict(context, &auth, &holder).await;
        } else if self.replace_token(context, &auth, &holder).await? {
            return Ok(true);
        }

        let can_sign_in = match auth.provider {
            Provider::Authorizer(_, trust) => auth.for_user || trust == Trust::Custom,
            _ => false,
        };
        if !can_sign_in {
            return Ok(false);
        }
        let request = SignInRequest {
            auth: Arc::unwrap_or_clone(auth),
            holder,
        };
        Err(Error::authorization_required().with_attachment(request))
    }

    /// Asks the provider for another token. False means that it gave the same one, or wants a sign-in.
    async fn replace_token(
        &mut self,
        context: &Context,
        auth: &Auth,
        holder: &Holder,
    ) -> Result<bool> {
        self.evict(context, auth, holder).await;
        self.renewed = true;
        let fresh = match token_of(context, auth, holder).await {
            Ok(fresh) => fresh,
            Err(error) if SignInRequest::of(&error).is_some() => return Ok(false),
            Err(error) => return Err(error),
        };
        if self.token.as_ref().map(Token::expose) == Some(fresh.expose()) {
            return Ok(false);
        }
        self.token = Some(fresh);
        Ok(true)
    }

    async fn evict(&self, context: &Context, auth: &Auth, holder: &Holder) {
        if let Some(rejected) = &self.token {
            evict(context, auth, holder, rejected).await;
        }
    }
}

fn unfit_for_http() -> Error {
    Error::configuration(
        "the token, or the name of its header, holds characters that HTTP does not allow",
    )
}

fn set_header(headers: &mut HeaderMap, name: HeaderName, value: String) -> Result<()> {
    let mut value = HeaderValue::try_from(value).map_err(|_| unfit_for_http())?;
    value.set_sensitive(true);
    headers.insert(name, value);
    Ok(())
}

fn add_cookie(headers: &mut HeaderMap, name: &str, token: &str) -> Result<()> {
    if token.contains(';') {
        return Err(unfit_for_http());
    }
    let cookies = match headers.get(COOKIE) {
        Some(others) => format!(
            "{}; {name}={token}",
            String::from_utf8_lossy(others.as_bytes())
        ),
        None => format!("{name}={token}"),
    };
    set_header(headers, COOKIE, cookies)
}

fn add_to_query(url: &mut Url, name: &str, token: &str) {
    // A URL that the server has sent may carry the token already.
    if url
        .query_pairs()
        .any(|(known, value)| known == name && value == token)
    {
        return;
    }
    let pair = format!(
        "{}={}",
        utf8_percent_encode(name, ESCAPED),
        utf8_percent_encode(token, ESCAPED)
    );
    let query = match url.query() {
        Some(others) => format!("{others}&{pair}"),
        None => pair,
    };
    url.set_query(Some(&query));
}

#[cfg(not(feature = "mcp-oauth"))]
async fn has_moved(_: &Context) -> bool {
    false
}
