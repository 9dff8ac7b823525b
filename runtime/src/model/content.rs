//! Splits a result into text and media. Base64 in a text would cost many tokens, and mean nothing to the model.

use serde_json::{Value, json};
use toolwire_spec::json::{Members, to_bytes};

use crate::{Outcome, Output};

pub(super) const PDF: &str = "application/pdf";
/// How each kind of media starts, in base64. A provider refuses a whole request for a type that is wrong.
const STARTS: [(&str, &str); 4] = [
    ("iVBORw0KGg", "image/png"),
    ("/9j/", "image/jpeg"),
    ("R0lGOD", "image/gif"),
    ("JVBERi0", PDF),
];
/// The least that a provider takes, in bytes of base64.
const LARGEST_PICTURE: usize = 5 << 20;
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
        let output = if let Outcome::Done(output) = outcome {
            Some(output)
        } else {
            None
        };
        let is_error =
            matches!(outcome, Outcome::Failed(_)) || output.and_then(Output::status) >= Some(400);
        // Anthropic takes only text in an error.
        let mut splitter = Splitter {
            takes: if is_error { &[] } else { takes },
            blocks: Vec::new(),
            count: 0,
            bytes: 0,
        };
        let value = match output.and_then(Output::parts) {
            Some(parts) => {
                parts.iter().for_each(|part| splitter.part(part));
                None
            }
            None => {
                let mut value = output
                    .and_then(offloaded_file)
                    .cloned()
                    .unwrap_or_else(|| outcome.to_model());
                splitter.files(&mut value);
                splitter.blocks.insert(
                    0,
                    Block::Text(
                        value
                            .as_str()
                            .map_or_else(|| value.to_string(), str::to_owned),
                    ),
                );
                Some(value)
            }
        };
        let mut blocks = splitter.blocks;
        blocks.retain(|block| !matches!(block, Block::Text(text) if text.trim().is_empty()));
        blocks.extend(
            blocks
                .is_empty()
                .then(|| Block::Text("(no content)".to_owned())),
        );
        Self {
            value,
            blocks,
            is_error,
        }
    }

    pub fn text(&self) -> String {
        let texts = self.blocks.iter().filter_map(|block| {
            if let Block::Text(text) = block {
                Some(text.as_str())
            } else {
                None
            }
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// Whether one text says it all.
    pub fn is_plain(&self) -> bool {
        self.value.is_some() && self.blocks.len() == 1
    }
}

/// The result, if it was offloaded only for the size of its file. The model could read nothing of that but base64.
fn offloaded_file(output: &Output) -> Option<&Value> {
    let (shown, whole) = (output.value(), output.whole());
    let is_a_file = is_file(whole) || is_file(&whole["body"]);
    (is_a_file && shown["handle"].is_string() && shown["bytes"] == to_bytes(whole).len())
        .then_some(whole)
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
}

impl Splitter<'_> {
    fn part(&mut self, part: &Value) {
        let (holder, resource) = (part.get("resource").unwrap_or(part), &part["resource"]);
        let text = match (
            part.text("text"),
            part.text("data").or(resource.text("blob")),
        ) {
            (Some(text), _) => text.to_owned(),
            (None, None) => part.to_string(),
            (None, Some(base64)) if self.attach(holder.text("mimeType"), base64) => return,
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
        if let Some(base64) = value.text("base64").filter(|_| is_file(value)) {
            let (is_attached, bytes) =
                (self.attach(value.text("contentType"), base64), size(base64));
            value
                .as_object_mut()
                .into_iter()
                .for_each(|members| members.retain(|key, _| key != "base64"));
            value["bytes"] = bytes.into();
            value["content"] = json!(if is_attached {
                "attached"
            } else {
                "cannot be shown here"
            });
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.files(item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.files(member)),
            _ => {}
        }
    }

    fn attach(&mut self, declared: Option<&str>, base64: &str) -> bool {
        let seen = STARTS
            .iter()
            .find(|(start, _)| base64.starts_with(start))
            .map(|(_, media_type)| *media_type);
        let Some(media_type) = seen
            .or(declared)
            .filter(|media_type| self.takes.contains(media_type))
        else {
            return false;
        };
        let has_room = self.count < MOST_MEDIA && self.bytes + base64.len() <= LARGEST_IN_ALL;
        if base64.is_empty() || !has_room || (media_type != PDF && base64.len() > LARGEST_PICTURE) {
            return false;
        }
        (self.count, self.bytes) = (self.count + 1, self.bytes + base64.len());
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
