//! Two replicas on PostgreSQL, which are stopped in turn while they work through approved writes.
#![cfg(unix)]

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use toolwire::PauseStatus;
use toolwire::store::SqlStore;
use toolwire_testing::servers::postgres;

use crate::prelude::*;

const WRITES: usize = 1_000;

struct Replica(Child);

impl Replica {
    async fn start(store: &str, server: &Mock) -> Self {
        let mut command = Command::new(PEER);
        command
            .env("ROLE", "worker")
            .args([store, &server.url])
            .stdout(Stdio::piped());
        let started = tokio::task::spawn_blocking(move || {
            let mut replica = Self(command.spawn().unwrap());
            BufReader::new(replica.0.stdout.as_mut().unwrap())
                .read_line(&mut String::new())
                .unwrap();
            replica
        });
        started.await.unwrap()
    }

    async fn stop(&mut self, signal: &str) {
        Command::new("sh")
            .args(["-c", &format!("kill -{signal} {}", self.0.id())])
            .status()
            .unwrap();
        eventually("the replica has ended", || {
            self.0.try_wait().unwrap().is_some()
        })
        .await;
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Stops a replica with the next of the signals after every 60 writes, and gives how many calls have no outcome.
async fn work_through(signals: &[&str]) -> usize {
    let (_database, url) = postgres().await;
    let server = Mock::start_async(async |_| {
        tokio::time::sleep(Duration::from_millis(15)).await;
        mock::json(200, json!({}))
    })
    .await;
    let store = SqlStore::open(&url).await.unwrap();
    let registry = with(notes(&server.url).approval(Approval::always()))
        .store(store)
        .build()
        .unwrap();
    let session = registry.session("chat").user("u1");
    let calls = (0..WRITES).map(|number| {
        call(
            &session,
            "api__write",
            json!({ "text": number.to_string() }),
        )
    });
    let mut pauses = Vec::new();
    for call in calls {
        pauses.push(call.await.paused());
    }

    let mut replicas = [
        Replica::start(&url, &server).await,
        Replica::start(&url, &server).await,
    ];
    for turn in 0..12 {
        eventually("more writes are there", || {
            server.count() >= 60 * (turn + 1)
        })
        .await;
        replicas[turn % 2].stop(signals[turn % signals.len()]).await;
        replicas[turn % 2] = Replica::start(&url, &server).await;
    }
    let waits = async || {
        session
            .pauses()
            .await
            .unwrap()
            .iter()
            .any(|pause| pause.status != PauseStatus::Running)
    };
    let all_sent = async {
        while waits().await {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), all_sent)
        .await
        .expect("a call stays open or ready");
    for replica in &mut replicas {
        replica.stop("TERM").await;
    }

    let sent: HashSet<String> = server.seen().into_iter().map(|seen| seen.target).collect();
    assert_eq!(sent.len(), server.count(), "a write was sent twice");
    let unfinished = registry.unfinished().await.unwrap();
    let mut in_doubt = 0;
    for pause in pauses {
        if let Outcome::Failed(error) = session.outcome(&pause.id).await.unwrap() {
            assert!(
                error.may_have_run() && unfinished.iter().any(|listed| listed.id == pause.id),
                "{error}"
            );
            in_doubt += 1;
        }
    }
    println!("{} sent, {in_doubt} in doubt", sent.len());
    assert!(sent.len() + in_doubt >= WRITES);
    in_doubt
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/servers/install"]
async fn with_sigterm_alone_every_write_ends_with_its_outcome() {
    assert_eq!(work_through(&["TERM"]).await, 0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/servers/install"]
async fn with_kills_too_none_is_sent_twice_or_stays_ready() {
    work_through(&["KILL", "TERM", "KILL"]).await;
}
