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
use super::tokens::{evict, holder, signed_in, token, token_of};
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
        let token = match (&auth.provider, token(context, &auth).await) {
            (Provider::None, _) => return Ok(Self::default()),
            (Provider::Authorizer(_, Trust::Discovering), Err(error))
                if SignInRequest::of(&error).is_some() =>
            {
                None
            }
            (_, token) => Some(token?),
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
        let (auth, token) = self.auth.as_ref().zip(self.token.as_ref())?;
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
        let (Some(placement), Some(auth), Some(token)) = (
            placement,
            &self.auth,
            self.token.as_ref().map(Token::expose),
        ) else {
            return Ok(());
        };
        let unfit = || {
            Error::configuration(
                "the token, or the name of its header, holds characters that HTTP does not allow",
            )
        };
        let encoded = token
            .split_once(':')
            .filter(|_| *placement == Placement::Basic)
            .map(|(user, password)| {
                context.keep_secret(if password.len() < 2 { user } else { password });
                STANDARD.encode(token)
            });
        encoded
            .iter()
            .for_each(|encoded| context.keep_secret(encoded));
        let token = [
            auth.sending.start(placement),
            encoded.as_deref().unwrap_or(token),
        ]
        .concat();
        let (name, value) = match placement {
            Placement::Bearer | Placement::Basic => (AUTHORIZATION, token),
            Placement::Key(Location::Header, name) => {
                (HeaderName::try_from(name).map_err(|_| unfit())?, token)
            }
            Placement::Key(Location::Cookie, _) if token.contains(';') => return Err(unfit()),
            Placement::Key(Location::Cookie, name) => {
                let others = headers
                    .get(COOKIE)
                    .map(|others| format!("{}; ", String::from_utf8_lossy(others.as_bytes())));
                (
                    COOKIE,
                    format!("{}{name}={token}", others.unwrap_or_default()),
                )
            }
            Placement::Key(_, name) => {
                if !url
                    .query_pairs()
                    .any(|(known, value)| known == *name && value == token)
                {
                    let others = url
                        .query()
                        .map(|others| format!("{others}&"))
                        .unwrap_or_default();
                    url.set_query(Some(&format!(
                        "{others}{}={}",
                        utf8_percent_encode(name, ESCAPED),
                        utf8_percent_encode(&token, ESCAPED)
                    )));
                }
                return Ok(());
            }
        };
        let mut value = HeaderValue::try_from(value).map_err(|_| unfit())?;
        value.set_sensitive(true);
        headers.insert(name, value);
        Ok(())
    }

    /// Answers a refusal. True means that there is a fresh token to try, and false that the refusal stands. If a
    /// sign-in would help, the error holds its [`SignInRequest`].
    pub async fn renew(&mut self, context: &Context, rejection: Rejection) -> Result<bool> {
        let can_change = |auth: &Auth| {
            !matches!(auth.provider, Provider::Fixed(_))
                && context.services().fake_credential.is_none()
        };
        let Some(auth) = self.auth.clone().filter(|auth| can_change(auth)) else {
            return Ok(false);
        };
        let discovers = matches!(auth.provider, Provider::Authorizer(_, Trust::Discovering));
        if rejection.needs_scope && !discovers {
            return Ok(false);
        }
        let holder = Holder {
            refusal: rejection.header.clone(),
            ..holder(context, &auth).await?
        };
        let answered = signed_in(context, &holder);
        if rejection.needs_scope && answered.as_ref() == Some(&rejection.header) {
            return Ok(false);
        }
        // A token that is only just new is good. The server wants something else, such as a scope.
        let is_fresh = self.renewed || answered.is_some();
        if is_fresh && !rejection.needs_scope {
            if !discovers || !has_moved(&context.for_holder(&holder)).await {
                return Ok(false);
            }
            *context.completion() = Completion::None;
        }
        if let Some(rejected) = self.token.as_ref().filter(|_| !rejection.needs_scope) {
            evict(context, &auth, &holder, rejected).await;
        }
        if !is_fresh && !rejection.needs_scope {
            self.renewed = true;
            match token_of(context, &auth, &holder).await {
                Ok(fresh)
                    if self
                        .token
                        .as_ref()
                        .is_none_or(|old| old.expose() != fresh.expose()) =>
                {
                    self.token = Some(fresh);
                    return Ok(true);
                }
                Err(error) if SignInRequest::of(&error).is_none() => return Err(error),
                _ => {}
            }
        }
        match auth.provider {
            Provider::Authorizer(_, trust) if auth.for_user || trust == Trust::Custom => Err(
                Error::authorization_required().with_attachment(SignInRequest {
                    auth: Arc::unwrap_or_clone(auth),
                    holder,
                }),
            ),
            _ => Ok(false),
        }
    }
}

#[cfg(not(feature = "mcp-oauth"))]
async fn has_moved(_: &Context) -> bool {
    false
}
