//! The bytes of a request, beyond the cases that the command line's tests hold.

use crate::prelude::*;

async fn sent(path: &str, mut operation: Value, input: Value) -> Seen {
    let server = Mock::ok().await;
    operation["operationId"] = "op".into();
    call(
        &session(api(&server, json!({ path: { "post": operation } }))),
        "api__op",
        input,
    )
    .await
    .done();
    server.last()
}

/// The examples of RFC 6570 and of OpenAPI's table of styles.
#[tokio::test]
async fn every_style_writes_scalars_arrays_and_objects() {
    let values = [json!("b c"), json!(["x", "y"]), json!({ "G": 2, "R": 1 })];
    let table = [
        ("path", "simple", false, ["b%20c", "x,y", "G,2,R,1"]),
        ("path", "simple", true, ["b%20c", "x,y", "G=2,R=1"]),
        ("path", "label", false, [".b%20c", ".x,y", ".G,2,R,1"]),
        ("path", "label", true, [".b%20c", ".x.y", ".G=2.R=1"]),
        (
            "path",
            "matrix",
            false,
            [";p=b%20c", ";p=x,y", ";p=G,2,R,1"],
        ),
        ("path", "matrix", true, [";p=b%20c", ";p=x;p=y", ";G=2;R=1"]),
        ("query", "form", false, ["p=b%20c", "p=x,y", "p=G,2,R,1"]),
        ("query", "form", true, ["p=b%20c", "p=x&p=y", "G=2&R=1"]),
        (
            "query",
            "spaceDelimited",
            false,
            ["p=b%20c", "p=x%20y", "p=G%202%20R%201"],
        ),
        (
            "query",
            "pipeDelimited",
            false,
            ["p=b%20c", "p=x%7Cy", "p=G%7C2%7CR%7C1"],
        ),
        (
            "query",
            "deepObject",
            true,
            ["p=b%20c", "p%5B0%5D=x&p%5B1%5D=y", "p%5BG%5D=2&p%5BR%5D=1"],
        ),
        ("header", "simple", false, ["b c", "x,y", "G,2,R,1"]),
        ("header", "simple", true, ["b c", "x,y", "G=2,R=1"]),
        ("cookie", "form", false, ["p=b%20c", "p=x,y", "p=G,2,R,1"]),
        ("cookie", "cookie", true, ["p=b c", "p=x; p=y", "G=2; R=1"]),
    ];
    for (place, style, explode, expected) in table {
        for (value, expected) in values.iter().zip(expected) {
            let parameters =
                json!([{ "name": "p", "in": place, "style": style, "explode": explode }]);
            let path = if place == "path" { "/{p}" } else { "/" };
            let seen = sent(
                path,
                json!({ "parameters": parameters }),
                json!({ "p": value }),
            )
            .await;
            let written = match place {
                "path" => &seen.path()[1..],
                "query" => seen.query(),
                "header" => seen.header("p"),
                _ => seen.header("cookie"),
            };
            assert_eq!(written, expected, "{place} {style} {explode}");
        }
    }
}

#[tokio::test]
async fn a_query_in_the_path_key_is_kept_and_a_fragment_is_not() {
    let parameters = json!([{ "name": "next", "in": "query", "allowReserved": true }]);
    let seen = sent(
        "/a?kind=x#Action",
        json!({ "parameters": parameters }),
        json!({ "next": "/b?c=d&e#f+g" }),
    )
    .await;
    assert_eq!(seen.target, "/a?kind=x&next=/b?c=d%26e%23f%2Bg");
}

#[tokio::test]
async fn a_whole_query_string_can_be_one_parameter() {
    let content =
        json!({ "application/x-www-form-urlencoded": { "schema": { "type": "object" } } });
    let parameters = json!([{ "name": "q", "in": "querystring", "content": content }]);
    let seen = sent(
        "/",
        json!({ "parameters": parameters }),
        json!({ "q": { "a": "b c", "d": [1, 2] } }),
    )
    .await;
    assert_eq!(seen.query(), "a=b%20c&d=1&d=2");
}

