//! Vercel Connect, against a fake of it.

use toolwire::auth::Connect;
use toolwire_runtime_tests::browser::sign_in;

use crate::prelude::*;

fn connector(vercel: &Mock) -> Auth {
    Auth::connect(
        Connect::new("linear/agent")
            .base_url(&vercel.url)
            .vercel_token("vercel-token"),
    )
}

/// It has a token once its page has been visited, and until the grant is deleted.
async fn fake() -> Mock {
    let (granted, back) = (AtomicBool::new(false), std::sync::Mutex::new(String::new()));
    Mock::start(move |seen| match (seen.method.as_str(), seen.path()) {
        ("GET", "/page") => {
            granted.store(true, SeqCst);
            reply(302, &[("location", &back.lock().unwrap())], "")
        }
        _ if seen.bearer() != "vercel-token" => reply(403, &[], ""),
        ("POST", "/v1/connect/token/linear%2Fagent") if granted.load(SeqCst) => {
            mock::json(200, json!({ "token": "linear-token", "expiresAt": 4_000_000_000_000_u64 }))
        }
        ("POST", "/v1/connect/token/linear%2Fagent") => mock::json(422, json!({ "err": { "code": "no_token" } })),
        ("POST", "/v1/connect/authorize/linear%2Fagent") => {
            *back.lock().unwrap() = seen.json()["returnUrl"].as_str().unwrap().to_owned();
            let url = format!("http://{}/page", seen.header("host"));
            mock::json(200, json!({ "url": url, "deviceCode": "WXYZ", "connector": { "serviceName": "Linear" } }))
        }
        ("DELETE", "/v1/connect/connectors/linear%2Fagent/tokens") => {
            granted.store(false, SeqCst);
            reply(204, &[], "")
        }
        _ => reply(404, &[], ""),
    })
    .await
}

#[tokio::test]
async fn a_user_signs_in_is_cached_and_signs_out() {
    let (vercel, server) = (fake().await, Mock::ok().await);
    let (registry, session) = signing_in(with(notes(&server.url).auth(connector(&vercel))));
    let session = session.user(Principal::new("u1").with_issuer("sso"));
    let pause = read(&session).await.paused();
    assert_eq!(pause.prompt, "Sign in to Linear.");
    assert_eq!(
        vercel.seen()[0].json(),
        json!({ "scopes": ["*"], "subject": { "type": "user", "id": "u1", "issuer": "sso" } })
    );
    assert_has(
        &vercel.last().json()["returnUrl"],
        &["http://localhost:9/callback?state="],
    );

    sign_in(&registry, &pause).await.unwrap().done();
    read(&session).await.done();
    let requests = vercel.count();
    read(&session).await.done();
    assert_eq!(
        (vercel.count(), server.last().bearer()),
        (requests, "linear-token")
    );

    session.sign_out("api").await.unwrap();
    read(&session).await.paused();
}

#[tokio::test]
async fn the_errors_code_decides_and_not_its_status() {
    let cases = [
        ("no_token", "app_not_installed"),
        (
            "client_installation_required",
            "connector_installation_required",
        ),
        ("too_busy", "401 Unauthorized: too_busy"),
    ];
    for (code, message) in cases {
        let vercel =
            Mock::start(move |_| mock::json(401, json!({ "error": { "code": code } }))).await;
        assert_has(
            read(&session(
                notes(&vercel.url).auth(connector(&vercel).for_app()),
            ))
            .await
            .failed(),
            &[message],
        );
        assert_eq!(vercel.last().json()["subject"], json!({ "type": "app" }));
    }
}

#[tokio::test]
async fn tenants_with_equal_user_ids_do_not_meet_and_an_earlier_grant_stays_with_one() {
    let vercel = Mock::start(|seen| {
        match (
            seen.path().contains("/token/"),
            seen.json()["subject"]["id"].as_str(),
        ) {
            (true, Some(id @ ("u1" | "toolwire-tenant:a:u2"))) => {
                mock::json(200, json!({ "token": id }))
            }
            (true, _) => mock::json(422, json!({ "err": { "code": "no_token" } })),
            (false, _) => mock::json(200, json!({ "url": "https://example.com/sign-in" })),
        }
    })
    .await;
    let server = Mock::ok().await;
    let (_, session) = signing_in(with(notes(&server.url).auth(connector(&vercel))));
    for user in ["u1", "u2"] {
        read(&session.clone().tenant("a").user(user)).await.done();
        read(&session.clone().tenant("b").user(user)).await.paused();
    }
    read(&session.clone().tenant("a")).await.done();
    read(&session.tenant("b").user("toolwire-tenant:a:u2"))
        .await
        .paused();
    assert_eq!(bearers(&server), ["u1", "toolwire-tenant:a:u2", "u1"]);

    let only_b = |context: Context| context.tenant() == "b";
    let connect = Connect::new("linear/agent")
        .base_url(&vercel.url)
        .vercel_token("t")
        .grants_without_tenant(only_b);
    let (_, session) = signing_in(with(notes(&server.url).auth(Auth::connect(connect))));
    read(&session.clone().tenant("a")).await.paused();
    read(&session.tenant("b")).await.done();
}
