//! Documents that the program gives as values.

use std::collections::BTreeMap;

use openapiv3::{OpenAPI, Server};
use toolwire::Document;

use crate::prelude::*;

fn connection(document: impl serde::Serialize) -> Connection {
    Connection::openapi(Document::value(document)).description("An API.")
}

#[tokio::test]
async fn a_document_that_the_program_edits_with_openapiv3_gives_the_edited_tools() {
    let server = Mock::ok().await;
    let item = |id: &str| json!({ "get": { "operationId": id, "responses": {} } });
    let paths = json!({ "/notes/{id}": item("read"), "/admin": item("wipe") });
    let written =
        json!({ "openapi": "3.0.3", "info": { "title": "Notes", "version": "1" }, "paths": paths });
    let mut api: OpenAPI = serde_json::from_value(written).unwrap();
    api.paths.paths.retain(|path, _| path != "/admin");
    api.servers.push(Server {
        url: format!("{}/v2", server.url),
        ..Server::default()
    });

    let session = session(connection(&api));
    call(&session, "api__read", json!({ "id": "7" }))
        .await
        .done();
    assert_eq!(server.last().target, "/v2/notes/7");
    let wipe = call(&session, "api__wipe", json!({})).await;
    assert!(matches!(wipe, Outcome::Failed(error) if error.kind() == ErrorKind::UnknownTool));
}

#[test]
fn a_value_that_cannot_serve_fails_the_registrys_build() {
    for (builder, expected) in [
        (
            with(connection(BTreeMap::from([((1, 2), 3)]))),
            "cannot be written as JSON",
        ),
        (
            with(connection(json!({ "paths": {} }))),
            "this is not an OpenAPI document",
        ),
        (
            with(connection(OpenAPI::default()))
                .limits(limits(|limits| limits.document_bytes = 10)),
            "size limit",
        ),
    ] {
        assert_has(
            builder.build().unwrap_err(),
            &["connection `api`", expected],
        );
    }
}
