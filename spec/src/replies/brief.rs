//! A glance at a reply: its most telling fields, and the kinds of thing that it holds. The work for each has a bound.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;

use super::{Thing, key_text};
use crate::budget::STEP;
use crate::fields::{Role, is_wrapper};
use crate::json::{Members, excerpt};
use crate::page_plan::words::{is_side_list, plain};
use crate::references::Scope;
use crate::schema::types;

const MOST_PARTS: usize = 24;
const MOST_PROPERTIES: usize = 200;
const LONGEST_KEY: usize = 40;
const DEEPEST: usize = 3;
/// How many fields are shown of a thing, and of what stands around it.
const MOST_SHOWN: usize = 6;
const MOST_AROUND: usize = 3;
const MOST_LOOKED_AT: usize = 40;

/// A schema with its parts and branches put together.
#[derive(Default)]
struct Merged<'a> {
    /// The last step of each reference on the way.
    names: Vec<&'a str>,
    properties: BTreeMap<&'a str, &'a Value>,
    items: Option<&'a Value>,
    kind: Option<&'a str>,
}

impl<'a> Merged<'a> {
    fn of(scope: &Scope<'a>, schema: &'a Value) -> Self {
        let (mut merged, mut pending) = (Self::default(), VecDeque::from([schema]));
        for _ in 0..MOST_PARTS {
            let Some(written) = pending
                .pop_front()
                .filter(|_| scope.budgets.work.spend(STEP))
            else {
                break;
            };
            let Ok(part) = scope.follow(written) else {
                continue;
            };
            merged.names.extend(
                written
                    .text("$ref")
                    .and_then(|reference| reference.rsplit('/').next()),
            );
            merged.items = merged.items.or(part.get("items"));
            merged.kind = merged
                .kind
                .or(types(part).into_iter().find(|name| *name != "null"));
            let properties = part["properties"]
                .as_object()
                .into_iter()
                .flatten()
                .take(MOST_PROPERTIES);
            for (key, property) in properties.filter(|(key, _)| key.len() <= LONGEST_KEY) {
                // A later part often narrows what an earlier one left open, as a page does with its items.
                merged.properties.insert(key, property);
            }
            pending.extend(
                ["allOf", "oneOf", "anyOf"]
                    .iter()
                    .flat_map(|key| part.list(key))
                    .take(MOST_PARTS),
            );
        }
        merged
    }

    /// Whether it is one thing, and not just what holds others.
    fn is_thing(&self) -> bool {
        self.properties
            .keys()
            .any(|key| Role::of(key) == Role::Id || *key == "name")
    }

    /// The members that may hold the things, lists first.
    fn holders(&self, scope: &Scope<'a>) -> Vec<(&'a str, Self)> {
        let is_beside = |key: &str| {
            is_side_list(&plain(key))
                || ["meta", "pagination", "paging"].contains(&key)
                || key.ends_with("metadata")
        };
        let members = self
            .properties
            .iter()
            .filter(|(key, _)| !is_beside(key))
            .take(MOST_LOOKED_AT);
        let members = members.map(|(key, child)| (*key, Self::of(scope, child)));
        let mut holders: Vec<_> = members
            .filter(|(_, child)| child.items.is_some() || !child.properties.is_empty())
            .collect();
        holders.sort_by_cached_key(|(key, child)| {
            (!is_wrapper(key), child.items.is_none(), !child.is_thing())
        });
        holders
    }

    fn short(&self, scope: &Scope<'a>, depth: usize) -> String {
        if let Some(items) = self.items {
            return if depth > DEEPEST {
                "unknown".to_owned()
            } else {
                Self::of(scope, items).short(scope, depth + 1)
            } + "[]";
        }
        if self.properties.is_empty() {
            return match self.kind {
                Some("integer") => "number",
                Some(kind @ ("boolean" | "number" | "object" | "string")) => kind,
                _ => "unknown",
            }
            .to_owned();
        }
        let holder = (depth < DEEPEST && !self.is_thing())
            .then(|| self.holders(scope).into_iter().next())
            .flatten();
        let mut keys: Vec<&str> = self.properties.keys().copied().collect();
        keys.retain(|key| holder.as_ref().is_none_or(|(held, _)| held != key));
        keys.sort_by_cached_key(|key| (Role::of(key), key.len()));
        let most = if holder.is_some() {
            MOST_AROUND
        } else {
            MOST_SHOWN
        };
        let held = holder
            .map(|(key, child)| format!("{}: {}", key_text(key), child.short(scope, depth + 1)));
        let more = (keys.len() > most).then(|| "…".to_owned());
        let shown: Vec<String> = held
            .into_iter()
            .chain(keys.into_iter().take(most).map(key_text))
            .chain(more)
            .collect();
        format!("{{ {} }}", shown.join("; "))
    }
}

pub(super) fn short<'a>(scope: &Scope<'a>, schema: &'a Value) -> String {
    Merged::of(scope, schema).short(scope, 0)
}

pub(super) fn things<'a>(scope: &Scope<'a>, schema: &'a Value) -> Vec<Thing> {
    let (mut things, mut pending) = (
        Vec::new(),
        VecDeque::from([("", false, 0, Merged::of(scope, schema))]),
    );
    for _ in 0..MOST_LOOKED_AT {
        let Some((place, is_listed, depth, merged)) = pending.pop_front() else {
            break;
        };
        if let Some(items) = merged.items {
            pending.push_front((place, true, depth, Merged::of(scope, items)));
        } else if merged.is_thing()
            || (is_listed
                && merged.properties.is_empty()
                && matches!(merged.kind, None | Some("object")))
        {
            let names = merged
                .names
                .iter()
                .take(MOST_SHOWN)
                .chain([&place])
                .filter(|name| !name.is_empty());
            things.extend(names.map(|name| Thing {
                name: excerpt(name, 2 * LONGEST_KEY),
                is_listed,
            }));
        } else if depth < DEEPEST {
            let named = |(key, child)| {
                (
                    if is_wrapper(key) { place } else { key },
                    is_listed,
                    depth + 1,
                    child,
                )
            };
            pending.extend(merged.holders(scope).into_iter().map(named));
        }
    }
    things
}
