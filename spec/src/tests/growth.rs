use serde_json::{Value, json};

use super::{cost, document, each, hiding, named, posting, taking};
use crate::schema::{FILE, flatten, reference};

fn schema(index: usize) -> Value {
    named(format!("S{index}"))
}

fn object(count: usize) -> Value {
    json!({ "properties": each(count, "p", |_| json!({ "type": "string" })) })
}

fn zone(count: usize) -> Value {
    json!({ "name": "zone", "in": "query", "schema": { "enum": (0..count).map(|index| format!("zone{index}")).collect::<Value>() } })
}

/// `count` paths that are all alike, in a document that holds `shared` at `#/components/shared`.
fn sharing(count: usize, path: impl Fn(Value) -> Value, shared: Value) -> Value {
    document(
        each(count, "/p", |_| {
            path(json!({ "$ref": "#/components/shared" }))
        }),
        json!({ "shared": shared }),
    )
}

#[test]
fn four_times_the_size_costs_about_four_times_as_much() {
    type Shape = fn(usize) -> Value;
    let shapes: [(&str, Shape); 8] = [
        ("a chain of members", |count| {
            taking(each(count, "S", |at| {
                hiding(schema(at + 1), &format!("p{at}"))
            }))
        }),
        ("a ring of members", |count| {
            taking(each(count, "S", |at| {
                hiding(schema((at + 1) % count), "id")
            }))
        }),
        ("many members", |count| {
            let member = |at| json!({ "properties": { "x": { "const": at }, format!("p{at}"): { "readOnly": true } }, "required": [format!("q{at}")] });
            let mut schemas = each(count, "S", member);
            schemas["S0"] = json!({ "allOf": (1..count).map(schema).collect::<Value>() });
            taking(schemas)
        }),
        ("subtypes of a parent that hides much", |count| {
            let mut schemas = each(count, "S", |at| hiding(schema(0), &format!("own{at}")));
            schemas["S0"] = json!({
                "discriminator": { "propertyName": "kind", "mapping": each(count, "t", |at| format!("S{at}").into()) },
                "properties": each(count, "p", |_| json!({ "readOnly": true })),
            });
            taking(schemas)
        }),
        ("bodies that extend one schema", |count| {
            let body =
                |at| json!({ "allOf": [schema(0)], "properties": { format!("own{at}"): {} } });
            document(
                each(count, "/p", |at| posting("application/json", body(at))),
                json!({ "schemas": { "S0": object(count) } }),
            )
        }),
        ("parameters", |count| {
            let parameters: Value = (0..count)
                .map(|at| json!({ "name": format!("p{at}"), "in": "query" }))
                .collect();
            document(
                json!({ "/x": { "get": { "parameters": parameters } } }),
                json!({}),
            )
        }),
        ("servers and keys at the root", |count| {
            let schemes = each(
                count,
                "k",
                |at| json!({ "type": "apiKey", "in": "header", "name": format!("k{at}") }),
            );
            let mut document = document(
                each(count, "/p", |_| json!({ "get": {} })),
                json!({ "securitySchemes": schemes }),
            );
            document["security"] = json!([each(count, "k", |_| json!([]))]);
            document["servers"] = vec![
                json!({ "url": "https://{a}", "variables": { "a": { "default": "a.example" } } });
                count
            ]
            .into();
            document
        }),
        ("tools whose definitions have one name", |count| {
            let schema = json!({ "items": { "$ref": "#/$defs/A" }, "$defs": { "A": {} } });
            (0..count)
                .map(|at| json!({ "name": format!("t{at}"), "inputSchema": schema }))
                .collect()
        }),
    ];
    for (name, shape) in shapes {
        let [small, large] = [200, 800].map(|count| cost(&shape(count)));
        assert_eq!(
            large.lowered.tools.len(),
            large.lowered.heads.len(),
            "{name}"
        );
        assert!(
            large.steps < 5 * small.steps,
            "{name}: {} steps became {}",
            small.steps,
            large.steps
        );
        assert!(
            large.bytes < 5 * small.bytes,
            "{name}: {} bytes became {}",
            small.bytes,
            large.bytes
        );
    }
}

