//! The keywords of a schema that hold data rather than other schemas. A bad one is dropped, with a warning.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use crate::json::Members;
use crate::references::Flaws;
use crate::schema::format::Format;
use crate::schema::{INT_OR_STRING, OPEN_ENUM, admits, pattern, type_keyword, type_of};

type Object = Map<String, Value>;

const TYPES: [&str; 7] = [
    "array", "boolean", "integer", "null", "number", "object", "string",
];

/// Copies one such keyword if it is sound. Keywords that mean nothing to a tool are passed over.
pub(super) fn copy(keyword: &str, value: &Value, out: &mut Object, flaws: &Flaws) {
    let (is_sound, expected) = match keyword {
        "description" | "title" | "format" | "contentMediaType" | "contentEncoding" => {
            (value.is_string(), "text")
        }
        "deprecated" | "uniqueItems" => (value.is_boolean(), "true or false"),
        "minimum" | "maximum" => (value.is_number(), "a number"),
        // `settle` reads the boolean form of older drafts.
        "exclusiveMinimum" | "exclusiveMaximum" if value.is_boolean() => return,
        "exclusiveMinimum" | "exclusiveMaximum" => (value.is_number(), "a number"),
        "multipleOf" => (
            value.as_f64().is_some_and(|step| step > 0.0),
            "a number above zero",
        ),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties"
        | "minContains" | "maxContains" => (value.is_u64(), "a whole number"),
        "pattern" => return copy_pattern(value, out, flaws),
        "dependentRequired" => (
            value
                .as_object()
                .is_some_and(|map| map.values().all(is_name_list)),
            "lists of names",
        ),
        "const" => (true, "any value"),
        "$dynamicRef" | "$recursiveRef" | "additionalItems" if value != true => {
            return flaws.note(value, format!("`{keyword}` is dropped: it is not checked"));
        }
        _ => return,
    };
    if !is_sound {
        flaws.note(
            value,
            format!("`{keyword}` is dropped: it should be {expected}"),
        );
    } else if value != "" || keyword == "const" {
        out.insert(keyword.to_owned(), value.clone());
    }
}

fn copy_pattern(value: &Value, out: &mut Object, flaws: &Flaws) {
    let Some(written) = value.as_str() else {
        return flaws.note(value, "`pattern` is dropped: it should be text");
    };
    let bare = pattern::without_slashes(written);
    if let Err(reason) = pattern::translate(&bare) {
        flaws.note(value, format!("`pattern` is dropped: {reason}"));
    } else if !bare.is_empty() {
        out.insert("pattern".to_owned(), bare.into());
    }
}

/// Copies the keywords outside JSON Schema by which a document says that an input takes more than its schema allows.
/// Widening later turns them into JSON Schema.
pub(super) fn copy_loosening(raw: &Value, out: &mut Object) {
    if raw.text("format") == Some("int-or-string") || raw.flag(INT_OR_STRING) == Some(true) {
        out.insert(INT_OR_STRING.to_owned(), true.into());
    } else if raw[OPEN_ENUM].flag("modelAsString") == Some(true) && out.contains_key("enum") {
        out.insert(OPEN_ENUM.to_owned(), json!({ "modelAsString": true }));
    }
    if raw.get("example").is_some_and(Value::is_null) || raw.list("examples").contains(&Value::Null)
    {
        out.insert("example".to_owned(), Value::Null);
    }
}

/// Drops a format that is checked if one of the holder's own samples breaks it, as its server then takes other texts.
pub(crate) fn drop_broken_format(holder: &Value, out: &mut Object) {
    let Some(format) = out
        .get("format")
        .and_then(Value::as_str)
        .and_then(Format::named)
    else {
        return;
    };
    let mut samples = vec![&holder["example"], &holder["x-example"], &holder["default"]];
    samples.extend(holder.list("examples"));
    samples.extend(holder.list("enum"));
    samples.extend(holder.entries("examples").map(|(_, named)| &named["value"]));
    if samples
        .into_iter()
        .filter_map(Value::as_str)
        .any(|text| !format.takes(text))
    {
        out.remove("format");
    }
}

pub(super) fn is_name_list(value: &Value) -> bool {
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
    drop_broken_format(raw, out);
    if nullable && !types.is_empty() && !types.contains(&"null") {
        types.push("null");
    }
    if let Some(listed) = raw.get("enum") {
        settle_enum(listed, &types, nullable, out, flaws);
    }
    if !types.is_empty() {
        out.insert("type".to_owned(), type_keyword(&types));
    }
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
    if let Some(default) = raw.get("default")
        && check_sample("default", default, &types, out, flaws)
    {
        out.insert("default".to_owned(), default.clone());
    }
    // An object is left out as an example: it is long, and repeats read-only and provided properties.
    if let Some(example) = raw.get("example").or(raw.list("examples").first())
        && check_sample("example", example, &types, out, flaws)
        && !example.is_object()
    {
        out.insert("examples".to_owned(), json!([example]));
    }
}

/// Whether a default or an example fits its schema's type and enum. Notes a flaw if it does not, unless it is null.
fn check_sample(
    keyword: &str,
    sample: &Value,
    types: &[&str],
    out: &Object,
    flaws: &Flaws,
) -> bool {
    let is_listed = out
        .get("enum")
        .and_then(Value::as_array)
        .is_none_or(|values| values.contains(sample));
    let fits = is_listed && admits(types, type_of(sample));
    if !fits && !sample.is_null() {
        flaws.note(
            sample,
            format!("`{keyword}` is dropped: it does not fit its own schema"),
        );
    }
    fits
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
    let mut values = Vec::new();
    for written in listed.as_array().into_iter().flatten() {
        if let Some(value) = fit(written, types)
            && seen.insert(value.to_string())
        {
            values.push(value);
        }
    }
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
    if admits(types, type_of(value)) {
        return Some(value.clone());
    }
    let converted = match value {
        Value::Number(_) | Value::Bool(_) => Value::String(value.to_string()),
        Value::String(text) => serde_json::from_str(text).ok()?,
        _ => return None,
    };
    admits(types, type_of(&converted)).then_some(converted)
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
