//! Tools, calls and results in each provider's form.

use toolwire::model::{Dialect, ToolDefinition};
use toolwire_runtime_tests::provider_rules::{DIALECTS, parts, refusals};
use toolwire_testing::random::{Rng, cases, pick};

use crate::prelude::*;

fn provider_call(dialect: Dialect, name: &Value, input: Value) -> Value {
    match dialect {
        Dialect::OpenAiChat | Dialect::OpenAiChatStrict => {
            json!({ "id": "c1", "function": { "name": name, "arguments": input.to_string() } })
        }
        Dialect::Anthropic => {
            json!({ "type": "tool_use", "id": "c1", "name": name, "input": input })
        }
        Dialect::Gemini => json!({ "functionCall": { "id": "c1", "name": name, "args": input } }),
        _ => {
            json!({ "type": "function_call", "call_id": "c1", "name": name, "arguments": input.to_string() })
        }
    }
}

#[tokio::test]
async fn no_provider_refuses_an_awkward_tool_though_the_rules_refuse_its_plain_schema() {
    let mut tools = session_of(toolwire_runtime_tests::connections::registry())
        .tools(&["*"])
        .await
        .unwrap();
    let plain =
        |tool: &ToolDefinition| json!({ "name": tool.name, "input_schema": tool.input_schema });
    let broken: Vec<&str> = tools
        .iter()
        .flat_map(|tool| refusals(Dialect::Anthropic, &plain(tool)))
        .collect();
    assert!(broken.contains(&"key") && broken.contains(&"reference"));

    tools.extend(ToolDefinition::fixed());
    for dialect in DIALECTS {
        for definition in dialect.present(&tools).unwrap().definitions() {
            assert_eq!(refusals(dialect, definition), [""; 0], "{definition}");
        }
    }
    assert_has(
        Dialect::OpenAiChat
            .present(&vec![tools[0].clone(); 129])
            .unwrap_err(),
        &["at most 128"],
    );
}

/// A schema whose properties each have a description of their own, by which they are found under another key.
fn schema(rng: &mut Rng, depth: usize) -> Value {
    const KEYS: [&str; 8] = [
        "a",
        "match[year]",
        "match_year",
        "$top",
        "top",
        "2fa",
        "é",
        "x-y",
    ];
    match rng.u8(if depth == 3 {
        6..7
    } else {
        0..if depth == 0 { 4 } else { 9 }
    }) {
        0 => json!({ "type": "integer" }),
        1 => json!({ "type": ["string", "null"] }),
        2 => json!({ "type": "string", "enum": ["+", "-"] }),
        3 => json!({ "type": "boolean" }),
        4 => json!({ "type": "array", "items": schema(rng, depth - 1) }),
        5 => {
            json!({ "anyOf": [{ "type": "string" }, { "type": "array", "items": schema(rng, depth - 1) }] })
        }
        _ => {
            let count = rng.usize(1..5);
            let keys = rng.choose_multiple(KEYS, count);
            let mut described = |key: &&str| {
                let mut property = schema(rng, depth - 1);
                property["description"] = (*key).into();
                ((*key).to_owned(), property)
            };
            let properties: Value = keys.iter().map(&mut described).collect();
            json!({ "type": "object", "properties": properties, "required": keys[..rng.usize(..=count)] })
        }
    }
}

/// One input, as it is written for the plain schema and for the one that a provider is shown.
fn input(rng: &mut Rng, plain: &Value, shown: &Value) -> (Value, Value) {
    let same = |value: Value| (value.clone(), value);
    match plain["type"].as_str() {
        Some("integer") => same(rng.i64(..).into()),
        Some("boolean") => same(rng.bool().into()),
        Some("array") => {
            let (left, right): (Vec<_>, Vec<_>) = (0..rng.usize(..3))
                .map(|_| input(rng, &plain["items"], &shown["items"]))
                .unzip();
            (left.into(), right.into())
        }
        Some("object") => {
            let requires = |schema: &Value, key: &str| {
                schema["required"]
                    .as_array()
                    .is_some_and(|names| names.contains(&key.into()))
            };
            let (mut left, mut right) = (json!({}), json!({}));
            for (key, property) in plain["properties"].as_object().unwrap() {
                let (name, theirs) = shown["properties"]
                    .as_object()
                    .unwrap()
                    .iter()
                    .find(|(_, theirs)| theirs["description"] == *key)
                    .unwrap();
                if requires(plain, key) || rng.bool() {
                    (left[key], right[name]) = input(rng, property, theirs);
                } else if requires(shown, name) {
                    right[name] = Value::Null;
                }
            }
            (left, right)
        }
        None if plain.get("anyOf").is_some() && rng.bool() => {
            input(rng, &plain["anyOf"][1], &shown["anyOf"][1])
        }
        _ => same((*pick(rng, &["+", "-"])).into()),
    }
}

