//! What holds for every walk through a list.

use toolwire::{ModelOutput, RunError, Session};
use toolwire_runtime_tests::connections::{self, awkward};

use crate::prelude::*;

fn things(server: &Mock) -> Connection {
    let parameters = ["org", "cursor"]
        .map(|name| json!({ "name": name, "in": "query", "schema": { "type": "string", "maxLength": 3 } }));
    let operation = |id| json!({ "operationId": id, "parameters": parameters });
    api(
        server,
        json!({ "/things": { "get": operation("list"), "post": operation("create") } }),
    )
}

/// A list without an end, with one item a page. `next` writes where the page after that index is.
async fn endless(next: impl Fn(usize) -> Value + Send + Sync + 'static) -> Mock {
    Mock::start(move |seen| {
        mock::json(
            200,
            json!({ "data": [{ "id": seen.index, "pin": 1 }], "next": next(seen.index) }),
        )
    })
    .await
}

fn limited(connection: Connection, change: fn(&mut Limits)) -> Session {
    session_of(with(connection).limits(limits(change)))
}

async fn all(session: &Session, input: Value) -> Outcome {
    call(
        session,
        "connection_call",
        json!({ "name": "api__list", "input": input, "all": true }),
    )
    .await
}

fn queries(server: &Mock) -> Vec<String> {
    server
        .seen()
        .iter()
        .map(|seen| seen.query().to_owned())
        .collect()
}

#[tokio::test]
async fn a_cap_ends_the_walk_and_says_how_to_go_on() {
    let caps: [fn(&mut Limits); 3] = [
        |it| it.pages = 2,
        |it| it.items = 2,
        |it| it.list_bytes = 60,
    ];
    // The second cursor breaks the schema, and the third is no input at all.
    let ways: [fn(usize) -> Value; 3] = [
        |at| format!("c{at}").into(),
        |at| format!("long{at}").into(),
        |at| format!("?at={at}").into(),
    ];
    for (cap, next) in caps.into_iter().zip(ways) {
        let server = endless(next).await;
        let session = limited(things(&server), cap);
        let first = all(&session, json!({ "org": "a" })).await.done();
        assert_has(
            &first["more"]["note"],
            &["only the first 2 items", "More may remain"],
        );
        let second = all(&session, first["more"]["input"].clone()).await.done();
        assert_eq!(
            (&first["body"][1]["id"], &second["body"][0]["id"]),
            (&json!(1), &json!(2))
        );
        assert_has(
            &queries(&server)[2],
            &["org=a", next(1).as_str().unwrap().trim_start_matches('?')],
        );
    }
    let session = session(things(&Mock::ok().await));
    assert_has(
        all(&session, json!({ "_page": "abc" })).await.failed(),
        &["`_page` is unknown"],
    );
}

#[tokio::test]
async fn a_link_cannot_change_the_origin_the_operation_or_a_provided_argument() {
    let elsewhere = Mock::ok().await;
    for link in [
        format!("{}/things?cursor=1", elsewhere.url),
        "/admin?cursor=1".to_owned(),
    ] {
        let server = endless(move |_| link.as_str().into()).await;
        let result = all(&session(things(&server)), json!({})).await.done();
        assert_has(
            &result["more"]["note"],
            &["More may remain", "another origin or operation"],
        );
        assert_eq!((server.count(), elsewhere.count()), (1, 0));
    }
    let server = endless(|at| format!("/things?cursor={at};org=c&org=b&ORG[]=b").into()).await;
    let session = limited(
        things(&server)
            .provide("org", "a")
            .auth(Auth::token("s3cr3t")),
        |it| it.pages = 2,
    );
    all(&session, json!({})).await.done();
    assert_eq!(
        (&queries(&server)[1], server.last().bearer()),
        (&"org=a&cursor=0%3Borg=c".to_owned(), "s3cr3t")
    );
}

#[tokio::test]
async fn a_repeated_page_ends_the_walk_and_a_repeated_cursor_does_not() {
    // A token that stays the same is no end while new items come.
    let server = endless(|_| "same".into()).await;
    let result = all(&limited(things(&server), |it| it.pages = 5), json!({}))
        .await
        .done();
    assert_eq!(result["body"].as_array().unwrap().len(), 5);
    assert_has(&result["more"], &["stops at 5 pages"]);
    let server = Mock::start(|_| mock::json(200, json!({ "data": [1, 2], "next": "same" }))).await;
    let result = all(&session(things(&server)), json!({})).await.done();
    assert_eq!((&result["body"], server.count()), (&json!([1, 2, 1, 2]), 3));
    assert_has(&result["more"], &["the same page again"]);
}