#[tokio::test]
async fn a_files_name_cannot_start_a_header_of_its_own() {
    let schema = json!({ "properties": { "f": { "type": "string", "format": "binary" }, "z": { "type": "object" } } });
    let operation =
        json!({ "requestBody": { "content": { "multipart/form-data": { "schema": schema } } } });
    let file = json!({ "base64": "AP8=", "filename": "a\"\r\nX: y" });
    let seen = sent(
        "/",
        operation,
        json!({ "body": { "f": file, "z": { "a": 1 } } }),
    )
    .await;

    let boundary = seen
        .header("content-type")
        .split_once("boundary=")
        .unwrap()
        .1;
    let start = "Content-Disposition: form-data; name=";
    let expected = format!(
        "--B\r\n{start}\"z\"\r\nContent-Type: application/json\r\n\r\n{{\"a\":1}}\r\n\
         --B\r\n{start}\"f\"; filename=\"a%22%0D%0AX: y\"\r\nContent-Type: application/octet-stream\r\n\r\n\0\u{fffd}\r\n--B--\r\n"
    );
    assert_eq!(seen.text().replace(boundary, "B"), expected);
}

#[tokio::test]
async fn the_token_goes_where_the_security_says_unless_the_author_says_otherwise() {
    let server = Mock::ok().await;
    let schemes = json!({
        "basic": { "type": "http", "scheme": "basic" },
        "oauth": { "type": "oauth2" },
        "query": { "type": "apiKey", "in": "query", "name": "key" },
        "cookie": { "type": "apiKey", "in": "cookie", "name": "sid" },
    });
    let token = || Auth::token("u:pw+1");
    for (offered, auth, expected) in [
        (
            json!([{ "query": [] }, { "oauth": [] }]),
            token(),
            ["Bearer u:pw+1", "", "", ""],
        ),
        (
            json!([{ "basic": [] }, { "query": [] }]),
            token(),
            ["", "key=u%3Apw%2B1", "", ""],
        ),
        (
            json!([{ "basic": [] }]),
            token(),
            ["Basic dTpwdysx", "", "", ""],
        ),
        (
            json!([{ "cookie": [] }]),
            token(),
            ["", "", "sid=u:pw+1", ""],
        ),
        (
            json!([{ "query": [] }]),
            token().in_header("X-Key"),
            ["", "", "", "u:pw+1"],
        ),
        (json!([{ "query": [] }]), Auth::none(), ["", "", "", ""]),
    ] {
        let paths = json!({ "/": { "get": { "operationId": "read", "security": offered } } });
        let spec = json!({ "openapi": "3.0.3", "paths": paths, "components": { "securitySchemes": schemes } });
        read(&session(document(&server, spec).auth(auth)))
            .await
            .done();
        let seen = server.last();
        assert_eq!(
            [
                seen.header("authorization"),
                seen.query(),
                seen.header("cookie"),
                seen.header("x-key")
            ],
            expected
        );
    }
}

#[tokio::test]
async fn the_nearest_usable_server_wins_and_a_pulled_document_gives_relative_ones_their_origin() {
    let own = json!([{ "url": "{nothing}" }, { "url": "/own/{version}", "variables": { "version": { "default": "v2" } } }]);
    let paths = json!({ "/a": { "get": { "operationId": "read" }, "post": { "operationId": "write", "servers": own } } });
    let spec = json!({ "openapi": "3.0.3", "servers": [{ "url": "../base/" }], "paths": paths });
    let server = Mock::start(move |_| mock::json(200, spec.clone())).await;
    let session = session(
        Connection::openapi(toolwire::Document::url(format!("{}/docs/spec", server.url)))
            .description("A."),
    );

    read(&session).await.done();
    call(&session, "api__write", json!({})).await.done();
    let targets: Vec<String> = server.seen().into_iter().map(|seen| seen.target).collect();
    assert_eq!(targets, ["/docs/spec", "/base/a", "/own/v2/a"]);
}

#[tokio::test]
async fn the_apps_own_http_settings_apply() {
    let (server, proxy) = (Mock::ok().await, Mock::ok().await);
    let through = toolwire::reqwest::Proxy::all(&proxy.url).unwrap();
    let builder = with(notes(&server.url))
        .http(move |client| client.proxy(through.clone()).user_agent("mine"));
    read(&session_of(builder)).await.done();
    assert_eq!(
        (server.count(), proxy.last().header("user-agent")),
        (0, "mine")
    );
}
