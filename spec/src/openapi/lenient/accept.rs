//! Which type of response is asked for.

use serde_json::Value;

use super::Draft;
use crate::definition::{ACCEPT, AutoFilled, Location, Parameter, essence, is_json};
use crate::json::Members;
use crate::openapi::body::is_printable;
use crate::openapi::parameters::styled;
use crate::openapi::{Operation, Reader};

const MOST_TYPES: usize = 16;

impl<'a> Reader<'a> {
    /// Sends what a declared `Accept` header says, and lets the caller ask for any other type that is offered.
    pub(super) fn offer_other_responses(&mut self, draft: &mut Draft<'_, 'a>) {
        let header = draft
            .declared
            .iter()
            .find(|each| each.place == "header" && each.name.eq_ignore_ascii_case(ACCEPT));
        let raw = header.map_or(&Value::Null, |header| header.raw);
        let schema = raw
            .get("schema")
            .and_then(|schema| self.scope.follow(schema).ok())
            .unwrap_or(raw);
        let listed: Vec<&str> = self
            .list(schema, "enum")
            .iter()
            .filter_map(Value::as_str)
            .collect();
        if let Some(name) = declared_type(raw, schema, &listed, draft.plan.accept.as_deref()) {
            draft.plan.accept = Some(name);
        }

        let names = self.response_types(draft.operation, listed);
        let usual: Vec<&str> = draft
            .plan
            .accept
            .as_deref()
            .unwrap_or_default()
            .split(", ")
            .collect();
        let others: Vec<&str> = names
            .iter()
            .copied()
            .filter(|name| !usual.contains(name))
            .collect();
        if others.is_empty() || draft.schema["properties"].get(ACCEPT).is_some() {
            return;
        }
        if others
            .iter()
            .all(|name| is_same_data_as_json(&essence(name)))
        {
            draft
                .plan
                .auto_filled
                .push((vec![ACCEPT.to_owned()], AutoFilled::Rare));
        }
        draft.alternatives.response_types = names.into_iter().map(str::to_owned).collect();
        let encoding = styled(&Value::Null, Location::Header);
        draft
            .plan
            .parameters
            .push(Parameter::new(ACCEPT, Location::Header, encoding));
    }

    /// The types of the successful responses, those `listed` for the header, and those that the description quotes.
    fn response_types(&self, operation: &Operation<'a>, listed: Vec<&'a str>) -> Vec<&'a str> {
        let mut mentioned = Vec::new();
        for (code, response) in self.entries(operation.raw, "responses") {
            if code.starts_with('2')
                && let Ok(response) = self.scope.follow(response)
            {
                mentioned.extend(
                    self.offered(operation, response)
                        .into_iter()
                        .map(|(name, _)| name),
                );
            }
        }
        mentioned.extend(listed);
        // GitHub names its diffs only in the description.
        if let Some(text) = operation.raw.text("description")
            && self.scope.budgets.work.spend(text.len() / 16)
        {
            let quoted = text.split('`').skip(1).step_by(2);
            mentioned.extend(quoted.filter(|word| word.starts_with("application/vnd.")));
        }
        let mut names = Vec::new();
        for name in mentioned {
            if names.len() < MOST_TYPES
                && is_media_type(name)
                && !name.contains('*')
                && !names.contains(&name)
            {
                names.push(name);
            }
        }
        names
    }
}

/// The value that a declared `Accept` header should have. `usual` is what the responses would make it.
fn declared_type(
    header: &Value,
    schema: &Value,
    listed: &[&str],
    usual: Option<&str>,
) -> Option<String> {
    let is_required = header.flag("required") == Some(true);
    let mut candidates: Vec<&str> = Vec::new();
    candidates.extend(schema.text("const"));
    candidates.extend(schema.text("default"));
    candidates.extend(usual.filter(|usual| listed.contains(usual)));
    candidates.extend(
        listed
            .iter()
            .copied()
            .min_by_key(|name| !is_json(&essence(name))),
    );
    if is_required {
        candidates.extend(header.text("example").or(schema.text("example")));
    }
    let name = candidates.into_iter().find(|name| is_media_type(name))?;
    // An optional header's default only says what the server sends unasked. The types expect JSON, so ask for that.
    if !is_required && usual.is_some() && !is_json(&essence(name)) {
        return None;
    }
    Some(name.to_owned())
}

fn is_same_data_as_json(essence: &str) -> bool {
    is_json(essence)
        || essence.ends_with("xml")
        || ["text/plain", "text/javascript"].contains(&essence)
}

fn is_media_type(name: &str) -> bool {
    name.contains('/') && name.len() <= 200 && is_printable(name)
}
