//! Work is at most the schema's size times the input's, and the stack grows only with the input's depth.

use std::cell::RefCell;

use serde_json::{Map, Value, json};
use toolwire_spec::schema::Definitions;
use toolwire_spec::validate::Validator;

use crate::{defined, nested, problems, rich_text, to};

/// The number of values in it.
pub fn size(value: &Value) -> usize {
    let inner = value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(Map::values));
    1 + inner.map(size).sum::<usize>()
}

/// Checking, explaining and repairing each get their share.
pub fn most_steps(schema_size: usize, input: &Value) -> usize {
    3 * schema_size * size(input)
}

/// Checks the bound on a thread with the stack of one of Tokio's, and says whether the input is valid.
fn is_valid_within_bound(schema: &Value, input: &Value) -> bool {
    let check = || {
        let steps = Validator::new(schema).steps(input, schema);
        assert!(
            steps <= most_steps(size(schema), input),
            "{steps} steps for {} by {}",
            size(schema),
            size(input)
        );
        let problems = problems(schema, input);
        assert!(
            problems.len() <= 11 && problems.iter().all(|line| line.len() < 600),
            "{problems:?}"
        );
        problems.is_empty()
    };
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    std::thread::scope(|scope| thread.spawn_scoped(scope, check).unwrap().join().unwrap())
}

fn wrapped(depth: usize, leaf: Value) -> Value {
    (0..depth).fold(leaf, |inner, _| json!({ "a": inner }))
}

#[test]
fn a_tagged_tree_costs_the_same_for_each_level() {
    let schema = rich_text();
    for (leaf, is_valid) in [("kind0", true), ("typo", false)] {
        let tree = |depth| nested(depth, json!({ "type": leaf }));
        assert_eq!(is_valid_within_bound(&schema, &tree(63)), is_valid);
        let steps = |depth| Validator::new(&schema).steps(&tree(depth), &schema);
        assert_eq!(steps(60) - steps(40), steps(40) - steps(20));
    }
}

#[test]
fn recursion_through_any_keyword_is_within_the_bound() {
    let next = |least: usize| json!({ "type": "object", "properties": { "a": to(0) }, "maxProperties": least + 1 });
    let several: Value = (0..8).map(next).collect();
    let shapes = [
        json!({ "anyOf": several }),
        json!({ "allOf": several }),
        json!({ "if": next(0), "then": next(1), "else": next(2) }),
        json!({ "allOf": [{ "not": { "not": next(0) } }, next(1)] }),
        json!({ "type": "object", "dependentSchemas": { "a": next(0) }, "patternProperties": { "a": to(0), "": to(0) } }),
    ];
    for schema in shapes.map(|shape| defined([shape])) {
        assert!(
            is_valid_within_bound(&schema, &wrapped(256, json!({}))),
            "{schema}"
        );
        assert!(
            !is_valid_within_bound(&schema, &wrapped(256, json!("{"))),
            "{schema}"
        );
    }
    let lists = defined([json!({ "items": to(0), "contains": to(0), "uniqueItems": true })]);
    let deep = |leaf| (0..256).fold(leaf, |inner, _| json!([inner, 1]));
    assert!(is_valid_within_bound(&lists, &deep(json!(2))));
    assert!(!is_valid_within_bound(&lists, &deep(json!(1.0))));
}

#[test]
fn long_chains_that_fan_out_are_within_the_bound() {
    for keyword in ["allOf", "anyOf"] {
        let link = |at: usize| json!({ keyword: [to(at + 1), { "allOf": [to(at + 1)] }] });
        let schema = defined(
            (0..5_000)
                .map(link)
                .chain([json!({ "type": "object", "properties": { "a": to(0) } })]),
        );
        assert!(is_valid_within_bound(&schema, &wrapped(4, json!({}))));
        assert!(!is_valid_within_bound(&schema, &wrapped(4, json!(1))));
    }
}

#[test]
fn references_in_a_loop_come_to_an_end() {
    let schema = defined([
        json!({ "allOf": [to(0), to(1)], "type": "string" }),
        to(2),
        json!({ "anyOf": [to(1), to(0)] }),
    ]);
    assert!(is_valid_within_bound(&schema, &json!("text")));
    assert!(!is_valid_within_bound(&schema, &json!(1)));
}

#[test]
fn a_long_list_is_checked_against_a_long_enum_and_for_duplicates() {
    let values = |count: usize| {
        (0..count)
            .map(|at| json!({ "n": at * 7919 % 20_000 }))
            .collect::<Value>()
    };
    let schema = json!({ "uniqueItems": true, "items": { "enum": values(20_000) } });
    assert!(is_valid_within_bound(&schema, &values(20_000)));
    assert_eq!(
        problems(&schema, &values(20_001)),
        ["the input: items at 0 and 20000 are equal"]
    );
}

#[test]
fn a_deep_pattern_at_the_bottom_of_a_deep_input_fits_the_stack() {
    let pattern = format!(
        r"^{}\p{{L}}{{1,20}}{}$",
        "(?:a|b".repeat(60),
        ")?".repeat(60)
    );
    let schema = defined([json!({ "properties": { "a": to(0) }, "pattern": pattern })]);
    assert!(!is_valid_within_bound(&schema, &wrapped(128, json!("1"))));
}

#[test]
fn only_the_definitions_that_an_input_reaches_are_read_and_only_once() {
    struct Watched(Value, RefCell<Vec<String>>);
    impl Definitions for Watched {
        fn definition(&self, name: &str) -> Option<&Value> {
            self.1.borrow_mut().push(name.to_owned());
            self.0.definition(name)
        }
    }
    let subtype =
        |at| json!({ "$ref": to(at)["$ref"], "properties": { "kind": { "enum": [at] } } });
    let union = json!({ "anyOf": (1..100).map(subtype).collect::<Value>() });
    let schema = defined(
        [union]
            .into_iter()
            .chain((1..100).map(|at| json!({ "properties": { "next": to(at / 2) } }))),
    );
    let (validator, watched) = (Validator::new(&schema), Watched(schema, RefCell::default()));
    for _ in 0..2 {
        assert!(validator.accepts(&json!({ "kind": 42 }), &watched));
    }
    assert_eq!(*watched.1.borrow(), ["0", "42"]);
}
