//! Path values that span segments, and so keep their slashes.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::Draft;
use crate::definition::{Location, Parameter, Piece, pieces};
use crate::json::Members;
use crate::openapi::Reader;
use crate::schema::implied_types;
use crate::schema::pattern::demands_slash;

/// A placeholder that has an operator or a shape beside its name.
#[derive(Debug, PartialEq)]
pub(in crate::openapi) struct Placeholder<'a> {
    pub name: &'a str,
    spans: bool,
}

impl<'a> Placeholder<'a> {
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
    pub(super) fn find_multi_segment_values(&mut self, draft: &mut Draft<'_, 'a>) {
        let in_path = draft.declared.iter().filter(|each| each.place == "path");
        let declared: HashMap<&str, &'a Value> =
            in_path.map(|each| (each.name, each.raw)).collect();
        let after_version = placeholders_after_version(draft.operation.path);
        let is_googles = self.is_googles(draft.plan.server.as_deref());
        let has_allow_reserved = self
            .scope
            .root
            .text("openapi")
            .is_some_and(|version| version >= "3.2");

        for parameter in &mut draft.plan.parameters {
            if parameter.location != Location::Path {
                continue;
            }
            let text = parameter.name.clone();
            let mut raw = declared.get(text.as_str()).copied();
            let mut has_operator = false;
            if let Some(placeholder) = Placeholder::read(&text) {
                has_operator = placeholder.spans;
                if raw.is_none() {
                    raw = declared.get(placeholder.name).copied();
                    self.use_plain_name(parameter, placeholder.name, raw, draft.schema);
                }
            }
            let raw = raw.unwrap_or(&Value::Null);
            parameter.encoding.allow_reserved =
                has_allow_reserved && raw.flag("allowReserved") == Some(true);
            if let Some(stated) = self.stated_spanning(raw) {
                parameter.spans = stated;
                continue;
            }
            let flat = self.flat(&draft.schema["properties"][&parameter.input]);
            // AWS wants the slashes of an ARN encoded.
            let needs_slash = flat
                .text("pattern")
                .is_some_and(|pattern| !pattern.contains("arn") && demands_slash(pattern));
            // Being Google's and following the version are two signs. With only one, the description decides.
            let is_resource_name = match (is_googles, after_version.contains(text.as_str())) {
                (true, true) => true,
                (false, false) => false,
                _ => raw.text("description").is_some_and(shows_resource_name),
            };
            parameter.spans = has_operator
                || parameter.encoding.allow_reserved
                || needs_slash
                || is_resource_name;
        }
    }

    /// Makes `name` the input of a placeholder such as `{+name}`, with the schema of the parameter of that name.
    fn use_plain_name(
        &mut self,
        parameter: &mut Parameter,
        name: &str,
        raw: Option<&'a Value>,
        inputs: &mut Value,
    ) {
        if let Some(raw) = raw {
            let (schema, _) = self.value_of(raw, name, Location::Path);
            let schema = self.described(schema, raw);
            // Whatever the document says, a value of several segments is text.
            if implied_types(&self.flat(&schema)) == ["string"] {
                inputs["properties"][&parameter.input] = schema;
            }
        }
        if parameter.input == parameter.name && inputs["properties"].get(name).is_none() {
            rename(inputs, &parameter.input, name);
            parameter.input = name.to_owned();
        }
    }

    /// What an extension says. A value that is no boolean counts as `false`, as encoding the slashes is the safe side.
    fn stated_spanning(&self, raw: &Value) -> Option<bool> {
        for key in ["x-multi-segment", "x-ms-skip-url-encoding"] {
            let Some(holder) = [raw, &raw["schema"]]
                .into_iter()
                .find(|holder| holder.get(key).is_some())
            else {
                continue;
            };
            let stated = holder.flag(key);
            if stated.is_none() {
                self.flaws.note(
                    &holder[key],
                    format!("`{key}` is read as false: it should be true or false"),
                );
            }
            return Some(stated.unwrap_or(false));
        }
        None
    }

    /// Google's APIs name a resource by its whole path, and converted documents have lost the mark that says so.
    fn is_googles(&self, server: Option<&str>) -> bool {
        let host = server.and_then(|server| server.split('/').nth(2));
        host.is_some_and(|host| host.ends_with(".googleapis.com"))
            || self.scope.root["info"].text("x-providerName") == Some("googleapis.com")
    }
}

fn rename(schema: &mut Value, from: &str, to: &str) {
    if let Value::Object(properties) = &mut schema["properties"]
        && let Some(property) = properties.remove(from)
    {
        properties.insert(to.to_owned(), property);
        properties.sort_keys();
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        for name in required {
            if name == from {
                *name = to.into();
            }
        }
    }
}

fn placeholders_after_version(path: &str) -> HashSet<&str> {
    let mut names = HashSet::new();
    for pair in pieces(path).windows(2) {
        if let [Piece::Literal(before), Piece::Placeholder(name)] = *pair
            && ends_in_version(before)
        {
            names.insert(name);
        }
    }
    names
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
    // This is in "encode", "Encoded" and "encoding".
    start.split_whitespace().any(is_form) && !start.contains("ncod")
}
