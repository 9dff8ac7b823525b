//! Stores that make races happen.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::task::yield_now;
use toolwire::store::{MemoryStore, Store};
use toolwire::{Error, Result};

/// Lets other tasks run before each operation, as a database would. A plain `MemoryStore` never does.
#[derive(Clone, Default)]
pub struct Yielding {
    rows: MemoryStore,
    is_down: Arc<AtomicBool>,
}

impl Yielding {
    /// While it is down, every operation fails.
    pub fn set_down(&self, is_down: bool) {
        self.is_down.store(is_down, Ordering::Relaxed);
    }

    async fn reach(&self) -> Result<&MemoryStore> {
        yield_now().await;
        if self.is_down.load(Ordering::Relaxed) {
            Err(Error::new("the store is down"))
        } else {
            Ok(&self.rows)
        }
    }
}

#[toolwire::async_trait]
impl Store for Yielding {
    async fn get(&self, key: &str) -> Result<Option<String>> {
        self.reach().await?.get(key).await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        self.reach().await?.list(prefix).await
    }

    async fn swap(&self, key: &str, old: Option<&str>, new: Option<(&str, u64)>) -> Result<bool> {
        self.reach().await?.swap(key, old, new).await
    }

    async fn prune(&self, now: u64) -> Result<()> {
        self.rows.prune(now).await
    }
}
