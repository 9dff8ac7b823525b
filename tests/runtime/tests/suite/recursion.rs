//! Schemas that recur or fan out are checked, shown and mapped back with bounded work.

use toolwire::model::Dialect;
use toolwire_testing::mcp;

use crate::prelude::*;

fn to(name: impl std::fmt::Display) -> Value {
    json!({ "$ref": format!("#/$defs/S{name}") })
}

/// An MCP tool whose input `body` is the first of the definitions.
async fn listing(definitions: impl IntoIterator<Item = Value>) -> (Mock, toolwire::Session) {
    let definitions: Value = definitions
        .into_iter()
        .enumerate()
        .map(|(at, each)| (format!("S{at}"), each))
        .collect();
    let schema =
        json!({ "properties": { "body": to(0) }, "required": ["body"], "$defs": definitions });
    let tools = json!({ "tools": [{ "name": "write", "inputSchema": schema }] });
    let server = mcp::server(move |seen, method| {
        (method == "tools/list").then(|| mcp::result(seen, tools.clone()))
    })
    .await;
    let session = session(remote(&server));
    (server, session)
}

/// Twelve kinds of node, each of which may hold any of them.
fn kinds(node: &Value) -> impl Iterator<Item = Value> {
    (0..12).map(move |kind| {
        let properties =
            json!({ "type": { "const": format!("kind{kind}") }, "content": { "type": "array", "items": node } });
        json!({ "type": "object", "required": ["type"], "properties": properties })
    })
}

fn tree(depth: usize, leaf: &str) -> Value {
    json!({ "body": (0..depth).fold(json!({ "type": leaf }), |inner, _| json!({ "type": "kind11", "content": [inner] })) })
}

#[tokio::test]
async fn a_deep_rich_text_tree_is_sent_and_a_mistyped_tag_in_it_is_named() {
    let server = Mock::ok().await;
    let node = json!({ "$ref": "#/components/schemas/Node" });
    let operation = json!({ "operationId": "write", "requestBody": { "content": { "application/json": { "schema": node } } } });
    let components = json!({ "schemas": { "Node": { "oneOf": kinds(&node).collect::<Value>() } } });
    let paths = json!({ "/": { "post": operation } });
    let session = session(document(
        &server,
        json!({ "openapi": "3.1.0", "paths": paths, "components": components }),
    ));

    call(&session, "api__write", tree(60, "kind0")).await.done();
    assert_eq!(server.last().json(), tree(60, "kind0")["body"]);

    let error = call(&session, "api__write", tree(60, "knid3"))
        .await
        .failed();
    assert_eq!((error.kind(), server.count()), (ErrorKind::InvalidInput, 1));
    assert_has(
        &error,
        &[
            "content[0].type`: value must be one of 'kind0', 'kind1',",
            "did you mean `kind3`?",
        ],
    );
    assert_eq!(error.to_string().matches("\n- ").count(), 1, "{error}");
}

#[tokio::test]
async fn what_a_model_is_shown_stays_small_however_the_schema_recurs() {
    let any_kind = json!({ "anyOf": (1..=12).map(to).collect::<Value>() });
    let fan = |at: usize| json!({ "anyOf": (0..8).map(|n| json!({ "allOf": [to(at + 1)], "minLength": n })).collect::<Value>() });
    let either = |at: usize| json!({ "anyOf": [{ "minLength": at }, { "maxLength": at }] });
    let text = || [json!({ "type": "string" })];
    let shapes: [Vec<Value>; 5] = [
        [any_kind.clone()]
            .into_iter()
            .chain(kinds(&any_kind))
            .collect(),
        (0..12).map(fan).chain(text()).collect(),
        vec![json!({ "type": "string", "allOf": (0..14).map(either).collect::<Value>() })],
        (0..3_000)
            .map(|at| json!({ "type": "array", "items": to(at + 1) }))
            .chain(text())
            .collect(),
        vec![json!({ "type": "array", "items": { "allOf": [{ "allOf": [to(0)] }] } })],
    ];
    for definitions in shapes {
        let (_server, session) = listing(definitions).await;
        let error = call(&session, "api__write", tree(60, "typo"))
            .await
            .failed();
        assert_has(&error, &["`body", "Signature: api__write("]);
        assert!(error.to_string().len() < 20_000);
        assert!(
            json!(session.search("api__write", 1).await.unwrap())
                .to_string()
                .len()
                < 200_000
        );

        let tools = session.tools(&["*"]).await.unwrap();
        for dialect in [Dialect::OpenAiChat, Dialect::OpenAiChatStrict] {
            let presented = dialect.present(&tools).unwrap();
            assert!(presented.definitions()[0].to_string().len() < 200_000);
            let theirs =
                json!({ "function": { "name": "api__write", "arguments": tree(60, "kind0") } });
            assert_eq!(presented.call(&theirs).unwrap().input, tree(60, "kind0"));
        }
    }
}
