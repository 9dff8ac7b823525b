//! The default store.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::{OFFLOADED, OUTCOME, Store, kind_of};
use crate::base::lock;
use crate::{Error, ErrorKind, Result};

const CAPACITY: usize = 512 << 20;

/// A store in this process's memory, of at most 512 MiB. Its clones share their content.
///
/// When it is full, the oldest offloaded results and outcomes make way. Pauses, grants and the record that a call was
/// sent never do.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    rows: BTreeMap<String, Entry>,
    /// The size of all keys and values.
    bytes: usize,
    /// The keys of the rows that may make way, by their serial numbers.
    evictable: BTreeMap<u64, String>,
    evictable_bytes: usize,
    last_serial: u64,
}

struct Entry {
    value: String,
    keep_until: u64,
    /// Counts up with each write to the table.
    serial: u64,
}

impl Table {
    /// Writes the row, after evicting as many others as it takes. If it cannot fit, nothing changes.
    fn insert(&mut self, key: &str, value: &str, keep_until: u64, capacity: usize) -> Result<()> {
        let is_evictable = [OFFLOADED, OUTCOME].contains(&kind_of(key));
        let size = key.len() + value.len();
        let mut staying = self.bytes - self.evictable_bytes;
        if !is_evictable && let Some(old) = self.rows.get(key) {
            staying -= key.len() + old.value.len();
        }
        if staying + size > capacity {
            return Err(Error::of(
                ErrorKind::Store,
                "the in-memory store is full; use a database",
            ));
        }
        self.remove(key);
        while self.bytes + size > capacity
            && let Some((_, oldest)) = self.evictable.first_key_value()
        {
            self.remove(&oldest.clone());
        }

        self.last_serial += 1;
        self.bytes += size;
        if is_evictable {
            self.evictable.insert(self.last_serial, key.to_owned());
            self.evictable_bytes += size;
        }
        let entry = Entry {
            value: value.to_owned(),
            keep_until,
            serial: self.last_serial,
        };
        self.rows.insert(key.to_owned(), entry);
        Ok(())
    }

    fn remove(&mut self, key: &str) {
        let Some(entry) = self.rows.remove(key) else {
            return;
        };
        let size = key.len() + entry.value.len();
        self.bytes -= size;
        if self.evictable.remove(&entry.serial).is_some() {
            self.evictable_bytes -= size;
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
        Ok(lock(&self.0).rows.get(key).map(|entry| entry.value.clone()))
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
        let table = lock(&self.0);
        let mut found = Vec::new();
        for (key, entry) in table.rows.range(prefix.max(after).to_owned()..) {
            if found.len() == limit || !key.starts_with(prefix) {
                break;
            }
            if key.as_str() > after {
                found.push((key.clone(), entry.value.clone()));
            }
        }
        Ok(found)
    }

    async fn swap(&self, key: &str, old: Option<&str>, new: Option<(&str, u64)>) -> Result<bool> {
        let mut table = lock(&self.0);
        if table.rows.get(key).map(|entry| entry.value.as_str()) != old {
            return Ok(false);
        }
        match new {
            Some((value, keep_until)) => table.insert(key, value, keep_until, CAPACITY)?,
            None => table.remove(key),
        }
        Ok(true)
    }

    async fn prune(&self, now: u64) -> Result<()> {
        let mut table = lock(&self.0);
        let mut expired = Vec::new();
        for (key, entry) in &table.rows {
            if entry.keep_until < now {
                expired.push(key.clone());
            }
        }
        for key in expired {
            table.remove(&key);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Writes a row of this size to a table that holds 400 bytes.
    fn write(table: &mut Table, key: &str, size: usize) -> Result<()> {
        table.insert(key, &"x".repeat(size - key.len()), u64::MAX, 400)
    }

    fn keys(table: &Table) -> Vec<&str> {
        table.rows.keys().map(String::as_str).collect()
    }

    #[test]
    fn the_oldest_results_and_outcomes_make_way() {
        let mut table = Table::default();
        for key in ["t/paused/a", "t/outcome/z", "t/result/b", "t/outcome/c"] {
            write(&mut table, key, 100).unwrap();
        }
        write(&mut table, "t/paused/d", 100).unwrap();
        assert_eq!(
            keys(&table),
            ["t/outcome/c", "t/paused/a", "t/paused/d", "t/result/b"]
        );
        write(&mut table, "t/paused/d", 200).unwrap();
        assert_eq!(keys(&table), ["t/outcome/c", "t/paused/a", "t/paused/d"]);
        assert_eq!((table.bytes, table.evictable_bytes), (400, 100));
    }

    #[test]
    fn nothing_else_makes_way_and_a_row_that_cannot_fit_evicts_nothing() {
        let mut table = Table::default();
        for key in ["t/call/a", "t/outcome/b", "t/paused/c", "t/program/d"] {
            write(&mut table, key, 100).unwrap();
        }
        for (key, size) in [
            ("t/paused/e", 101),
            ("t/outcome/b", 101),
            ("t/paused/c", 201),
        ] {
            assert!(write(&mut table, key, size).is_err(), "{key}");
            assert_eq!((table.rows.len(), table.bytes), (4, 400));
        }
    }
}
