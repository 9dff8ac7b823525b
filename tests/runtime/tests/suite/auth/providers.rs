//! OAuth as providers really do it.

use std::error::Error as _;

use toolwire::auth::OAuth;
use toolwire::{EventKind, LocalTool, Session};
use toolwire_runtime_tests::portal::parameters;

use crate::prelude::*;

fn oauth(issuer: &Mock) -> OAuth {
    OAuth::authorization_code("agent", &issuer.url, format!("{}/token", issuer.url))
        .client_secret(Secret::new("agent-secret"))
}

fn due_token() -> Value {
    json!({ "access_token": "first-token", "refresh_token": "the-refresh-token", "expires_in": 0 })
}

/// A session whose user has signed in, with one call.
async fn signed_in(connection: Connection, log: &Events) -> Session {
    let (registry, session) = signing_in(log.watch(with(connection)));
    come_back(
        &registry,
        &read(&session).await.paused(),
        "code",
        "the-code",
    )
    .await
    .done();
    session
}

#[tokio::test]
async fn only_a_definite_refusal_of_the_grant_leads_to_a_new_sign_in() {
    let server = Mock::ok().await;
    for (status, body, signs_in) in [
        (400, r#"{"error":"invalid_grant"}"#, true),
        (200, r#"{"error":"bad_refresh_token"}"#, true),
        (200, r#"{"ok":false,"error":"invalid_refresh_token"}"#, true),
        (200, "error=bad_refresh_token", true),
        (
            403,
            r#"{"error":"unauthorized_client","error_description":"refresh_token is invalid"}"#,
            true,
        ),
        (400, r#"{"code":400,"msg":"not found"}"#, true),
        (400, "", true),
        (401, r#"{"error":"invalid_client"}"#, false),
        (200, r#"{"error":"incorrect_client_credentials"}"#, false),
        (
            400,
            r#"{"error":"unauthorized_client","error_description":"invalid client secret"}"#,
            false,
        ),
        (200, r#"{"ok":false,"error":"ratelimited"}"#, false),
        (429, r#"{"error":"invalid_grant"}"#, false),
        (503, "", false),
        (403, "<h1>Blocked</h1>", false),
        (200, "{}", false),
    ] {
        let answer = move |seen: &Seen| match seen.index {
            1 => reply(status, &[], body),
            _ => mock::json(200, due_token()),
        };
        let issuer = Mock::start(answer).await;
        let session = signed_in(
            notes(&server.url).auth(Auth::oauth(oauth(&issuer))),
            &Events::default(),
        )
        .await;
        assert_eq!(
            matches!(read(&session).await, Outcome::Paused(_)),
            signs_in,
            "{status} {body}"
        );
        assert_eq!(
            matches!(read(&session).await, Outcome::Done(_)),
            !signs_in,
            "{status} {body}"
        );
    }
}

#[tokio::test]
async fn the_providers_description_reaches_the_app_and_not_the_model() {
    let refusal =
        json!({ "error": "invalid_client", "error_description": "Rotate agent-secret now." });
    let issuer = Mock::start(move |seen| {
        if seen.index == 0 {
            mock::json(200, due_token())
        } else {
            mock::json(401, refusal.clone())
        }
    })
    .await;
    let (server, log) = (Mock::ok().await, Events::default());
    let error = read(&signed_in(notes(&server.url).auth(Auth::oauth(oauth(&issuer))), &log).await)
        .await
        .failed();
    assert!(!error.to_string().contains("Rotate") && error.reason() == Some("invalid_client"));
    assert_eq!(
        error.source().unwrap().to_string(),
        "Rotate [redacted] now."
    );
    assert!(log.all().iter().any(|event| matches!(
        &event.kind,
        EventKind::GrantRefused {
            description: Some(_),
            ..
        }
    )));
}

#[tokio::test]
async fn a_token_reply_is_taken_as_it_comes() {
    let server = Mock::ok().await;
    let slack = json!({ "ok": true, "access_token": "bot-token", "authed_user": { "id": "U1", "access_token": "user-token" } });
    for (status, body, for_app, sent) in [
        (
            201,
            json!({ "access_token": "a-token", "expires_in": "3600", "scope": ["a", "b"] })
                .to_string(),
            false,
            "a-token",
        ),
        (
            200,
            "access_token=a-token&scope=repo".to_owned(),
            false,
            "a-token",
        ),
        (200, slack.to_string(), false, "user-token"),
        (200, slack.to_string(), true, "bot-token"),
        (
            200,
            json!({ "access_token": "bot-token", "authed_user": { "id": "U1" } }).to_string(),
            false,
            "bot-token",
        ),
    ] {
        let issuer = Mock::start(move |_| reply(status, &[], body.clone())).await;
        let auth = Auth::oauth(oauth(&issuer));
        let session = signed_in(
            notes(&server.url).auth(if for_app { auth.for_app() } else { auth }),
            &Events::default(),
        )
        .await;
        read(&session).await.done();
        assert_eq!((server.last().bearer(), issuer.count()), (sent, 1));
    }
}

#[tokio::test]
async fn json_requests_a_refresh_url_no_pkce_and_other_members() {
    let issuer = Mock::start(|seen| {
        let mut token = due_token();
        token[if seen.index == 0 {
            "instance_url"
        } else {
            "later"
        }] = "https://acme.example.com".into();
        mock::json(200, token)
    })
    .await;
    let auth = Auth::oauth(
        oauth(&issuer)
            .secret_in_body()
            .json_requests()
            .without_pkce()
            .refresh_url(format!("{}/again", issuer.url)),
    );
    let tool = LocalTool::new("peek", "Peeks.", move |context: Context, _: Value| {
        let auth = auth.clone();
        async move {
            context.get_token(&auth).await.map(|token| {
                json!(["instance_url", "refresh_token"].map(|name| token.member(name)))
            })
        }
    });
    let (registry, session) = signing_in(Registry::builder().tool(tool));
    let pause = call(&session, "peek", json!({})).await.paused();
    assert!(!parameters(&pause, "", "").contains_key("code_challenge"));
    come_back(&registry, &pause, "code", "the-code")
        .await
        .done();
    assert_eq!(
        call(&session, "peek", json!({})).await.done(),
        json!(["https://acme.example.com", null])
    );
    let [exchange, refresh] = &issuer.seen()[..] else {
        panic!()
    };
    assert_eq!(
        (
            exchange.json()["client_secret"].as_str(),
            exchange.json().get("code_verifier")
        ),
        (Some("agent-secret"), None)
    );
    assert_eq!(
        (refresh.path(), &refresh.json()["grant_type"]),
        ("/again", &json!("refresh_token"))
    );
}

#[tokio::test]
async fn the_device_flow_takes_pending_under_200_and_slows_down_when_it_is_told() {
    for second in [
        json!({ "access_token": "a-token" }),
        json!({ "error": "slow_down", "interval": 60 }),
    ] {
        let is_done = second.get("access_token").is_some();
        let replies = [
            json!({ "device_code": "device-code", "user_code": "ABCD", "verification_url": "https://example.com/device", "interval": "1" }),
            json!({ "error": "authorization_pending" }),
            second,
        ];
        let (issuer, server) = (
            Mock::start(move |seen| mock::json(200, replies[seen.index].clone())).await,
            Mock::ok().await,
        );
        let session = session(notes(&server.url).auth(
            Auth::oauth(OAuth::device_code("agent", &issuer.url, &issuer.url)).without_visitor(),
        ));
        let pause = read(&session).await.paused();
        for _ in 0..if is_done { 1 } else { 4 } {
            session.resume(&pause.id).await.unwrap().paused();
        }
        assert_eq!(
            matches!(session.resume(&pause.id).await.unwrap(), Outcome::Done(_)),
            is_done
        );
        assert_eq!(issuer.count(), 3);
    }
}

#[tokio::test]
async fn a_401_for_a_fresh_token_is_the_result_and_the_grant_stays() {
    let issuer = Mock::start(|seen| {
        mock::json(
            200,
            json!({ "access_token": format!("token-{}", seen.index), "refresh_token": "refresh" }),
        )
    })
    .await;
    let server = Mock::start(|seen| {
        if seen.method == "POST" {
            reply(401, &[], "scope does not match")
        } else {
            reply(200, &[], "")
        }
    })
    .await;
    let log = Events::default();
    let session = signed_in(notes(&server.url).auth(Auth::oauth(oauth(&issuer))), &log).await;
    assert_eq!(write(&session).await.done()["body"], "scope does not match");
    read(&session).await.done();
    assert_eq!(
        bearers(&server),
        ["token-0", "token-0", "token-1", "token-1"]
    );
    assert_has(
        json!(log.all()),
        &["the header `Authorization: Bearer <token>`"],
    );
}

#[tokio::test]
async fn the_author_says_what_a_refused_token_looks_like() {
    let server = Mock::start(|seen| match (seen.bearer(), seen.method.as_str()) {
        ("revoked-token", _) => mock::json(200, json!({ "ok": false, "error": "token_revoked" })),
        (_, "POST") => reply(401, &[], ""),
        _ => mock::json(200, json!({ "ok": true })),
    })
    .await;
    let portal = Portal::default();
    portal.grant("u1", "revoked-token");
    let is_refused = |context: Context| context.output()["body"]["error"] == "token_revoked";
    let (registry, session) = signing_in(with(
        notes(&server.url)
            .auth(portal.auth())
            .refused_token(is_refused),
    ));
    assert_eq!(
        come_back(
            &registry,
            &read(&session).await.paused(),
            "code",
            "good-token"
        )
        .await
        .done()["body"]["ok"],
        true
    );
    assert_eq!(write(&session).await.done()["status"], 401);
}
