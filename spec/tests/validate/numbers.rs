//! Integers are compared with their bounds exactly, also where a float cannot tell them apart.

use serde_json::json;
use toolwire_spec::validate::Validator;

use crate::problems;

#[test]
fn an_integer_one_past_its_bound_is_refused() {
    let exact: i64 = 1 << 53;
    for (keyword, limit, inside, outside) in [
        (
            "maximum",
            json!(i64::MAX),
            json!(i64::MAX),
            json!(1_u64 << 63),
        ),
        ("maximum", json!(exact), json!(exact), json!(exact + 1)),
        ("minimum", json!(-exact), json!(-exact), json!(-exact - 1)),
        (
            "exclusiveMaximum",
            json!(u64::MAX),
            json!(u64::MAX - 1),
            json!(u64::MAX),
        ),
        (
            "exclusiveMinimum",
            json!(exact),
            json!(exact + 1),
            json!(exact),
        ),
        ("multipleOf", json!(2), json!(exact + 2), json!(exact + 1)),
        ("maximum", json!(2.5), json!(2), json!(3)),
        ("maximum", json!(2), json!(2.0), json!(2.5)),
    ] {
        let schema = json!({ keyword: limit });
        assert!(problems(&schema, &inside).is_empty(), "{schema} {inside}");
        assert_eq!(problems(&schema, &outside).len(), 1, "{schema} {outside}");
    }
}

#[test]
fn an_integer_past_64_bits_is_held_to_its_bounds_as_text() {
    for (rule, digits, is_taken) in [
        (json!({ "minimum": 0 }), "18446744073709551616", true),
        (json!({ "minimum": 0 }), "-18446744073709551616", false),
        (
            json!({ "maximum": u64::MAX }),
            "18446744073709551616",
            false,
        ),
        (json!({ "multipleOf": 2 }), "18446744073709551617", false),
    ] {
        let schema = json!({ "properties": { "id": { "allOf": [{ "type": "integer" }, rule] } } });
        let validator = Validator::new(&schema);
        let mut input = json!({ "id": digits });
        let repaired = validator.repair(&mut input, &schema, &|_| true);
        let refusals = validator.refusals(&input, &repaired.long_integers, &schema);
        assert_eq!(refusals.is_empty(), is_taken, "{schema} {digits}");
        assert_eq!(input["id"], digits);
    }
}
