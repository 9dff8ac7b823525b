use serde_json::{Value, json};

use crate::lower::{Lowered, Options};
use crate::mcp;
use crate::schema::{flatten, reference};

/// Lowers a tool whose input `x` has this schema.
fn lowered(schema: &Value, definitions: Value) -> (Value, Lowered) {
    let tools = json!([{ "name": "t", "inputSchema": { "properties": { "x": schema }, "$defs": definitions } }]);
    let lowered = mcp::lower("tools", &tools, Options::default());
    (
        lowered.tools[0].definition.schema["properties"]["x"].clone(),
        lowered,
    )
}

#[test]
fn every_dialect_becomes_one() {
    for (written, expected) in [
        (json!(true), json!({})),
        (json!(false), json!({ "not": {} })),
        (
            json!({ "type": "String", "x-other": 1 }),
            json!({ "type": "string" }),
        ),
        (
            json!({ "type": "file" }),
            json!({ "type": "string", "format": "binary" }),
        ),
        (
            json!({ "type": "string", "nullable": true }),
            json!({ "type": ["string", "null"] }),
        ),
        (
            json!({ "const": 1, "nullable": true }),
            json!({ "anyOf": [{ "const": 1 }, { "type": "null" }] }),
        ),
        (
            json!({ "type": "string", "enum": [1, "1", "a"] }),
            json!({ "type": "string", "enum": ["1", "a"] }),
        ),
        (
            json!({ "minimum": 1, "exclusiveMinimum": true }),
            json!({ "exclusiveMinimum": 1 }),
        ),
        (json!({ "example": 1 }), json!({ "examples": [1] })),
        (json!({ "items": [true] }), json!({ "prefixItems": [{}] })),
        (json!({ "oneOf": [true] }), json!({ "anyOf": [{}] })),
        (
            json!({ "properties": { "a": { "required": true } } }),
            json!({ "properties": { "a": {} }, "required": ["a"] }),
        ),
        (
            json!({ "properties": { "a": { "readOnly": true } }, "required": ["a"] }),
            json!({ "properties": {} }),
        ),
    ] {
        let (schema, lowered) = lowered(&written, json!({}));
        assert_eq!(
            (schema, lowered.warnings),
            (expected, Vec::new()),
            "{written}"
        );
    }
}

#[test]
fn a_flaw_costs_its_keyword_and_is_reported_by_its_pointer() {
    for (keyword, value) in [
        ("type", json!("text")),
        ("minLength", json!(-1)),
        ("multipleOf", json!(0)),
        ("pattern", json!("(")),
        ("enum", json!([])),
        ("anyOf", json!([])),
        ("properties", json!([])),
        ("dependentRequired", json!({ "a": ["b", "b"] })),
        ("$ref", json!("#/nowhere")),
    ] {
        let (schema, lowered) = lowered(&json!({ "title": "Kept", keyword: value }), json!({}));
        assert_eq!(schema, json!({ "title": "Kept" }));
        let pointers: Vec<&str> = lowered
            .warnings
            .iter()
            .map(|warning| warning.pointer.as_str())
            .collect();
        assert_eq!(pointers, [format!("/0/inputSchema/properties/x/{keyword}")]);
    }
}

#[test]
fn a_property_that_one_member_hides_is_gone_from_the_others() {
    let definitions = json!({
        "Base": { "properties": { "id": {}, "name": {} }, "required": ["id", "name"] },
        "Middle": { "allOf": [reference("Base")] },
        "Stamp": { "readOnly": true },
        "Stamped": { "properties": { "id": reference("Stamp") } },
    });
    for written in [
        json!({ "allOf": [reference("Base")], "properties": { "id": { "readOnly": true } } }),
        json!({ "allOf": [reference("Middle"), reference("Stamped")] }),
        json!({ "allOf": [reference("Base"), { "properties": { "id": { "allOf": [reference("Stamp")] } } }] }),
    ] {
        let (schema, lowered) = lowered(&written, definitions.clone());
        let flat = flatten(&schema, &lowered.input_schemas);
        assert_eq!(
            *flat,
            json!({ "properties": { "name": {} }, "required": ["name"] }),
            "{written}"
        );
    }
}

#[test]
fn a_loop_that_never_enters_a_value_is_cut() {
    let definitions =
        json!({ "A": { "allOf": [reference("B")] }, "B": { "anyOf": [reference("A")] } });
    let (_, lowered) = lowered(&reference("A"), definitions);
    assert_eq!(lowered.input_schemas["B"], json!({ "anyOf": [{}] }));
    assert_eq!(lowered.warnings.len(), 1);
}
