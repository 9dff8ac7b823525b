//! What else the app does with a pause: list, resume or withdraw it, or ask what became of it. `session` is the context
//! of whoever does so.

use std::sync::Arc;
use std::time::Duration;

use super::Engine;
use super::sign_in::claim_callback;
use crate::backend::Sent;
use crate::base::{now, run_to_the_end};
use crate::pause::{self, Refusal, Stage, Step, StoredPause};
use crate::{
    Context, Error, ErrorKind, EventKind, InboxPage, InboxQuery, Outcome, Pause, Resolution, Result,
};

const DEFAULT_PAGE: usize = 50;
const LARGEST_PAGE: usize = 1_000;
/// How many of the inbox's entries one page may pass over.
const MOST_SCANNED: usize = 5_000;
/// How long after a call's time limit its process has to record the end.
const RECORDING_MILLIS: u64 = 30_000;

/// The caller's paused calls, other than those that have ended.
pub(crate) async fn pauses(session: &Context) -> Result<Vec<Pause>> {
    let (state, mut pauses) = (&session.services().state, Vec::new());
    for mut stored in pause::unsettled(state, session.caller()).await? {
        if is_waiting(session, &mut stored).await? || stored.stage() == Stage::Running {
            pauses.push(stored.shown(state)?);
        }
    }
    pauses.sort_by_key(|pause| pause.expires_at);
    Ok(pauses)
}

async fn withdraw(session: &Context, pause_id: &str) -> Result<StoredPause> {
    loop {
        let mut stored = own_pause(session, pause_id).await?;
        let error = Error::of(
            ErrorKind::Cancelled,
            "the call was withdrawn, and did not run",
        );
        check_waiting(session, &mut stored).await?;
        match close(session, &mut stored, Resolution::Withdrawn, error, None).await {
            // Another step came first, after which the call may still wait.
            Err(error) if error.kind() == ErrorKind::Settled => {}
            closed => return closed.map(|()| stored),
        }
    }
}

impl Engine {
    /// The pause while it waits, and afterwards what became of its call.
    pub async fn outcome(self: &Arc<Self>, session: &Context, pause_id: &str) -> Result<Outcome> {
        let state = &session.services().state;
        loop {
            let mut stored = own_pause(session, pause_id).await?;
            if stored.pause.program.is_some() {
                return self.program_outcome(session, &stored).await;
            }
            if matches!(stored.stage(), Stage::Running | Stage::Settled) {
                return stored.outcome(state).await;
            }
            if !close_if_expired(session, &mut stored).await? {
                return Ok(seen_by(session, Outcome::Paused(stored.shown(state)?)));
            }
        }
    }

    pub async fn inbox(&self, session: &Context, query: InboxQuery) -> Result<InboxPage> {
        let (state, limit) = (
            &session.services().state,
            query.limit.unwrap_or(DEFAULT_PAGE).clamp(1, LARGEST_PAGE),
        );
        let (mut pauses, mut last, mut scanned) = (Vec::new(), query.after.unwrap_or_default(), 0);
        loop {
            // One more than fits shows whether there is a next page.
            let places = pause::inbox(state, session.caller(), &last, limit + 1).await?;
            let is_the_end = places.len() <= limit;
            for (place, stored) in places {
                if pauses.len() == limit || scanned == MOST_SCANNED {
                    return Ok(InboxPage {
                        pauses,
                        next: Some(last),
                    });
                }
                (last, scanned) = (place, scanned + 1);
                let Some(mut stored) = stored else { continue };
                if is_waiting(session, &mut stored).await?
                    && (!query.only_answerable
                        || self
                            .check_responder(session, &stored.context(session), &stored, false)
                            .await
                            .is_ok())
                {
                    pauses.push(stored.pause.clone());
                }
            }
            if is_the_end {
                return Ok(InboxPage { pauses, next: None });
            }
        }
    }

    pub async fn resume(self: Arc<Self>, session: Context, pause_id: String) -> Result<Outcome> {
        let mut stored = own_pause(&session, &pause_id).await?;
        if stored.pause.program.is_some() {
            return self.resume_program(&session, &stored).await;
        }
        check_waiting(&session, &mut stored).await?;
        Ok(seen_by(
            &session,
            self.go_on_if_ready(&session, stored, &Sent::default())
                .await?,
        ))
    }

    pub(super) async fn go_on_if_ready(
        &self,
        session: &Context,
        mut stored: StoredPause,
        sent: &Sent,
    ) -> Result<Outcome> {
        let context = stored.context(session);
        match stored.stage() == Stage::AwaitsApproval
            || !claim_callback(&context, &mut stored).await?
        {
            true => Ok(Outcome::Paused(stored.shown(&session.services().state)?)),
            false => self.go_on(context, stored, sent).await,
        }
    }

    pub async fn withdraw(self: &Arc<Self>, session: &Context, pause_id: &str) -> Result<()> {
        let stored = withdraw(session, pause_id).await?;
        // The program's other calls must not stay open.
        if stored.pause.program.is_some()
            && let Err(error) = self.resume_program(session, &stored).await
        {
            tracing::debug!(%error, "a program whose call is withdrawn ends when it is next resumed");
        }
        Ok(())
    }

