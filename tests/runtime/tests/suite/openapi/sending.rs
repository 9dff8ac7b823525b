//! Redirects, retries, deadlines and cancelling.

use toolwire_testing::servers::free_port;

use crate::prelude::*;

#[tokio::test]
async fn a_redirect_within_the_origin_keeps_or_drops_the_body_by_its_status() {
    for (status, method, body) in [
        (301, "GET", ""),
        (302, "GET", ""),
        (303, "GET", ""),
        (307, "POST", "1"),
        (308, "POST", "1"),
    ] {
        let server = Mock::start(move |seen| {
            reply(
                if seen.index == 0 { status } else { 200 },
                &[("location", "b")],
                "",
            )
        })
        .await;
        let operation = json!({ "operationId": "op", "requestBody": { "content": { "application/json": {} } } });
        let session = session(
            api(&server, json!({ "/a": { "post": operation } })).auth(Auth::token("token")),
        );
        assert_eq!(
            call(&session, "api__op", json!({ "body": 1 })).await.done()["status"],
            200
        );
        let seen = server.last();
        assert_eq!(
            (
                seen.method.as_str(),
                seen.path(),
                seen.text().as_str(),
                seen.bearer()
            ),
            (method, "/b", body, "token")
        );
    }
}

#[tokio::test]
async fn a_redirect_to_another_origin_is_returned_and_a_loop_ends() {
    let other = Mock::ok().await;
    let away = format!("{}/file", other.url);
    let location = away.clone();
    let server = Mock::start(move |seen| {
        reply(
            302,
            &[(
                "location",
                if seen.index == 0 { &location } else { "/notes" },
            )],
            "",
        )
    })
    .await;
    let session = session(notes(&server.url));

    assert_eq!(
        (
            read(&session).await.done()["location"].as_str(),
            other.count()
        ),
        (Some(away.as_str()), 0)
    );
    assert_has(read(&session).await.failed(), &["more than 10 times"]);
    assert_eq!(server.count(), 1 + 11);
}

#[tokio::test]
async fn only_an_unapproved_read_is_retried_and_twice_at_most() {
    for status in [429, 503] {
        let server = Mock::start(move |_| reply(status, &[("retry-after", "0")], "")).await;
        let plain = session(notes(&server.url));
        assert_eq!(
            (
                read(&plain).await.done()["status"].clone(),
                server.take().len()
            ),
            (json!(status), 3)
        );
        assert_eq!(
            (
                write(&plain).await.done()["status"].clone(),
                server.take().len()
            ),
            (json!(status), 1)
        );

        let gated = session(notes(&server.url).approval(Approval::always()));
        gated
            .answer(&read(&gated).await.paused().id, Answer::Approve)
            .await
            .unwrap()
            .done();
        assert_eq!(server.count(), 1);
    }
}

#[tokio::test]
async fn a_wait_past_the_deadline_is_left_to_the_model() {
    let server = Mock::start(|_| reply(429, &[("retry-after", "3600")], "")).await;
    assert_eq!(
        read(&session(notes(&server.url))).await.done()["headers"]["retry-after"],
        "3600"
    );
    assert_eq!(server.count(), 1);
}

#[tokio::test]
async fn an_unreachable_server_is_not_named_and_the_call_has_not_run() {
    let port = free_port().to_string();
    let error = write(&session(notes(&format!("http://127.0.0.1:{port}/private"))))
        .await
        .failed();
    assert!(
        error.kind() == ErrorKind::Transport && !error.may_have_run(),
        "{error:?}"
    );
    assert!(
        !["127.0.0.1", &port, "private"]
            .iter()
            .any(|part| error.to_string().contains(part)),
        "{error}"
    );
}

#[tokio::test]
async fn a_call_that_times_out_or_is_cancelled_may_have_run() {
    let server = Mock::start(|_| reply(200, &[], mock::stalled("{"))).await;
    let error = write(&session(notes(&server.url).timeout(Duration::from_secs(1))))
        .await
        .failed();
    assert_eq!(error.kind(), ErrorKind::Timeout);
    assert_has(error, &["may have run"]);

    let (session, before) = (session(notes(&server.url)), server.count());
    let cancel = async {
        eventually("the request is there", || server.count() > before).await;
        session.cancel();
    };
    let child = session.child("helper");
    let error = tokio::join!(write(&child), cancel).0.failed();
    assert!(
        error.kind() == ErrorKind::Cancelled && error.may_have_run(),
        "{error:?}"
    );
}

#[tokio::test]
async fn cancelling_a_child_or_another_user_leaves_a_call_running() {
    let server = Mock::start(|_| reply(200, &[], mock::stalled("{"))).await;
    let session = session(notes(&server.url).timeout(Duration::from_secs(1)));
    let cancel = async {
        eventually("the request is there", || server.count() > 0).await;
        session.child("helper").cancel();
        session.clone().user("u2").cancel();
    };
    assert_eq!(
        tokio::join!(write(&session), cancel).0.failed().kind(),
        ErrorKind::Timeout
    );
}
