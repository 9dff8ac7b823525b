//! The hook around each request, and signing for AWS.

use toolwire::middleware::{AwsCredentials, AwsSigV4, Next, Request, respond};
use toolwire::reqwest::{Response, StatusCode};
use toolwire::{Document, Result};
use toolwire_testing::mcp;
use toolwire_testing::servers::{MINIO_KEY, minio};

use crate::prelude::*;

async fn outer(_: Context, mut request: Request, next: Next) -> Result<Response> {
    request
        .headers_mut()
        .insert("x-order", "outer".parse().unwrap());
    next.run(request).await
}

async fn sign(context: Context, mut request: Request, next: Next) -> Result<Response> {
    let seen = format!(
        "{:?} {:?}",
        request.headers()["x-order"],
        request.headers()["authorization"]
    );
    request.headers_mut().insert(
        "x-seen",
        format!("{seen} {}", context.tenant()).parse().unwrap(),
    );
    request.set_secret_header("x-signature", "a-signature")?;
    next.run(request).await
}

#[tokio::test]
async fn each_attempt_passes_the_registrys_hook_and_then_the_connections() {
    let api = Mock::start(|seen| {
        reply(
            if seen.index == 0 { 503 } else { 200 },
            &[],
            seen.header("x-signature").to_owned(),
        )
    })
    .await;
    let echo = |seen: &Seen| {
        mcp::result(
            seen,
            json!({ "content": [{ "type": "text", "text": seen.header("x-signature") }] }),
        )
    };
    let server =
        mcp::server(move |seen, method| (method == "tools/call").then(|| echo(seen))).await;
    for (mock, connection, tool) in [
        (&api, notes(&api.url), "api__read"),
        (&server, remote(&server), "api__echo"),
    ] {
        let session = session_of(
            with(connection.auth(Auth::token("abcd")).middleware(sign)).middleware(outer),
        )
        .tenant("acme");
        assert_has(
            call(&session, tool, json!({})).await.done(),
            &["[redacted]"],
        );
        assert!(
            mock.count() > 1
                && mock
                    .seen()
                    .iter()
                    .all(|seen| seen.header("x-seen") == r#""outer" Sensitive acme"#)
        );
    }
}

#[tokio::test]
async fn a_hook_can_answer_or_fail_and_moves_a_credential_only_if_it_says_so() {
    let (server, elsewhere) = (Mock::ok().await, Mock::ok().await);
    let connection = notes(&server.url).auth(Auth::token("abcd"));
    let answer = async |_: Context, _: Request, _: Next| {
        Ok(respond(StatusCode::OK, Default::default(), "[1]"))
    };
    assert_eq!(
        write(&session(connection.clone().middleware(answer)))
            .await
            .done()["body"],
        json!([1])
    );
    let fail = async |_: Context, _: Request, _: Next| Err(Error::new("not today"));
    assert!(
        !write(&session(connection.clone().middleware(fail)))
            .await
            .failed()
            .may_have_run()
    );

    for says_so in [false, true] {
        let url = elsewhere.url.clone();
        let session = session(connection.clone().middleware(
            move |_: Context, mut request: Request, next: Next| {
                match says_so {
                    true => request.move_to(&url).unwrap(),
                    false => *request.url_mut() = url.parse().unwrap(),
                }
                next.run(request)
            },
        ));
        assert_eq!(matches!(write(&session).await, Outcome::Done(_)), says_so);
        assert_eq!((server.count(), elsewhere.count()), (0, says_so.into()));
    }
}

#[tokio::test]
#[ignore = "needs MinIO: run tests/servers/install"]
async fn a_real_s3_server_takes_the_signatures_for_keys_with_slashes_and_spaces() {
    let server = minio().await;
    let content = json!({ "content": { "application/octet-stream": {} } });
    let query = json!([{ "name": "prefix", "in": "query" }]);
    // A converted document has lost the `+` of AWS's own.
    for (bucket, key) in [("marked", "{Key+}"), ("plain", "{Key}")] {
        let paths = json!({
            "/{Bucket}": { "put": { "operationId": "create" } },
            "/{Bucket}?list-type=2": { "get": { "operationId": "list", "parameters": query } },
            format!("/{{Bucket}}/{key}"): { "put": { "operationId": "put", "requestBody": content }, "get": { "operationId": "get" } },
        });
        let s3 = Connection::openapi(Document::value(
            json!({ "openapi": "3.1.0", "paths": paths }),
        ))
        .description("S3.")
        .base_url(server.url(""));
        let signed = |secret| {
            session(s3.clone().middleware(AwsSigV4::new(
                "s3",
                "us-east-1",
                AwsCredentials::new(MINIO_KEY[0], Secret::new(secret)),
            )))
        };
        let (session, name) = (signed(MINIO_KEY[1]), "2026/a report+(é)=1.txt");
        assert_eq!(
            call(&session, "api__create", json!({ "Bucket": bucket }))
                .await
                .done()["status"],
            200
        );
        assert_eq!(
            call(
                &session,
                "api__put",
                json!({ "Bucket": bucket, "Key": name, "body": "hello" })
            )
            .await
            .done()["status"],
            200
        );
        assert_eq!(
            call(
                &session,
                "api__get",
                json!({ "Bucket": bucket, "Key": name })
            )
            .await
            .done()["body"],
            "hello"
        );
        assert_has(
            &call(
                &session,
                "api__list",
                json!({ "Bucket": bucket, "prefix": "2026/a r" }),
            )
            .await
            .done()["body"],
            &[name],
        );
        let refused = call(
            &signed("another-secret"),
            "api__get",
            json!({ "Bucket": bucket, "Key": name }),
        )
        .await
        .done();
        assert_has(refused, &["SignatureDoesNotMatch"]);
    }
}
