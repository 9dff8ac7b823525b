//! Gets a caller's token from its provider, and drops it again.

use toolwire_spec::json::digest;

use super::{Auth, Provider, SignInRequest, Token, Trust};
use crate::base::identity;
use crate::context::{Completion, Holder};
use crate::{Context, Error, ErrorKind, Result};

impl Context {
    /// The approver's own token, or `None` if nobody approved the call. It never starts a sign-in, and fails with
    /// [`ErrorKind::ApproverAuthorizationRequired`] instead.
    pub async fn approver_token(&self, auth: &Auth) -> Result<Option<Token>> {
        let Some(approver) = self.approver() else {
            return Ok(None);
        };
        let mut theirs = self.caller().clone();
        theirs.detach().user = Some(approver.clone());
        match token(&self.for_caller(theirs), auth).await {
            Ok(token) => Ok(Some(token)),
            Err(error) if error.kind() == ErrorKind::AuthorizationRequired => {
                let message = "the approver has to sign in themselves before this call can run";
                Err(Error::of(ErrorKind::ApproverAuthorizationRequired, message)
                    .with_reason("approver_authorization_required"))
            }
            Err(error) => Err(error),
        }
    }

    /// The caller's token, which is masked in the call's result. If they have to sign in, pass the error on: the call
    /// pauses, and runs again from its start once they have.
    pub async fn get_token(&self, auth: &Auth) -> Result<Token> {
        token(&self.without_approver(), auth).await
    }

    /// Drops the caller's token after a server refused it. Return the error to pause the call for a new sign-in.
    pub async fn require_auth(&self, auth: &Auth) -> Error {
        match self.get_token(auth).await {
            Ok(token) => refuse(self, auth, &token).await,
            Err(error) => error,
        }
    }
}

pub(super) async fn holder(context: &Context, auth: &Auth) -> Result<Holder> {
    if auth.for_user && context.user().is_none() {
        let message =
            "this needs a user's own credential, and the session has no user (principal_required)";
        return Err(
            Error::of(ErrorKind::PrincipalRequired, message).with_reason("principal_required")
        );
    }
    // A resolver makes a new token function each time that it runs, so that function's id is left out of the key.
    // The connection's instance tells the accounts apart instead.
    let is_the_connections = context
        .account()
        .is_some_and(|account| account.auth_id.as_ref() == Some(&auth.id));
    let id = if is_the_connections && matches!(auth.provider, Provider::Function(_)) {
        ""
    } else {
        &auth.id
    };
    let user = if auth.for_user {
        identity(context.user())
    } else {
        String::new()
    };
    let key = digest([context.tenant(), &context.instance().await?, id, &user]);
    Ok(Holder {
        key,
        is_user: auth.for_user,
        refusal: None,
    })
}

/// The app's own code may have read anything about the caller, so its token serves no one else.
fn cache_key(context: &Context, auth: &Auth, holder: &Holder) -> String {
    match auth.provider {
        Provider::Authorizer(_, Trust::BuiltIn | Trust::Discovering) => holder.key.clone(),
        _ => digest([&holder.key, &context.caller().scope()]),
    }
}

/// The caller's token. If they have to sign in, the error holds a [`SignInRequest`].
pub(super) async fn token(context: &Context, auth: &Auth) -> Result<Token> {
    let has_holder = !auth.for_user || context.user().is_some();
    match (&auth.provider, context.services().fake_credential) {
        (Provider::None, _) => Err(Error::configuration("`Auth::none()` has no token")),
        (_, Some(fake)) if has_holder => accept(context, Token::new(fake)),
        (Provider::Fixed(secret), _) if has_holder => accept(context, Token::new(secret.reveal()?)),
        _ => {
            let holder = holder(context, auth).await?;
            Box::pin(token_of(context, auth, &holder)).await
        }
    }
}

