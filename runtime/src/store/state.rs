//! Typed, versioned and expiring values over a [`Store`].

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use toolwire_spec::json::from_bounded;

use super::vault::Vault;
use super::{MemoryStore, Store};
use crate::base::now;
use crate::{Error, ErrorKind, Result, Secret};

const VERSION: u64 = 1;
const PRUNE_EVERY_MILLIS: u64 = 5 * 60 * 1000;

pub(crate) struct State {
    store: Arc<dyn Store>,
    pub vault: Vault,
    last_pruned: AtomicU64,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: u64,
    keep_until: u64,
    data: T,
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

impl<T: DeserializeOwned> Row<T> {
    fn parse(key: String, text: Option<String>) -> Result<Self> {
        let unreadable = |reason: String| {
            Error::of(
                ErrorKind::Store,
                format!("a stored value cannot be read: {reason}"),
            )
        };
        let Some(bytes) = text.as_ref().map(String::as_bytes) else {
            return Ok(Self::vacant(key));
        };
        let header: Envelope<IgnoredAny> =
            from_bounded(bytes).map_err(|error| unreadable(error.to_string()))?;
        if header.version != VERSION {
            return Err(unreadable(format!(
                "it has format version {}; upgrade toolwire",
                header.version
            )));
        }
        let envelope: Envelope<T> =
            from_bounded(bytes).map_err(|error| unreadable(error.to_string()))?;
        Ok(Self {
            key,
            value: (envelope.keep_until >= now()).then_some(envelope.data),
            text,
        })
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
            store: store.unwrap_or_else(|| Arc::new(MemoryStore::new())),
            vault,
            last_pruned: AtomicU64::new(0),
        })
    }

    pub async fn row<T: DeserializeOwned>(&self, key: String) -> Result<Row<T>> {
        let text = self.store.get(&key).await.map_err(failed)?;
        Row::parse(key, text)
    }

    pub async fn rows<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<Row<T>>> {
        self.store
            .list(prefix)
            .await
            .map_err(failed)?
            .into_iter()
            .map(|(key, text)| Row::parse(key, Some(text)))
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
            .map(|(key, text)| Row::parse(key, Some(text)))
            .collect()
    }

    /// Writes the value, unless someone else has written since the row was read.
    pub async fn replace<T: Serialize>(
        &self,
        row: &mut Row<T>,
        data: T,
        keep_until: u64,
    ) -> Result<bool> {
        self.prune_if_due().await;
        let text = serde_json::to_string(&Envelope {
            version: VERSION,
            keep_until,
            data: &data,
        })?;
        let swapped = self
            .store
            .swap(&row.key, row.text.as_deref(), Some((&text, keep_until)))
            .await
            .map_err(failed)?;
        if swapped {
            (row.value, row.text) = (Some(data), Some(text));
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
        let due = |last: u64| (now.saturating_sub(last) >= PRUNE_EVERY_MILLIS).then_some(now);
        if self
            .last_pruned
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, due)
            .is_ok()
            && let Err(error) = self.store.prune(now).await
        {
            tracing::warn!(%error, "pruning the store failed");
        }
    }
}

/// Whatever a store fails with, callers have to be able to tell that trying again may help.
fn failed(error: Error) -> Error {
    error.with_kind(ErrorKind::Store)
}
