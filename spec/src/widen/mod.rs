//! Widens the input schemas in place, so that a tool takes the right calls that its document, read by the letter, would
//! refuse. It is the last step of lowering. A build generates its types just before it, as a Rust type is more useful
//! when it is narrow.

mod branches;
mod examples;
mod forms;
mod keywords;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::budget::Budget;
use crate::definition::{ACCEPT, AutoFilled, BODY, CONTENT_TYPE, InputPath, Plan, Target};
use crate::inputs;
use crate::lower::{Alternatives, Lowered, Tool};
use crate::schema::edit_all;
use branches::add_branch;
#[cfg(feature = "openapi")]
pub(crate) use examples::holds_null;
#[cfg(feature = "openapi")]
pub(crate) use forms::take_files_in_unions;

/// The work that following examples and flattening forms may take. Past it, the remaining ones stay as they are.
const WORK: usize = 128 << 20;

type Definitions = BTreeMap<String, Value>;

/// Widens the inputs of tools that have been read as their document wrote them.
pub fn widen(lowered: &mut Lowered) {
    let work = Budget::fixed(WORK);
    examples::take_nulls(lowered, &work);
    for tool in &mut lowered.tools {
        let Target::Http(plan) = &mut tool.definition.target else {
            continue;
        };
        let schema = &mut tool.definition.schema;
        let definitions = &lowered.input_schemas;
        make_presets_optional(schema, plan, definitions);
        forms::take_lists(schema, plan, definitions, &work);
        if let Some(body) = &plan.body {
            forms::take_files_in_unions(&mut schema["properties"][BODY], body, definitions, &work);
        }
        if !plan.content_types.is_empty() {
            schema["properties"][CONTENT_TYPE] = json!({
                       "description": "The type of the body. By default it follows from the body.",
                       "enum": plan.content_types,
                       "type": "string",
            });
        }
        add_alternatives(schema, std::mem::take(&mut tool.alternatives));
    }
    edit_inputs(
        &mut lowered.tools,
        &mut lowered.input_schemas,
        keywords::apply,
    );
}

/// An input that is filled with a default or a constant need not be given.
fn make_presets_optional(schema: &mut Value, plan: &Plan, definitions: &Definitions) {
    let mut places: Vec<InputPath> = Vec::new();
    for (place, filled) in &plan.auto_filled {
        if matches!(filled, AutoFilled::Default(_) | AutoFilled::Constant(_)) {
            places.push(place.clone());
        }
    }
    if !places.is_empty() {
        *schema = inputs::optional(schema, &places, definitions);
    }
}

fn add_alternatives(schema: &mut Value, alternatives: Alternatives) {
    let properties = &mut schema["properties"];
    for body in alternatives.bodies {
        add_branch(&mut properties[BODY], body);
    }
    if !alternatives.response_types.is_empty() {
        properties[ACCEPT] = json!({
            "description": "The type of the response.",
            "enum": alternatives.response_types,
            "type": "string",
        });
    }
    if let Value::Object(properties) = properties {
        properties.sort_keys();
    }
}

/// Calls `edit` on every input schema, at any depth.
fn edit_inputs(
    tools: &mut [Tool],
    definitions: &mut Definitions,
    mut edit: impl FnMut(&mut Value),
) {
    for tool in tools {
        edit_all(&mut tool.definition.schema, &mut edit);
    }
    for definition in definitions.values_mut() {
        edit_all(definition, &mut edit);
    }
}
