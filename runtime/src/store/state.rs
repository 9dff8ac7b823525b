//! Typed and expiring values over a [`Store`]. Every value enters and leaves the store here.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::envelope::{self, Content};
use super::vault::Vault;
use super::{MemoryStore, Store};
use crate::base::now;
use crate::{Error, ErrorKind, Result, Secret};

const PRUNE_EVERY_MILLIS: u64 = 5 * 60 * 1000;

pub(crate) struct State {
    store: Arc<dyn Store>,
    pub vault: Vault,
    /// Whether the app has given a store.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub is_the_apps: bool,
    /// Whether the app has given a key.
    seals: bool,
    last_pruned: AtomicU64,
}

/// A key's value as it was last seen, which is what a write must still find there.
#[derive(Clone)]
pub(crate) struct Row<T> {
    pub key: String,
    /// `None` if there is no value, or its time has passed.
    pub value: Option<T>,
    text: Option<String>,
}

impl<T> Row<T> {
    /// A key that is expected to be free.
    pub fn vacant(key: String) -> Self {
        Self {
            key,
            value: None,
            text: None,
        }
    }
}

impl State {
    pub fn new(store: Option<Arc<dyn Store>>, keys: &[Secret]) -> Result<Self> {
        // What dies with the process can be encrypted with a key that does too.
        let vault = if store.is_none() && keys.is_empty() {
            Vault::ephemeral()?
        } else {
            Vault::new(keys)?
        };
        Ok(Self {
            is_the_apps: store.is_some(),
            store: store.unwrap_or_else(|| Arc::new(MemoryStore::new())),
            vault,
            seals: !keys.is_empty(),
            last_pruned: AtomicU64::new(0),
        })
    }

    /// Whether a secret may be stored: it would be encrypted, or stay in this registry's own memory.
    pub fn keeps_secrets(&self) -> bool {
        self.vault.has_key()
    }

    /// The row at a key. One that no key opens is an error, as it may be the only record that a call was sent.
    pub async fn row<T: DeserializeOwned>(&self, key: String) -> Result<Row<T>> {
        match self.store.get(&key).await.map_err(failed)? {
            Some(text) => self.parse(key, text),
            None => Ok(Row::vacant(key)),
        }
    }

    /// Like [`row`](Self::row), where a value under a retired key counts as absent. It is only for a value whose loss
    /// makes someone be asked again, such as a grant.
    pub async fn replaceable_row<T: DeserializeOwned>(&self, key: String) -> Result<Row<T>> {
        let Some(text) = self.store.get(&key).await.map_err(failed)? else {
            return Ok(Row::vacant(key));
        };
        let value = match envelope::read(&self.vault, &key, &text)? {
            Content::Value(value) => Some(value),
            Content::Expired => None,
            // A replica that was started without its key must not write over what the others have stored.
            Content::Locked if !self.vault.has_key() => return Err(self.locked()),
            Content::Locked => {
                tracing::warn!(
                    "a stored value is passed over, as none of the encryption keys opens it"
                );
                None
            }
        };
        Ok(Row {
            key,
            value,
            text: Some(text),
        })
    }

    /// The rows whose keys start with `prefix`, in order.
    pub async fn rows<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<Row<T>>> {
        let rows = self.store.list(prefix).await.map_err(failed)?;
        rows.into_iter()
            .map(|(key, text)| self.parse(key, text))
            .collect()
    }

    /// The first `limit` rows whose keys start with `prefix` and sort after `after`.
    pub async fn rows_after<T: DeserializeOwned>(
        &self,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Row<T>>> {
        let rows = self
            .store
            .list_after(prefix, after, limit)
            .await
            .map_err(failed)?;
        rows.into_iter()
            .map(|(key, text)| self.parse(key, text))
            .collect()
    }

    fn parse<T: DeserializeOwned>(&self, key: String, text: String) -> Result<Row<T>> {
        let value = match envelope::read(&self.vault, &key, &text)? {
            Content::Value(value) => Some(value),
            Content::Expired => None,
            Content::Locked => return Err(self.locked()),
        };
        Ok(Row {
            key,
            value,
            text: Some(text),
        })
    }

    fn locked(&self) -> Error {
        let message = if self.vault.has_key() {
            "a stored value was encrypted with another key; give that one too, as a further `encryption_key`"
        } else {
            "a stored value is encrypted, and the registry has no `encryption_key`"
        };
        Error::of(ErrorKind::Store, message)
    }

    /// Writes the value, unless someone else has written since the row was read.
    pub async fn replace<T: Serialize>(
        &self,
        row: &mut Row<T>,
        data: T,
        keep_until: u64,
    ) -> Result<bool> {
        self.prune_if_due().await;
        let text = if self.seals {
            envelope::sealed(&self.vault, &row.key, &data, keep_until)?
        } else {
            envelope::clear(&data, keep_until)?
        };
        let swapped = self
            .store
            .swap(&row.key, row.text.as_deref(), Some((&text, keep_until)))
            .await
            .map_err(failed)?;
        if swapped {
            row.value = Some(data);
            row.text = Some(text);
        }
        Ok(swapped)
    }

    /// Deletes the value, unless someone else has written since the row was read.
    pub async fn remove<T>(&self, row: Row<T>) -> Result<bool> {
        self.store
            .swap(&row.key, row.text.as_deref(), None)
            .await
            .map_err(failed)
    }

    /// Writes the value over whatever is there.
    pub async fn put<T: Serialize>(&self, key: &str, data: &T, keep_until: u64) -> Result<()> {
        loop {
            let mut row = Row {
                key: key.to_owned(),
                value: None,
                text: self.store.get(key).await.map_err(failed)?,
            };
            if self.replace(&mut row, data, keep_until).await? {
                return Ok(());
            }
        }
    }

    /// Deletes every value whose key starts with `prefix`.
    pub async fn clear(&self, prefix: &str) -> Result<()> {
        for (key, text) in self.store.list(prefix).await.map_err(failed)? {
            self.store
                .swap(&key, Some(&text), None)
                .await
                .map_err(failed)?;
        }
        Ok(())
    }

    async fn prune_if_due(&self) {
        let now = now();
        let last = self.last_pruned.load(Ordering::Relaxed);
        if now.saturating_sub(last) < PRUNE_EVERY_MILLIS {
            return;
        }
        // Of the tasks that find it due together, only one prunes.
        if self.last_pruned.swap(now, Ordering::Relaxed) != last {
            return;
        }
        if let Err(error) = self.store.prune(now).await {
            tracing::warn!(%error, "pruning the store failed");
        }
    }
}

/// Whatever a store fails with, callers have to be able to tell that trying again may help.
fn failed(error: Error) -> Error {
    error.with_kind(ErrorKind::Store)
}
