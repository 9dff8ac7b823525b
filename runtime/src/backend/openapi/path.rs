//! Fills a path's template. No value can lead out of it with dots, or by being empty.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde_json::Value;
use toolwire_spec::definition::{Location, Parameter, Plan, Style, next_placeholder};

use super::style::{self, Escape};
use crate::{Effect, Error, Result};

/// What a template's own text cannot hold as it is. A URL parser would drop some of these, and read `\` as `/`.
const IN_TEMPLATE: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'`')
    .add(b'{')
    .add(b'}');

const LONGEST_PATH: usize = 65_000;

pub(super) fn path(plan: &Plan, template: &str, input: &Value, effect: Effect) -> Result<String> {
    let path = fill(plan, template, input, effect)?.unwrap_or_default();
    if path.len() > LONGEST_PATH {
        return Err(Error::invalid(format!(
            "the path would be longer than {LONGEST_PATH} bytes, which no URL can hold"
        )));
    }
    if has_dot_segment(&path) {
        return Err(Error::invalid(
            "the path would hold a `.` or `..` segment, which leads to another resource",
        ));
    }
    Ok(path)
}

/// Whether any server could find a `.` or `..` segment in the path, which is percent-encoded.
fn has_dot_segment(path: &str) -> bool {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    if decoded.split(['/', '\\']).any(is_dots) {
        return true;
    }
    // Java's servers drop what follows a `;` in a segment.
    path.split('/').any(|segment| {
        let name = segment.split(';').next().unwrap_or(segment);
        is_dots(&percent_decode_str(name).decode_utf8_lossy())
    })
}

/// The template with its placeholders filled, or `None` if one is a query parameter, which is sent as such.
pub(super) fn fill(
    plan: &Plan,
    template: &str,
    input: &Value,
    effect: Effect,
) -> Result<Option<String>> {
    let mut filled = String::new();
    let mut rest = template;
    while let Some((before, name, after)) = next_placeholder(rest) {
        filled.extend(utf8_percent_encode(before, IN_TEMPLATE));
        let mut in_path = plan
            .parameters
            .iter()
            .filter(|parameter| parameter.location == Location::Path);
        let Some(parameter) = in_path.find(|parameter| parameter.name == name) else {
            return Ok(None);
        };
        let value = &input[&parameter.input];
        let is_last = matches!(after, "" | "/") && filled.ends_with('/');
        if is_last
            && effect == Effect::Read
            && let Some(folder) = folder(parameter, value)
        {
            if !folder.is_empty() {
                filled += &write_value(parameter, &folder.into())?;
                filled.push('/');
            }
            return Ok(Some(filled));
        }
        let text = write_value(parameter, value)?;
        if filled == "/" && !after.is_empty() {
            // Azure's scopes start with a slash of their own.
            filled += text.trim_start_matches('/');
        } else {
            filled += &text;
        }
        rest = after;
    }
    filled.extend(utf8_percent_encode(rest, IN_TEMPLATE));
    Ok(Some(filled))
}

/// The value without its last slash, if it is a path by which a read names a folder. The root is empty.
fn folder<'a>(parameter: &Parameter, value: &'a Value) -> Option<&'a str> {
    let text = value.as_str()?;
    let last_word = toolwire_spec::fields::words(&parameter.name)
        .pop()
        .unwrap_or_default();
    let is_path = parameter.spans
        || ["path", "filepath", "folder", "directory", "dir"].contains(&last_word.as_str());

    let is_folder = text.is_empty() || text.ends_with('/');
    (is_path && is_folder).then(|| text.trim_end_matches('/'))
}

fn write_value(parameter: &Parameter, value: &Value) -> Result<String> {
    let is_blank = parameter.spans
        && value
            .as_str()
            .is_some_and(|text| text.trim_matches('/').is_empty());
    let fault = if is_blank {
        Some(EMPTY)
    } else if parameter.encoding.style == Style::Json {
        None
    } else {
        path_fault(value)
    };
    if let Some(fault) = fault {
        return Err(Error::invalid(format!(
            "`{}` {fault}, which would lead to another resource",
            parameter.input
        )));
    }
    let escape = if !parameter.spans {
        Escape::Percent
    } else if parameter.encoding.allow_reserved {
        Escape::ReservedInPath
    } else {
        Escape::Segments
    };
    Ok(style::single(
        &parameter.name,
        value,
        parameter.encoding,
        escape,
    ))
}

const EMPTY: &str = "is empty";

/// A server that decodes `%2F` before it routes would follow the dots inside a value.
fn path_fault(value: &Value) -> Option<&'static str> {
    match value {
        Value::Array(items) if !items.is_empty() => items.iter().find_map(path_fault),
        Value::Object(members) if !members.is_empty() => members
            .iter()
            .find_map(|(key, member)| path_fault(&key.as_str().into()).or(path_fault(member))),
        Value::String(text) if text.split(['/', '\\']).any(is_dots) => {
            Some("holds a `.` or `..` segment")
        }
        Value::String(text) if !text.is_empty() => None,
        Value::Bool(_) | Value::Number(_) => None,
        _ => Some(EMPTY),
    }
}

fn is_dots(segment: &str) -> bool {
    segment == "." || segment == ".."
}
