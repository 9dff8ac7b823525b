//! What real servers and their documents do.

use toolwire::ModelOutput;

use crate::prelude::*;

fn taking(server: &Mock, schema: Value) -> toolwire::Session {
    let body = json!({ "content": { "application/json": { "schema": schema } } });
    session(api(
        server,
        json!({ "/a": { "post": { "operationId": "write", "requestBody": body } } }),
    ))
}

async fn is_sent(session: &toolwire::Session, body: &Value) -> bool {
    matches!(
        call(session, "api__write", json!({ "body": body })).await,
        Outcome::Done(_)
    )
}

#[tokio::test]
async fn a_patch_merges_lists_where_it_can_and_says_so_where_it_cannot() {
    let server = Mock::ok().await;
    let patch = |id: &str, kinds: &[&str]| {
        let content: Value = kinds
            .iter()
            .map(|kind| {
                (
                    format!("application/{kind}-patch+json"),
                    json!({ "schema": { "type": "object" } }),
                )
            })
            .collect();
        json!({ "patch": { "operationId": id, "requestBody": { "content": content } } })
    };
    let session = session(api(
        &server,
        json!({ "/a": patch("built_in", &["json", "merge", "strategic-merge"]), "/b": patch("custom", &["json", "merge"]) }),
    ));
    for (input, kind) in [
        (json!({ "body": { "a": null } }), "strategic-merge"),
        (
            json!({ "body": [{ "op": "remove", "path": "/a" }] }),
            "json",
        ),
        (
            json!({ "body": {}, "Content-Type": "application/merge-patch+json" }),
            "merge",
        ),
    ] {
        call(&session, "api__built_in", input).await.done();
        assert_eq!(
            server.last().header("content-type"),
            format!("application/{kind}-patch+json")
        );
    }
    call(
        &session,
        "api__built_in",
        json!({ "body": {}, "Content-Type": "text/html" }),
    )
    .await
    .failed();
    for (tool, says_so) in [("api__custom", true), ("api__built_in", false)] {
        assert_eq!(
            session.search(tool, 1).await.unwrap().results[0]
                .signature
                .contains("replaced whole"),
            says_so
        );
    }
}

#[tokio::test]
async fn a_read_names_a_root_or_a_folder_and_nothing_else_takes_an_empty_value() {
    let server = Mock::ok().await;
    let paths = json!({
        "/secret/{path}": { "get": { "operationId": "list" }, "delete": { "operationId": "destroy" } },
        "/users/{id}": { "get": { "operationId": "user" } },
        "/files/{path}": { "get": { "operationId": "file" } },
        "/files": { "get": { "operationId": "all_files" } },
    });
    let session = session(api(&server, paths).block(["all_files"]));
    for (path, sent) in [
        ("", "/secret/"),
        ("/", "/secret/"),
        ("team/", "/secret/team/"),
        ("key", "/secret/key"),
    ] {
        call(&session, "api__list", json!({ "path": path }))
            .await
            .done();
        assert_eq!(server.take()[0].path(), sent);
    }
    for (tool, input) in [
        ("destroy", json!({ "path": "" })),
        ("user", json!({ "id": "" })),
        ("file", json!({ "path": "" })),
        ("list", json!({ "path": "../" })),
    ] {
        assert_eq!(
            call(&session, &format!("api__{tool}"), input)
                .await
                .failed()
                .kind(),
            ErrorKind::InvalidInput
        );
    }
}

#[tokio::test]
async fn a_null_that_a_server_gave_is_sent_back_unless_the_member_is_required() {
    let server = Mock::ok().await;
    let item = json!({ "type": "object", "required": ["id"], "properties": { "id": { "type": "string" }, "seen": { "type": "string" } } });
    let session = taking(&server, json!({ "type": "array", "items": item }));
    let body = json!([{ "id": "a", "seen": null }]);
    assert!(is_sent(&session, &body).await && server.last().json() == body);
    assert!(!is_sent(&session, &json!([{ "id": null }])).await);
}

#[tokio::test]
async fn a_format_is_checked_unless_its_own_example_breaks_it() {
    let server = Mock::ok().await;
    let properties = json!({ "due": { "type": "string", "format": "date" }, "id": { "type": "string", "format": "uuid", "example": "me" } });
    let session = taking(&server, json!({ "properties": properties }));
    assert!(is_sent(&session, &json!({ "due": "2026-01-31", "id": "you" })).await);
    assert_has(
        call(
            &session,
            "api__write",
            json!({ "body": { "due": "Friday" } }),
        )
        .await
        .failed(),
        &["`body.due`", "2026-01-31"],
    );
}

