//! What an operation answers: the types to ask for, the headers to show, and the bodies to generate types for.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use super::{Operation, Reader};
use crate::definition::{essence, is_json, is_text};
use crate::lower::{Content, Success};

pub(super) struct Responses {
    pub accept: Option<String>,
    pub headers: Vec<String>,
    pub successes: Vec<Success>,
}

impl<'a> Reader<'a> {
    pub(super) fn responses(&mut self, operation: &Operation<'a>) -> Responses {
        let declared: Vec<_> = self
            .entries(operation.raw, "responses")
            .filter(|(code, _)| !code.starts_with("x-"))
            .collect();
        let any_success = declared.iter().any(|(code, _)| code.starts_with('2'));
        let (mut headers, mut accept, mut successes) = (BTreeSet::new(), Vec::new(), Vec::new());
        for (code, written) in declared {
            let followed = self.scope.follow(written);
            let response = followed.as_ref().map_or(&Value::Null, |response| *response);
            headers.extend(
                self.entries(response, "headers")
                    .map(|(name, _)| name.to_ascii_lowercase()),
            );
            if !code.starts_with('2') && (any_success || code != "default") {
                continue;
            }
            let chosen =
                self.offered(operation, response)
                    .into_iter()
                    .min_by_key(|(media_type, _)| {
                        let name = essence(media_type);
                        (
                            name != "application/json",
                            !is_json(&name),
                            !name.contains('*'),
                        )
                    });
            accept.extend(chosen.map(|(media_type, _)| media_type));
            let content = match followed {
                Ok(_) if operation.method == "HEAD" || code == "204" => Content::Empty,
                Ok(_) => self.content(chosen),
                Err(reason) => {
                    self.flaws
                        .note(written, format!("this response is left untyped: {reason}"));
                    Content::Json(json!({}))
                }
            };
            let examples = chosen
                .filter(|_| self.outputs.is_some())
                .map(|chosen| self.examples_of(response, chosen));
            let media_type = chosen
                .map(|(media_type, _)| media_type.to_owned())
                .unwrap_or_default();
            successes.push(Success {
                status: code.parse().ok(),
                content,
                media_type,
                examples: examples.unwrap_or_default(),
            });
        }
        let mut seen = HashSet::new();
        accept.retain(|media_type| {
            seen.insert(*media_type)
                && media_type.contains('/')
                && media_type.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        });
        Responses {
            accept: (!accept.is_empty()).then(|| accept.join(", ")),
            headers: headers.into_iter().collect(),
            successes,
        }
    }

    /// The response's media types, each with its schema.
    pub(super) fn offered(
        &self,
        operation: &Operation<'a>,
        response: &'a Value,
    ) -> Vec<(&'a str, Option<&'a Value>)> {
        if !self.swagger {
            let schema = |media| self.scope.follow(media).ok()?.get("schema");
            return self
                .entries(response, "content")
                .map(|(name, media)| (name.as_str(), schema(media)))
                .collect();
        }
        let Some(schema) = response.get("schema") else {
            return Vec::new();
        };
        let level = if operation.raw.get("produces").is_some() {
            operation.raw
        } else {
            self.scope.root
        };
        let mut names: Vec<&str> = self
            .list(level, "produces")
            .iter()
            .filter_map(Value::as_str)
            .collect();
        if names.is_empty() {
            names.push(if schema["type"] == "file" {
                "*/*"
            } else {
                "application/json"
            });
        }
        names.into_iter().map(|name| (name, Some(schema))).collect()
    }

    fn content(&mut self, chosen: Option<(&str, Option<&'a Value>)>) -> Content {
        let (Some((media_type, schema)), Some(outputs)) = (chosen, &mut self.outputs) else {
            return Content::Empty;
        };
        let name = essence(media_type);
        let raw = schema
            .and_then(|schema| self.scope.follow(schema).ok())
            .unwrap_or(&Value::Null);
        if raw["format"] == "binary" || raw["type"] == "file" {
            Content::Bytes
        } else if is_json(&name) || name == "*/*" {
            Content::Json(schema.map_or_else(
                || json!({}),
                |schema| self.output_schemas.lower(schema, "Response", outputs),
            ))
        } else if is_text(&name) {
            Content::Text
        } else {
            Content::Bytes
        }
    }
}
