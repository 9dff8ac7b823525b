//! Finds the right calls that a document, read by the letter, would refuse or spoil. What it finds goes into each tool's
//! plan, and into its [`Alternatives`], which [`crate::widen`] adds to the schema.

mod accept;
mod auto_filled;
mod bodies;
mod examples;
mod segments;
mod xml;

use std::borrow::Cow;

use serde_json::Value;

use super::parameters::Declared;
use super::{Operation, Reader};
use crate::definition::{Effect, Plan, Target};
use crate::lower::{Alternatives, Tool};
use crate::schema::flatten_within;
pub(super) use segments::Placeholder;

/// One tool, beside what it was lowered from.
pub(super) struct Draft<'t, 'a> {
    pub operation: &'t Operation<'a>,
    pub declared: &'t [Declared<'a>],
    /// What `x-toolwire-effect` says.
    pub stated_effect: Option<Effect>,
    pub plan: &'t mut Plan,
    pub schema: &'t mut Value,
    pub alternatives: &'t mut Alternatives,
}

impl<'a> Reader<'a> {
    /// `sources` has each tool's operation and parameters. Past the budget, the remaining tools stay as they are.
    pub(super) fn make_lenient(
        &mut self,
        tools: &mut [Tool],
        sources: &[(&Operation<'a>, Vec<Declared<'a>>)],
    ) {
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
                stated_effect: crate::extensions::effect(operation.raw),
                plan,
                schema: &mut tool.definition.schema,
                alternatives: &mut tool.alternatives,
            };
            self.find_multi_segment_values(&mut draft);
            self.fill_presets(&mut draft);
            self.fill_repeated_tokens(&mut draft);
            self.fill_idempotency_key(&mut draft);
            self.find_paging(&mut draft);
            self.keep_examples_with_null(&mut draft);
            self.offer_other_bodies(&mut draft);
            self.offer_other_responses(&mut draft);
        }
    }

    /// A lowered input schema in one plain view.
    pub(super) fn flat<'s>(&'s self, schema: &'s Value) -> Cow<'s, Value> {
        flatten_within(schema, &self.inputs.definitions, &self.scope.budgets.work)
    }
}