/// The holder's token, from the cache or from the provider.
pub(super) async fn token_of(context: &Context, auth: &Auth, holder: &Holder) -> Result<Token> {
    let key = cache_key(context, auth, holder);
    let theirs = context.for_holder(holder);
    let tokens = &context.services().tokens;
    let fetched = match &auth.provider {
        Provider::Function(function) => tokens.get(&key, function.get(&theirs)).await,
        Provider::Authorizer(authorizer, _) => match complete(&theirs, auth, holder).await {
            Some(completed) => {
                tokens.remove(&key);
                completed
            }
            None => tokens.get(&key, authorizer.token(&theirs)).await,
        },
        Provider::None | Provider::Fixed(_) => {
            Err(Error::configuration("there is no token to fetch"))
        }
    };
    match fetched {
        Ok(token) => accept(context, token),
        Err(error) if error.kind() == ErrorKind::AuthorizationRequired => Err(error
            .with_attachment(SignInRequest {
                auth: auth.clone(),
                holder: holder.clone(),
            })),
        Err(error) => Err(error),
    }
}

fn accept(context: &Context, token: Token) -> Result<Token> {
    if token.expose().is_empty() {
        return Err(Error::configuration("the token is empty"));
    }
    context.keep_secret(token.expose());
    Ok(token)
}

/// Ends the sign-in that the call waited for, if it is this holder's.
async fn complete(context: &Context, auth: &Auth, holder: &Holder) -> Option<Result<Token>> {
    let callback = match &*context.completion() {
        Completion::Due {
            holder: key,
            callback,
        } if *key == holder.key => callback.clone(),
        Completion::Done {
            holder: key, token, ..
        } if *key == holder.key => return Some(Ok(token.clone())),
        _ => return None,
    };
    if let Some(code) = callback.parameter("code") {
        context.keep_secret(code);
    }
    let completed = match callback.parameter("error") {
        Some("access_denied") => Err(Error::authorization_failed("sign_in_cancelled", false)),
        _ => auth.authorizer()?.complete(context, &callback).await,
    };
    let holder = holder.key.clone();
    *context.completion() = match &completed {
        Ok(token) => Completion::Done {
            holder,
            token: token.clone(),
            refusal: callback.attempt.refusal,
        },
        Err(error) if error.kind() == ErrorKind::AuthorizationRequired => Completion::None,
        Err(_) => Completion::Failed { holder },
    };
    Some(completed)
}

pub(super) async fn evict(context: &Context, auth: &Auth, holder: &Holder, rejected: &Token) {
    if let Some(authorizer) = auth.authorizer()
        && let Err(error) = authorizer
            .evict(&context.for_holder(holder), rejected)
            .await
    {
        tracing::warn!(kind = ?error.kind(), "evicting a token failed");
    }
    context
        .services()
        .tokens
        .evict(&cache_key(context, auth, holder), rejected);
}

/// Whether this call has just completed a sign-in for the holder.
pub(super) fn has_signed_in(context: &Context, holder: &Holder) -> bool {
    matches!(&*context.completion(), Completion::Done { holder: key, .. } if *key == holder.key)
}

/// Whether that sign-in was started for the same `WWW-Authenticate` header that the holder has been refused with now.
pub(super) fn has_signed_in_for_this_refusal(context: &Context, holder: &Holder) -> bool {
    match &*context.completion() {
        Completion::Done {
            holder: key,
            refusal,
            ..
        } => *key == holder.key && *refusal == holder.refusal,
        _ => false,
    }
}

/// Drops a token that a local tool's server refused, and gives the error that asks for a sign-in.
async fn refuse(context: &Context, auth: &Auth, rejected: &Token) -> Error {
    let holder = match holder(context, auth).await {
        Ok(holder) => holder,
        Err(error) => return error,
    };
    evict(context, auth, &holder, rejected).await;
    if auth.authorizer().is_none() {
        return Error::authorization_failed("token_rejected", true);
    }
    if has_signed_in(context, &holder) {
        return Error::authorization_failed("token_rejected_after_authorization", false);
    }
    Error::authorization_required().with_attachment(SignInRequest {
        auth: auth.clone(),
        holder,
    })
}

/// Revokes the caller's grant, and forgets their token.
pub(crate) async fn sign_out(context: &Context, auth: &Auth) -> Result<()> {
    let holder = holder(context, auth).await?;
    let mut revoked = Ok(());
    if let Some(authorizer) = auth.authorizer()
        && context.services().fake_credential.is_none()
    {
        revoked = authorizer.revoke(&context.for_holder(&holder)).await;
    }
    context
        .services()
        .tokens
        .remove(&cache_key(context, auth, &holder));
    revoked
}
