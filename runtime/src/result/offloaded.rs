//! Keeps large results in the store, within an allowance for each user.
//!
//! Each result has a row of its own in its user's ledger, so calls that end together do not contend. The ledger is added
//! up only once a sixteenth of the allowance has come, so each process can pass the allowance by that much.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwire_spec::json::digest;

use crate::base::{Caller, after, identity, lock, nanoseconds};
use crate::store::{OFFLOADED, State};
use crate::{Context, Error, ErrorKind, Result};

const LIFE: Duration = Duration::from_secs(60 * 60);
/// A result counts as at least the allowance divided by this, which bounds the ledger itself.
const MOST_RESULTS: usize = 500;
const SWEEPS_PER_ALLOWANCE: usize = 16;
/// The call has run, so a store that is slow must not keep its result from the model.
pub(crate) const KEEPING_TIME: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
struct Kept {
    key: String,
    weight: usize,
}

/// Stores the result. The user's oldest ones make room for it.
pub(super) async fn keep(
    context: &Context,
    handle: &str,
    value: &Value,
    bytes: usize,
) -> Result<()> {
    if bytes > context.services().limits.offloaded_bytes {
        return Err(Error::of(
            ErrorKind::TooLarge,
            "the result is larger than a user's whole allowance",
        ));
    }
    match tokio::time::timeout(KEEPING_TIME, write(context, handle, value, bytes)).await {
        Ok(written) => written,
        Err(_) => Err(Error::of(
            ErrorKind::Store,
            "the store gave no answer in time",
        )),
    }
}

async fn write(context: &Context, handle: &str, value: &Value, bytes: usize) -> Result<()> {
    let services = context.services();
    let state = &services.state;
    let allowance = services.limits.offloaded_bytes;
    let ledger = ledger(context.caller());
    let kept = Kept {
        key: context.caller().own_key(OFFLOADED) + handle,
        weight: bytes.max(allowance / MOST_RESULTS),
    };
    let until = after(LIFE);
    state
        .put(
            &format!("{ledger}{:020}{handle}", nanoseconds()),
            &kept,
            until,
        )
        .await?;

    let is_due = {
        let mut unswept = lock(&services.unswept);
        // A process that knows nothing of the user's ledger adds it up at once.
        let weight = unswept
            .get(&ledger)
            .map_or(usize::MAX, |known| known.saturating_add(kept.weight));
        let is_due = weight >= allowance / SWEEPS_PER_ALLOWANCE;
        unswept.put(ledger.clone(), if is_due { 0 } else { weight });
        is_due
    };
    if is_due {
        sweep(state, &ledger, allowance).await?;
    }
    state.put(&kept.key, value, until).await
}

/// Deletes the oldest results, so that the others fit the allowance.
async fn sweep(state: &State, ledger: &str, allowance: usize) -> Result<()> {
    let mut total: usize = 0;
    for row in state.rows::<Kept>(ledger).await?.into_iter().rev() {
        let Some(kept) = &row.value else { continue };
        total = total.saturating_add(kept.weight);
        if total > allowance {
            state.clear(&kept.key).await?;
            state.remove(row).await?;
        }
    }
    Ok(())
}

fn ledger(caller: &Caller) -> String {
    let owner = match &caller.user {
        Some(user) => identity(Some(user)),
        None => digest([&caller.root, ""]),
    };
    format!("{}{owner}/", caller.tenant_key("ledger"))
}

pub(super) async fn read(context: &Context, handle: &str) -> Result<Option<Value>> {
    let key = context.caller().own_key(OFFLOADED) + handle;
    Ok(context.services().state.row(key).await?.value)
}

/// Deletes all the results of the context's user.
pub(crate) async fn forget(context: &Context) -> Result<()> {
    sweep(&context.services().state, &ledger(context.caller()), 0).await
}
