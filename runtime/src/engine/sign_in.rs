//! Pausing a call for a sign-in, and what becomes of that wait.

use std::time::Duration;

use super::Engine;
use super::run::Run;
use crate::auth::{self, SignInRequest, Started};
use crate::backend::Sent;
use crate::base::{after, now};
use crate::context::Completion;
use crate::pause::{
    Binding, SignIn, Stage, Step, StoredPause, expect_callback, expect_sign_in, forget_ended_calls,
    waiting_for,
};
use crate::store::State;
use crate::{Context, Error, ErrorKind, EventKind, Pause, Resolution, Result};

/// How long a final refusal is remembered if the app marks no new turn.
const REFUSAL_LIFE: Duration = Duration::from_secs(60 * 60);

pub(super) struct AwaitedSignIn {
    holder: String,
    /// Whether its callback has been used.
    spent: bool,
    /// As it was stored, since sending the call drops it from the record.
    sealed: String,
}

impl AwaitedSignIn {
    pub fn of(stored: &StoredPause, state: &State) -> Result<Option<Self>> {
        let sign_in = stored
            .open_sign_in(state)?
            .filter(|_| !stored.is_signed_in_elsewhere);
        Ok(sign_in
            .zip(stored.sign_in.clone())
            .map(|(SignIn { holder, spent, .. }, sealed)| Self {
                holder,
                spent,
                sealed,
            }))
    }
}

impl Run<'_> {
    /// Makes the call wait, if a sign-in would mend the error. If it is waiting for that very one, it goes on waiting.
    pub(super) async fn pause_for_sign_in(
        &mut self,
        error: &Error,
        sent: &Sent,
    ) -> Result<Option<Pause>> {
        let context = self.context.clone();
        if self.stored.is_some() && error.kind() != ErrorKind::Settled {
            self.share_sign_in().await;
            // What a local tool fails with once it has its token is no failure of the sign-in.
            self.announce_sign_in(
                Some(error).filter(|error| !sent.get() || SignInRequest::of(error).is_some()),
            );
            remember_refusal(&context, error).await?;
        }
        let Some(request) = SignInRequest::of(error).filter(|_| context.account().is_some()) else {
            return Ok(None);
        };
        sent.set(false);
        let (state, still_awaited) = (
            &context.services().state,
            self.awaited.as_ref().map(|awaited| awaited.sealed.clone()),
        );
        let stored = self
            .record(Binding {
                instance: context.instance().await?,
                ..Binding::default()
            })
            .await?;
        let Some(sign_in) = still_awaited else {
            return open(&context, stored, request).await.map(Some);
        };
        if stored.stage() == Stage::Running {
            // The link that the user has goes on working.
            let (prompt, expires_at) = (stored.pause.prompt.clone(), stored.pause.expires_at);
            stored
                .step(
                    state,
                    Step::AskSignIn {
                        prompt,
                        sign_in,
                        expires_at,
                    },
                )
                .await?;
        } else if stored.completing_until != 0 {
            stored.step(state, Step::StopCompleting).await?;
        }
        stored.shown(state).map(Some)
    }

    /// Readies the other calls that waited for the grant which this one's sign-in has given. One that is missed still
    /// finds the grant when it is resumed.
    pub(super) async fn share_sign_in(&self) {
        let (context, state) = (&self.context, &self.context.services().state);
        let holder = match &*context.completion() {
            Completion::Done { holder, .. } if self.awaited.is_some() => holder.clone(),
            _ => return,
        };
        let shared = async {
            for mut other in waiting_for(state, context.caller(), &holder).await? {
                let is_own = self
                    .stored
                    .as_ref()
                    .is_some_and(|stored| stored.pause.id == other.pause.id);
                if !is_own && other.try_step(state, Step::ShareSignIn).await?.is_ok() {
                    other
                        .context(context)
                        .emit(|| EventKind::resolved(&other.pause.id, Resolution::SignedIn));
                }
            }
            Result::<()>::Ok(())
        };
        if let Err(error) = shared.await {
            tracing::warn!(%error, "the other calls that wait for a sign-in could not be readied");
        }
    }

    /// Announces the end of the sign-in that the call waited for, unless it still waits.
    pub(super) fn announce_sign_in(&mut self, error: Option<&Error>) {
        let (Some(awaited), Some(stored)) = (&self.awaited, &self.stored) else {
            return;
        };
        let is_asked_again = error
            .and_then(SignInRequest::of)
            .is_some_and(|request| request.holder.key == awaited.holder);
        let resolution = match &*self.context.completion() {
            Completion::Done { .. } => Resolution::SignedIn,
            Completion::Failed { .. } => Resolution::Failed,
            _ if is_asked_again && !awaited.spent => return,
            _ if error.is_some() => Resolution::Failed,
            _ => Resolution::SignedIn,
        };
        self.awaited = None;
        self.context
            .emit(|| EventKind::resolved(&stored.pause.id, resolution));
    }
}

