//! Overlays, descriptions and unchecked bodies, on documents that are read at run time.

use toolwire::Document;

use crate::prelude::*;

fn shop() -> Document {
    let body = json!({ "properties": { "owner": { "type": "string" }, "size": { "type": "integer" } }, "required": ["size"] });
    let parameters = json!([{ "name": "n", "in": "query", "schema": { "type": "integer" } }, { "name": "old", "in": "query" }]);
    let post = json!({ "operationId": "items/add", "requestBody": { "content": { "application/json": { "schema": body } } } });
    Document::value(
        json!({ "openapi": "3.1.0", "paths": { "/items": { "get": { "operationId": "list", "parameters": parameters }, "post": post } } }),
    )
}

fn overlay(actions: &str) -> Document {
    Document::text(format!(
        "\u{feff}overlay: 1.1.0\r\ninfo: {{ title: Fix, version: '1' }}\r\nactions:\r\n{actions}"
    ))
}

fn connected(document: Document, server: &Mock) -> Connection {
    Connection::openapi(document)
        .description("A shop.")
        .base_url(&server.url)
}

#[tokio::test]
async fn overlays_update_copy_and_remove_in_order() {
    let first = overlay(
        "- { target: \"$..parameters[?@.name == 'n'].schema.type\", update: string }
- { target: \"$..parameters[?@.name == 'old']\", remove: true }
- { target: '$..parameters', update: { name: new, in: query } }
- { target: $.paths, update: { /copy: {} } }",
    );
    let second = overlay(
        "- { target: \"$.paths['/copy']\", copy: \"$.paths['/items']\" }
- { target: \"$.paths['/copy'].get\", update: { operationId: copied } }
- { target: \"$.paths['/copy'].post\", remove: true }",
    );
    let server = Mock::ok().await;
    let session = session(connected(
        shop()
            .overlay(first)
            .overlay(second)
            .describe("list", "Shows the wares."),
        &server,
    ));
    call(&session, "api__copied", json!({ "n": "latest", "new": 1 }))
        .await
        .done();
    assert_eq!(server.last().target, "/copy?n=latest&new=1");
    assert_has(
        call(&session, "api__list", json!({ "old": 1 }))
            .await
            .failed(),
        &["`old` is not an input"],
    );
    assert_eq!(
        session.search("wares", 1).await.unwrap().results[0].tool,
        "api__list"
    );
}

#[tokio::test]
async fn a_correction_that_cannot_apply_is_an_error_at_its_line() {
    let server = Mock::ok().await;
    let sound = "- { target: $.paths, update: {} }\n";
    let doubling = "- { target: '$..*', copy: $.paths }\n".repeat(40);
    for (document, words) in [
        (
            shop().overlay(overlay(&format!("{sound}- target: $.gone\n  remove: true"))),
            &["overlay:5:11", "`$.gone` matches nothing"][..],
        ),
        (
            shop().overlay(overlay("- { target: $.paths./items, remove: true }")),
            &["overlay:4:", "no JSONPath"],
        ),
        (
            shop().overlay(overlay("- { target: $.paths, update: {}, copy: $.info }")),
            &["either an `update`"],
        ),
        (
            shop().overlay(overlay("- { target: $.paths, copy: '$..name' }")),
            &["matches 2"],
        ),
        (
            shop().overlay(overlay("- { target: $.paths, update: 1 }")),
            &["has to be one"],
        ),
        (
            shop().overlay(overlay(&format!(
                "- {{ target: '$[?{}', remove: true }}",
                "(".repeat(3_000)
            ))),
            &["nests too deep"],
        ),
        (shop().overlay(overlay(&doubling)), &["too large"]),
        (shop().overlay(shop()), &["not an overlay"]),
        (shop().describe("lsit", "Shows."), &["did you mean `list`?"]),
    ] {
        let limits = limits(|it| it.document_bytes = 1 << 20);
        assert_has(
            with(connected(document, &server))
                .limits(limits)
                .build()
                .unwrap_err(),
            words,
        );
    }
}

#[tokio::test]
async fn an_unchecked_body_takes_anything_but_a_provided_argument() {
    let server = Mock::ok().await;
    let connection = connected(shop(), &server)
        .provide("body.owner", "me")
        .undeclared_arguments(toolwire::Undeclared::Accept);
    let session = session(connection.clone().unchecked_bodies(["items/*"]));
    for body in [
        json!({ "size": "large", "owner": "you" }),
        json!(r#"{"size":"large","owner":"you"}"#),
    ] {
        call(&session, "api__items_add", json!({ "body": body }))
            .await
            .done();
        assert_eq!(
            server.last().json(),
            json!({ "owner": "me", "size": "large" })
        );
    }
    for body in [
        json!({ "Owner": "you" }),
        json!([{ "owner": "you" }]),
        json!("owner=you"),
    ] {
        assert_eq!(
            call(&session, "api__items_add", json!({ "body": body }))
                .await
                .failed()
                .kind(),
            ErrorKind::InvalidInput
        );
    }
    assert_has(
        with(connection.unchecked_bodies(["nothing"]))
            .build()
            .unwrap_err(),
        &["`nothing` matches no tool"],
    );
}
