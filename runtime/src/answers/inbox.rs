//! Lists paused calls: a caller's own, and a tenant's open approvals.

use super::answer::check_responder;
use crate::call::is_waiting;
use crate::directory::Directory;
use crate::pause::{self, Stage, StoredPause};
use crate::{Context, InboxPage, InboxQuery, Pause, Result};

const DEFAULT_PAGE: usize = 50;
const LARGEST_PAGE: usize = 1_000;
/// How many of the inbox's entries one page may pass over.
const MOST_SCANNED: usize = 5_000;

/// The caller's paused calls, other than those that have ended.
pub(crate) async fn pauses(session: &Context) -> Result<Vec<Pause>> {
    let state = &session.services().state;
    let mut pauses = Vec::new();
    for mut stored in pause::unsettled(state, session.caller()).await? {
        if is_waiting(session, &mut stored).await? || stored.stage() == Stage::Running {
            pauses.push(stored.shown(state)?);
        }
    }
    pauses.sort_by_key(|pause| pause.expires_at);
    Ok(pauses)
}

pub(crate) async fn inbox(
    directory: &Directory,
    session: &Context,
    query: InboxQuery,
) -> Result<InboxPage> {
    let state = &session.services().state;
    let limit = query.limit.unwrap_or(DEFAULT_PAGE).clamp(1, LARGEST_PAGE);
    let mut pauses = Vec::new();
    let mut last_place = query.after.unwrap_or_default();
    let mut scanned = 0;
    loop {
        // One more than fits shows whether there is a next page.
        let entries = pause::inbox(state, session.caller(), &last_place, limit + 1).await?;
        let is_the_end = entries.len() <= limit;
        for (place, stored) in entries {
            if pauses.len() == limit || scanned == MOST_SCANNED {
                return Ok(InboxPage {
                    pauses,
                    next: Some(last_place),
                });
            }
            last_place = place;
            scanned += 1;
            if let Some(mut stored) = stored
                && is_waiting(session, &mut stored).await?
                && (!query.only_answerable || may_answer(directory, session, &stored).await)
            {
                pauses.push(stored.as_sent());
            }
        }
        if is_the_end {
            return Ok(InboxPage { pauses, next: None });
        }
    }
}

async fn may_answer(directory: &Directory, session: &Context, stored: &StoredPause) -> bool {
    check_responder(directory, session, &stored.context(session), stored)
        .await
        .is_ok()
}
