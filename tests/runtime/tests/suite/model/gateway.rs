//! A registry as an MCP server, with toolwire itself as the client.

use axum::http::HeaderMap;
use toolwire::Session;
use toolwire::serve::Server;
use toolwire_runtime_tests::browser::client;

use crate::prelude::*;

async fn serve(server: Server) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(server.http(listener));
    url
}

fn through(url: &str) -> Connection {
    Connection::mcp(url).description("A gateway.")
}

#[tokio::test]
async fn an_approval_is_an_elicitation_on_old_and_new_protocols() {
    let server = Mock::ok().await;
    let url = serve(Server::new(session(notes(&server.url).approval(Approval::writes())))).await;
    let write = json!({ "name": "api__write", "input": { "text": "hi" } });
    for discover in [true, false] {
        let gateway = through(&url).protocol_version_discovery(discover);
        let mute = session(gateway.clone());
        assert_eq!(
            call(&mute, "api__connection_search", json!({ "query": "write" })).await.done()["results"][0]["tool"],
            "api__write"
        );
        assert_has(call(&mute, "api__connection_call", write.clone()).await.failed(), &["no elicitation"]);
        assert_has(
            call(&session(gateway.clone().elicitation(Value::Null)), "api__connection_call", write.clone())
                .await
                .failed(),
            &["denied"],
        );
        assert_eq!(server.count(), 0);
        call(&session(gateway.elicitation(json!({}))), "api__connection_call", write.clone()).await.done();
        assert_eq!(server.take().len(), 1);
    }
}

#[tokio::test]
async fn the_authenticated_caller_is_the_principal() {
    let server = Mock::ok().await;
    let inner = session(notes(&server.url).provide("org", |context: Context| context.user().unwrap().id().to_owned()));
    let authenticate = async |session: Session, headers: HeaderMap| match headers.get("authorization") {
        Some(token) if token == "Bearer good-token" => Ok(session.user("known")),
        _ => Err("unknown".into()),
    };
    let url = serve(Server::new(inner).direct(true).authenticate(authenticate)).await;
    assert_has(call(&session(through(&url)), "api__api__read", json!({})).await.failed(), &["401"]);
    call(&session(through(&url).auth(Auth::token("good-token"))), "api__api__read", json!({})).await.done();
    assert_eq!((server.count(), server.last().query()), (1, "org=known"));
}

#[tokio::test]
async fn another_host_or_origin_is_refused() {
    let url =
        serve(Server::new(session(notes("https://api.example.com"))).allow_origin("https://app.example.com")).await;
    for (name, value, refused) in [
        ("host", "rebound.example.com", true),
        ("origin", "https://other.example.com", true),
        ("origin", "https://app.example.com", false),
    ] {
        assert_eq!(client().post(&url).header(name, value).send().await.unwrap().status() == 403, refused, "{value}");
    }
}
