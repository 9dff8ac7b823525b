//! Right calls that a document, read by the letter, would refuse or spoil.

use toolwire::Session;

use crate::prelude::*;

/// One operation, `op`, whose parameters are all required.
fn operation(server: &Mock, route: &str, mut parameters: Value, content: Value) -> Connection {
    let (method, path) = route.split_once(' ').unwrap();
    parameters
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|each| each["required"] = true.into());
    let mut operation = json!({ "operationId": "op", "parameters": parameters });
    if !content.is_null() {
        operation["requestBody"] = json!({ "content": content });
    }
    let components =
        json!({ "securitySchemes": { "key": { "type": "http", "scheme": "bearer" } } });
    let paths = json!({ path: { method: operation } });
    document(
        server,
        json!({ "openapi": "3.2.0", "paths": paths, "components": components, "security": [{ "key": [] }] }),
    )
}

async fn signature(session: &Session) -> String {
    session
        .search("api__op", 1)
        .await
        .unwrap()
        .results
        .remove(0)
        .signature
}

#[tokio::test]
async fn a_value_that_spans_segments_keeps_its_slashes_and_stays_confined() {
    let server = Mock::ok().await;
    let marked = json!({ "x-multi-segment": true });
    for (path, mark, value, sent) in [
        ("/f/{p}", marked.clone(), "a b/c#d", Some("/f/a%20b/c%23d")),
        ("/f/{p}", marked.clone(), "", Some("/f/")),
        ("/f/{p}/x", marked.clone(), "/", None),
        ("/f/{p}", marked, "a/../b", None),
        (
            "/{p}/locks",
            json!({ "x-ms-skip-url-encoding": true }),
            "/subscriptions/1",
            Some("/subscriptions/1/locks"),
        ),
        (
            "/v1/{+p}:cancel",
            json!({}),
            "jobs/7",
            Some("/v1/jobs/7:cancel"),
        ),
        ("/b/{p+}", json!({}), "a/b", Some("/b/a/b")),
        (
            "/v1/{p=shelves/*}",
            json!({}),
            "shelves/1",
            Some("/v1/shelves/1"),
        ),
        (
            "/v1/{p}",
            json!({ "schema": { "type": "string", "pattern": "^jobs/[^/]+$" } }),
            "jobs/7",
            Some("/v1/jobs/7"),
        ),
        (
            "/v1/{p}",
            json!({ "description": "In the form `projects/*`." }),
            "projects/a",
            Some("/v1/projects/a"),
        ),
        (
            "/i/{p}",
            json!({ "allowReserved": true }),
            "web@sha:1?x",
            Some("/i/web@sha:1%3Fx"),
        ),
        ("/i/{p}", json!({ "allowReserved": true }), "%2e%2e/x", None),
        ("/i/{p}", json!({ "allowReserved": true }), "..;/x", None),
        (
            "/projects/{p}",
            json!({}),
            "group/app",
            Some("/projects/group%2Fapp"),
        ),
    ] {
        let mut parameter = json!({ "name": "p", "in": "path", "schema": { "type": "string" } });
        parameter
            .as_object_mut()
            .unwrap()
            .extend(mark.as_object().unwrap().clone());
        let session = session(operation(
            &server,
            &format!("get {path}"),
            json!([parameter]),
            Value::Null,
        ));
        let _ = call(&session, "api__op", json!({ "p": value })).await;
        assert_eq!(
            server.take().first().map(|seen| seen.target.as_str()),
            sent,
            "{path} with {value:?}"
        );
    }
}

#[tokio::test]
async fn a_value_of_several_segments_cannot_reach_a_blocked_operation() {
    let server = Mock::ok().await;
    let branch = json!([{ "name": "b", "in": "path", "x-multi-segment": true }]);
    let delete = |id| json!({ "delete": { "operationId": id, "parameters": branch } });
    let paths = json!({ "/branches": { "delete": {} }, "/branches/{b}": delete("op"), "/branches/{b}/lock": delete("unlock") });
    let session = session(api(&server, paths).allow(["op"]));
    for value in ["main/lock", "fix/login/lock", "fix/login/lock/"] {
        assert_has(
            call(&session, "api__op", json!({ "b": value }))
                .await
                .failed(),
            &["another operation"],
        );
    }
    assert_has(
        call(&session, "api__op", json!({ "b": "" })).await.failed(),
        &["`b` is empty"],
    );
    call(&session, "api__op", json!({ "b": "fix/lock/again" }))
        .await
        .done();
    assert_eq!(server.count(), 1);
}

#[tokio::test]
async fn constants_defaults_and_a_repeated_token_need_not_be_given() {
    let server = Mock::ok().await;
    let parameters = json!([
        { "name": "X-Target", "in": "header", "schema": { "enum": ["Queue.List"] } },
        { "name": "version", "in": "query", "schema": { "type": "string", "default": "2" } },
        { "name": "token", "in": "query", "description": "Authentication token.", "schema": { "type": "string" } },
    ]);
    let connection = operation(&server, "post /q", parameters, Value::Null);
    let signed = session(connection.clone().auth(Auth::token("s3cr3t")));
    assert_eq!(
        signature(&signed).await,
        r#"api__op(input: { version?: string /* default: 2 */ })"#
    );
    call(&signed, "api__op", json!({})).await.done();
    assert_eq!(
        (server.last().query(), server.last().header("x-target")),
        ("version=2", "Queue.List")
    );

    call(
        &signed,
        "api__op",
        json!({ "X-Target": "Queue.List", "version": "3", "token": "t" }),
    )
    .await
    .done();
    assert_eq!(server.last().query(), "version=3&token=t");
    assert_has(
        call(&signed, "api__op", json!({ "X-Target": "Queue.Purge" }))
            .await
            .failed(),
        &["X-Target"],
    );
    assert_has(
        call(&session(connection), "api__op", json!({}))
            .await
            .failed(),
        &["`token` is required"],
    );
}

