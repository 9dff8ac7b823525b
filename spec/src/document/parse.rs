//! Bytes to a JSON value, from JSON or YAML 1.2, within limits.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

use super::aliases::Aliases;
use super::{Limits, Refusal};
use crate::json::from_bounded;

type Fault = (Option<(usize, usize)>, String);

/// Parses one file, and takes what its aliases add off their allowance.
pub(super) fn parse(
    file: &str,
    bytes: &[u8],
    nesting: usize,
    aliases: &mut Aliases,
) -> Result<Value, Refusal> {
    let refuse = |(place, message): Fault| Refusal {
        file: file.to_owned(),
        place,
        message,
    };
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        let place = text.find('\u{fffd}').map(|offset| place_of(&text, offset));
        return Err(refuse((
            place,
            "the text is not valid UTF-8; save the file as UTF-8".to_owned(),
        )));
    }
    let mut value = match text.trim_start().chars().next() {
        None => Err((None, "the document is empty".to_owned())),
        Some('<') => Err((
            None,
            "this is an HTML or XML page, not an OpenAPI document; use the address of the raw JSON \
                                 or YAML, and check whether it needs a sign-in"
                .to_owned(),
        )),
        Some('{' | '[') => json(&text, nesting, aliases),
        Some(_) if file.ends_with(".json") => json(&text, nesting, aliases),
        Some(_) => yaml(&text, nesting, aliases),
    }
    .map_err(refuse)?;
    value.sort_all_objects();
    Ok(value)
}

fn json(text: &str, nesting: usize, aliases: &mut Aliases) -> Result<Value, Fault> {
    // serde_json's own bound is the default limit, and spares a pass over the text.
    let parsed = match nesting == Limits::default().nesting {
        true => serde_json::from_str(text).ok(),
        false => None,
    };
    if let Some(value) = parsed {
        return Ok(value);
    }
    if let Some(offset) = too_deep(text.as_bytes(), nesting) {
        return Err((Some(place_of(text, offset)), nesting_message(nesting)));
    }
    from_bounded(text.as_bytes()).or_else(|error| {
        let place = Some((error.line(), error.column().max(1)));
        if error.is_eof() {
            return Err((
                place,
                "the JSON ends too early; the file seems to be cut short".to_owned(),
            ));
        }
        // YAML may start with a brace too.
        let reason = error.to_string();
        yaml(text, nesting, aliases).map_err(|_| {
            (
                place,
                format!(
                    "invalid JSON: {}",
                    reason.split(" at line").next().unwrap_or(&reason)
                ),
            )
        })
    })
}

/// The offset at which JSON text nests deeper than `most`.
fn too_deep(text: &[u8], most: usize) -> Option<usize> {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    text.iter().position(|byte| {
        match (byte, in_string) {
            _ if escaped => escaped = false,
            (b'\\', true) => escaped = true,
            (b'"', _) => in_string = !in_string,
            (b'{' | b'[', false) => depth += 1,
            (b'}' | b']', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > most
    })
}

fn nesting_message(nesting: usize) -> String {
    format!(
        "the document nests deeper than the limit of {nesting} levels; raise the limit to read it"
    )
}

fn place_of(text: &str, offset: usize) -> (usize, usize) {
    let before = text.get(..offset).unwrap_or(text);
    (
        before.matches('\n').count() + 1,
        before
            .rsplit('\n')
            .next()
            .unwrap_or_default()
            .chars()
            .count()
            + 1,
    )
}

fn yaml(text: &str, nesting: usize, aliases: &mut Aliases) -> Result<Value, Fault> {
    let events = 2 * text.len() + aliases.events;
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_events: events,
            max_nodes: events,
            max_aliases: events,
            max_anchors: events,
            max_merge_keys: events,
            max_recorded_anchor_events: events,
            max_recorded_anchor_bytes: 4 * text.len() + aliases.text,
            max_total_scalar_bytes: 4 * text.len() + aliases.text,
            max_depth: nesting,
            flow_nesting_limit: nesting + 1,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: text.len() + aliases.events },
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
    };
    let parsed = serde_saphyr::from_str_with_options(text, options).map(|Node(value)| value);
    match &parsed {
        _ if !text.contains('&') => {}
        Ok(value) => aliases.take_off(value, text.len()),
        Err(_) => aliases.halve(),
    }
    parsed.map_err(|error| {
        let place = error.location().map(|place| (place.line() as usize, place.column() as usize));
        let reason = error.to_string();
        let message = match error.budget_breach() {
            Some(serde_saphyr::budget::BudgetBreach::Depth { .. }) => nesting_message(nesting),
            None if reason.contains("recursion limit") => nesting_message(nesting),
            None if !reason.contains("replay") => {
                format!("invalid YAML: {}", reason.split(" at line").next().unwrap_or(&reason))
            }
            _ => "the YAML's aliases expand to far more than the file holds; write the repeated parts as `$ref`"
                .to_owned(),
        };
        (place, message)
    })
}

/// A JSON value that also takes integers beyond 64 bits, as floats.
struct Node(Value);

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor).map(Node)
    }
}

struct NodeVisitor;

macro_rules! scalars {
    ($($method:ident($given:ty) as $kept:ty;)*) => {$(
        fn $method<E: de::Error>(self, value: $given) -> Result<Value, E> {
            Ok(Value::from(value as $kept))
        }
    )*};
}

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    scalars! {
        visit_bool(bool) as bool;
        visit_i64(i64) as i64;
        visit_u64(u64) as u64;
        visit_i128(i128) as f64;
        visit_u128(u128) as f64;
        visit_f64(f64) as f64;
        visit_str(&str) as &str;
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Node(item)) = access.next_element()? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some((key, Node(value))) = access.next_entry::<Option<String>, Node>()? {
            members.insert(key.unwrap_or_else(|| "null".to_owned()), value);
        }
        Ok(Value::Object(members))
    }
}
