//! Mends the two slips that models make most.

use serde_json::Value;
use toolwire_spec::json::Members;
use toolwire_spec::schema::{Definitions, admits, all_properties, edit_objects, implied_types, requires};

/// Drops a null for an optional input that takes none, and decodes an object or array that came as JSON text.
pub(super) fn repair(input: &mut Value, schema: &Value, definitions: &dyn Definitions) {
    if let Value::Object(inputs) = input {
        let is_needless = |name: &str| {
            let declared = schema["properties"].get(name).filter(|_| !requires(schema, name));
            declared.is_some_and(|declared| !takes(&alternatives(declared, definitions), "null"))
        };
        inputs.retain(|name, value| !value.is_null() || !is_needless(name));
    }
    decode(input, schema, definitions);
}

fn decode(value: &mut Value, schema: &Value, definitions: &dyn Definitions) {
    match value {
        Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
            if !takes(&alternatives(schema, definitions), "string")
                && let Ok(decoded) = serde_json::from_str(text)
            {
                *value = decoded;
            }
        }
        Value::Object(members) => {
            let properties = all_properties(schema, definitions);
            for (name, member) in members {
                let declared = properties.iter().filter(|(known, _)| known == name).map(|(_, schema)| schema.clone());
                decode_any(member, declared.collect(), definitions);
            }
        }
        Value::Array(items) => {
            let declared: Vec<Value> =
                alternatives(schema, definitions).iter().filter_map(|each| each.get("items")).cloned().collect();
            items.iter_mut().for_each(|item| decode_any(item, declared.clone(), definitions));
        }
        _ => {}
    }
}

fn decode_any(value: &mut Value, schemas: Vec<Value>, definitions: &dyn Definitions) {
    if !schemas.is_empty() {
        decode(value, &serde_json::json!({ "anyOf": schemas }), definitions);
    }
}

/// The branches of a union that are not unions themselves.
fn alternatives(schema: &Value, definitions: &dyn Definitions) -> Vec<Value> {
    let mut found = Vec::new();
    edit_objects(&mut schema.clone(), definitions, &mut |branch| found.push(Value::Object(branch.clone())));
    // A branch that only requires properties is about objects, though it would let any other value pass.
    let says_nothing = |branch: &Value| branch.list("anyOf").is_empty() && branch.get("required").is_none();
    found.retain(|branch| says_nothing(branch) || !implied_types(branch).is_empty());
    found
}

fn takes(alternatives: &[Value], name: &str) -> bool {
    alternatives.iter().any(|alternative| admits(&implied_types(alternative), name))
}
