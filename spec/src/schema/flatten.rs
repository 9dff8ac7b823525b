//! Merges a schema with what it refers to and extends, for those who need one plain view of it.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::{Definitions, admits, target, types};
use crate::json::Members;

type Object = Map<String, Value>;

/// How many union branches one walk may visit. Unions that share members can otherwise multiply without end.
const MOST_BRANCHES: usize = 2_000;

/// The schema with its own `$ref` and `allOf` merged in. Schemas inside it are left as they are.
pub fn flatten<'a>(schema: &'a Value, definitions: &'a dyn Definitions) -> Cow<'a, Value> {
    if schema.get("$ref").is_none() && schema.get("allOf").is_none() {
        return Cow::Borrowed(schema);
    }
    if schema.as_object().is_some_and(|keywords| keywords.len() == 1)
        && let Some(named) = target(schema).and_then(|name| definitions.definition(name))
    {
        return flatten(named, definitions);
    }
    let mut merged = Object::new();
    let mut seen = HashSet::new();
    let mut pending = vec![schema];
    while let Some(part) = pending.pop() {
        for (keyword, value) in part.as_object().into_iter().flatten() {
            if keyword != "$ref" && keyword != "allOf" {
                merge(&mut merged, keyword, value);
            }
        }
        pending.extend(part.list("allOf").iter().rev());
        pending.extend(target(part).filter(|name| seen.insert(*name)).and_then(|name| definitions.definition(name)));
    }
    Cow::Owned(Value::Object(merged))
}

/// Adds one keyword of a further `allOf` member. Where two cannot be joined, the outer one stands.
fn merge(merged: &mut Object, keyword: &str, new: &Value) {
    let Some(old) = merged.get_mut(keyword) else {
        merged.insert(keyword.to_owned(), new.clone());
        return;
    };
    match (keyword, old, new) {
        (_, old, new) if old == new => {}
        ("properties", Value::Object(old), Value::Object(new)) => {
            for (name, schema) in new {
                old.entry(name).and_modify(|known| both(known, schema)).or_insert_with(|| schema.clone());
            }
        }
        ("required", Value::Array(old), Value::Array(new)) => {
            let further: Vec<Value> = new.iter().filter(|name| !old.contains(name)).cloned().collect();
            old.extend(further);
        }
        ("enum", Value::Array(old), Value::Array(new)) if old.iter().any(|value| new.contains(value)) => {
            old.retain(|value| new.contains(value));
        }
        ("type", old, new) => {
            let (left, right) = (json!({ "type": old }), json!({ "type": new }));
            let (left, right) = (types(&left), types(&right));
            let mut common: Vec<&str> = left.iter().chain(&right).copied().collect();
            common.retain(|name| admits(&left, name) && admits(&right, name));
            common.sort_unstable();
            common.dedup();
            match common[..] {
                [] => {}
                [name] => *old = name.into(),
                _ => *old = common.into(),
            }
        }
        ("anyOf", Value::Array(old), new) => old.iter_mut().for_each(|branch| both(branch, &json!({ "anyOf": new }))),
        ("items" | "additionalProperties", old @ Value::Object(_), new @ Value::Object(_)) => both(old, new),
        _ => {}
    }
}

fn both(known: &mut Value, further: &Value) {
    if known != further {
        *known = json!({ "allOf": [known.take(), further] });
    }
}

/// The properties that an instance may have, in whichever branch of a union.
pub fn all_properties(schema: &Value, definitions: &dyn Definitions) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    edit_objects(&mut schema.clone(), definitions, &mut |object| {
        let properties = object.get("properties").and_then(Value::as_object).into_iter().flatten();
        found.extend(properties.map(|(name, child)| (name.clone(), child.clone())));
    });
    found.sort_by(|(left, _), (right, _)| left.cmp(right));
    found
}

/// Flattens the schema and each branch of its union in place, and calls `edit` on each. Definitions are copied in, so
/// an edit never reaches another tool.
pub fn edit_objects(schema: &mut Value, definitions: &dyn Definitions, edit: &mut dyn FnMut(&mut Object)) {
    let mut pending = std::collections::VecDeque::from([schema]);
    for _ in 0..MOST_BRANCHES {
        let Some(schema) = pending.pop_front() else { return };
        if schema.get("$ref").is_some() || schema.get("allOf").is_some() {
            *schema = flatten(schema, definitions).into_owned();
        }
        if let Value::Object(object) = schema {
            edit(object);
            pending.extend(object.get_mut("anyOf").and_then(Value::as_array_mut).into_iter().flatten());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_are_merged_keyword_by_keyword() {
        let (a, b) = (json!({ "title": "a" }), json!({ "title": "b" }));
        for (keyword, first, second, merged) in [
            ("description", json!("outer"), json!("inner"), json!("outer")),
            ("required", json!(["b", "a"]), json!(["a", "c"]), json!(["b", "a", "c"])),
            ("enum", json!([1, 2, 3]), json!([3, 2]), json!([2, 3])),
            ("enum", json!([1]), json!([2]), json!([1])),
            ("type", json!(["number", "null"]), json!("integer"), json!("integer")),
            ("items", a.clone(), b.clone(), json!({ "allOf": [a, b] })),
            ("properties", json!({ "x": a }), json!({ "x": b, "y": b }), json!({ "x": { "allOf": [a, b] }, "y": b })),
            ("anyOf", json!([a]), json!([b]), json!([{ "allOf": [a, { "anyOf": [b] }] }])),
        ] {
            let whole = json!({ "$defs": { "Second": { keyword: second } } });
            let schema = json!({ "allOf": [{ keyword: first }, { "$ref": "#/$defs/Second" }] });
            assert_eq!(*flatten(&schema, &whole), json!({ keyword: merged }));
        }
    }
}
