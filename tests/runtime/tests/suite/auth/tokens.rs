//! Tokens from the environment and from functions, and their cache.

use crate::prelude::*;

/// Gives `token-0`, `token-1` and so on, each after a moment.
fn numbered(life: Option<Duration>) -> Auth {
    let made = Arc::new(AtomicUsize::new(0));
    Auth::token(move |_: Context| {
        let token = Token::new(format!("token-{}", made.fetch_add(1, SeqCst)));
        async move {
            tokio::time::sleep(Duration::from_millis(10)).await;
            life.into_iter().fold(token, Token::expires_in)
        }
    })
}

#[tokio::test]
async fn a_token_comes_from_the_environment_and_a_missing_one_is_named() {
    let server = Mock::ok().await;
    read(&session(
        notes(&server.url).auth(Auth::env("CARGO_PKG_NAME")),
    ))
    .await
    .done();
    assert_has(
        read(&session(notes(&server.url).auth(Auth::env("NOT_SET"))))
            .await
            .failed(),
        &["`NOT_SET` is not set"],
    );
    assert_eq!(bearers(&server), [env!("CARGO_PKG_NAME")]);
}

#[tokio::test]
async fn auth_and_headers_may_depend_on_the_caller() {
    let server = Mock::ok().await;
    let auth = |context: Context| {
        if context.tenant() == "paid" {
            Auth::token("paid-token")
        } else {
            Auth::none()
        }
    };
    let connection = notes(&server.url)
        .auth(auth)
        .headers(async |context: Context| [("x-tenant", context.tenant().to_owned())])
        .header("x-call", |context: Context| context.call_id().to_owned());
    for (tenant, token) in [("paid", "paid-token"), ("free", "")] {
        session(connection.clone())
            .tenant(tenant)
            .call(ToolCall::new("api__read", json!({})).with_id("c1"))
            .await
            .done();
        let seen = server.last();
        assert_eq!(
            (
                seen.bearer(),
                seen.header("x-tenant"),
                seen.header("x-call")
            ),
            (token, tenant, "c1")
        );
    }
}

#[tokio::test]
async fn user_scope_needs_a_user() {
    let server = Mock::ok().await;
    for auth in [
        numbered(None).for_user(),
        Auth::token("token").for_user(),
        Portal::default().auth(),
    ] {
        let error = read(
            &with(notes(&server.url).auth(auth))
                .build()
                .unwrap()
                .session("chat"),
        )
        .await
        .failed();
        assert_eq!(error.reason(), Some("principal_required"));
    }
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn concurrent_misses_share_a_token_that_is_renewed_before_it_expires() {
    let server = Mock::ok().await;
    let lasting = session(notes(&server.url).auth(numbered(Some(HOUR))));
    join_all((0..20).map(async |_| read(&lasting).await.done())).await;
    assert!(server.take().iter().all(|seen| seen.bearer() == "token-0"));

    let brief = session(notes(&server.url).auth(numbered(Some(Duration::from_millis(400)))));
    read(&brief).await.done();
    tokio::time::sleep(Duration::from_millis(250)).await;
    read(&brief).await.done();
    assert_eq!(bearers(&server), ["token-0", "token-1"]);
}

#[tokio::test]
async fn a_token_without_an_expiry_is_asked_for_on_each_call() {
    let server = Mock::ok().await;
    let session = session(notes(&server.url).auth(numbered(None)));
    read(&session).await.done();
    read(&session).await.done();
    assert_eq!(bearers(&server), ["token-0", "token-1"]);
}

#[tokio::test]
async fn the_cache_is_bounded_and_keeps_tenants_users_and_instances_apart() {
    let server = Mock::ok().await;
    let connection = notes(&server.url)
        .auth(numbered(Some(HOUR)))
        .instance_key(|context: Context| context.session_id().to_owned());
    let first = session_of(with(connection).limits(limits(|limits| limits.tokens = 4)));
    let callers = [
        first.clone(),
        first.clone().tenant("t2"),
        first.clone().user("u2"),
        first.clone(),
        first.child("another-account"),
        first
            .clone()
            .user(Principal::new("u1").with_issuer("elsewhere")),
        first.clone().tenant("t2"),
    ];
    for caller in &callers {
        read(caller).await.done();
    }
    assert_eq!(
        bearers(&server),
        [0, 1, 2, 0, 3, 4, 5].map(|number| format!("token-{number}"))
    );
}

#[tokio::test]
async fn a_401_gets_one_shared_refresh_and_one_retry() {
    let server =
        Mock::start(|seen| reply(if seen.bearer() == "token-1" { 200 } else { 401 }, &[], ""))
            .await;
    let session = session(notes(&server.url).auth(numbered(Some(HOUR))));
    for result in join_all((0..10).map(async |_| write(&session).await.done())).await {
        assert_eq!(result["status"], 200);
    }
    assert_eq!(server.count(), 20);
}

#[tokio::test]
async fn a_second_401_stands_and_a_403_is_never_retried() {
    for (status, requests) in [(401, 2), (403, 1)] {
        let server = Mock::start(move |_| reply(status, &[], "")).await;
        assert_eq!(
            write(&session(notes(&server.url).auth(numbered(Some(HOUR)))))
                .await
                .done()["status"],
            status
        );
        assert_eq!(server.count(), requests);
    }
}

#[tokio::test]
async fn sessions_without_a_user_share_no_token() {
    let server = Mock::ok().await;
    let auth = Auth::token(|context: Context| Token::new(context.session_id()).expires_in(HOUR));
    let registry = with(notes(&server.url).auth(auth)).build().unwrap();
    for visitor in ["first", "second"] {
        read(&registry.session(visitor)).await.done();
    }
    assert_eq!(bearers(&server), ["first", "second"]);
}
