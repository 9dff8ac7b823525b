//! Cuts references that lead back to their own definition without passing into a property or an item. Whatever
//! reads a lowered schema would follow those for ever.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::schema::target;

/// The longest run of definitions that apply to one and the same value.
const LONGEST_RUN: usize = 48;

/// The longest run from each definition that has been walked, or `None` while it is being walked.
pub(super) type Heights = HashMap<String, Option<usize>>;

/// Cuts such references from `fresh` on, and returns the names of the definitions that lost one.
pub(super) fn cut<'a>(
    definitions: &mut BTreeMap<String, Value>,
    heights: &mut Heights,
    fresh: impl Iterator<Item = &'a String>,
) -> Vec<String> {
    let mut fresh: Vec<&String> = fresh.collect();
    fresh.sort_unstable();
    let mut walk = Walk {
        definitions,
        heights,
        cut: Vec::new(),
    };
    for name in fresh {
        walk.height(name, 0);
    }
    walk.cut
}

struct Walk<'a> {
    definitions: &'a mut BTreeMap<String, Value>,
    heights: &'a mut Heights,
    cut: Vec<String>,
}

impl Walk<'_> {
    /// The longest run from this definition on, or `None` if a reference to it must go.
    fn height(&mut self, name: &str, depth: usize) -> Option<usize> {
        match self.heights.get(name) {
            Some(Some(height)) if depth + height <= LONGEST_RUN => return Some(*height),
            // The run would be too long, or it has come back to a definition that is still being walked.
            Some(_) => return None,
            None if depth > LONGEST_RUN => return None,
            None => {}
        }
        let mut definition = self.definitions.get_mut(name)?.take();
        self.heights.insert(name.to_owned(), None);
        let height = self.in_place(name, &mut definition, depth);
        self.definitions.insert(name.to_owned(), definition);
        self.heights.insert(name.to_owned(), Some(height));
        Some(height)
    }

    /// Follows the keywords that apply to the same value as `schema`, and gives the longest run through them.
    fn in_place(&mut self, owner: &str, schema: &mut Value, depth: usize) -> usize {
        let reached = target(schema).map(|name| self.height(name, depth + 1));
        let Value::Object(keywords) = schema else {
            return 0;
        };
        let mut height = 0;
        match reached {
            Some(Some(below)) => height = below + 1,
            Some(None) => {
                keywords.remove("$ref");
                self.cut.push(owner.to_owned());
            }
            None => {}
        }
        for (keyword, value) in keywords {
            let inner: Vec<&mut Value> = match (keyword.as_str(), value) {
                ("allOf" | "anyOf", Value::Array(members)) => members.iter_mut().collect(),
                ("dependentSchemas", Value::Object(map)) => map.values_mut().collect(),
                ("not" | "if" | "then" | "else", value) => vec![value],
                _ => continue,
            };
            for child in inner {
                height = height.max(1 + self.in_place(owner, child, depth + 1));
            }
        }
        height
    }
}
