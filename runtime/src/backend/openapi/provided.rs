//! Refuses a provided value that a server would not read as the app gave it.

use serde_json::Value;
use toolwire_spec::definition::{BODY, Encoding, Field, Location, Plan, Style};

use toolwire_spec::inputs;

use super::style::plain;
use crate::{Error, Result};

/// `places` are those in `input` that the app filled.
pub(super) fn check(plan: &Plan, input: &Value, places: &[&[String]]) -> Result<()> {
    for place in places {
        if let Some(fault) = fault_at(plan, input, place, inputs::get(input, place)) {
            return Err(Error::configuration(format!(
                "an argument that the app has to provide {fault}"
            )));
        }
    }
    // If the app's member is written in one value with the model's, one of those could hold a delimiter, and so be read
    // as a second member of the app's name.
    for place in places {
        let depth = if is_in_form(plan, place) { 2 } else { 1 };
        if place.len() <= depth {
            continue;
        }
        let whole = &place[..depth];
        let value = without_blanks(inputs::get(input, whole));
        if fault_at(plan, input, whole, &value) == Some(DELIMITER) {
            return Err(Error::invalid(format!("`{}` {DELIMITER}", whole.join("."))));
        }
    }
    Ok(())
}

/// Whether the place is in the body or in a whole query string, whose fields are each written apart.
fn is_in_form(plan: &Plan, place: &[String]) -> bool {
    let Some(holder) = place.first() else {
        return false;
    };
    holder == BODY
        || plan.parameters.iter().any(|parameter| {
            parameter.input == *holder && parameter.location == Location::QueryString
        })
}

const EMPTY: &str = "is an empty list or object, so nothing would be sent for it";
const DELIMITER: &str =
    "has an item that holds its style's delimiter, so the server would read other items";

/// What is wrong with `value` at that place of the input.
fn fault_at(plan: &Plan, input: &Value, place: &[String], value: &Value) -> Option<&'static str> {
    let (holder, within) = place.split_first()?;
    let fields = match plan
        .parameters
        .iter()
        .find(|parameter| parameter.input == *holder)
    {
        Some(parameter) if parameter.location == Location::QueryString => &parameter.fields,
        Some(parameter) => {
            let is_one_text = matches!(parameter.location, Location::Path | Location::Header);
            return style_fault(value, within.len(), parameter.encoding, is_one_text);
        }
        None => match plan.body_for(&input[BODY]) {
            Some(body) if holder == BODY && body.kind.is_form() => &body.fields,
            _ => return None,
        },
    };
    match (within, value) {
        ([], Value::Object(members)) if members.is_empty() => Some(EMPTY),
        ([], Value::Object(members)) => members
            .iter()
            .find_map(|(name, member)| form_field_fault(member, 0, fields.get(name))),
        ([], _) => None,
        ([name, deeper @ ..], _) => form_field_fault(value, deeper.len(), fields.get(name)),
    }
}

/// The value with something in place of each part for which nothing is sent.
fn without_blanks(value: &Value) -> Value {
    match value {
        Value::Array(items) => items
            .iter()
            .map(without_blanks)
            .chain([true.into()])
            .collect(),
        Value::Object(members) if !members.is_empty() => Value::Object(
            members
                .iter()
                .map(|(key, member)| (key.clone(), without_blanks(member)))
                .collect(),
        ),
        Value::Object(_) | Value::Null => true.into(),
        scalar => scalar.clone(),
    }
}

/// A field without a style is sent once for each item, and anything deeper as JSON.
fn form_field_fault(value: &Value, depth: usize, field: Option<&Field>) -> Option<&'static str> {
    if let Some(encoding) = field.and_then(|field| field.encoding) {
        return style_fault(value, depth, encoding, false);
    }
    match value {
        Value::Array(items) if depth == 0 && items.iter().all(Value::is_null) => Some(EMPTY),
        _ => None,
    }
}

/// The fault of a value that stands `depth` levels inside a parameter. `is_one_text` says that the parameter's items
/// are joined even if it is exploded.
fn style_fault(
    value: &Value,
    depth: usize,
    encoding: Encoding,
    is_one_text: bool,
) -> Option<&'static str> {
    let outer = match (encoding.style, encoding.explode) {
        (Style::Json, _) => return None,
        (Style::DeepObject, _) => None,
        (Style::Label, true) => Some('.'),
        (Style::Matrix, true) => Some(';'),
        (_, true) if !is_one_text => None,
        (Style::Delimited(delimiter), _) => Some(delimiter),
        (Style::Label | Style::Matrix | Style::Cookie, _) => Some(','),
    };
    let mut delimiters = Vec::from_iter(outer);
    if depth > 1 {
        match encoding.inner {
            Some(inner) => delimiters.push(inner),
            None if outer.is_some() => delimiters.push(','),
            None => {}
        }
    }
    let splits = |text: &str| text.contains(delimiters.as_slice());
    let deeper = |item: &Value| style_fault(item, depth + 1, encoding, is_one_text);
    match value {
        Value::Array(items) if items.iter().all(|item| item.is_null() || item == "") => Some(EMPTY),
        Value::Object(members) if members.values().all(Value::is_null) => Some(EMPTY),
        Value::Array(items) => items.iter().find_map(deeper),
        Value::Object(members) => {
            let ends_key = |key: &str| match encoding.style {
                Style::DeepObject => key.contains(['[', ']']),
                _ => splits(key) || (encoding.explode && is_one_text && key.contains('=')),
            };
            members.iter().find_map(|(key, member)| {
                if ends_key(key) {
                    Some(DELIMITER)
                } else {
                    deeper(member)
                }
            })
        }
        scalar if depth > 0 && splits(&plain(scalar)) => Some(DELIMITER),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_is_refused_only_where_its_style_would_change_it() {
        let (form, pipes) = (Style::Delimited(','), Style::Delimited('|'));
        let table = [
            (json!([]), form, true, false, Some(EMPTY)),
            (json!([null, ""]), form, false, false, Some(EMPTY)),
            (
                json!({ "a": 1, "b": {} }),
                Style::DeepObject,
                true,
                false,
                Some(EMPTY),
            ),
            (json!([]), Style::Json, false, false, None),
            (json!(["a|b"]), pipes, false, false, Some(DELIMITER)),
            (json!(["a,b"]), pipes, false, false, None),
            (json!(["a,b"]), form, false, false, Some(DELIMITER)),
            (json!(["a,b"]), form, true, false, None),
            (json!(["a,b"]), form, true, true, Some(DELIMITER)),
            (json!("a,b"), form, false, false, None),
            (json!([1.5]), Style::Label, true, true, Some(DELIMITER)),
            (
                json!({ "a][b": 1 }),
                Style::DeepObject,
                true,
                false,
                Some(DELIMITER),
            ),
            (json!([["a,b"]]), pipes, false, false, Some(DELIMITER)),
        ];
        for (value, style, explode, is_one_text, expected) in table {
            let encoding = Encoding {
                style,
                explode,
                allow_reserved: false,
                inner: None,
            };
            assert_eq!(
                style_fault(&value, 0, encoding, is_one_text),
                expected,
                "{value} {style:?} {explode}"
            );
        }
    }
}
