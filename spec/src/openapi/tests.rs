use serde_json::{Value, json};

use super::lower;
use crate::definition::{BodyKind, Location, Placement, Plan};
use crate::document::{Bundle, Limits, Refusal};
use crate::lower::{Lowered, Options};

fn lowered(mut document: Value) -> Result<Lowered, Refusal> {
    document["openapi"] = "3.0.3".into();
    lower(
        &Bundle::new(
            "api",
            None,
            document.to_string().as_bytes(),
            Limits::default(),
        )?,
        Options::default(),
    )
}

/// The plan of `POST /x/{id}` in a document that has `root`'s members too.
fn plan(operation: Value, mut root: Value) -> Plan {
    root["paths"] = json!({ "/x/{id}": { "post": operation } });
    lowered(root).unwrap().tools[0]
        .definition
        .plan()
        .unwrap()
        .clone()
}

#[test]
fn each_parameter_gets_an_input_of_its_own() {
    for (declared, inputs) in [
        (&[][..], "id"),
        (
            &[("id", "cookie"), ("id", "header"), ("id", "query")],
            "id_cookie id_header id_query id",
        ),
        (&[("id", "querystring")], "id_querystring id"),
        (
            &[("id", "query"), ("id_query", "query")],
            "id_query_query id_query id",
        ),
        (
            &[("a", "header"), ("b", "query"), ("A", "header")],
            "A b id",
        ),
        (
            &[("Accept", "header"), ("a b", "header"), ("other", "path")],
            "id",
        ),
    ] {
        let parameters: Value = declared
            .iter()
            .map(|(name, place)| json!({ "name": name, "in": place }))
            .collect();
        let plan = plan(json!({ "parameters": parameters }), json!({}));
        assert_eq!(
            plan.parameters
                .iter()
                .map(|each| each.input.as_str())
                .collect::<Vec<_>>()
                .join(" "),
            inputs
        );
    }
}

#[test]
fn the_plainest_media_type_is_sent() {
    for (offered, sent, kind) in [
        (
            &["text/xml", "application/json"][..],
            "application/json",
            BodyKind::Json,
        ),
        (&["*/*"], "application/json", BodyKind::Json),
        (
            &["image/png", "multipart/form-data; boundary=x"],
            "multipart/form-data",
            BodyKind::Multipart,
        ),
        (&["image/png", "text/csv"], "text/csv", BodyKind::Raw),
        (&["image/*"], "application/octet-stream", BodyKind::Raw),
    ] {
        let content: Value = offered.iter().map(|name| (*name, json!({}))).collect();
        let body = plan(json!({ "requestBody": { "content": content } }), json!({}))
            .body
            .unwrap();
        assert_eq!((body.media_type.as_str(), body.kind), (sent, kind));
    }
}

#[test]
fn the_nearest_safe_server_wins() {
    for (own, root, chosen) in [
        (
            "https://a.example",
            "https://b.example",
            Some("https://a.example/"),
        ),
        (
            "http://a.example",
            "https://b.example",
            Some("https://b.example/"),
        ),
        (
            "http://a.example",
            "http://b.example",
            Some("http://a.example/"),
        ),
        (
            "https://{unset}.example",
            "https://{set}.example",
            Some("https://c.example/"),
        ),
        ("/v1", "ftp://b.example", None),
    ] {
        let level = |url| json!({ "servers": [{ "url": url, "variables": { "set": { "default": "c" } } }] });
        assert_eq!(plan(level(own), level(root)).server.as_deref(), chosen);
    }
}

#[test]
fn a_token_goes_where_it_is_least_exposed() {
    let root = json!({
        "security": [{ "basic": [] }, { "key": [] }, { "oauth": [] }],
        "components": { "securitySchemes": {
            "basic": { "type": "http", "scheme": "Basic" },
            "key": { "type": "apiKey", "in": "query", "name": "k" },
            "oauth": { "type": "oauth2" },
        } },
    });
    let all = [
        Placement::Bearer,
        Placement::Key(Location::Query, "k".to_owned()),
        Placement::Basic,
    ];
    assert_eq!(
        plan(json!({ "security": [] }), root.clone()).credentials,
        all
    );
    assert_eq!(
        plan(json!({ "security": [{ "basic": [] }] }), root).credentials,
        [Placement::Basic]
    );
}

#[test]
fn a_parent_stands_for_its_subtypes_where_it_is_used() {
    let pet = json!({ "$ref": "#/components/schemas/Pet" });
    let lowered = lowered(json!({
        "paths": { "/x": { "post": { "requestBody": { "content": { "application/json": { "schema": pet } } } } } },
        "components": { "schemas": {
            "Pet": { "discriminator": { "propertyName": "kind", "mapping": { "dog": "Dog", "pup": "Dog" } } },
            "Cat": { "allOf": [pet] },
            "Dog": { "allOf": [pet] },
        } },
    }));
    let schemas = lowered.unwrap().input_schemas;
    let branch = |name: &str, tags| json!({ "$ref": format!("#/$defs/{name}"), "properties": { "kind": { "enum": tags } }, "required": ["kind"] });
    let other = json!({ "$ref": "#/$defs/PetBase", "properties": { "kind": { "not": { "enum": ["dog", "pup", "Cat"] } } } });
    assert_eq!(
        schemas["Pet"]["anyOf"],
        json!([
            branch("Dog", json!(["dog", "pup"])),
            branch("Cat", json!(["Cat"])),
            other
        ])
    );
    assert_eq!(
        schemas["Cat"],
        json!({ "allOf": [{ "$ref": "#/$defs/PetBase" }] })
    );
}

#[test]
fn a_document_is_refused_only_if_every_operation_is_broken() {
    let broken = json!({ "post": { "requestBody": { "$ref": "#/nowhere" } } });
    let refusal = lowered(json!({ "paths": { "/a": broken } })).unwrap_err();
    assert!(
        refusal.message.contains("api#/paths/~1a/post/requestBody"),
        "{refusal}"
    );
    assert_eq!(
        lowered(json!({ "paths": { "/a": broken, "/b": { "get": {} } } }))
            .unwrap()
            .tools
            .len(),
        1
    );
    assert_eq!(lowered(json!({})).unwrap().warnings.len(), 1);
}
