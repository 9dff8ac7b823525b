//! The default store.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::{OFFLOADED, Store};
use crate::base::lock;
use crate::{Error, ErrorKind, Result};

const MOST_BYTES: usize = 512 << 20;

/// A store in this process's memory, of at most 512 MiB. When it is full, the oldest offloaded results make way. Its
/// clones share their content.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<Content>>);

#[derive(Default)]
struct Content {
    rows: BTreeMap<String, (String, u64)>,
    bytes: usize,
}

impl Content {
    /// Deletes the oldest offloaded results, other than the one at `spared`, so that they never keep a pause out.
    fn make_room(&mut self, bytes: usize, spared: &str) {
        let is_result = |key: &str| key != spared && key.split('/').nth(1) == Some(OFFLOADED);
        let mut results: Vec<(u64, String)> = self
            .rows
            .iter()
            .filter(|(key, _)| is_result(key))
            .map(|(key, (_, until))| (*until, key.clone()))
            .collect();
        results.sort();
        let goal = self.bytes.saturating_sub(bytes);
        for (_, key) in results {
            if self.bytes > goal {
                self.bytes -= self
                    .rows
                    .remove(&key)
                    .map_or(0, |(value, _)| key.len() + value.len());
            }
        }
    }
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }
}

impl std::fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("MemoryStore")
            .field("rows", &lock(&self.0).rows.len())
            .finish()
    }
}

#[async_trait::async_trait]
impl Store for MemoryStore {
    async fn get(&self, key: &str) -> Result<Option<String>> {
        Ok(lock(&self.0).rows.get(key).map(|(value, _)| value.clone()))
    }

    async fn list(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        self.list_after(prefix, "", usize::MAX).await
    }

    async fn list_after(
        &self,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<(String, String)>> {
        let content = lock(&self.0);
        let rows = content
            .rows
            .range(prefix.max(after).to_owned()..)
            .take_while(|(key, _)| key.starts_with(prefix));
        let rows = rows.filter(|(key, _)| key.as_str() > after).take(limit);
        Ok(rows
            .map(|(key, (value, _))| (key.clone(), value.clone()))
            .collect())
    }

    async fn swap(&self, key: &str, old: Option<&str>, new: Option<(&str, u64)>) -> Result<bool> {
        let mut content = lock(&self.0);
        if content.rows.get(key).map(|(value, _)| value.as_str()) != old {
            return Ok(false);
        }
        let size = |value: Option<&str>| value.map_or(0, |value| key.len() + value.len());
        let (freed, needed) = (size(old), size(new.map(|(value, _)| value)));
        if content.bytes - freed + needed > MOST_BYTES {
            content.make_room(needed.max(MOST_BYTES / 16), key);
        }
        let bytes = content.bytes - freed + needed;
        if bytes > MOST_BYTES {
            return Err(Error::of(
                ErrorKind::Store,
                "the in-memory store is full; use a database",
            ));
        }
        content.bytes = bytes;
        match new {
            Some((value, keep_until)) => content
                .rows
                .insert(key.to_owned(), (value.to_owned(), keep_until)),
            None => content.rows.remove(key),
        };
        Ok(true)
    }

    async fn prune(&self, now: u64) -> Result<()> {
        let mut content = lock(&self.0);
        content.rows.retain(|_, (_, keep_until)| *keep_until >= now);
        content.bytes = content
            .rows
            .iter()
            .map(|(key, (value, _))| key.len() + value.len())
            .sum();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_is_made_from_the_oldest_offloaded_results_alone() {
        let keys = [
            ("t/paused/a", 1),
            ("t/result/spared", 2),
            ("t/result/new", 4),
            ("t/result/old", 3),
        ];
        let rows = keys
            .map(|(key, until)| (key.to_owned(), ("x".repeat(100 - key.len()), until)))
            .into();
        let mut content = Content { rows, bytes: 400 };
        content.make_room(50, "t/result/spared");
        assert_eq!(
            (content.bytes, content.rows.contains_key("t/result/old")),
            (300, false)
        );
        content.make_room(300, "t/result/spared");
        assert_eq!(
            content.rows.keys().collect::<Vec<_>>(),
            ["t/paused/a", "t/result/spared"]
        );
    }
}
