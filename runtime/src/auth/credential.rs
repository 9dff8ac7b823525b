//! Puts a call's token on a request, and renews it when a server refuses it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::utf8_percent_encode;
use reqwest::header::{AUTHORIZATION, COOKIE, HeaderMap, HeaderName, HeaderValue};
use toolwire_spec::definition::{Location, Placement};
use url::Url;

use super::tokens::{evict, holder, rejected_again, signed_in, token, token_of};
use super::{Auth, Provider, SignInRequest, Token, Trust};
use crate::base::ESCAPED;
use crate::context::{Holder, Source};
use crate::{Context, Error, Result};

/// A server's refusal of a credential.
#[derive(Clone)]
pub(crate) struct Rejection {
    /// Its `WWW-Authenticate` header.
    pub header: Option<String>,
    /// Whether the token is good, and lacks a scope.
    pub needs_scope: bool,
}

/// rmcp logs it, and the header may repeat the token.
impl std::fmt::Debug for Rejection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rejection").field("needs_scope", &self.needs_scope).finish_non_exhaustive()
    }
}

/// The credential of one call to a connection.
#[derive(Clone, Default)]
pub(crate) struct Credential {
    auth: Option<Auth>,
    token: Option<Token>,
    renewed: bool,
}

#[cfg_attr(not(any(feature = "openapi", feature = "mcp")), allow(dead_code))]
impl Credential {
    /// `source` is the connection's `auth`.
    pub async fn get(context: &Context, source: Option<&Source<Auth>>) -> Result<Self> {
        let Some(source) = source else { return Ok(Self::default()) };
        let auth = source.get(context).await?;
        let token = match (&auth.provider, token(context, &auth).await) {
            (Provider::None, _) => return Ok(Self::default()),
            (Provider::Authorizer(_, Trust::Discovering), Err(error)) if SignInRequest::of(&error).is_some() => None,
            (_, token) => Some(token?),
        };
        Ok(Self { auth: Some(auth), token, renewed: false })
    }

    /// Where the token goes, if there is one.
    pub fn placement<'a>(&'a self, default: &'a Placement) -> Option<&'a Placement> {
        Some(self.auth.as_ref().filter(|_| self.token.is_some())?.placement.as_ref().unwrap_or(default))
    }

    /// Puts the token on a request.
    pub fn apply(&self, context: &Context, default: &Placement, url: &mut Url, headers: &mut HeaderMap) -> Result<()> {
        let (Some(placement), Some(token)) = (self.placement(default), self.token.as_ref().map(Token::expose)) else {
            return Ok(());
        };
        let unfit =
            || Error::configuration("the token, or the name of its header, holds characters that HTTP does not allow");
        let (name, value) = match placement {
            Placement::Bearer => (AUTHORIZATION, ["Bearer ", token].concat()),
            Placement::Basic => {
                let encoded = token.split_once(':').map(|(user, password)| {
                    context.keep_secret(if password.len() < 2 { user } else { password });
                    STANDARD.encode(token)
                });
                encoded.iter().for_each(|encoded| context.keep_secret(encoded));
                (AUTHORIZATION, format!("Basic {}", encoded.as_deref().unwrap_or(token)))
            }
            Placement::Key(Location::Header, name) => {
                (HeaderName::try_from(name).map_err(|_| unfit())?, token.to_owned())
            }
            Placement::Key(Location::Cookie, _) if token.contains(';') => return Err(unfit()),
            Placement::Key(Location::Cookie, name) => {
                let others =
                    headers.get(COOKIE).map(|others| format!("{}; ", String::from_utf8_lossy(others.as_bytes())));
                (COOKIE, format!("{}{name}={token}", others.unwrap_or_default()))
            }
            Placement::Key(_, name) => {
                if !url.query_pairs().any(|(known, value)| known == *name && value == token) {
                    let others = url.query().map(|others| format!("{others}&")).unwrap_or_default();
                    url.set_query(Some(&format!(
                        "{others}{}={}",
                        utf8_percent_encode(name, ESCAPED),
                        utf8_percent_encode(token, ESCAPED)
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
        let Some(auth) = self.auth.clone().filter(|auth| !matches!(auth.provider, Provider::Fixed(_))) else {
            return Ok(false);
        };
        let discovers = matches!(auth.provider, Provider::Authorizer(_, Trust::Discovering));
        if rejection.needs_scope && !discovers {
            return Ok(false);
        }
        let holder = Holder { refusal: rejection.header.clone(), ..holder(context, &auth).await? };
        if let Some(rejected) = self.token.as_ref().filter(|_| !rejection.needs_scope) {
            evict(context, &auth, &holder, rejected).await;
        }
        match signed_in(context, &holder) {
            Some(answered) if !rejection.needs_scope || answered == rejection.header => return Err(rejected_again()),
            Some(_) => {}
            None if rejection.needs_scope || std::mem::replace(&mut self.renewed, true) => {}
            None => match token_of(context, &auth, &holder).await {
                Ok(fresh) if self.token.as_ref().is_none_or(|old| old.expose() != fresh.expose()) => {
                    self.token = Some(fresh);
                    return Ok(true);
                }
                Err(error) if SignInRequest::of(&error).is_none() => return Err(error),
                _ => {}
            },
        }
        match auth.provider {
            Provider::Authorizer(_, trust) if auth.for_user || trust == Trust::Custom => {
                Err(Error::authorization_required().with_attachment(SignInRequest { auth, holder }))
            }
            _ => Ok(false),
        }
    }
}
