//! Files, text and the rarer ways in which documents describe a request.

use crate::prelude::*;

async fn send(version: &str, mut item: Value, input: Value) -> Result<Seen, Error> {
    let server = Mock::ok().await;
    item["post"]["operationId"] = "op".into();
    let key = if version == "2.0" {
        "swagger"
    } else {
        "openapi"
    };
    let spec = json!({ key: version, "paths": { "/": item } });
    match call(&session(document(&server, spec)), "api__op", input).await {
        Outcome::Failed(error) => Err(error),
        _ => Ok(server.last()),
    }
}

async fn body(content: Value, value: Value) -> Result<Seen, Error> {
    send(
        "3.1.0",
        json!({ "post": { "requestBody": { "content": content } } }),
        json!({ "body": value }),
    )
    .await
}

#[tokio::test]
async fn every_way_to_describe_a_file_part_gives_one() {
    let binary = json!({ "type": "string", "format": "binary" });
    let several = json!({ "type": "array", "items": binary, "maxItems": 1 });
    let multipart = |schema: &Value| json!({ "multipart/form-data": { "schema": schema } });
    let file = json!({ "base64": "YWJj", "filename": "a.txt" });
    for schema in [
        json!({ "properties": { "f": {} } }),
        json!({ "properties": { "f": { "oneOf": [binary, several] } } }),
        json!({ "properties": { "f": { "type": "string", "contentMediaType": "image/png" } } }),
        json!({ "additionalProperties": binary }),
        binary.clone(),
    ] {
        let seen = body(multipart(&schema), json!({ "f": file }))
            .await
            .unwrap();
        assert_has(seen.header("content-type"), &["boundary="]);
        assert_has(
            seen.text(),
            &[r#"name="f"; filename="a.txt""#, "\r\n\r\nabc\r\n"],
        );
    }
    let too_many = body(
        multipart(&json!({ "properties": { "f": several } })),
        json!({ "f": [file, file] }),
    )
    .await;
    assert_has(too_many.unwrap_err(), &["`body.f`"]);
    let table =
        json!({ "properties": { "f": { "type": "string", "contentMediaType": "text/csv" } } });
    let seen = body(multipart(&table), json!({ "f": "a,b" }))
        .await
        .unwrap();
    assert_has(
        seen.text(),
        &["name=\"f\"\r\nContent-Type: text/csv\r\n\r\na,b"],
    );
}

#[tokio::test]
async fn a_raw_body_has_the_type_and_the_charset_that_it_is_sent_under() {
    let images = json!({ "image/jpeg": {}, "image/png": {} });
    for (own, expected) in [("image/png", "image/png"), ("text/html", "image/jpeg")] {
        let seen = body(
            images.clone(),
            json!({ "base64": "YWJj", "contentType": own }),
        )
        .await
        .unwrap();
        assert_eq!(seen.header("content-type"), expected);
    }
    let bytes = json!({ "application/octet-stream": { "schema": { "type": "string" } } });
    assert_eq!(
        body(bytes, json!({ "base64": "YWJj" }))
            .await
            .unwrap()
            .text(),
        "abc"
    );

    let latin = json!({ "text/plain; charset=iso-8859-1": {} });
    assert_eq!(
        body(latin.clone(), json!("é")).await.unwrap().body[..],
        [0xe9]
    );
    assert_has(
        body(latin, json!("→")).await.unwrap_err(),
        &["holds a character that"],
    );

    let parameter =
        json!({ "in": "body", "name": "b", "schema": { "type": "string", "format": "binary" } });
    let item = json!({ "post": { "consumes": ["application/json", "application/zip"], "parameters": [parameter] } });
    assert_eq!(
        send("2.0", item, json!({ "body": "abc" }))
            .await
            .unwrap()
            .header("content-type"),
        "application/zip"
    );
}

#[tokio::test]
async fn json_text_is_decoded_without_a_type_and_no_branch_demands_a_read_only_property() {
    let schema = json!({ "properties": { "id": { "readOnly": true }, "a": {} }, "oneOf": [{ "required": ["id", "a"] }] });
    let seen = body(
        json!({ "application/json": { "schema": schema } }),
        json!(r#"{"a":1}"#),
    )
    .await
    .unwrap();
    assert_eq!(seen.text(), r#"{"a":1}"#);
}

#[tokio::test]
async fn nested_collections_query_string_encodings_and_parameters_beside_a_reference_are_sent() {
    let rows =
        json!({ "type": "array", "collectionFormat": "pipes", "items": { "type": "integer" } });
    let item = json!({ "post": { "parameters": [{ "name": "a", "in": "query", "type": "array", "items": rows }] } });
    assert_eq!(
        send("2.0", item, json!({ "a": [[1, 2], [3]] }))
            .await
            .unwrap()
            .query(),
        "a=1%7C2,3"
    );

    let content = json!({ "application/x-www-form-urlencoded": { "encoding": { "t": { "explode": false } } } });
    let item = json!({ "post": { "parameters": [{ "name": "q", "in": "querystring", "content": content }] } });
    assert_eq!(
        send("3.2.0", item, json!({ "q": { "t": [1, 2] } }))
            .await
            .unwrap()
            .query(),
        "t=1,2"
    );

    let shared = json!({ "parameters": [{ "name": "a", "in": "query" }] });
    let item = json!({ "$ref": "#/paths/~1/x-shared", "x-shared": shared, "parameters": [{ "name": "b", "in": "query" }] });
    assert_eq!(
        send("3.1.0", item, json!({ "a": 1, "b": 2 }))
            .await
            .unwrap()
            .query(),
        "a=1&b=2"
    );
}

#[tokio::test]
async fn a_pattern_is_read_as_javascript_does_and_one_that_cannot_be_used_refuses_nothing() {
    let check = async |pattern: &str, text: &str| {
        body(
            json!({ "application/json": { "schema": { "type": "string", "pattern": pattern } } }),
            json!(text),
        )
        .await
        .is_ok()
    };
    for (pattern, fits, misfits) in [
        (r"^<\w+\>$", "<a>", "<é>"),
        (r"^[\w-.]+$", "a-.", "a/"),
        (r"^[+-\d]\S$", "-a", ",a"),
    ] {
        assert_eq!(
            [check(pattern, fits).await, check(pattern, misfits).await],
            [true, false],
            "{pattern}"
        );
    }
    for pattern in [
        "^.{1,32768}$",
        r"^\p{Alnum}+$",
        r"^(?!x)a",
        r"\a",
        "/^a*$/i",
    ] {
        assert!(check(pattern, "").await, "{pattern}");
    }
}
