//! Drafts labels from a tool's schemas, for the author to confirm.

use serde_json::Value;

use super::{members, result_schemas};
use crate::definition::{BODY, Effect, Labels};
use crate::fields::{Role, is_wrapper, words};
use crate::json::Members;
use crate::lower::{Lowered, Tool};
use crate::schema::{Definitions, choices, flatten, implied_types};

const TEXT_WORDS: [&str; 11] = [
    "body",
    "text",
    "content",
    "description",
    "message",
    "title",
    "subject",
    "comment",
    "note",
    "notes",
    "summary",
];
const MOST_DRAFTED: usize = 40;

/// Ids, enums, numbers and times as trusted, and long text as content.
pub fn draft(tool: &Tool, lowered: &Lowered) -> Labels {
    let mut labels = Labels::default();
    if tool.definition.effect() != Effect::Read {
        let inputs = fields(&tool.definition.schema, &lowered.input_schemas, |name| {
            name == BODY
        });
        for (path, name, schema) in inputs {
            if is_long_text(&name, &schema) {
                labels.content.push(path);
            }
        }
    }
    for schema in result_schemas(tool) {
        for (path, name, schema) in fields(schema, &lowered.output_schemas, is_wrapper) {
            if is_the_services_own(&name, &schema) && !labels.trusted.contains(&path) {
                labels.trusted.push(path);
            }
        }
    }
    labels.trusted.truncate(MOST_DRAFTED);
    labels
}

/// The path, name and plain schema of each member, and of each member of those that `is_entered` picks.
fn fields(
    schema: &Value,
    definitions: &dyn Definitions,
    is_entered: fn(&str) -> bool,
) -> Vec<(String, String, Value)> {
    let mut found = Vec::new();
    for (name, member) in members(schema, definitions) {
        let inner = if is_entered(&name) {
            members(&member, definitions)
        } else {
            Vec::new()
        };
        if inner.is_empty() {
            found.push((
                name.clone(),
                name.clone(),
                flatten(&member, definitions).into_owned(),
            ));
        }
        for (own, member) in inner {
            found.push((
                format!("{name}.{own}"),
                own,
                flatten(&member, definitions).into_owned(),
            ));
        }
    }
    found.dedup_by(|later, earlier| later.0 == earlier.0);
    found
}

fn is_long_text(name: &str, schema: &Value) -> bool {
    let may_be_text = implied_types(schema).contains(&"string") || schema.get("anyOf").is_some();
    let is_named_so = words(name)
        .last()
        .is_some_and(|word| TEXT_WORDS.contains(&word.as_str()));
    may_be_text && is_named_so && choices(schema).is_none() && schema.get("format").is_none()
}

fn is_the_services_own(name: &str, schema: &Value) -> bool {
    let types = implied_types(schema);
    let is_id = Role::of(name) == Role::Id && !["key", "slug"].contains(&name);
    let has_fixed_form = matches!(schema.text("format"), Some("date" | "date-time" | "uuid"));
    is_id
        || has_fixed_form
        || choices(schema).is_some()
        || types.contains(&"integer")
        || types.contains(&"number")
}