#[tokio::test]
async fn a_call_through_any_dialect_sends_the_same_request_as_the_plain_one() {
    let server = Mock::ok().await;
    for mut case in cases(60) {
        let body = json!({ "required": true, "description": "body", "content": { "application/json": { "schema": schema(&mut case.rng, 3) } } });
        let parameter = json!({ "name": "page[size]", "in": "query", "description": "page[size]", "schema": { "type": "integer" } });
        let session = session(api(
            &server,
            json!({ "/": { "post": { "operationId": "op", "parameters": [parameter], "requestBody": body } } }),
        ));
        let tools = session.tools(&["*"]).await.unwrap();
        for dialect in DIALECTS {
            let presented = dialect.present(&tools).unwrap();
            let (function, shown) = parts(&presented.definitions()[0]);
            assert_eq!(refusals(dialect, &presented.definitions()[0]), [""; 0]);
            let (plain, theirs) = input(&mut case.rng, &tools[0].input_schema, shown);
            call(&session, "api__op", plain).await.done();
            session
                .call(
                    presented
                        .call(&provider_call(dialect, &function["name"], theirs))
                        .unwrap(),
                )
                .await
                .done();
            let sent = server.take();
            assert_eq!(
                (&sent[0].target, &sent[0].body),
                (&sent[1].target, &sent[1].body)
            );
        }
    }
}

#[tokio::test]
async fn an_ambiguous_null_clears_nothing_and_an_open_object_is_sent_plain() {
    let operation = |id: &str, schema: Value| json!({ "operationId": id, "requestBody": { "required": true, "content": { "application/json": { "schema": schema } } } });
    let closed = json!({ "properties": { "note": { "type": ["string", "null"] } } });
    let paths = json!({ "/": { "patch": operation("closed", closed), "put": operation("open", json!({ "type": "object" })) } });
    let tools = session(api(&Mock::ok().await, paths))
        .tools(&["*"])
        .await
        .unwrap();
    for (dialect, body) in [
        (Dialect::OpenAiResponsesStrict, json!({})),
        (Dialect::Anthropic, json!({ "note": null })),
    ] {
        let theirs = provider_call(
            dialect,
            &json!("api__closed"),
            json!({ "body": { "note": null } }),
        );
        assert_eq!(
            dialect
                .present(&tools)
                .unwrap()
                .call(&theirs)
                .unwrap()
                .input["body"],
            body
        );
    }
    for definition in Dialect::OpenAiResponsesStrict
        .present(&tools)
        .unwrap()
        .definitions()
    {
        assert_eq!(definition["strict"], definition["name"] == "api__closed");
    }
}

#[test]
fn a_result_answers_its_call_and_no_other_tool_can_be_called() {
    let (failed, text) = (Outcome::Failed(Error::new("no")), r#"{"error":"no"}"#);
    let expected = [
        (
            Dialect::OpenAiChat,
            json!({ "role": "tool", "tool_call_id": "c1", "content": text }),
        ),
        (
            Dialect::OpenAiResponses,
            json!({ "type": "function_call_output", "call_id": "c1", "output": text }),
        ),
        (
            Dialect::Anthropic,
            json!({ "type": "tool_result", "tool_use_id": "c1", "content": text, "is_error": true }),
        ),
        (
            Dialect::Gemini,
            json!({ "functionResponse": { "id": "c1", "name": "connection_call", "response": { "error": "no" } } }),
        ),
    ];
    for (dialect, result) in expected {
        let presented = dialect.present(&ToolDefinition::fixed()).unwrap();
        assert_eq!(
            presented.result(
                &provider_call(dialect, &json!("connection_call"), json!({})),
                &failed
            ),
            result
        );
        assert!(
            presented
                .call(&provider_call(dialect, &json!("api__write"), json!({})))
                .is_err()
        );
    }
}
