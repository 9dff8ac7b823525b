//! Visits a schema and the branches of its unions, each flattened.

use std::collections::VecDeque;

use serde_json::{Map, Value};

use super::Definitions;
use super::flatten::flatten_counting;
use crate::budget::{Budget, weight};

type Object = Map<String, Value>;

/// How many branches of one schema are visited. Unions that share members can otherwise multiply without end.
const MOST_BRANCHES: usize = 2_000;
/// How deep unions within unions are followed.
const DEEPEST_BRANCH: usize = 32;
/// How much of the definitions one walk may copy in.
const COPIES: usize = 64 << 20;

/// The properties that an instance may have, in whichever branch of a union.
pub fn all_properties(schema: &Value, definitions: &dyn Definitions) -> Vec<(String, Value)> {
    Walk::new(definitions).all_properties(schema)
}

/// Flattens the schema and each branch of its union in place, and calls `edit` on each. Definitions are copied in, so
/// an edit never reaches another tool.
pub fn edit_objects(
    schema: &mut Value,
    definitions: &dyn Definitions,
    edit: &mut dyn FnMut(&mut Object),
) {
    Walk::new(definitions).edit_objects(schema, edit);
}

/// Any number of visits, also within one another, under one budget. Past it, what needs flattening is passed over.
pub(crate) struct Walk<'a> {
    definitions: &'a dyn Definitions,
    pub copies: Budget<'static>,
}

impl<'a> Walk<'a> {
    pub fn new(definitions: &'a dyn Definitions) -> Self {
        Self {
            definitions,
            copies: Budget::fixed(COPIES),
        }
    }

    /// See [`all_properties`].
    pub fn all_properties(&self, schema: &Value) -> Vec<(String, Value)> {
        let mut found = Vec::new();
        self.edit_objects(&mut schema.clone(), &mut |object| {
            if let Some(Value::Object(properties)) = object.get_mut("properties") {
                found.extend(std::mem::take(properties));
            }
        });
        found.sort_by(|(left, _), (right, _)| left.cmp(right));
        found
    }

    /// See [`edit_objects`].
    pub fn edit_objects(&self, schema: &mut Value, edit: &mut dyn FnMut(&mut Object)) {
        let mut pending = VecDeque::from([(schema, 0)]);
        for _ in 0..MOST_BRANCHES {
            let Some((schema, depth)) = pending.pop_front() else {
                return;
            };
            if schema.get("$ref").is_some() || schema.get("allOf").is_some() {
                if self.copies.is_overdrawn() || depth > DEEPEST_BRANCH {
                    continue;
                }
                *schema = flatten_counting(schema, self.definitions, &self.copies).into_owned();
                self.copies.spend(weight(schema));
            }
            let Value::Object(object) = schema else {
                continue;
            };
            edit(object);
            if let Some(Value::Array(branches)) = object.get_mut("anyOf") {
                for branch in branches {
                    pending.push_back((branch, depth + 1));
                }
            }
        }
    }
}
