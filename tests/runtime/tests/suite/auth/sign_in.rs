//! Interactive authorization.

use toolwire::{LocalTool, PauseKind};
use toolwire_runtime_tests::browser::client;
use toolwire_runtime_tests::portal::parameters;

use crate::prelude::*;

async fn portal() -> (Mock, Connection) {
    let server = Mock::start(|seen| {
        reply(
            if seen.bearer() == "good-token" {
                200
            } else {
                401
            },
            &[],
            "",
        )
    })
    .await;
    let connection = notes(&server.url).auth(Portal::default().auth());
    (server, connection)
}

#[tokio::test]
async fn a_call_waits_for_the_sign_in_and_its_callback_works_once() {
    let ((server, connection), events) = (portal().await, Events::default());
    let (registry, session) = signing_in(events.watch(with(connection)));
    let pause = write(&session).await.paused();
    assert_eq!(
        (
            pause.kind,
            pause.challenge.clone().unwrap().user_code.unwrap()
        ),
        (PauseKind::SignIn, "ABCD".into())
    );
    assert!(
        !Outcome::Paused(pause.clone())
            .to_model()
            .to_string()
            .contains("state=")
    );
    assert_eq!(session.resume(&pause.id).await.unwrap().paused(), pause);
    assert!(
        registry
            .callback(
                parameters(&pause, "state", "a-guess"),
                pause.requester.as_ref()
            )
            .await
            .is_err()
    );

    assert_eq!(
        come_back(&registry, &pause, "code", "good-token")
            .await
            .done()["status"],
        200
    );
    assert!(
        registry
            .callback(
                parameters(&pause, "code", "good-token"),
                pause.requester.as_ref()
            )
            .await
            .is_err()
    );
    assert_eq!(
        session.resume(&pause.id).await.unwrap_err().kind(),
        ErrorKind::Settled
    );
    assert_eq!(server.count(), 1);
    assert_eq!(
        events.outline(),
        [
            "call_requested",
            "interaction_opened",
            "interaction_settled signed_in",
            "call_settled"
        ]
    );
}

#[tokio::test]
async fn the_authors_display_name_wins_over_the_connections_name() {
    let portal = Portal::default();
    for (auth, name) in [
        (portal.auth(), "My Notes"),
        (portal.auth().display_name("Jotter"), "Jotter"),
    ] {
        let connection =
            notes("https://api.example.com").auth(auth.instructions("Use your work account."));
        let (_, session) = signing_in(Registry::builder().connection("my-notes", connection));
        let challenge = call(&session, "my-notes__read", json!({}))
            .await
            .paused()
            .challenge
            .unwrap();
        assert_eq!(challenge.display_name.unwrap(), name);
        assert_eq!(challenge.instructions.unwrap(), "Use your work account.");
    }
}

#[tokio::test]
async fn a_final_refusal_is_not_asked_again_until_the_next_turn() {
    let (_server, connection) = portal().await;
    let (registry, session) = signing_in(with(connection));
    let error = come_back(&registry, &read(&session).await.paused(), "other", "")
        .await
        .failed();
    assert_eq!(
        (error.reason(), error.is_retryable()),
        (Some("no_code"), true)
    );
    let error = come_back(
        &registry,
        &read(&session).await.paused(),
        "error",
        "access_denied",
    )
    .await
    .failed();
    assert_eq!(
        (error.reason(), error.is_retryable()),
        (Some("sign_in_cancelled"), false)
    );

    assert_eq!(
        read(&session).await.failed().reason(),
        Some("sign_in_cancelled")
    );
    read(&session.clone().user("u2")).await.paused();
    session.begin_turn().await.unwrap();
    read(&session).await.paused();
}

#[tokio::test]
async fn a_revoked_token_asks_for_a_sign_in_and_a_new_one_that_is_refused_ends_the_call() {
    let ((server, connection), portal) = (portal().await, Portal::default());
    portal.grant("u1", "revoked-token");
    let (registry, session) = signing_in(with(connection.auth(portal.auth())));
    let result = come_back(
        &registry,
        &write(&session).await.paused(),
        "code",
        "bad-token",
    )
    .await
    .done();
    assert_eq!(result["status"], 401);
    assert_eq!(bearers(&server), ["revoked-token", "bad-token"]);
}

