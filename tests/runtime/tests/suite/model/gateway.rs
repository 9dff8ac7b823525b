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
    let url = serve(Server::new(session(
        notes(&server.url).approval(Approval::writes()),
    )))
    .await;
    let write = json!({ "name": "api__write", "input": { "text": "hi" } });
    for discover in [true, false] {
        let gateway = through(&url).protocol_version_discovery(discover);
        let mute = session(gateway.clone());
        assert_eq!(
            call(&mute, "api__connection_search", json!({ "query": "write" }))
                .await
                .done()["results"][0]["tool"],
            "api__write"
        );
        assert_has(
            call(&mute, "api__connection_call", write.clone())
                .await
                .failed(),
            &["no elicitation"],
        );
        assert_has(
            call(
                &session(gateway.clone().elicitation(Value::Null)),
                "api__connection_call",
                write.clone(),
            )
            .await
            .failed(),
            &["denied"],
        );
        for form in [
            json!({}),
            json!({ "approve": false }),
            json!({ "approve": "true" }),
            json!({ "other": true }),
        ] {
            let careless = session(gateway.clone().elicitation(form));
            assert_has(
                call(&careless, "api__connection_call", write.clone())
                    .await
                    .failed(),
                &["denied"],
            );
        }
        assert_eq!(server.count(), 0);
        call(
            &session(gateway.elicitation(json!({ "approve": true }))),
            "api__connection_call",
            write.clone(),
        )
        .await
        .done();
        assert_eq!(server.take().len(), 1);
    }
}

#[tokio::test]
async fn the_authenticated_caller_is_the_principal() {
    let server = Mock::ok().await;
    let inner = session(notes(&server.url).provide("org", |context: Context| {
        context.user().unwrap().id().to_owned()
    }));
    let authenticate =
        async |session: Session, headers: HeaderMap| match headers.get("authorization") {
            Some(token) if token == "Bearer good-token" => Ok(session.user("known")),
            _ => Err("unknown".into()),
        };
    let url = serve(Server::new(inner).direct(true).authenticate(authenticate)).await;
    assert_has(
        call(&session(through(&url)), "api__api__read", json!({}))
            .await
            .failed(),
        &["401"],
    );
    call(
        &session(through(&url).auth(Auth::token("good-token"))),
        "api__api__read",
        json!({}),
    )
    .await
    .done();
    assert_eq!((server.count(), server.last().query()), (1, "org=known"));
}

#[tokio::test]
async fn another_host_or_origin_is_refused() {
    let url = serve(
        Server::new(session(notes("https://api.example.com")))
            .allow_origin("https://app.example.com"),
    )
    .await;
    for (name, value, refused) in [
        ("host", "rebound.example.com", true),
        ("origin", "https://other.example.com", true),
        ("origin", "https://app.example.com", false),
    ] {
        assert_eq!(
            client()
                .post(&url)
                .header(name, value)
                .send()
                .await
                .unwrap()
                .status()
                == 403,
            refused,
            "{value}"
        );
    }
}

async fn post(
    url: &str,
    user: &str,
    session: Option<&str>,
    method: &str,
) -> toolwire::reqwest::Response {
    let params = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    let request = client()
        .post(url)
        .header("accept", "application/json, text/event-stream")
        .header("x-user", user);
    let request = session
        .into_iter()
        .fold(request, |request, id| request.header("mcp-session-id", id));
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    request
        .header("content-type", "application/json")
        .body(body.to_string())
        .send()
        .await
        .unwrap()
}

