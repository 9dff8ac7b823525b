//! Path values that span segments, and so keep their slashes.

use std::collections::HashMap;

use serde_json::Value;

use super::Draft;
use crate::definition::{Location, Piece, pieces};
use crate::json::Members;
use crate::openapi::Reader;
use crate::schema::pattern::demands_slash;

/// A placeholder that says more than its name.
#[derive(Debug, PartialEq)]
pub(in crate::openapi) struct Marked<'a> {
    pub name: &'a str,
    spans: bool,
}

impl<'a> Marked<'a> {
    /// Reads `+name`, `name+`, `*name`, `name*` and `name=shelves/*`.
    pub fn read(text: &'a str) -> Option<Self> {
        let (name, spans) = match text.split_once('=') {
            Some((name, shape)) => (name, shape.contains('/') || shape.contains("**")),
            None => (text.trim_matches(['+', '*']), true),
        };
        (!name.is_empty() && name.len() < text.len()).then_some(Self { name, spans })
    }
}

impl<'a> Reader<'a> {
    pub(super) fn mark_segments(&mut self, draft: &mut Draft<'_, 'a>) {
        let in_path = draft.declared.iter().filter(|each| each.place == "path");
        let declared: HashMap<&str, &'a Value> =
            in_path.map(|each| (each.name, each.raw)).collect();
        let path = draft.operation.path;
        let pieces = pieces(path);
        let before = |pair: &[Piece<'a>]| match *pair {
            [Piece::Literal(before), Piece::Placeholder(name)] => Some((name, before)),
            _ => None,
        };
        let before: HashMap<&str, &str> = pieces.windows(2).filter_map(before).collect();
        let is_googles = self.is_googles(draft.plan.server.as_deref());
        let has_reserved = self
            .scope
            .root
            .text("openapi")
            .is_some_and(|version| version >= "3.2");

        for parameter in draft
            .plan
            .parameters
            .iter_mut()
            .filter(|each| each.location == Location::Path)
        {
            let (text, marked) = (parameter.name.clone(), Marked::read(&parameter.name));
            let (mut spans, mut raw) = (
                marked.as_ref().is_some_and(|it| it.spans),
                declared.get(text.as_str()).copied(),
            );
            if let (Some(name), None) = (marked.map(|marked| marked.name.to_owned()), raw) {
                raw = declared.get(name.as_str()).copied();
                if let Some(raw) = raw {
                    let (schema, _) = self.value_of(raw, &name, Location::Path);
                    let schema = self.described(schema, raw);
                    // The placeholder has always taken text, which generated types send.
                    if crate::schema::implied_types(&self.flat(&schema)) == ["string"] {
                        draft.schema["properties"][&parameter.input] = schema;
                    }
                }
                if parameter.input == text && draft.schema["properties"].get(&name).is_none() {
                    rename(draft.schema, &text, &name);
                    parameter.input = name;
                }
            }
            let (raw, flat) = (
                raw.unwrap_or(&Value::Null),
                self.flat(&draft.schema["properties"][&parameter.input]),
            );
            parameter.encoding.allow_reserved =
                has_reserved && raw.flag("allowReserved") == Some(true);
            let stated = ["x-multi-segment", "x-ms-skip-url-encoding"]
                .iter()
                .find_map(|key| raw.flag(key).or(raw["schema"].flag(key)));
            // AWS wants the slashes of an ARN encoded.
            spans |= flat
                .text("pattern")
                .is_some_and(|pattern| !pattern.contains("arn") && demands_slash(pattern));
            spans |= parameter.encoding.allow_reserved;
            let follows_version = before
                .get(text.as_str())
                .is_some_and(|before| ends_in_version(before));
            spans |= match (is_googles, follows_version) {
                (true, true) => true,
                (false, false) => false,
                _ => raw.text("description").is_some_and(shows_resource_name),
            };
            parameter.spans = stated.unwrap_or(spans);
        }
    }

    /// Google's APIs name a resource by its whole path, and converted documents have lost the mark that says so.
    fn is_googles(&self, server: Option<&str>) -> bool {
        let host = server.and_then(|server| server.split('/').nth(2));
        host.is_some_and(|host| host.ends_with(".googleapis.com"))
            || self.scope.root["info"].text("x-providerName") == Some("googleapis.com")
    }
}

fn rename(schema: &mut Value, from: &str, to: &str) {
    if let Some(property) = schema["properties"]
        .as_object_mut()
        .and_then(|properties| properties.remove(from))
    {
        schema["properties"][to] = property;
        schema["properties"]
            .as_object_mut()
            .into_iter()
            .for_each(serde_json::Map::sort_keys);
    }
    let required = schema
        .get_mut("required")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten();
    required
        .filter(|name| *name == from)
        .for_each(|name| *name = to.into());
}

/// Whether the text ends in a segment such as `v1beta2/`, so that no collection's name comes before the value.
fn ends_in_version(before: &str) -> bool {
    let last = before
        .strip_suffix('/')
        .and_then(|rest| rest.rsplit('/').next())
        .unwrap_or_default();
    last.strip_prefix('v')
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// Whether the description gives a form such as `projects/*` or `projects/{project}`, and asks for no encoding.
fn shows_resource_name(description: &str) -> bool {
    let is_form = |word: &str| {
        let parts = word
            .trim_start_matches(['`', '"', '\'', '('])
            .split_once('/');
        parts.is_some_and(|(collection, rest)| {
            !collection.is_empty()
                && collection.chars().all(|c| c.is_ascii_alphabetic())
                && rest.starts_with(['*', '{', '[', '<'])
        })
    };
    let start = &description[..description.floor_char_boundary(2_000)];
    start.split_whitespace().any(is_form) && !start.contains("ncod")
}