    /// Like [`resume`](Self::resume), where a call that someone else has taken on gives its outcome, as a repeat.
    async fn resume_or_recall(
        self: &Arc<Self>,
        session: &Context,
        pause_id: &str,
    ) -> Result<Outcome> {
        match run_to_the_end(Box::pin(
            self.clone().resume(session.clone(), pause_id.to_owned()),
        ))
        .await
        {
            Err(error) if matches!(error.kind(), ErrorKind::Settled | ErrorKind::UnknownPause) => {
                self.outcome(session, pause_id).await.map(Outcome::repeated)
            }
            resumed => resumed,
        }
    }

    /// What a call gives that has been made before.
    pub(super) async fn repeat(
        self: &Arc<Self>,
        session: &Context,
        earlier: StoredPause,
    ) -> Outcome {
        let outcome = self
            .resume_or_recall(session, &earlier.pause.id)
            .await
            .unwrap_or_else(Outcome::Failed);
        announced(session, &earlier, outcome)
    }

    /// Like [`repeat`](Self::repeat), with the earlier call's pause for as long as an outcome can still come.
    pub(super) async fn follow_repeat(
        self: &Arc<Self>,
        session: &Context,
        earlier: StoredPause,
    ) -> Result<Outcome> {
        Ok(announced(
            session,
            &earlier,
            self.follow(session, &earlier.pause.id).await?,
        ))
    }

    /// Takes a paused call as far as it goes, and gives its pause for as long as an outcome can still come.
    pub async fn follow(self: &Arc<Self>, session: &Context, pause_id: &str) -> Result<Outcome> {
        let outcome = match self.resume_or_recall(session, pause_id).await {
            Err(error) if error.kind() == ErrorKind::UnknownPause => {
                return Ok(Outcome::Failed(error));
            }
            Ok(Outcome::Failed(error))
                if error.is_retryable() || error.kind() == ErrorKind::Settled =>
            {
                error
            }
            other => return other,
        };
        let (state, stored) = (
            &session.services().state,
            own_pause(session, pause_id).await?,
        );
        match stored.stage() {
            _ if stored.pause.program.is_some() => super::program::followed(session, &stored).await,
            Stage::Settled => stored.outcome(state).await,
            Stage::Running if stored.running_until.saturating_add(RECORDING_MILLIS) < now() => {
                Ok(Outcome::Failed(outcome))
            }
            _ => stored
                .shown(state)
                .map(|pause| seen_by(session, Outcome::Paused(pause))),
        }
    }
}

fn announced(session: &Context, earlier: &StoredPause, outcome: Outcome) -> Outcome {
    if outcome.is_repeat() {
        earlier
            .context(session)
            .emit(|| EventKind::settled(&outcome, 0, Duration::ZERO));
    }
    outcome
}

/// A pause that the session's user requested or approved.
async fn own_pause(session: &Context, id: &str) -> Result<StoredPause> {
    let caller = session.caller();
    let stored = StoredPause::load(&session.services().state, caller, id).await?;
    let approved_it = stored
        .approved
        .as_ref()
        .is_some_and(|approved| caller.is(approved.approver.as_ref()));
    match caller.is(stored.pause.requester.as_ref()) || approved_it {
        true => Ok(stored),
        false => Err(Error::of(
            ErrorKind::NotAllowed,
            "this pause is another user's",
        )),
    }
}

/// Whoever follows a sign-in's link gives their account to the requester, so nobody else gets it.
pub(super) fn seen_by(session: &Context, mut outcome: Outcome) -> Outcome {
    if let Outcome::Paused(pause) = &mut outcome
        && !session.caller().is(pause.requester.as_ref())
    {
        pause.challenge = None;
    }
    outcome
}

async fn is_waiting(session: &Context, stored: &mut StoredPause) -> Result<bool> {
    match check_waiting(session, stored).await {
        Err(error) if error.kind() == ErrorKind::Store => Err(error),
        checked => Ok(checked.is_ok()),
    }
}

/// True means that it had expired, and has to be read again: another process may have taken a step first.
pub(super) async fn close_if_expired(session: &Context, stored: &mut StoredPause) -> Result<bool> {
    Ok(
        stored.check_waiting(now()) == Err(Refusal::Expired)
            && !is_waiting(session, stored).await?,
    )
}

/// Fails unless the call can still go on. One that has expired is closed.
pub(crate) async fn check_waiting(session: &Context, stored: &mut StoredPause) -> Result<()> {
    let checked = stored.check_waiting(now());
    if checked == Err(Refusal::Expired) {
        let error = Error::of(
            ErrorKind::Timeout,
            "nobody answered in time, so the call did not run",
        );
        close(session, stored, Resolution::Expired, error, None).await?;
    }
    Ok(checked?)
}

/// Ends a wait that will get no result, with `error` as the call's outcome.
pub(super) async fn close(
    session: &Context,
    stored: &mut StoredPause,
    resolution: Resolution,
    error: Error,
    reason: Option<String>,
) -> Result<()> {
    let (services, has_expired) = (session.services(), resolution == Resolution::Expired);
    let (step, outcome) = (
        Step::Close {
            failure: error.kind(),
            has_expired,
        },
        Outcome::Failed(error),
    );
    stored.settle(services, step, &outcome).await?;
    let (context, pause_id) = (stored.context(session), stored.pause.id.clone());
    let answered_by = session
        .user()
        .filter(|_| !has_expired && !session.caller().is_assumed)
        .cloned();
    context.emit(|| EventKind::InteractionSettled {
        pause_id,
        resolution,
        answered_by,
        reason,
        edited_input: None,
    });
    context.emit(|| EventKind::settled(&outcome, 0, Duration::ZERO));
    Ok(())
}
