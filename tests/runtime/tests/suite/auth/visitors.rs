//! A sign-in link that is passed on gives its sender nothing.

use toolwire::auth::OAuth;
use toolwire_runtime_tests::portal::parameters;

use crate::prelude::*;

#[tokio::test]
async fn by_default_only_the_user_who_was_asked_ends_a_sign_in() {
    let server = Mock::ok().await;
    let (registry, session) = signing_in(with(notes(&server.url).auth(Portal::default().auth())));
    let pause = read(&session).await.paused();
    let theirs = parameters(&pause, "code", "another-persons-token");
    let refusal = registry.callback(theirs.clone(), None).await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::NotAllowed);
    assert_has(refusal, &["names no visitor", "`Registry::callback`"]);
    for other in [
        Principal::new("u2"),
        Principal::new("u1").with_issuer("elsewhere"),
    ] {
        let refusal = registry
            .callback(theirs.clone(), Some(&other))
            .await
            .unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::NotAllowed);
    }
    assert_eq!(session.resume(&pause.id).await.unwrap().paused(), pause);

    come_back(&registry, &pause, "code", "own-token")
        .await
        .done();
    assert_eq!(bearers(&server), ["own-token"]);
}

#[tokio::test]
async fn the_registry_or_one_sign_in_can_do_without_a_visitor() {
    let server = Mock::ok().await;
    let builders = [
        with(notes(&server.url).auth(Portal::default().auth())).require_visitor(false),
        with(notes(&server.url).auth(Portal::default().auth().without_visitor()))
            .require_visitor(true),
    ];
    for builder in builders {
        let (registry, session) = signing_in(builder);
        let back = parameters(&read(&session).await.paused(), "code", "token");
        assert!(
            registry
                .callback(back.clone(), Some(&"u2".into()))
                .await
                .is_err()
        );
        registry.callback(back, None).await.unwrap();
    }
}

#[tokio::test]
async fn a_sign_in_whose_visitor_cannot_be_checked_does_not_start() {
    let reply = json!({ "device_code": "device", "user_code": "ABCD", "verification_uri": "https://example.com" });
    let issuer = Mock::start(move |_| mock::json(200, reply.clone())).await;
    let by_device = Auth::oauth(OAuth::device_code("agent", &issuer.url, &issuer.url));
    let for_app =
        Auth::oauth(OAuth::authorization_code("agent", &issuer.url, &issuer.url)).for_app();
    for (auth, has_user) in [(by_device, true), (for_app, false)] {
        let attempt = async |auth| {
            let (registry, session) = signing_in(with(notes(&issuer.url).auth(auth)));
            read(&if has_user {
                session
            } else {
                registry.session("chat")
            })
            .await
        };
        assert_has(
            attempt(auth.clone()).await.failed(),
            &["`Auth::without_visitor`"],
        );
        attempt(auth.without_visitor()).await.paused();
    }
}
