//! Pausing a call for a sign-in, and what becomes of that wait.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolwire_spec::json::digest;

use super::{Held, Pause, PauseKind, PauseStatus};
use crate::auth::{Attempt, Callback, Challenge, Completion, Demand};
use crate::util::{after, lock, now, random_id};
use crate::{Context, Error, EventKind, Resolution, Result, Session};

/// How long one process may take to complete a sign-in before another tries.
const LEASE: Duration = Duration::from_secs(60);
/// How long a final refusal is remembered if the app marks no new turn.
const REFUSAL_LIFE: Duration = Duration::from_secs(60 * 60);

/// The secret part of a paused call.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SignIn {
    /// The key of the token's holder.
    pub holder: String,
    pub challenge: Challenge,
    pub callback: Callback,
    /// Whether its callback's parameters have been used.
    pub spent: bool,
}

/// Where the store says which pause a callback's state belongs to. The state itself is not stored in the clear.
pub(super) fn callback_key(state: &str) -> String {
    format!("callback/{}", digest([state]))
}

/// Makes the call wait for the sign-in. If it is waiting for that very one, it goes on waiting.
pub(crate) async fn open_sign_in(context: &Context, held: &mut Held, demand: &Demand) -> Result<Pause> {
    let (session, shared) = (&context.session, context.shared());
    if held.sign_in(session)?.is_some_and(|waiting| waiting.holder == demand.holder.key && !waiting.spent)
        && held.status() != PauseStatus::Running
    {
        if held.record.completing_until != 0 {
            held.advance(session, |record| record.completing_until = 0).await?;
        }
        return held.pause(session);
    }
    if let Some(reason) = shared.state.row::<String>(session.own_key("refusal") + &demand.holder.key).await?.value {
        return Err(Error::authorization_failed(reason, false));
    }
    let authorizer =
        demand.auth.authorizer().ok_or_else(|| Error::authorization_failed("sign_in_unavailable", false))?;
    shared.state.vault.ready()?;
    let redirect_uri = shared.callback_url.as_ref().map(ToString::to_string);
    let mut attempt = Attempt { state: random_id()? + &random_id()?, redirect_uri, refusal: demand.refusal.clone() };
    let mut challenge = authorizer.start(&demand.holder.context(context), &attempt).await?;

    attempt.state = challenge.state.take().unwrap_or(attempt.state);
    let name = demand.auth.display_name.clone().or(challenge.display_name.take());
    let name = name.unwrap_or_else(|| {
        title_case(if context.connection().is_empty() { context.tool() } else { context.connection() })
    });
    challenge.instructions = demand.auth.instructions.clone().or(challenge.instructions);
    challenge.display_name = Some(name.clone());
    let expires_at = after(challenge.life.take().unwrap_or(shared.limits.sign_in));
    shared.state.put(&callback_key(&attempt.state), &held.key(), expires_at).await?;
    let callback = Callback { attempt, resume: challenge.resume.take(), parameters: None };
    let sealed = shared
        .state
        .vault
        .seal(held.key(), &SignIn { holder: demand.holder.key.clone(), challenge, callback, spent: false })?;
    held.advance(session, |record| {
        (record.pause.kind, record.pause.status, record.pause.expires_at) =
            (PauseKind::SignIn, PauseStatus::Open, expires_at);
        (record.pause.prompt, record.sign_in, record.completing_until) =
            (format!("Sign in to {name}."), Some(sealed), 0);
    })
    .await?;
    let pause = held.pause(session)?;
    context.emit(|| EventKind::InteractionOpened { pause: Box::new(pause.clone()) });
    Ok(pause)
}

/// Hands the sign-in's callback to the call, for this process alone. False means that another one has it.
pub(super) async fn claim_callback(context: &Context, held: &mut Held) -> Result<bool> {
    let session = &context.session;
    let Some(mut sign_in) = held.sign_in(session)? else { return Ok(true) };
    if held.record.completing_until > now() {
        return Ok(false);
    }
    if sign_in.spent || (sign_in.callback.parameters.is_none() && !sign_in.challenge.polled) {
        return Ok(true);
    }
    let due = Completion::Due(sign_in.holder.clone(), Box::new(sign_in.callback.clone()));
    // A code that is used twice makes its server revoke the grant, so it leaves the store before it is used.
    sign_in.spent = sign_in.callback.parameters.take().is_some();
    let sealed = context.shared().state.vault.seal(held.key(), &sign_in)?;
    let claimed =
        held.change(session, |record| (record.sign_in, record.completing_until) = (Some(sealed), after(LEASE))).await?;
    *lock(&context.call.completion) = due;
    Ok(claimed)
}

/// Announces the end of the sign-in that the call waited for, unless it still waits.
pub(crate) fn conclude_sign_in(context: &Context, held: &mut Held, error: Option<&Error>) -> Result<()> {
    let Some(sign_in) = held.sign_in(&context.session)? else { return Ok(()) };
    let demanded_again = error.and_then(Error::demand).is_some_and(|demand| demand.holder.key == sign_in.holder);
    let resolution = match &*lock(&context.call.completion) {
        Completion::Done(..) => Resolution::SignedIn,
        Completion::Failed(_) => Resolution::Failed,
        _ if demanded_again && !sign_in.spent => return Ok(()),
        _ if error.is_some() => Resolution::Failed,
        _ => Resolution::SignedIn,
    };
    held.record.sign_in = None;
    held.announce(context, resolution);
    Ok(())
}

/// Keeps the user from being asked again in this turn, after the sign-in of this call has failed for good.
pub(crate) async fn remember_refusal(context: &Context, error: &Error) -> Result<()> {
    let holder = match &*lock(&context.call.completion) {
        Completion::Done(holder, ..) | Completion::Failed(holder) => holder.clone(),
        _ => return Ok(()),
    };
    match error.reason().filter(|_| error.kind() == crate::ErrorKind::AuthorizationFailed && !error.is_retryable()) {
        Some(reason) => {
            context
                .shared()
                .state
                .put(&(context.session.own_key("refusal") + &holder), &reason, after(REFUSAL_LIFE))
                .await
        }
        None => Ok(()),
    }
}

impl Session {
    /// Marks the start of a turn: the work for one message from the user. A sign-in that they declined in the last
    /// turn may be asked for again.
    pub async fn begin_turn(&self) -> Result<()> {
        self.registry.0.state.clear(&self.own_key("refusal")).await
    }

    /// Revokes the caller's grant for a connection, and forgets their token.
    pub async fn sign_out(&self, connection: &str) -> Result<()> {
        let connections = crate::connection::resolve(self).await?;
        let bound =
            connections.get(connection).ok_or_else(|| crate::model::unknown_connection(connection, &connections))?;
        let context = Context::new(self, Default::default()).on(bound);
        let Some(auth) = &bound.settings.auth else { return Ok(()) };
        let signed_out = crate::auth::sign_out(&context, &auth.get(&context).await?).await;
        signed_out.map_err(|error| lock(&context.call.mask).error(error))
    }
}

fn title_case(name: &str) -> String {
    let word = |word: &str| {
        word.chars()
            .enumerate()
            .map(|(at, letter)| if at == 0 { letter.to_ascii_uppercase() } else { letter })
            .collect()
    };
    name.split(['-', '_']).map(word).collect::<Vec<String>>().join(" ")
}