#[test]
fn a_shared_schema_means_the_same_once_it_is_no_longer_copied() {
    const COUNT: usize = 1_500;
    let mut form = object(COUNT);
    form["properties"]["file"] = json!({ "format": "binary" });
    let body = posting("application/json", object(COUNT))["post"]["requestBody"].take();
    for (input, source) in [
        (
            "zone",
            sharing(
                COUNT,
                |shared| json!({ "get": { "parameters": [shared] } }),
                zone(COUNT),
            ),
        ),
        (
            "zone",
            sharing(
                COUNT,
                |shared| shared,
                json!({ "parameters": [zone(COUNT)], "get": {} }),
            ),
        ),
        (
            "body",
            sharing(
                COUNT,
                |shared| json!({ "post": { "requestBody": shared } }),
                body,
            ),
        ),
        (
            "body",
            sharing(
                COUNT,
                |shared| posting("application/json", hiding(shared, "p0")),
                object(COUNT),
            ),
        ),
        (
            "body",
            sharing(COUNT, |shared| posting("multipart/form-data", shared), form),
        ),
    ] {
        let cost = cost(&source);
        let (tools, definitions) = (&cost.lowered.tools, &cost.lowered.input_schemas);
        assert_eq!((tools.len(), &cost.lowered.warnings[..]), (COUNT, &[][..]));
        assert!(cost.bytes < 12 << 20, "{}", cost.bytes);

        let [first, last] = [0, COUNT - 1].map(|index| &tools[index].definition);
        let [copied, shared] = [first, last].map(|tool| &tool.schema["properties"][input]);
        assert!(copied.to_string().len() > 10_000 && shared.to_string().len() < 100);
        assert_eq!(flatten(copied, definitions), flatten(shared, definitions));
        assert_eq!(first.plan().unwrap().body, last.plan().unwrap().body);
        assert!(
            copied["properties"]
                .get("file")
                .is_none_or(|file| *file == reference(FILE))
        );
    }
}

#[test]
fn a_shared_text_is_cut_short_once_it_is_no_longer_copied() {
    let parameter = json!({ "name": "a", "in": "query", "description": "words ".repeat(50_000) });
    let cost = cost(&sharing(
        1_000,
        |shared| json!({ "get": { "parameters": [shared] } }),
        parameter,
    ));
    assert!(cost.bytes < 32 << 20, "{}", cost.bytes);
    assert_eq!(cost.lowered.tools.len(), 1_000);
    assert!(
        matches!(&cost.lowered.warnings[..], [only] if only.pointer == "/components/shared/description")
    );
}

#[test]
fn what_cannot_be_shared_costs_the_operations_past_the_budget() {
    let parameter = |at| json!({ "name": format!("{}{at}", "p".repeat(2_000)), "in": "query" });
    let path = json!({ "get": { "parameters": (0..100).map(parameter).collect::<Value>() } });
    let lowered = cost(&sharing(2_000, |shared| shared, path)).lowered;
    assert!(
        (100..200).contains(&lowered.tools.len()),
        "{}",
        lowered.tools.len()
    );
    assert!(
        lowered
            .tools
            .iter()
            .all(|tool| tool.definition.plan().unwrap().parameters.len() == 100)
    );
    assert!(
        lowered
            .warnings
            .iter()
            .any(|warning| warning.message.contains("with each operation after it"))
    );
}

#[test]
fn a_long_key_is_not_repeated_for_each_flaw_beneath_it() {
    let flawed = json!({ "properties": each(100, "p", |_| json!({ "type": 1 })) });
    let lowered = cost(&taking(
        json!({ "S0": { "properties": { "é".repeat(50_000): flawed } } }),
    ))
    .lowered;
    assert!(matches!(&lowered.warnings[..], [only] if only.pointer.len() < 1_100));
}
