//! The validator: what it takes, what it costs, and what it says.

mod agreement;
mod bounds;
mod generate;
mod messages;
mod misspelling;
mod numbers;
mod reference;
mod repair;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use toolwire_spec::schema::reference;
use toolwire_spec::validate::Validator;

/// The problems of an input under a schema that carries its own definitions.
fn problems(schema: &Value, input: &Value) -> Vec<String> {
    let validator = Validator::new(schema);
    let problems = validator.problems(input, schema);
    assert_eq!(
        validator.accepts(input, schema),
        problems.is_empty(),
        "{input}: {problems:?}"
    );
    problems
}

/// A schema that is the first of its definitions, which are named by their positions.
fn defined(definitions: impl IntoIterator<Item = Value>) -> Value {
    let named: BTreeMap<_, _> = definitions
        .into_iter()
        .enumerate()
        .map(|(at, each)| (at.to_string(), each))
        .collect();
    json!({ "$ref": "#/$defs/0", "$defs": named })
}

fn to(position: usize) -> Value {
    reference(&position.to_string())
}

/// A tree with twelve kinds of node, as editors' formats are.
fn rich_text() -> Value {
    let kind = |kind| {
        let content = json!({ "type": "array", "items": to(0) });
        let properties = json!({ "type": { "const": format!("kind{kind}") }, "content": content, "level": { "maximum": 6 } });
        json!({ "type": "object", "required": ["type"], "properties": properties })
    };
    defined([json!({ "anyOf": (0..12).map(kind).collect::<Value>() })])
}

fn nested(depth: usize, leaf: Value) -> Value {
    (0..depth).fold(
        leaf,
        |inner, _| json!({ "content": [inner], "type": "kind11" }),
    )
}
