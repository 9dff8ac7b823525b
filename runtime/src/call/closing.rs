//! Ends a wait that will get no result. `session` is the context of whoever is looking at the pause.

use std::time::Duration;

use crate::base::now;
use crate::pause::{Refusal, Step, StoredPause};
use crate::{Context, Error, ErrorKind, EventKind, Outcome, Resolution, Result};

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

/// Like [`check_waiting`], where only a fault of the store is an error.
pub(crate) async fn is_waiting(session: &Context, stored: &mut StoredPause) -> Result<bool> {
    match check_waiting(session, stored).await {
        Err(error) if error.kind() == ErrorKind::Store => Err(error),
        checked => Ok(checked.is_ok()),
    }
}

/// True means that it had expired, and has to be read again: another process may have taken a step first.
pub(crate) async fn close_if_expired(session: &Context, stored: &mut StoredPause) -> Result<bool> {
    if stored.check_waiting(now()) != Err(Refusal::Expired) {
        return Ok(false);
    }
    Ok(!is_waiting(session, stored).await?)
}

/// Ends the wait, with `error` as the call's outcome. `reason` has the words of whoever denied it.
pub(crate) async fn close(
    session: &Context,
    stored: &mut StoredPause,
    resolution: Resolution,
    error: Error,
    reason: Option<String>,
) -> Result<()> {
    let has_expired = resolution == Resolution::Expired;
    let step = Step::Close {
        failure: error.kind(),
        has_expired,
    };
    let outcome = Outcome::Failed(error);
    stored.settle(session.services(), step, &outcome).await?;

    let mut answered_by = None;
    if !has_expired && !session.caller().is_assumed {
        answered_by = session.user().cloned();
    }
    let context = stored.context(session);
    context.emit(|| EventKind::InteractionSettled {
        pause_id: stored.pause.id.clone(),
        resolution,
        answered_by,
        reason,
        edited_input: None,
    });
    context.emit(|| EventKind::settled(&outcome, 0, Duration::ZERO));
    Ok(())
}
