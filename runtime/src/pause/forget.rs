//! Deletes the paused calls of a user or a tenant.

use std::collections::BTreeSet;

use super::record::Record;
use super::stored::KIND;
use crate::Result;
use crate::base::Caller;
use crate::store::State;

const ROWS_AT_ONCE: usize = 500;

/// The root sessions in which the caller's user has calls, and the keys of those calls. No key leads from a user to
/// their sessions, so this reads all the tenant's calls.
pub(crate) async fn calls_of_user(
    state: &State,
    caller: &Caller,
) -> Result<(BTreeSet<String>, Vec<String>)> {
    let prefix = caller.tenant_key(KIND);
    let mut last_key = String::new();
    let mut sessions = BTreeSet::new();
    let mut keys = Vec::new();
    loop {
        let rows = state
            .rows_after::<Record>(&prefix, &last_key, ROWS_AT_ONCE)
            .await?;
        let Some(last) = rows.last() else {
            return Ok((sessions, keys));
        };
        last_key = last.key.clone();
        for row in rows {
            if let Some(record) = row.value
                && caller.is(record.pause.requester.as_ref())
            {
                sessions.insert(record.pause.session_id);
                keys.push(row.key);
            }
        }
    }
}

/// Deletes what leads to a tenant's calls from outside its own keys.
pub(crate) async fn forget_tenant(state: &State, tenant: &str) -> Result<()> {
    super::indexes::forget_unfinished(state, tenant).await
}
