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
pub(super) struct Reused<K, T = ()>(HashMap<K, Option<Kept<T>>>);

struct Kept<T> {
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
        let kept = match self.0.entry(key) {
            // Most are used only once, and need not be kept.
            Entry::Vacant(unseen) => {
                unseen.insert(None);
                return make(schemas);
            }
            Entry::Occupied(seen) => seen.into_mut().get_or_insert_with(|| {
                let (schema, rest) = make(schemas);
                Kept {
                    weight: weight(&schema),
                    schema,
                    rest,
                }
            }),
        };
        if kept.weight > LIGHT && schemas.scope.budgets.copies.afford(kept.weight) {
            return (kept.schema.clone(), kept.rest.clone());
        }
        if kept.weight > LIGHT {
            kept.schema = reference(&schemas.define(
                &name.chars().take(64).collect::<String>(),
                kept.schema.take(),
            ));
            kept.weight = weight(&kept.schema);
        }
        schemas.scope.budgets.work.spend(kept.weight);
        (kept.schema.clone(), kept.rest.clone())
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
        raw.map_or_else(
            || serde_json::json!({}),
            |raw| self.input_schemas.lower(raw, name, &mut self.inputs),
        )
    }

    /// A summary or description. One that has been copied past the budget is cut short.
    pub(super) fn prose(&mut self, holder: &'a Value, key: &str) -> Option<Cow<'a, str>> {
        let node = holder.get(key)?;
        let text = node.as_str()?;
        match text.char_indices().nth(SHORT_TEXT) {
            Some((end, _))
                if !self.texts.insert(address(node))
                    && !self.scope.budgets.copies.afford(text_weight(text)) =>
            {
                self.flaws.note(
                    node,
                    "this text is cut short in some tools: too many operations share it",
                );
                Some(format!("{}…", &text[..end]).into())
            }
            _ => Some(text.into()),
        }
    }

    /// The elements of a list that any number of operations may read, at the cost of work. Past the budget there are none.
    pub(super) fn list(&self, holder: &'a Value, key: &str) -> &'a [Value] {
        let items = holder.list(key);
        let work = &self.scope.budgets.work;
        if items
            .iter()
            .all(|item| work.spend(item.as_str().map_or(STEP, text_weight)))
        {
            items
        } else {
            &[]
        }
    }

    /// As [`Self::list`], for the members of an object.
    pub(super) fn entries(
        &self,
        holder: &'a Value,
        key: &'a str,
    ) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
        let mut names = holder
            .get(key)
            .and_then(Value::as_object)
            .into_iter()
            .flat_map(|members| members.keys());
        let fits = names.all(|name| self.scope.budgets.work.spend(STEP + text_weight(name)));
        fits.then(|| holder.entries(key)).into_iter().flatten()
    }
}
