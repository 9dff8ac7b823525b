//! Fills a path's template. No value can lead out of it with dots, or by being empty.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde_json::Value;
use toolwire_spec::definition::{Location, Parameter, Plan, Style, next_placeholder};

use super::style::{self, Escape};
use crate::{Error, Result};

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

pub(super) fn path(plan: &Plan, template: &str, input: &Value) -> Result<String> {
    let path = fill(plan, template, input)?.unwrap_or_default();
    if path.len() > LONGEST_PATH {
        return Err(Error::invalid(format!(
            "the path would be longer than {LONGEST_PATH} bytes, which no URL can hold"
        )));
    }
    if !path.contains(['.', '%']) {
        return Ok(path);
    }
    // Java's servers drop what follows a `;` in a segment.
    let is_before_semicolon = |part: &str| {
        part.split_once(';')
            .is_some_and(|(name, _)| is_dots(&percent_decode_str(name).decode_utf8_lossy()))
    };
    let has_dots = percent_decode_str(&path)
        .decode_utf8_lossy()
        .split(['/', '\\'])
        .any(is_dots);
    match has_dots || (path.contains(';') && path.split('/').any(is_before_semicolon)) {
        true => Err(Error::invalid(
            "the path would hold a `.` or `..` segment, which leads to another resource",
        )),
        false => Ok(path),
    }
}

/// The template with its placeholders filled, or `None` if one is a query parameter, which is sent as such.
pub(super) fn fill(plan: &Plan, template: &str, input: &Value) -> Result<Option<String>> {
    let (mut filled, mut rest) = (String::with_capacity(template.len() + 32), template);
    while let Some((before, name, after)) = next_placeholder(rest) {
        filled.extend(utf8_percent_encode(before, IN_TEMPLATE));
        let is_it =
            |parameter: &&Parameter| parameter.location == Location::Path && parameter.name == name;
        let Some(parameter) = plan.parameters.iter().find(is_it) else {
            return Ok(None);
        };
        let text = written(
            parameter,
            &input[&parameter.input],
            after.is_empty() && filled.ends_with('/'),
        )?;
        // Azure's scopes start with a slash of their own.
        filled += if filled == "/" && !after.is_empty() {
            text.trim_start_matches('/')
        } else {
            &text
        };
        rest = after;
    }
    filled.extend(utf8_percent_encode(rest, IN_TEMPLATE));
    Ok(Some(filled))
}

/// `is_tail` says that the value is all that follows the path's last slash.
fn written<'a>(parameter: &Parameter, value: &'a Value, is_tail: bool) -> Result<Cow<'a, str>> {
    let is_blank = parameter.spans
        && value
            .as_str()
            .is_some_and(|text| text.trim_matches('/').is_empty());
    let fault = match is_blank {
        true if is_tail => return Ok("".into()),
        true => Some(EMPTY),
        false => path_fault(value).filter(|_| parameter.encoding.style != Style::Json),
    };
    if let Some(fault) = fault {
        return Err(Error::invalid(format!(
            "`{}` {fault}, which would lead to another resource",
            parameter.input
        )));
    }
    let escape = match (parameter.spans, parameter.encoding.allow_reserved) {
        (true, true) => Escape::ReservedInPath,
        (true, false) => Escape::Segments,
        (false, _) => Escape::Percent,
    };
    let general = || style::single(&parameter.name, value, parameter.encoding, escape).into();
    Ok(style::scalar(value, parameter.encoding, escape).unwrap_or_else(general))
}

const EMPTY: &str = "is empty";

/// A server that decodes `%2F` before it routes would follow the dots inside a value.
fn path_fault(value: &Value) -> Option<&'static str> {
    match value {
        Value::Array(items) if !items.is_empty() => items.iter().find_map(path_fault),
        Value::Object(members) if !members.is_empty() => members
            .iter()
            .find_map(|(key, member)| path_fault(&key.as_str().into()).or(path_fault(member))),
        Value::String(text) if text.contains('.') && text.split(['/', '\\']).any(is_dots) => {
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
