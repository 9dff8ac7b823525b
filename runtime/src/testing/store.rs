//! Keeps the rows of fakes apart, so that a made-up result or approval never counts for a real call.

use std::sync::Arc;

use crate::Result;
use crate::store::Store;

const START: &str = "fake/";

pub(super) struct Apart(pub Arc<dyn Store>);

fn prefixed(key: &str) -> String {
    format!("{START}{key}")
}

fn without_prefix(rows: Vec<(String, String)>) -> Vec<(String, String)> {
    rows.into_iter()
        .filter_map(|(key, value)| Some((key.strip_prefix(START)?.to_owned(), value)))
        .collect()
}

#[async_trait::async_trait]
impl Store for Apart {
    async fn get(&self, key: &str) -> Result<Option<String>> {
        self.0.get(&prefixed(key)).await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        self.0.list(&prefixed(prefix)).await.map(without_prefix)
    }

    async fn list_after(
        &self,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<(String, String)>> {
        self.0
            .list_after(&prefixed(prefix), &prefixed(after), limit)
            .await
            .map(without_prefix)
    }

    async fn swap(&self, key: &str, old: Option<&str>, new: Option<(&str, u64)>) -> Result<bool> {
        self.0.swap(&prefixed(key), old, new).await
    }

    /// A test may have moved its clock, and must not expire real rows by that.
    async fn prune(&self, _: u64) -> Result<()> {
        self.0
            .prune(crate::base::millis(std::time::SystemTime::now()))
            .await
    }
}
