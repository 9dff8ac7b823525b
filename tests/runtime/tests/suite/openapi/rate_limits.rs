//! Shared waits, a bound on calls at once, and idempotency keys.

use toolwire::Retry;

use crate::prelude::*;

#[tokio::test]
async fn twenty_calls_share_their_retries_and_go_on_together() {
    for lasts in [usize::MAX, 21] {
        // None is answered before all twenty have come.
        let all_here = Arc::new(tokio::sync::Barrier::new(20));
        let server = Mock::start_async(move |seen| {
            let all_here = all_here.clone();
            async move {
                if seen.index < 20 {
                    all_here.wait().await;
                }
                reply(if seen.index < lasts { 429 } else { 200 }, &[], "")
            }
        })
        .await;
        let log = Events::default();
        let session = session_of(log.watch(with(notes(&server.url))));
        let outcomes = join_all((0..20).map(|_| read(&session))).await;
        let (status, requests) = if lasts == 21 { (200, 41) } else { (429, 22) };
        assert!(
            outcomes
                .into_iter()
                .all(|outcome| outcome.done()["status"] == status)
        );
        assert_eq!(server.count(), requests);
        assert!(log.outline().contains(&"rate_limited".to_owned()));
    }
}

#[tokio::test]
async fn a_wait_past_the_deadline_holds_for_that_tool_and_credential_alone() {
    let spent = [
        ("x-ratelimit-remaining", "0"),
        ("x-ratelimit-reset", "99999999999"),
    ];
    let server = Mock::start(move |seen| {
        if seen.index == 0 {
            reply(403, &spent, "")
        } else {
            reply(200, &[], "")
        }
    })
    .await;
    let session = session(notes(&server.url).auth(Auth::token(|context: Context| {
        format!("token of {}", context.tenant())
    })));
    assert_eq!(read(&session).await.done()["status"], 403);
    let error = read(&session).await.failed();
    assert_eq!(
        (error.kind(), error.may_have_run(), server.count()),
        (ErrorKind::RateLimited, false, 1)
    );
    write(&session).await.done();
    read(&session.tenant("other")).await.done();
}

#[tokio::test]
async fn one_tools_long_wait_leaves_the_others_their_retries_and_other_users_their_calls() {
    let server = Mock::start(|seen| match seen.index {
        0 => reply(429, &[("retry-after", "3600")], ""),
        1 => reply(429, &[("retry-after", "0")], ""),
        _ => reply(200, &[], ""),
    })
    .await;
    let session = session(notes(&server.url).header("X-Key", |context: Context| {
        context.user().unwrap().id().to_owned()
    }));
    assert_eq!(write(&session).await.done()["status"], 429);
    assert_eq!(read(&session).await.done()["status"], 200);
    assert_eq!(
        write(&session).await.failed().kind(),
        ErrorKind::RateLimited
    );
    assert_eq!(write(&session.user("u2")).await.done()["status"], 200);
}

#[tokio::test]
async fn no_more_calls_run_at_once_than_the_author_allows() {
    let (running, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let counts = (running.clone(), most.clone());
    let server = Mock::start_async(move |_| {
        let (running, most) = counts.clone();
        async move {
            most.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
            tokio::time::sleep(Duration::from_millis(20)).await;
            running.fetch_sub(1, SeqCst);
            reply(200, &[], "")
        }
    })
    .await;
    let session = session(notes(&server.url).max_concurrent(3));
    join_all((0..12).map(|_| write(&session))).await;
    assert!(most.load(SeqCst) <= 3 && server.count() == 12);
}

#[tokio::test]
async fn a_write_is_retried_only_with_a_key_and_only_if_the_author_asks() {
    let server = Mock::start(|_| reply(503, &[("retry-after", "0")], "")).await;
    let header = json!([{ "name": "Idempotency-Key", "in": "header", "required": true }]);
    let body = json!({ "content": { "application/json": { "schema": { "properties": { "idempotency_key": {} } } } } });
    let declared = |operation: Value| {
        api(&server, json!({ "/notes": { "post": operation } })).rename("post_notes", "write")
    };
    let keyed = Retry::times(1).keyed_writes();
    for (connection, requests, has_key) in [
        (notes(&server.url).retry(keyed), 1, false),
        (
            notes(&server.url).idempotency_key("Idempotency-Key"),
            1,
            true,
        ),
        (
            notes(&server.url)
                .idempotency_key("Idempotency-Key")
                .retry(keyed),
            2,
            true,
        ),
        (
            declared(json!({ "parameters": header })).retry(keyed),
            2,
            true,
        ),
        (
            declared(json!({ "requestBody": body })).retry(keyed),
            2,
            true,
        ),
    ] {
        let (session, mut keys) = (session(connection), Vec::new());
        assert!(
            !session.search("api__write", 1).await.unwrap().results[0]
                .signature
                .contains("dempotency")
        );
        for (session, id) in [
            (&session, "c1"),
            (&session, "c1"),
            (&session, "c2"),
            (&session.clone().tenant("other"), "c1"),
        ] {
            session
                .call(ToolCall::new("api__write", json!({})).with_id(id))
                .await
                .done();
            let key = |seen: &Seen| {
                seen.json()["idempotency_key"]
                    .as_str()
                    .unwrap_or(seen.header("idempotency-key"))
                    .to_owned()
            };
            let sent: Vec<String> = server.take().iter().map(key).collect();
            assert!(
                sent.len() == requests
                    && sent
                        .iter()
                        .all(|key| *key == sent[0] && key.len() == 36 * usize::from(has_key))
            );
            keys.push(sent[0].clone());
        }
        assert!(keys[0] == keys[1] && (!has_key || (keys[0] != keys[2] && keys[0] != keys[3])));
    }
}
