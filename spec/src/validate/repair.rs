//! Mends the slips that models make most.

use std::collections::HashSet;

use serde_json::Value;

use super::graph::{Nodes, ROOT};
use super::places::{Place, Places};
use super::types::Types;

/// Repairs the input in place, and returns the steps that it took.
pub(super) fn repair(nodes: Nodes, input: &mut Value) -> usize {
    let mut places = Places::new(nodes);
    drop_needless_nulls(input, nodes, &mut places);
    let visited = places.of_schema(ROOT).map_or(0, |root| mend_all(input, root, &mut places));
    visited + places.steps
}

/// What was meant by a value whose type is none of those that its place `takes`. Each kind of slip is one arm.
fn meant(value: &Value, _takes: Types) -> Option<Value> {
    match value {
        Value::String(text) if text.trim_start().starts_with(['{', '[']) => serde_json::from_str(text).ok(),
        _ => None,
    }
}

/// Returns how many values it visited. What it puts in is not mended again, so text is decoded only once.
fn mend_all(value: &mut Value, place: Place, places: &mut Places) -> usize {
    let takes = places.takes(place);
    if !takes.has(Types::of(value))
        && let Some(mended) = meant(value, takes)
    {
        *value = mended;
        return 1;
    }
    let mut visited = 1;
    match value {
        Value::Object(members) => {
            for (name, member) in members {
                visited += places.property(place, name).map_or(1, |inner| mend_all(member, inner, places));
            }
        }
        Value::Array(items) => {
            for item in items {
                visited += places.item(place).map_or(1, |inner| mend_all(item, inner, places));
            }
        }
        _ => {}
    }
    visited
}

/// A null for an optional input that takes none means that it is left out.
fn drop_needless_nulls(input: &mut Value, nodes: Nodes, places: &mut Places) {
    let Value::Object(inputs) = input else { return };
    let root = nodes.get(ROOT);
    let required: HashSet<&String> = root.required().iter().collect();
    inputs.retain(|name, value| {
        let optional = root.property(name).filter(|_| value.is_null() && !required.contains(name));
        optional.and_then(|id| places.of_schema(id)).is_none_or(|place| places.takes(place).has(Types::NULL))
    });
}
