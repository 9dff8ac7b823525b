//! Parts that many operations refer to. Each is lowered at most twice, and copied only while the budget lasts.

use std::borrow::Cow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use serde_json::Value;

use super::Reader;
use crate::budget::{OBJECT, STEP, text_weight, weight};
use crate::convert::Schemas;
use crate::json::Members;
use crate::references::address;
use crate::schema::reference;

/// A schema up to this weight is always copied, as a reference would save little.
const LIGHT: usize = 3 * OBJECT;
/// The characters that are left of a shared text once the budget for copies is used up.
const SHORT_TEXT: usize = 300;

/// Lowered schemas by what they were made from, each with whatever else was found on the way.
pub(super) struct Reused<K, T = ()>(HashMap<K, Option<Cached<T>>>);

struct Cached<T> {
    schema: Value,
    weight: usize,
    rest: T,
}

impl<K, T> Default for Reused<K, T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Eq + Hash, T: Clone> Reused<K, T> {
    /// What `make` gives for this key. Past the budget the schema is a reference to a definition named after `name`.
    pub fn get<'a>(
        &mut self,
        key: K,
        name: &str,
        schemas: &mut Schemas<'a>,
        make: impl FnOnce(&mut Schemas<'a>) -> (Value, T),
    ) -> (Value, T) {
        let cached = match self.0.entry(key) {
            // Most are used only once, so nothing is cached until the second use.
            Entry::Vacant(unseen) => {
                unseen.insert(None);
                return make(schemas);
            }
            Entry::Occupied(seen) => seen.into_mut().get_or_insert_with(|| {
                let (schema, rest) = make(schemas);
                Cached {
                    weight: weight(&schema),
                    schema,
                    rest,
                }
            }),
        };
        if cached.weight > LIGHT {
            if schemas.scope.budgets.copies.afford(cached.weight) {
                return (cached.schema.clone(), cached.rest.clone());
            }
            let wanted: String = name.chars().take(64).collect();
            cached.schema = reference(&schemas.define(&wanted, cached.schema.take()));
            cached.weight = weight(&cached.schema);
        }
        schemas.scope.budgets.work.spend(cached.weight);
        (cached.schema.clone(), cached.rest.clone())
    }
}

impl Reused<usize> {
    /// The lowered form of a schema of the document.
    pub fn lower<'a>(&mut self, raw: &'a Value, name: &str, schemas: &mut Schemas<'a>) -> Value {
        self.get(address(raw), name, schemas, |schemas| {
            (schemas.lower(raw), ())
        })
        .0
    }
}

impl<'a> Reader<'a> {
    /// The schema of a parameter or body, or any value if it has none.
    pub(super) fn input_schema(&mut self, raw: Option<&'a Value>, name: &str) -> Value {
        match raw {
            Some(raw) => self.input_schemas.lower(raw, name, &mut self.inputs),
            None => serde_json::json!({}),
        }
    }

    /// A summary or description. One that has been copied past the budget is cut short.
    pub(super) fn prose(&mut self, holder: &'a Value, key: &str) -> Option<Cow<'a, str>> {
        let node = holder.get(key)?;
        let text = node.as_str()?;
        let Some((end, _)) = text.char_indices().nth(SHORT_TEXT) else {
            return Some(text.into());
        };
        let is_first_use = self.texts.insert(address(node));
        if is_first_use || self.scope.budgets.copies.afford(text_weight(text)) {
            return Some(text.into());
        }
        self.flaws.note(
            node,
            "this text is cut short in some tools: too many operations share it",
        );
        Some(format!("{}…", &text[..end]).into())
    }

    /// The elements of a list that any number of operations may read, at the cost of work. Past the budget there are none.
    pub(super) fn list(&self, holder: &'a Value, key: &str) -> &'a [Value] {
        let items = holder.list(key);
        for item in items {
            if !self
                .scope
                .budgets
                .work
                .spend(item.as_str().map_or(STEP, text_weight))
            {
                return &[];
            }
        }
        items
    }

    /// As [`Self::list`], for the members of an object.
    pub(super) fn entries(
        &self,
        holder: &'a Value,
        key: &'a str,
    ) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
        static NOTHING: Value = Value::Null;
        if let Some(Value::Object(members)) = holder.get(key) {
            for name in members.keys() {
                if !self.scope.budgets.work.spend(STEP + text_weight(name)) {
                    return NOTHING.entries(key);
                }
            }
        }
        holder.entries(key)
    }
}