async fn open(
    context: &Context,
    stored: &mut StoredPause,
    request: &SignInRequest,
) -> Result<Pause> {
    let (state, holder) = (&context.services().state, request.holder.key.clone());
    if let Some(reason) = state
        .row::<String>(refusals(context) + &holder)
        .await?
        .value
    {
        return Err(Error::authorization_failed(reason, false));
    }
    let Started {
        prompt,
        challenge,
        callback,
        expires_at,
    } = request.start(context).await?;
    expect_callback(state, stored, callback.attempt().state(), expires_at).await?;
    expect_sign_in(state, stored, &holder, expires_at).await?;
    let sign_in = stored.seal_sign_in(
        state,
        &SignIn {
            holder,
            challenge,
            callback,
            spent: false,
        },
    )?;
    stored
        .step(
            state,
            Step::AskSignIn {
                prompt,
                sign_in,
                expires_at,
            },
        )
        .await?;
    let pause = stored.shown(state)?;
    context.emit(|| EventKind::InteractionOpened {
        pause: Box::new(pause.clone()),
    });
    Ok(pause)
}

/// Hands the sign-in's callback to the call, for this process alone. False means that another one has it.
pub(super) async fn claim_callback(context: &Context, stored: &mut StoredPause) -> Result<bool> {
    let state = &context.services().state;
    let Some(mut sign_in) = stored
        .open_sign_in(state)?
        .filter(|_| !stored.is_signed_in_elsewhere)
    else {
        return Ok(true);
    };
    if sign_in.spent || (sign_in.callback.parameters.is_none() && !sign_in.challenge.polled) {
        return Ok(stored.completing_until <= now());
    }
    let due = Completion::Due {
        holder: sign_in.holder.clone(),
        callback: Box::new(sign_in.callback.clone()),
    };
    // A code that is used twice makes its server revoke the grant, so it leaves the store before it is used.
    sign_in.spent = sign_in.callback.parameters.take().is_some();
    let sign_in = stored.seal_sign_in(state, &sign_in)?;
    let claimed = stored
        .try_step(state, Step::StartCompleting { sign_in })
        .await?
        .is_ok();
    *context.completion() = due;
    Ok(claimed)
}

fn refusals(context: &Context) -> String {
    context.caller().own_key("refusal")
}

/// Keeps the user from being asked again in this turn, after the sign-in of this call has failed for good.
async fn remember_refusal(context: &Context, error: &Error) -> Result<()> {
    let holder = match &*context.completion() {
        Completion::Done { holder, .. } | Completion::Failed { holder } => holder.clone(),
        _ => return Ok(()),
    };
    match error
        .reason()
        .filter(|_| error.kind() == ErrorKind::AuthorizationFailed && !error.is_retryable())
    {
        Some(reason) => {
            context
                .services()
                .state
                .put(&(refusals(context) + &holder), &reason, after(REFUSAL_LIFE))
                .await
        }
        None => Ok(()),
    }
}

pub(crate) async fn begin_turn(context: &Context) -> Result<()> {
    forget_ended_calls(context).await?;
    super::program::forget_ended(context).await?;
    context.services().state.clear(&refusals(context)).await
}

impl Engine {
    pub async fn sign_out(&self, context: &Context, name: &str) -> Result<()> {
        let resolved = self.resolve(context, Some(name)).await;
        let connection = resolved.require(name)?;
        let Some(auth) = &connection.settings.auth else {
            return Ok(());
        };
        let context = context.outside_call(&connection.account);
        auth::sign_out(&context, &auth.get(&context).await?)
            .await
            .map_err(|error| context.masked(error))
    }
}
