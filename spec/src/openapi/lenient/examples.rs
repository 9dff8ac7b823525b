//! Gathers the document's examples of requests that have a null in them, as the schema may not allow that null.

use serde_json::Value;

use super::Draft;
use crate::budget::weight;
use crate::json::Members;
use crate::openapi::Reader;
use crate::widen::holds_null;

impl<'a> Reader<'a> {
    pub(super) fn keep_examples_with_null(&self, draft: &mut Draft<'_, 'a>) {
        for offer in self.offers(draft.operation, draft.declared) {
            let media = offer.media;
            let named = self
                .entries(media, "examples")
                .filter_map(|(_, named)| self.scope.follow(named).ok()?.get("value"));
            let swaggers = self
                .entries(media, "x-examples")
                .map(|(_, example)| example);
            for example in named
                .chain(swaggers)
                .chain(media.get("example"))
                .chain(of_schema(&media["schema"]))
            {
                draft
                    .alternatives
                    .examples_with_null
                    .extend(self.copy_if_it_has_null(example));
            }
        }
    }

    /// The same for the named input schemas, each with its name.
    pub(in crate::openapi) fn schema_examples_with_null(&self) -> Vec<(String, Value)> {
        let mut found = Vec::new();
        for (name, raw) in &self.inputs.with_examples {
            for example in of_schema(raw) {
                if let Some(copy) = self.copy_if_it_has_null(example) {
                    found.push((name.clone(), copy));
                }
            }
        }
        found
    }

    fn copy_if_it_has_null(&self, example: &Value) -> Option<Value> {
        let work = &self.scope.budgets.work;
        if !example.is_null() && holds_null(example, work) && work.spend(weight(example)) {
            return Some(example.clone());
        }
        None
    }
}

fn of_schema(raw: &Value) -> impl Iterator<Item = &Value> {
    raw.get("example").into_iter().chain(raw.list("examples"))
}
