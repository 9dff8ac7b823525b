//! Compaction and selection, alone and under a budget.

use toolwire::{ModelOutput, Session};

use crate::prelude::*;

fn ticket(api: &str, number: u64) -> Value {
    let mut person = json!({ "id": 7, "login": "ada", "avatar_url": "https://cdn.example/7.png", "web_url": "https://example.com/ada" });
    (0..20).for_each(|n| person[format!("setting{n}")] = true.into());
    json!({
        "id": number, "title": "Broken", "state": "open", "locked": false, "comments": 0, "closed_at": null, "tags": [], "note": "",
        "self": format!("{api}/tickets/{number}"), "html_url": format!("{api}/acme/{number}"), "watch": "https://example.com/w{/user}",
        "text": format!("{api}/tickets/1"), "author": person, "labels": [{ "id": 1, "name": "bug", "color": "red" }], "slots": [null, 1],
    })
}

/// `GET /tickets` has two pages, and `POST /tickets` fails if it is given `fail`.
async fn tickets() -> (Mock, Connection) {
    let server = Mock::start(|seen| {
        let api = format!("http://{}", seen.header("host"));
        match (seen.method.as_str(), seen.query()) {
            ("POST", "") => mock::json(201, ticket(&api, 1)),
            ("POST", _) => mock::json(422, ticket(&api, 1)),
            (_, "") => mock::json(
                200,
                json!({ "tickets": (1..=30).map(|n| ticket(&api, n)).collect::<Value>(), "next_cursor": "b" }),
            ),
            _ => mock::json(200, json!({ "tickets": [ticket(&api, 31)], "next_cursor": null })),
        }
    })
    .await;
    let query = |name| json!([{ "name": name, "in": "query", "schema": { "type": "string" } }]);
    let item = json!({ "get": { "operationId": "list", "parameters": query("cursor") }, "post": { "operationId": "create", "parameters": query("fail") } });
    let connection = api(&server, json!({ "/tickets": item }));
    (server, connection)
}

async fn selecting(session: &Session, name: &str, input: Value, select: Value) -> Outcome {
    call(
        session,
        "connection_call",
        json!({ "name": name, "input": input, "select": select }),
    )
    .await
}

#[tokio::test]
async fn a_compact_result_keeps_what_a_model_uses_and_its_whole_is_read_without_a_second_call() {
    let (server, connection) = tickets().await;
    let session = session(connection.to_model_output(ModelOutput::compact()));
    let result = call(&session, "api__create", json!({})).await.done();
    let expected = json!({
        "id": 1, "title": "Broken", "state": "open", "locked": false, "comments": 0, "tags": [], "watch": "https://example.com/w{/user}", "html_url": format!("{}/acme/1", server.url),
        "text": format!("{}/tickets/1", server.url), "author": { "id": 7, "login": "ada", "web_url": "https://example.com/ada" },
        "labels": [{ "id": 1, "name": "bug", "color": "red" }], "slots": [null, 1],
    });
    assert_eq!(
        (&result["status"], &result["body"]),
        (&json!(201), &expected)
    );
    let (reader, input) = (
        result["cut"]["read"].as_str().unwrap(),
        json!({ "handle": result["cut"]["handle"], "pointer": "/body" }),
    );
    assert_eq!(
        call(&session, reader, input.clone()).await.done()["value"],
        ticket(&server.url, 1)
    );
    call(&session.clone().user("u2"), reader, input)
        .await
        .failed();
    assert_eq!(server.count(), 1);

    let refused = selecting(
        &session,
        "api__create",
        json!({ "fail": "yes" }),
        json!(["id"]),
    )
    .await
    .done();
    assert_eq!(refused["body"], ticket(&server.url, 1));
}

