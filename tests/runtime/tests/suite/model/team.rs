//! The gateway for a team: sign-in, a second person's approval, replicas and web pages.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use tokio::net::TcpListener;
use toolwire::reqwest::{Client, RequestBuilder};
use toolwire::serve::{Issuer, Server};
use toolwire::store::MemoryStore;
use toolwire::{InboxQuery, Session};
use toolwire_testing::project::run;
use toolwire_testing::servers::{self, free_port, node};

use crate::prelude::*;

/// Mounts the server that `make` gives for its URL beside a route of the app's.
async fn mount(make: impl FnOnce(&str) -> Server) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let app = make(&url)
        .router()
        .unwrap()
        .route("/health", axum::routing::get(async || "ok"));
    tokio::spawn(axum::serve(listener, app).into_future());
    url
}

fn by_name(registry: &Registry) -> Server {
    Server::new(registry.session("gateway")).authenticate(
        async |session: Session, headers: axum::http::HeaderMap| {
            Ok(session.user(headers["x-user"].to_str().unwrap()))
        },
    )
}

/// A call of protocol 2026-07-28, which needs no session, by a client that can show a form.
fn request(url: &str, tool: &str, more: Value) -> RequestBuilder {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": { "elicitation": { "form": {} } },
    });
    let mut params = more;
    params["name"] = "connection_call".into();
    params["arguments"] = json!({ "name": tool });
    params["_meta"] = meta;
    let message = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    let request = Client::new()
        .post(url)
        .header("accept", "application/json, text/event-stream")
        .header("content-type", "application/json");
    let request = request
        .header("mcp-protocol-version", "2026-07-28")
        .header("mcp-method", "tools/call")
        .header("mcp-name", "connection_call");
    request.body(message.to_string())
}

async fn result(request: RequestBuilder) -> Value {
    let text = request
        .header("x-user", "ann")
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    let message = text
        .lines()
        .rev()
        .find_map(|line| line.trim_start_matches("data: ").parse::<Value>().ok());
    message.unwrap_or_else(|| panic!("{text}"))["result"].take()
}

#[tokio::test]
async fn tries_of_a_caller_who_may_not_approve_join_one_pause_on_any_replica() {
    let service = Mock::ok().await;
    let approval = Approval::writes()
        .responders(|context: Context| context.approver().unwrap().id() == "boss");
    let builder = with(notes(&service.url).approval(approval)).store(MemoryStore::new());
    let registry = builder.clone().build().unwrap();
    let replicas = [
        mount(|_| by_name(&registry)).await,
        mount(|_| by_name(&builder.build().unwrap())).await,
    ];
    let write =
        async |replica: usize| result(request(&replicas[replica], "api__write", json!({}))).await;
    for result in join_all([write(0), write(1), write(0)]).await {
        assert_has(result, &["waits for an approver"]);
    }
    let boss = registry.session("gateway").user("boss");
    let pauses = boss.inbox(InboxQuery::new()).await.unwrap().pauses;
    assert_eq!(pauses.len(), 1);
    boss.answer(&pauses[0].id, Answer::Approve)
        .await
        .unwrap()
        .done();

    let outcome = write(1).await;
    assert_eq!(
        (&outcome["structuredContent"]["status"], service.count()),
        (&json!(200), 1)
    );
    assert_has(write(0).await, &["waits for an approver"]);
}

#[tokio::test]
async fn an_approval_that_is_sent_again_to_another_replica_gives_the_outcome() {
    let service = Mock::ok().await;
    let builder = with(notes(&service.url).approval(Approval::writes())).store(MemoryStore::new());
    let mut replicas = Vec::new();
    for _ in 0..2 {
        replicas.push(mount(|_| by_name(&builder.clone().build().unwrap())).await);
    }
    let asked = result(request(&replicas[0], "api__write", json!({}))).await;
    let accepted = json!({ "toolwire": { "action": "accept", "content": { "approve": true } } });
    for url in replicas.iter().rev() {
        let answer = json!({ "requestState": asked["requestState"], "inputResponses": accepted });
        let request = request(url, "api__write", answer).header("mcp-session-id", "a-stray-one");
        assert_eq!(result(request).await["structuredContent"]["status"], 200);
    }
    assert_eq!(service.count(), 1);
}

#[tokio::test]
async fn a_picture_goes_once_as_an_image_and_an_error_status_is_an_error() {
    let service = Mock::start(|seen| match seen.method.as_str() {
        "GET" => reply(
            200,
            &[("content-type", "image/png")],
            b"\x89PNG\xff".to_vec(),
        ),
        _ => mock::json(404, json!({})),
    })
    .await;
    let url = mount(|_| by_name(&with(notes(&service.url)).build().unwrap())).await;
    let picture = result(request(&url, "api__read", json!({}))).await;
    assert_eq!(
        (
            &picture["content"][1]["type"],
            picture.to_string().matches("iVBOR/8=").count()
        ),
        (&json!("image"), 1)
    );
    assert_eq!(
        result(request(&url, "api__write", json!({}))).await["isError"],
        true
    );
}

