//! Gets a call's token, puts it on a request, and renews it when a server refuses it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::utf8_percent_encode;
use reqwest::header::{AUTHORIZATION, COOKIE, HeaderMap, HeaderName, HeaderValue};
use toolwire_spec::definition::{Location, Placement};
use toolwire_spec::json::{digest, to_bytes};
use url::Url;

use super::{Auth, Callback, Provider, Token, Trust};
use crate::principal::identity;
use crate::secret::ESCAPED;
use crate::source::Source;
use crate::util::lock;
use crate::{Context, Error, ErrorKind, Result};

/// Whose token is wanted, and from which provider.
#[derive(Clone)]
pub(crate) struct Holder {
    /// Stands for the tenant, the connection's instance, the provider and, in user scope, the user.
    pub key: String,
    pub is_user: bool,
}

/// A sign-in that a call needs.
#[derive(Clone)]
pub(crate) struct Demand {
    pub auth: Auth,
    pub holder: Holder,
    /// The server's `WWW-Authenticate` header.
    pub refusal: Option<String>,
}

/// How far a resumed call is with the sign-in that it waited for. The text is the holder's key.
#[derive(Default)]
pub(crate) enum Completion {
    #[default]
    None,
    Due(String, Box<Callback>),
    /// With the token, and the refusal that the sign-in answered.
    Done(String, Token, Option<String>),
    Failed(String),
}

impl Holder {
    async fn of(context: &Context, auth: &Auth) -> Result<Self> {
        if auth.for_user && context.user().is_none() {
            let message = "this needs a user's own credential, and the session has no user (principal_required)";
            return Err(Error::of(ErrorKind::PrincipalRequired, message).with_reason("principal_required"));
        }
        let (mut instance, mut id) = (String::new(), &*auth.id);
        if let Some(bound) = &context.connection {
            instance = bound.instance(context).await?;
            // A resolver makes its connection's one function anew each time. The instance says whose it is.
            if let (Some(Source::Constant(own)), Provider::Function(_)) = (&bound.settings.auth, &auth.provider)
                && own.id == auth.id
            {
                id = "";
            }
        }
        let user = if auth.for_user { identity(context.user()) } else { String::new() };
        Ok(Self { key: digest([context.tenant(), &instance, id, &user]), is_user: auth.for_user })
    }

    /// The app's own code may have read anything about the caller, so its token serves no one else.
    fn cache_key(&self, context: &Context, auth: &Auth) -> String {
        match auth.provider {
            Provider::Authorizer(_, Trust::BuiltIn | Trust::Discovering) => self.key.clone(),
            _ => digest([self.key.as_bytes(), &to_bytes(&context.user())]),
        }
    }

    /// The context that an authorizer is given.
    pub fn context(&self, context: &Context) -> Context {
        Context { holder: Some(self.clone()), approver: None, ..context.clone() }
    }
}

/// The caller's token. If they have to sign in, the error holds a [`Demand`].
pub(crate) async fn token(context: &Context, auth: &Auth) -> Result<Token> {
    let token = match &auth.provider {
        Provider::None => return Err(Error::configuration("`Auth::none()` has no token")),
        Provider::Fixed(secret) if !auth.for_user || context.user().is_some() => Token::new(secret.reveal()?),
        _ => Box::pin(fetch(context, auth)).await?,
    };
    if token.expose().is_empty() {
        return Err(Error::configuration("the token is empty"));
    }
    context.keep_secret(token.expose());
    Ok(token)
}

async fn fetch(context: &Context, auth: &Auth) -> Result<Token> {
    let holder = Holder::of(context, auth).await?;
    let (key, theirs) = (holder.cache_key(context, auth), holder.context(context));
    let tokens = &context.shared().tokens;
    let fetched = match &auth.provider {
        Provider::Function(function) => tokens.get(&key, function.get(&theirs)).await,
        Provider::Authorizer(authorizer, _) => match complete(&theirs, auth, &holder).await {
            Some(completed) => {
                tokens.evict(&key, None);
                completed
            }
            None => tokens.get(&key, authorizer.token(&theirs)).await,
        },
        Provider::None | Provider::Fixed(_) => Err(Error::configuration("there is no token to fetch")),
    };
    fetched.map_err(|error| match error.kind() {
        ErrorKind::AuthorizationRequired => error.demanding(Demand { auth: auth.clone(), holder, refusal: None }),
        _ => error,
    })
}

