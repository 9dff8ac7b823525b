//! Stores that make races happen.

use tokio::task::yield_now;
use toolwire::Result;
use toolwire::store::{MemoryStore, Store};

/// Lets other tasks run before each operation, as a database would. A plain `MemoryStore` never does.
#[derive(Clone, Default)]
pub struct Yielding(pub MemoryStore);

#[toolwire::async_trait]
impl Store for Yielding {
    async fn get(&self, key: &str) -> Result<Option<String>> {
        yield_now().await;
        self.0.get(key).await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        yield_now().await;
        self.0.list(prefix).await
    }

    async fn swap(&self, key: &str, old: Option<&str>, new: Option<(&str, u64)>) -> Result<bool> {
        yield_now().await;
        self.0.swap(key, old, new).await
    }

    async fn prune(&self, now: u64) -> Result<()> {
        self.0.prune(now).await
    }
}
