//! Notes which of a program's paused calls do more than await an approval, so that it need not read them all.
//!
//! An entry is written before the step that needs it, so it may lead to a call that has not moved.

#[cfg(feature = "programs")]
use std::collections::HashSet;

use super::Stage;
use super::record::Record;
use crate::Result;
use crate::base::Caller;
use crate::store::State;

fn prefix(caller: &Caller, program: &str) -> String {
    format!("{}{program}/", caller.own_key("moved"))
}

pub(super) async fn enter(
    state: &State,
    before: Stage,
    record: &Record,
    keep_until: u64,
) -> Result<()> {
    let pause = &record.pause;
    if let Some(program) = &pause.program
        && matches!(before, Stage::New | Stage::AwaitsApproval)
        && record.stage() != Stage::AwaitsApproval
    {
        let key = prefix(&Caller::requester_of(pause), program) + &pause.id;
        state.put(&key, &pause.id, keep_until).await?;
    }
    Ok(())
}

/// The ids of the pauses that have an entry.
#[cfg(feature = "programs")]
pub(crate) async fn moved_calls(
    state: &State,
    caller: &Caller,
    program: &str,
) -> Result<HashSet<String>> {
    let entries = state.rows::<String>(&prefix(caller, program)).await?;
    Ok(entries
        .into_iter()
        .filter_map(|entry| entry.value)
        .collect())
}

/// Deletes the entries whose pause ids start with this text.
#[cfg(feature = "programs")]
pub(crate) async fn forget_moved_calls(
    state: &State,
    caller: &Caller,
    program: &str,
    pause_id: &str,
) {
    if let Err(error) = state.clear(&(prefix(caller, program) + pause_id)).await {
        tracing::debug!(%error, "an index entry is left until it expires");
    }
}