#[tokio::test]
async fn what_no_passing_schema_evaluates_is_refused() {
    let server = Mock::ok().await;
    let branch = |kind: &str, member: &str| json!({ "properties": { "kind": { "const": kind }, member: {} } });
    let object = json!({ "anyOf": [branch("cat", "purrs"), branch("dog", "barks")], "unevaluatedProperties": false, "dependencies": { "barks": ["kind"] } });
    let list = json!({ "allOf": [{ "prefixItems": [{ "type": "boolean" }] }], "unevaluatedItems": { "type": "object" } });
    for (schema, body, is_valid) in [
        (&object, json!({ "kind": "cat", "purrs": 1 }), true),
        (&object, json!({ "kind": "cat", "barks": 1 }), false),
        (&object, json!({ "barks": 1 }), false),
        (&list, json!([true, {}]), true),
        (&list, json!([true, true]), false),
    ] {
        assert_eq!(
            is_sent(&taking(&server, schema.clone()), &body).await,
            is_valid,
            "{body}"
        );
    }
}

#[tokio::test]
async fn a_whole_signature_has_a_budget_and_its_parts_can_be_asked_for() {
    let server = Mock::ok().await;
    let mut schemas = json!({});
    for level in 0..40 {
        let mut properties: Value = (0..30)
            .map(|number| {
                (
                    format!("member_{level}_{number}"),
                    json!({ "type": "string" }),
                )
            })
            .collect();
        properties["inner"] =
            json!({ "$ref": format!("#/components/schemas/Level{}", (level + 1) % 40) });
        schemas[format!("Level{level}")] = json!({ "type": "object", "properties": properties });
    }
    let body = json!({ "content": { "application/json": { "schema": { "$ref": "#/components/schemas/Level0" } } } });
    let operation = |id: &str| json!({ "post": { "operationId": id, "summary": "Make a thing", "requestBody": body } });
    let paths = json!({ "/things": operation("make"), "/api/v1/things": operation("make2") });
    let session = session(document(
        &server,
        json!({ "openapi": "3.1.0", "paths": paths, "components": { "schemas": schemas } }),
    ));
    let signature = async |query: &str| {
        session
            .search(query, 5)
            .await
            .unwrap()
            .results
            .remove(0)
            .signature
    };

    let whole = signature("api__make").await;
    assert!(
        whole.len() <= 8_000 && whole.contains("member_0_29") && !whole.contains("member_39_"),
        "{whole}"
    );
    assert_has(signature("api__make Level39").await, &["member_39_29"]);
    assert_has(
        signature("api__make body.inner.inner").await,
        &["member_2_29"],
    );
    assert_eq!(
        session
            .search("make a thing", 5)
            .await
            .unwrap()
            .results
            .len(),
        1
    );
    let error = call(
        &session,
        "api__make",
        json!({ "body": { "inner": { "inner": { "member_2_1": [] } } } }),
    )
    .await
    .failed();
    assert_has(error, &["At `body.inner.inner`", "member_2_29"]);
}

#[tokio::test]
async fn compaction_drops_only_links_into_the_api_that_tell_nothing() {
    let server = Mock::start(|seen| {
        let at = |path: &str| format!("http://{}{path}", seen.header("host"));
        mock::json(200, json!({
            "id": 7, "url": at("/notes/7"), "comments_url": at("/notes/7/comments"), "user_url": at("/users/3"), "user_id": 3,
            "search_url": at("/search{?q}"), "unused": null, "labels_url": at("/notes/7/labels"),
            "hook_url": "https://api.other.example/v1/{event}", "project_url": at("/projects/9"), "parent": { "url": at("/notes/2") },
            "links": [{ "rel": "next", "href": at("/notes/7/rest") }], "selector": {}, "children": [],
        }))
    }).await;
    let body = read(&session(
        notes(&server.url).to_model_output(ModelOutput::compact()),
    ))
    .await
    .done()["body"]
        .take();
    let mut keys: Vec<&String> = body.as_object().unwrap().keys().collect();
    keys.sort();
    assert_eq!(
        keys,
        [
            "children",
            "hook_url",
            "id",
            "links",
            "parent",
            "project_url",
            "selector",
            "user_id"
        ]
    );
    assert!(body["parent"]["url"].is_string() && body["links"][0]["href"].is_string());
}

#[tokio::test]
async fn the_list_is_in_the_member_that_the_path_names_and_in_no_other() {
    let list = json!({ "type": "array", "items": { "type": "object" } });
    let properties = json!({ "raw": list, "history": { "properties": { "events": list } } });
    let content = json!({ "application/json": { "schema": { "properties": properties } } });
    let get = |id| json!({ "get": { "operationId": id, "responses": { "200": { "description": "", "content": content } } } });
    let reply = json!({ "raw": [{ "id": 1 }], "history": { "events": [{ "id": 2 }] } });
    let server = Mock::start(move |_| mock::json(200, reply.clone())).await;
    let session = session(api(
        &server,
        json!({ "/history": get("a"), "/history/samples": get("b") }),
    ));
    for (tool, id) in [("api__a", 2), ("api__b", 1)] {
        let result = session
            .call(ToolCall::new(tool, json!({})).all_pages())
            .await
            .done();
        assert_eq!(result["body"], json!([{ "id": id }]));
    }
}

