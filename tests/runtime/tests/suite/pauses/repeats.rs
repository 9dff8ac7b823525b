//! A call that is made again goes through its pause, and an approval is spent only by a request.

use toolwire::store::{MemoryStore, Store};
use toolwire::{PauseStatus, Session};
use toolwire_runtime_tests::portal::parameters;
use toolwire_runtime_tests::stores::Yielding;
use toolwire_testing::mcp;

use crate::prelude::*;

async fn step(session: &Session, id: &str) -> Outcome {
    session
        .call(ToolCall::new("api__write", json!({ "text": id })).with_id(id))
        .await
}

#[tokio::test]
async fn the_same_call_at_once_is_one_pause_and_its_outcome_is_given_again_until_the_next_turn() {
    let server = Mock::start(|seen| mock::json(201, json!({ "number": seen.index }))).await;
    let session =
        session_of(with(notes(&server.url).approval(Approval::once())).store(Yielding::default()));
    let pauses: Vec<_> = join_all((0..5).map(|_| step(&session, "call_0")))
        .await
        .into_iter()
        .map(Ended::paused)
        .collect();
    assert!(
        pauses.iter().all(|pause| *pause == pauses[0])
            && session.pauses().await.unwrap().len() == 1
    );
    session.begin_turn().await.unwrap();
    assert_eq!(step(&session, "call_0").await.paused(), pauses[0]);

    let first = session
        .answer(&pauses[0].id, Answer::Approve)
        .await
        .unwrap();
    let again = step(&session, "call_0").await;
    assert_eq!(
        (first.is_repeat(), again.is_repeat(), again.to_model()),
        (false, true, first.to_model())
    );
    session.begin_turn().await.unwrap();
    assert_eq!(step(&session, "call_0").await.done()["body"]["number"], 1);
    assert_eq!(
        session.outcome(&pauses[0].id).await.unwrap().to_model(),
        first.to_model()
    );
    assert!(session.user("u2").outcome(&pauses[0].id).await.is_err());
}

#[tokio::test]
async fn a_denial_is_given_again_and_an_outcome_that_is_not_kept_still_stops_a_repeat() {
    let server = Mock::start(|_| mock::json(200, json!("a private result"))).await;
    let (none, small) = (
        limits(|limits| limits.outcome = Duration::ZERO),
        limits(|limits| limits.outcome_bytes = 10),
    );
    for (limits, is_kept) in [(Limits::default(), true), (none, false), (small, false)] {
        let store = MemoryStore::new();
        let builder = with(notes(&server.url).approval(Approval::always()))
            .store(store.clone())
            .limits(limits);
        let session = session_of(builder.encryption_key(Secret::new(KEY)));
        session
            .decide(
                &step(&session, "no").await.paused().id,
                Answer::DenyWith("too late".into()),
            )
            .await
            .unwrap();
        session
            .answer(&step(&session, "yes").await.paused().id, Answer::Approve)
            .await
            .unwrap()
            .done();

        let (denied, approved) = (
            step(&session, "no").await.failed(),
            step(&session, "yes").await,
        );
        assert_eq!(
            (denied.kind(), denied.to_string().contains("too late")),
            (ErrorKind::Denied, is_kept)
        );
        assert_eq!(
            (
                approved.is_repeat(),
                matches!(approved, Outcome::Done(_)),
                server.take().len()
            ),
            (true, is_kept, 1)
        );
        assert!(
            store
                .list("")
                .await
                .unwrap()
                .iter()
                .all(|(_, value)| !value.contains("private"))
        );
    }
}

#[tokio::test]
async fn one_sign_in_readies_both_calls_and_the_second_link_runs_nothing_again() {
    let (server, portal) = (Mock::ok().await, Portal::default());
    let (registry, session) = signing_in(with(notes(&server.url).auth(portal.auth())));
    let elsewhere = registry.session("other").user("u1");
    let (first, second) = (
        step(&session, "a").await.paused(),
        step(&elsewhere, "b").await.paused(),
    );
    let third = step(&session, "c").await.paused();
    come_back(&registry, &first, "code", "token").await.done();
    let ready = elsewhere.pauses().await.unwrap().remove(0);
    assert_eq!((ready.status, ready.challenge), (PauseStatus::Ready, None));

    step(&elsewhere, "b").await.done();
    assert!(
        registry
            .callback(
                parameters(&second, "code", "token"),
                second.requester.as_ref()
            )
            .await
            .is_err()
    );
    come_back(&registry, &third, "code", "unused").await.done();
    assert_eq!(bearers(&server), ["token"; 3]);
}

