//! Reads `[schema, input]`, and checks, explains and repairs the input. Where boon can keep up, the two have to agree.

#![no_main]

#[path = "../../spec/tests/validate/reference.rs"]
mod reference;

use serde_json::{Map, Value, json};
use toolwire_spec::mcp;
use toolwire_spec::schema::{Definitions, children, target};
use toolwire_spec::validate::Validator;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok((written, mut input)) = serde_json::from_slice::<(Value, Value)>(bytes) else {
        return;
    };
    let lowered = mcp::lower(
        "tools",
        &json!([{ "name": "tool", "inputSchema": written }]),
        Default::default(),
    );
    let Some(tool) = lowered.tools.first() else {
        return;
    };
    let (schema, definitions) = (&tool.definition.schema, &lowered.input_schemas);
    let validator = Validator::new(schema);
    input.sort_all_objects();

    let (is_valid, problems) = (
        validator.accepts(&input, definitions),
        validator.problems(&input, definitions),
    );
    assert_eq!(is_valid, problems.is_empty());
    assert!(
        problems.len() <= 11 && problems.iter().all(|line| line.chars().count() < 1_500),
        "{problems:?}"
    );

    let schema_size: usize = definitions
        .values()
        .chain([schema])
        .map(|each| values(each).len())
        .sum();
    assert!(validator.steps(&input, definitions) <= 3 * schema_size * values(&input).len());

    // Only ours refuses an integer that may have been rounded.
    let is_large = |value: &&Value| value.as_f64().is_some_and(|number| number.abs() > 9e15);
    if !values(&input).iter().any(is_large)
        && unfolds_within(&mut 2_000, schema, &input, definitions)
        && let Ok(reference) = reference::Reference::new(schema, definitions)
    {
        assert_eq!(is_valid, reference.accepts(&input), "{problems:?}");
    }
});

fn inner(value: &Value) -> impl Iterator<Item = &Value> {
    value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(Map::values))
}

fn values(value: &Value) -> Vec<&Value> {
    inner(value).flat_map(values).chain([value]).collect()
}

/// Whether trying each way through the schema on its own, as boon does, surely takes fewer than `steps`.
fn unfolds_within(
    steps: &mut usize,
    schema: &Value,
    value: &Value,
    definitions: &dyn Definitions,
) -> bool {
    let mut next = Vec::from_iter(
        target(schema)
            .and_then(|name| definitions.definition(name))
            .map(|it| (it, value)),
    );
    for (keyword, held) in schema.as_object().into_iter().flatten() {
        let is_in_place = [
            "allOf",
            "anyOf",
            "not",
            "if",
            "then",
            "else",
            "dependentSchemas",
        ]
        .contains(&keyword.as_str());
        let is_held = |child: &Value| {
            inner(held)
                .chain([held])
                .any(|each| std::ptr::eq(each, child))
        };
        children(schema, &mut |child| match (is_held(child), is_in_place) {
            (true, true) => next.push((child, value)),
            (true, false) => next.extend(inner(value).map(|each| (child, each))),
            (false, _) => {}
        });
    }
    *steps = steps.saturating_sub(1);
    *steps > 0
        && next
            .into_iter()
            .all(|(schema, value)| unfolds_within(steps, schema, value, definitions))
}
