use serde_json::json;

use super::*;
use crate::document::Bundle;
use crate::lower::Options;

/// The body for a response with this content, beside these named schemas.
fn made(media: Value, schemas: Value, seed: u64) -> (Value, bool) {
    let get = json!({ "responses": { "200": { "content": { "application/json": media } } } });
    let document = json!({ "openapi": "3.1.0", "paths": { "/a": { "get": get } }, "components": { "schemas": schemas } });
    let bundle = Bundle::new(
        "a",
        None,
        document.to_string().as_bytes(),
        Default::default(),
    )
    .unwrap();
    let lowered = crate::openapi::lower(
        &bundle,
        Options {
            selection: None,
            responses: true,
            errors: false,
        },
    )
    .unwrap();
    let samples = Samples::open(Samples::write(&lowered));
    body(
        &samples,
        &samples.responses(0)[0],
        &Asked {
            tool: &lowered.tools[0].definition,
            seed,
            is_further_page: false,
        },
    )
}

fn named(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

#[test]
fn another_validator_takes_what_is_made() {
    let text = |more: Value| json!({ "allOf": [{ "type": "string" }, more] });
    for schema in [
        json!({ "type": "integer", "exclusiveMinimum": 5, "maximum": 7 }),
        json!({ "type": "integer", "maximum": -3, "multipleOf": 4 }),
        json!({ "type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.5 }),
        text(json!({ "pattern": "^[UW][A-Z0-9]{8,}$" })),
        text(json!({ "pattern": "^\\d{10}\\.\\d{6}(a|bc)?$" })),
        text(json!({ "pattern": "^[^/]+$", "minLength": 20, "maxLength": 30 })),
        text(json!({ "minLength": 50 })),
        text(json!({ "maxLength": 2, "format": "uri" })),
        json!({ "type": "array", "minItems": 3, "uniqueItems": true, "items": { "type": "integer" } }),
        json!({ "type": "array", "minItems": 3, "uniqueItems": true, "items": { "type": "string", "examples": ["a"] } }),
        json!({ "prefixItems": [{ "const": 1 }, { "type": "boolean" }], "items": false }),
        json!({ "type": "array", "contains": { "const": "x" } }),
        json!({ "type": "object", "minProperties": 2, "additionalProperties": { "type": "integer" } }),
        json!({ "patternProperties": { "^x-[a-z]+$": { "type": "null" } }, "minProperties": 1, "additionalProperties": false }),
        json!({ "required": ["a"], "properties": { "a": { "enum": [null, "b"] }, "never": false } }),
        json!({ "anyOf": [{ "type": "string", "minLength": 3, "maxLength": 1 }, { "type": "boolean" }] }),
    ] {
        let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
        compiler
            .add_resource("schema.json", schema.clone())
            .unwrap();
        let index = compiler.compile("schema.json", &mut schemas).unwrap();
        for seed in 0..30 {
            let (value, fits) = made(json!({ "schema": schema }), json!({}), seed);
            assert!(
                fits && schemas.validate(&value, index).is_ok(),
                "{schema} gave {value}"
            );
        }
    }
}

#[test]
fn an_example_is_used_only_where_it_is_valid() {
    let pet = json!({ "Pet": { "required": ["id"], "properties": { "id": { "type": "integer" } }, "example": { "id": 3 } } });
    for (example, body) in [
        (json!({ "id": 1 }), 1),
        (json!(r#"{"id": 2}"#), 2),
        (json!({ "id": "one" }), 3),
    ] {
        let media = json!({ "schema": named("Pet"), "examples": { "a": { "value": example } } });
        assert_eq!(made(media, pet.clone(), 0), (json!({ "id": body }), true));
    }
}

#[test]
fn recursion_and_size_are_bounded() {
    let both = json!({ "left": named("Tree"), "right": named("Tree") });
    for (tree, can_fit) in [
        (json!({ "properties": both }), true),
        (
            json!({ "anyOf": [{ "required": ["left", "right"], "properties": both }, { "type": "integer" }] }),
            true,
        ),
        (
            json!({ "type": "object", "required": ["left", "right"], "properties": both }),
            false,
        ),
        (
            json!({ "type": "array", "minItems": u64::MAX, "items": named("Tree") }),
            false,
        ),
        (
            json!({ "type": "array", "minItems": 20_000, "items": { "enum": ["x".repeat(100_000)] } }),
            false,
        ),
        (
            json!({ "type": "array", "minItems": 20_000, "items": { "minLength": 1, "pattern": "((((^){99}){99}){99})" } }),
            false,
        ),
        (
            json!({ "type": "object", "minProperties": u64::MAX }),
            false,
        ),
        (
            json!({ "type": "string", "minLength": u64::MAX, "pattern": "((a{9}){9}){9,}" }),
            false,
        ),
    ] {
        let (value, fits) = made(
            json!({ "schema": named("Tree") }),
            json!({ "Tree": tree }),
            1,
        );
        assert!(
            fits == can_fit && value.to_string().len() < 3 << 20,
            "{tree}"
        );
    }
}
