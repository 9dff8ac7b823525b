//! Replies over HTTP that are odd, unusable or never come.

use toolwire_testing::mcp::{self, event_stream, events, requests};

use crate::prelude::*;

async fn answered(
    answer: impl Fn(&Seen) -> mock::Response + Send + Sync + 'static,
) -> (Outcome, usize) {
    let server =
        mcp::server(move |seen, method| (method == "tools/call").then(|| answer(seen))).await;
    let session = session(
        remote(&server)
            .auth(Auth::token("c2VjcmV0LXRva2VuLTEyMw=="))
            .timeout(Duration::from_secs(60)),
    );
    (
        call(&session, "api__echo", json!({})).await,
        requests(&server, "tools/call").len(),
    )
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

#[tokio::test]
async fn an_unusable_reply_fails_the_call_at_once_and_it_is_not_sent_again() {
    let answers: [fn(&Seen) -> mock::Response; 6] = [
        |_| mock::json(200, json!({ "jsonrpc": "2.0", "id": 999, "result": {} })),
        |_| {
            event_stream(mock::stalled(events(&[
                json!({ "jsonrpc": "2.0", "id": 999, "result": {} }),
            ])))
        },
        |_| {
            event_stream(mock::stalled(
                "data: {\"jsonrpc\": \"2.0\", \"result\": {\"cut\n\n",
            ))
        },
        |_| mcp::error(500, &Value::Null, -32603, "database session timed out"),
        |_| mcp::error(400, &Value::Null, -32603, "database session timed out"),
        |_| mcp::error(200, &Value::Null, -32603, "database session timed out"),
    ];
    for answer in answers {
        let (outcome, sent) = answered(answer).await;
        assert!(outcome.failed().kind() != ErrorKind::Timeout && sent == 1);
    }
}

#[tokio::test]
async fn a_last_event_without_its_blank_line_counts_and_keeps_its_digits() {
    let written = |seen: &Seen| {
        let result = r#"{"structuredContent": {"id": 123456789012345678901, "cut": "\ud83d"}}"#;
        event_stream(format!(
            r#"data: {{"jsonrpc": "2.0", "id": {}, "result": {result}}}"#,
            seen.json()["id"]
        ))
    };
    assert_eq!(
        answered(written).await.0.done(),
        json!({ "id": "123456789012345678901", "cut": "\u{fffd}" })
    );
}

#[tokio::test]
async fn the_model_gets_all_that_differs_and_no_escaped_secret() {
    let (data, link) = (
        json!({ "n": 1 }),
        json!({ "type": "resource_link", "uri": "file:///a", "name": "a" }),
    );
    let escaped = r#"{"token":"c2VjcmV0LXRva2VuLTEyMw\u003d\u003d"}"#;
    let cases = [
        (
            json!([text("One row is stale.")]),
            &data,
            json!([text("One row is stale."), text(r#"{"n":1}"#)]),
        ),
        (json!([link]), &data, json!([link, text(r#"{"n":1}"#)])),
        (json!([text("{ \"n\": 1.0 }")]), &data, data.clone()),
        (
            json!([text("a"), text("2")]),
            &json!({ "result": ["a", 2] }),
            json!({ "result": ["a", 2] }),
        ),
        (
            json!([text(escaped)]),
            &Value::Null,
            json!({ "token": "[redacted]" }),
        ),
        (
            json!([link, text(escaped)]),
            &Value::Null,
            json!([link, text(r#"{"token":"[redacted]"}"#)]),
        ),
    ];
    for (content, structured, expected) in cases {
        let result = json!({ "content": content, "structuredContent": structured });
        assert_eq!(
            answered(move |seen| mcp::result(seen, result.clone()))
                .await
                .0
                .done(),
            expected
        );
    }
}

#[tokio::test]
async fn a_server_that_ignores_discovery_lists_in_time() {
    for silence in [|| event_stream(mock::stalled("")), || reply(202, &[], "")] {
        let server =
            mcp::server(move |_, method| (method == "server/discover").then(silence)).await;
        let session = session_of(
            with(remote(&server)).limits(limits(|limits| limits.listing = Duration::from_secs(6))),
        );
        assert_eq!(session.tools(&["*"]).await.unwrap().len(), 1);
    }
}

#[tokio::test]
async fn a_stream_that_asks_for_no_delay_does_not_spin() {
    let server = mcp::server(|seen, _| {
        (seen.method == "GET").then(|| event_stream("retry: 0\nid: 1\ndata:\n\n"))
    })
    .await;
    let session = session(remote(&server));
    call(&session, "api__echo", json!({})).await.done();
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert!(
        (1..=5).contains(
            &server
                .seen()
                .iter()
                .filter(|seen| seen.method == "GET")
                .count()
        )
    );
}

#[tokio::test]
async fn words_beside_structured_content_are_selected_from_and_offloaded() {
    let server = mcp::server(|seen, method| {
        let rows: Value = (0..100).map(|id| json!({ "id": id, "note": "x".repeat(50) })).collect();
        let result = json!({ "content": [text("One row is stale.")], "structuredContent": { "rows": rows } });
        (method == "tools/call")
            .then(|| mock::json(200, json!({ "jsonrpc": "2.0", "id": seen.json()["id"], "result": result })))
    })
    .await;
    let session = session(
        remote(&server).to_model_output(toolwire::ModelOutput::offload().offload_above(2_000)),
    );
    let selected = session
        .call(ToolCall::new("api__echo", json!({})).select(["rows.id"]))
        .await
        .done();
    assert_eq!(
        (&selected["text"], &selected["body"]["rows"][99]),
        (&json!("One row is stale."), &json!({ "id": 99 }))
    );
    assert!(call(&session, "api__echo", json!({})).await.done()["handle"].is_string());
}