#[tokio::test]
async fn a_selection_outlasts_a_pause_and_a_wrong_path_loses_nothing() {
    let (server, connection) = tickets().await;
    let session = session(connection.approval(Approval::writes()));
    let pause = selecting(
        &session,
        "api__create",
        json!({}),
        json!("labels.name, closed_at,titel"),
    )
    .await
    .paused();
    let result = session
        .answer(&pause.id, Answer::Approve)
        .await
        .unwrap()
        .done();
    assert_eq!(
        result["body"],
        json!({ "closed_at": null, "labels": [{ "name": "bug" }] })
    );
    assert_has(&result["unmatched"]["titel"], &["\"title\"", "\"author\""]);
    let read = selecting(
        &session,
        "connection_call__read",
        json!({ "handle": result["cut"]["handle"] }),
        json!(["title"]),
    )
    .await;
    assert_eq!(read.done()["value"], json!({ "title": "Broken" }));

    let result = selecting(&session, "api__list", json!({}), json!(["tickets.titel"]))
        .await
        .done();
    assert_eq!(result["body"]["tickets"][0], ticket(&server.url, 1));
    assert_has(&result["unmatched"], &["\"title\""]);
}

#[tokio::test]
async fn a_selection_covers_all_pages_and_the_models_replaces_the_authors() {
    let (_server, connection) = tickets().await;
    let session = session(
        connection.to_model_output(ModelOutput::default().select("li*", ["tickets.state"])),
    );
    let all = || ToolCall::new("api__list", json!({})).all_pages();
    assert_eq!(
        session.call(all()).await.done()["body"],
        json!(vec![json!({ "state": "open" }); 31])
    );
    for path in ["id", "tickets.id", "/body/*/id", "body.tickets[].id"] {
        assert_eq!(
            session.call(all().select([path])).await.done()["body"],
            (1..=31).map(|id| json!({ "id": id })).collect::<Value>()
        );
    }
    assert!(call(&session, "api__create", json!({})).await.done()["body"]["self"].is_string());
}

#[tokio::test]
async fn one_budget_holds_for_the_cut_result_and_for_each_page_that_is_read() {
    let (_server, connection) = tickets().await;
    let session = session(connection.to_model_output(ModelOutput::compact().offload_above(2_000)));
    let small = selecting(&session, "api__list", json!({}), json!(["tickets.id"]))
        .await
        .done();
    assert_eq!(small["body"]["tickets"][29], json!({ "id": 30 }));

    let large = call(&session, "api__list", json!({})).await.done();
    assert!(large.to_string().len() < 2_000, "{large}");
    let read = async |handle: &Value, pointer| {
        call(
            &session,
            "connection_call__read",
            json!({ "handle": handle, "pointer": pointer }),
        )
        .await
        .done()
    };
    let page = read(&large["handle"], "/body/tickets").await;
    assert!(
        page["value"].to_string().len() < 2_100
            && page["nextOffset"].is_u64()
            && page["value"][0].get("self").is_none()
    );
    assert_eq!(
        read(&large["cut"]["handle"], "/body/tickets/*/closed_at").await["value"],
        json!(vec![json!({ "closed_at": null }); 30])
    );
}

#[tokio::test]
async fn a_page_of_keys_or_of_wide_characters_is_within_the_budget() {
    let keys: serde_json::Map<_, _> = (0..500).map(|n| (format!("{n:060}"), json!(1))).collect();
    let server = Mock::start(move |_| {
        mock::json(200, json!({ "keys": keys, "text": "漢\n".repeat(2_000) }))
    })
    .await;
    let session =
        session(notes(&server.url).to_model_output(ModelOutput::compact().offload_above(1_000)));
    let handle = read(&session).await.done()["handle"].take();
    for pointer in ["/body/keys", "/body/text"] {
        let page = call(
            &session,
            "connection_call__read",
            json!({ "handle": handle, "pointer": pointer }),
        )
        .await
        .done();
        assert!(
            (900..1_010).contains(&page["value"].to_string().len()) && page["nextOffset"].is_u64(),
            "{page}"
        );
    }
}
