//! The paused calls of a program: which of them can go on, and how they end with it.

use super::calls;
use super::driver::Halt;
use super::record::{CallEnd, Journal};
use crate::base::now;
use crate::call::{check_waiting, close, close_if_expired};
use crate::pause::{self, Stage, StoredPause};
use crate::{Context, Error, ErrorKind, Outcome, Pause, PauseStatus, Resolution, Result};

async fn load(context: &Context, pause_id: &str) -> Result<StoredPause> {
    StoredPause::load(&context.services().state, context.caller(), pause_id).await
}

/// The place and pause id of each call that may be able to go on, and of the oldest that only awaits an answer. The
/// others are not read, so that one answer costs the same however many calls wait.
///
/// A call that is withdrawn, or that nobody has answered in time, ends the program. A denial does not.
pub(super) async fn due(
    context: &Context,
    journal: &Journal,
) -> Result<Vec<(usize, String)>, Halt> {
    let state = &context.services().state;
    let waiting = journal.record.waiting();
    let moved = pause::moved_calls(state, context.caller(), &journal.record.id)
        .await
        .map_err(Halt::Unsaved)?;
    for id in &moved {
        if !waiting.iter().any(|(_, waiting)| waiting == id) {
            pause::forget_moved_calls(state, context.caller(), &journal.record.id, id).await;
        }
    }

    let latest = journal.latest_pause.as_ref().map(|pause| &pause.id);
    let mut due = Vec::new();
    let mut has_oldest = false;
    for (at, id) in waiting {
        if has_oldest && !moved.contains(&id) && latest != Some(&id) {
            continue;
        }
        let stored = match load(context, &id).await {
            Err(error) if error.kind() == ErrorKind::UnknownPause => return Err(expired().into()),
            loaded => loaded.map_err(Halt::Unsaved)?,
        };
        check_still_wanted(&stored)?;
        has_oldest |= stored.stage() == Stage::AwaitsApproval;
        due.push((at, id));
    }
    Ok(due)
}

fn check_still_wanted(stored: &StoredPause) -> Result<()> {
    let is_withdrawn = stored.failure == Some(ErrorKind::Cancelled) && !stored.may_have_run;
    match stored.stage() {
        Stage::Settled if stored.has_expired => Err(expired()),
        Stage::Settled if is_withdrawn => Err(Error::of(
            ErrorKind::Cancelled,
            "one of its calls was withdrawn, so the program has ended",
        )),
        Stage::Settled | Stage::Running => Ok(()),
        _ if stored.pause.expires_at <= now() => Err(expired()),
        _ => Ok(()),
    }
}

fn expired() -> Error {
    Error::of(
        ErrorKind::Timeout,
        "nobody answered in time, so the program has ended",
    )
}

/// Whether a call that waits can go on now, which it could not when these pauses were `seen`.
pub(super) async fn has_moved(
    context: &Context,
    journal: &Journal,
    seen: &[Pause],
) -> Result<bool> {
    let moved = pause::moved_calls(
        &context.services().state,
        context.caller(),
        &journal.record.id,
    )
    .await?;
    for (_, id) in journal.record.waiting() {
        if !moved.contains(&id) {
            continue;
        }
        let status = load(context, &id).await?.pause.status;
        let was_seen_so = seen
            .iter()
            .any(|pause| pause.id == id && pause.status == status);
        if status != PauseStatus::Open && !was_seen_so {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The pause that needs a person and whose call was made first, or else any.
pub(super) fn first_to_answer(journal: &Journal, pauses: Vec<Pause>) -> Option<Pause> {
    let waiting = journal.record.waiting();
    pauses.into_iter().min_by_key(|pause| {
        let place = waiting.iter().position(|(_, id)| *id == pause.id);
        (pause.status != PauseStatus::Open, place)
    })
}

/// Whether nobody has answered one of the calls in time. It closes such a call.
pub(super) async fn has_expired_call(context: &Context, journal: &Journal) -> Result<bool> {
    for (_, id) in journal.record.waiting() {
        let mut stored = load(context, &id).await?;
        if close_if_expired(context, &mut stored).await? {
            stored = load(context, &id).await?;
        }
        if stored.has_expired {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The program's outcome, or else a pause that it waits for. With `takes_any`, that may be one that is past waiting.
pub(super) async fn standing(
    context: &Context,
    journal: Journal,
    takes_any: bool,
) -> Result<Option<Outcome>> {
    if let Some(end) = journal.record.end {
        return Ok(Some(end.outcome()));
    }
    let mut past_waiting = None;
    for (_, id) in journal.record.waiting() {
        let stored = load(context, &id).await?;
        if !matches!(stored.stage(), Stage::Running | Stage::Settled) {
            return Ok(Some(Outcome::Paused(
                stored.shown(&context.services().state)?,
            )));
        }
        if takes_any {
            past_waiting = Some(Pause {
                status: PauseStatus::Running,
                ..stored.as_sent()
            });
        }
    }
    Ok(past_waiting.map(Outcome::Paused))
}

/// Ends a paused call unless it has been sent, and says what it has done.
pub(super) async fn withdraw(context: &Context, pause_id: &str) -> Result<CallEnd> {
    loop {
        let mut stored = match load(context, pause_id).await {
            Err(error) if error.kind() == ErrorKind::UnknownPause => {
                return Ok(CallEnd::MayHaveRun);
            }
            loaded => loaded?,
        };
        if matches!(stored.stage(), Stage::Running | Stage::Settled) {
            return Ok(calls::recall(context, &stored).await?.end);
        }
        let error = Error::of(
            ErrorKind::Cancelled,
            "the call's program has ended, so it did not run",
        );
        let closed = match check_waiting(context, &mut stored).await {
            Ok(()) => close(context, &mut stored, Resolution::Withdrawn, error, None).await,
            refused => refused,
        };
        match closed {
            Ok(()) => return Ok(CallEnd::NotSent),
            Err(error) if error.kind() == ErrorKind::Store => return Err(error),
            // It has expired, or another step came first.
            Err(_) => {}
        }
    }
}
