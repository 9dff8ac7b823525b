//! The names of toolwire's own extensions. One that is misspelt or in the wrong place would have no effect, though its
//! author relies on it, so it refuses the document. Each extension's reader checks its value.

use std::collections::HashSet;

use serde_json::Value;

use crate::definition::{Definition, Effect};
use crate::json::excerpt;
use crate::labels;
use crate::references::{Flaws, Warning, address};
use crate::schema::Definitions;

/// States what a tool does to the service.
pub(crate) const EFFECT: &str = "x-toolwire-effect";
/// States how an operation pages.
pub(crate) const PAGING: &str = "x-toolwire-paging";
/// Lists the inputs that are content.
const CONTENT: &str = "x-toolwire-content";
/// Lists the fields of the result that are trusted.
const TRUSTED: &str = "x-toolwire-trusted";
/// Every extension. An operation may have any of them.
pub(crate) const KNOWN: [&str; 4] = [EFFECT, PAGING, CONTENT, TRUSTED];

/// The keys of these objects are names that the document chooses, such as those of headers.
const NAME_MAPS: [&str; 12] = [
    "$defs",
    "definitions",
    "encoding",
    "headers",
    "mapping",
    "parameters",
    "properties",
    "schemas",
    "scopes",
    "security",
    "securityDefinitions",
    "securitySchemes",
];
/// These hold data, in which any key may stand.
const DATA: [&str; 6] = [
    "const",
    "default",
    "enum",
    "example",
    "examples",
    "x-examples",
];

/// Which extensions a kind of document may have, and where.
pub(crate) struct Allowed<'a> {
    pub names: &'a [&'a str],
    /// What may have them, for messages.
    pub holder: &'a str,
    /// Whether this object, which stands under this key, may have them.
    pub is_holder: &'a dyn Fn(&str, &Value) -> bool,
}

/// The effect that an operation or a tool states.
pub(crate) fn effect(holder: &Value) -> Option<Effect> {
    serde_json::from_value(holder.get(EFFECT)?.clone()).ok()
}

/// Gives a tool the effect and the labels that `holder` states.
pub(crate) fn apply(
    holder: &Value,
    tool: &mut Definition,
    definitions: &dyn Definitions,
    flaws: &Flaws,
) {
    match (holder.get(EFFECT), effect(holder)) {
        (_, Some(effect)) => {
            tool.state_effect(effect);
            tool.is_stated_to_write = effect != Effect::Read;
        }
        (Some(stated), None) => flaws.refuse(
            stated,
            format!("`{EFFECT}` takes `read`, `write` or `destructive`"),
        ),
        (None, None) => {}
    }
    tool.labels.content = paths(holder, CONTENT, flaws);
    tool.labels.trusted = paths(holder, TRUSTED, flaws);
    for label in &tool.labels.content {
        if let Err(message) = labels::check_content(label, [&tool.schema], definitions) {
            flaws.refuse(&holder[CONTENT], format!("`{CONTENT}`: {message}"));
        }
    }
}

fn paths(holder: &Value, key: &str, flaws: &Flaws) -> Vec<String> {
    const MOST_LABELS: usize = 500;
    let Some(stated) = holder.get(key) else {
        return Vec::new();
    };
    match serde_json::from_value::<Vec<String>>(stated.clone()) {
        Ok(paths) if paths.len() <= MOST_LABELS => paths,
        _ => {
            flaws.refuse(stated, format!("`{key}` takes a list of at most {MOST_LABELS} paths, such as `[\"user.login\"]`"));
            Vec::new()
        }
    }
}

/// Notes each key of the document that is meant for toolwire and would not be read.
pub(crate) fn check_names(document: &Value, allowed: &Allowed, flaws: &Flaws) {
    // Each node comes with the key that it, or the list that holds it, stands under.
    let mut pending = vec![("", document)];
    while let Some((under, node)) = pending.pop() {
        match node {
            Value::Array(items) => {
                // The items of `parameters` are parameters, while those of `security` are maps of names.
                let under = if under == "security" { under } else { "" };
                pending.extend(items.iter().map(|item| (under, item)));
            }
            Value::Object(members) if NAME_MAPS.contains(&under) => {
                pending.extend(members.values().map(|member| ("", member)));
            }
            Value::Object(members) => {
                for (key, member) in members {
                    if is_meant_for_toolwire(key) {
                        if let Err(message) =
                            check_name(key, (allowed.is_holder)(under, node), allowed)
                        {
                            flaws.refuse(member, message);
                        }
                    } else if !DATA.contains(&key.as_str()) {
                        pending.push((key, member));
                    }
                }
            }
            _ => {}
        }
    }
}

/// The same check for the list of an MCP server's tools, which `source` names.
pub(crate) fn flaws_of_tools(source: &str, tools: &Value) -> Vec<Warning> {
    let listed: HashSet<usize> = tools
        .as_array()
        .into_iter()
        .flatten()
        .map(address)
        .collect();
    let allowed = Allowed {
        names: &[EFFECT, CONTENT, TRUSTED],
        holder: "a tool",
        is_holder: &|_, node| listed.contains(&address(node)),
    };
    let flaws = Flaws::default();
    check_names(tools, &allowed, &flaws);
    flaws.locate([(source, tools)])
}

fn check_name(key: &str, is_on_holder: bool, allowed: &Allowed) -> Result<(), String> {
    let holder = allowed.holder;
    if !allowed.names.contains(&key) {
        let names = allowed.names.join("` or `");
        return Err(format!(
            "`{}` is not an extension that toolwire reads; {holder} may have `{names}`",
            excerpt(key, 100)
        ));
    }
    if !is_on_holder {
        return Err(format!("`{key}` has no effect here; put it on {holder}"));
    }
    Ok(())
}

/// Whether the key starts with `x-toolwire` in any spelling, or is within two slips of an extension's name.
pub(crate) fn is_meant_for_toolwire(key: &str) -> bool {
    const PREFIX: &str = "xtoolwire";
    const MOST_SLIPS: usize = 2;
    // This runs on nearly every key of a document.
    if key.len() < PREFIX.len() || !key.starts_with(['x', 'X', 't', 'T', '-', '_']) {
        return false;
    }
    let key = letters(key);
    let is_near = |name: &&str| {
        let name = letters(name);
        key.len().abs_diff(name.len()) <= MOST_SLIPS
            && strsim::osa_distance(&key, &name) <= MOST_SLIPS
    };
    key.starts_with(PREFIX) || KNOWN.iter().any(is_near)
}

fn letters(key: &str) -> String {
    key.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}
