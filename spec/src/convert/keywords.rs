//! The keywords of a schema that hold data rather than other schemas. A bad one is dropped, with a warning.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use crate::json::Members;
use crate::references::Flaws;
use crate::schema::{admits, pattern, type_of};

type Object = Map<String, Value>;

const TYPES: [&str; 7] = [
    "array", "boolean", "integer", "null", "number", "object", "string",
];

/// Copies one such keyword if it is sound. Keywords that mean nothing to a tool are passed over.
pub(super) fn copy(keyword: &str, value: &Value, out: &mut Object, flaws: &Flaws) {
    let (sound, expected) = match keyword {
        "description" | "title" | "format" | "contentMediaType" | "contentEncoding" => {
            (value.is_string(), "text")
        }
        "deprecated" | "uniqueItems" => (value.is_boolean(), "true or false"),
        "minimum" | "maximum" => (value.is_number(), "a number"),
        "exclusiveMinimum" | "exclusiveMaximum" if value.is_boolean() => return,
        "exclusiveMinimum" | "exclusiveMaximum" => (value.is_number(), "a number"),
        "multipleOf" => (
            value.as_f64().is_some_and(|step| step > 0.0),
            "a number above zero",
        ),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties"
        | "minContains" | "maxContains" => (value.is_u64(), "a whole number"),
        "pattern" => {
            match value
                .as_str()
                .map(pattern::without_slashes)
                .map(|bare| pattern::translate(&bare).map(|_| bare))
            {
                Some(Err(reason)) => {
                    return flaws.note(value, format!("`pattern` is dropped: {reason}"));
                }
                Some(Ok(bare)) if *value != *bare => {
                    return drop(out.insert(keyword.to_owned(), bare.into()));
                }
                other => (other.is_some(), "text"),
            }
        }
        "dependentRequired" => (
            value
                .as_object()
                .is_some_and(|map| map.values().all(is_name_list)),
            "lists of names",
        ),
        "const" => (true, ""),
        _ => return,
    };
    if !sound {
        flaws.note(
            value,
            format!("`{keyword}` is dropped: it should be {expected}"),
        );
    } else if value != "" || keyword == "const" {
        out.insert(keyword.to_owned(), value.clone());
    }
}

fn is_name_list(value: &Value) -> bool {
    let mut seen = HashSet::new();
    value.as_array().is_some_and(|names| {
        names
            .iter()
            .all(|name| name.as_str().is_some_and(|name| seen.insert(name)))
    })
}

/// Writes `type`, `enum`, the samples and the exclusive bounds, which depend on one another and on `nullable`.
pub(super) fn settle(raw: &Value, nullable: bool, out: &mut Object, flaws: &Flaws) {
    let mut types = declared_types(raw, out, flaws);
    if nullable && !types.is_empty() && !types.contains(&"null") {
        types.push("null");
    }
    if let Some(listed) = raw.get("enum") {
        settle_enum(listed, &types, nullable, out, flaws);
    }
    match types[..] {
        [] => None,
        [name] => out.insert("type".to_owned(), name.into()),
        _ => out.insert("type".to_owned(), types.clone().into()),
    };
    for (exclusive, bound) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        if raw.get(exclusive) == Some(&Value::Bool(true))
            && let Some(limit) = out.remove(bound)
        {
            out.insert(exclusive.to_owned(), limit);
        }
    }
    let samples = [
        ("default", raw.get("default")),
        (
            "example",
            raw.get("example").or(raw.list("examples").first()),
        ),
    ];
    for (keyword, sample) in samples {
        let Some(sample) = sample else { continue };
        let listed = out
            .get("enum")
            .and_then(Value::as_array)
            .is_none_or(|values| values.contains(sample));
        if !admits(&types, type_of(sample)) || !listed {
            if !sample.is_null() {
                flaws.note(
                    sample,
                    format!("`{keyword}` is dropped: it does not fit its own schema"),
                );
            }
        } else if keyword == "default" {
            out.insert(keyword.to_owned(), sample.clone());
        } else if !sample.is_object() {
            // A whole sample object is long, and repeats read-only and provided properties.
            out.insert("examples".to_owned(), json!([sample]));
        }
    }
}

fn declared_types(raw: &Value, out: &mut Object, flaws: &Flaws) -> Vec<&'static str> {
    let Some(declared) = raw.get("type") else {
        return Vec::new();
    };
    let mut types = Vec::new();
    for name in declared
        .as_array()
        .map_or(std::slice::from_ref(declared), Vec::as_slice)
    {
        // In YAML, an unquoted `null` is not text.
        let text = if name.is_null() && declared.is_array() {
            "null"
        } else {
            name.as_str().unwrap_or_default()
        };
        let known = if text == "file" {
            out.insert("format".to_owned(), "binary".into());
            Some("string")
        } else {
            TYPES
                .into_iter()
                .find(|known| known.eq_ignore_ascii_case(text))
        };
        match known {
            Some(known) if types.contains(&known) => {}
            Some(known) => types.push(known),
            None => {
                flaws.note(
                    declared,
                    format!("`type` is dropped: {name} is not a JSON Schema type"),
                );
                return Vec::new();
            }
        }
    }
    types
}

fn settle_enum(listed: &Value, types: &[&str], nullable: bool, out: &mut Object, flaws: &Flaws) {
    let mut seen = HashSet::new();
    let fitted = listed
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|value| fit(value, types));
    let mut values: Vec<Value> = fitted
        .filter(|value| seen.insert(value.to_string()))
        .collect();
    if values.iter().all(Value::is_null) && listed != &json!([null]) {
        return flaws.note(
            listed,
            "`enum` is dropped: it lists no value of the schema's type",
        );
    }
    if nullable && !values.contains(&Value::Null) {
        values.push(Value::Null);
    }
    if !values.is_empty() {
        out.insert("enum".to_owned(), values.into());
    }
}

/// The value as the schema's type. Authors forget the quotes around `1.0` and `true`, or add them.
fn fit(value: &Value, types: &[&str]) -> Option<Value> {
    let turned = match value {
        _ if admits(types, type_of(value)) => return Some(value.clone()),
        Value::Number(_) | Value::Bool(_) => Value::String(value.to_string()),
        Value::String(text) => serde_json::from_str(text).ok()?,
        _ => return None,
    };
    admits(types, type_of(&turned)).then_some(turned)
}

/// Lets a schema that has no `type` of its own to extend take null as well.
pub(super) fn or_null(mut schema: Object) -> Object {
    let only_null = json!({ "type": "null" });
    if !schema.contains_key("$ref")
        && !schema.contains_key("allOf")
        && !schema.contains_key("const")
    {
        if let Some(Value::Array(branches)) = schema.get_mut("anyOf")
            && !branches.contains(&only_null)
        {
            branches.push(only_null);
        }
        return schema;
    }
    let mut outer: Object = ["description", "default"]
        .iter()
        .filter_map(|key| schema.remove_entry(*key))
        .collect();
    outer.insert("anyOf".to_owned(), json!([schema, only_null]));
    outer
}