#[tokio::test]
async fn a_session_serves_only_its_own_user_and_the_oldest_makes_way() {
    let by_header = async |session: Session, headers: HeaderMap| {
        Ok(session.user(headers["x-user"].to_str().unwrap()))
    };
    let url = serve(
        Server::new(session(notes("https://api.example.com")))
            .authenticate(by_header)
            .max_sessions(2),
    )
    .await;
    let open = async |user| {
        post(&url, user, None, "initialize").await.headers()["mcp-session-id"]
            .to_str()
            .unwrap()
            .to_owned()
    };
    let status = async |user, id: &str| post(&url, user, Some(id), "ping").await.status().as_u16();
    let (first, second) = (open("a").await, open("b").await);
    assert_eq!(
        [
            status("b", &first).await,
            status("a", "chat").await,
            status("a", &first).await
        ],
        [404, 404, 200]
    );
    open("c").await;
    assert_eq!(
        [status("a", &first).await, status("b", &second).await],
        [200, 404]
    );
}

#[tokio::test]
async fn a_server_that_is_stopped_answers_the_calls_in_flight() {
    let stop = Arc::new(tokio::sync::Notify::new());
    let stopper = stop.clone();
    let server = Mock::start_async(move |_| {
        stopper.notify_one();
        async {
            tokio::time::sleep(Duration::from_millis(200)).await;
            mock::json(200, json!("late"))
        }
    })
    .await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let served = Server::new(session(notes(&server.url)))
        .direct(true)
        .until(async move { stop.notified().await })
        .http(listener);
    let client = session(through(&url).protocol_version_discovery(false));
    let (ended, outcome) = tokio::join!(served, call(&client, "api__api__read", json!({})));
    assert_eq!(
        (ended.is_ok(), &outcome.done()["body"]),
        (true, &json!("late"))
    );
}

#[tokio::test]
async fn in_direct_mode_a_failed_connection_costs_only_itself() {
    let (server, broken) = (Mock::ok().await, Mock::start(|_| reply(500, &[], "")).await);
    let inner = session_of(with(notes(&server.url)).connection("broken", remote(&broken)))
        .confine(["*read", "broken__*"]);
    let tools = session(through(&serve(Server::new(inner).direct(true)).await))
        .tools(&["*"])
        .await
        .unwrap();
    assert_eq!(
        tools
            .iter()
            .map(|tool| tool.name.as_str())
            .collect::<Vec<_>>(),
        ["api__api__read"]
    );
}

#[tokio::test]
async fn direct_mode_lists_keys_that_providers_take_and_still_takes_the_real_ones() {
    let server = Mock::ok().await;
    let parameters =
        json!([{ "name": "match[year]", "in": "query", "schema": { "type": "integer" } }]);
    let inner = session(api(
        &server,
        json!({ "/a": { "get": { "operationId": "find", "parameters": parameters } } }),
    ));
    let url = serve(Server::new(inner).direct(true)).await;
    let outer = session(through(&url));
    assert_eq!(
        outer.tools(&["*"]).await.unwrap()[0].input_schema["properties"],
        json!({ "match_year": { "type": "integer" } })
    );
    call(&outer, "api__api__find", json!({ "match_year": 7 }))
        .await
        .done();
    let real = session(
        through(&url)
            .provide("match[year]", 7)
            .undeclared_arguments(toolwire::Undeclared::Add),
    );
    call(&real, "api__api__find", json!({})).await.done();
    assert_eq!(
        server.seen().iter().map(Seen::query).collect::<Vec<_>>(),
        ["match%5Byear%5D=7"; 2]
    );
}

#[tokio::test]
async fn a_program_is_offered_only_on_request_and_its_approvals_are_elicitations() {
    let server = Mock::ok().await;
    let inner = session_of(
        with(notes(&server.url).approval(Approval::writes()))
            .programs(toolwire::ModelOutput::default()),
    );
    let code =
        json!({ "code": "await tools.api__write({}); return (await tools.api__write({})).status" });
    let closed = session(through(&serve(Server::new(inner.clone())).await));
    assert_eq!(
        call(&closed, "api__connection_run", code.clone())
            .await
            .failed()
            .kind(),
        ErrorKind::UnknownTool
    );
    let open = through(&serve(Server::new(inner).programs(true)).await);
    assert_has(
        call(&session(open.clone()), "api__connection_run", code.clone())
            .await
            .failed(),
        &["no elicitation", "writes"],
    );
    assert_eq!(
        call(
            &session(open.elicitation(json!({ "approve": true }))),
            "api__connection_run",
            code
        )
        .await
        .done()["result"],
        200
    );
    assert_eq!(server.count(), 2);
}

