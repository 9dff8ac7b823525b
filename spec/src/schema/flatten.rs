//! Merges a schema with what it refers to and extends, for those who need one plain view of it.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::{Definitions, admits, target, types};
use crate::budget::{Budget, OBJECT, STEP, weight};
use crate::json::Members;

type Object = Map<String, Value>;

/// What one merge may spend on joining unions, whose branches multiply, and enums.
const JOINING: usize = 16 << 20;
/// How deep the `allOf` of a property that many members declare may nest.
const DEEPEST_JOIN: usize = 16;

/// The schema with its own `$ref` and `allOf` merged in. Schemas inside it are left as they are.
pub fn flatten<'a>(schema: &'a Value, definitions: &'a dyn Definitions) -> Cow<'a, Value> {
    flatten_counting(schema, definitions, &Budget::fixed(usize::MAX))
}

/// As [`flatten`], and counts the work that does not show in the size of the result.
pub(crate) fn flatten_counting<'a>(
    schema: &'a Value,
    definitions: &'a dyn Definitions,
    work: &Budget,
) -> Cow<'a, Value> {
    let parts = parts(schema, definitions);
    work.spend(STEP * parts.len());
    let is_bare = |part: &&Value| {
        part.as_object().is_some_and(|keywords| keywords.len() == 1) && target(part).is_some()
    };
    if let [references @ .., last] = &parts[..]
        && references.iter().all(is_bare)
        && last.get("$ref").is_none()
        && last.get("allOf").is_none()
    {
        return Cow::Borrowed(last);
    }
    let mut merger = Merger::new();
    for (keyword, value) in parts.into_iter().filter_map(Value::as_object).flatten() {
        if keyword != "$ref" && keyword != "allOf" {
            merger.add(keyword, value);
        }
    }
    work.spend(merger.joining.spent() + merger.read);
    Cow::Owned(Value::Object(merger.merged))
}

/// As much of the flattened schema as tells its types, and the `wanted` keywords. Its properties are not copied.
pub(crate) fn outline(
    schema: &Value,
    definitions: &dyn Definitions,
    wanted: &[&str],
    work: &Budget,
) -> Value {
    if work.is_overdrawn() {
        return json!({});
    }
    let parts = parts(schema, definitions);
    work.spend(STEP * parts.len());
    let is_typed = parts.iter().any(|part| part.get("type").is_some());
    let mut merger = Merger::new();
    for (keyword, value) in parts.into_iter().filter_map(Value::as_object).flatten() {
        match keyword.as_str() {
            "enum" | "const" if is_typed => {}
            keyword
                if ["type", "enum", "const"].contains(&keyword) || wanted.contains(&keyword) =>
            {
                work.spend(weight(value));
                merger.add(keyword, value);
            }
            "properties"
            | "additionalProperties"
            | "patternProperties"
            | "items"
            | "prefixItems" => {
                merger.merged.insert(keyword.clone(), Value::Bool(true));
            }
            _ => {}
        }
    }
    work.spend(merger.joining.spent());
    Value::Object(merger.merged)
}

/// The schema and all that it refers to or extends, the outer ones first.
fn parts<'a>(schema: &'a Value, definitions: &'a dyn Definitions) -> Vec<&'a Value> {
    let mut parts = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = vec![schema];
    while let Some(part) = pending.pop() {
        parts.push(part);
        pending.extend(part.list("allOf").iter().rev());
        if let Some(name) = target(part)
            && seen.insert(name)
            && let Some(definition) = definitions.definition(name)
        {
            pending.push(definition);
        }
    }
    parts
}

/// As [`flatten_counting`], and also counts the copy. Past the budget the result is null.
pub(crate) fn flatten_within<'a>(
    schema: &'a Value,
    definitions: &'a dyn Definitions,
    work: &Budget,
) -> Cow<'a, Value> {
    if work.is_overdrawn() {
        return Cow::Borrowed(&Value::Null);
    }
    let flat = flatten_counting(schema, definitions, work);
    if let Cow::Owned(copy) = &flat {
        work.spend(weight(copy));
    }
    flat
}

struct Merger {
    merged: Object,
    /// The names in `required`, once a second member has some.
    required: HashSet<Value>,
    joining: Budget<'static>,
    /// The work of comparing keywords that several members have.
    read: usize,
}

