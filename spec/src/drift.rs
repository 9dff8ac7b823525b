//! What a new pin changes for the tools that a connection keeps.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use crate::definition::Target;
use crate::json::{Members, digest, to_bytes};
use crate::lower::{Content, Lowered, Tool};
use crate::schema::{choices, flatten, implied_types, references, requires};
use crate::selection::Selection;

/// How deep inputs are compared member by member.
const DEEPEST: usize = 4;
const MOST_INPUTS: usize = 2_000;
/// How many changes of one tool are named.
const MOST_NAMED: usize = 8;
/// The keywords whose changes have lines of their own.
const COMPARED: [&str; 7] = [
    "type",
    "properties",
    "required",
    "items",
    "enum",
    "const",
    "default",
];

/// One change, and whether it can break a caller or lead a call elsewhere.
struct Change {
    is_breaking: bool,
    text: String,
}

/// A line for each kept tool that was added, removed or changed, with the breaking ones first, and a count of the others.
pub fn lines(selection: &Selection, old: &Lowered, new: &Lowered) -> Vec<String> {
    let old_tools = by_name(selection, old);
    let new_tools = by_name(selection, new);
    let mut changes = Vec::new();
    let mut not_kept = 0;
    let mut note = |is_kept: bool, is_breaking: bool, text: String| {
        if is_kept {
            changes.push(Change { is_breaking, text });
        } else {
            not_kept += 1;
        }
    };
    for (name, (was, is_kept)) in &old_tools {
        let Some((now, is_still_kept)) = new_tools.get(name) else {
            note(*is_kept, true, format!("removed {name}"));
            continue;
        };
        if is_kept != is_still_kept {
            let text = if *is_kept {
                format!("removed {name}, which the filter now drops")
            } else {
                format!("added {name}, which the filter dropped before")
            };
            note(true, true, text);
            continue;
        }
        if fingerprint(was, old) == fingerprint(now, new) {
            continue;
        }
        let found = if *is_kept {
            compare((was, old), (now, new))
        } else {
            Vec::new()
        };
        note(
            *is_kept,
            found.iter().any(|change| change.is_breaking),
            format!("changed {name}: {}", listed(found)),
        );
    }
    for (name, (_, is_kept)) in &new_tools {
        if !old_tools.contains_key(name) {
            note(*is_kept, false, format!("added {name}"));
        }
    }
    if old.instructions != new.instructions {
        note(true, false, "changed the server's instructions".to_owned());
    }

    changes.sort_by_key(|change| !change.is_breaking);
    let mark = |change: Change| {
        if change.is_breaking {
            change.text + " (breaking)"
        } else {
            change.text
        }
    };
    let mut lines: Vec<String> = changes.into_iter().map(mark).collect();
    if not_kept > 0 {
        lines.push(format!(
            "{not_kept} of the tools that the filter drops changed too"
        ));
    }
    lines
}

/// Each tool by its qualified name, with whether the filter keeps it.
fn by_name<'a>(selection: &Selection, lowered: &'a Lowered) -> BTreeMap<String, (&'a Tool, bool)> {
    let heads: Vec<_> = lowered.tools.iter().map(|tool| tool.head.clone()).collect();
    let mut tools = BTreeMap::new();
    for (tool, name) in lowered.tools.iter().zip(selection.names(&heads)) {
        let is_kept = name.is_some();
        let name = name.unwrap_or_else(|| tool.head.name(&selection.connection));
        tools.insert(selection.qualify(&name), (tool, is_kept));
    }
    tools
}

fn listed(mut changes: Vec<Change>) -> String {
    changes.sort_by_key(|change| !change.is_breaking);
    let mut texts: Vec<String> = changes
        .iter()
        .take(MOST_NAMED)
        .map(|change| change.text.clone())
        .collect();
    if changes.len() > MOST_NAMED {
        texts.push(format!("and {} more", changes.len() - MOST_NAMED));
    }
    if texts.is_empty() {
        "details of its inputs".to_owned()
    } else {
        texts.join("; ")
    }
}

