//! Bytes to a JSON value, from JSON or YAML 1.2, within limits.

use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

use super::Refusal;
use super::aliases::Aliases;
use super::values::{Builder, Repeats, nesting_message, repeat_message};

const IS_HTML: &str = "this is an HTML or XML page, not an OpenAPI document; use the address of the raw JSON or YAML, \
                       and check whether it needs a sign-in";
const EXPANDS: &str =
    "the YAML's aliases expand to far more than the file holds; write the repeated parts as `$ref`";

/// One file.
pub(super) struct Parsed {
    pub value: Value,
    /// The pointers of the keys that are written twice with different values.
    pub repeated: Vec<String>,
}

/// Why a text does not parse.
struct Fault {
    place: Option<(usize, usize)>,
    message: String,
}

/// Parses one file, and takes what its aliases add off their allowance.
pub(super) fn parse(
    file: &str,
    bytes: &[u8],
    nesting: usize,
    repeats: Repeats,
    aliases: &mut Aliases,
) -> Result<Parsed, Refusal> {
    let refuse = |place, message: &str| Refusal {
        file: file.to_owned(),
        place,
        message: message.to_owned(),
    };
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        let place = text.find('\u{fffd}').map(|offset| place_of(&text, offset));
        return Err(refuse(
            place,
            "the text is not valid UTF-8; save the file as UTF-8",
        ));
    }
    let builder = Builder::new(nesting, repeats);
    let value = match text.trim_start().chars().next() {
        None => return Err(refuse(None, "the document is empty")),
        Some('<') => return Err(refuse(None, IS_HTML)),
        Some('{' | '[') => json(&text, &builder, aliases),
        Some(_) if file.ends_with(".json") => json(&text, &builder, aliases),
        Some(_) => yaml(&text, &builder, aliases),
    };
    let mut value = value.map_err(|fault| refuse(fault.place, &fault.message))?;
    value.sort_all_objects();
    Ok(Parsed {
        value,
        repeated: builder.repeated.take(),
    })
}

fn json(text: &str, builder: &Builder, aliases: &mut Aliases) -> Result<Value, Fault> {
    let mut parser = serde_json::Deserializer::from_str(text);
    // The builder bounds the nesting.
    parser.disable_recursion_limit();
    let error = match builder.build(&mut parser) {
        Ok(value) => match parser.end() {
            Ok(()) => return Ok(value),
            Err(error) => error,
        },
        Err(error) => error,
    };
    let place = Some((error.line(), error.column().max(1)));
    if let Some(message) = builder.fault.take() {
        return Err(Fault { place, message });
    }
    if error.is_eof() {
        let message = "the JSON ends too early; the file seems to be cut short".to_owned();
        return Err(Fault { place, message });
    }
    // YAML may start with a brace too.
    builder.repeated.borrow_mut().clear();
    yaml(text, builder, aliases).map_err(|fault| {
        if builder.fault.borrow().is_some() {
            return fault;
        }
        Fault {
            place,
            message: format!("invalid JSON: {}", without_place(&error.to_string())),
        }
    })
}

fn yaml(text: &str, builder: &Builder, aliases: &mut Aliases) -> Result<Value, Fault> {
    let options = yaml_options(text, builder, aliases);
    let parsed = serde_saphyr::with_deserializer_from_str_with_options(text, options, |parser| {
        builder.build(parser)
    });
    // Without an anchor there is no alias.
    if text.contains('&') {
        match &parsed {
            Ok(value) => aliases.take_off(value, text.len()),
            Err(_) => aliases.halve(),
        }
    }
    parsed.map_err(|error| {
        if let serde_saphyr::Error::DuplicateMappingKey { key, .. } = &error {
            builder
                .fault
                .replace(Some(repeat_message(key.as_deref().unwrap_or("a key"))));
        }
        let place = error
            .location()
            .map(|place| (place.line() as usize, place.column() as usize));
        let message = builder
            .fault
            .borrow()
            .clone()
            .unwrap_or_else(|| yaml_message(&error, builder.nesting));
        Fault { place, message }
    })
}

fn yaml_options(text: &str, builder: &Builder, aliases: &Aliases) -> serde_saphyr::Options {
    let nesting = builder.nesting;
    let duplicate_keys = match builder.repeats {
        Repeats::Refuse => DuplicateKeyPolicy::Error,
        Repeats::Report => DuplicateKeyPolicy::PassThrough,
    };
    let events = 2 * text.len() + aliases.events;
    serde_saphyr::options! {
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
        duplicate_keys: duplicate_keys,
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
    }
}

fn yaml_message(error: &serde_saphyr::Error, nesting: usize) -> String {
    let reason = error.to_string();
    match error.budget_breach() {
        Some(BudgetBreach::Depth { .. }) => nesting_message(nesting),
        Some(_) => EXPANDS.to_owned(),
        None if reason.contains("recursion limit") => nesting_message(nesting),
        None if reason.contains("replay") => EXPANDS.to_owned(),
        None => format!("invalid YAML: {}", without_place(&reason)),
    }
}

/// A parser's message without the line and column at its end.
fn without_place(message: &str) -> &str {
    message.split(" at line").next().unwrap_or(message)
}

/// The line and column of a byte, from 1.
fn place_of(text: &str, offset: usize) -> (usize, usize) {
    let before = text.get(..offset).unwrap_or(text);
    let line = before.matches('\n').count() + 1;
    let column = before
        .rsplit('\n')
        .next()
        .unwrap_or_default()
        .chars()
        .count()
        + 1;
    (line, column)
}
