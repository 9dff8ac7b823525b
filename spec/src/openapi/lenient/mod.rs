//! Makes the tools take the right calls that their document, read by the letter, would refuse or spoil.
//!
//! This comes after every operation has been lowered as it is written, so that it changes no generated type or name.

mod accept;
mod auto_filled;
mod bodies;
mod examples;
mod segments;
mod xml;

use std::borrow::Cow;

use serde_json::{Value, json};

use super::parameters::Declared;
use super::{Operation, Reader};
use crate::convert::marks;
use crate::definition::{Location, Plan, Target};
use crate::lower::Tool;
use crate::schema::{flatten_counting, implied_types};
pub(super) use segments::Marked;

/// One tool, beside what it was lowered from.
pub(super) struct Draft<'t, 'a> {
    pub operation: &'t Operation<'a>,
    pub declared: &'t [Declared<'a>],
    pub plan: &'t mut Plan,
    pub schema: &'t mut Value,
}

impl<'a> Reader<'a> {
    /// `sources` has each tool's operation and parameters. Past the budget, the remaining tools stay as they are.
    pub(super) fn make_lenient(
        &mut self,
        tools: &mut [Tool],
        sources: &[(&Operation<'a>, Vec<Declared<'a>>)],
    ) {
        self.take_nulls_of_examples(tools, sources);
        for (tool, (operation, declared)) in tools.iter_mut().zip(sources) {
            let Target::Http(plan) = &mut tool.definition.target else {
                continue;
            };
            if self.scope.budgets.work.is_overdrawn() {
                break;
            }
            let mut draft = Draft {
                operation,
                declared,
                plan,
                schema: &mut tool.definition.schema,
            };
            self.mark_segments(&mut draft);
            self.spare_parameters(&mut draft);
            self.spare_tokens(&mut draft);
            self.spare_idempotency_key(&mut draft);
            draft.plan.paging = self.paging(&draft);
            self.take_lists(&mut draft);
            self.offer_other_bodies(&mut draft);
            self.offer_other_replies(&mut draft);
        }
        marks::edit_inputs(tools, &mut self.inputs.definitions, marks::apply);
    }

    /// A lowered input schema in one plain view.
    pub(super) fn flat<'s>(&'s self, schema: &'s Value) -> Cow<'s, Value> {
        let work = &self.scope.budgets.work;
        if work.is_overdrawn() {
            return Cow::Borrowed(&Value::Null);
        }
        let flat = flatten_counting(schema, &self.inputs.definitions, work);
        if let Cow::Owned(copy) = &flat {
            work.spend(crate::budget::weight(copy));
        }
        flat
    }

    /// A name that ends in `[]` is given once for each item, though many documents type it as one value.
    fn take_lists(&mut self, draft: &mut Draft<'_, 'a>) {
        for parameter in &mut draft.plan.parameters {
            let Some(schema) = draft.schema["properties"].get_mut(&parameter.input) else {
                continue;
            };
            if parameter.location == Location::Query
                && parameter.name.ends_with("[]")
                && self.take_list(schema)
            {
                parameter.encoding.explode = true;
            }
        }
        let Some(body) = draft.plan.body.as_mut().filter(|body| body.kind.is_form()) else {
            return;
        };
        let Some(schema) = draft.schema["properties"].get_mut(crate::definition::BODY) else {
            return;
        };
        let mut flat = self.flat(schema);
        let names: Vec<String> = flat["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| name)
            .filter(|name| name.ends_with("[]"))
            .cloned()
            .collect();
        for name in &names {
            if self.take_list(&mut flat.to_mut()["properties"][name]) {
                body.fields
                    .get_mut(name)
                    .and_then(|field| field.encoding.as_mut())
                    .into_iter()
                    .for_each(|encoding| encoding.explode = true);
            }
        }
        if !names.is_empty() {
            *schema = flat.into_owned();
        }
    }

    /// Lets a schema of one plain value take a list of them, and says whether it was one.
    fn take_list(&self, schema: &mut Value) -> bool {
        let flat = self.flat(schema);
        let types = implied_types(&flat);
        if types.is_empty() || types.contains(&"array") || types.contains(&"object") {
            return false;
        }
        let mut item = schema.clone();
        item.as_object_mut().into_iter().for_each(|keywords| {
            keywords.retain(|key, _| !["default", "description"].contains(&key.as_str()))
        });
        marks::add_branch(schema, json!({ "items": item, "type": "array" }));
        true
    }
}
