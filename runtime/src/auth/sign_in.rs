//! "Someone has to sign in" as a value, and starting that sign-in.

use super::{Attempt, Auth, Callback, Challenge};
use crate::base::{after, random_id};
use crate::context::Holder;
use crate::store::State;
use crate::{Context, Error, ErrorKind, Result};

/// A sign-in that a call needs. It travels in the error that asks for it.
#[derive(Clone)]
pub(crate) struct SignInRequest {
    pub(super) auth: Auth,
    pub holder: Holder,
}

/// A sign-in that has been started.
pub(crate) struct Started {
    pub prompt: String,
    pub challenge: Challenge,
    /// Without its parameters, which are yet to come.
    pub callback: Callback,
    pub expires_at: u64,
}

impl SignInRequest {
    /// The sign-in that would mend this error.
    pub fn of(error: &Error) -> Option<&Self> {
        error.attachment()
    }

    pub async fn start(&self, context: &Context) -> Result<Started> {
        let auth = &self.auth;
        let services = context.services();
        let authorizer = auth
            .authorizer()
            .ok_or_else(|| Error::authorization_failed("sign_in_unavailable", false))?;
        check_key(&services.state)?;
        let needs_visitor = services.requires_visitor && auth.needs_visitor;
        if needs_visitor && context.user().is_none() {
            let message = "a sign-in is tied to the user who is asked, and the session has none; \
                           name its user, or accept anyone with `Auth::without_visitor`";
            return Err(
                Error::of(ErrorKind::PrincipalRequired, message).with_reason("principal_required")
            );
        }
        let redirect_uri = services.callback_url.as_ref().map(ToString::to_string);
        let mut attempt = Attempt {
            state: random_id()? + &random_id()?,
            redirect_uri,
            refusal: self.holder.refusal.clone(),
            needs_visitor: Some(needs_visitor),
        };
        let mut challenge = authorizer
            .start(&context.for_holder(&self.holder), &attempt)
            .await?;
        if needs_visitor && challenge.polled {
            return Err(Error::configuration(
                "this sign-in is polled, so toolwire cannot check who completes it; \
                 use one with a callback, or accept that with `Auth::without_visitor`",
            ));
        }

        attempt.state = challenge.state.take().unwrap_or(attempt.state);
        let name = match (&auth.display_name, challenge.display_name.take()) {
            (Some(name), _) => name.clone(),
            (None, Some(name)) => name,
            (None, None) if context.connection().is_empty() => title_case(context.tool()),
            (None, None) => title_case(context.connection()),
        };
        let prompt = format!("Sign in to {name}.");
        challenge.instructions = auth.instructions.clone().or(challenge.instructions);
        challenge.display_name = Some(name);
        let expires_at = after(challenge.life.take().unwrap_or(services.limits.sign_in));
        let callback = Callback {
            attempt,
            resume: challenge.resume.take(),
            parameters: None,
        };
        Ok(Started {
            prompt,
            challenge,
            callback,
            expires_at,
        })
    }
}

/// Fails if a sign-in or a grant would be stored in the clear.
pub(super) fn check_key(state: &State) -> Result<()> {
    if state.keeps_secrets() {
        return Ok(());
    }
    Err(Error::configuration(
        "a sign-in is stored encrypted, and the registry has no `encryption_key`",
    ))
}

fn title_case(name: &str) -> String {
    let mut words = Vec::new();
    for word in name.split(['-', '_']) {
        let mut word = word.to_owned();
        if let Some(first) = word.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        words.push(word);
    }
    words.join(" ")
}
