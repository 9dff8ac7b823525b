//! Reading lowered schemas: JSON Schema 2020-12 with `anyOf` for every union and references only to `#/$defs/NAME`.

mod branches;
mod flatten;
pub(crate) mod format;
pub mod pattern;
mod present;

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub(crate) use branches::Walk;
pub use branches::{all_properties, edit_objects};
pub use flatten::flatten;
pub(crate) use flatten::{flatten_within, outline};
pub use present::self_contained;

/// The name of the definition that stands for a file in a request.
pub const FILE: &str = "FileUpload";

/// Kubernetes' keyword for an input that takes either type.
pub(crate) const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
/// Azure's keyword for an enum, which lowering keeps only if the enum also takes any other text.
pub(crate) const OPEN_ENUM: &str = "x-ms-enum";

const PREFIX: &str = "#/$defs/";
/// Keywords that hold one schema.
pub(crate) const SINGLE: [&str; 10] = [
    "additionalProperties",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// Keywords that hold a list of schemas.
pub(crate) const LISTS: [&str; 3] = ["allOf", "anyOf", "prefixItems"];
/// Keywords that hold schemas by name.
pub(crate) const MAPS: [&str; 3] = ["dependentSchemas", "patternProperties", "properties"];

/// The named schemas that references point to.
pub trait Definitions {
    /// The schema of that name.
    fn definition(&self, name: &str) -> Option<&Value>;
}

impl Definitions for BTreeMap<String, Value> {
    fn definition(&self, name: &str) -> Option<&Value> {
        self.get(name)
    }
}

/// A self-contained schema carries its own.
impl Definitions for Value {
    fn definition(&self, name: &str) -> Option<&Value> {
        self.get("$defs")?.get(name)
    }
}

/// A reference to the named definition.
pub fn reference(name: &str) -> Value {
    json!({ "$ref": format!("{PREFIX}{name}") })
}

/// The name that this schema refers to.
pub fn target(schema: &Value) -> Option<&str> {
    schema.get("$ref")?.as_str()?.strip_prefix(PREFIX)
}

/// The names in `type`.
pub fn types(schema: &Value) -> Vec<&str> {
    match schema.get("type") {
        Some(Value::String(name)) => vec![name],
        Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    }
}

/// The value of `type` for these names.
pub(crate) fn type_keyword(names: &[&str]) -> Value {
    match names {
        [name] => json!(name),
        _ => json!(names),
    }
}

/// The names in `type`; without any, those that the other keywords imply.
pub fn implied_types(schema: &Value) -> Vec<&str> {
    let mut names = types(schema);
    if !names.is_empty() {
        return names;
    }
    let has = |keywords: &[&str]| keywords.iter().any(|keyword| schema.get(keyword).is_some());
    if let Some(values) = choices(schema) {
        for name in values.iter().map(type_of) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names.sort_unstable();
    } else if has(&["properties", "additionalProperties", "patternProperties"]) {
        names.push("object");
    } else if has(&["items", "prefixItems"]) {
        names.push("array");
    }
    names
}

/// Whether the schema has `items` and does not say that it is an array. Some documents mean a list by that, and others,
/// such as Slack's, a single value. Its generated type is a list, which also reads a single value.
pub fn is_bare_list(schema: &Value) -> bool {
    schema.get("items").is_some_and(Value::is_object)
        && ["type", "anyOf", "allOf", "$ref"]
            .iter()
            .all(|key| schema.get(key).is_none())
}

/// The values of `const` or `enum`.
pub fn choices(schema: &Value) -> Option<&[Value]> {
    if let Some(only) = schema.get("const") {
        return Some(std::slice::from_ref(only));
    }
    schema.get("enum")?.as_array().map(Vec::as_slice)
}

/// Whether `required` lists the name.
pub fn requires(schema: &Value, name: &str) -> bool {
    schema
        .get("required")
        .and_then(Value::as_array)
        .is_some_and(|names| names.iter().any(|each| each == name))
}

/// The narrowest JSON Schema type of a value.
pub fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.as_f64().is_some_and(|float| float.fract() == 0.0) => {
            "integer"
        }
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// Whether a value of type `name` is among `types`. No types at all take everything.
pub fn admits(types: &[&str], name: &str) -> bool {
    types.is_empty() || types.contains(&name) || (name == "integer" && types.contains(&"number"))
}

/// Calls `visit` on the schemas directly inside this one.
pub fn children<'a>(schema: &'a Value, visit: &mut dyn FnMut(&'a Value)) {
    let Value::Object(keywords) = schema else {
        return;
    };
    for (keyword, value) in keywords {
        let keyword = keyword.as_str();
        match value {
            Value::Array(items) if LISTS.contains(&keyword) => {
                for item in items {
                    visit(item);
                }
            }
            Value::Object(map) if MAPS.contains(&keyword) => {
                for member in map.values() {
                    visit(member);
                }
            }
            Value::Object(_) if SINGLE.contains(&keyword) => visit(value),
            _ => {}
        }
    }
}

/// Calls `edit` on every schema inside this one, then on the schema itself.
pub fn edit_all(schema: &mut Value, edit: &mut dyn FnMut(&mut Value)) {
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        let keyword = keyword.as_str();
        match value {
            Value::Array(items) if LISTS.contains(&keyword) => {
                for item in items {
                    edit_all(item, edit);
                }
            }
            Value::Object(map) if MAPS.contains(&keyword) => {
                for member in map.values_mut() {
                    edit_all(member, edit);
                }
            }
            Value::Object(_) if SINGLE.contains(&keyword) => edit_all(value, edit),
            _ => {}
        }
    }
    edit(schema);
}

/// Collects the names that this schema and those inside it refer to.
pub fn references<'a>(schema: &'a Value, found: &mut Vec<&'a str>) {
    found.extend(target(schema));
    children(schema, &mut |child| references(child, found));
}