/// Ends the sign-in that the call waited for, if it is this holder's.
async fn complete(context: &Context, auth: &Auth, holder: &Holder) -> Option<Result<Token>> {
    let callback = match &*lock(&context.call.completion) {
        Completion::Due(key, callback) if *key == holder.key => callback.clone(),
        Completion::Done(key, token, _) if *key == holder.key => return Some(Ok(token.clone())),
        _ => return None,
    };
    callback.parameter("code").into_iter().for_each(|code| context.keep_secret(code));
    let completed = match callback.parameter("error") {
        Some("access_denied") => Err(Error::authorization_failed("sign_in_cancelled", false)),
        _ => auth.authorizer()?.complete(context, &callback).await,
    };
    *lock(&context.call.completion) = match &completed {
        Ok(token) => Completion::Done(holder.key.clone(), token.clone(), callback.attempt.refusal),
        Err(error) if error.kind() == ErrorKind::AuthorizationRequired => Completion::None,
        Err(_) => Completion::Failed(holder.key.clone()),
    };
    Some(completed)
}

async fn evict(context: &Context, auth: &Auth, holder: &Holder, rejected: &Token) {
    if let Some(authorizer) = auth.authorizer()
        && let Err(error) = authorizer.evict(&holder.context(context), rejected).await
    {
        tracing::warn!(kind = ?error.kind(), "evicting a token failed");
    }
    context.shared().tokens.evict(&holder.cache_key(context, auth), Some(rejected));
}

/// The refusal that this call's own sign-in answered, if it has had one for the holder.
fn signed_in(context: &Context, holder: &Holder) -> Option<Option<String>> {
    match &*lock(&context.call.completion) {
        Completion::Done(key, _, refusal) if *key == holder.key => Some(refusal.clone()),
        _ => None,
    }
}

fn rejected_again() -> Error {
    Error::authorization_failed("token_rejected_after_authorization", false)
}

/// Drops a token that a local tool's server refused, and gives the error that asks for a sign-in.
pub(crate) async fn refuse(context: &Context, auth: &Auth, rejected: &Token) -> Error {
    let holder = match Holder::of(context, auth).await {
        Ok(holder) => holder,
        Err(error) => return error,
    };
    evict(context, auth, &holder, rejected).await;
    match (auth.authorizer(), signed_in(context, &holder)) {
        (None, _) => Error::authorization_failed("token_rejected", true),
        (Some(_), Some(_)) => rejected_again(),
        (Some(_), None) => {
            Error::authorization_required().demanding(Demand { auth: auth.clone(), holder, refusal: None })
        }
    }
}

/// Revokes the caller's grant, and forgets their token.
pub(crate) async fn sign_out(context: &Context, auth: &Auth) -> Result<()> {
    let holder = Holder::of(context, auth).await?;
    let revoked = match auth.authorizer() {
        Some(authorizer) => authorizer.revoke(&holder.context(context)).await,
        None => Ok(()),
    };
    context.shared().tokens.evict(&holder.cache_key(context, auth), None);
    revoked
}

/// A server's refusal of a credential.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rejection {
    /// Its `WWW-Authenticate` header.
    pub header: Option<String>,
    /// Whether the token is good, and lacks a scope.
    pub needs_scope: bool,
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
    pub async fn get(context: &Context) -> Result<Self> {
        let Some(source) = context.connection.as_ref().and_then(|bound| bound.settings.auth.as_ref()) else {
            return Ok(Self::default());
        };
        let auth = source.get(context).await?;
        let token = match (&auth.provider, token(context, &auth).await) {
            (Provider::None, _) => return Ok(Self::default()),
            (Provider::Authorizer(_, Trust::Discovering), Err(error)) if error.demand().is_some() => None,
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
    /// sign-in would help, the error holds its [`Demand`].
    pub async fn renew(&mut self, context: &Context, rejection: Rejection) -> Result<bool> {
        let Some(auth) = self.auth.clone().filter(|auth| !matches!(auth.provider, Provider::Fixed(_))) else {
            return Ok(false);
        };
        let discovers = matches!(auth.provider, Provider::Authorizer(_, Trust::Discovering));
        if rejection.needs_scope && !discovers {
            return Ok(false);
        }
        let holder = Holder::of(context, &auth).await?;
        *lock(&context.call.refusal) = rejection.header.clone();
        if let Some(rejected) = self.token.as_ref().filter(|_| !rejection.needs_scope) {
            evict(context, &auth, &holder, rejected).await;
        }
        match signed_in(context, &holder) {
            Some(answered) if !rejection.needs_scope || answered == rejection.header => return Err(rejected_again()),
            Some(_) => {}
            None if rejection.needs_scope || std::mem::replace(&mut self.renewed, true) => {}
            None => match token(context, &auth).await {
                Ok(fresh) if self.token.as_ref().is_none_or(|old| old.expose() != fresh.expose()) => {
                    self.token = Some(fresh);
                    return Ok(true);
                }
                Err(error) if error.demand().is_none() => return Err(error),
                _ => {}
            },
        }
        match auth.provider {
            Provider::Authorizer(_, trust) if auth.for_user || trust == Trust::Custom => {
                Err(Error::authorization_required().demanding(Demand { auth, holder, refusal: rejection.header }))
            }
            _ => Ok(false),
        }
    }
}
