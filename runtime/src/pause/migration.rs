//! Turns paused calls of format 1 into format 2, before anything else reads them.
//!
//! Format 1 is under another kind of key, and has no entries in the indexes. A registry is built without waiting for
//! its store, and a store can only be listed by prefix. So a tenant's rows are migrated when a process first uses one
//! of that tenant's keys, and the rest of the runtime knows format 2 alone.
//!
//! Every write here can be repeated, so several replicas may migrate at once, and one can finish what another began.

use std::sync::{Arc, Mutex};

use lru::LruCache;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::record::{FORMAT, Record};
use super::stored::{self, KIND};
use super::{Question, Stage, StoredPause, callback, indexes, repeats};
use crate::base::{bounded, lock, now};
use crate::store::{Row, State, Store};
use crate::{Error, ErrorKind, Result, Secret};

const OLD_KIND: &str = "pause";
/// The only member of an old row that is being moved. It holds the record, where an earlier release cannot read it.
const FROZEN: &str = "frozen";
/// How many tenants are remembered as migrated. One that is forgotten costs one more empty listing.
const MOST_TENANTS: usize = 10_000;

/// The same store, in which no paused call of format 1 can be met.
pub(crate) fn with_migration(store: Arc<dyn Store>, keys: &[Secret]) -> Result<Arc<dyn Store>> {
    Ok(Arc::new(Migrating {
        state: State::new(Some(store.clone()), keys)?,
        store,
        tenants: bounded(MOST_TENANTS),
    }))
}

struct Migrating {
    store: Arc<dyn Store>,
    /// Over `store` itself, so that the migration does not wait for itself.
    state: State,
    tenants: Mutex<LruCache<String, Arc<OnceCell<()>>>>,
}

impl Migrating {
    /// Migrates the tenant that this key or prefix belongs to, unless that has been done.
    async fn migrate_tenant_of(&self, key: &str) -> Result<()> {
        let Some((tenant, _)) = key.split_once('/') else {
            return Ok(());
        };
        let migrated = lock(&self.tenants)
            .get_or_insert(tenant.to_owned(), Arc::default)
            .clone();
        migrated
            .get_or_try_init(|| migrate_tenant(&self.state, tenant))
            .await?;
        Ok(())
    }
}

#[async_trait::async_trait]
impl Store for Migrating {
    async fn get(&self, key: &str) -> Result<Option<String>> {
        if !key.starts_with(callback::PREFIX) {
            self.migrate_tenant_of(key).await?;
        } else if let Some(pause_key) = self.state.row::<String>(key.to_owned()).await?.value {
            // A callback's key names no tenant, but its value does.
            self.migrate_tenant_of(&pause_key).await?;
        }
        self.store.get(key).await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        self.migrate_tenant_of(prefix).await?;
        self.store.list(prefix).await
    }

    async fn list_after(
        &self,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<(String, String)>> {
        self.migrate_tenant_of(prefix).await?;
        self.store.list_after(prefix, after, limit).await
    }

    async fn swap(&self, key: &str, old: Option<&str>, new: Option<(&str, u64)>) -> Result<bool> {
        self.store.swap(key, old, new).await
    }

    async fn prune(&self, now: u64) -> Result<()> {
        self.store.prune(now).await
    }
}

async fn migrate_tenant(state: &State, tenant: &str) -> Result<()> {
    for row in state.rows(&format!("{tenant}/{OLD_KIND}/")).await? {
        migrate_row(state, row).await?;
    }
    Ok(())
}

/// The old row is frozen before it is copied. Otherwise a replica of an earlier release could send the call from
/// there, while this one sends it from the copy.
async fn migrate_row(state: &State, mut old: Row<Value>) -> Result<()> {
    while let Some(data) = old.value.take() {
        if let Some(frozen) = data.get(FROZEN) {
            copy(state, &old.key, upgraded(frozen)?).await?;
            state.remove(old).await?;
            break;
        }
        let keep_until = stored::keep_until(&upgraded(&data)?);
        if !state
            .replace(&mut old, json!({ FROZEN: data }), keep_until)
            .await?
        {
            old = state.row(old.key).await?;
        }
    }
    Ok(())
}

/// The record of format 2 for the data of an old row.
fn upgraded(data: &Value) -> Result<Record> {
    let mut members = data.as_object().cloned().unwrap_or_default();
    members.insert("format".to_owned(), FORMAT.into());
    let mut record: Record = serde_json::from_value(Value::Object(members)).map_err(|_| {
        Error::of(
            ErrorKind::Store,
            "a stored pause of format 1 cannot be read",
        )
    })?;
    if record.question.is_none() && record.stage() == Stage::AwaitsApproval {
        // What was asked is unknown, so the policy judges every answer, and takes the tool for the worst kind.
        record.question = Some(Question {
            annotations: json!({ "readOnlyHint": false, "destructiveHint": true }),
            has_responders: true,
            ..Question::default()
        });
    }
    if record.stage() == Stage::Running && record.running_until == 0 {
        record.running_until = now();
    }
    Ok(record)
}

/// Writes the rows that lead to the new row, and then that row, unless another replica has done so.
async fn copy(state: &State, old_key: &str, mut record: Record) -> Result<()> {
    let key = old_key.replacen(&format!("/{OLD_KIND}/"), &format!("/{KIND}/"), 1);
    let mut row = state.row::<Record>(key.clone()).await?;
    if row.value.is_some() {
        return Ok(());
    }
    let mut sign_in = None;
    if let Some(sealed) = record.sign_in.take() {
        sign_in = state.vault.open::<super::SignIn>(old_key, &sealed)?;
    }
    if let Some(sign_in) = &sign_in {
        record.sign_in = Some(state.vault.seal(&key, sign_in)?);
    }
    let keep_until = stored::keep_until(&record);
    if record.stage() != Stage::Settled {
        indexes::enter(state, &key, &record, keep_until).await?;
        repeats::name_unless_named(state, &record.pause, keep_until).await?;
    }
    if record.stage() == Stage::AwaitsSignIn
        && let Some(sign_in) = &sign_in
    {
        let copy = StoredPause::unsaved(key, record.clone());
        let until = record.pause.expires_at;
        callback::expect_callback(state, &copy, sign_in.callback.attempt.state(), until).await?;
        indexes::expect_sign_in(state, &copy, &sign_in.holder, until).await?;
    }
    state.replace(&mut row, record, keep_until).await?;
    Ok(())
}
