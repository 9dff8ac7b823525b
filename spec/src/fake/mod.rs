//! Makes up a tool's reply: one of the document's examples if it fits the schema, and else a value that does.

mod last_page;
mod scalars;
mod values;

use fastrand::Rng;
use serde_json::Value;

use crate::definition::Definition;
use crate::lower::{Content, Success};
use crate::table::Samples;
use crate::validate::Validator;
use values::Maker;

/// How often a value is made anew before one that does not fit is given.
const TRIES: usize = 6;

/// What a fake needs to know of a call.
pub struct Asked<'a> {
    /// The tool.
    pub tool: &'a Definition,
    /// The same seed gives the same reply.
    pub seed: u64,
    /// Whether the call asks for a page after the first, which is then empty.
    pub is_further_page: bool,
}

/// The body for one of the tool's responses, and whether it fits the schema. A schema may have no value at all.
pub fn body(samples: &Samples, response: &Success, asked: &Asked<'_>) -> (Value, bool) {
    let mut random = Rng::with_seed(asked.seed);
    let mut examples: Vec<Value> = response
        .examples
        .iter()
        .filter_map(|index| samples.example(*index))
        .collect();
    let schema = match &response.content {
        Content::Json(schema) => schema,
        Content::Empty => return (Value::Null, true),
        Content::Text | Content::Bytes => {
            return (
                examples
                    .into_iter()
                    .find(Value::is_string)
                    .unwrap_or_else(|| scalars::words(&mut random).into()),
                true,
            );
        }
    };
    // Documents also write an example as JSON text.
    let parsed = |example: &Value| {
        serde_json::from_str::<Value>(example.as_str()?)
            .ok()
            .filter(|it| !it.is_string())
    };
    examples
        .iter_mut()
        .for_each(|example| *example = parsed(example).unwrap_or_else(|| example.take()));
    let validator = Validator::new(schema);
    let fits = |value: &mut Value| {
        value.sort_all_objects();
        validator.accepts(value, &samples.schemas)
    };
    examples.retain_mut(fits);
    let mut body = random.choice(examples).unwrap_or_default();
    let mut is_valid = !body.is_null();
    for attempt in 0..TRIES {
        if !is_valid {
            body = Maker::new(
                samples,
                &mut random,
                attempt >= TRIES / 2,
                attempt + 1 < TRIES,
            )
            .value(schema, "", 0);
            is_valid = fits(&mut body);
        }
    }
    if let Some(paging) = asked
        .tool
        .plan()
        .and_then(|plan| plan.paging.as_ref())
        .filter(|paging| paging.is_shown)
    {
        last_page::make(&mut body, paging, asked.is_further_page, &fits);
    }
    (body, is_valid)
}

/// Whether the value could be this response's body.
pub fn fits(samples: &Samples, response: &Success, value: &Value) -> bool {
    match &response.content {
        Content::Json(schema) => values::is_valid(&mut value.clone(), schema, samples),
        Content::Empty => value.is_null(),
        Content::Text => value.is_string(),
        Content::Bytes => value.get("base64").is_some(),
    }
}

#[cfg(all(test, feature = "openapi"))]
mod tests;
