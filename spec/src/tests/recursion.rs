use fastrand::Rng;
use serde_json::{Value, json};

use super::{cost, each, hiding, listing, named, taking};
use crate::lower::Lowered;
use crate::schema::{flatten, references};

/// The flattened schema that lies `depth` times `property` beneath the body.
fn beneath(lowered: &Lowered, property: &str, depth: usize) -> Value {
    let flat = |schema: &Value| flatten(schema, &lowered.input_schemas).into_owned();
    let body = flat(&lowered.tools[0].definition.schema["properties"]["body"]);
    (0..depth).fold(body, |outer, _| flat(&outer["properties"][property]))
}

#[test]
fn a_property_stays_hidden_all_the_way_round_a_ring() {
    for (length, source) in [1, 2, 300]
        .into_iter()
        .flat_map(|length| [(length, taking as fn(_) -> _), (length, listing)])
    {
        let node = |index| json!({ "properties": { "id": {}, "a": hiding(named(format!("S{}", (index + 1) % length)), "id") }, "required": ["id"] });
        let lowered = cost(&source(each(length, "S", node))).lowered;
        assert_eq!(lowered.warnings, []);
        assert_eq!(beneath(&lowered, "a", 0)["required"], json!(["id"]));
        for depth in [1, 2, 3, 40, 400] {
            let node = beneath(&lowered, "a", depth);
            assert!(
                node["properties"]["a"].is_object()
                    && node["properties"]["id"].is_null()
                    && node["required"].is_null()
            );
        }
    }
}

#[test]
fn a_property_is_hidden_through_members_that_fan_out() {
    let mut schemas = each(
        8,
        "S",
        |level| json!({ "allOf": vec![named(format!("S{}", level + 1)); 12] }),
    );
    schemas["S0"] = hiding(named("S1"), "id");
    schemas["S8"] = json!({ "properties": { "id": {}, "name": {} } });
    let cost = cost(&taking(schemas));
    assert_eq!(
        beneath(&cost.lowered, "", 0),
        json!({ "properties": { "name": {} } })
    );
    assert!(cost.bytes < 50_000, "{}", cost.bytes);
}

#[test]
fn a_loop_of_members_hides_what_any_of_them_does() {
    let lowered = cost(&taking(json!({
        "S0": hiding(named("S1"), "id"),
        "S1": { "allOf": [named("S0")], "properties": { "id": {}, "name": {} } },
    })))
    .lowered;
    assert_eq!(
        beneath(&lowered, "", 0),
        json!({ "properties": { "name": {} } })
    );
}

#[test]
fn the_deepest_schemas_fit_the_stack() {
    type Wrap = fn(Value) -> Value;
    let wrappers: [(usize, Wrap); 4] = [
        (
            115,
            |inner| json!({ "items": inner, "const": 1, "nullable": true }),
        ),
        (57, |inner| json!({ "anyOf": [inner] })),
        (57, |inner| json!({ "allOf": [inner] })),
        (57, |inner| json!({ "properties": { "a": inner } })),
    ];
    for (levels, wrap) in wrappers {
        // Each is a shallow way in to a copy of the next, and then goes as deep as a document may.
        let schema = |index| {
            let next = hiding(named(format!("S{}", (index + 1) % 20)), "id");
            json!({ "properties": { "id": {}, "a": next }, "items": (0..levels).fold(next.clone(), |inner, _| wrap(inner)) })
        };
        assert_eq!(cost(&taking(each(20, "S", schema))).lowered.tools.len(), 1);
    }
}

#[test]
fn unions_that_multiply_are_cut_short() {
    let union = |width: usize, index| json!({ "anyOf": (0..width).map(|branch| json!({ "required": [format!("p{index}_{branch}")] })).collect::<Value>() });
    for (unions, width) in [(3_000, 1), (40, 2), (2, 1_000)] {
        let members: Value = (0..unions).map(|index| union(width, index)).collect();
        let cost = cost(&json!([{ "name": "x", "inputSchema": { "allOf": members } }]));
        assert!(
            cost.steps < 500 << 20 && cost.bytes < 1 << 20,
            "{} {}",
            cost.steps,
            cost.bytes
        );
    }
}

#[test]
fn a_dotted_key_is_not_followed_down_every_branch() {
    let kinds: Value = (0..12)
        .map(|kind| json!({ "properties": { "a": named("S0"), "kind": { "const": kind } } }))
        .collect();
    assert!(cost(&taking(json!({ "S0": { "anyOf": kinds } }))).steps < 1 << 20);
}

const SCHEMAS: usize = 5;

/// A schema that refers to the named ones in each way that lowering treats apart.
fn arbitrary(random: &mut Rng, depth: usize) -> Value {
    let mut schema = json!({});
    let name = |random: &mut Rng| ["a", "b", "id"][random.usize(..3)];
    for _ in 0..random.usize(1..4) {
        let some = |random: &mut Rng| {
            (0..random.usize(1..4))
                .map(|_| arbitrary(random, depth - 1))
                .collect::<Value>()
        };
        let other = named(format!("S{}", random.usize(..SCHEMAS)));
        match random.usize(..if depth == 0 { 3 } else { 11 }) {
            0 => schema["$ref"] = other["$ref"].clone(),
            1 => schema["required"] = json!([name(random)]),
            2 => schema["properties"][name(random)] = json!({ "readOnly": true }),
            3 | 4 => schema["properties"][name(random)] = hiding(other, name(random)),
            5 => schema["properties"][name(random)] = arbitrary(random, depth - 1),
            6 => schema["allOf"] = vec![other; random.usize(1..4)].into(),
            7 => schema["allOf"] = some(random),
            8 => schema["oneOf"] = some(random),
            9 => {
                schema[["items", "not", "additionalProperties"][random.usize(..3)]] =
                    arbitrary(random, depth - 1)
            }
            _ => schema["discriminator"] = json!({ "propertyName": name(random) }),
        }
    }
    schema
}

#[test]
fn any_recursive_schemas_lower_within_a_budget() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let schemas: Value = (0..SCHEMAS)
            .map(|index| (format!("S{index}"), arbitrary(&mut random, 2)))
            .collect();
        let cost = cost(&if seed % 2 == 0 {
            taking(schemas)
        } else {
            listing(schemas)
        });
        assert!(
            cost.steps < 300 << 20 && cost.bytes < 1 << 20,
            "seed {seed}: {} {}",
            cost.steps,
            cost.bytes
        );

        let Lowered {
            tools,
            input_schemas,
            warnings,
            ..
        } = &cost.lowered;
        let mut names = Vec::new();
        input_schemas
            .values()
            .chain([&tools[0].definition.schema])
            .for_each(|schema| references(schema, &mut names));
        assert!(
            names.iter().all(|name| input_schemas.contains_key(*name)),
            "seed {seed}"
        );
        assert!(
            warnings
                .iter()
                .all(|warning| warning.message.contains("loop")),
            "seed {seed}: {warnings:?}"
        );
    }
}
