//! Resumes or withdraws a paused call, or says what has become of it.

use std::sync::Arc;
use std::time::Duration;

use crate::backend::Sent;
use crate::base::{now, run_to_the_end};
use crate::call::{self, check_waiting, claim_callback, close, close_if_expired};
use crate::directory::Directory;
use crate::pause::{Stage, StoredPause};
use crate::{Context, Error, ErrorKind, EventKind, Outcome, Resolution, Result};

/// How long after a call's time limit its process has to record the end.
const RECORDING_MILLIS: u64 = 30_000;

/// A pause that the session's user requested or approved.
pub(crate) async fn own_pause(session: &Context, id: &str) -> Result<StoredPause> {
    let caller = session.caller();
    let stored = StoredPause::load(&session.services().state, caller, id).await?;
    let approved_it = stored
        .approved
        .as_ref()
        .is_some_and(|approved| caller.is(approved.approver.as_ref()));
    if !approved_it && !caller.is(stored.pause.requester.as_ref()) {
        return Err(Error::of(
            ErrorKind::NotAllowed,
            "this pause is another user's",
        ));
    }
    Ok(stored)
}

/// Whoever follows a sign-in's link gives their account to the requester, so nobody else gets it.
pub(crate) fn seen_by(session: &Context, mut outcome: Outcome) -> Outcome {
    if let Outcome::Paused(pause) = &mut outcome
        && !session.caller().is(pause.requester.as_ref())
    {
        pause.challenge = None;
        pause.question = None;
    }
    outcome
}

/// The pause while it waits, and afterwards what became of its call.
pub(crate) async fn outcome(session: &Context, mut stored: StoredPause) -> Result<Outcome> {
    let state = &session.services().state;
    while close_if_expired(session, &mut stored).await? {
        stored = own_pause(session, &stored.pause.id).await?;
    }
    match stored.stage() {
        Stage::Running | Stage::Settled => stored.outcome(state).await,
        _ => Ok(seen_by(session, Outcome::Paused(stored.shown(state)?))),
    }
}

/// Runs the call if the person has done their part. It fails if the call no longer waits, unless it has
/// been sent and its server runs it as a task, which is then followed.
pub(crate) async fn resume(
    directory: &Directory,
    session: &Context,
    mut stored: StoredPause,
) -> Result<Outcome> {
    if stored.stage() == Stage::Running {
        let context = stored.context(session);
        if context.started_task(&stored.pause.input).await?.is_some() {
            return call::resume(directory, context, stored, &Sent::default()).await;
        }
    }
    check_waiting(session, &mut stored).await?;
    let outcome = resume_if_ready(directory, session, stored, &Sent::default()).await?;
    Ok(seen_by(session, outcome))
}

/// The same, for a call that is known to wait.
pub(crate) async fn resume_if_ready(
    directory: &Directory,
    session: &Context,
    mut stored: StoredPause,
    sent: &Sent,
) -> Result<Outcome> {
    let context = stored.context(session);
    if matches!(stored.stage(), Stage::AwaitsApproval | Stage::AwaitsAnswer)
        || !claim_callback(&context, &mut stored).await?
    {
        return Ok(Outcome::Paused(stored.shown(&session.services().state)?));
    }
    call::resume(directory, context, stored, sent).await
}

/// Ends a paused call without running it, and gives its record.
pub(crate) async fn withdraw(session: &Context, pause_id: &str) -> Result<StoredPause> {
    loop {
        let mut stored = own_pause(session, pause_id).await?;
        let was_waiting = !matches!(stored.stage(), Stage::Running | Stage::Settled);
        match check_waiting(session, &mut stored).await {
            // It has expired, and another step came before the one that closes it.
            Err(error) if was_waiting && error.kind() == ErrorKind::Settled => continue,
            checked => checked?,
        }
        let error = Error::of(
            ErrorKind::Cancelled,
            "the call was withdrawn, and did not run",
        );
        match close(session, &mut stored, Resolution::Withdrawn, error, None).await {
            Ok(()) => return Ok(stored),
            // Another step came first, after which the call may still wait.
            Err(error) if error.kind() == ErrorKind::Settled => {}
            Err(error) => return Err(error),
        }
    }
}

/// Like [`resume`], where a call that someone else has taken on gives its outcome, as a repeat.
async fn resume_or_recall(
    directory: &Arc<Directory>,
    session: &Context,
    pause_id: &str,
) -> Result<Outcome> {
    let stored = own_pause(session, pause_id).await?;
    let resuming = {
        let directory = directory.clone();
        let session = session.clone();
        async move { resume(&directory, &session, stored).await }
    };
    match run_to_the_end(Box::pin(resuming)).await {
        Err(error) if matches!(error.kind(), ErrorKind::Settled | ErrorKind::UnknownPause) => {
            let stored = own_pause(session, pause_id).await?;
            Ok(outcome(session, stored).await?.repeated())
        }
        resumed => resumed,
    }
}

/// What a call gives that has been made before.
pub(crate) async fn repeat(
    directory: &Arc<Directory>,
    session: &Context,
    earlier: &StoredPause,
) -> Outcome {
    let resumed = resume_or_recall(directory, session, &earlier.pause.id).await;
    let outcome = resumed.unwrap_or_else(Outcome::Failed);
    announce_repeat(session, earlier, &outcome);
    outcome
}

/// Like [`repeat`], with the earlier call's pause for as long as an outcome can still come.
pub(crate) async fn follow_repeat(
    directory: &Arc<Directory>,
    session: &Context,
    earlier: &StoredPause,
) -> Result<Outcome> {
    let outcome = follow(directory, session, &earlier.pause.id).await?;
    announce_repeat(session, earlier, &outcome);
    Ok(outcome)
}

/// Takes a paused call as far as it goes, and gives its pause for as long as an outcome can still come.
pub(crate) async fn follow(
    directory: &Arc<Directory>,
    session: &Context,
    pause_id: &str,
) -> Result<Outcome> {
    let error = match resume_or_recall(directory, session, pause_id).await {
        Err(error) if error.kind() == ErrorKind::UnknownPause => return Ok(Outcome::Failed(error)),
        Ok(Outcome::Failed(error)) if may_be_overtaken(&error) => error,
        other => return other,
    };
    let state = &session.services().state;
    let stored = own_pause(session, pause_id).await?;
    let is_overdue = stored.running_until.saturating_add(RECORDING_MILLIS) < now();
    match stored.stage() {
        Stage::Settled => stored.outcome(state).await,
        Stage::Running if is_overdue => Ok(Outcome::Failed(error)),
        _ => Ok(seen_by(session, Outcome::Paused(stored.shown(state)?))),
    }
}

/// Whether a paused call that has failed so may still get another outcome: by a further try, or in another process.
pub(crate) fn may_be_overtaken(error: &Error) -> bool {
    error.is_retryable() || error.kind() == ErrorKind::Settled
}

fn announce_repeat(session: &Context, earlier: &StoredPause, outcome: &Outcome) {
    if outcome.is_repeat() {
        earlier
            .context(session)
            .emit(|| EventKind::settled(outcome, 0, Duration::ZERO));
    }
}
