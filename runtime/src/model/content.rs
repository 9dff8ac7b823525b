//! Splits a result into text and media. Base64 in a text would cost many tokens, and mean nothing to the model.

use serde_json::{Value, json};
use toolwire_spec::json::Members;

use super::media::proven_type;
use crate::base::Reply;
use crate::{Outcome, Output};

/// Bounds on one result. Those on a whole request are the app's to keep.
const LARGEST_IN_ALL: usize = 16 << 20;
const MOST_MEDIA: usize = 20;

pub(super) enum Block {
    Text(String),
    Media { media_type: String, base64: String },
}

pub(super) struct Content {
    /// The result without its files. It is `None` for a list of MCP's parts.
    pub value: Option<Value>,
    /// All of it. No text among these is empty, and there is at least one.
    pub blocks: Vec<Block>,
    pub is_error: bool,
}

impl Content {
    /// `takes` has the media types that the provider can show.
    pub fn of(outcome: &Outcome, takes: &[&str]) -> Self {
        Self::within(outcome, takes, LARGEST_IN_ALL)
    }

    /// The same, with `room` bytes of base64 for all the media.
    pub fn within(outcome: &Outcome, takes: &[&str], room: usize) -> Self {
        let output = match outcome {
            Outcome::Done(output) => Some(output),
            _ => None,
        };
        let is_error = outcome.is_failure();
        let mut splitter = Splitter {
            // Anthropic takes only text in an error.
            takes: if is_error { &[] } else { takes },
            blocks: Vec::new(),
            count: 0,
            bytes: 0,
            room,
        };
        let mut value = None;
        if let Some(parts) = output.and_then(Output::parts) {
            for part in parts {
                splitter.part(part);
            }
        } else {
            let mut result = match output {
                // The model could read nothing but base64 through the handle of a file.
                Some(output) if output.is_offloaded_whole && is_one_file(output) => {
                    output.whole().clone()
                }
                _ => outcome.to_model(),
            };
            splitter.files(&mut result);
            let text = match &result {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            splitter.blocks.insert(0, Block::Text(text));
            value = Some(result);
        }
        let mut blocks = splitter.blocks;
        blocks.retain(|block| !matches!(block, Block::Text(text) if text.trim().is_empty()));
        if blocks.is_empty() {
            blocks.push(Block::Text("(no content)".to_owned()));
        }
        Self {
            value,
            blocks,
            is_error,
        }
    }

    pub fn text(&self) -> String {
        let mut texts = Vec::new();
        for block in &self.blocks {
            if let Block::Text(text) = block {
                texts.push(text.as_str());
            }
        }
        texts.join("\n")
    }

    /// Whether one text says it all.
    pub fn is_plain(&self) -> bool {
        self.value.is_some() && self.blocks.len() == 1
    }
}

fn is_one_file(output: &Output) -> bool {
    match output.reply() {
        Reply::Value(value) => is_file(value),
        Reply::Http(_) => is_file(output.body()),
        Reply::Parts { .. } => false,
    }
}

fn is_file(value: &Value) -> bool {
    let is_known = |key: &String| ["base64", "contentType", "filename"].contains(&key.as_str());
    value["base64"].is_string()
        && value
            .as_object()
            .is_some_and(|members| members.keys().all(is_known))
}

struct Splitter<'a> {
    takes: &'a [&'a str],
    blocks: Vec<Block>,
    count: usize,
    bytes: usize,
    room: usize,
}

impl Splitter<'_> {
    fn part(&mut self, part: &Value) {
        let holder = part.get("resource").unwrap_or(part);
        let resource = &part["resource"];
        let text = match (
            part.text("text"),
            part.text("data").or(resource.text("blob")),
        ) {
            (Some(text), _) => text.to_owned(),
            (None, None) => part.to_string(),
            (None, Some(base64)) if self.attach(base64) => return,
            (None, Some(base64)) => {
                let kind = holder
                    .text("mimeType")
                    .or(part.text("type"))
                    .unwrap_or("binary");
                format!(
                    "[{kind} content of {} bytes that cannot be shown here]",
                    size(base64)
                )
            }
        };
        self.blocks.push(Block::Text(text));
    }

    /// Leaves the type and size of each file in its place.
    fn files(&mut self, value: &mut Value) {
        if is_file(value)
            && let Some(base64) = value.text("base64")
        {
            let is_attached = self.attach(base64);
            let bytes = size(base64);
            if let Value::Object(members) = value {
                members.retain(|key, _| key != "base64");
            }
            value["bytes"] = bytes.into();
            value["content"] = json!(if is_attached {
                "attached"
            } else {
                "cannot be shown here"
            });
        }
        match value {
            Value::Array(items) => {
                for item in items {
                    self.files(item);
                }
            }
            Value::Object(members) => {
                for member in members.values_mut() {
                    self.files(member);
                }
            }
            _ => {}
        }
    }

    fn attach(&mut self, base64: &str) -> bool {
        if self.takes.is_empty()
            || self.count == MOST_MEDIA
            || self.bytes + base64.len() > self.room
        {
            return false;
        }
        let Some(media_type) = proven_type(base64).filter(|proven| self.takes.contains(proven))
        else {
            return false;
        };
        self.count += 1;
        self.bytes += base64.len();
        self.blocks.push(Block::Media {
            media_type: media_type.to_owned(),
            base64: base64.to_owned(),
        });
        true
    }
}

fn size(base64: &str) -> usize {
    base64.trim_end_matches('=').len() * 3 / 4
}
