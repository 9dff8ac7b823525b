//! What goes wrong between MCP clients and servers in the field.

use toolwire_testing::mcp::{self, event_stream, events, requests};

use crate::prelude::*;

async fn echo(server: &Mock) -> Outcome {
    call(
        &session(remote(server)),
        "api__echo",
        json!({ "text": "hi" }),
    )
    .await
}

#[tokio::test]
async fn an_expired_session_is_replaced_once() {
    for refusal in [
        || reply(404, &[], ""),
        || mcp::error(400, &Value::Null, -32000, "No valid session ID provided"),
    ] {
        let is_first = AtomicBool::new(true);
        let server = mcp::server(move |_, method| {
            (method == "tools/call" && is_first.swap(false, SeqCst)).then(refusal)
        })
        .await;
        assert_eq!(echo(&server).await.done(), json!({ "text": "hi" }));
        let handshakes = requests(&server, "initialize");
        assert_eq!(
            (handshakes.len(), handshakes[1].header("mcp-session-id")),
            (2, "")
        );

        let server = mcp::server(move |_, method| (method == "tools/call").then(refusal)).await;
        echo(&server).await.failed();
        assert_eq!(requests(&server, "tools/call").len(), 2);
    }
}

#[tokio::test]
async fn a_lost_or_stalled_call_ends_and_is_not_sent_again() {
    let cases: [(fn() -> mock::Response, _, _); 3] = [
        (|| event_stream(""), ErrorKind::Transport, 60),
        (|| reply(502, &[], ""), ErrorKind::Transport, 60),
        (|| event_stream(mock::stalled("")), ErrorKind::Timeout, 2),
    ];
    for (answer, kind, seconds) in cases {
        let server = mcp::server(move |_, method| (method == "tools/call").then(answer)).await;
        let error = call(
            &session(remote(&server).timeout(Duration::from_secs(seconds))),
            "api__echo",
            json!({}),
        )
        .await
        .failed();
        assert_eq!(
            (
                error.kind(),
                error.may_have_run(),
                requests(&server, "tools/call").len()
            ),
            (kind, true, 1),
            "{error}"
        );
    }
}

#[tokio::test]
async fn harmless_deviations_do_not_stop_the_handshake() {
    let answers: [fn() -> mock::Response; 5] = [
        || reply(202, &[], ""),
        || reply(204, &[], ""),
        || {
            reply(
                200,
                &[],
                axum::body::Body::from_stream(
                    futures_util::stream::empty::<std::io::Result<String>>(),
                ),
            )
        },
        || mock::json(200, Value::Null),
        || reply(200, &[("content-type", "text/plain")], "OK"),
    ];
    for answer in answers {
        let server = mcp::server(move |seen, method| match method {
            "notifications/initialized" => Some(answer()),
            "initialize" => {
                let log = mcp::notification(
                    "notifications/message",
                    json!({ "level": "info", "data": "starting" }),
                );
                Some(event_stream(events(&[
                    log,
                    mcp::message(seen, mcp::initialized()),
                ])))
            }
            _ => None,
        })
        .await;
        echo(&server).await.done();
    }
}

