//! A provider that retires its token URL.

use toolwire::auth::OAuth;
use toolwire::store::MemoryStore;

use crate::prelude::*;

#[tokio::test]
async fn a_grant_outlives_a_retired_token_url_and_the_move_to_the_new_one() {
    let issuer = Mock::start(|seen| match (seen.path(), seen.index) {
        ("/v1", 0) => mock::json(
            200,
            json!({ "access_token": "first-token", "refresh_token": "lasting", "expires_in": 0 }),
        ),
        ("/v1", 1) => mock::json(404, json!({ "error": "not_found" })),
        ("/v1", _) => mock::json(410, json!({ "error": "gone" })),
        _ => mock::json(200, json!({ "access_token": "second-token" })),
    })
    .await;
    let (server, store) = (Mock::ok().await, MemoryStore::new());
    let url = |version| format!("{}/{version}", issuer.url);
    let client = |version| OAuth::authorization_code("agent", &issuer.url, url(version));
    let process = |client| {
        let builder = with(notes(&server.url).auth(Auth::oauth(client)));
        signing_in(
            builder
                .store(store.clone())
                .encryption_key(Secret::new(KEY)),
        )
    };
    let (registry, session) = process(client("v1"));
    come_back(&registry, &read(&session).await.paused(), "code", "a-code")
        .await
        .done();
    for _ in [404, 410] {
        read(&session).await.failed();
    }

    read(&process(client("v2")).1).await.paused();
    read(&process(client("v2").earlier_token_url(url("v1"))).1)
        .await
        .done();
    assert_eq!(bearers(&server), ["first-token", "second-token"]);
    assert_eq!(issuer.last().field("refresh_token").unwrap(), "lasting");
}
