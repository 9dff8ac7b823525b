//! Lists the programs that have paused and not ended, for when none of their pauses leads to them.
//!
//! Each has an entry from its first record to its end, which holds its latest pause.

use toolwire_spec::json::digest;

use super::record::Journal;
use crate::base::{Caller, identity, now, of_tenant};
use crate::pause::{self, Stage, StoredPause};
use crate::store::{Row, State};
use crate::{Context, ErrorKind, Pause, PauseStatus, Principal, Result};

/// The entries of all tenants share this prefix, so that one worker can find them all.
const PREFIX: &str = "all/programs/";

fn prefix_of(caller: &Caller) -> String {
    let tenant = digest([&caller.tenant]);
    let user = digest([identity(caller.user.as_ref())]);
    let session = digest([&caller.root]);
    format!(
        "{PREFIX}{}/{}/{}/",
        &tenant[..32],
        &user[..32],
        &session[..32]
    )
}

pub(super) async fn enter(
    context: &Context,
    program: &str,
    pause: &Pause,
    keep_until: u64,
) -> Result<()> {
    let key = prefix_of(context.caller()) + program;
    let pause = Pause {
        challenge: None,
        ..pause.clone()
    };
    context.services().state.put(&key, &pause, keep_until).await
}

pub(super) async fn leave(context: &Context, program: &str) -> Result<()> {
    let key = prefix_of(context.caller()) + program;
    context.services().state.clear(&key).await
}

/// The caller's programs that wait for no person, each as its latest pause. That is `Running` while a process has the
/// program, and `Ready` if it has to be resumed.
pub(crate) async fn between_pauses(session: &Context) -> Result<Vec<Pause>> {
    list(&session.services().state, &prefix_of(session.caller())).await
}

/// The same for all the users of one tenant, or of all.
pub(crate) async fn unfinished(state: &State, tenant: Option<&str>) -> Result<Vec<Pause>> {
    list(state, &of_tenant(PREFIX, tenant)).await
}

/// Deletes the entries of a tenant, or only of one of its users.
pub(crate) async fn forget(state: &State, tenant: &str, user: Option<&Principal>) -> Result<()> {
    let mut prefix = of_tenant(PREFIX, Some(tenant));
    if user.is_some() {
        prefix += &digest([identity(user)])[..32];
    }
    state.clear(&prefix).await
}

async fn list(state: &State, prefix: &str) -> Result<Vec<Pause>> {
    let mut found = Vec::new();
    for entry in state.rows(prefix).await? {
        found.extend(follow(state, entry).await?);
    }
    Ok(found)
}

/// The entry's pause, unless its program waits for a person. The entry of one that has ended is deleted.
async fn follow(state: &State, entry: Row<Pause>) -> Result<Option<Pause>> {
    let Some(pause) = entry.value.clone() else {
        return Ok(None);
    };
    let caller = Caller::requester_of(&pause);
    let id = pause.program.as_deref().unwrap_or_default();
    // The entry is written just before the record.
    let journal = match Journal::load(state, &caller, id).await? {
        Some(journal) if journal.record.id == id => journal,
        _ => return Ok(None),
    };
    let status = if journal.record.end.is_some() {
        state.remove(entry).await?;
        return Ok(None);
    } else if journal.record.running_until > now() {
        PauseStatus::Running
    } else if is_stalled(state, &caller, &journal).await? {
        PauseStatus::Ready
    } else {
        return Ok(None);
    };
    Ok(Some(Pause { status, ..pause }))
}

/// Whether its process died, or one of its calls has ended and the program has not been told.
async fn is_stalled(state: &State, caller: &Caller, journal: &Journal) -> Result<bool> {
    let waiting = journal.record.waiting();
    if journal.record.running_until != 0 || waiting.is_empty() {
        return Ok(true);
    }
    let moved = pause::moved_calls(state, caller, &journal.record.id).await?;
    for (_, id) in waiting {
        if moved.contains(&id) {
            match StoredPause::load(state, caller, &id).await {
                Ok(stored) if stored.stage() != Stage::Settled => {}
                Err(error) if error.kind() != ErrorKind::UnknownPause => return Err(error),
                _ => return Ok(true),
            }
        }
    }
    Ok(false)
}
