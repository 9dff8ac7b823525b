//! Finds the pauses that still wait without reading those that have ended: by session, by tenant and by grant.
//!
//! An entry holds the key of a pause's row. It is written before the step that needs it, and deleted after the step
//! that ends that need, or by the next reader if that deletion was lost.

use super::record::Record;
use super::{Stage, StoredPause};
use crate::Result;
use crate::base::{Caller, of_tenant};
use crate::store::{Row, State};

const OPEN: &str = "open";
const INBOX: &str = "inbox";
const WAITING: &str = "waiting";

/// The entries of all tenants share this prefix, so that one worker can find them all.
const UNFINISHED: &str = "all/unfinished/";

/// Sorts by age, and never changes. Pauses that have no time of creation come first.
fn position(record: &Record) -> String {
    let id = &record.pause.id;
    match record.pause.created_at {
        None => format!("0{id}/entry"),
        Some(created_at) => format!("1{created_at:020}{id}/entry"),
    }
}

fn open_key(record: &Record) -> String {
    Caller::requester_of(&record.pause).own_key(OPEN) + &position(record)
}

fn inbox_key(record: &Record) -> String {
    let pause = &record.pause;
    let prefix = Caller::requester_of(pause).tenant_key(INBOX);
    match pause.created_at {
        // The expiry is the only sign of its age, and stays the same while it awaits approval.
        None => format!("{prefix}0{:020}{}/entry", pause.expires_at, pause.id),
        Some(_) => prefix + &position(record),
    }
}

fn unfinished_key(record: &Record) -> String {
    format!(
        "{}{}",
        of_tenant(UNFINISHED, Some(&record.pause.tenant)),
        position(record)
    )
}

fn is_unfinished(record: &Record) -> bool {
    matches!(record.stage(), Stage::Ready | Stage::Running)
}

/// Writes the entry of a call that is about to wait for no person any more.
pub(super) async fn enter_unfinished(
    state: &State,
    row_key: &str,
    before: &Record,
    after: &Record,
    keep_until: u64,
) -> Result<()> {
    if is_unfinished(after) && !is_unfinished(before) {
        state
            .put(&unfinished_key(after), &row_key, keep_until)
            .await?;
    }
    Ok(())
}

/// The calls of one tenant, or of all, that are ready or running.
pub(crate) async fn unfinished(state: &State, tenant: Option<&str>) -> Result<Vec<StoredPause>> {
    let mut found = Vec::new();
    for entry in state.rows(&of_tenant(UNFINISHED, tenant)).await? {
        if let Some(stored) = follow(state, entry, is_settled).await?
            && is_unfinished(&stored)
        {
            found.push(stored);
        }
    }
    Ok(found)
}

pub(super) async fn forget_unfinished(state: &State, tenant: &str) -> Result<()> {
    state.clear(&of_tenant(UNFINISHED, Some(tenant))).await
}

fn waiting_prefix(caller: &Caller, holder: &str) -> String {
    format!("{}{holder}/", caller.tenant_key(WAITING))
}

fn is_settled(record: &Record) -> bool {
    record.stage() == Stage::Settled
}

fn is_answered(record: &Record) -> bool {
    record.approved.is_some() || is_settled(record)
}

/// Writes the entries that lead to a record that is not settled.
pub(super) async fn enter(
    state: &State,
    row_key: &str,
    record: &Record,
    keep_until: u64,
) -> Result<()> {
    state.put(&open_key(record), &row_key, keep_until).await?;
    if record.stage() == Stage::AwaitsApproval {
        state.put(&inbox_key(record), &row_key, keep_until).await?;
    }
    Ok(())
}

/// Deletes the entries that a step has made needless.
pub(super) async fn leave(state: &State, before: &Record, after: &Record) {
    let mut keys = Vec::new();
    if before.stage() == Stage::AwaitsApproval {
        keys.push(inbox_key(before));
    }
    if is_settled(after) {
        keys.push(open_key(before));
        if is_unfinished(before) {
            keys.push(unfinished_key(before));
        }
    }
    for key in keys {
        if let Err(error) = state.clear(&key).await {
            tracing::debug!(%error, "an index entry is left for its next reader");
        }
    }
}

/// The pause that the entry leads to. If `is_stale` says that it no longer needs the entry, that is deleted instead.
async fn follow(
    state: &State,
    entry: Row<String>,
    is_stale: fn(&Record) -> bool,
) -> Result<Option<StoredPause>> {
    let Some(key) = entry.value.clone() else {
        return Ok(None);
    };
    let stored = StoredPause::at(state, key).await?;
    if stored.as_deref().is_some_and(is_stale) {
        state.remove(entry).await?;
        return Ok(None);
    }
    Ok(stored)
}

/// The caller's own pauses in their root session that are not settled.
pub(crate) async fn unsettled(state: &State, caller: &Caller) -> Result<Vec<StoredPause>> {
    let mut found = Vec::new();
    for entry in state.rows(&caller.own_key(OPEN)).await? {
        found.extend(follow(state, entry, is_settled).await?);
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
    let prefix = caller.tenant_key(INBOX);
    let entries = state
        .rows_after(&prefix, &format!("{prefix}{after}"), limit)
        .await?;
    let mut found = Vec::new();
    for entry in entries {
        let place = entry
            .key
            .strip_prefix(&prefix)
            .unwrap_or_default()
            .to_owned();
        let stored = follow(state, entry, is_answered).await?;
        found.push((
            place,
            stored.filter(|stored| stored.stage() == Stage::AwaitsApproval),
        ));
    }
    Ok(found)
}

/// Notes that the pause is about to wait for this holder's grant.
pub(crate) async fn expect_sign_in(
    state: &State,
    stored: &StoredPause,
    holder: &str,
    until: u64,
) -> Result<()> {
    let key = waiting_prefix(&Caller::requester_of(&stored.pause), holder) + &position(stored);
    state.put(&key, &stored.key(), until).await
}

/// The pauses of the caller's tenant that wait for this holder's grant.
pub(crate) async fn waiting_for(
    state: &State,
    caller: &Caller,
    holder: &str,
) -> Result<Vec<StoredPause>> {
    let mut found = Vec::new();
    for entry in state.rows(&waiting_prefix(caller, holder)).await? {
        if let Some(stored) = follow(state, entry, is_settled).await?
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
