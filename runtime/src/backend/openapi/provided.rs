//! Refuses a provided value that a server would not read as the app gave it.

use serde_json::Value;
use toolwire_spec::definition::{BODY, Encoding, Field, Location, Plan, Style};

use super::style::plain;
use crate::{Error, Result};

/// `places` are those in `input` that the app filled.
pub(super) fn check(plan: &Plan, input: &Value, places: &[&[String]]) -> Result<()> {
    if let Some(fault) = places
        .iter()
        .find_map(|place| fault_at(plan, input, place, false))
    {
        return Err(Error::configuration(format!(
            "an argument that the app has to provide {fault}"
        )));
    }
    // Beside the app's member in one value, a member of the model's could spell a second one.
    for place in places {
        let is_in_form = place.first().is_some_and(|holder| {
            holder == BODY
                || plan
                    .parameters
                    .iter()
                    .any(|each| each.input == *holder && each.location == Location::QueryString)
        });
        if let Some(whole) = place
            .get(..1 + usize::from(is_in_form))
            .filter(|whole| whole.len() < place.len())
            && fault_at(plan, input, whole, true) == Some(DELIMITER)
        {
            return Err(Error::invalid(format!("`{}` {DELIMITER}", whole.join("."))));
        }
    }
    Ok(())
}

const EMPTY: &str = "is an empty list or object, so nothing would be sent for it";
const DELIMITER: &str =
    "has an item that holds its style's delimiter, so the server would read other items";

fn fault_at(
    plan: &Plan,
    input: &Value,
    place: &[String],
    may_be_empty: bool,
) -> Option<&'static str> {
    let value = place.iter().fold(input, |value, step| &value[step]);
    let filled = may_be_empty.then(|| without_blanks(value));
    let value = filled.as_ref().unwrap_or(value);
    let (holder, within) = place.split_first()?;
    let fields = match (
        plan.parameters
            .iter()
            .find(|parameter| parameter.input == *holder),
        plan.body_for(&input[BODY]),
    ) {
        (Some(parameter), _) if parameter.location == Location::QueryString => &parameter.fields,
        (Some(parameter), _) => {
            let is_one_text = matches!(parameter.location, Location::Path | Location::Header);
            return styled(value, within.len(), parameter.encoding, is_one_text);
        }
        (None, Some(body)) if holder == BODY && body.kind.is_form() => &body.fields,
        (None, _) => return None,
    };
    match (within, value) {
        ([], Value::Object(members)) if members.is_empty() => Some(EMPTY),
        ([], Value::Object(members)) => members
            .iter()
            .find_map(|(name, member)| in_form(member, 0, fields.get(name))),
        ([], _) => None,
        ([name, deeper @ ..], _) => in_form(value, deeper.len(), fields.get(name)),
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
fn in_form(value: &Value, depth: usize, field: Option<&Field>) -> Option<&'static str> {
    match field.and_then(|field| field.encoding) {
        Some(encoding) => styled(value, depth, encoding, false),
        None => (depth == 0 && value.as_array()?.iter().all(Value::is_null)).then_some(EMPTY),
    }
}

/// The fault of a value that stands `depth` levels inside a parameter. `is_one_text` says that the parameter's items
/// are joined even if it is exploded.
fn styled(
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
    let inner = encoding
        .inner
        .or(outer.and(Some(',')))
        .filter(|_| depth > 1);
    let splits = |text: &str| {
        outer
            .into_iter()
            .chain(inner)
            .any(|delimiter| text.contains(delimiter))
    };
    let deeper = |item: &Value| styled(item, depth + 1, encoding, is_one_text);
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
        scalar => (depth > 0 && splits(&plain(scalar))).then_some(DELIMITER),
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
                styled(&value, 0, encoding, is_one_text),
                expected,
                "{value} {style:?} {explode}"
            );
        }
    }
}
