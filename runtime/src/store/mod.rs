//! Where pauses, grants and memos are kept.

mod envelope;
mod memory;
mod sealed_members;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod sql;
mod state;
mod tokens;
mod vault;

use std::sync::Arc;

use crate::Result;
pub use memory::MemoryStore;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub use sql::SqlStore;
pub(crate) use state::{Row, State};
pub(crate) use tokens::TokenCache;

/// The kind of key under which offloaded results are kept. A full [`MemoryStore`] drops them before their time.
pub(crate) const OFFLOADED: &str = "result";
/// The kind of key under which the outcomes of ended calls are kept. A full [`MemoryStore`] drops these too, so the
/// fact that a call was sent has to be in another row.
pub(crate) const OUTCOME: &str = "outcome";

/// The kind of a key of the form `tenant/kind/..`.
fn kind_of(key: &str) -> &str {
    key.split('/').nth(1).unwrap_or_default()
}

/// A map of text to text with an atomic swap. Everything that toolwire keeps is built on these operations. If the
/// registry has an encryption key, every value is encrypted before it gets here.
///
/// Keys are short, and consist of ASCII letters, digits and `/`. Times are milliseconds since the Unix epoch.
#[async_trait::async_trait]
pub trait Store: Send + Sync + 'static {
    /// The value at a key.
    async fn get(&self, key: &str) -> Result<Option<String>>;

    /// The keys that start with `prefix`, in order, with their values.
    async fn list(&self, prefix: &str) -> Result<Vec<(String, String)>>;

    /// The first `limit` of those whose keys sort after `after`. A store that can do so should read only those.
    async fn list_after(
        &self,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<(String, String)>> {
        let mut rows = self.list(prefix).await?;
        rows.retain(|(key, _)| key.as_str() > after);
        rows.truncate(limit);
        Ok(rows)
    }

    /// If the key holds exactly `old`, makes it hold `new` and returns true, as one atomic step. `None` stands for no
    /// value. A new value comes with the time after which it may be pruned.
    async fn swap(&self, key: &str, old: Option<&str>, new: Option<(&str, u64)>) -> Result<bool>;

    /// Deletes the values whose time is before `now`.
    async fn prune(&self, now: u64) -> Result<()>;
}

#[async_trait::async_trait]
impl<S: Store + ?Sized> Store for Arc<S> {
    async fn get(&self, key: &str) -> Result<Option<String>> {
        (**self).get(key).await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        (**self).list(prefix).await
    }

    async fn list_after(
        &self,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<(String, String)>> {
        (**self).list_after(prefix, after, limit).await
    }

    async fn swap(&self, key: &str, old: Option<&str>, new: Option<(&str, u64)>) -> Result<bool> {
        (**self).swap(key, old, new).await
    }

    async fn prune(&self, now: u64) -> Result<()> {
        (**self).prune(now).await
    }
}
