//! Pausing a call for a sign-in, and what becomes of that wait.

use std::time::Duration;

use super::run::{Exit, Run};
use crate::auth::{SignInRequest, Started};
use crate::base::{after, now};
use crate::context::Completion;
use crate::pause::{
    SignIn, Stage, Step, StoredPause, expect_callback, expect_sign_in, waiting_for,
};
use crate::store::State;
use crate::{Context, Effect, Error, ErrorKind, EventKind, Pause, Resolution, Result};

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
        let (Some(sign_in), Some(sealed)) = (own_sign_in(stored, state)?, &stored.sign_in) else {
            return Ok(None);
        };
        Ok(Some(Self {
            holder: sign_in.holder,
            spent: sign_in.spent,
            sealed: sealed.clone(),
        }))
    }
}

/// The sign-in that the call waits for, unless one for another call has given it the grant.
fn own_sign_in(stored: &StoredPause, state: &State) -> Result<Option<SignIn>> {
    if stored.is_signed_in_elsewhere {
        return Ok(None);
    }
    stored.open_sign_in(state)
}

impl Run<'_> {
    /// Makes the call wait, if a sign-in would mend the error, and otherwise exits with that error. If the call is
    /// waiting for that very sign-in, it goes on waiting.
    pub(super) async fn pause_for_sign_in(&mut self, error: Error) -> Result<Pause, Exit> {
        if self.stored.is_some() && error.kind() != ErrorKind::Settled {
            self.note_failed_resumption(&error).await?;
        }
        let context = self.context.clone();
        let request = match SignInRequest::of(&error) {
            Some(request) if context.account().is_some() => request,
            _ => return Err(error.into()),
        };
        if !self.can_be_sent_again() {
            // Without the request, a local tool that passes this error on does not pause either.
            return Err(error.with_attachment(()).after_sending().into());
        }

        let state = &context.services().state;
        let still_awaited = self.awaited.as_ref().map(|awaited| awaited.sealed.clone());
        let binding = self.unapproved_binding().await?;
        let stored = self.record(binding).await?;
        let Some(sign_in) = still_awaited else {
            return Ok(open(&context, stored, request).await?);
        };
        if stored.stage() == Stage::Running {
            // The link that the user has goes on working.
            let prompt = stored.pause.prompt.clone();
            let expires_at = stored.pause.expires_at;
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
        Ok(stored.shown(state)?)
    }

    /// Resuming sends a call anew. That is safe if no server has acted on it, or if it only reads. An approval is for
    /// one sending, even of a read.
    fn can_be_sent_again(&self) -> bool {
        let only_reads = self.context.effect() == Effect::Read;
        !self.sent.may_have_run() || (only_reads && !self.is_approved())
    }

    /// Settles the sign-in of a paused call that has been resumed, and has failed.
    async fn note_failed_resumption(&mut self, error: &Error) -> Result<()> {
        self.share_sign_in().await;
        // What a local tool fails with once it has its token is no failure of the sign-in.
        let is_about_sign_in = !self.sent.may_have_run() || SignInRequest::of(error).is_some();
        self.announce_sign_in(is_about_sign_in.then_some(error));
        remember_refusal(&self.context, error).await
    }

    /// Readies the other calls that waited for the grant which this one's sign-in has given. One that is missed still
    /// finds the grant when it is resumed.
    pub(super) async fn share_sign_in(&self) {
        if self.awaited.is_none() {
            return;
        }
        let holder = match &*self.context.completion() {
            Completion::Done { holder, .. } => holder.clone(),
            _ => return,
        };
        if let Err(error) = Box::pin(self.ready_others(&holder)).await {
            tracing::warn!(%error, "the other calls that wait for a sign-in could not be readied");
        }
    }

    async fn ready_others(&self, holder: &str) -> Result<()> {
        let state = &self.context.services().state;
        for mut other in waiting_for(state, self.context.caller(), holder).await? {
            let is_own = self
                .stored
                .as_ref()
                .is_some_and(|stored| stored.pause.id == other.pause.id);
            if !is_own && other.try_step(state, Step::ShareSignIn).await?.is_ok() {
                let context = other.context(&self.context);
                context.emit(|| EventKind::resolved(&other.pause.id, Resolution::SignedIn));
            }
        }
        Ok(())
    }

    /// Announces the end of the sign-in that the call waited for, unless it still waits.
    pub(super) fn announce_sign_in(&mut self, error: Option<&Error>) {
        let (Some(awaited), Some(stored)) = (&self.awaited, &self.stored) else {
            return;
        };
        let request = error.and_then(SignInRequest::of);
        let is_asked_again = request.is_some_and(|request| request.holder.key == awaited.holder);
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

/// Starts the sign-in, and makes the call wait for it.
async fn open(
    context: &Context,
    stored: &mut StoredPause,
    request: &SignInRequest,
) -> Result<Pause> {
    let state = &context.services().state;
    let holder = request.holder.key.clone();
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
pub(crate) async fn claim_callback(context: &Context, stored: &mut StoredPause) -> Result<bool> {
    let state = &context.services().state;
    let Some(mut sign_in) = own_sign_in(stored, state)? else {
        return Ok(true);
    };
    let can_be_completed = sign_in.callback.parameters.is_some() || sign_in.challenge.polled;
    if sign_in.spent || !can_be_completed {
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
        .await?;
    *context.completion() = due;
    Ok(claimed.is_ok())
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
    if error.kind() == ErrorKind::AuthorizationFailed
        && !error.is_retryable()
        && let Some(reason) = error.reason()
    {
        let key = refusals(context) + &holder;
        context
            .services()
            .state
            .put(&key, &reason, after(REFUSAL_LIFE))
            .await?;
    }
    Ok(())
}

/// Lets the user be asked again for the sign-ins that they have declined.
pub(crate) async fn forget_refusals(context: &Context) -> Result<()> {
    context.services().state.clear(&refusals(context)).await
}
