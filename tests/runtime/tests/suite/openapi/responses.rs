//! What the model gets of a response.

use crate::prelude::*;

async fn body(content_type: &'static str, bytes: &'static [u8]) -> Value {
    let server = Mock::start(move |_| reply(200, &[("content-type", content_type)], bytes)).await;
    read(&session(notes(&server.url))).await.done()["body"].take()
}

#[tokio::test]
async fn a_body_is_json_text_in_its_charset_or_base64() {
    assert_eq!(
        body("application/problem+json", b"\xef\xbb\xbf{\"a\":1}").await,
        json!({ "a": 1 })
    );
    assert_eq!(body("application/json", b"{\"cut").await, "{\"cut");
    assert_eq!(body("application/json", b"").await, Value::Null);
    assert_eq!(body("text/plain", b"12").await, "12");
    assert_eq!(
        body("text/csv; charset=\"ISO-8859-1\"", b"caf\xe9").await,
        "café"
    );
    assert_eq!(
        body("text/plain", b"\xff\x00").await,
        json!({ "base64": "/wA=", "contentType": "text/plain" })
    );
    assert_eq!(
        body("image/png; charset=utf-8", b"abc").await,
        json!({ "base64": "YWJj", "contentType": "image/png" })
    );
}

#[tokio::test]
async fn only_links_and_declared_headers_show_and_our_origin_does_not() {
    let server = Mock::start(|seen| {
        let link = format!(
            "<http://{}/notes?page=2>; rel=next, <https://other.example/x>",
            seen.header("host")
        );
        reply(
            404,
            &[
                ("link", &link),
                ("x-total", "3"),
                ("x-other", "1"),
                ("set-cookie", "a=b"),
            ],
            "",
        )
    })
    .await;
    let responses = json!({ "200": { "headers": { "X-Total": {}, "Set-Cookie": {} } } });
    let session = session(api(
        &server,
        json!({ "/notes": { "get": { "operationId": "read", "responses": responses } } }),
    ));
    let headers =
        json!({ "link": "</notes?page=2>; rel=next, <https://other.example/x>", "x-total": "3" });
    assert_eq!(
        read(&session).await.done(),
        json!({ "status": 404, "statusText": "Not Found", "body": null, "headers": headers })
    );
}

#[tokio::test]
async fn secrets_are_masked_however_a_server_echoes_them() {
    let server = Mock::start(|seen| {
        let escaped = seen.header("x-secret").replace('s', "\\u0073");
        let body = format!(
            r#"{{"url":"{}","{escaped}":"{}"}}"#,
            seen.target,
            seen.header("x-plain")
        );
        reply(
            200,
            &[("content-type", "application/json"), ("link", &seen.target)],
            body,
        )
    })
    .await;
    let connection = notes(&server.url)
        .header("X-Secret", Secret::new("the-second-secret"))
        .header("X-Plain", "plain");
    let result = read(&session(
        connection.auth(Auth::token("to/ken").in_query("key")),
    ))
    .await
    .done();
    assert_eq!(
        result["body"],
        json!({ "url": "/notes?key=[redacted]", "[redacted]": "plain" })
    );
    assert_eq!(result["headers"]["link"], "/notes?key=[redacted]");
}

#[tokio::test]
async fn a_response_past_the_limit_is_refused_before_it_ends() {
    let server = Mock::start(|_| reply(200, &[], mock::stalled(vec![b' '; 2000]))).await;
    let small = limits(|limits| limits.response_bytes = 1000);
    let error = write(&session_of(with(notes(&server.url)).limits(small)))
        .await
        .failed();
    assert!(
        error.kind() == ErrorKind::TooLarge && error.may_have_run(),
        "{error:?}"
    );
}

#[tokio::test]
async fn the_limit_counts_bytes_after_decompression() {
    // 2,000 spaces.
    const GZIP: &[u8] = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x53\x50\x18\x05\xa3\x60\x14\x8c\
        \x82\x51\x30\x0a\x46\xc1\x50\x07\x00\x2a\xca\x16\x55\xd0\x07\x00\x00";
    let server = Mock::start(|_| reply(200, &[("content-encoding", "gzip")], GZIP)).await;
    assert_eq!(
        read(&session(notes(&server.url))).await.done()["body"],
        " ".repeat(2000)
    );
    let small = limits(|limits| limits.response_bytes = 1000);
    assert_eq!(
        read(&session_of(with(notes(&server.url)).limits(small)))
            .await
            .failed()
            .kind(),
        ErrorKind::TooLarge
    );
}

#[tokio::test]
async fn a_secret_is_masked_in_each_common_encoding() {
    let echoed = r"s3cr/et%2Btok s3cr%2fet%2btok s3cr%2Fet%2Btok s3cr\/et+tok";
    let server = Mock::start(move |_| reply(200, &[("content-type", "text/plain")], echoed)).await;
    let result = read(&session(
        notes(&server.url).auth(Auth::token("s3cr/et+tok")),
    ))
    .await
    .done();
    assert_eq!(result["body"], ["[redacted]"; 4].join(" "));
}
