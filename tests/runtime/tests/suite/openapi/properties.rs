//! Whatever a model passes, a request stays on its template.

use toolwire_testing::random::{cases, hostile_text, hostile_value, pick};

use crate::prelude::*;

const PATH_STYLES: [&str; 3] = ["simple", "label", "matrix"];
const QUERY_STYLES: [&str; 4] = ["form", "spaceDelimited", "pipeDelimited", "deepObject"];
const BODIES: [&str; 4] = [
    "application/json",
    "application/x-www-form-urlencoded",
    "multipart/form-data",
    "text/plain",
];

fn operation(index: usize) -> (String, Value) {
    let explode = index.is_multiple_of(2);
    let parameter = |name, place, style| json!({ "name": name, "in": place, "style": style, "explode": explode });
    let mut query = parameter("q", "query", QUERY_STYLES[index / 2 % 4]);
    query["allowReserved"] = (index % 5 < 2).into();
    let parameters = [
        parameter("a", "path", PATH_STYLES[index % 3]),
        parameter("b", "path", "simple"),
        parameter("c", "path", PATH_STYLES[index / 3 % 3]),
        parameter("tenant", "query", "form"),
        query,
        parameter("h", "header", "simple"),
        parameter("k", "cookie", ["form", "cookie"][index / 4 % 2]),
    ];
    let body = json!({ "content": { BODIES[index / 6 % 4]: {} } });
    let operation = json!({ "operationId": format!("op{index}"), "parameters": parameters, "requestBody": body });
    (
        format!("/{index}/{{a}}/middle/{{b}}{{c}}/end"),
        json!({ "post": operation }),
    )
}

#[tokio::test]
async fn no_input_moves_a_request_off_its_path_or_origin_or_adds_to_what_the_app_set() {
    const OPERATIONS: usize = 72;
    let server = Mock::ok().await;
    let connection = api(&server, (0..OPERATIONS).map(operation).collect())
        .base_url(format!("{}/base", server.url));
    let session = session(connection.provide("tenant", "ours"));

    let mut sent = 0;
    for mut case in cases(3000) {
        let (rng, mut input) = (&mut case.rng, json!({}));
        for name in ["a", "b", "c"] {
            input[name] = if rng.bool() {
                "x".into()
            } else {
                hostile_value(rng, 2)
            };
        }
        let name = *pick(rng, &["q", "q", "h", "k", "body"]);
        input[name] = match rng.u8(..8) {
            0 => json!({ format!("tenant{}", hostile_text(rng)): "theirs" }),
            1 => json!(format!("{}tenant=theirs", hostile_text(rng))),
            _ => hostile_value(rng, 2),
        };
        let index = rng.usize(..OPERATIONS);
        let outcome = call(&session, &format!("api__op{index}"), input.clone()).await;
        let Some(seen) = server.take().pop() else {
            assert_eq!(outcome.failed().kind(), ErrorKind::InvalidInput, "{input}");
            continue;
        };
        sent += 1;

        // A server that resolves dots, even after decoding, has to arrive at the same place.
        let segments: Vec<&str> = seen.path().split('/').collect();
        assert!(
            matches!(segments[..], ["", "base", own, a, "middle", bc, "end"] if own == index.to_string() && !a.is_empty() && !bc.is_empty()),
            "{input}: {seen:?}"
        );
        let decoded = seen
            .path()
            .to_lowercase()
            .replace("%2e", ".")
            .replace("%2f", "/")
            .replace("%5c", "/");
        assert!(
            !decoded
                .split('/')
                .any(|segment| segment == "." || segment == ".."),
            "{input}: {seen:?}"
        );

        let tenants: Vec<_> = url::form_urlencoded::parse(seen.query().as_bytes())
            .filter(|(name, _)| name == "tenant")
            .collect();
        assert_eq!(tenants, [("tenant".into(), "ours".into())], "{input}");
        let known = [
            "host",
            "accept",
            "accept-encoding",
            "user-agent",
            "content-type",
            "content-length",
            "cookie",
            "h",
        ];
        assert!(
            seen.headers
                .keys()
                .all(|name| known.contains(&name.as_str())),
            "{input}: {seen:?}"
        );
    }
    assert!(sent > 500, "only {sent} inputs were sent");
}