#[tokio::test]
async fn each_form_of_a_result_reaches_the_model_once() {
    let text = |text: &str| json!([{ "type": "text", "text": text }]);
    let (data, image) = (
        json!({ "n": 1 }),
        json!([{ "type": "image", "data": "AAAA", "mimeType": "image/png" }]),
    );
    let cases = [
        (json!({ "structuredContent": data }), data.clone()),
        (
            json!({ "structuredContent": data, "content": [] }),
            data.clone(),
        ),
        (
            json!({ "structuredContent": data, "content": text(r#"{"n":1}"#) }),
            data.clone(),
        ),
        (json!({ "content": image }), image),
        (json!({ "content": text("words") }), json!("words")),
        (json!({ "content": [] }), json!("")),
        (
            json!({ "content": text("no such row"), "isError": true }),
            json!({ "error": "no such row" }),
        ),
    ];
    for (result, expected) in cases {
        let server = mcp::server(move |seen, method| {
            (method == "tools/call").then(|| mcp::result(seen, result.clone()))
        })
        .await;
        assert_eq!(echo(&server).await.to_model(), expected);
    }
}

#[tokio::test]
async fn any_refusal_of_discovery_falls_back_to_initialize() {
    let refusals: [fn(&Value) -> mock::Response; 5] = [
        |id| mcp::error(200, id, -32601, "no such method"),
        |_| reply(400, &[], "Unsupported protocol version"),
        |id| mcp::error(400, id, -32022, "Unsupported protocol version"),
        |_| mcp::error(400, &Value::Null, -32000, "Missing session id"),
        |_| reply(500, &[], ""),
    ];
    for refusal in refusals {
        let server = mcp::server(move |seen, method| {
            (method == "server/discover").then(|| refusal(&seen.json()["id"]))
        })
        .await;
        echo(&server).await.done();
    }
    let server = mcp::server(|_, _| None).await;
    call(
        &session(remote(&server).protocol_version_discovery(false)),
        "api__echo",
        json!({}),
    )
    .await
    .done();
    assert_eq!(requests(&server, "server/discover"), []);
}

#[tokio::test]
async fn if_every_attempt_fails_the_error_keeps_the_first_cause() {
    let server = Mock::start(|seen| {
        if seen.method == "POST" {
            reply(400, &[], "the plan has ended")
        } else {
            reply(405, &[], "")
        }
    })
    .await;
    let error = echo(&server).await.failed();
    assert_has(&error, &["the plan has ended"]);
    assert!(
        !error.may_have_run() && !error.to_string().contains("127.0.0.1"),
        "{error}"
    );
}

#[tokio::test]
async fn every_page_is_listed_and_a_repeated_cursor_ends_the_listing() {
    for (cursors, pages) in [
        ([Some("next"), None], 2),
        ([Some("same"), Some("same")], 3),
        ([Some(""), Some("")], 3),
    ] {
        let server = mcp::server(move |seen, method| {
            let page = usize::from(seen.json()["params"].get("cursor").is_some());
            let tools = [mcp::tool("first"), mcp::tool(["first", "second"][page])];
            (method == "tools/list")
                .then(|| mcp::result(seen, json!({ "tools": tools, "nextCursor": cursors[page] })))
        })
        .await;
        let names: Vec<String> = session(remote(&server))
            .tools(&["*"])
            .await
            .unwrap()
            .into_iter()
            .map(|tool| tool.name)
            .collect();
        assert_eq!(
            (names, requests(&server, "tools/list").len()),
            (vec!["api__first".into(), "api__second".into()], pages)
        );
    }
}

#[tokio::test]
async fn a_search_and_three_calls_cost_one_handshake_one_listing_and_three_requests() {
    let server = mcp::server(|_, _| None).await;
    let session = session(remote(&server));
    session.search("echo", 1).await.unwrap();
    for _ in 0..3 {
        call(&session, "api__echo", json!({})).await.done();
    }
    let posts: Vec<String> = server
        .seen()
        .iter()
        .filter(|seen| seen.method == "POST")
        .map(mcp::method)
        .collect();
    assert_eq!(
        posts[..4],
        [
            "server/discover",
            "initialize",
            "notifications/initialized",
            "tools/list"
        ]
    );
    assert_eq!(posts[4..], ["tools/call"; 3]);
}

#[tokio::test]
async fn a_stale_token_is_refreshed_once_on_the_open_client() {
    let server = mcp::server(|seen, method| {
        (method == "tools/call" && seen.bearer() != "token-1").then(|| reply(401, &[], ""))
    })
    .await;
    let made = AtomicUsize::new(0);
    let auth = Auth::token(move |_: Context| {
        Token::new(format!("token-{}", made.fetch_add(1, SeqCst))).expires_in(HOUR)
    });
    let session = session(remote(&server).auth(auth));
    join_all((0..5).map(async |_| call(&session, "api__echo", json!({})).await.done())).await;
    assert_eq!(requests(&server, "initialize").len(), 1);
}

#[tokio::test]
async fn an_approval_holds_for_mcp_tools_by_their_annotations() {
    let mut reader = mcp::tool("look");
    reader["annotations"] = json!({ "readOnlyHint": true });
    let tools = json!({ "tools": [reader, mcp::tool("echo")] });
    let server = mcp::server(move |seen, method| {
        (method == "tools/list").then(|| mcp::result(seen, tools.clone()))
    })
    .await;
    let session = session(remote(&server).approval(Approval::writes()));
    let pause = call(&session, "api__echo", json!({})).await.paused();
    assert_eq!(requests(&server, "tools/call"), []);
    session
        .answer(&pause.id, Answer::Approve)
        .await
        .unwrap()
        .done();
    call(&session, "api__look", json!({})).await.done();
}
