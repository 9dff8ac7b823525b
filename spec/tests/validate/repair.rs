//! Repair mends only what has one meaning.

use serde_json::{Value, json};
use toolwire_spec::validate::Validator;

use crate::{defined, nested, rich_text, to};

fn repaired(schema: &Value, mut input: Value) -> Value {
    Validator::new(schema).repair(&mut input, schema, &|_| false);
    input
}

#[test]
fn json_text_is_decoded_only_where_no_text_is_meant() {
    let with = |a: Value| json!({ "properties": { "a": a } });
    let (list, anything) = (
        json!({ "type": "array" }),
        json!({ "description": "Anything." }),
    );
    for (schema, is_decoded) in [
        (with(list.clone()), true),
        (with(json!({ "items": {} })), true),
        (with(json!({ "anyOf": [list, { "type": "null" }] })), true),
        (
            json!({ "allOf": [with(list.clone()), with(anything.clone())] }),
            true,
        ),
        (
            json!({ "anyOf": [with(list.clone()), with(anything.clone())] }),
            false,
        ),
        (with(json!({ "type": ["array", "string"] })), false),
        (with(json!({ "enum": ["[1]"] })), false),
        (with(anything), false),
        (json!({}), false),
    ] {
        let expected = if is_decoded { json!([1]) } else { json!("[1]") };
        assert_eq!(
            repaired(&schema, json!({ "a": "[1]" }))["a"],
            expected,
            "{schema}"
        );
    }
    assert_eq!(
        repaired(&json!({ "items": true }), json!(["[1]"])),
        json!(["[1]"])
    );
}

#[test]
fn json_text_is_decoded_once_at_any_depth() {
    let leaf = json!({ "type": "kind0", "content": "[]" });
    assert_eq!(
        repaired(&rich_text(), nested(60, leaf.to_string().into())),
        nested(60, leaf)
    );
}

#[test]
fn null_is_dropped_for_an_optional_input_that_takes_none() {
    let text = json!({ "type": "string" });
    let properties = json!({ "optional": text, "needed": text, "nullable": { "anyOf": [text, { "type": "null" }] } });
    let input = json!({ "optional": null, "needed": null, "nullable": null, "unknown": null });
    let kept = repaired(
        &json!({ "properties": properties, "required": ["needed"] }),
        input,
    );
    assert_eq!(
        kept,
        json!({ "needed": null, "nullable": null, "unknown": null })
    );
}

#[test]
fn a_schema_with_other_alternatives_at_every_place_costs_a_fixed_amount() {
    // The alternatives at a place tell which of the last 14 steps to it were `a`.
    let step = |at: usize| json!({ "properties": { "a": to(at + 1), "b": to(at + 1) } });
    let start = json!({ "anyOf": [{ "properties": { "a": to(0), "b": to(0) } }, { "properties": { "a": to(1) } }] });
    let schema = defined(
        [start]
            .into_iter()
            .chain((1..15).map(step))
            .chain([json!({})]),
    );
    let input = (0..15).fold(json!(1), |inner, _| json!({ "a": inner, "b": inner }));
    let steps = Validator::new(&schema).steps(&input, &schema);
    assert!(
        steps <= crate::bounds::most_steps(crate::bounds::size(&schema), &input),
        "{steps}"
    );
}

#[test]
fn a_plain_value_of_another_type_is_mended_only_if_it_has_one_meaning() {
    let of = |kind: &str| json!({ "type": kind });
    let list = json!({ "items": of("integer"), "type": "array" });
    for (schema, given, mended) in [
        (of("integer"), json!("5"), json!(5)),
        (
            of("integer"),
            json!("725653563933458432"),
            json!(725_653_563_933_458_432_i64),
        ),
        (of("number"), json!("-1.50"), json!(-1.5)),
        (of("boolean"), json!("false"), json!(false)),
        (of("string"), json!(1042), json!("1042")),
        (list.clone(), json!("7"), json!([7])),
        (of("integer"), json!("5 "), json!("5 ")),
        (of("number"), json!("1e3"), json!("1e3")),
        (of("boolean"), json!("no"), json!("no")),
        (of("string"), json!(1.10), json!(1.10)),
        (list, json!("1,2"), json!("1,2")),
        (
            json!({ "type": ["integer", "string"] }),
            json!("5"),
            json!("5"),
        ),
    ] {
        assert_eq!(
            repaired(
                &json!({ "properties": { "a": schema } }),
                json!({ "a": given })
            )["a"],
            mended,
            "{schema}"
        );
    }
}

#[test]
fn a_union_is_mended_only_where_every_branch_that_may_be_meant_agrees() {
    let with = |kind: &str| json!({ "properties": { "a": { "type": kind } } });
    let tagged = |tag: &str, kind: &str| json!({ "properties": { "a": { "type": kind }, "tag": { "const": tag } } });
    let both =
        |a: &str, b: &str| json!({ "properties": { "a": { "type": a }, "b": { "type": b } } });
    for (branches, mended) in [
        ([with("integer"), with("number")], json!(5)),
        ([tagged("x", "integer"), tagged("y", "string")], json!(5)),
        ([with("integer"), with("string")], json!("5")),
        ([with("integer"), json!({})], json!("5")),
        ([tagged("x", "string"), tagged("y", "integer")], json!("5")),
        // Mending `a` would fit the first branch, and mending `b` the second.
        (
            [both("integer", "string"), both("string", "integer")],
            json!("5"),
        ),
    ] {
        let schema = json!({ "anyOf": branches });
        let input = repaired(&schema, json!({ "a": "5", "b": "6", "tag": "x" }));
        assert_eq!(
            input,
            json!({ "a": mended, "b": "6", "tag": "x" }),
            "{schema}"
        );
    }
}