/// The joined result of `/things`, whose replies are these in turn.
async fn walked(input: Value, replies: Vec<Value>) -> (Mock, Value) {
    let server = Mock::start(move |seen| mock::json(200, replies[seen.index].clone())).await;
    let parameters =
        json!([{ "name": "cursor", "in": "query" }, { "name": "state", "in": "query" }]);
    let session = session(api(
        &server,
        json!({ "/things": { "get": { "operationId": "op", "parameters": parameters } } }),
    ));
    let outcome = session
        .call(ToolCall::new("api__op", input).all_pages())
        .await;
    (server, outcome.to_model())
}

#[tokio::test]
async fn a_later_page_that_looks_like_a_failure_is_no_end() {
    let first = json!({ "data": [1], "next_cursor": "c" });
    let promising = json!({ "data": [1], "next_cursor": "c", "has_more": true });
    for (first, second, is_whole) in [
        (
            &first,
            json!({ "data": [], "meta": { "error": "rate limited" } }),
            false,
        ),
        (&first, json!({ "result": "error" }), false),
        (&first, json!({ "status": false, "data": [] }), false),
        (&first, json!({ "error_msg": "boom", "data": [] }), false),
        (&first, json!({ "state": "computing" }), false),
        (&promising, json!({}), false),
        (&first, json!({}), true),
        (
            &first,
            json!({ "data": [], "errors": [], "meta": { "error": null } }),
            true,
        ),
        (&promising, json!({ "data": [], "has_more": false }), true),
    ] {
        let (_, result) = walked(json!({}), vec![first.clone(), second.clone()]).await;
        let says_so = result.get("more").is_some() || result.get("error").is_some();
        assert_eq!(says_so, !is_whole, "{second}: {result}");
    }
}

#[tokio::test]
async fn a_join_keeps_equal_lines_their_scores_a_warning_and_the_callers_filter() {
    let line = json!({ "product": { "id": "a" } });
    let first = json!({ "data": [line], "scores": [1], "warning": "slow", "next": "/things?cursor=c&state=closed" });
    let second = json!({ "data": [line], "scores": [1], "next": null });
    let (server, result) = walked(json!({ "state": "open" }), vec![first, second]).await;
    assert_eq!(result["body"], json!([line, line]));
    assert_eq!(
        result["rest"],
        json!({ "scores": [1, 1], "warning": "slow", "next": null })
    );
    assert_eq!(server.last().query(), "state=open&cursor=c");
}

#[tokio::test]
async fn only_the_leading_verb_of_a_posts_own_name_lets_it_be_walked() {
    let server = Mock::start(|_| mock::json(200, json!({ "data": [] }))).await;
    let content = json!({ "application/json": { "schema": { "properties": { "cursor": { "type": "string" } } } } });
    for (id, path, is_walked) in [
        ("emailSearchResults", "/email/searchResults", false),
        ("notifyList", "/notify/list", false),
        ("banUsers", "/users/filter", false),
        ("findAndRedeem", "/coupons", false),
        ("users_filter", "/users/filter", true),
        ("logging_entries_list", "/v2/entries:list", true),
        ("searchByNameAndDate", "/users", true),
    ] {
        let post = json!({ "operationId": id, "summary": "Get it done", "requestBody": { "content": content } });
        let session = session(api(&server, json!({ path: { "post": post } })));
        let outcome = session
            .call(ToolCall::new(format!("api__{id}"), json!({})).all_pages())
            .await;
        assert_eq!(
            (outcome.is_failure(), server.take().len()),
            (!is_walked, usize::from(is_walked)),
            "{id}"
        );
    }
}

#[tokio::test]
async fn a_patch_has_to_fit_its_type_and_a_sandbox_is_another_operation() {
    let server = Mock::ok().await;
    let content = json!({ "application/json-patch+json": {}, "application/merge-patch+json": {} });
    let patch = |id| json!({ "patch": { "operationId": id, "summary": "Pay", "requestBody": { "content": content } } });
    let paths =
        json!({ "/pay": patch("a"), "/api/v1/pay": patch("aa"), "/sandbox/pay": patch("b") });
    let session = session(api(&server, paths));
    let input = json!({ "body": [{ "op": "remove", "path": "/a" }], "Content-Type": "application/merge-patch+json" });
    assert_has(
        call(&session, "api__a", input).await.failed(),
        &["has to be an object"],
    );
    let found = session.search("pay", 5).await.unwrap().results;
    let mut names: Vec<&str> = found.iter().map(|result| result.tool.as_str()).collect();
    names.sort();
    assert_eq!((names, server.count()), (vec!["api__a", "api__b"], 0));
}
