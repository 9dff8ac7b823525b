//! `connection_search` and `connection_call`.

use toolwire::model::ToolDefinition;
use toolwire_testing::mcp;

use crate::prelude::*;

fn shop(server: &Mock) -> Connection {
    let text =
        json!({ "type": "string", "description": "Words that take up some room in a signature." });
    let mut wide: Value = (0..60)
        .map(|number| (format!("option_{number}"), text.clone()))
        .collect();
    wide["address"] = json!({ "type": "object", "required": ["country"], "properties": { "country": { "enum": ["fr", "nl"] } } });
    let body = json!({ "required": true, "content": { "application/json": { "schema": { "required": ["address"], "properties": wide } } } });
    let shop = json!([{ "name": "shop", "in": "query", "description": "Owning franchise", "schema": { "type": "string" } }]);
    let operation = |id: &str, summary: &str| json!({ "operationId": id, "summary": summary, "parameters": shop });
    let mut paths = json!({
        "/orders": { "get": operation("listOrders", "List orders"), "post": operation("createOrder", "Create an order") },
        "/orders/{id}": { "get": operation("getOrder", "Get an order"), "delete": operation("deleteOrder", "Delete an order") },
        "/orders/{id}/notes": { "post": operation("createOrderNote", "Create a note on an order") },
        "/v0/orders": { "post": operation("create_order_old", "Create an order") },
        "/ledger": { "delete": operation("burnLedger", "Burn the ledger") },
    });
    (
        paths["/orders"]["post"]["requestBody"],
        paths["/v0/orders"]["post"]["deprecated"],
    ) = (body, true.into());
    api(server, paths)
        .block(["burnLedger"])
        .provide("shop", "ours")
}

async fn found(session: &toolwire::Session, query: &str) -> Vec<String> {
    session
        .search(query, 10)
        .await
        .unwrap()
        .results
        .into_iter()
        .map(|result| result.tool)
        .collect()
}

#[tokio::test]
async fn ranking_knows_stems_synonyms_names_and_deprecation() {
    let session = session(shop(&Mock::ok().await));
    let queries = [
        ("add an order", "createOrder"),
        ("remove orders", "deleteOrder"),
        ("fetch order", "getOrder"),
        ("write a note", "createOrderNote"),
        ("which orders", "listOrders"),
        ("place an order", "createOrder"),
        ("undo an order", "deleteOrder"),
        ("api__create_order_old", "create_order_old"),
        ("LISTORDERS", "listOrders"),
        ("api__ delete", "deleteOrder"),
    ];
    for (query, tool) in queries {
        assert_eq!(
            found(&session, query).await[0],
            format!("api__{tool}"),
            "{query}"
        );
    }
    assert_eq!(
        found(&session, "order").await.last().unwrap(),
        "api__create_order_old"
    );
}

#[tokio::test]
async fn hidden_tools_and_provided_arguments_never_show() {
    let session = session(shop(&Mock::ok().await));
    assert!(found(&session, "burn ledger franchise").await.is_empty());
    let error = call(&session, "api__burnLedgers", json!({})).await.failed();
    let shown = format!(
        "{:?} {:?}",
        session.search("api__", 50).await,
        session.tools(&["*"]).await
    );
    assert!(
        !["shop", "franchise", "Ledger"]
            .iter()
            .any(|word| shown.contains(word))
            && !error.to_string().contains("mean")
    );
}

#[tokio::test]
async fn a_short_signature_is_enough_for_a_call_and_the_exact_name_gives_it_whole() {
    let server = Mock::ok().await;
    let session = session(shop(&server));
    let reply = call(
        &session,
        "connection_search",
        json!({ "query": "create an order", "limit": 1 }),
    )
    .await
    .done();
    assert_eq!(
        (
            &reply["searched"],
            &reply["remaining"],
            reply.get("unavailable")
        ),
        (&json!(6), &json!(5), None)
    );
    assert_has(
        reply["results"][0]["signature"].as_str().unwrap(),
        &[r#"address: { country: "fr" | "nl" }"#, "search its name"],
    );
    assert_has(
        &session.search("api__createOrder", 1).await.unwrap().results[0].signature,
        &["option_59?: string"],
    );

    let input = json!({ "body": { "address": { "country": "nl" } } });
    call(
        &session,
        "connection_call",
        json!({ "name": "api__createOrder", "input": input }),
    )
    .await
    .done();
    assert_eq!(server.last().target, "/orders?shop=ours");
}

#[tokio::test]
async fn a_wrong_name_gets_the_nearest() {
    let session = session(shop(&Mock::ok().await));
    for name in ["api__getOrdr", "apj__getOrder", "getOrder"] {
        assert_has(
            call(&session, "connection_call", json!({ "name": name }))
                .await
                .failed(),
            &["did you mean `api__getOrder`"],
        );
    }
    assert_has(
        call(&session, "warehouse__getOrder", json!({}))
            .await
            .failed(),
        &["one of these connections: `api`"],
    );
    assert_has(
        session.search("apj__order", 1).await.unwrap_err(),
        &["did you mean `api`"],
    );
}

#[tokio::test]
async fn a_slow_or_broken_connection_holds_up_no_other() {
    let slow = Mock::start(|_| mcp::event_stream(mock::stalled(""))).await;
    let broken = Mock::start(|_| reply(500, &[], "")).await;
    let builder = with(shop(&broken))
        .connection("slow", remote(&slow))
        .connection("broken", remote(&broken));
    let session =
        session_of(builder.limits(limits(|limits| limits.listing = Duration::from_millis(300))));
    assert!(found(&session, "api__order").await.len() > 1 && slow.count() == 0);
    let reply = session.search("get order", 1).await.unwrap();
    let unavailable: Vec<&str> = reply
        .unavailable
        .iter()
        .map(|each| each.connection.as_str())
        .collect();
    assert_eq!(
        (reply.results[0].tool.as_str(), unavailable),
        ("api__getOrder", vec!["broken", "slow"])
    );
}

#[tokio::test]
async fn the_prompt_does_not_depend_on_the_caller_or_on_the_order_of_connections() {
    let prompt = async |names: [&str; 2], user: &str| {
        let own_org = |context: Context| context.user().unwrap().id().to_owned();
        let connection = notes("https://api.example.com").provide("org", own_org);
        let builder = names.iter().fold(Registry::builder(), |builder, name| {
            builder.connection(*name, connection.clone())
        });
        let session = session_of(builder).user(user);
        format!(
            "{} {}",
            session.listing().await.unwrap(),
            json!(session.tools(&["*"]).await.unwrap())
        )
    };
    let first = prompt(["a", "b"], "u1").await;
    assert_has(&first, &["- a: Notes.\n- b: Notes.", "a__read", "b__write"]);
    assert_eq!(first, prompt(["b", "a"], "u2").await);
}

/// A change to these bytes empties every user's prompt cache, so it has to be meant.
#[test]
fn the_fixed_tools_are_the_same_bytes_in_every_process() {
    let written = serde_json::to_string_pretty(&ToolDefinition::fixed()).unwrap();
    assert_eq!(written, include_str!("fixed-tools.json").trim_end());
}
