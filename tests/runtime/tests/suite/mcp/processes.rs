//! Servers on stdio that misbehave, and the end of their processes.

use std::path::Path;

use crate::prelude::*;

/// The server behind a shell script, which gets it as `$0`.
fn launched(script: &str) -> Connection {
    Connection::command(["sh", "-c", script, PEER])
        .description("A child.")
        .env("ROLE", "stdio")
        .timeout(Duration::from_secs(60))
}

fn is_running(pid: &str) -> bool {
    std::fs::read_to_string(Path::new("/proc").join(pid).join("status"))
        .is_ok_and(|status| !status.contains("State:\tZ"))
}

#[tokio::test]
async fn a_reply_that_cannot_be_used_fails_the_call_at_once() {
    // The helper holds the pipes open after the server has died.
    let connection = launched(r#"sleep 100 & exec "$0""#);
    let session =
        session_of(with(connection).limits(limits(|limits| limits.response_bytes = 100_000)));
    let transport = ErrorKind::Transport;
    for (text, kind) in [
        ("garble", transport),
        ("another id", transport),
        ("prefix", transport),
        ("die", transport),
        ("flood", ErrorKind::TooLarge),
    ] {
        let error = call(&session, "api__echo", json!({ "text": text }))
            .await
            .failed();
        assert_eq!(
            (error.kind(), error.may_have_run()),
            (kind, true),
            "{text}: {error}"
        );
        call(&session, "api__echo", json!({ "text": "log" }))
            .await
            .done();
    }
}

#[tokio::test]
async fn a_server_that_dies_at_its_start_says_how() {
    let connection = launched(r#"echo "bad key $KEY" >&2; exit 7"#).env("KEY", Secret::new("hush"));
    let error = call(&session(connection), "api__echo", json!({}))
        .await
        .failed();
    assert_has(error, &["exit status: 7", "bad key [redacted]"]);
}

#[tokio::test]
async fn a_server_that_ignores_discovery_is_started_once() {
    let connection = launched(r#"exec "$0""#).env("IGNORE_UNKNOWN", "1");
    let session = session_of(
        with(connection).limits(limits(|limits| limits.listing = Duration::from_secs(6))),
    );
    assert_eq!(session.tools(&["*"]).await.unwrap().len(), 1);
}

#[tokio::test]
async fn what_a_launcher_started_ends_with_it_even_if_it_ignores_signals() {
    let session = session(launched(
        r#"trap '' TERM; sleep 100 & HELPER=$! "$0"; wait"#,
    ));
    let helper = call(&session, "api__echo", json!({})).await.done()["env"]["HELPER"].take();
    assert!(is_running(helper.as_str().unwrap()));
    drop(session);
    eventually("the helper is gone", || {
        !is_running(helper.as_str().unwrap())
    })
    .await;
}

#[tokio::test]
async fn no_more_servers_run_at_once_than_the_limit() {
    let session =
        session_of(with(launched(r#"exec "$0""#)).limits(limits(|limits| limits.clients = 2)));
    let pids = std::sync::Mutex::new(Vec::new());
    let one = async |user: usize| {
        let pid = call(
            &session.clone().user(user.to_string()),
            "api__echo",
            json!({}),
        )
        .await
        .done()["pid"]
            .to_string();
        let mut pids = pids.lock().unwrap();
        pids.push(pid);
        assert!(pids.iter().filter(|pid| is_running(pid)).count() <= 2);
    };
    join_all((0..12).map(one)).await;
}
