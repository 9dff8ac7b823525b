//! What the model gets of a tool's result: everything in it that differs, once.

use serde_json::{Value, json};
use toolwire_spec::json::Members;

use crate::base::{MANY_BYTES, Reply, run_blocking_if};
use crate::transport::{LongIntegers, prepare_json};
use crate::{Error, ErrorKind, Limits, Result};

pub(super) async fn reply(result: Value, limits: &Limits) -> Result<Reply> {
    let bytes: usize = texts(result.list("content"))
        .iter()
        .map(|text| text.len())
        .sum();
    let most_values = limits.response_values;
    run_blocking_if(bytes > MANY_BYTES, move || read(result, most_values)).await?
}

fn read(mut result: Value, most_values: usize) -> Result<Reply> {
    let structured = take(&mut result, "structuredContent");
    let mut content = match take(&mut result, "content") {
        Some(Value::Array(parts)) => parts,
        _ => Vec::new(),
    };
    let texts = texts(&content);
    let text = texts.join("\n");
    let has_only_text = content.iter().all(|part| part["type"] == "text");
    // The structured content, if no text says the same.
    let unsaid = match &structured {
        Some(structured) if !says(&texts, structured, most_values) => Some(structured.to_string()),
        _ => None,
    };

    if result["isError"] == true {
        return Err(failure(text, &content, unsaid));
    }
    Ok(match structured {
        Some(structured) if has_only_text && (unsaid.is_none() || text.trim().is_empty()) => {
            Reply::Value(structured)
        }
        // Many servers put JSON into a text part, and the model reads it better without the escapes.
        None if has_only_text => match parse(&text, most_values) {
            Some(json @ (Value::Object(_) | Value::Array(_))) => Reply::Value(json),
            _ => Reply::Value(text.into()),
        },
        structured => {
            if let Some(unsaid) = unsaid {
                content.push(json!({ "text": unsaid, "type": "text" }));
            }
            Reply::Parts {
                content,
                structured,
            }
        }
    })
}

fn take(result: &mut Value, key: &str) -> Option<Value> {
    match result.get_mut(key)?.take() {
        Value::Null => None,
        value => Some(value),
    }
}

fn texts(parts: &[Value]) -> Vec<&str> {
    parts.iter().filter_map(|part| part.text("text")).collect()
}

/// The error for a result that reports one, with all that the result says.
fn failure(text: String, parts: &[Value], details: Option<String>) -> Error {
    let mut lines = Vec::new();
    if !text.is_empty() {
        lines.push(text);
    }
    for part in parts {
        if let Some(other) = part["resource"].text("text").or(part.text("uri")) {
            lines.push(other.to_owned());
        }
    }
    lines.extend(details);
    let message = lines.join("\n");
    if message.is_empty() {
        return Error::of(ErrorKind::Tool, "the tool failed, and gave no reason");
    }
    Error::of(ErrorKind::Tool, message)
}

fn parse(text: &str, most_values: usize) -> Option<Value> {
    let json = prepare_json(text, most_values, LongIntegers::AsText).ok()?;
    serde_json::from_str(&json).ok()
}

/// Whether the text parts say the same as the structured content. SDKs wrap a value that is no object in one member,
/// such as `result`, and write a list as one part for each item.
fn says(texts: &[&str], structured: &Value, most_values: usize) -> bool {
    let same = |text: &str, value: &Value| {
        value.as_str() == Some(text)
            || parse(text, most_values).is_some_and(|parsed| are_equal(&parsed, value))
    };
    let mut readings = vec![structured];
    if let Value::Object(members) = structured
        && members.len() == 1
    {
        readings.extend(members.values());
    }
    readings.into_iter().any(|value| match (texts, value) {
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
