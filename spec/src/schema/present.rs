//! Makes a schema stand alone, for a model or another program to read.

use std::collections::{HashSet, VecDeque};
use std::io;

use serde_json::{Map, Value, json};

use super::{Definitions, implied_types, outline, references};
use crate::budget::Budget;

/// The bytes that a definition takes besides its name and text.
const ENTRY: usize = r#""":,"#.len();
/// Room for the stand-in of one definition.
const STAND_IN: usize = r#"{"type":["integer","null"]}"#.len();

/// The schema with the definitions that it reaches under `$defs`. Those nearest the top come first, and the ones that
/// would take it past `most_bytes` keep only their type.
pub fn self_contained(schema: &Value, definitions: &dyn Definitions, most_bytes: usize) -> Value {
    let mut found = Vec::new();
    references(schema, &mut found);
    let mut seen: HashSet<&str> = HashSet::new();
    let mut pending: VecDeque<&str> = in_order(found, &seen).into();
    seen.extend(&pending);
    let reserve = |names: &[&str]| {
        names
            .iter()
            .map(|name| name.len() + ENTRY + STAND_IN)
            .sum::<usize>()
    };
    let mut used =
        length(schema, most_bytes) + r#","$defs":{}"#.len() + reserve(pending.make_contiguous());
    let mut shown = Map::new();
    let mut full = false;
    while let Some(name) = pending.pop_front() {
        let Some(definition) = definitions.definition(name) else {
            continue;
        };
        if !full {
            let with_it = used + length(definition, most_bytes) - STAND_IN;
            let mut found = Vec::new();
            if with_it <= most_bytes {
                references(definition, &mut found);
            }
            let further = in_order(found, &seen);
            used = with_it + reserve(&further);
            full = used > most_bytes;
            if !full {
                seen.extend(&further);
                pending.extend(further);
            }
        }
        shown.insert(
            name.to_owned(),
            if full {
                stand_in(definition, definitions)
            } else {
                definition.clone()
            },
        );
    }
    let mut whole = schema.clone();
    if !shown.is_empty() && whole.is_object() {
        whole["$defs"] = Value::Object(shown);
    }
    whole.sort_all_objects();
    whole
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
    // The only error is the counter's own.
    let _ = serde_json::to_writer(&mut counter, schema);
    counter.count
}

fn in_order<'a>(mut names: Vec<&'a str>, seen: &HashSet<&str>) -> Vec<&'a str> {
    names.retain(|name| !seen.contains(name));
    names.sort_unstable();
    names.dedup();
    names
}

fn stand_in(definition: &Value, definitions: &dyn Definitions) -> Value {
    // Most definitions state their type themselves or in a member, which spares merging them.
    let members = definition
        .get("allOf")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    let stated = [definition]
        .into_iter()
        .chain(members)
        .map(implied_types)
        .find(|names| !names.is_empty());
    let of = |names: &[&str]| match names {
        [name] => json!({ "type": name }),
        [_, _] => json!({ "type": names }),
        _ => json!({}),
    };
    match stated {
        Some(names) => of(&names),
        None => of(&implied_types(&outline(
            definition,
            definitions,
            &[],
            &Budget::fixed(usize::MAX),
        ))),
    }
}
