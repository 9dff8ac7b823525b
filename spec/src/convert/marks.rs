//! Where a document means more than its schema says.
//!
//! Generated types follow the schema as it is written, and may never change. So lowering only marks such a place, and
//! the marks are applied once the types have their copy.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::json::Members;
use crate::lower::{Tool, Written};
use crate::schema::{edit_all, types};

/// Holds the types of which the schema also takes any value.
const ALSO: &str = "x-also";
/// Holds a discriminator's property, and the tags of the subtypes that could not be found.
const TAGS: &str = "x-tags";

/// Marks what the keywords of this raw schema say beside JSON Schema's.
pub(super) fn note(raw: &Value, out: &mut Map<String, Value>) {
    let mut also = Vec::new();
    if raw.text("format") == Some("int-or-string")
        || raw.flag("x-kubernetes-int-or-string") == Some(true)
    {
        also.extend(["integer", "string"]);
    } else if raw["x-ms-enum"].flag("modelAsString") == Some(true) && out.contains_key("enum") {
        also.push("string");
    }
    if raw.get("example").is_some_and(Value::is_null) || raw.list("examples").contains(&Value::Null)
    {
        also.push("null");
    }
    if !also.is_empty() {
        out.insert(ALSO.to_owned(), also.into());
    }
}

/// Marks a union with tags that the model should know of.
pub(super) fn note_tags(property: &str, tags: &[&str], out: &mut Map<String, Value>) {
    out.insert(
        TAGS.to_owned(),
        json!({ property: { "anyOf": [{ "enum": tags }, { "type": "string" }] } }),
    );
}

/// Whether the schema takes values that it does not list.
#[cfg(feature = "openapi")]
pub(crate) fn is_widened(schema: &Value) -> bool {
    schema.list(ALSO).iter().any(|name| name != "null")
}

/// A copy of the input schemas without any mark.
pub(crate) fn written(tools: &[Tool], definitions: &BTreeMap<String, Value>) -> Written {
    let unmarked = |schema: &Value| {
        let mut schema = schema.clone();
        edit_all(&mut schema, &mut |each| drop(take(each)));
        schema
    };
    let tools = tools
        .iter()
        .map(|tool| unmarked(&tool.definition.schema))
        .collect();
    (
        tools,
        definitions
            .iter()
            .map(|(name, schema)| (name.clone(), unmarked(schema)))
            .collect(),
    )
}

/// Calls `edit` on every input schema, at any depth.
pub(crate) fn edit_inputs(
    tools: &mut [Tool],
    definitions: &mut BTreeMap<String, Value>,
    mut edit: impl FnMut(&mut Value),
) {
    let roots = tools.iter_mut().map(|tool| &mut tool.definition.schema);
    roots
        .chain(definitions.values_mut())
        .for_each(|schema| edit_all(schema, &mut edit));
}

/// Makes the schema say what its marks do.
pub(crate) fn apply(schema: &mut Value) {
    let [also, tags] = take(schema);
    if let Some(tags) = tags.filter(|_| schema.get("properties").is_none()) {
        schema["properties"] = tags;
    }
    if let Some(Value::Array(also)) = also {
        widen(
            schema,
            &also.iter().filter_map(Value::as_str).collect::<Vec<_>>(),
        );
    }
}

fn take(schema: &mut Value) -> [Option<Value>; 2] {
    [ALSO, TAGS].map(|mark| schema.as_object_mut()?.remove(mark))
}

/// Lets the schema also take any value of these types.
pub(crate) fn widen(schema: &mut Value, further: &[&str]) {
    let one_or_list = |names: &[&str]| {
        if let [name] = names {
            json!(name)
        } else {
            json!(names)
        }
    };
    let (mut names, has) = (types(schema), |keyword: &str| schema.get(keyword).is_some());
    if ["$ref", "allOf", "anyOf", "const", "enum", "not"]
        .into_iter()
        .any(has)
    {
        let branch = json!({ "type": one_or_list(further) });
        if !schema.list("anyOf").contains(&branch) || has("type") {
            add_branch(schema, branch);
        }
    } else if !names.is_empty() {
        let missing: Vec<&str> = further
            .iter()
            .copied()
            .filter(|name| !names.contains(name))
            .collect();
        names.extend(missing);
        schema["type"] = one_or_list(&names);
    }
}

/// Lets the schema also take what `branch` does.
pub(crate) fn add_branch(schema: &mut Value, branch: Value) {
    let Value::Object(keywords) = schema else {
        return;
    };
    let annotations = ["default", "deprecated", "description"];
    let mut outer: Map<_, _> = annotations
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
