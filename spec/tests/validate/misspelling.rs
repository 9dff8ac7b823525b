//! A key that no schema declares is refused if it is a near miss of a declared one that is absent.

use serde_json::{Value, json};
use toolwire_spec::validate::Validator;

fn refusals(schema: &Value, mut input: Value) -> Vec<String> {
    input.sort_all_objects();
    Validator::new(schema).refusals(&input, &[], schema)
}

fn declaring(key: &str) -> Value {
    json!({ "properties": { key: {} } })
}

#[test]
fn a_near_miss_is_refused_with_the_key_that_was_meant() {
    for (declared, given) in [
        ("dry_run", "dryRun"),
        ("dryRun", "dry-run"),
        ("id", "ID"),
        ("labels", "label"),
        ("tag", "tags"),
        ("policies", "policy"),
        ("assignee", "asignee"),
        ("color", "colour"),
        ("replicas", "replikas"),
        ("name", "nmae"),
    ] {
        assert_eq!(
            refusals(&declaring(declared), json!({ given: 1 })),
            [format!(
                "`{given}` is not an input; did you mean `{declared}`?"
            )]
        );
    }
}

#[test]
fn a_key_that_only_looks_alike_passes() {
    for (declared, given) in [
        ("data", "date"),
        ("user_id", "user_ip"),
        ("line1", "line2"),
        ("address", "address2"),
        ("type", "@type"),
        ("pos_x", "pos_y"),
        ("a", "as"),
        ("min_count", "max_count"),
        ("name", "username"),
        ("_", "-"),
    ] {
        let found = refusals(&declaring(declared), json!({ given: 1 }));
        assert!(found.is_empty(), "{found:?}");
    }
}

#[test]
fn a_near_miss_passes_where_a_schema_gives_it_a_meaning() {
    let labels = declaring("labels");
    for schema in [
        json!({ "properties": { "labels": {}, "label": {} } }),
        json!({ "allOf": [labels, declaring("label")] }),
        json!({ "anyOf": [labels, declaring("label")] }),
        json!({ "properties": { "labels": {} }, "required": ["label"] }),
        json!({ "properties": { "labels": {} }, "patternProperties": { "^lab": {} } }),
        json!({ "properties": { "labels": {} }, "additionalProperties": { "type": "integer" } }),
        json!({ "properties": { "labels": {} }, "additionalProperties": true }),
    ] {
        let found = refusals(&schema, json!({ "label": 1 }));
        assert!(found.is_empty(), "{schema}: {found:?}");
    }
    assert!(refusals(&labels, json!({ "label": 1, "labels": 1 })).is_empty());
}

#[test]
fn another_style_is_refused_even_where_other_keys_are_expected() {
    let schema = json!({ "properties": { "dry_run": {} }, "additionalProperties": true });
    assert_eq!(refusals(&schema, json!({ "dryRun": true })).len(), 1);
}

#[test]
fn only_the_branches_that_fit_count() {
    let kind =
        |tag: &str, key: &str| json!({ "properties": { "kind": { "const": tag }, key: {} } });
    let schema =
        json!({ "anyOf": [kind("one", "label"), kind("many", "labels"), kind("none", "x")] });
    assert!(refusals(&schema, json!({ "kind": "one", "label": 1 })).is_empty());
    assert!(refusals(&schema, json!({ "kind": "none", "label": 1 })).is_empty());
    assert_eq!(
        refusals(&schema, json!({ "kind": "many", "label": 1 })),
        ["`label` is not an input; did you mean `labels`?"]
    );
}

#[test]
fn a_misspelt_key_is_found_at_any_depth_and_beside_the_one_it_lacks() {
    let item = json!({ "properties": { "image_tag": {} }, "required": ["image_tag"] });
    let schema = json!({ "properties": { "pods": { "items": item } } });
    let input = json!({ "pods": [{ "image_tag": 1 }, { "imageTag": 1 }] });
    assert_eq!(
        refusals(&schema, input),
        [
            "`pods[1].imageTag` is not an input; did you mean `pods[1].image_tag`?",
            "`pods[1].image_tag` is required",
        ]
    );
}
