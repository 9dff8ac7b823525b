//! A call's result in each provider's own form.

use serde_json::{Value, json};

use toolwire_spec::names::short_hash;

use super::Dialect;
use super::content::{Block, Content};
use super::media::PDF;
use crate::Outcome;

/// Which files go as media.
#[derive(Clone, Copy, Debug)]
pub(super) enum Media {
    None,
    #[cfg_attr(not(feature = "rig"), allow(dead_code))]
    Pictures,
    All,
}

const MEDIA: [&str; 5] = ["image/gif", "image/jpeg", "image/png", "image/webp", PDF];

/// What Bedrock takes of one document, in bytes of base64.
const BEDROCK_ROOM: usize = 6_000_000;

impl Dialect {
    /// `id` and `name` are those of the provider's call.
    pub(super) fn result(self, id: &str, name: &str, outcome: &Outcome, media: Media) -> Value {
        let takes = match media {
            Media::None => &[],
            Media::Pictures => &MEDIA[..4],
            Media::All => &MEDIA,
        };
        // Gemini takes no GIF.
        let geminis = takes.get(1..).unwrap_or_default();
        match self {
            Self::OpenAiChat | Self::OpenAiChatStrict => {
                json!({ "role": "tool", "tool_call_id": id, "content": Content::of(outcome, &[]).text() })
            }
            Self::OpenAiResponses | Self::OpenAiResponsesStrict => {
                let output = blocks(
                    &Content::of(outcome, takes),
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
            Self::Anthropic | Self::AnthropicStrict => {
                let content = Content::of(outcome, takes);
                let blocks = blocks(&content, "text", |media_type, base64| {
                    let source =
                        json!({ "type": "base64", "media_type": media_type, "data": base64 });
                    json!({ "type": if media_type == PDF { "document" } else { "image" }, "source": source })
                });
                json!({ "type": "tool_result", "tool_use_id": id, "content": blocks, "is_error": content.is_error })
            }
            Self::Gemini => gemini(id, name, outcome, Content::of(outcome, geminis)),
            Self::GeminiInteractions => {
                let content = Content::of(outcome, geminis);
                let result = blocks(&content, "text", |media_type, base64| {
                    let kind = if media_type == PDF {
                        "document"
                    } else {
                        "image"
                    };
                    json!({ "type": kind, "mime_type": media_type, "data": base64 })
                });
                json!({ "type": "function_result", "call_id": id, "name": name, "result": result, "is_error": content.is_error })
            }
            Self::BedrockConverse => bedrock(id, &Content::within(outcome, takes, BEDROCK_ROOM)),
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

fn bedrock(id: &str, content: &Content) -> Value {
    let mut blocks = Vec::new();
    for block in &content.blocks {
        blocks.push(match block {
            Block::Text(text) => json!({ "text": text }),
            Block::Media { media_type, base64 } => match media_type.strip_prefix("image/") {
                Some(format) => json!({ "image": { "format": format, "source": { "bytes": base64 } } }),
                None => {
                    // No two documents of a conversation may have one name.
                    let name = format!("result-{}", short_hash(&[id, &blocks.len().to_string()]));
                    json!({ "document": { "format": "pdf", "name": name, "source": { "bytes": base64 } } })
                }
            },
        });
    }
    let mut result = json!({ "toolUseId": id, "content": blocks });
    if content.is_error {
        result["status"] = "error".into();
    }
    json!({ "toolResult": result })
}

fn gemini(id: &str, name: &str, outcome: &Outcome, content: Content) -> Value {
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