#[tokio::test]
async fn a_withdrawn_or_expired_sign_in_takes_no_callback() {
    let (_server, connection) = portal().await;
    let (registry, session) = signing_in(with(connection.clone()));
    let pause = read(&session).await.paused();
    session.withdraw(&pause.id).await.unwrap();
    assert!(
        registry
            .callback(
                parameters(&pause, "code", "good-token"),
                pause.requester.as_ref()
            )
            .await
            .is_err()
    );

    let (registry, session) =
        signing_in(with(connection).limits(limits(|limits| limits.sign_in = Duration::ZERO)));
    let pause = read(&session).await.paused();
    tokio::time::sleep(Duration::from_millis(5)).await;
    assert!(
        registry
            .callback(
                parameters(&pause, "code", "good-token"),
                pause.requester.as_ref()
            )
            .await
            .is_err()
    );
    assert!(session.pauses().await.unwrap().is_empty());
}

#[tokio::test]
async fn an_approval_comes_before_the_sign_in_and_survives_it() {
    let (server, connection) = portal().await;
    let (registry, session) = signing_in(with(connection.approval(Approval::always())));
    let asked = write(&session).await.paused();
    let pause = session
        .answer(&asked.id, Answer::Approve)
        .await
        .unwrap()
        .paused();
    assert_eq!(
        (asked.kind, pause.kind, &pause.id),
        (PauseKind::Approval, PauseKind::SignIn, &asked.id)
    );
    come_back(&registry, &pause, "code", "good-token")
        .await
        .done();
    assert_eq!((server.count(), server.last().query()), (1, "text=hi"));
}

#[tokio::test]
async fn a_local_tool_gets_a_token_and_can_ask_for_a_new_one() {
    let auth = Portal::default().auth();
    let tool = LocalTool::new(
        "peek",
        "Shows the token.",
        move |context: Context, _: Value| {
            let auth = auth.clone();
            async move {
                match context.get_token(&auth).await?.expose() {
                    "stale-token" => Err(context.require_auth(&auth).await),
                    token => Ok(format!("with {token}")),
                }
            }
        },
    );
    let (registry, session) = signing_in(Registry::builder().tool(tool));
    let pause = call(&session, "peek", json!({})).await.paused();
    assert_eq!(
        come_back(&registry, &pause, "code", "good-token")
            .await
            .done(),
        "with [redacted]"
    );

    let other = session.user("u2");
    let error = come_back(
        &registry,
        &call(&other, "peek", json!({})).await.paused(),
        "code",
        "stale-token",
    )
    .await
    .failed();
    assert_eq!(error.reason(), Some("token_rejected_after_authorization"));
}

#[tokio::test]
async fn the_axum_route_delivers_once_and_only_for_the_right_visitor() {
    let (_server, connection) = portal().await;
    let (registry, session) = signing_in(with(connection));
    let (ready, mut delivered) = tokio::sync::mpsc::unbounded_channel();
    let route = toolwire::axum::callback(registry.clone(), move |pause| ready.send(pause).unwrap());
    let app = axum::Router::new()
        .route(
            "/as-u2",
            route.clone().layer(axum::Extension(Principal::new("u2"))),
        )
        .route(
            "/as-u1",
            route.clone().layer(axum::Extension(Principal::new("u1"))),
        )
        .route("/callback", route);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, app).into_future());

    let pause = read(&session).await.paused();
    let state = &parameters(&pause, "", "")["state"];
    for (path, status) in [
        ("as-u2", 403),
        ("callback", 403),
        ("as-u1", 200),
        ("as-u1", 404),
    ] {
        let response = client()
            .post(format!("http://{address}/{path}?state={state}"))
            .body("code=good-token")
            .send()
            .await;
        assert_eq!(response.unwrap().status(), status);
    }
    assert_eq!(
        session
            .resume(&delivered.recv().await.unwrap().id)
            .await
            .unwrap()
            .done()["status"],
        200
    );
}
