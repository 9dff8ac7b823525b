//! Makes a schema stand alone, for a model or another program to read.

use std::collections::{HashSet, VecDeque};
use std::io;

use serde_json::{Map, Value, json};

use super::{Definitions, implied_types, outline, references};
use crate::budget::Budget;
use crate::json::Members;

/// The bytes that a definition takes besides its name and text.
const ENTRY: usize = r#""":,"#.len();
/// Room for the stand-in of one definition.
const STAND_IN: usize = r#"{"type":["integer","null"]}"#.len();

/// The schema with the definitions that it reaches under `$defs`. Those nearest the top come first, and the ones that
/// would take it past `most_bytes` keep only their type.
pub fn self_contained(schema: &Value, definitions: &dyn Definitions, most_bytes: usize) -> Value {
    let mut seen: HashSet<&str> = HashSet::new();
    let first = unseen_references(schema, &seen);
    let mut used = length(schema, most_bytes) + r#","$defs":{}"#.len() + room_for_stand_ins(&first);
    seen.extend(&first);
    let mut pending = VecDeque::from(first);
    let mut shown = Map::new();
    let mut is_full = false;
    while let Some(name) = pending.pop_front() {
        let Some(definition) = definitions.definition(name) else {
            continue;
        };
        if !is_full {
            used = used + length(definition, most_bytes) - STAND_IN;
            is_full = used > most_bytes;
        }
        if !is_full {
            let further = unseen_references(definition, &seen);
            used += room_for_stand_ins(&further);
            is_full = used > most_bytes;
            if !is_full {
                seen.extend(&further);
                pending.extend(further);
            }
        }
        let entry = if is_full {
            stand_in(definition, definitions)
        } else {
            definition.clone()
        };
        shown.insert(name.to_owned(), entry);
    }
    let mut whole = schema.clone();
    if !shown.is_empty() && whole.is_object() {
        whole["$defs"] = Value::Object(shown);
    }
    whole.sort_all_objects();
    whole
}

fn room_for_stand_ins(names: &[&str]) -> usize {
    names.iter().map(|name| name.len() + ENTRY + STAND_IN).sum()
}

/// The length of the schema as JSON. Counting stops past `most`, as many tools may share one large definition.
fn length(schema: &Value, most: usize) -> usize {
    struct Counter {
        count: usize,
        most: usize,
    }

    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.count += bytes.len();
            if self.count > self.most {
                Err(io::ErrorKind::FileTooLarge.into())
            } else {
                Ok(bytes.len())
            }
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = Counter { count: 0, most };
    match serde_json::to_writer(&mut counter, schema) {
        Ok(()) => counter.count,
        // Only the counter fails, once it is past `most`.
        Err(_) => most.saturating_add(1),
    }
}

/// The names that the schema refers to and that are not in `seen`, sorted.
fn unseen_references<'a>(schema: &'a Value, seen: &HashSet<&str>) -> Vec<&'a str> {
    let mut names = Vec::new();
    references(schema, &mut names);
    names.retain(|name| !seen.contains(name));
    names.sort_unstable();
    names.dedup();
    names
}

/// A schema that has only the definition's type.
fn stand_in(definition: &Value, definitions: &dyn Definitions) -> Value {
    // Most definitions state their type themselves or in a member, and then nothing has to be merged.
    for part in [definition].into_iter().chain(definition.list("allOf")) {
        let names = implied_types(part);
        if !names.is_empty() {
            return of_types(&names);
        }
    }
    let merged = outline(definition, definitions, &[], &Budget::fixed(usize::MAX));
    of_types(&implied_types(&merged))
}

fn of_types(names: &[&str]) -> Value {
    match names {
        [name] => json!({ "type": name }),
        [_, _] => json!({ "type": names }),
        _ => json!({}),
    }
}
