//! What a type does not say, and a valid call depends on.

use serde_json::Value;
use toolwire_spec::json::{Members, excerpt};
use toolwire_spec::schema::implied_types;

const BOUNDS: [&str; 12] = [
    "format",
    "pattern",
    "minimum",
    "exclusiveMinimum",
    "maximum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
];

/// The comment after a type, with `words` characters of its description. It is empty if there is nothing to say.
pub(super) fn comment(schema: &Value, words: usize) -> String {
    let mut notes = Vec::new();
    if let Some(description) = schema.text("description")
        && words > 0
    {
        // The description of an XML body is all that tells its elements.
        let is_xml = schema
            .text("contentMediaType")
            .is_some_and(|name| name.ends_with("xml"));
        notes.push(excerpt(
            description,
            if is_xml { 12 * words } else { words },
        ));
    }
    let is_short = words == 0;
    add_bounds(schema, "", is_short, &mut notes);
    let branches: Vec<&Value> = schema
        .list("anyOf")
        .iter()
        .filter(|branch| implied_types(branch) != ["null"])
        .collect();
    if let [only] = branches[..] {
        add_bounds(only, "", is_short, &mut notes);
    }
    add_bounds(&schema["items"], "each ", is_short, &mut notes);
    if notes.is_empty() {
        return String::new();
    }
    format!(" /* {} */", notes.join("; ").replace("*/", "*\\/"))
}

fn add_bounds(schema: &Value, whose: &str, is_short: bool, notes: &mut Vec<String>) {
    if implied_types(schema).contains(&"integer") {
        notes.push(format!("{whose}integer"));
    }
    for key in BOUNDS.into_iter().chain(["default"]) {
        let Some(value) = schema.get(key) else {
            continue;
        };
        if is_short && !matters(key, value) {
            continue;
        }
        match value {
            Value::String(text) => notes.push(format!("{whose}{key}: {text}")),
            other => notes.push(format!("{whose}{key}: {other}")),
        }
    }
}

/// Whether a sensible value could break the bound.
fn matters(key: &str, value: &Value) -> bool {
    match key {
        "default" => false,
        "maxLength" => value.as_u64() < Some(500),
        "format" => !value.as_str().is_some_and(|name| name.starts_with("int")),
        _ => true,
    }
}
