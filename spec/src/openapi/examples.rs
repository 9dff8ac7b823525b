//! The document's examples of responses, which fakes answer with.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::Reader;
use crate::json::{Members, to_bytes};
use crate::references::address;

const MOST_OF_A_RESPONSE: usize = 3;

/// Each example is kept once, however many operations refer to it.
#[derive(Default)]
pub(super) struct Examples {
    pub texts: Vec<Vec<u8>>,
    indexes: HashMap<usize, usize>,
}

impl Examples {
    fn add(&mut self, example: &Value) -> usize {
        *self.indexes.entry(address(example)).or_insert_with(|| {
            self.texts.push(to_bytes(example));
            self.texts.len() - 1
        })
    }
}

impl<'a> Reader<'a> {
    /// The first few examples of a response's media type, as indexes.
    pub(super) fn examples_of(
        &mut self,
        response: &'a Value,
        media_type: &str,
        schema: Option<&'a Value>,
    ) -> Vec<usize> {
        let media = self
            .scope
            .follow(&response["content"][media_type])
            .unwrap_or(&Value::Null);
        let mut examples: Vec<&Value> = Vec::new();
        examples.extend(media.get("example"));
        // They are sorted for each operation that shares the response, so a very long list is passed over.
        if media["examples"]
            .as_object()
            .is_some_and(|named| named.len() < 100)
        {
            let named = media
                .entries("examples")
                .filter_map(|(_, named)| self.scope.follow(named).ok()?.get("value"));
            examples.extend(named.take(MOST_OF_A_RESPONSE));
        }
        // Swagger has them on the response.
        examples.extend(response["examples"].get(media_type));
        examples.extend(schema.and_then(of_schema));
        examples.truncate(MOST_OF_A_RESPONSE);
        examples
            .into_iter()
            .map(|example| self.examples.add(example))
            .collect()
    }

    pub(super) fn schema_examples(&mut self) -> BTreeMap<String, usize> {
        let mut indexes = BTreeMap::new();
        let Some(outputs) = &self.outputs else {
            return indexes;
        };
        for (name, raw) in &outputs.with_examples {
            if let Some(example) = of_schema(raw) {
                indexes.insert(name.clone(), self.examples.add(example));
            }
        }
        indexes
    }
}

fn of_schema(raw: &Value) -> Option<&Value> {
    raw.get("example").or(raw.list("examples").first())
}
