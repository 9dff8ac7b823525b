//! Recursive schemas, and inputs that nearly fit them. Both draw on few names and values, so that they often meet.

use serde_json::{Map, Value, json};
use toolwire_spec::json::Members;
use toolwire_spec::schema::{Definitions, choices, target};
use toolwire_testing::random::{Rng, pick};

use crate::to;

const DEFINITIONS: usize = 4;
const NAMES: [&str; 4] = ["a", "b", "kind", "x1"];
const TEXTS: [&str; 8] = ["", "a", "b", "ab", "x1", "éé", "[1]", r#"{"a":1}"#];
const PATTERNS: [&str; 5] = ["^a", r"\d$", "^.{2}$", "b|é", "(?=a)"];
const TYPES: [&str; 7] = [
    "array", "boolean", "integer", "null", "number", "object", "string",
];

/// An input schema as an MCP server would list it, with the one input `it`.
pub fn document(rng: &mut Rng) -> Value {
    let definitions: Map<_, _> = (0..DEFINITIONS)
        .map(|at| (at.to_string(), schema(rng, 2)))
        .collect();
    json!({ "properties": { "it": to(0) }, "$defs": definitions })
}

fn schema(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(..20) {
        0 => rng.bool().into(),
        1..10 if depth == 0 => to(rng.usize(..DEFINITIONS)),
        _ => Value::Object(
            (0..rng.usize(1..4))
                .flat_map(|_| keywords(rng, depth).as_object().cloned())
                .flatten()
                .collect(),
        ),
    }
}

fn keywords(rng: &mut Rng, depth: usize) -> Value {
    let inner = |rng: &mut Rng| schema(rng, depth - 1);
    let several = |rng: &mut Rng| (0..rng.usize(1..4)).map(|_| inner(rng)).collect::<Value>();
    let name = |rng: &mut Rng| *pick(rng, &NAMES);
    let counts = [
        "minLength",
        "maxLength",
        "minItems",
        "maxItems",
        "minProperties",
        "maxProperties",
    ];
    let bounds = [
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
    ];
    match rng.u8(..if depth == 0 { 11 } else { 30 }) {
        0 => json!({ "type": pick(rng, &TYPES) }),
        1 => json!({ "type": [pick(rng, &TYPES), pick(rng, &TYPES)], "nullable": rng.bool() }),
        2 => json!({ "const": value(rng, 1) }),
        3 => json!({ "enum": [value(rng, 0), value(rng, 0), value(rng, 2)] }),
        4 => json!({ *pick(rng, &counts): rng.u8(..4) }),
        5 => json!({ *pick(rng, &bounds): number(rng) }),
        6 => json!({ "pattern": pick(rng, &PATTERNS), "format": "email" }),
        7 => json!({ "uniqueItems": true }),
        8 => json!({ "required": [name(rng)] }),
        9 => json!({ "dependentRequired": { name(rng): [name(rng)] } }),
        10 => json!({ "additionalProperties": false }),
        11 => to(rng.usize(..DEFINITIONS)),
        12..15 => json!({ "properties": { name(rng): inner(rng), name(rng): inner(rng) } }),
        15 => json!({ "patternProperties": { *pick(rng, &PATTERNS): inner(rng) } }),
        16 => json!({ "additionalProperties": inner(rng) }),
        17 => json!({ "propertyNames": inner(rng) }),
        18 => json!({ "dependentSchemas": { name(rng): inner(rng) } }),
        19 | 20 => json!({ "items": inner(rng) }),
        21 => json!({ "prefixItems": several(rng), "items": inner(rng) }),
        22 => {
            json!({ "contains": inner(rng), *pick(rng, &["minContains", "maxContains", "x"]): rng.u8(..3) })
        }
        23 => json!({ "not": inner(rng) }),
        24 => {
            json!({ *pick(rng, &["if", "if", "x"]): inner(rng), "then": inner(rng), "else": inner(rng) })
        }
        25 => json!({ "allOf": several(rng) }),
        26 | 27 => json!({ *pick(rng, &["anyOf", "oneOf"]): several(rng) }),
        _ => {
            let branch = |tag| json!({ "required": ["kind"], "properties": { "kind": { "const": tag }, "a": schema(rng, 0) } });
            json!({ "type": "object", "oneOf": (["a", "b", "ab"].map(branch)) })
        }
    }
}

fn number(rng: &mut Rng) -> Value {
    pick(
        rng,
        &[
            json!(-1),
            json!(0),
            json!(1),
            json!(1.0),
            json!(1.5),
            json!(2),
            json!(4),
            json!(u64::MAX),
        ],
    )
    .clone()
}

fn value(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(..if depth == 0 { 5 } else { 9 }) {
        0 => pick(rng, &[Value::Null, json!(true), json!(false)]).clone(),
        1 | 2 => number(rng),
        3 | 4 => (*pick(rng, &TEXTS)).into(),
        5 | 6 => (0..rng.usize(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..4))
            .map(|_| (*pick(rng, &NAMES), value(rng, depth - 1)))
            .collect(),
    }
}

/// A value that follows one way through the lowered schema, with slips.
pub fn input(rng: &mut Rng, schema: &Value, definitions: &dyn Definitions, depth: usize) -> Value {
    if depth == 0 || rng.u8(..10) == 0 {
        return value(rng, depth.min(2));
    }
    let mut ways: Vec<&Value> = schema
        .list("anyOf")
        .iter()
        .chain(schema.list("allOf"))
        .collect();
    ways.extend(target(schema).and_then(|name| definitions.definition(name)));
    if let Some(values) = choices(schema) {
        pick(rng, values).clone()
    } else if !ways.is_empty() && rng.u8(..8) > 0 {
        let way = *pick(rng, &ways);
        input(rng, way, definitions, depth)
    } else if schema.get("properties").is_some() {
        let member =
            |(name, inner): (&String, _)| (name.clone(), input(rng, inner, definitions, depth - 1));
        schema.entries("properties").map(member).collect()
    } else if let Some(items) = schema.get("items").or(schema.get("contains")) {
        (0..rng.usize(..4))
            .map(|_| input(rng, items, definitions, depth - 1))
            .collect()
    } else {
        value(rng, depth.min(2))
    }
}
