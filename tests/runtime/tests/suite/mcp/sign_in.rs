//! Signing in to an MCP server.

use toolwire::auth::McpOAuth;
use toolwire_runtime_tests::browser::{page_of, sign_in};
use toolwire_testing::mcp::{self, requests};

use crate::prelude::*;

#[tokio::test]
async fn a_server_that_refuses_to_list_is_one_entry_and_listing_starts_no_sign_in() {
    let server =
        mcp::server(|seen, _| (seen.bearer() != "good-token").then(|| reply(401, &[], ""))).await;
    let portal = Portal::default();
    portal.grant("u1", "revoked-token");
    let (registry, session) = signing_in(with(remote(&server).auth(portal.auth())));
    assert_eq!(
        session.search("api__", 5).await.unwrap().results[0].tool,
        "api"
    );
    assert_eq!(session.tools(&["*"]).await.unwrap()[0].name, "api");
    assert!(session.pauses().await.unwrap().is_empty());

    come_back(
        &registry,
        &call(&session, "api", json!({})).await.paused(),
        "code",
        "good-token",
    )
    .await
    .done();
    assert_eq!(
        session.search("api__", 5).await.unwrap().results[0].tool,
        "api__echo"
    );
}

#[tokio::test]
async fn a_401_or_a_challenge_in_a_result_starts_a_sign_in() {
    let refusals: [fn(&Seen) -> mock::Response; 3] = [
        |_| reply(401, &[], ""),
        |_| reply(401, &[("www-authenticate", "Bearer")], ""),
        |seen| {
            mcp::result(
                seen,
                json!({ "content": [], "isError": true, "_meta": { "mcp/www_authenticate": ["Bearer"] } }),
            )
        },
    ];
    for refusal in refusals {
        let server = mcp::server(move |seen, method| {
            (method == "tools/call" && seen.bearer() != "good-token").then(|| refusal(seen))
        })
        .await;
        let portal = Portal::default();
        portal.grant("u1", "revoked-token");
        let (registry, session) = signing_in(with(remote(&server).auth(portal.auth())));
        come_back(
            &registry,
            &call(&session, "api__echo", json!({})).await.paused(),
            "code",
            "good-token",
        )
        .await
        .done();
    }
}

#[tokio::test]
async fn standard_authorization_needs_no_set_up_and_keeps_a_grant_for_each_user() {
    let server = Mock::start(mcp::protected).await;
    let (registry, session) = signing_in(with(remote(&server).auth(Auth::mcp_oauth())));
    assert_eq!(
        session.search("api__", 5).await.unwrap().results[0].tool,
        "api"
    );
    assert!(!server.seen().iter().any(|seen| seen.path() == "/register"));

    // The first token lists, and has expired by the next call.
    sign_in(&registry, &call(&session, "api", json!({})).await.paused())
        .await
        .unwrap()
        .done();
    call(&session, "api__echo", json!({})).await.done();
    let exchanges: Vec<Seen> = server
        .seen()
        .into_iter()
        .filter(|seen| seen.path() == "/token")
        .collect();
    assert!(
        exchanges[0].field("code_verifier").is_some()
            && exchanges[1].field("refresh_token").is_some()
    );
    assert!(
        exchanges
            .iter()
            .all(|seen| seen.field("resource") == Some(format!("{}/mcp", server.url)))
    );
    assert_eq!(
        requests(&server, "tools/call")[0].bearer(),
        "refreshed-token"
    );
    call(&session.user("u2"), "api__echo", json!({}))
        .await
        .paused();
}

#[tokio::test]
async fn options_reach_the_authorization_server_and_another_issuer_has_to_be_named() {
    const OTHER: &str = "https://login.example.com";
    let server = Mock::start(|seen| {
        let at = |path: &str| format!("http://{}{path}", seen.header("host"));
        let metadata = json!({
            "issuer": OTHER, "scopes_supported": ["offline_access"],
            "authorization_endpoint": at("/authorize"), "token_endpoint": at("/token"), "registration_endpoint": at("/register"),
        });
        if seen.path().contains("authorization-server") { mock::json(200, metadata) } else { mcp::protected(seen) }
    })
    .await;
    let connect = |settings| signing_in(with(remote(&server).auth(Auth::mcp_oauth_with(settings))));
    assert_has(
        call(&connect(McpOAuth::new()).1, "api", json!({}))
            .await
            .failed(),
        &["issuer mismatch", "accept_issuer"],
    );

    let settings = McpOAuth::new()
        .accept_issuer(OTHER)
        .scopes(["read"])
        .offline_access()
        .application_type("web");
    let (registry, session) = connect(settings.parameter("prompt", "consent"));
    let pause = call(&session, "api", json!({})).await.paused();
    assert_has(
        page_of(&pause),
        &["scope=offline_access+read", "prompt=consent"],
    );
    sign_in(&registry, &pause).await.unwrap().done();
    assert_eq!(
        server
            .seen()
            .iter()
            .find(|seen| seen.path() == "/register")
            .unwrap()
            .json()["application_type"],
        "web"
    );
}

#[tokio::test]
async fn a_page_that_the_user_has_to_open_stays_in_the_error() {
    let pages = json!([{ "url": "https://example.com/connect?id=7", "message": "Connect your mail." }, { "url": "javascript:x" }]);
    let error =
        json!({ "code": -32042, "message": "More is needed.", "data": { "elicitations": pages } });
    let refuse = move |seen: &Seen| {
        mock::json(
            200,
            json!({ "jsonrpc": "2.0", "id": seen.json()["id"], "error": error }),
        )
    };
    let server =
        mcp::server(move |seen, method| (method == "tools/call").then(|| refuse(seen))).await;
    let said = call(&session(remote(&server)), "api__echo", json!({}))
        .await
        .failed()
        .to_string();
    assert!(
        said.contains("open https://example.com/connect?id=7 first. Connect your mail.")
            && !said.contains("javascript"),
        "{said}"
    );
}
