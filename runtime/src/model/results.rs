//! A call's result in each provider's own form.

use serde_json::{Value, json};

use super::Dialect;
use super::content::{Block, Content, PDF};
use crate::Outcome;

const MEDIA: [&str; 5] = ["image/gif", "image/jpeg", "image/png", "image/webp", PDF];

impl Dialect {
    /// `id` and `name` are those of the provider's call.
    pub(super) fn result(self, id: &str, name: &str, outcome: &Outcome) -> Value {
        match self {
            Self::OpenAiChat | Self::OpenAiChatStrict => {
                json!({ "role": "tool", "tool_call_id": id, "content": Content::of(outcome, &[]).text() })
            }
            Self::OpenAiResponses | Self::OpenAiResponsesStrict => {
                let output = blocks(
                    &Content::of(outcome, &MEDIA),
                    "input_text",
                    |media_type, base64| {
                        let url = format!("data:{media_type};base64,{base64}");
                        match media_type {
                            PDF => {
                                json!({ "type": "input_file", "filename": "result.pdf", "file_data": url })
                            }
                            _ => json!({ "type": "input_image", "image_url": url }),
                        }
                    },
                );
                json!({ "type": "function_call_output", "call_id": id, "output": output })
            }
            Self::Anthropic => {
                let content = Content::of(outcome, &MEDIA);
                let blocks = blocks(&content, "text", |media_type, base64| {
                    let source =
                        json!({ "type": "base64", "media_type": media_type, "data": base64 });
                    json!({ "type": if media_type == PDF { "document" } else { "image" }, "source": source })
                });
                json!({ "type": "tool_result", "tool_use_id": id, "content": blocks, "is_error": content.is_error })
            }
            Self::Gemini => gemini(id, name, outcome),
        }
    }
}

fn blocks(content: &Content, text_type: &str, media: impl Fn(&str, &str) -> Value) -> Value {
    let block = |block: &Block| match block {
        Block::Text(text) => json!({ "type": text_type, "text": text }),
        Block::Media { media_type, base64 } => media(media_type, base64),
    };
    if content.is_plain() {
        content.text().into()
    } else {
        content.blocks.iter().map(block).collect()
    }
}

fn gemini(id: &str, name: &str, outcome: &Outcome) -> Value {
    // It takes no GIF.
    let content = Content::of(outcome, &MEDIA[1..]);
    // It reads `$ref` as the name of a media part, and refuses the request if there is none.
    let value = content.value.clone().filter(|value| !has_reference(value));
    let response = match (value, outcome) {
        (Some(error), Outcome::Failed(_)) => error,
        (value, _) => {
            json!({ if content.is_error { "error" } else { "output" }: value.unwrap_or_else(|| content.text().into()) })
        }
    };
    let mut result = json!({ "name": name, "response": response });
    let part = |block: &Block| match block {
        Block::Media { media_type, base64 } => {
            Some(json!({ "inlineData": { "mimeType": media_type, "data": base64 } }))
        }
        Block::Text(_) => None,
    };
    let parts: Vec<Value> = content.blocks.iter().filter_map(part).collect();
    if !parts.is_empty() {
        result["parts"] = parts.into();
    }
    if !id.is_empty() {
        result["id"] = id.into();
    }
    json!({ "functionResponse": result })
}

fn has_reference(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_reference),
        Value::Object(members) => {
            members.contains_key("$ref") || members.values().any(has_reference)
        }
        _ => false,
    }
}