#[tokio::test]
async fn a_failing_page_is_an_error_that_keeps_what_was_read() {
    let failures: [fn() -> mock::Response; 4] = [
        || mock::json(500, json!({})),
        || mock::json(200, json!({ "ok": false, "error": "ratelimited" })),
        || mock::reply(200, &[("content-type", "text/html")], "<p>Down</p>"),
        || mock::reply(200, &[], mock::stalled("{")),
    ];
    for failure in failures {
        let first = || mock::json(200, json!({ "data": ["s3cr3t"], "next": "c" }));
        let server =
            Mock::start(move |seen| if seen.index == 0 { first() } else { failure() }).await;
        let connection = things(&server)
            .auth(Auth::token("s3cr3t"))
            .timeout(Duration::from_secs(2));
        let shown = all(&session(connection), json!({})).await.to_model();
        assert_has(&shown["error"], &["not whole", "page 2 failed"]);
        assert_eq!(
            (
                &shown["partial"]["body"],
                &shown["partial"]["more"]["input"]
            ),
            (&json!(["[redacted]"]), &json!({ "cursor": "c" }))
        );
    }
}

#[tokio::test]
async fn one_approval_covers_the_walk_and_a_write_is_never_walked() {
    let server = endless(|at| {
        if at < 2 {
            format!("c{at}").into()
        } else {
            Value::Null
        }
    })
    .await;
    let session = session(things(&server).approval(Approval::always()));
    let pause = all(&session, json!({})).await.paused();
    assert!(pause.all && pause.prompt.contains("every page"));
    assert_eq!(
        session
            .answer(&pause.id, Answer::Approve)
            .await
            .unwrap()
            .done()["body"]
            .as_array()
            .unwrap()
            .len(),
        3
    );

    assert_has(
        session
            .call(ToolCall::new("api__create", json!({})).all_pages())
            .await
            .failed(),
        &["was not called"],
    );
    assert_eq!(server.count(), 3);
    let found = session.search("api__", 2).await.unwrap().results;
    assert_eq!(
        found
            .iter()
            .map(|each| each.signature.ends_with("/* pages */"))
            .collect::<Vec<_>>(),
        [false, true]
    );
}

#[tokio::test]
async fn the_apps_shaping_sees_the_form_of_a_page_and_cannot_hide_that_more_remain() {
    let server = endless(|at| format!("c{at}").into()).await;
    let without_pins = |context: Context| {
        let ids: Value = context.output()["body"]["data"]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["id"].clone())
            .collect();
        ModelOutput::from(json!({ "body": { "data": ids } }))
    };
    let result = all(
        &limited(things(&server).to_model_output(without_pins), |it| {
            it.pages = 2
        }),
        json!({}),
    )
    .await
    .done();
    assert_eq!(
        (&result["body"], result["more"].is_object()),
        (&json!([0, 1]), true)
    );
}

async fn library(pages: Value) -> (Mock, Session) {
    let server = Mock::start(move |seen| match pages.get(seen.index) {
        Some(page) => mock::reply(
            200,
            &[("link", &format!("<?page={}>; rel=next", seen.index))],
            page.to_string(),
        ),
        None => mock::json(502, json!({})),
    })
    .await;
    let moved = |connection: Connection| connection.base_url(&server.url);
    let session = session_of(connections::registry().configure("awkward", moved));
    (server, session)
}

#[tokio::test]
async fn typed_streams_read_a_page_only_when_it_is_needed_and_end_with_their_error() {
    let book = |id: i64| json!({ "id": id, "title": "Owls", "subtitle": null });
    let (server, session) = library(json!([[book(1), book(2)], null, [book(3)]])).await;
    let mut books = session.items(awkward::ListBooks::default());
    for (id, requests) in [(1, 1), (2, 1), (3, 3)] {
        assert_eq!(
            (books.next().await.unwrap().unwrap().id, server.count()),
            (id, requests)
        );
    }
    assert!(
        matches!(books.next().await, Some(Err(RunError::Status(response))) if response.status == 502)
    );
    assert!(books.next().await.is_none());

    let (_server, session) = library(json!([null, [{ "id": "one" }]])).await;
    let mut pages = session.pages(awkward::ListBooks::default());
    assert_eq!(pages.next().await.unwrap().unwrap().body, []);
    assert_has(
        pages.next().await.unwrap().unwrap_err(),
        &["at `body/0/id`, and got \"one\""],
    );
}

/// Answers with these pages in turn.
async fn serving(status: u16, pages: Value) -> Mock {
    Mock::start(move |seen| mock::json(status, pages[seen.index].clone())).await
}

