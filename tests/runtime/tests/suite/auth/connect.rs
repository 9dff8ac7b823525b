//! Vercel Connect, against a fake of it.

use std::collections::HashSet;
use std::sync::Mutex;

use toolwire::auth::Connect;
use toolwire::store::{MemoryStore, Store};
use toolwire_runtime_tests::browser::{browse, page_of, sign_in};
use toolwire_spec::json::digest;

use crate::prelude::*;

fn connector(vercel: &Mock) -> Auth {
    Auth::connect(
        Connect::new("linear/agent")
            .base_url(&vercel.url)
            .vercel_token("vercel-token"),
    )
}

/// A subject has a token once the page of its sign-in has been visited, and until its grant is deleted.
async fn fake() -> Mock {
    let state = Mutex::new((HashSet::new(), Vec::<Value>::new()));
    Mock::start(move |seen| {
        let (granted, sign_ins) = &mut *state.lock().unwrap();
        match (seen.method.as_str(), seen.path()) {
            ("GET", "/page") => {
                let sign_in = &sign_ins[seen.query().parse::<usize>().unwrap()];
                granted.insert(sign_in["subject"].clone());
                reply(302, &[("location", sign_in["returnUrl"].as_str().unwrap())], "")
            }
            _ if seen.bearer() != "vercel-token" => reply(403, &[], ""),
            ("POST", "/v1/connect/token/linear%2Fagent") if granted.contains(&seen.json()["subject"]) => {
                mock::json(200, json!({ "token": "linear-token", "expiresAt": 4_000_000_000_000_u64 }))
            }
            ("POST", "/v1/connect/token/linear%2Fagent") => mock::json(422, json!({ "err": { "code": "no_token" } })),
            ("POST", "/v1/connect/authorize/linear%2Fagent") => {
                let url = format!("http://{}/page?{}", seen.header("host"), sign_ins.len());
                sign_ins.push(seen.json());
                mock::json(200, json!({ "url": url, "deviceCode": "WXYZ", "connector": { "serviceName": "Linear" } }))
            }
            ("DELETE", "/v1/connect/connectors/linear%2Fagent/tokens") => {
                granted.remove(&seen.json()["subject"]);
                reply(204, &[], "")
            }
            _ => reply(404, &[], ""),
        }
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
async fn a_grant_from_a_link_that_was_passed_on_is_never_used() {
    let (vercel, server) = (fake().await, Mock::ok().await);
    let store = MemoryStore::new();
    let process = || {
        let builder = with(notes(&server.url).auth(connector(&vercel)));
        signing_in(
            builder
                .store(store.clone())
                .encryption_key(Secret::new(KEY)),
        )
    };
    let (registry, session) = process();
    let passed_on = read(&session).await.paused();
    let back = browse(&page_of(&passed_on), "u2").await;
    assert!(registry.callback(back, Some(&"u2".into())).await.is_err());
    session.resume(&passed_on.id).await.unwrap().paused();

    // Nor does the sender get it by coming back from another sign-in that they have not finished.
    read(&session).await.paused();
    let url = url::Url::parse(vercel.last().json()["returnUrl"].as_str().unwrap()).unwrap();
    let unfinished = registry
        .callback(
            url.query_pairs().into_owned().collect(),
            session.principal(),
        )
        .await
        .unwrap();
    let failure = session.resume(&unfinished.id).await.unwrap().failed();
    assert_eq!(
        (failure.reason(), server.count()),
        (Some("sign_in_incomplete"), 0)
    );

    sign_in(&registry, &read(&session).await.paused())
        .await
        .unwrap()
        .done();
    read(&process().1).await.done();
}

#[tokio::test]
async fn without_a_callback_url_a_sign_in_is_polled_only_if_the_app_says_so() {
    let vercel = fake().await;
    let attempt = async |auth| read(&session(notes(&vercel.url).auth(auth))).await;
    assert_has(
        attempt(connector(&vercel)).await.failed(),
        &["no `callback_url`"],
    );
    let pause = attempt(connector(&vercel).without_visitor()).await.paused();
    assert!(pause.challenge.unwrap().polled);
    assert_eq!(vercel.last().json()["subject"]["id"], "u1");
}

/// It holds grants for the bare id `u1`, and for `u2` of the tenant `a`. Each token is its subject's id.
async fn with_earlier_grants() -> Mock {
    Mock::start(|seen| {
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
    .await
}

#[tokio::test]
async fn tenants_with_equal_user_ids_do_not_meet_and_none_gets_a_bare_id_unasked() {
    let (vercel, server) = (with_earlier_grants().await, Mock::ok().await);
    let (_, session) = signing_in(with(notes(&server.url).auth(connector(&vercel))));
    let of = |tenant, user| session.clone().tenant(tenant).user(user);
    read(&of("a", "u1")).await.paused();
    read(&of("", "u1")).await.done();
    read(&of("a", "u2")).await.done();
    read(&of("b", "u2")).await.paused();
    read(&of("b", "toolwire-tenant:a:u2")).await.paused();
    read(&of("", "toolwire-tenant:a:u2")).await.paused();
    assert_eq!(bearers(&server), ["u1", "toolwire-tenant:a:u2"]);
}

#[tokio::test]
async fn a_bare_id_is_for_the_tenant_that_the_app_names_or_that_has_claimed_it() {
    let (vercel, server) = (with_earlier_grants().await, Mock::ok().await);
    let store = MemoryStore::new();
    let connect = || {
        Connect::new("linear/agent")
            .base_url(&vercel.url)
            .vercel_token("t")
    };
    let served = async |connect: Connect| {
        let builder = with(notes(&server.url).auth(Auth::connect(connect)));
        let (_, session) = signing_in(
            builder
                .store(store.clone())
                .encryption_key(Secret::new(KEY)),
        );
        let mut tenants = Vec::new();
        for tenant in ["a", "b"] {
            if let Outcome::Done(_) = read(&session.clone().tenant(tenant)).await {
                tenants.push(tenant);
            }
        }
        tenants
    };
    let only_b = |context: Context| context.tenant() == "b";
    assert_eq!(served(connect().grants_without_tenant(only_b)).await, ["b"]);
    assert!(served(connect()).await.is_empty());

    // The row with which an earlier release gave the id to `a`.
    let key = format!("connect/{}", digest(["linear/agent", &digest(["u1"])]));
    let claim = json!({ "version": 1, "keep_until": u64::MAX, "data": digest(["a"]) }).to_string();
    store
        .swap(&key, None, Some((&claim, u64::MAX)))
        .await
        .unwrap();
    assert_eq!(served(connect()).await, ["a"]);
    assert_eq!(served(connect().grants_without_tenant(true)).await, ["a"]);
    assert!(
        served(connect().grants_without_tenant(only_b))
            .await
            .is_empty()
    );
}
