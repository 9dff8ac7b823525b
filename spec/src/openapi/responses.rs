//! What an operation answers: the types to ask for, the headers to show, and the bodies to generate types for.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use super::body::is_printable;
use super::{Operation, Reader};
use crate::definition::{essence, is_json, is_text};
use crate::lower::{Content, Failure, Success};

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
        let has_success = declared.iter().any(|(code, _)| code.starts_with('2'));
        let mut headers = BTreeSet::new();
        let mut successes = Vec::new();
        for (code, written) in declared {
            let followed = self.scope.follow(written);
            if let Ok(response) = followed {
                headers.extend(
                    self.entries(response, "headers")
                        .map(|(name, _)| name.to_ascii_lowercase()),
                );
            }
            if !code.starts_with('2') && (has_success || code != "default") {
                continue;
            }
            let mut success = Success {
                status: code.parse().ok(),
                content: Content::Empty,
                media_type: String::new(),
                examples: Vec::new(),
            };
            match followed {
                Ok(response) => self.read_success(operation, response, &mut success),
                Err(reason) => {
                    self.flaws
                        .note(written, format!("this response is left untyped: {reason}"));
                    success.content = Content::Json(json!({}));
                }
            }
            successes.push(success);
        }
        Responses {
            accept: accept_header(&successes),
            headers: headers.into_iter().collect(),
            successes,
        }
    }

    /// The declared failures that have a schema for JSON.
    pub(super) fn failures(&mut self, operation: &Operation<'a>) -> Vec<Failure> {
        let declared: Vec<_> = self.entries(operation.raw, "responses").collect();
        let has_success = declared.iter().any(|(code, _)| code.starts_with('2'));
        let mut failures = Vec::new();
        for (code, written) in declared {
            let is_failure = (code.len() == 3 && code.starts_with(['4', '5']))
                || (has_success && code == "default");
            let Some(response) = self.scope.follow(written).ok().filter(|_| is_failure) else {
                continue;
            };
            let offered = self.offered(operation, response);
            if let Some((media_type, schema)) = offered
                .into_iter()
                .find(|(name, schema)| schema.is_some() && is_json(&essence(name)))
                && let Content::Json(schema) = self.content(media_type, schema)
            {
                failures.push(Failure {
                    code: code.to_ascii_uppercase(),
                    schema,
                });
            }
        }
        failures
    }

    /// Chooses the response's media type, with JSON first. Its content and examples are read only if they were asked for.
    fn read_success(
        &mut self,
        operation: &Operation<'a>,
        response: &'a Value,
        success: &mut Success,
    ) {
        let chosen = self
            .offered(operation, response)
            .into_iter()
            .min_by_key(|(media_type, _)| {
                let name = essence(media_type);
                (
                    name != "application/json",
                    !is_json(&name),
                    !name.contains('*'),
                )
            });
        let Some((media_type, schema)) = chosen else {
            return;
        };
        success.media_type = media_type.to_owned();
        if operation.method != "HEAD" && success.status != Some(204) {
            success.content = self.content(media_type, schema);
        }
        if self.outputs.is_some() {
            success.examples = self.examples_of(response, media_type, schema);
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

    fn content(&mut self, media_type: &str, schema: Option<&'a Value>) -> Content {
        let Some(outputs) = &mut self.outputs else {
            return Content::Empty;
        };
        let name = essence(media_type);
        let raw = schema
            .and_then(|schema| self.scope.follow(schema).ok())
            .unwrap_or(&Value::Null);
        if raw["format"] == "binary" || raw["type"] == "file" {
            Content::Bytes
        } else if is_json(&name) || name == "*/*" {
            match schema {
                Some(schema) => {
                    Content::Json(self.output_schemas.lower(schema, "Response", outputs))
                }
                None => Content::Json(json!({})),
            }
        } else if is_text(&name) {
            Content::Text
        } else {
            Content::Bytes
        }
    }
}

/// The media types of the successful responses, each once.
fn accept_header(successes: &[Success]) -> Option<String> {
    let mut seen = HashSet::new();
    let mut names = Vec::new();
    for Success { media_type, .. } in successes {
        if media_type.contains('/') && is_printable(media_type) && seen.insert(media_type) {
            names.push(media_type.as_str());
        }
    }
    (!names.is_empty()).then(|| names.join(", "))
}
