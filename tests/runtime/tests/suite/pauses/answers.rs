//! Who may answer an approval, and what runs then.

use toolwire::store::MemoryStore;
use toolwire::{Event, Pause};
use toolwire_runtime_tests::stores::Yielding;

use crate::prelude::*;

fn gated(server: &Mock) -> Connection {
    notes(&server.url).approval(Approval::always())
}

fn managed(server: &Mock) -> Connection {
    let is_manager = |context: Context| {
        context
            .approver()
            .is_some_and(|approver| approver.id() == "manager")
    };
    notes(&server.url).approval(Approval::always().responders(is_manager))
}

#[tokio::test]
async fn each_call_settles_once_and_runs_only_if_approved() {
    let (server, events) = (Mock::ok().await, Events::default());
    let session = session_of(events.watch(with(gated(&server)).store(Yielding::default())));
    let [approved, denied, withdrawn] = [
        write(&session).await,
        write(&session).await,
        write(&session).await,
    ]
    .map(Ended::paused);
    assert_eq!(
        serde_json::from_value::<Pause>(json!(approved)).unwrap(),
        approved
    );
    assert_eq!(server.count(), 0);

    let answers = join_all((0..5).map(|_| session.answer(&approved.id, Answer::Approve))).await;
    assert_eq!(answers.iter().filter(|answer| answer.is_ok()).count(), 1);
    assert_has(
        session
            .answer(&denied.id, Answer::DenyWith("not today".into()))
            .await
            .unwrap()
            .failed(),
        &["not today"],
    );
    session.withdraw(&withdrawn.id).await.unwrap();
    for pause in [approved, denied, withdrawn] {
        assert_eq!(
            session
                .answer(&pause.id, Answer::Approve)
                .await
                .unwrap_err()
                .kind(),
            ErrorKind::Settled
        );
    }
    assert_eq!(
        (server.count(), session.pauses().await.unwrap()),
        (1, vec![])
    );
    let ends = [
        "interaction_settled approved",
        "call_settled",
        "interaction_settled denied",
        "call_settled denied",
        "interaction_settled withdrawn",
        "call_settled cancelled",
    ];
    assert_eq!(events.outline()[6..], ends);
    assert_eq!(
        serde_json::from_value::<Vec<Event>>(json!(events.all())).unwrap(),
        events.all()
    );
}

#[tokio::test]
async fn an_approved_call_that_fails_has_that_as_its_one_result() {
    let server = Mock::start(|_| reply(200, &[], mock::stalled(""))).await;
    let session = session(gated(&server).timeout(Duration::from_secs(1)));
    let pause = write(&session).await.paused();
    assert!(
        session
            .answer(&pause.id, Answer::Approve)
            .await
            .unwrap()
            .failed()
            .may_have_run()
    );
    assert!(
        session
            .answer(&pause.id, Answer::Approve)
            .await
            .unwrap_err()
            .may_have_run()
    );
    assert_eq!(server.count(), 1);
}

#[tokio::test]
async fn a_repeated_step_finds_its_pause_and_a_childs_pause_shows_at_the_root() {
    let server = Mock::ok().await;
    let root =
        session(gated(&server).provide("org", |context: Context| context.session_id().to_owned()));
    let step = async || {
        root.child("helper")
            .call(ToolCall::new("api__write", json!({})).with_id("c1"))
            .await
            .paused()
    };
    let pause = step().await;
    assert_eq!(vec![step().await], root.pauses().await.unwrap());
    root.answer(&pause.id, Answer::Approve)
        .await
        .unwrap()
        .done();
    assert_eq!(server.last().query(), "org=helper");
}

#[tokio::test]
async fn by_default_only_the_requester_answers_and_only_in_time() {
    let server = Mock::ok().await;
    let (registry, session) = signing_in(with(gated(&server)));
    let pause = write(&session).await.paused();
    for other in [
        session.clone().user("u2"),
        session.clone().tenant("t2"),
        registry.session("chat"),
        registry.session("other").user("u1"),
    ] {
        assert!(
            other.answer(&pause.id, Answer::Approve).await.is_err()
                && other.withdraw(&pause.id).await.is_err()
        );
        assert!(other.pauses().await.unwrap().is_empty());
    }
    let hasty =
        session_of(with(gated(&server)).limits(limits(|limits| limits.approval = Duration::ZERO)));
    assert_has(
        hasty
            .answer(&write(&hasty).await.paused().id, Answer::Approve)
            .await
            .unwrap_err(),
        &["expired"],
    );
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn the_approver_reaches_only_headers_and_provided_arguments() {
    let (server, portal) = (Mock::ok().await, Portal::default());
    let both = |context: Context| {
        format!(
            "{}-{}",
            context.user().unwrap().id(),
            context.approver().map_or("nobody", Principal::id)
        )
    };
    let auth = portal.auth();
    let theirs = move |context: Context| {
        let auth = auth.clone();
        async move { context.approver_token(&auth).await }
    };
    let clerk = session(
        managed(&server)
            .auth(Auth::token(both))
            .provide("org", both)
            .header("x-approver", theirs),
    );
    let manager = clerk.clone().user("manager");

    let pause = write(&clerk).await.paused();
    assert_eq!(
        clerk
            .answer(&pause.id, Answer::Approve)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::NotAllowed
    );
    let error = manager
        .answer(&pause.id, Answer::Approve)
        .await
        .unwrap()
        .failed();
    assert_eq!(
        (error.reason(), server.count()),
        (Some("approver_authorization_required"), 0)
    );

    portal.grant("manager", "managers-token");
    manager
        .answer(&write(&clerk).await.paused().id, Answer::Approve)
        .await
        .unwrap()
        .done();
    let seen = server.last();
    assert_eq!(
        (seen.bearer(), seen.query(), seen.header("x-approver")),
        ("u1-nobody", "org=u1-manager&text=hi", "managers-token")
    );
}

#[tokio::test]
async fn what_changed_while_the_call_waited_stops_it() {
    let (server, moved, store) = (Mock::ok().await, Mock::ok().await, MemoryStore::new());
    let connection = gated(&server).provide("org", "acme").instance_key("first");
    let process = |connection: Connection| session_of(with(connection).store(store.clone()));
    let changes = [
        (connection.clone().base_url(&moved.url), ErrorKind::Changed),
        (
            connection.clone().instance_key("second"),
            ErrorKind::Changed,
        ),
        (
            connection.clone().provide("org", "other"),
            ErrorKind::Changed,
        ),
        (
            connection
                .clone()
                .approval(toolwire::Decision::Deny("closed".into())),
            ErrorKind::Denied,
        ),
    ];
    for (changed, kind) in changes {
        let pause = write(&process(connection.clone())).await.paused();
        assert_eq!(
            process(changed)
                .answer(&pause.id, Answer::Approve)
                .await
                .unwrap()
                .failed()
                .kind(),
            kind
        );
    }
    assert_eq!((server.count(), moved.count()), (0, 0));
}

#[tokio::test]
async fn a_session_that_is_made_from_the_pause_cannot_answer_it() {
    let server = Mock::ok().await;
    let (registry, session) = signing_in(with(gated(&server)));
    let pause = write(&session).await.paused();
    let refusal = registry
        .session_of(&pause)
        .answer(&pause.id, Answer::Approve)
        .await
        .unwrap_err();
    assert_eq!((refusal.kind(), server.count()), (ErrorKind::NotAllowed, 0));
}
