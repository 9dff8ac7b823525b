//! The store that all processes share, and the gates at which they wait for the scheduler.

use std::collections::BTreeMap;
use std::future::pending;
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::oneshot;
use toolwire::store::Store;
use toolwire::{Error, Result, async_trait};

use super::ledger::{Ledger, member};
use crate::pauses::sealing::unsealed;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Works,
    FailsBefore,
    FailsAfter,
    CrashesBefore,
    CrashesAfter,
}

pub struct Gate {
    pub process: usize,
    pub what: &'static str,
    pub open: oneshot::Sender<Fate>,
}

#[derive(Default)]
pub struct World {
    pub rows: BTreeMap<String, String>,
    /// The planted fault: a swap that does not compare.
    pub ignores_old: bool,
    /// Stored times that have passed, each with its row's key. A test cannot move the runtime's clock, so from now on
    /// they are read as long ago. Whoever read the row earlier can still swap it, as they could if time had passed.
    passed: Vec<(String, &'static str, String)>,
    pub gates: Vec<Gate>,
    /// Whether the provider has a grant, and whether the server would refuse its token.
    pub has_grant: bool,
    pub is_grant_revoked: bool,
    pub ledger: Ledger,
    /// The ledger does not follow the pauses of a program, whose calls it cannot know beforehand.
    runs_programs: bool,
}

impl World {
    pub fn for_programs(ignores_old: bool) -> Self {
        Self {
            ignores_old,
            runs_programs: true,
            ..Self::default()
        }
    }

    pub fn let_pass(&mut self, key: &str, time: &'static str) {
        let value = member(&self.rows[key], time);
        if value != "0" {
            self.passed
                .push((key.to_owned(), time, format!("\"{time}\":{value}")));
        }
    }

    pub fn read(&self, key: &str) -> Option<String> {
        self.rows.get(key).map(|text| self.as_long_ago(key, text))
    }

    fn swap(&mut self, process: usize, key: &str, old: Option<&str>, new: Option<&str>) -> bool {
        let is_same = match (old, self.rows.get(key)) {
            (Some(old), Some(text)) => {
                old == text || self.as_long_ago(key, old) == self.as_long_ago(key, text)
            }
            (old, text) => old.is_none() && text.is_none(),
        };
        let (is_pause, swaps) = (
            key.contains("/paused/") && !self.runs_programs,
            is_same || self.ignores_old,
        );
        match new {
            _ if !swaps && is_pause && old.is_none() => {
                self.ledger.saw("lost the race to open a pause")
            }
            _ if !swaps && is_pause => self.ledger.saw("lost the race for a step"),
            _ if !swaps => {}
            Some(text) => _ = self.rows.insert(key.to_owned(), text.to_owned()),
            None => _ = self.rows.remove(key),
        }
        if let Some(text) = new.filter(|_| swaps && is_pause) {
            self.ledger.written(process, key, text);
        }
        swaps
    }

    fn as_long_ago(&self, key: &str, text: &str) -> String {
        let passed = self.passed.iter().filter(|(of, ..)| of == key);
        passed.fold(text.to_owned(), |text, (_, time, was)| {
            text.replace(was, &format!("\"{time}\":1"))
        })
    }
}

/// One process's way into the world. The observer's has no gates.
#[derive(Clone)]
pub struct Access {
    pub world: Arc<Mutex<World>>,
    pub process: usize,
}

pub const OBSERVER: usize = 4;

impl Access {
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// Waits for the scheduler. A process that has crashed waits for ever.
    pub async fn gate(&self, what: &'static str) -> Fate {
        if self.process == OBSERVER {
            return Fate::Works;
        }
        let (open, opened) = oneshot::channel();
        self.world().gates.push(Gate {
            process: self.process,
            what,
            open,
        });
        match opened.await {
            Ok(Fate::CrashesBefore) | Err(_) => pending().await,
            Ok(fate) => fate,
        }
    }

    async fn operate<T>(
        &self,
        what: &'static str,
        key: &str,
        operation: impl FnOnce(&mut World) -> T,
    ) -> Result<T> {
        let fate = self.gate(what).await;
        let kind = key.split('/').nth(1).unwrap_or_default();
        self.world()
            .ledger
            .operates(self.process, format!("{what} {kind}: {fate:?}"));
        let result = (fate != Fate::FailsBefore).then(|| operation(&mut self.world()));
        if fate == Fate::CrashesAfter {
            pending::<()>().await;
        }
        result
            .filter(|_| fate == Fate::Works)
            .ok_or_else(|| Error::new("the store is down"))
    }
}

#[async_trait]
impl Store for Access {
    async fn get(&self, key: &str) -> Result<Option<String>> {
        self.operate("get", key, |world| world.read(key)).await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        // A registry looks for pauses of format 1 only once, and a schedule must not depend on those that ran before it.
        if prefix.ends_with("/pause/") {
            return Ok(Vec::new());
        }
        let list = |world: &mut World| {
            let keys = world.rows.keys().filter(|key| key.starts_with(prefix));
            keys.filter_map(|key| Some((key.clone(), world.read(key)?)))
                .collect()
        };
        self.operate("list", prefix, list).await
    }

    /// The observer's writes are dropped, so that looking mends nothing.
    async fn swap(&self, key: &str, old: Option<&str>, new: Option<(&str, u64)>) -> Result<bool> {
        let process = self.process;
        // The world keeps its rows in the clear, so that it can read them and let their times pass.
        let old = old.map(|text| unsealed(key, text));
        let new = new.map(|(text, _)| unsealed(key, text));
        self.operate("swap", key, |world| {
            process == OBSERVER || world.swap(process, key, old.as_deref(), new.as_deref())
        })
        .await
    }

    async fn prune(&self, _: u64) -> Result<()> {
        Ok(())
    }
}
