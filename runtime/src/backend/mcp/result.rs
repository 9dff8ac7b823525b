//! What the model gets of a tool's result: everything in it that differs, once.

use serde_json::{Value, json};
use toolwire_spec::json::Members;

use crate::base::{MANY_BYTES, Origin, run_blocking_if};
use crate::transport::{LongIntegers, prepare_json};
use crate::{Error, ErrorKind, Limits, Output, Result};

pub(super) async fn output(result: Value, limits: &Limits) -> Result<Output> {
    let bytes: usize = result
        .list("content")
        .iter()
        .filter_map(|part| part.text("text"))
        .map(str::len)
        .sum();
    let most_values = limits.response_values;
    run_blocking_if(bytes > MANY_BYTES, move || read(result, most_values)).await?
}

fn read(mut result: Value, most_values: usize) -> Result<Output> {
    let mut take = |key: &str| {
        result
            .get_mut(key)
            .map(Value::take)
            .filter(|value| !value.is_null())
    };
    let (structured, content) = (take("structuredContent"), take("content"));
    let mut parts = if let Some(Value::Array(parts)) = content {
        parts
    } else {
        Vec::new()
    };
    let texts: Vec<&str> = parts.iter().filter_map(|part| part.text("text")).collect();
    let (text, has_only_text) = (
        texts.join("\n"),
        parts.iter().all(|part| part["type"] == "text"),
    );
    let is_said = structured
        .as_ref()
        .is_some_and(|structured| says(&texts, structured, most_values));

    if result["isError"] == true {
        let other = |part: &Value| {
            Some(
                part["resource"]
                    .text("text")
                    .or(part.text("uri"))?
                    .to_owned(),
            )
        };
        let details = structured
            .filter(|_| !is_said)
            .map(|value| value.to_string());
        let words = Some(text)
            .filter(|text| !text.is_empty())
            .into_iter()
            .chain(parts.iter().filter_map(other))
            .chain(details)
            .collect::<Vec<_>>()
            .join("\n");
        let words = if words.is_empty() {
            "the tool failed, and gave no reason".to_owned()
        } else {
            words
        };
        return Err(Error::of(ErrorKind::Tool, words));
    }
    Ok(match structured {
        Some(structured) if has_only_text && (is_said || text.trim().is_empty()) => {
            Output::new(structured, Origin::Value)
        }
        // Many servers put JSON into a text part, and the model reads it better without the escapes.
        None if has_only_text => {
            let parsed =
                parse(&text, most_values).filter(|value| value.is_object() || value.is_array());
            Output::new(parsed.unwrap_or(Value::String(text)), Origin::Value)
        }
        structured => {
            let unsaid = structured.as_ref().filter(|_| !is_said);
            parts.extend(unsaid.map(|value| json!({ "text": value.to_string(), "type": "text" })));
            Output::new(parts.into(), Origin::Parts(structured))
        }
    })
}

fn parse(text: &str, most_values: usize) -> Option<Value> {
    serde_json::from_str(&prepare_json(text, most_values, LongIntegers::AsText).ok()?).ok()
}

/// Whether the text parts say the same as the structured content. SDKs wrap a value that is no object in one member,
/// such as `result`, and write a list as one part for each item.
fn says(texts: &[&str], structured: &Value, most_values: usize) -> bool {
    let same = |text: &str, value: &Value| {
        value.as_str() == Some(text)
            || parse(text, most_values).is_some_and(|parsed| are_equal(&parsed, value))
    };
    let wrapped = structured
        .as_object()
        .filter(|members| members.len() == 1)
        .and_then(|members| members.values().next());
    [Some(structured), wrapped]
        .into_iter()
        .flatten()
        .any(|value| match (texts, value) {
            ([only], value) if same(only, value) => true,
            ([_, ..], Value::Array(items)) if items.len() == texts.len() => {
                texts.iter().zip(items).all(|(text, item)| same(text, item))
            }
            _ => false,
        })
}

/// Like `==`, where `1.0` is `1`.
fn are_equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) if left.is_f64() != right.is_f64() => {
            left.as_f64() == right.as_f64()
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len()
                && left
                    .iter()
                    .zip(right)
                    .all(|(left, right)| are_equal(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left
                    .iter()
                    .all(|(key, left)| right.get(key).is_some_and(|right| are_equal(left, right)))
        }
        _ => left == right,
    }
}
