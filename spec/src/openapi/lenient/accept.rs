//! Which type of response is asked for.

use serde_json::{Value, json};

use super::Draft;
use crate::definition::{AutoFilled, Location, Parameter, essence, is_json};
use crate::json::Members;
use crate::openapi::Reader;
use crate::openapi::parameters::styled;

const ACCEPT: &str = "Accept";
const MOST_TYPES: usize = 16;

impl<'a> Reader<'a> {
    /// Sends what a declared `Accept` header says, and lets the caller ask for any other type that is offered.
    pub(super) fn offer_other_replies(&mut self, draft: &mut Draft<'_, 'a>) {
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
        let usual = draft.plan.accept.clone();
        let usual = usual.as_deref();
        let declared = [schema.text("const"), schema.text("default")]
            .into_iter()
            .flatten()
            .chain(usual.filter(|usual| listed.contains(usual)));
        let declared = declared.chain(
            listed
                .iter()
                .copied()
                .min_by_key(|name| !is_json(&essence(name))),
        );
        let is_required = raw.flag("required") == Some(true);
        let example = raw
            .text("example")
            .or(schema.text("example"))
            .filter(|_| is_required);
        // An optional default of another kind is what the server sends if it is not asked, and not what the types expect.
        let fits = |name: &&str| is_required || usual.is_none() || is_json(&essence(name));
        if let Some(name) = declared
            .chain(example)
            .find(|name| is_media_type(name))
            .filter(fits)
        {
            draft.plan.accept = Some(name.to_owned());
        }

        let responses = self
            .entries(draft.operation.raw, "responses")
            .filter(|(code, _)| code.starts_with('2'));
        let offered = responses.filter_map(|(_, response)| self.scope.follow(response).ok());
        let offered: Vec<&str> = offered
            .flat_map(|response| self.offered(draft.operation, response))
            .map(|(name, _)| name)
            .collect();
        // GitHub names its diffs only in the description.
        let text = draft
            .operation
            .raw
            .text("description")
            .filter(|text| self.scope.budgets.work.spend(text.len() / 16));
        let quoted = text
            .unwrap_or_default()
            .split('`')
            .skip(1)
            .step_by(2)
            .filter(|word| word.starts_with("application/vnd."));
        let mut names: Vec<&str> = Vec::new();
        for name in offered
            .into_iter()
            .chain(listed)
            .chain(quoted)
            .filter(|name| is_media_type(name) && !name.contains('*'))
        {
            if names.len() < MOST_TYPES && !names.contains(&name) {
                names.push(name);
            }
        }
        let is_other = |name: &&&str| {
            draft
                .plan
                .accept
                .as_deref()
                .is_none_or(|usual| !usual.split(", ").any(|each| each == **name))
        };
        if !names.iter().any(|name| is_other(&name))
            || draft.schema["properties"].get(ACCEPT).is_some()
        {
            return;
        }
        let is_same_data = |name: &str| {
            is_json(name)
                || name.ends_with("xml")
                || ["text/plain", "text/javascript"].contains(&name)
        };
        if names
            .iter()
            .filter(is_other)
            .all(|name| is_same_data(&essence(name)))
        {
            draft
                .plan
                .auto_filled
                .push((vec![ACCEPT.to_owned()], AutoFilled::Rare));
        }
        draft.schema["properties"][ACCEPT] =
            json!({ "description": "The type of the response.", "enum": names, "type": "string" });
        draft.schema["properties"]
            .as_object_mut()
            .into_iter()
            .for_each(serde_json::Map::sort_keys);
        draft.plan.parameters.push(Parameter::new(
            ACCEPT,
            Location::Header,
            styled(&Value::Null, Location::Header),
        ));
    }
}

fn is_media_type(name: &str) -> bool {
    name.contains('/')
        && name.len() <= 200
        && name.bytes().all(|byte| (b' '..=b'~').contains(&byte))
}
