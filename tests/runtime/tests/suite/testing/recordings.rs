//! Recording real exchanges, and replaying them.

use std::path::Path;

use toolwire::testing::Fakes;
use toolwire::{Document, Session};

use crate::prelude::*;

const TOKEN: &str = "the-real-token-0123456789";
const SECRETS: [&str; 6] = [
    TOKEN,
    "a-new-key-012345",
    "hunter2",
    "signed-0123456789",
    "a-cookie",
    "127.0.0.1",
];

fn respond(seen: &Seen) -> mock::Response {
    let (origin, id) = (
        format!("http://{}", seen.header("host")),
        format!("{:?}", std::time::Instant::now()),
    );
    let json = |headers: &[(&str, &str)], body: Value| {
        let usual = [
            ("content-type", "application/json"),
            ("set-cookie", "s=a-cookie"),
            ("x-request-id", &id),
        ];
        reply(200, &[&usual, headers].concat(), body.to_string())
    };
    match (seen.method.as_str(), seen.path()) {
        ("GET", "/notes") if seen.query().contains("page=2") => json(&[], json!([{ "id": 2 }])),
        ("GET", "/notes") => json(
            &[("link", &format!("<{origin}/notes?page=2>; rel=\"next\""))],
            json!([{ "id": 1 }]),
        ),
        ("POST", _) => {
            let url = "https://files.example.com/a?X-Amz-Signature=signed-0123456789";
            json(
                &[],
                json!({ "api_key": "a-new-key-012345", "said": format!("use a-new-key-012345, not {TOKEN}"), "url": url }),
            )
        }
        _ => reply(
            200,
            &[("content-type", "image/png")],
            [&[255, 0], TOKEN.as_bytes()].concat(),
        ),
    }
}

fn session(fakes: &Fakes, api: &str, mcp: &str, token: Auth) -> Session {
    let key = json!({ "name": "Idempotency-Key", "in": "header", "schema": { "type": "string" } });
    let add = json!({ "operationId": "add", "parameters": [key], "requestBody": { "content": { "application/json": {} } } });
    let paths = json!({ "/notes": { "get": { "operationId": "list" }, "post": add }, "/logo": { "get": { "operationId": "logo" } } });
    let schemes =
        json!({ "securitySchemes": { "key": { "type": "apiKey", "in": "query", "name": "key" } } });
    let document = json!({ "openapi": "3.1.0", "paths": paths, "components": schemes, "security": [{ "key": [] }] });
    let notes = Connection::openapi(Document::value(document))
        .description("Notes.")
        .base_url(api)
        .auth(token);
    session_of(
        with(notes)
            .connection(
                "mcp",
                Connection::mcp(format!("{mcp}/mcp")).description("A server."),
            )
            .fakes(fakes),
    )
}

async fn add(session: &Session, text: &str) -> Outcome {
    call(
        session,
        "api__add",
        json!({ "body": { "text": text, "password": "hunter2" } }),
    )
    .await
}

async fn story(session: &Session) -> Vec<Value> {
    let all = session
        .call(ToolCall::new("api__list", json!({})).all_pages())
        .await
        .done()["body"]
        .take();
    let logo = call(session, "api__logo", json!({})).await.done()["body"].take();
    let echoed = call(session, "mcp__echo", json!({ "text": "hi" }))
        .await
        .done();
    vec![
        all,
        logo,
        echoed,
        add(session, "a").await.done()["status"].take(),
    ]
}

async fn record(path: &Path) -> Vec<Value> {
    let (api, mcp, fakes) = (
        Mock::start(respond).await,
        Mock::start(toolwire_testing::mcp::usual).await,
        Fakes::record(),
    );
    let results = story(&session(&fakes, &api.url, &mcp.url, Auth::token(TOKEN))).await;
    fakes.save(path).unwrap();
    results
}

fn replaying(path: &Path) -> Session {
    session(
        &Fakes::replay(path).unwrap(),
        "https://api.example.com",
        "https://mcp.example.com",
        Auth::env("UNSET_TOKEN"),
    )
}

#[tokio::test]
async fn a_recording_is_stable_holds_no_secret_and_replays_offline() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = ["new/first.json", "second.json"].map(|name| folder.path().join(name));
    let (results, _) = (record(&first).await, record(&second).await);
    let text = std::fs::read_to_string(&first).unwrap();
    assert_eq!(text, std::fs::read_to_string(&second).unwrap());
    assert!(
        SECRETS.iter().all(|secret| !text.contains(secret)),
        "{text}"
    );
    assert_eq!(results[0], json!([{ "id": 1 }, { "id": 2 }]));

    // As git on Windows would check it out.
    std::fs::write(&first, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    let session = replaying(&first);
    assert_eq!(story(&session).await, results);
    call(&session, "api__logo", json!({})).await.done();
    assert_has(
        add(&session, "a").await.failed().to_string(),
        &["more often than it was recorded"],
    );
    let unknown = add(&session, "b").await.failed();
    assert_has(
        unknown.to_string(),
        &[
            "was not recorded",
            r#"`input.body.text` is "b", and was "a""#,
        ],
    );
    assert!(!unknown.may_have_run());
}

#[tokio::test]
async fn format_1_replays_and_a_newer_one_is_refused() {
    let results = story(&replaying(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/recording-1.json"),
    ))
    .await;
    assert_eq!(
        (&results[0], &results[2]),
        (&json!([{ "id": 1 }, { "id": 2 }]), &json!({ "text": "hi" }))
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, words) in [
        (r#"{"version":2}"#, "upgrade toolwire"),
        ("[]", "no recording"),
        ("{", "line 1"),
    ] {
        std::fs::write(&file, text).unwrap();
        assert_has(Fakes::replay(&file).unwrap_err().to_string(), &[words]);
    }
}

#[tokio::test]
async fn a_request_that_holds_a_secret_from_a_response_replays() {
    let server = Mock::start(|_| mock::json(200, json!({ "token": "tok_12345678" }))).await;
    let id = json!([{ "name": "id", "in": "path" }]);
    let connection = api(
        &server,
        json!({ "/tokens/{id}": { "get": { "operationId": "get", "parameters": id } } }),
    );
    let story = async |fakes: &Fakes| {
        let session = session_of(with(connection.clone()).fakes(fakes));
        let first = call(&session, "api__get", json!({ "id": "tok_12345678" }))
            .await
            .done();
        call(
            &session,
            "api__get",
            json!({ "id": first["body"]["token"] }),
        )
        .await
        .done();
    };
    let (file, fakes) = (tempfile::NamedTempFile::new().unwrap(), Fakes::record());
    story(&fakes).await;
    fakes.save(&file).unwrap();
    story(&Fakes::replay(&file).unwrap()).await;
    assert!(server.count() == 2 && !std::fs::read_to_string(&file).unwrap().contains("tok_"));
}
