//! What a model may pass, and what the app fills in for it.

use toolwire::Undeclared;

use crate::prelude::*;

fn books(server: &Mock) -> Connection {
    let body = json!({
        "type": "object",
        "required": ["title", "customer"],
        "properties": {
            "id": { "type": "integer", "readOnly": true },
            "title": { "type": "string", "minLength": 1 },
            "customer": { "type": "string" },
            "tags": { "type": "array", "items": { "type": "string" } },
            "price": { "type": "number", "multipleOf": 0.01, "default": 5 },
        },
    });
    let parameters = json!([
        { "name": "org", "in": "path", "description": "Owning organisation", "schema": { "type": "string" } },
        { "name": "limit", "in": "query", "schema": { "type": "integer", "default": 10 } },
        { "name": "filter", "in": "query", "schema": { "type": "object" } },
        { "name": "X-Key", "in": "header", "schema": { "type": "string" } },
        { "name": "Authorization", "in": "header", "schema": { "type": "string" } },
    ]);
    let content = json!({ "content": { "application/json": { "schema": body } } });
    let add = json!({ "operationId": "add", "parameters": parameters, "requestBody": content });
    api(
        server,
        json!({ "/orgs/{org}/books": { "post": add }, "/health": { "get": { "operationId": "health" } } }),
    )
}

#[tokio::test]
async fn invalid_input_lists_each_problem_and_the_signature_before_any_approval() {
    let server = Mock::ok().await;
    let session = session(books(&server).approval(Approval::always()));
    let error = call(
        &session,
        "api__add",
        json!({ "limt": 1, "price": 1, "body": { "title": "", "tags": [{}] } }),
    )
    .await
    .failed();

    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    let problems = [
        "`org` is required",
        "did you mean `limit`?",
        "`body.title`",
        "`body.tags[0]`",
        "`body.customer` is",
    ];
    assert_has(&error, &problems);
    assert_has(
        &error,
        &[
            "did you mean `body.price`?",
            "Signature: api__add(input: { org: string",
        ],
    );
    assert_eq!(
        (server.count(), session.pauses().await.unwrap().len()),
        (0, 0)
    );
}

#[tokio::test]
async fn a_null_parameter_is_absent_json_text_is_decoded_and_defaults_stay_home() {
    let server = Mock::ok().await;
    let input = json!({ "org": "a", "limit": null, "body": r#"{"title":"[1]","customer":"c","price":19.99}"# });
    call(&session(books(&server)), "api__add", input)
        .await
        .done();
    assert_eq!(server.last().target, "/orgs/a/books");
    assert_eq!(
        server.last().text(),
        r#"{"customer":"c","price":19.99,"title":"[1]"}"#
    );
}

#[tokio::test]
async fn a_nullable_reference_takes_null_and_is_still_checked() {
    let server = Mock::ok().await;
    let owner = json!({ "nullable": true, "allOf": [{ "$ref": "#/components/schemas/Id" }] });
    let content = json!({ "application/json": { "schema": { "properties": { "owner": owner } } } });
    let paths =
        json!({ "/a": { "put": { "operationId": "set", "requestBody": { "content": content } } } });
    let components = json!({ "schemas": { "Id": { "type": "integer" } } });
    let session = session(document(
        &server,
        json!({ "openapi": "3.0.3", "paths": paths, "components": components }),
    ));

    call(&session, "api__set", json!({ "body": { "owner": null } }))
        .await
        .done();
    assert_eq!(server.last().text(), r#"{"owner":null}"#);
    assert_has(
        call(&session, "api__set", json!({ "body": { "owner": "me" } }))
            .await
            .failed(),
        &["`body.owner`"],
    );
}

#[tokio::test]
async fn what_the_app_fills_is_hidden_and_always_wins() {
    let server = Mock::ok().await;
    let call_id = |context: Context| context.call_id().to_owned();
    let session = session(
        books(&server)
            .provide("org", "acme")
            .provide("body.customer", call_id)
            .header("x-key", "app"),
    );

    let shown = json!([
        session.tools(&["*"]).await.unwrap(),
        session.search("api__add", 5).await.unwrap()
    ])
    .to_string();
    for hidden in [
        "\"org\"",
        "org:",
        "Owning",
        "customer",
        "X-Key",
        "Authorization",
        "\"id\"",
    ] {
        assert!(!shown.contains(hidden), "{hidden} shows in {shown}");
    }

    let input =
        json!({ "org": 7, "X-Key": "model", "body": { "title": "t", "customer": "other" } });
    session
        .call(ToolCall::new("api__add", input).with_id("call-1"))
        .await
        .done();
    assert_eq!(
        (server.last().path(), server.last().header("x-key")),
        ("/orgs/acme/books", "app")
    );
    assert_eq!(
        server.last().json(),
        json!({ "customer": "call-1", "title": "t" })
    );
}

#[tokio::test]
async fn an_input_cannot_put_the_apps_names_on_the_wire_again() {
    let server = Mock::ok().await;
    let connection = books(&server)
        .provide("limit", 1)
        .provide("body.customer", "c");
    let session = session(connection.auth(Auth::token("secret").in_query("key")));
    for input in [
        json!({ "org": "a", "filter": { "limit": 100 } }),
        json!({ "org": "a", "filter": { "Key": "mine" } }),
        json!({ "org": "a", "body": { "title": "t", "Customer": "other" } }),
    ] {
        assert_has(
            call(&session, "api__add", input).await.failed(),
            &["cannot be set"],
        );
    }
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn a_provided_argument_that_confines_nothing_is_refused() {
    let server = Mock::ok().await;
    let strict = session(
        books(&server)
            .provide("org", "a")
            .undeclared_arguments(Undeclared::Error),
    );
    assert_has(
        call(&strict, "api__health", json!({})).await.failed(),
        &["lacks an argument"],
    );

    let empty = session(books(&server).provide("limit", |_: Context| None::<i64>));
    assert_has(
        call(&empty, "api__add", json!({ "org": "a" }))
            .await
            .failed(),
        &["has no value"],
    );
    assert_has(
        with(books(&server).provide("orgs", "a"))
            .build()
            .unwrap_err(),
        &["matches no input", "`org`?"],
    );
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn input_past_a_limit_is_refused() {
    let server = Mock::ok().await;
    let small = limits(|limits| limits.input_bytes = 1000);
    let session = session_of(with(books(&server)).limits(small));
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    for (input, limit) in [
        (json!({ "org": "a".repeat(1000) }), "1000 bytes"),
        (json!({ "org": deep }), "128 levels"),
    ] {
        let error = call(&session, "api__add", input).await.failed();
        assert_eq!(error.kind(), ErrorKind::TooLarge);
        assert_has(error, &[limit]);
    }
}

#[tokio::test]
async fn names_that_would_collide_or_overflow_each_call_their_own_path() {
    let server = Mock::ok().await;
    let long = "list_all_overdue_interlibrary_loans_for_the_selected_branch_grouped_by";
    let ids = [
        format!("{long}_day"),
        format!("{long}_week"),
        "stock.count".into(),
        "stock/count".into(),
    ];
    let paths = ids
        .iter()
        .enumerate()
        .map(|(at, id)| (format!("/{at}"), json!({ "get": { "operationId": id } })));
    let session = session(api(&server, paths.collect()));

    let tools = session.tools(&["*"]).await.unwrap();
    assert_eq!(tools.len(), 4);
    for tool in tools {
        assert!(tool.name.len() <= 64);
        call(&session, &tool.name, json!({})).await.done();
        assert_eq!(
            Some(format!("GET {}", server.last().target)),
            tool.operation
        );
    }
}
