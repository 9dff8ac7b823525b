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
    pub(super) fn examples_of(
        &mut self,
        response: &'a Value,
        (media_type, schema): (&str, Option<&'a Value>),
    ) -> Vec<usize> {
        let media = self
            .scope
            .follow(&response["content"][media_type])
            .unwrap_or(&Value::Null);
        // They are sorted for each operation that shares the response, so a very long list is passed over.
        let named = media["examples"]
            .as_object()
            .filter(|named| named.len() < 100)
            .map(|_| media.entries("examples"));
        let named = named
            .into_iter()
            .flatten()
            .filter_map(|(_, named)| self.scope.follow(named).ok()?.get("value"));
        let swaggers = response["examples"].get(media_type);
        let all = media
            .get("example")
            .into_iter()
            .chain(named)
            .chain(swaggers)
            .chain(schema.and_then(of_schema));
        all.take(MOST_OF_A_RESPONSE)
            .map(|example| self.examples.add(example))
            .collect()
    }

    pub(super) fn schema_examples(&mut self) -> BTreeMap<String, usize> {
        let named = self
            .outputs
            .iter()
            .flat_map(|outputs| &outputs.with_examples);
        named
            .filter_map(|(name, raw)| Some((name.clone(), self.examples.add(of_schema(raw)?))))
            .collect()
    }
}

fn of_schema(raw: &Value) -> Option<&Value> {
    raw.get("example").or(raw.list("examples").first())
}