#[tokio::test]
async fn only_an_allowed_page_gets_cors_headers_and_a_router_needs_an_authenticator() {
    let registry = Registry::builder().build().unwrap();
    assert!(
        Server::new(registry.session("gateway"))
            .router::<()>()
            .is_err()
    );
    let url = mount(|_| by_name(&registry).allow_origin("https://app.example")).await;
    for (origin, status, allowed) in [
        ("https://app.example", 204, true),
        ("https://app.example.evil.example", 403, false),
    ] {
        let preflight = Client::new()
            .request("OPTIONS".parse().unwrap(), &url)
            .header("origin", origin);
        let response = preflight.send().await.unwrap();
        assert_eq!(
            (
                response.status().as_u16(),
                response
                    .headers()
                    .contains_key("access-control-allow-origin")
            ),
            (status, allowed)
        );
    }
}

async fn start_issuer(port: u16, key_id: &str) -> servers::Server {
    let mut command = node("issuer.mjs");
    command.args([&port.to_string(), key_id]);
    servers::Server::start(port, command, None).await
}

async fn token(issuer: &servers::Server, client: &str, resource: &str, scope: &str) -> String {
    let request = Client::new()
        .post(issuer.url("/token"))
        .basic_auth(client, Some("secret"));
    let request = request.header("content-type", "application/x-www-form-urlencoded");
    let response = request
        .body(format!(
            "grant_type=client_credentials&resource={resource}&scope={scope}"
        ))
        .send()
        .await
        .unwrap();
    let reply: Value = response.text().await.unwrap().parse().unwrap();
    reply["access_token"]
        .as_str()
        .unwrap_or_else(|| panic!("{reply}"))
        .to_owned()
}

#[tokio::test]
#[ignore = "needs Node: run tests/servers/install"]
async fn the_official_client_finds_the_issuer_and_only_its_good_tokens_are_taken() {
    let port = free_port();
    let issuer = start_issuer(port, "first").await;
    let service = Mock::ok().await;
    let user = |context: Context| json!(context.user().unwrap().id());
    let registry = with(notes(&service.url).provide("org", user))
        .build()
        .unwrap();
    let url = mount(|url| {
        let identify = async |session: Session, claims: Value| {
            Ok(session.user(claims["sub"].as_str().unwrap()))
        };
        Server::new(registry.session("gateway"))
            .issuer(Issuer::new(issuer.url(""), url).scopes(["tools"]), identify)
            .unwrap()
    })
    .await;
    let status = async |token: &str| {
        request(&url, "api__read", json!({}))
            .bearer_auth(token)
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    };

    let brief = token(&issuer, "brief", &url, "tools").await;
    let mut client = node("signed-in.mjs");
    client.arg(&url);
    assert_eq!(
        run(client).await.expect(0).json()["structuredContent"]["status"],
        200
    );
    assert_eq!(
        (service.last().query(), service.last().bearer()),
        ("org=agent", "")
    );

    let good = token(&issuer, "agent", &url, "tools").await;
    let parts: Vec<&str> = good.split('.').collect();
    let with_head = |head: &str, signature: &str| {
        format!("{}.{}.{signature}", URL_SAFE_NO_PAD.encode(head), parts[1])
    };
    assert_eq!(status(&good).await, 200);
    assert_eq!(status(&with_head(r#"{"alg":"none"}"#, "")).await, 401);
    assert_eq!(
        status(&with_head(r#"{"alg":"HS256","kid":"first"}"#, parts[2])).await,
        401
    );
    assert_eq!(
        status(&with_head(r#"{"alg":"RS256","kid":"first"}"#, parts[2])).await,
        401
    );
    assert_eq!(
        status(&token(&issuer, "agent", "https://other.example/mcp", "tools").await).await,
        401
    );
    assert_eq!(
        status(&token(&issuer, "agent", &url, "other").await).await,
        403
    );
    tokio::time::sleep(Duration::from_secs(8)).await;
    assert_eq!(status(&brief).await, 401);

    // While the issuer is down a known key still serves, and an unknown one is no reason to sign in again.
    drop(issuer);
    assert_eq!(
        (
            status(&good).await,
            status(&with_head(r#"{"alg":"RS256","kid":"second"}"#, parts[2])).await
        ),
        (200, 503)
    );
    let issuer = start_issuer(port, "second").await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!(
        status(&token(&issuer, "agent", &url, "tools").await).await,
        200
    );
    assert_eq!(status(&good).await, 401);
}