#[tokio::test]
async fn direct_mode_lists_the_tool_that_its_handles_need() {
    let server = Mock::start(|_| mock::json(200, "x".repeat(30_000).into())).await;
    let inner = session(notes(&server.url).to_model_output(toolwire::ModelOutput::offload()));
    let outer = session(through(&serve(Server::new(inner).direct(true)).await));
    let input = json!({ "handle": call(&outer, "api__api__read", json!({})).await.done()["handle"], "pointer": "/status" });
    assert_eq!(
        call(&outer, "api__connection_call__read", input)
            .await
            .done()["value"],
        200
    );
}

/// The result of a `tools/call` in protocol 2026-07-28, with these further parameters.
async fn call_without_a_session(url: &str, name: &str, text: &str, mut params: Value) -> Value {
    params["name"] = name.into();
    params["arguments"] = json!({ "text": text });
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": { "elicitation": { "form": {} } },
    });
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    let request = client()
        .post(url)
        .header("accept", "application/json, text/event-stream")
        .header("content-type", "application/json")
        .header("mcp-protocol-version", "2026-07-28")
        .header("mcp-method", "tools/call")
        .header("mcp-name", name);
    let reply = request
        .body(body.to_string())
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    let message: Value = serde_json::from_str(
        reply[reply.find('{').expect(&reply)..]
            .lines()
            .next()
            .unwrap(),
    )
    .unwrap();
    message.get("result").expect(&reply).clone()
}

#[tokio::test]
async fn a_request_state_answers_only_the_call_that_it_was_given_for() {
    let server = Mock::ok().await;
    let inner = session(notes(&server.url).approval(Approval::always()));
    let url = serve(Server::new(inner.clone()).direct(true)).await;
    let asked = call_without_a_session(&url, "api__write", "one", json!({})).await;
    let schema = &asked["inputRequests"]["toolwire"]["params"]["requestedSchema"];
    assert_eq!(schema["required"], json!(["approve"]));
    let state = asked["requestState"].as_str().unwrap();
    let pause_id = inner.pauses().await.unwrap().remove(0).id;
    let approving = |state: &str| {
        let reply = json!({ "action": "accept", "content": { "approve": true } });
        json!({ "requestState": state, "inputResponses": { "toolwire": reply } })
    };

    for (name, text, state) in [
        ("api__write", "two", state),
        ("api__read", "one", state),
        ("api__write", "one", &pause_id),
    ] {
        let refused = call_without_a_session(&url, name, text, approving(state)).await;
        assert_has(refused, &["not given for this call"]);
    }
    let again =
        call_without_a_session(&url, "api__write", "one", json!({ "requestState": state })).await;
    assert_eq!(again["requestState"], state);
    assert_eq!(server.count(), 0);

    for _ in 0..2 {
        call_without_a_session(&url, "api__write", "one", approving(state)).await;
        assert_eq!(server.count(), 1);
    }
}

#[tokio::test]
async fn a_request_id_that_is_used_again_is_a_new_write_with_a_new_key() {
    let server = Mock::ok().await;
    let inner = session(notes(&server.url).idempotency_key("Idempotency-Key"));
    let url = serve(Server::new(inner).direct(true)).await;
    for _ in 0..2 {
        call_without_a_session(&url, "api__write", "one", json!({})).await;
    }
    let seen = server.seen();
    assert_ne!(
        seen[0].header("idempotency-key"),
        seen[1].header("idempotency-key")
    );
}
