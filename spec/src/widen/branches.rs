//! Makes one schema take more.

use serde_json::{Map, Value, json};

use crate::json::Members;
use crate::schema::{type_keyword, types};

/// With one of these a schema can refuse a value of its own type, so naming a further type is not enough.
const NARROWING: [&str; 6] = ["$ref", "allOf", "anyOf", "const", "enum", "not"];
/// These describe the value whichever branch it fits, so they stay outside a union.
const ANNOTATIONS: [&str; 3] = ["default", "deprecated", "description"];

/// Lets the schema also take any value of these types.
pub(super) fn add_types(schema: &mut Value, further: &[&str]) {
    if NARROWING
        .iter()
        .any(|keyword| schema.get(keyword).is_some())
    {
        let branch = json!({ "type": type_keyword(further) });
        if schema.get("type").is_some() || !schema.list("anyOf").contains(&branch) {
            add_branch(schema, branch);
        }
        return;
    }
    let mut names = types(schema);
    if names.is_empty() {
        return;
    }
    for name in further {
        if !names.contains(name) {
            names.push(name);
        }
    }
    schema["type"] = type_keyword(&names);
}

/// Lets the schema also take what `branch` does.
pub(super) fn add_branch(schema: &mut Value, branch: Value) {
    let Value::Object(keywords) = schema else {
        return;
    };
    let mut outer: Map<_, _> = ANNOTATIONS
        .iter()
        .filter_map(|key| keywords.remove_entry(*key))
        .collect();
    let mut branches = match keywords.get("anyOf") {
        Some(Value::Array(branches)) if keywords.len() == 1 => branches.clone(),
        _ => vec![std::mem::take(keywords).into()],
    };
    branches.push(branch);
    outer.insert("anyOf".to_owned(), branches.into());
    *schema = outer.into();
    schema.sort_all_objects();
}
