//! One replica of an agent, which may die around any write to a pause's own row.

use std::sync::atomic::{AtomicUsize, Ordering};

use toolwire::store::{SqlStore, Store};
use toolwire::{Answer, Approval, Outcome, Result, async_trait};
use toolwire_runtime_tests::calls::{notes, with, write};

/// The arguments are the store, the server, the session, the pause to approve (or `ask`), and the step to die at.
pub async fn run(arguments: &[String]) {
    let [store, server, session, pause, dies_at] = arguments else {
        panic!("{arguments:?}")
    };
    let store = Dying {
        store: SqlStore::open(store).await.unwrap(),
        steps_left: dies_at.parse::<usize>().unwrap().into(),
    };
    let registry = with(notes(server).approval(Approval::always()))
        .store(store)
        .build()
        .unwrap();
    let session = registry.session(session).user("u1");

    // Replicas that are meant to race start together, when their input closes.
    println!("ready");
    std::io::stdin().lines().for_each(drop);
    match if pause == "ask" {
        Ok(write(&session).await)
    } else {
        session.answer(pause, Answer::Approve).await
    } {
        Ok(Outcome::Done(_)) => println!("done"),
        other => println!("{other:?}"),
    }
}

struct Dying {
    store: SqlStore,
    steps_left: AtomicUsize,
}

impl Dying {
    fn step(&self) {
        if self.steps_left.fetch_sub(1, Ordering::Relaxed) == 1 {
            // Like a kill, this runs no destructor.
            std::process::exit(9);
        }
    }
}

#[async_trait]
impl Store for Dying {
    async fn get(&self, key: &str) -> Result<Option<String>> {
        self.store.get(key).await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        self.store.list(prefix).await
    }

    async fn swap(&self, key: &str, old: Option<&str>, new: Option<(&str, u64)>) -> Result<bool> {
        let step = || {
            if key.contains("/paused/") {
                self.step()
            }
        };
        step();
        self.store.swap(key, old, new).await.inspect(|_| step())
    }

    async fn prune(&self, now: u64) -> Result<()> {
        self.store.prune(now).await
    }
}
