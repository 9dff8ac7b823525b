//! Processes that race for one approval, and that die at each step of it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use toolwire::PauseStatus;
use toolwire::store::SqlStore;
use toolwire_testing::project::Ran;
use toolwire_testing::servers::postgres;

use crate::prelude::*;

/// A replica that waits for its input to close. Step 0 is never reached.
fn replica(store: &str, server: &Mock, session: &str, pause: &str, dies_at: usize) -> Child {
    let mut command = Command::new(PEER);
    command
        .env("ROLE", "replica")
        .args([store, &server.url, session, pause, &dies_at.to_string()]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.as_mut().unwrap())
        .read_line(&mut String::new())
        .unwrap();
    child
}

async fn finish(child: Child) -> Ran {
    tokio::task::spawn_blocking(|| child.wait_with_output().unwrap().into())
        .await
        .unwrap()
}

async fn suite(url: &str) {
    let server = Mock::ok().await;
    let registry = with(notes(&server.url).approval(Approval::always()))
        .store(SqlStore::open(url).await.unwrap())
        .build()
        .unwrap();

    for round in 0..3 {
        let id = format!("race-{round}");
        let pause = write(&registry.session(&id).user("u1")).await.paused();
        let racers: Vec<Child> = (0..8)
            .map(|_| replica(url, &server, &id, &pause.id, 0))
            .collect();
        let ends = join_all(racers.into_iter().map(finish)).await;
        let count = |text: &str| ends.iter().filter(|ran| ran.out.contains(text)).count();
        assert_eq!(
            (count("done"), count("Settled"), server.take().len()),
            (1, 7, 1),
            "{ends:?}"
        );
    }

    // Dying after the pause is written, and before anyone hears of it, does not lose it.
    finish(replica(url, &server, "asked", "ask", 2))
        .await
        .expect(9);
    assert_eq!(
        registry
            .session("asked")
            .user("u1")
            .pauses()
            .await
            .unwrap()
            .len(),
        1
    );

    // An answer writes the row three times: approved, about to be sent, settled. A replica dies before and after each.
    use PauseStatus::{Open, Ready, Running};
    let steps = [
        (Some(Open), 1),
        (Some(Ready), 1),
        (Some(Ready), 1),
        (Some(Running), 0),
        (Some(Running), 1),
        (None, 1),
    ];
    for (step, (status, requests)) in (1..).zip(steps) {
        let session = registry.session(format!("step-{step}")).user("u1");
        let pause = write(&session).await.paused();
        finish(replica(url, &server, session.id(), &pause.id, step))
            .await
            .expect(9);
        assert_eq!(
            session
                .pauses()
                .await
                .unwrap()
                .pop()
                .map(|pause| pause.status),
            status,
            "step {step}"
        );
        match session.answer(&pause.id, Answer::Approve).await {
            Ok(outcome) => assert_eq!(outcome.done()["status"], 200),
            Err(error) => {
                assert_eq!(
                    (error.kind(), error.may_have_run()),
                    (ErrorKind::Settled, status == Some(Running))
                )
            }
        }
        assert_eq!(server.take().len(), requests, "step {step}");
    }

    // And one is killed while the server has its request.
    let slow = Mock::start(|_| reply(200, &[], mock::stalled(""))).await;
    let session = session_of(
        with(notes(&slow.url).approval(Approval::always()))
            .store(SqlStore::open(url).await.unwrap()),
    );
    let pause = write(&session).await.paused();
    let mut child = replica(url, &slow, "chat", &pause.id, 0);
    child.stdin.take();
    eventually("the request is there", || slow.count() == 1).await;
    child.kill().unwrap();
    finish(child).await;
    assert!(
        session
            .answer(&pause.id, Answer::Approve)
            .await
            .unwrap_err()
            .may_have_run()
    );
    assert_eq!(slow.count(), 1);
}

#[tokio::test]
async fn sqlite() {
    let folder = tempfile::tempdir().unwrap();
    suite(&format!(
        "sqlite:{}",
        folder.path().join("state.db").display()
    ))
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/servers/install"]
async fn postgresql() {
    let (_server, url) = postgres().await;
    suite(&url).await;
}