/// `list`, whose only input is an offset of at most 1.
fn counted(server: &Mock) -> Connection {
    let offset =
        json!({ "name": "offset", "in": "query", "schema": { "type": "integer", "maximum": 1 } });
    api(
        server,
        json!({ "/things": { "get": { "operationId": "list", "parameters": [offset] } } }),
    )
}

/// `list`, a POST with these responses, an offset in its body, and an idempotency key.
fn posted(server: &Mock, responses: Value) -> Connection {
    let body = json!({ "content": { "application/json": { "schema": { "properties": { "offset": {} } } } } });
    let key = json!([{ "name": "Idempotency-Key", "in": "header" }]);
    let post = json!({ "operationId": "list", "parameters": key, "requestBody": body, "responses": responses });
    api(server, json!({ "/things": { "post": post } }))
}

#[tokio::test]
async fn a_post_that_makes_something_is_sent_once_whatever_its_name() {
    let server = serving(201, json!([{ "data": [1, 2] }])).await;
    let declared = session(posted(&server, json!({ "201": {} })));
    assert_has(
        all(&declared, json!({ "body": {} })).await.failed(),
        &["was not called"],
    );
    let result = all(&session(posted(&server, json!({}))), json!({ "body": {} }))
        .await
        .done();
    assert_has(&result["more"]["note"], &["has made something"]);
    assert_eq!(server.count(), 1);
}

#[tokio::test]
async fn each_page_has_its_own_idempotency_key() {
    let server = Mock::start(|seen| mock::json(200, json!({ "data": [seen.index] }))).await;
    let session = limited(
        posted(&server, json!({})).idempotency_key("Request-Key"),
        |it| it.pages = 2,
    );
    let first = all(&session, json!({ "body": {} })).await.done();
    all(&session, first["more"]["input"].clone()).await.done();
    for header in ["idempotency-key", "request-key"] {
        let keys: std::collections::HashSet<_> = server
            .seen()
            .iter()
            .map(|seen| seen.header(header).to_owned())
            .collect();
        assert_eq!(keys.len(), 4, "{header}");
    }
}

#[tokio::test]
async fn a_page_that_leaves_out_its_list_ends_it_unless_it_reports_something_new() {
    let first = json!({ "code": 0, "message": "ok", "data": [1], "next": "c", "has_more": true });
    for (second, fails) in [
        (json!({}), false),
        (json!({ "code": 0, "message": "ok" }), false),
        (json!({ "code": 4029 }), true),
        (json!({ "message": "quota exceeded" }), true),
    ] {
        let outcome = all(
            &session(things(&serving(200, json!([first, second])).await)),
            json!({}),
        )
        .await;
        assert_eq!(matches!(outcome, Outcome::Failed(_)), fails, "{second}");
    }
}

#[tokio::test]
async fn a_handle_goes_on_counting() {
    let server = Mock::start(|seen| mock::json(200, json!({ "data": [seen.index] }))).await;
    let session = limited(counted(&server), |it| it.pages = 2);
    let input = all(&session, json!({})).await.done()["more"]["input"].take();
    assert!(input["_page"].is_string());
    assert_eq!(all(&session, input).await.done()["body"], json!([2, 3]));
    assert_eq!(queries(&server), ["", "offset=1", "offset=2", "offset=3"]);
}

#[tokio::test]
async fn items_that_share_an_id_are_not_dropped_in_silence() {
    let day = |id: &str, day: u8| json!({ "id": id, "day": day });
    let server = serving(200, json!([[day("a", 1), day("a", 2)], [day("a", 3)]])).await;
    let result = all(&session(counted(&server)), json!({})).await.done();
    assert_eq!(
        (&result["body"][2], result.get("more")),
        (&day("a", 3), None)
    );

    let server = serving(
        200,
        json!([[day("a", 1), day("b", 1)], [day("a", 2), day("b", 2)]]),
    )
    .await;
    assert_has(
        &all(&session(counted(&server)), json!({})).await.done()["more"]["note"],
        &["ids of earlier items"],
    );
}

#[tokio::test]
async fn lists_beside_the_items_are_joined_at_any_depth_and_a_cursor_may_be_negative() {
    let page = |n: u8, next: Value| json!({ "data": [n], "includes": { "users": [n] }, "meta": { "sort": [n], "next": next } });
    let pages = json!([page(1, "-88".into()), page(2, "-9".into()), { "data": [3] }]);
    let result = all(&session(things(&serving(200, pages).await)), json!({}))
        .await
        .done();
    assert_eq!(
        (&result["body"], &result["rest"]),
        (
            &json!([1, 2, 3]),
            &json!({ "includes": { "users": [1, 2] } })
        )
    );
}
