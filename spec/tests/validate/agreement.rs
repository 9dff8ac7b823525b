//! The validator takes what an established one takes.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use toolwire_spec::mcp;
use toolwire_spec::validate::Validator;
use toolwire_testing::random::{cases, pick};

use crate::reference::Reference;
use crate::{bounds, generate, problems};

/// A closed schema also takes what those beside it declare. One whose other properties can have no value does not.
fn by_the_letter(definitions: &BTreeMap<String, Value>) -> BTreeMap<String, Value> {
    let mut definitions = definitions.clone();
    for schema in definitions.values_mut() {
        toolwire_spec::schema::edit_all(schema, &mut |each| {
            if each["additionalProperties"] == false {
                each["additionalProperties"] = json!({ "not": {} });
            }
        });
    }
    definitions
}

#[test]
fn a_closed_schema_takes_what_those_beside_it_declare_and_nothing_else() {
    let with = |name: &str| json!({ "properties": { name: { "type": "integer" } } });
    let closed = |name: &str| json!({ "additionalProperties": false, "properties": { name: { "type": "integer" } } });
    let beside = |key: &str| json!({ "additionalProperties": false, key: [with("a"), with("b")], "properties": { "c": {} } });
    for (schema, input, is_taken) in [
        (
            json!({ "allOf": [closed("a"), with("b")] }),
            json!({ "a": 1, "b": 2 }),
            true,
        ),
        (
            json!({ "allOf": [closed("a"), closed("b")] }),
            json!({ "a": 1, "b": 2 }),
            true,
        ),
        (
            json!({ "allOf": [closed("a"), with("b")] }),
            json!({ "b": "two" }),
            false,
        ),
        (
            json!({ "allOf": [closed("a"), with("b")] }),
            json!({ "z": 1 }),
            false,
        ),
        (beside("allOf"), json!({ "a": 1, "c": 3 }), true),
        (beside("anyOf"), json!({ "b": 1, "c": 3 }), true),
        (beside("anyOf"), json!({ "z": 1 }), false),
        (
            json!({ "anyOf": [closed("a"), closed("b")] }),
            json!({ "a": 1, "b": 2 }),
            false,
        ),
        (closed("a"), json!({ "b": 2 }), false),
    ] {
        assert_eq!(
            problems(&schema, &input).is_empty(),
            is_taken,
            "{input} under {schema}"
        );
    }
}

#[test]
fn recursive_schemas_take_the_same_inputs_as_in_boon_and_within_the_bound() {
    let (mut taken, mut refused) = (0, 0);
    for mut case in cases(600) {
        let listed = json!([{ "name": "tool", "inputSchema": generate::document(&mut case.rng) }]);
        let lowered = mcp::lower("tools", &listed, Default::default());
        let (schema, definitions) = (
            &lowered.tools[0].definition.schema,
            &by_the_letter(&lowered.input_schemas),
        );
        let (ours, theirs) = (
            Validator::new(schema),
            Reference::new(schema, definitions).unwrap(),
        );
        let schema_size =
            bounds::size(schema) + definitions.values().map(bounds::size).sum::<usize>();
        for _ in 0..25 {
            let mut input = json!({ "it": generate::input(&mut case.rng, &schema["properties"]["it"], definitions, 4) });
            input.sort_all_objects();
            let is_valid = theirs.accepts(&input);
            assert_eq!(
                ours.accepts(&input, definitions),
                is_valid,
                "{input} under {definitions:?}"
            );
            assert_eq!(
                ours.problems(&input, definitions).is_empty(),
                is_valid,
                "{input} under {definitions:?}"
            );
            assert!(ours.steps(&input, definitions) <= bounds::most_steps(schema_size, &input));
            *(if is_valid { &mut taken } else { &mut refused }) += 1;
        }
    }
    assert!(
        taken > 4_000 && refused > 4_000,
        "{taken} inputs were taken, and {refused} refused"
    );
}

#[test]
fn large_patterns_match_what_the_regex_crate_matches() {
    const LETTERS: [char; 12] = [
        'a',
        'Z',
        '7',
        ' ',
        '\n',
        'é',
        'É',
        'ß',
        '٣',
        '中',
        '€',
        '\u{10ffff}',
    ];
    let patterns = [
        r"^[\p{L}\p{N} ]{1,12}$",
        r"^(?:é\p{Lu}+)?\P{N}{2,12}$|中€",
        r"(?i)^É?[^\p{Ll}€]{0,20}ß",
    ];
    let prepared = patterns.map(|it| {
        (
            Validator::new(&json!({ "pattern": it })),
            regex::Regex::new(it).unwrap(),
        )
    });
    for mut case in cases(2_000) {
        let text: String = (0..case.rng.usize(..5))
            .map(|_| *pick(&mut case.rng, &LETTERS))
            .collect();
        for (ours, theirs) in &prepared {
            assert_eq!(
                ours.accepts(&text.as_str().into(), &Value::Null),
                theirs.is_match(&text),
                "{text:?} {theirs}"
            );
        }
    }
}

#[test]
fn a_pattern_that_is_too_large_to_compile_is_not_checked() {
    const LARGE: &str = r"^\p{L}{1,1000}$";
    assert!(problems(&json!({ "pattern": LARGE }), &json!("1")).is_empty());
    let schema = json!({ "patternProperties": { LARGE: { "type": "null" } }, "additionalProperties": false });
    assert!(problems(&schema, &json!({ "1": 1, "a": 1 })).is_empty());
}

#[test]
fn an_integer_whose_digits_may_have_been_rounded_is_refused() {
    let check = |kind: Value, text| {
        problems(
            &json!({ "type": kind }),
            &serde_json::from_str(text).unwrap(),
        )
    };
    for exact in [
        "18446744073709551615",
        "-9223372036854775808",
        "9007199254740993",
        "5.0",
        "1e15",
    ] {
        assert!(check(json!("integer"), exact).is_empty(), "{exact}");
    }
    for rounded in [
        "18446744073709551616",
        "-9223372036854775809",
        "9007199254740993.0",
        "1.234567890123e18",
    ] {
        assert!(
            check(json!(["integer", "null"]), rounded)[0].contains("would be rounded"),
            "{rounded}"
        );
        assert!(check(json!("number"), rounded).is_empty(), "{rounded}");
    }
}