#[tokio::test]
async fn an_approved_call_outlives_its_approver_and_meanwhile_a_repeat_says_that_it_may_have_run() {
    let gate = Arc::new(tokio::sync::Notify::new());
    let held = gate.clone();
    let server = Mock::start_async(move |_| {
        let held = held.clone();
        async move {
            held.notified().await;
            mock::json(200, json!("done"))
        }
    })
    .await;
    let events = Events::default();
    let session = session_of(events.watch(with(notes(&server.url).approval(Approval::always()))));
    let pause = step(&session, "a").await.paused();
    tokio::select! {
        _ = session.answer(&pause.id, Answer::Approve) => panic!("the server has not answered"),
        () = eventually("the request is there", || server.count() == 1) => {}
    }
    assert!(step(&session, "a").await.failed().may_have_run());
    gate.notify_one();
    eventually("it ends", || {
        events
            .outline()
            .last()
            .is_some_and(|last| last == "call_settled")
    })
    .await;
    assert_eq!(
        session.outcome(&pause.id).await.unwrap().done()["body"],
        "done"
    );
}

#[tokio::test]
async fn while_the_server_is_down_a_denial_holds_and_an_approval_is_not_spent() {
    let is_down = Arc::new(AtomicBool::new(false));
    let seen_down = is_down.clone();
    let server = mcp::server(move |_, _| seen_down.load(SeqCst).then(|| reply(503, &[], ""))).await;
    let store = MemoryStore::new();
    let process =
        || session_of(with(remote(&server).approval(Approval::always())).store(store.clone()));
    let ask = async || call(&process(), "api__echo", json!({})).await.paused().id;
    let (denied, withdrawn, approved) = (ask().await, ask().await, ask().await);

    is_down.store(true, SeqCst);
    server.take();
    assert_eq!(
        process()
            .answer(&denied, Answer::Deny)
            .await
            .unwrap()
            .failed()
            .kind(),
        ErrorKind::Denied
    );
    process().withdraw(&withdrawn).await.unwrap();
    assert_eq!(server.count(), 0);
    assert!(
        process()
            .answer(&approved, Answer::Approve)
            .await
            .unwrap()
            .failed()
            .is_retryable()
    );

    is_down.store(false, SeqCst);
    assert!(process().answer(&denied, Answer::Approve).await.is_err());
    process().resume(&approved).await.unwrap().done();
    assert_eq!(mcp::requests(&server, "tools/call").len(), 1);
}

#[tokio::test]
async fn a_request_that_found_no_server_leaves_the_approval_standing() {
    let dead = format!(
        "http://127.0.0.1:{}",
        toolwire_testing::servers::free_port()
    );
    let session = session(notes(&dead).approval(Approval::always()));
    let error = session
        .answer(&write(&session).await.paused().id, Answer::Approve)
        .await
        .unwrap()
        .failed();
    assert_eq!(
        (
            error.may_have_run(),
            session.pauses().await.unwrap()[0].status
        ),
        (false, PauseStatus::Ready)
    );
}

#[tokio::test]
async fn a_retired_key_blocks_neither_signing_in_nor_out() {
    let issuer = Mock::start(|seen| {
        mock::json(
            200,
            json!({ "access_token": seen.field("code"), "token_type": "bearer" }),
        )
    })
    .await;
    let (server, store) = (Mock::ok().await, MemoryStore::new());
    let auth = Auth::oauth(toolwire::auth::OAuth::authorization_code(
        "agent",
        &issuer.url,
        &issuer.url,
    ));
    let process = |key: &str| {
        let key = Secret::new(format!("{key} {KEY}"));
        signing_in(
            with(notes(&server.url).auth(auth.clone()))
                .store(store.clone())
                .encryption_key(key),
        )
    };
    let (registry, session) = process("first");
    come_back(
        &registry,
        &read(&session).await.paused(),
        "code",
        "first-token",
    )
    .await
    .done();
    let waiting = read(&process("second").1).await.paused();

    let (registry, session) = process("third");
    session.sign_out("api").await.unwrap();
    read(&process("first").1.child("other")).await.paused();
    assert_has(
        session.resume(&waiting.id).await.unwrap_err(),
        &["encrypted with another key"],
    );
    come_back(
        &registry,
        &read(&session).await.paused(),
        "code",
        "third-token",
    )
    .await
    .done();
    assert_eq!(bearers(&server), ["first-token", "third-token"]);
}
