//! Made-up replies, contexts and the clock.

use toolwire::testing::{Fakes, Reply, advance_clock};
use toolwire::{Decision, Document, RunError, input};
use toolwire_runtime_tests::connections::{awkward, bare, pinned};

use super::agent;
use crate::prelude::*;

#[tokio::test]
async fn each_kind_of_reply_decodes_with_no_server_and_no_credential() {
    let (fakes, get) = (Fakes::new(), awkward::BooksGet::new);
    let session = agent(&fakes);
    let book = session.run(get(1)).await.unwrap().body;
    assert!(book.sequel.is_some() && !book.title.is_empty());
    assert_eq!(
        session
            .run(input!(awkward::AddShelf { r#ref: "a", body: { name: "b" } }))
            .await
            .unwrap()
            .status,
        201
    );
    assert_eq!(
        session
            .run(input!(awkward::Lookup { body: {} }))
            .await
            .unwrap()
            .status,
        204
    );
    assert!(
        !session
            .run(awkward::String {})
            .await
            .unwrap()
            .body
            .is_empty()
    );
    let cover = session
        .run(input!(awkward::UploadCover { body: { file: toolwire::File::new("x") } }))
        .await
        .unwrap();
    assert_eq!(cover.body.content_type.as_deref(), Some("image/png"));
    session.run(awkward::Renamed {}).await.unwrap();
    session.run(awkward::Export {}).await.unwrap();
    session
        .run(input!(pinned::ShapesArea { size: { width: 2, height: 3 } }))
        .await
        .unwrap();

    let (first, last) = (fakes.requests().remove(0), fakes.requests().pop().unwrap());
    assert_eq!(
        (first.method.as_str(), first.url.as_str()),
        ("GET", "https://api.example.com/orgs/chat-books_get/books/1")
    );
    let headers =
        ["authorization", "x-key", "x-tenant"].map(|name| first.headers[name].to_str().unwrap());
    assert_eq!(headers, ["Bearer [redacted]", "[redacted]", "acme"]);
    assert_eq!(
        (last.tool.as_str(), &last.input["team"]),
        ("pinned__shapes_area", &json!("blue"))
    );

    assert_eq!(agent(&Fakes::new()).run(get(1)).await.unwrap().body, book);
    assert_ne!(session.run(get(2)).await.unwrap().body, book);
    assert_ne!(
        agent(&Fakes::new().seed(1)).run(get(1)).await.unwrap().body,
        book
    );
    assert_eq!(
        call(&session, "awkward__books_get", json!({}))
            .await
            .failed()
            .kind(),
        ErrorKind::InvalidInput
    );
}

#[tokio::test]
async fn a_list_ends_however_it_pages() {
    let (text, items) = (
        json!({ "type": "string", "minLength": 1 }),
        json!({ "type": "array", "items": { "properties": { "id": { "type": "integer" } } } }),
    );
    let meta = json!({ "required": ["next_cursor"], "properties": { "next_cursor": text } });
    for (input, members) in [
        ("page", json!({ "total_count": { "type": "integer" } })),
        (
            "starting_after",
            json!({ "has_more": { "type": "boolean", "example": true } }),
        ),
        ("cursor", json!({ "response_metadata": meta })),
        ("cursor", json!({ "next_cursor": text })),
        (
            "page",
            json!({ "next": { "type": ["string", "null"], "format": "uri" } }),
        ),
    ] {
        let mut schema = json!({ "required": ["data"], "properties": members });
        schema["properties"]["data"] = items.clone();
        if members.get("response_metadata").is_none() {
            schema["required"] = schema["properties"]
                .as_object()
                .unwrap()
                .keys()
                .cloned()
                .collect();
        }
        let kind = if input == "page" { "integer" } else { "string" };
        let list = json!({
            "operationId": "list", "parameters": [{ "name": input, "in": "query", "schema": { "type": kind } }],
            "responses": { "200": { "content": { "application/json": { "schema": schema } } } },
        });
        let document =
            Document::value(json!({ "openapi": "3.1.0", "paths": { "/things": { "get": list } } }));
        let session = session_of(
            with(Connection::openapi(document).description("Things.")).fakes(&Fakes::new()),
        );
        let all = session
            .call(ToolCall::new("api__list", json!({})).all_pages())
            .await
            .done();
        assert!(
            all["more"].is_null() && all["body"].to_string().matches("id").count() == 2,
            "{members}: {all}"
        );
    }
}

#[tokio::test]
async fn an_mcp_server_without_a_pin_needs_its_tools_and_no_process_is_started() {
    let fakes = Fakes::new();
    let session = session_of(
        with(Connection::command(["no-such-program"]).description("A server.")).fakes(&fakes),
    );
    assert_has(
        call(&session, "api__count", json!({}))
            .await
            .failed()
            .to_string(),
        &["toolwire sync", "Fakes::tools"],
    );
    let output = json!({ "required": ["n"], "properties": { "n": { "const": 4 } } });
    fakes.tools(
        "api",
        json!([{ "name": "count", "inputSchema": {}, "outputSchema": output }]),
    );
    assert_eq!(
        call(&session, "api__count", json!({})).await.done(),
        json!({ "n": 4 })
    );
}

#[tokio::test]
async fn what_a_fake_stores_does_not_count_for_the_real_service() {
    let (server, store) = (
        Mock::ok().await,
        Arc::new(toolwire::store::MemoryStore::default()),
    );
    let builder = || with(notes(&server.url).approval(Approval::always())).store(store.clone());
    let faked = session_of(
        builder()
            .encryption_key(Secret::env("UNSET_KEY"))
            .fakes(&Fakes::new()),
    );
    let (real, call) = (
        session_of(builder()),
        ToolCall::new("api__write", json!({})).with_id("c1"),
    );
    let pause = faked.call(call.clone()).await.paused();
    assert_eq!(
        real.answer(&pause.id, Answer::Approve)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::UnknownPause
    );
    assert_eq!(
        faked
            .inbox(toolwire::InboxQuery::new())
            .await
            .unwrap()
            .pauses,
        std::slice::from_ref(&pause)
    );
    faked
        .answer(&pause.id, Answer::Approve)
        .await
        .unwrap()
        .done();

    let pause = real.call(call).await.paused();
    assert_eq!(
        faked
            .answer(&pause.id, Answer::Deny)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::UnknownPause
    );
    real.answer(&pause.id, Answer::Approve)
        .await
        .unwrap()
        .done();
    assert_eq!(server.count(), 1);
}

#[tokio::test]
async fn signing_out_of_a_fake_revokes_nothing() {
    let portal = Portal::default();
    portal.grant("u1", "a-real-token");
    let (server, faked) = (Mock::ok().await, Fakes::new());
    let builder = || with(notes(&server.url).auth(portal.auth()));
    signing_in(builder().fakes(&faked))
        .1
        .sign_out("api")
        .await
        .unwrap();
    let real = signing_in(builder()).1;
    read(&real).await.done();
    real.sign_out("api").await.unwrap();
    read(&real).await.paused();
}

#[tokio::test]
async fn a_sign_in_is_asked_for_only_with_real_credentials() {
    let portal = Portal::default();
    let session = |fakes: Fakes| {
        signing_in(with(notes("https://api.example.com").auth(portal.auth())).fakes(&fakes)).1
    };
    read(&session(Fakes::new())).await.done();
    assert_eq!(
        read(&session(Fakes::new().real_credentials()))
            .await
            .paused()
            .kind,
        toolwire::PauseKind::SignIn
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_clock_moves_past_an_expiry_for_this_test_alone() {
    let session = session_of(
        with(notes("https://api.example.com").approval(Approval::always())).fakes(&Fakes::new()),
    );
    let pause = write(&session).await.paused();
    advance_clock(6 * 24 * HOUR).await;
    assert_eq!(session.pauses().await.unwrap().len(), 1);
    advance_clock(25 * HOUR).await;

    let elsewhere = session.clone();
    let in_another_test = move || {
        tokio::runtime::Runtime::new()
            .unwrap()
            .block_on(elsewhere.pauses())
            .unwrap()
            .len()
    };
    assert_eq!(std::thread::spawn(in_another_test).join().unwrap(), 1);
    let answer = tokio::spawn(async move { session.answer(&pause.id, Answer::Approve).await });
    assert_has(answer.await.unwrap().unwrap_err().to_string(), &["expired"]);
}

#[tokio::test]
async fn a_function_is_tested_with_a_context_made_by_hand() {
    let builder = Context::builder()
        .session_id("s1")
        .tool("awkward__books_get")
        .tenant("acme")
        .user("u1");
    assert_eq!(
        awkward::file::organisation(builder.clone().build().unwrap())
            .await
            .unwrap(),
        "s1-books_get"
    );
    let policy = |context: Context| match (context.approver(), context.input()["cents"].as_i64()) {
        (Some(approver), Some(..100))
            if Some(approver) != context.user() && context.tenant() == "acme" =>
        {
            Decision::Approve
        }
        _ => Decision::Ask,
    };
    assert!(matches!(
        policy(
            builder
                .approver("boss")
                .input(json!({ "cents": 5 }))
                .build()
                .unwrap()
        ),
        Decision::Approve
    ));
}

#[tokio::test]
async fn one_item_is_read_where_a_document_has_a_list_without_a_type() {
    let fakes = Fakes::new();
    let session = agent(&fakes);
    assert!(
        !session
            .run(bare::GetUser {})
            .await
            .unwrap()
            .body
            .user
            .is_empty(),
        "the example does not decode, and is not used"
    );
    let replies = [
        json!({ "user": { "name": "a" } }),
        json!({ "user": [], "tree": 1 }),
    ];
    fakes.stub("bare__getUser", replies.map(Reply::ok));
    assert_eq!(
        session.run(bare::GetUser {}).await.unwrap().body.user[0].name,
        "a"
    );
    assert!(matches!(
        session.run(bare::GetUser {}).await,
        Err(RunError::Mismatch(_))
    ));

    fakes.stub(
        "awkward__listBooks",
        [Reply::ok(
            json!({ "id": 1, "title": "A", "subtitle": null }),
        )],
    );
    assert!(matches!(
        session.run(awkward::ListBooks::default()).await,
        Err(RunError::Mismatch(_))
    ));
}

#[tokio::test]
async fn a_stub_that_answers_each_page_alike_is_a_whole_list() {
    let fakes = toolwire::testing::Fakes::new();
    let items = json!([{ "id": 1 }, { "id": 2 }]);
    fakes.stub("api__list", [toolwire::testing::Reply::ok(items.clone())]);
    let list = json!({ "operationId": "list", "parameters": [{ "name": "page", "in": "query" }] });
    let connection = api(&Mock::ok().await, json!({ "/things": { "get": list } }));
    let session = session_of(with(connection).fakes(&fakes));
    let result = session
        .call(ToolCall::new("api__list", json!({})).all_pages())
        .await
        .done();
    assert_eq!((&result["body"], result.get("more")), (&items, None));
}
