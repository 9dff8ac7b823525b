//! Finds the pauses that still wait without reading those that have ended: by session, by tenant and by grant.
//!
//! An entry holds the key of a pause's row. It is written before the step that needs it, and deleted after the step
//! that ends that need, or by the next reader if that deletion was lost.

use super::record::Record;
use super::stored::{FORMAT_1_KIND, prefix};
use super::{Stage, StoredPause};
use crate::Result;
use crate::base::Caller;
use crate::store::{Row, State};

const OPEN: &str = "open";
const INBOX: &str = "inbox";
const WAITING: &str = "waiting";

/// Sorts by age. Pauses of format 1 do not know theirs, and come first.
fn position(record: &Record) -> String {
    let pause = &record.pause;
    let (group, time) = pause
        .created_at
        .map_or((0, pause.expires_at), |time| (1, time));
    format!("{group}{time:020}{}/entry", pause.id)
}

fn open_key(record: &Record) -> String {
    Caller::requester_of(&record.pause).own_key(OPEN) + &position(record)
}

fn inbox_key(record: &Record) -> String {
    Caller::requester_of(&record.pause).tenant_key(INBOX) + &position(record)
}

fn is_answered(record: &Record) -> bool {
    record.approved.is_some() || record.stage() == Stage::Settled
}

pub(super) async fn enter(
    state: &State,
    row: &str,
    before: &Record,
    after: &Record,
    keep_until: u64,
) -> Result<()> {
    let waits_anew =
        after.stage() != Stage::Settled && after.pause.expires_at != before.pause.expires_at;
    if after.format > 1 && (waits_anew || before.stage() == Stage::New) {
        state.put(&open_key(after), &row, keep_until).await?;
    }
    if after.format > 1 && after.stage() == Stage::AwaitsApproval {
        state.put(&inbox_key(after), &row, keep_until).await?;
    }
    Ok(())
}

pub(super) async fn leave(state: &State, before: &Record, after: &Record) {
    let inbox = (before.stage() == Stage::AwaitsApproval).then(|| inbox_key(after));
    let open = (after.stage() == Stage::Settled).then(|| open_key(after));
    for key in inbox.into_iter().chain(open).filter(|_| after.format > 1) {
        if let Err(error) = state.clear(&key).await {
            tracing::debug!(%error, "an index entry is left for its next reader");
        }
    }
}

/// The pause that the entry leads to. If it `is_past` needing the entry, that is deleted.
async fn follow(
    state: &State,
    entry: Row<String>,
    is_past: impl Fn(&Record) -> bool,
) -> Result<Option<StoredPause>> {
    let Some(key) = entry.value.clone() else {
        return Ok(None);
    };
    match StoredPause::at(state, key).await? {
        Some(stored) if is_past(&stored) => state.remove(entry).await.map(|_| None),
        stored => Ok(stored),
    }
}

/// The caller's own pauses in their root session that are not settled.
pub(crate) async fn unsettled(state: &State, caller: &Caller) -> Result<Vec<StoredPause>> {
    let mut found = StoredPause::of_format_1(state, &prefix(caller, FORMAT_1_KIND)).await?;
    found.retain(|stored| caller.is(stored.pause.requester.as_ref()));
    for entry in state.rows(&caller.own_key(OPEN)).await? {
        found.extend(follow(state, entry, |record| record.stage() == Stage::Settled).await?);
    }
    Ok(found)
}

/// The next `limit` places of the tenant's inbox, each with its approval if that is open.
pub(crate) async fn inbox(
    state: &State,
    caller: &Caller,
    after: &str,
    limit: usize,
) -> Result<Vec<(String, Option<StoredPause>)>> {
    let mut found = Vec::new();
    if after < "1" {
        let old = StoredPause::of_format_1(state, &caller.tenant_key(FORMAT_1_KIND))
            .await?
            .into_iter();
        found.extend(
            old.map(|stored| (position(&stored), Some(stored)))
                .filter(|(place, _)| place.as_str() > after),
        );
        found.sort_by(|(left, _), (right, _)| left.cmp(right));
        found.truncate(limit);
    }
    let start = caller.tenant_key(INBOX);
    for entry in state
        .rows_after(&start, &format!("{start}{after}"), limit - found.len())
        .await?
    {
        let place = entry
            .key
            .strip_prefix(&start)
            .unwrap_or_default()
            .to_owned();
        found.push((place, follow(state, entry, is_answered).await?));
    }
    found.iter_mut().for_each(|(_, stored)| {
        _ = stored.take_if(|stored| stored.stage() != Stage::AwaitsApproval)
    });
    Ok(found)
}

/// Notes that the pause is about to wait for this holder's grant.
pub(crate) async fn expect_sign_in(
    state: &State,
    stored: &StoredPause,
    holder: &str,
    until: u64,
) -> Result<()> {
    let start = Caller::requester_of(&stored.pause).tenant_key(WAITING);
    state
        .put(
            &format!("{start}{holder}/{}", position(stored)),
            &stored.key(),
            until,
        )
        .await
}

/// The pauses of the caller's tenant that wait for this holder's grant.
pub(crate) async fn waiting_for(
    state: &State,
    caller: &Caller,
    holder: &str,
) -> Result<Vec<StoredPause>> {
    let mut found = Vec::new();
    for entry in state
        .rows(&format!("{}{holder}/", caller.tenant_key(WAITING)))
        .await?
    {
        if let Some(stored) =
            follow(state, entry, |record| record.stage() == Stage::Settled).await?
            && stored.stage() == Stage::AwaitsSignIn
            && stored
                .open_sign_in(state)?
                .is_some_and(|sign_in| sign_in.holder == holder)
        {
            found.push(stored);
        }
    }
    Ok(found)
}
