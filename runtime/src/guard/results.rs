//! Sorts the texts of an outcome into trusted and untrusted ones.

use serde_json::Value;
use toolwire_spec::labels::{steps_in_body, within_item};

use super::words::text_of;
use crate::Outcome;
use crate::base::{HttpReply, Reply};

const MOST_VALUES: usize = 20_000;
/// How much of a result is kept in mind as a source. All of it counts for exposure.
const MOST_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Texts {
    /// The whole values of the trusted fields.
    pub trusted: Vec<String>,
    /// The first of the other texts.
    pub untrusted: Vec<String>,
    bytes: usize,
    /// Whether there is any other text.
    pub exposes: bool,
}

impl Texts {
    /// `None` stands for a result that is read later, of which nothing is known.
    pub fn of(outcome: Option<&Outcome>, was_sent: bool, labels: &[String]) -> Self {
        let labels: Vec<Vec<String>> = labels.iter().map(|label| steps_in_body(label)).collect();
        let labels: Vec<&[String]> = labels.iter().map(Vec::as_slice).collect();
        let mut texts = Self::default();
        match outcome {
            Some(Outcome::Done(output)) => match output.reply() {
                Reply::Http(response) => texts.sort_response(response, output.body(), &labels),
                Reply::Value(value) => texts.sort(value, &labels),
                Reply::Parts {
                    content,
                    structured,
                } => {
                    texts.sort(structured.as_ref().unwrap_or(&Value::Null), &labels);
                    for part in content {
                        texts.sort(part, &[]);
                    }
                }
            },
            Some(Outcome::Failed(error)) if was_sent => {
                texts.distrust(&error.to_string());
                texts.sort(error.partial().unwrap_or(&Value::Null), &[]);
            }
            Some(Outcome::Failed(_)) => {}
            Some(Outcome::Paused(_)) | None => texts.exposes = was_sent,
        }
        texts
    }

    fn sort_response(&mut self, response: &HttpReply, body: &Value, labels: &[&[String]]) {
        // The labels are for what a tool gives when it works. An error may repeat anything.
        let labels = if response.is_success() { labels } else { &[] };
        self.sort(body, labels);
        self.exposes |= response.unread.is_some() || response.more.is_some();
        let headers = response.shown_headers.values().filter_map(Value::as_str);
        for text in headers.chain(response.location.as_deref()) {
            if text.parse::<u64>().is_err() {
                self.distrust(text);
            }
        }
    }

    /// `labels` holds what is left of each label that leads here.
    fn sort(&mut self, value: &Value, labels: &[&[String]]) {
        let is_trusted = labels.iter().any(|steps| steps.is_empty());
        match value {
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    let labels: Vec<_> = labels
                        .iter()
                        .filter_map(|steps| within_item(steps, index))
                        .collect();
                    self.sort(item, &labels);
                }
            }
            Value::Object(members) if is_trusted => {
                for (key, member) in members {
                    self.trust(key.clone());
                    self.sort(member, &[&[]]);
                }
            }
            Value::Object(members) => {
                for (key, member) in members {
                    // A key that only a `*` stands for is anyone's.
                    let is_named = labels
                        .iter()
                        .any(|steps| steps[0] != "*" && within_member(steps, key).is_some());
                    if !is_named {
                        self.distrust(key);
                    }
                    let labels: Vec<_> = labels
                        .iter()
                        .filter_map(|steps| within_member(steps, key))
                        .collect();
                    self.sort(member, &labels);
                }
            }
            // A flag or a null of one thing says nothing for the same word as another thing's input.
            Value::Null | Value::Bool(_) => {}
            plain if is_trusted => self.trust(text_of(plain)),
            Value::String(text) => self.distrust(text),
            number => self.distrust(&text_of(number)),
        }
    }

    fn trust(&mut self, value: String) {
        if self.trusted.len() < MOST_VALUES && !value.is_empty() {
            self.trusted.push(value);
        }
    }

    fn distrust(&mut self, text: &str) {
        self.exposes |= !text.is_empty();
        if self.bytes < MOST_BYTES {
            let start = &text[..text.floor_char_boundary(MOST_BYTES - self.bytes)];
            self.bytes += start.len().max(1);
            self.untrusted.push(start.to_owned());
        }
    }
}

/// What is left of a label within this member. A key with a dot matches no two steps, as an outsider may choose keys.
fn within_member<'p>(steps: &'p [String], key: &str) -> Option<&'p [String]> {
    let (step, rest) = steps.split_first()?;
    (step == "*" || step == key).then_some(rest)
}
