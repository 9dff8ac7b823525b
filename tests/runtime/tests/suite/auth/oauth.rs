//! The built-in OAuth flows.

use toolwire::auth::OAuth;
use toolwire::store::MemoryStore;
use toolwire_runtime_tests::browser::{browse, client, page_of, sign_in};
use toolwire_runtime_tests::portal::parameters;
use toolwire_testing::servers::{GITEA_USER, Server, gitea, oidc};

use crate::prelude::*;

/// Two replicas of one agent.
fn replicas(connection: &Connection) -> [(Registry, toolwire::Session); 2] {
    let store = MemoryStore::new();
    [(); 2].map(|()| {
        signing_in(
            with(connection.clone())
                .store(store.clone())
                .encryption_key(Secret::new(KEY)),
        )
    })
}

#[tokio::test]
async fn replicas_that_refresh_at_once_use_a_rotating_token_once() {
    let issuer = Mock::start_async(async |seen| {
        tokio::time::sleep(Duration::from_millis(50)).await;
        let [access, refresh] = ["access", "refresh"].map(|kind| format!("{kind}-{}", seen.index));
        mock::json(
            200,
            json!({ "access_token": access, "refresh_token": refresh, "token_type": "bearer" }),
        )
    })
    .await;
    let valid = Arc::new(AtomicUsize::new(0));
    let known = valid.clone();
    let server = Mock::start(move |seen| {
        reply(
            if seen.bearer() == format!("access-{}", known.load(SeqCst)) {
                200
            } else {
                401
            },
            &[],
            "",
        )
    })
    .await;
    let oauth = OAuth::authorization_code("agent", &issuer.url, &issuer.url);
    let [(registry, first), (_, second)] = replicas(&notes(&server.url).auth(Auth::oauth(oauth)));
    let pause = read(&first).await.paused();
    assert_eq!(parameters(&pause, "", "")["code_challenge_method"], "S256");
    come_back(&registry, &pause, "code", "the-code")
        .await
        .done();

    for round in 1..=3 {
        valid.store(round, SeqCst);
        for outcome in join_all([&first, &second, &first, &second].map(read)).await {
            assert_eq!(outcome.done()["status"], 200);
        }
    }
    let used: Vec<String> = issuer
        .seen()
        .iter()
        .filter_map(|seen| seen.field("refresh_token"))
        .collect();
    assert_eq!(used, ["refresh-0", "refresh-1", "refresh-2"]);
}

#[tokio::test]
async fn a_store_of_ones_own_needs_a_key_before_anyone_is_sent_to_sign_in() {
    let connection = notes("https://api.example.com").auth(Portal::default().auth());
    assert_has(
        read(&signing_in(with(connection).store(MemoryStore::new())).1)
            .await
            .failed(),
        &["no `encryption_key`"],
    );
}

/// An API that asks the provider about each token, and gives its subject.
async fn protected(provider: &Server) -> Mock {
    let url = provider.url("/token/introspection");
    Mock::start_async(move |seen| {
        let request = client()
            .post(&url)
            .basic_auth("agent", Some("agent-secret"));
        let request = request
            .header("content-type", "application/x-www-form-urlencoded")
            .body(format!("token={}", seen.bearer()));
        async move {
            let facts: Value = request
                .send()
                .await
                .unwrap()
                .text()
                .await
                .unwrap()
                .parse()
                .unwrap();
            mock::json(
                if facts["active"] == true { 200 } else { 401 },
                facts["sub"].clone(),
            )
        }
    })
    .await
}

#[tokio::test]
#[ignore = "needs oidc-provider: run tests/servers/install"]
async fn a_real_provider_signs_in_refreshes_and_revokes() {
    let provider = oidc(CALLBACK).await;
    let server = protected(&provider).await;
    let oauth = OAuth::authorization_code("agent", provider.url("/auth"), provider.url("/token"))
        .client_secret(Secret::new("agent-secret"))
        .scopes(["openid"])
        .revocation_url(provider.url("/token/revocation"));
    let [(registry, first), (_, second)] = replicas(&notes(&server.url).auth(Auth::oauth(oauth)));
    assert_eq!(
        sign_in(&registry, &read(&first).await.paused())
            .await
            .unwrap()
            .done()["body"],
        "u1"
    );

    for _ in 0..2 {
        let old = server.last();
        tokio::time::sleep(Duration::from_millis(2100)).await;
        for outcome in join_all([&first, &second].map(read)).await {
            assert_eq!(outcome.done()["body"], "u1");
        }
        assert_ne!(server.last().bearer(), old.bearer());
    }

    let kept = session(notes(&server.url).auth(Auth::token(server.last().bearer().to_owned())));
    first.sign_out("api").await.unwrap();
    assert_eq!(read(&kept).await.done()["status"], 401);
    read(&second).await.paused();
}

#[tokio::test]
#[ignore = "needs oidc-provider: run tests/servers/install"]
async fn a_real_provider_takes_a_device_code_and_client_credentials() {
    let provider = oidc(CALLBACK).await;
    let (server, secret) = (protected(&provider).await, Secret::new("agent-secret"));
    let device = OAuth::device_code(
        "agent",
        provider.url("/device/auth"),
        provider.url("/token"),
    );
    let user = session(notes(&server.url).auth(
        Auth::oauth(device.client_secret(secret.clone()).scopes(["openid"])).without_visitor(),
    ));
    let pause = read(&user).await.paused();
    assert_eq!(user.resume(&pause.id).await.unwrap().paused(), pause);
    browse(&page_of(&pause), "u1").await;
    assert_eq!(user.resume(&pause.id).await.unwrap().done()["body"], "u1");

    let app = |secret| {
        session(
            notes(&server.url).auth(Auth::oauth(OAuth::client_credentials(
                "agent",
                secret,
                provider.url("/token"),
            ))),
        )
    };
    assert_eq!(read(&app(secret)).await.done()["status"], 200);
    assert_eq!(
        read(&app(Secret::new("wrong"))).await.failed().reason(),
        Some("invalid_client")
    );
}

#[tokio::test]
#[ignore = "needs Gitea: run tests/servers/install"]
async fn giteas_own_oauth_gives_a_bearer_token_and_its_dead_refresh_token_a_new_sign_in() {
    let (server, token) = gitea().await;
    let api = Connection::openapi(toolwire::Document::url(server.url("/swagger.v1.json")))
        .description("Gitea.");
    let application = json!({ "body": { "name": "agent", "redirect_uris": [CALLBACK], "confidential_client": true } });
    let owner = session(api.clone().auth(Auth::token(token).prefix("token ")));
    let client = call(&owner, "api__userCreateOAuth2Application", application)
        .await
        .done()["body"]
        .take();

    let urls = ["authorize", "access_token"].map(|end| server.url(&format!("/login/oauth/{end}")));
    let oauth =
        OAuth::authorization_code(client["client_id"].as_str().unwrap(), &urls[0], &urls[1]);
    let oauth = oauth.client_secret(Secret::new(client["client_secret"].as_str().unwrap()));
    let log = Events::default();
    let (registry, session) = signing_in(log.watch(with(api.auth(Auth::oauth(oauth)))));
    let session = session.user(GITEA_USER);
    for _ in 0..2 {
        let pause = call(&session, "api__userGetCurrent", json!({}))
            .await
            .paused();
        assert_eq!(
            sign_in(&registry, &pause).await.unwrap().done()["body"]["login"],
            GITEA_USER
        );
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
    assert_has(json!(log.all()), &[r#""reason":"unauthorized_client""#]);
}