#[tokio::test]
async fn an_approver_sees_the_digits_that_the_server_gets() {
    let server = Mock::ok().await;
    let parameters = json!([{ "name": "ts", "in": "query", "schema": { "type": "number" } }, { "name": "n", "in": "query", "schema": { "type": "integer" } }]);
    let session = session(
        operation(&server, "post /m", parameters, Value::Null).approval(Approval::always()),
    );
    for (answer, sent) in [
        (Answer::Approve, "ts=17.000100&n=5"),
        (
            Answer::ApproveWith(json!({ "n": 6, "ts": 17.0001 })),
            "ts=17.0001&n=6",
        ),
    ] {
        let pause = call(&session, "api__op", json!({ "ts": "17.000100", "n": "5" }))
            .await
            .paused();
        assert_eq!(pause.input, json!({ "n": 5, "ts": "17.000100" }));
        session.answer(&pause.id, answer).await.unwrap().done();
        assert_eq!(server.last().query(), sent);
    }
}

#[tokio::test]
async fn the_type_of_the_body_follows_the_input() {
    let server = Mock::ok().await;
    let object =
        json!({ "schema": { "type": "object", "properties": { "text": { "type": "string" } } } });
    let upload = json!({ "schema": { "properties": { "text": {}, "file": { "type": "string", "format": "binary" } } } });
    let either = json!({ "application/json": object, "multipart/form-data": upload });
    let patches =
        json!({ "application/json-patch+json": object, "application/merge-patch+json": object });
    let lines = json!({ "application/x-ndjson": { "schema": { "type": "array" } } });
    for (content, body, kind, sent) in [
        (
            &either,
            json!({ "text": "a" }),
            "application/json",
            r#"{"text":"a"}"#,
        ),
        (
            &either,
            json!({ "file": { "base64": "aGk=" } }),
            "multipart/form-data",
            "\r\n\r\nhi\r\n",
        ),
        (
            &patches,
            json!({ "text": null }),
            "application/merge-patch+json",
            r#"{"text":null}"#,
        ),
        (
            &patches,
            json!([{ "op": "remove", "path": "/a" }]),
            "application/json-patch+json",
            "remove",
        ),
        (
            &lines,
            json!([{ "a": 1 }, 2]),
            "application/x-ndjson",
            "{\"a\":1}\n2\n",
        ),
    ] {
        let session = session(operation(&server, "patch /x", json!([]), content.clone()));
        call(&session, "api__op", json!({ "body": body }))
            .await
            .done();
        assert_has(server.last().header("content-type"), &[kind]);
        assert_has(server.last().text(), &[sent]);
    }
}

#[tokio::test]
async fn the_model_is_told_the_elements_of_xml_and_can_ask_for_another_type_of_reply() {
    let server = Mock::ok().await;
    let schema = json!({ "xml": { "name": "Pet" }, "properties": { "id": { "type": "integer", "xml": { "attribute": true } }, "tag": { "type": "string" } } });
    let offered = json!({ "200": { "content": { "application/json": {}, "text/csv": {} } } });
    let post = json!({ "operationId": "op", "requestBody": { "content": { "application/xml": { "schema": schema } } }, "responses": offered });
    let session = session(api(&server, json!({ "/x": { "post": post } })));
    assert_has(
        signature(&session).await,
        &["<Pet id=", "<tag>", "text/csv"],
    );
    for (input, accept) in [
        (json!({}), "application/json"),
        (json!({ "Accept": "text/csv" }), "text/csv"),
    ] {
        call(&session, "api__op", input).await.done();
        assert_eq!(server.last().header("accept"), accept);
    }
}

#[tokio::test]
async fn text_stays_text_and_useful_headers_are_shown() {
    for (kind, bytes, body) in [
        (
            "application/octet-stream",
            &b"step s3cr3t-value failed\n"[..],
            json!("step [redacted] failed\n"),
        ),
        ("application/vnd.acme.diff", b"--- a\n", json!("--- a\n")),
        (
            "text/plain",
            b"caf\xe9 au lait",
            json!("caf\u{fffd} au lait"),
        ),
        (
            "application/json",
            b"{\"a\":\"caf\xe9\"}",
            json!({ "a": "caf\u{fffd}" }),
        ),
        (
            "application/octet-stream",
            b"a\0b",
            json!({ "base64": "YQBi", "contentType": "application/octet-stream" }),
        ),
    ] {
        let headers = [
            ("content-type", kind),
            ("x-total-count", "9"),
            ("x-ratelimit-remaining", "3"),
            ("x-powered-by", "x"),
        ];
        let server = Mock::start(move |_| mock::reply(200, &headers, bytes)).await;
        let result = read(&session(
            notes(&server.url).auth(Auth::token("s3cr3t-value")),
        ))
        .await
        .done();
        assert_eq!(result["body"], body);
        assert_eq!(
            result["headers"],
            json!({ "x-ratelimit-remaining": "3", "x-total-count": "9" })
        );
    }
}
