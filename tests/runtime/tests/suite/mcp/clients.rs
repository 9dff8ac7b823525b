//! The life of a client, and what each of its requests carries.

use toolwire::EventKind;
use toolwire_testing::mcp::{self, event_stream, events, requests};

use crate::prelude::*;

fn closed(server: &Mock) -> usize {
    server
        .seen()
        .iter()
        .filter(|seen| seen.method == "DELETE")
        .count()
}

#[tokio::test]
async fn clients_are_lazy_never_shared_and_bounded() {
    let server = mcp::server(|_, _| None).await;
    let session = session_of(with(remote(&server)).limits(limits(|limits| limits.clients = 2)));
    assert_eq!(server.count(), 0);
    for caller in [
        session.clone(),
        session.clone().user("u2"),
        session.clone().tenant("t2"),
    ] {
        call(&caller, "api__echo", json!({})).await.done();
    }
    assert_eq!(
        (
            requests(&server, "initialize").len(),
            requests(&server, "tools/list").len()
        ),
        (3, 3)
    );
    eventually("the oldest client is closed", || closed(&server) == 1).await;
}

#[tokio::test]
async fn an_idle_client_is_closed_and_the_next_call_opens_another() {
    let server = mcp::server(|_, _| None).await;
    let session = session_of(with(remote(&server)).limits(limits(|limits| {
        limits.idle_client = Duration::from_millis(100)
    })));
    for round in 1..=2 {
        call(&session, "api__echo", json!({})).await.done();
        eventually("the client is closed", || closed(&server) == round).await;
    }
}

#[tokio::test]
async fn headers_are_resolved_for_each_request_and_an_approvers_reaches_only_the_approved_call() {
    let server = mcp::server(|_, _| None).await;
    let connection = remote(&server)
        .approval(Approval::once())
        .header("x-call", |context: Context| context.call_id().to_owned())
        .header("x-approver", |context: Context| {
            context.approver().map(|approver| approver.id().to_owned())
        });
    let session = session(connection);
    let echo = |id| session.call(ToolCall::new("api__echo", json!({})).with_id(id));
    session
        .answer(&echo("first").await.paused().id, Answer::Approve)
        .await
        .unwrap()
        .done();
    echo("second").await.done();
    let calls = requests(&server, "tools/call");
    assert_eq!(
        [0, 1].map(|at| (calls[at].header("x-call"), calls[at].header("x-approver"))),
        [("first", "u1"), ("second", "")]
    );
    assert_eq!(
        server
            .seen()
            .iter()
            .filter(|seen| seen.headers.contains_key("x-approver"))
            .count(),
        1
    );
}

#[tokio::test]
async fn the_principal_is_forwarded_only_if_the_author_says_so() {
    let server = mcp::server(|_, _| None).await;
    for forward in [true, false] {
        call(
            &session(remote(&server).forward_principal(forward)),
            "api__echo",
            json!({}),
        )
        .await
        .done();
        let sent = requests(&server, "tools/call").pop().unwrap();
        // The start of `{"current":` in base64.
        assert_eq!(
            sent.header("eve-forwarded-principal")
                .starts_with("eyJjdXJyZW50Ij"),
            forward
        );
    }
}

#[tokio::test]
async fn progress_reaches_the_events_and_cancelling_reaches_the_server() {
    let server = mcp::server(|seen, method| {
        let token = &seen.json()["params"]["_meta"]["progressToken"];
        let progress = mcp::notification(
            "notifications/progress",
            json!({ "progressToken": token, "progress": 1, "total": 4 }),
        );
        (method == "tools/call").then(|| event_stream(mock::stalled(events(&[progress]))))
    })
    .await;
    let log = Events::default();
    let session = session_of(log.watch(with(remote(&server))));
    let cancel = async {
        let is_progress = |event: &toolwire::Event| {
            matches!(
                event.kind,
                EventKind::Progress {
                    total: Some(4.0),
                    ..
                }
            )
        };
        eventually("progress is reported", || log.all().iter().any(is_progress)).await;
        session.cancel();
    };
    assert_eq!(
        tokio::join!(call(&session, "api__echo", json!({})), cancel)
            .0
            .failed()
            .kind(),
        ErrorKind::Cancelled
    );
    eventually("the server is told", || {
        requests(&server, "notifications/cancelled").len() == 1
    })
    .await;
    let told = requests(&server, "notifications/cancelled")[0].json();
    assert_eq!(
        told["params"]["requestId"],
        requests(&server, "tools/call")[0].json()["id"]
    );
}

#[tokio::test]
async fn a_result_past_the_limit_is_refused() {
    let server = mcp::server(|_, _| None).await;
    let session =
        session_of(with(remote(&server)).limits(limits(|limits| limits.response_bytes = 1000)));
    assert_eq!(
        call(&session, "api__echo", json!({ "text": "x".repeat(2000) }))
            .await
            .failed()
            .kind(),
        ErrorKind::TooLarge
    );
}

#[tokio::test]
async fn the_scope_says_who_shares_a_client_and_sessions_without_a_user_share_none() {
    use toolwire::ClientScope::{App, Session, Tenant, User};
    let own_token = Auth::token(|context: Context| format!("token-of-{}", context.session_id()));
    for (scope, auth, clients) in [
        (Session, Auth::none(), 6),
        (User, Auth::none(), 5),
        (Tenant, Auth::none(), 2),
        (App, Auth::none(), 1),
        (App, own_token, 2),
    ] {
        let server = mcp::server(|_, _| None).await;
        let registry = with(remote(&server).client_scope(scope).auth(auth))
            .build()
            .unwrap();
        let (a, b) = (registry.session("a"), registry.session("b"));
        for caller in [
            a.clone(),
            b.clone(),
            a.clone().user("u1"),
            b.user("u1"),
            a.clone().user("u2"),
            a.tenant("t2"),
        ] {
            call(&caller, "api__echo", json!({})).await.done();
        }
        assert_eq!(requests(&server, "initialize").len(), clients, "{scope:?}");
    }
}

#[tokio::test]
async fn a_client_stays_open_from_its_listing_to_its_call() {
    let server = mcp::server(|_, _| None).await;
    let session = session_of(with(remote(&server)).limits(limits(|limits| limits.clients = 2)));
    join_all((0..30).map(async |user| {
        call(
            &session.clone().user(user.to_string()),
            "api__echo",
            json!({}),
        )
        .await
        .done()
    }))
    .await;
    assert_eq!(requests(&server, "initialize").len(), 30);
    eventually("all but two are closed", || closed(&server) == 28).await;
}
