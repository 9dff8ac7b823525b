//! Every dialect's calls, descriptions and media.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use toolwire::model::{Dialect, ToolDefinition};
use toolwire_testing::project::run;
use toolwire_testing::servers::python;

use crate::prelude::*;

/// Each dialect with its form of a call of `api__read`.
fn calls() -> Vec<(Dialect, Value)> {
    let input = json!({ "text": "hi" });
    let chat = json!({ "id": "c1", "type": "function", "function": { "name": "api__read", "arguments": input.to_string() } });
    let responses = json!({ "type": "function_call", "call_id": "c1", "name": "api__read", "arguments": input.to_string() });
    let anthropic = json!({ "type": "tool_use", "id": "c1", "name": "api__read", "input": input });
    vec![
        (Dialect::OpenAiChat, chat.clone()),
        (Dialect::OpenAiChatStrict, chat),
        (Dialect::OpenAiResponses, responses.clone()),
        (Dialect::OpenAiResponsesStrict, responses),
        (Dialect::Anthropic, anthropic.clone()),
        (Dialect::AnthropicStrict, anthropic),
        (
            Dialect::Gemini,
            json!({ "functionCall": { "id": "c1", "name": "api__read", "args": input } }),
        ),
        (
            Dialect::GeminiInteractions,
            json!({ "type": "function_call", "id": "c1", "name": "api__read", "arguments": input }),
        ),
        (
            Dialect::BedrockConverse,
            json!({ "toolUse": { "toolUseId": "c1", "name": "api__read", "input": input } }),
        ),
    ]
}

async fn definitions() -> Vec<ToolDefinition> {
    let mut tools = session(notes("http://127.0.0.1:9"))
        .tools(&["*"])
        .await
        .unwrap();
    tools.extend(ToolDefinition::fixed());
    tools.push(ToolDefinition::program());
    tools
}

pub fn png(width: u32) -> Vec<u8> {
    [
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
        &width.to_be_bytes()[..],
        b"\0\0\0\x01\x08\x02\0\0\0....\0\0\0\0IEND\xaeB`\x82",
    ]
    .concat()
}

pub fn pdf(pages: usize) -> Vec<u8> {
    format!("%PDF-1.4\n1 0 obj << /Type /Pages /Count {pages} >> endobj\n%%EOF").into_bytes()
}

async fn outcome(status: u16, media_type: &'static str, bytes: Vec<u8>) -> Outcome {
    let server =
        Mock::start(move |_| reply(status, &[("content-type", media_type)], bytes.clone())).await;
    read(&session(notes(&server.url))).await
}

#[tokio::test]
async fn a_call_in_another_dialects_form_never_loses_its_input() {
    let tools = definitions().await;
    for (dialect, own) in calls() {
        let presented = dialect.present(&tools).unwrap();
        assert_eq!(
            presented.call(&own).unwrap(),
            ToolCall::new("api__read", json!({ "text": "hi" })).with_id("c1")
        );
        for (_, other) in calls() {
            assert!(
                presented
                    .call(&other)
                    .ok()
                    .is_none_or(|call| call.input["text"] == "hi"),
                "{dialect:?}: {other}"
            );
        }
    }
}

#[tokio::test]
async fn our_own_descriptions_arrive_whole() {
    let tools = definitions().await;
    for (dialect, _) in calls() {
        let written = json!(dialect.present(&tools).unwrap().definitions()).to_string();
        assert!(
            tools
                .iter()
                .all(|tool| written.contains(&json!(tool.description).to_string())),
            "{dialect:?}"
        );
    }
}

#[tokio::test]
async fn anthropics_strict_mode_keeps_to_its_bounds_for_a_request() {
    let mut tools = vec![definitions().await.remove(0); 30];
    for (number, tool) in tools.iter_mut().enumerate() {
        tool.name = format!("tool{number}");
    }
    tools.insert(0, ToolDefinition::fixed().remove(1));
    let presented = Dialect::AnthropicStrict.present(&tools).unwrap();
    let strict: Vec<bool> = presented
        .definitions()
        .iter()
        .map(|tool| tool["strict"] == true)
        .collect();
    // `connection_call` takes any input, and each other has two of the 24 optional properties.
    assert_eq!(
        strict,
        [vec![false], vec![true; 12], vec![false; 18]].concat()
    );
}

#[tokio::test]
async fn only_what_its_bytes_prove_to_be_within_the_limits_goes_as_media() {
    let tools = Dialect::Anthropic.present(&[]).unwrap();
    let jpeg = b"\xff\xd8\xff\xe0\0\x04..\xff\xc0\0\x0b\x08\0\x01\0\x01....\xff\xd9".to_vec();
    let webp = b"RIFF\x16\0\0\0WEBPVP8L\x0a\0\0\0\x2f\0\0\0\0\x80\x80\x80\x80\x80".to_vec();
    let cases = [
        (png(8_000), Some("image/png")),
        (jpeg, Some("image/jpeg")),
        (webp, Some("image/webp")),
        (pdf(100), Some("application/pdf")),
        (png(8_001), None),
        (png(1)[..30].to_vec(), None),
        (pdf(101), None),
        (b"<html>Not found</html>".to_vec(), None),
    ];
    for (bytes, proven) in cases {
        let outcome = outcome(200, "image/jpeg", bytes.clone()).await;
        let result = tools.result(&json!({}), &outcome);
        assert_eq!(
            result["content"][1]["source"]["media_type"].as_str(),
            proven,
            "{bytes:?}"
        );
        let without = tools.clone().without_media().result(&json!({}), &outcome);
        assert!(!without.to_string().contains(&STANDARD.encode(bytes)));
    }
}

#[tokio::test]
#[ignore = "needs the providers' Python packages: run tests/servers/install"]
async fn what_each_dialect_writes_fits_its_providers_own_types() {
    let tools = definitions().await;
    let outcomes = [
        outcome(200, "application/json", b"{\"a\":1}".to_vec()).await,
        outcome(404, "text/plain", b"gone".to_vec()).await,
        outcome(200, "image/png", png(1)).await,
        outcome(200, "application/pdf", pdf(1)).await,
        Outcome::Failed(Error::new("no")),
    ];
    let mut cases = Vec::new();
    for (dialect, call) in calls() {
        let presented = dialect.present(&tools).unwrap();
        let name = format!("{dialect:?}");
        cases.extend(
            presented
                .definitions()
                .iter()
                .map(|definition| json!([name, false, definition])),
        );
        cases.extend(
            outcomes
                .iter()
                .map(|outcome| json!([name, true, presented.result(&call, outcome)])),
        );
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!(cases).to_string()).unwrap();
    let mut check = python("provider_types.py");
    check.arg(file.path());
    assert_eq!(run(check).await.expect(0).json(), cases.len());
}