impl Merger {
    fn new() -> Self {
        Self {
            merged: Object::new(),
            required: HashSet::new(),
            joining: Budget::fixed(JOINING),
            read: 0,
        }
    }

    /// Adds one keyword of a further `allOf` member. Where two cannot be joined, the outer one stands.
    fn add(&mut self, keyword: &str, new: &Value) {
        let Some(old) = self.merged.get_mut(keyword) else {
            self.merged.insert(keyword.to_owned(), new.clone());
            return;
        };
        self.read += weight(new) / STEP;
        match (keyword, old, new) {
            (_, old, new) if old == new => {}
            ("properties", Value::Object(old), Value::Object(new)) => {
                for (name, schema) in new {
                    old.entry(name)
                        .and_modify(|known| both(known, schema))
                        .or_insert_with(|| schema.clone());
                }
            }
            ("required", Value::Array(old), Value::Array(new)) => {
                if self.required.is_empty() {
                    self.required.extend(old.iter().cloned());
                }
                for name in new {
                    if self.required.insert(name.clone()) {
                        old.push(name.clone());
                    }
                }
            }
            ("enum", Value::Array(old), Value::Array(new))
                if self.joining.afford(STEP * old.len()) =>
            {
                let new: HashSet<&Value> = new.iter().collect();
                if old.iter().any(|value| new.contains(value)) {
                    old.retain(|value| new.contains(value));
                }
            }
            ("type", old, new) => narrow(old, new),
            ("anyOf", Value::Array(old), new)
                if self
                    .joining
                    .afford(old.len().saturating_mul(OBJECT + weight(new))) =>
            {
                let further = json!({ "anyOf": new });
                for branch in old {
                    both(branch, &further);
                }
            }
            ("items" | "additionalProperties", old @ Value::Object(_), new @ Value::Object(_)) => {
                both(old, new)
            }
            _ => {}
        }
    }
}

/// Leaves the types that two `type` keywords have in common, if there are any.
fn narrow(old: &mut Value, new: &Value) {
    let old_schema = json!({ "type": old });
    let new_schema = json!({ "type": new });
    let old_types = types(&old_schema);
    let new_types = types(&new_schema);
    let mut common: Vec<&str> = old_types.iter().chain(&new_types).copied().collect();
    common.retain(|name| admits(&old_types, name) && admits(&new_types, name));
    common.sort_unstable();
    common.dedup();
    match common[..] {
        [] => {}
        [name] => *old = name.into(),
        _ => *old = common.into(),
    }
}

/// Makes `known` a schema that requires both itself and `further`.
fn both(known: &mut Value, further: &Value) {
    if known == further {
        return;
    }
    let mut nested_joins = std::iter::successors(Some(&*known), |join| join.list("allOf").first());
    let is_deep = nested_joins.nth(DEEPEST_JOIN).is_some();
    match known.get_mut("allOf") {
        Some(Value::Array(members)) if is_deep => members.push(further.clone()),
        _ => *known = Value::from_iter([("allOf", vec![known.take(), further.clone()])]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_are_merged_keyword_by_keyword() {
        let (a, b) = (json!({ "title": "a" }), json!({ "title": "b" }));
        for (keyword, first, second, merged) in [
            (
                "description",
                json!("outer"),
                json!("inner"),
                json!("outer"),
            ),
            (
                "required",
                json!(["b", "a"]),
                json!(["a", "c"]),
                json!(["b", "a", "c"]),
            ),
            ("enum", json!([1, 2, 3]), json!([3, 2]), json!([2, 3])),
            ("enum", json!([1]), json!([2]), json!([1])),
            (
                "type",
                json!(["number", "null"]),
                json!("integer"),
                json!("integer"),
            ),
            ("items", a.clone(), b.clone(), json!({ "allOf": [a, b] })),
            (
                "properties",
                json!({ "x": a }),
                json!({ "x": b, "y": b }),
                json!({ "x": { "allOf": [a, b] }, "y": b }),
            ),
            (
                "anyOf",
                json!([a]),
                json!([b]),
                json!([{ "allOf": [a, { "anyOf": [b] }] }]),
            ),
        ] {
            let whole = json!({ "$defs": { "Second": { keyword: second } } });
            let schema = json!({ "allOf": [{ keyword: first }, { "$ref": "#/$defs/Second" }] });
            assert_eq!(*flatten(&schema, &whole), json!({ keyword: merged }));
        }
    }
}
