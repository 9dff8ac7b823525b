//! Problems are few and short, and are those of the branch that was meant.

use serde_json::{Value, json};

use crate::{nested, problems, rich_text};

#[track_caller]
fn assert_says(schema: &Value, input: Value, expected: &[&str]) {
    assert_eq!(problems(schema, &input), expected);
}

#[test]
fn a_mistyped_tag_is_one_problem_with_the_tags_and_the_nearest() {
    let expected = "`content[0].content[0].type`: value must be one of 'kind0', 'kind1', 'kind10', 'kind11', 'kind2', \
                    'kind3', 'kind4', 'kind5', 'kind6', 'kind7', 'kind8', 'kind9'; did you mean `kind7`?";
    assert_says(
        &rich_text(),
        nested(2, json!({ "type": "knid7" })),
        &[expected],
    );
}

#[test]
fn a_right_tag_picks_its_branch_however_much_else_is_wrong() {
    let text = json!({ "required": ["text", "font"], "properties": { "type": { "enum": ["text", "label"] }, "align": { "enum": ["left", "right"] } } });
    let rule = json!({ "properties": { "type": { "enum": ["rule", "line"] } } });
    let expected = [
        "`align`: value must be one of 'left', 'right'",
        "`font` is required",
        "`text` is required",
    ];
    assert_says(
        &json!({ "anyOf": [rule, text] }),
        json!({ "align": "up", "type": "text" }),
        &expected,
    );
    assert_says(
        &rich_text(),
        nested(1, json!({ "level": 7, "type": "kind3" })),
        &["`content[0].level`: must be <=6, but got 7"],
    );
    assert_says(
        &rich_text(),
        nested(1, json!({})),
        &["`content[0].type` is required"],
    );
}

#[test]
fn a_union_without_tags_goes_by_type_and_then_by_the_fewest_faults() {
    let object = |required: &[&str]| json!({ "type": "object", "required": required });
    let words = json!({ "anyOf": [{ "const": "auto" }, { "const": "none" }] });
    let schema =
        json!({ "anyOf": [words, object(&["a", "b"]), object(&["c", "d"]), { "type": "null" }] });
    assert_says(&schema, json!({ "c": 1 }), &["`d` is required"]);
    assert_says(
        &schema,
        json!(1),
        &["the input: want string or object or null, but got integer"],
    );
    assert_says(
        &schema,
        json!("atuo"),
        &["the input: value must be one of 'auto', 'none'; did you mean `auto`?"],
    );
}

#[test]
fn an_unknown_property_gets_the_nearest_of_its_own_object() {
    let owner = json!({ "properties": { "name": {} }, "additionalProperties": false });
    let schema = json!({ "properties": { "body": { "properties": { "owner": owner } } }, "additionalProperties": false });
    let expected = [
        "`body.owner.nmae` is not an input; did you mean `body.owner.name`?",
        "`owner` is not an input; did you mean `body.owner`?",
    ];
    assert_says(
        &schema,
        json!({ "body": { "owner": { "nmae": 1 } }, "owner": 1 }),
        &expected,
    );
}

#[test]
fn many_problems_and_long_paths_are_cut() {
    let found = problems(
        &json!({ "items": { "type": "string" } }),
        &(0..1_000).collect(),
    );
    assert_eq!((found.len(), found[10].as_str()), (11, "and more"));

    let found = problems(
        &rich_text(),
        &nested(60, json!({ "level": 7, "type": "kind0" })),
    );
    assert!(
        found[0].len() < 160 && found[0].ends_with("content[0].level`: must be <=6, but got 7"),
        "{found:?}"
    );
}

#[test]
fn a_definition_that_is_missing_lets_nothing_pass() {
    assert_says(
        &crate::to(0),
        json!(1),
        &["the input: its schema refers to a definition that cannot be read"],
    );
}
