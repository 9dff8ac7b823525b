//! Keeps large results in the store, within an allowance for each user.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwire_spec::json::digest;

use crate::base::{after, identity, now};
use crate::store::OFFLOADED;
use crate::{Context, Error, ErrorKind, Result};

const LIFE: Duration = Duration::from_secs(60 * 60);
/// Bounds the size of the ledger itself.
const MOST_RESULTS: usize = 500;

/// One line of a user's ledger, which lists their results from the oldest on.
#[derive(Serialize, Deserialize)]
struct Kept {
    key: String,
    bytes: usize,
    until: u64,
}

/// Stores the result, and deletes the user's oldest ones to make room for it.
pub(super) async fn keep(
    context: &Context,
    handle: &str,
    value: &Value,
    bytes: usize,
) -> Result<()> {
    let (caller, state, most) = (
        context.caller(),
        &context.services().state,
        context.services().limits.offloaded_bytes,
    );
    if bytes > most {
        return Err(Error::of(
            ErrorKind::TooLarge,
            "the result is larger than a user's whole allowance",
        ));
    }
    let owner = if caller.user.is_some() {
        identity(caller.user.as_ref())
    } else {
        digest([&caller.root, ""])
    };
    let (key, until) = (caller.own_key(OFFLOADED) + handle, after(LIFE));
    loop {
        let mut row = state
            .row::<Vec<Kept>>(caller.tenant_key("ledger") + &owner)
            .await?;
        let mut ledger = row.value.take().unwrap_or_default();
        ledger.retain(|kept| kept.until > now());
        ledger.push(Kept {
            key: key.clone(),
            bytes,
            until,
        });
        let mut total = 0_usize;
        let fits = |kept: &&Kept| {
            total = total.saturating_add(kept.bytes);
            total <= most
        };
        let staying = ledger
            .iter()
            .rev()
            .take(MOST_RESULTS)
            .take_while(fits)
            .count();
        for oldest in ledger.drain(..ledger.len() - staying) {
            state.clear(&oldest.key).await?;
        }
        if state.replace(&mut row, ledger, until).await? {
            return state.put(&key, value, until).await;
        }
    }
}

pub(super) async fn read(context: &Context, handle: &str) -> Result<Option<Value>> {
    Ok(context
        .services()
        .state
        .row(context.caller().own_key(OFFLOADED) + handle)
        .await?
        .value)
}