fn compare((was, old): (&Tool, &Lowered), (now, new): (&Tool, &Lowered)) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut note = |is_breaking: bool, text: String| changes.push(Change { is_breaking, text });
    let (before, after) = (&was.definition, &now.definition);
    if before.effect() != after.effect() {
        note(
            true,
            format!(
                "its effect, from {:?} to {:?}",
                before.effect(),
                after.effect()
            )
            .to_lowercase(),
        );
    }
    if let (Target::Http(before), Target::Http(after)) = (&before.target, &after.target) {
        if before.server != after.server {
            note(
                true,
                format!(
                    "its server, to {}",
                    after.server.as_deref().unwrap_or("none")
                ),
            );
        }
        if (&before.method, &before.path) != (&after.method, &after.path) {
            note(
                true,
                format!("its route, to {} {}", after.method, after.path),
            );
        }
        for parameter in &after.parameters {
            let earlier = before
                .parameters
                .iter()
                .find(|earlier| earlier.input == parameter.input);
            if earlier.is_some_and(|earlier| to_bytes(earlier) != to_bytes(parameter)) {
                note(true, format!("how `{}` is sent", parameter.input));
            }
        }
        if let (Some(earlier), Some(body)) = (&before.body, &after.body)
            && earlier.media_type != body.media_type
        {
            note(true, format!("its body's type, to {}", body.media_type));
        }
        if before.credentials != after.credentials {
            note(true, "where its credential goes".to_owned());
        }
    }
    let old_inputs = inputs(&before.schema, old);
    let new_inputs = inputs(&after.schema, new);
    // What is inside an input that has come or gone needs no line of its own.
    let is_inside_known = |place: &str| {
        place.rsplit_once('.').is_none_or(|(holder, _)| {
            old_inputs.contains_key(holder) && new_inputs.contains_key(holder)
        })
    };
    for (place, input) in new_inputs
        .iter()
        .filter(|(place, _)| is_inside_known(place))
    {
        let Some(earlier) = old_inputs.get(place) else {
            note(
                input.is_required,
                format!(
                    "added the {} input `{place}`",
                    if input.is_required {
                        "required"
                    } else {
                        "optional"
                    }
                ),
            );
            continue;
        };
        if earlier.kind != input.kind {
            note(
                true,
                format!("`{place}` is now {}, not {}", input.kind, earlier.kind),
            );
        }
        if earlier.is_required != input.is_required {
            note(
                input.is_required,
                format!(
                    "`{place}` is now {}",
                    if input.is_required {
                        "required"
                    } else {
                        "optional"
                    }
                ),
            );
        }
        if earlier.default != input.default {
            note(true, format!("the default of `{place}`"));
        }
        if earlier.details != input.details {
            note(false, format!("the description or bounds of `{place}`"));
        }
        if earlier.values != input.values {
            let takes_less = earlier.values.is_empty()
                || earlier
                    .values
                    .iter()
                    .any(|value| !input.values.contains(value));
            note(
                takes_less && !input.values.is_empty(),
                format!("the values of `{place}`"),
            );
        }
    }
    for place in old_inputs.keys() {
        if is_inside_known(place) && !new_inputs.contains_key(place) {
            note(true, format!("removed the input `{place}`"));
        }
    }
    if before.description != after.description {
        note(false, "its description".to_owned());
    }
    if result_fingerprint(was, old) != result_fingerprint(now, new) {
        note(false, "its result".to_owned());
    }
    changes
}

struct Input {
    kind: String,
    is_required: bool,
    values: Vec<Value>,
    default: Value,
    /// A digest of its other keywords, without those that hold further inputs.
    details: String,
}

/// A tool's inputs by their places.
fn inputs(schema: &Value, lowered: &Lowered) -> BTreeMap<String, Input> {
    let mut inputs = BTreeMap::new();
    let mut holders = vec![(String::new(), schema.clone())];
    for _ in 0..DEEPEST {
        for (start, holder) in std::mem::take(&mut holders) {
            let holder = flatten(&holder, &lowered.input_schemas);
            for (name, member) in holder
                .entries("properties")
                .take(MOST_INPUTS.saturating_sub(inputs.len()))
            {
                let flat = flatten(member, &lowered.input_schemas);
                let mut kinds = implied_types(&flat);
                kinds.extend(flat.list("anyOf").iter().flat_map(implied_types));
                let mut kind = if kinds.is_empty() {
                    "anything".to_owned()
                } else {
                    kinds.join(" or ")
                };
                let items =
                    implied_types(&flatten(&flat["items"], &lowered.input_schemas)).join(" or ");
                if !items.is_empty() {
                    kind += &format!(" of {items}");
                }
                let mut keywords: Vec<_> = flat.as_object().into_iter().flatten().collect();
                keywords.retain(|(keyword, _)| !COMPARED.contains(&keyword.as_str()));
                keywords.sort_by_key(|(keyword, _)| *keyword);
                let input = Input {
                    kind,
                    default: flat["default"].clone(),
                    details: digest([to_bytes(&keywords)]),
                    is_required: requires(&holder, name),
                    values: choices(&flat).unwrap_or_default().to_vec(),
                };
                inputs.insert(format!("{start}{name}"), input);
                holders.push((
                    format!("{start}{name}."),
                    flat.get("items").unwrap_or(&flat).clone(),
                ));
            }
        }
    }
    inputs
}

fn fingerprint(tool: &Tool, lowered: &Lowered) -> String {
    let inputs = with_definitions(&tool.definition.schema, &lowered.input_schemas);
    digest([
        to_bytes(&tool.definition),
        inputs.into_bytes(),
        result_fingerprint(tool, lowered).into_bytes(),
    ])
}

fn result_fingerprint(tool: &Tool, lowered: &Lowered) -> String {
    let mut parts = Vec::new();
    for response in &tool.responses {
        parts.push(format!("{:?}", response.status));
        if let Content::Json(schema) = &response.content {
            parts.push(with_definitions(schema, &lowered.output_schemas));
        }
    }
    digest(parts)
}

/// A digest of the schema and of all that it refers to.
fn with_definitions(schema: &Value, definitions: &BTreeMap<String, Value>) -> String {
    let mut parts = vec![to_bytes(schema)];
    let mut seen = HashSet::new();
    let mut pending = Vec::new();
    references(schema, &mut pending);
    while let Some(name) = pending.pop() {
        if seen.insert(name)
            && let Some(definition) = definitions.get(name)
        {
            parts.push(to_bytes(definition));
            references(definition, &mut pending);
        }
    }
    digest(parts)
}
