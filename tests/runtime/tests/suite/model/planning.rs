//! What a search says beyond a tool's inputs: what it returns, and where its ids come from.

use toolwire::Session;
use toolwire::model::{Dialect, SearchResult};
use toolwire_testing::mcp;

use crate::prelude::*;

fn shop(server: &Mock) -> Connection {
    let named = |name| json!({ "$ref": format!("#/components/schemas/{name}") });
    let gives = |id, schema| json!({ "operationId": id, "responses": { "200": { "content": { "application/json": { "schema": schema } } } } });
    let list = |name| json!({ "properties": { "results": { "items": named(name) }, "total": { "type": "integer" } } });
    let mut quote = gives("quote", json!({}));
    quote["responses"]["200"]["links"] =
        json!({ "pay": { "operationId": "pay", "parameters": { "ticket": "$response.body#/t" } } });
    let mut milestones = gives("orderListMilestones", json!({}));
    milestones["summary"] = "Get all the opened milestones".into();
    let mut orders = gives("orderList", list("order"));
    orders["summary"] = "List a shop's orders".into();
    let order = json!({ "required": ["id"], "properties": { "id": { "type": "integer" }, "state": { "enum": ["open", "paid"] }, "parent": named("order") } });
    let paths = json!({
        "/orders": { "get": orders },
        "/orders/{id}/refund": { "post": gives("refund", named("order")) },
        "/milestones": { "get": milestones },
        "/find": { "get": gives("find", list("BuyerSummary")) },
        "/buyer/{buyer_id}/ban": { "post": { "operationId": "ban" } },
        "/quote": { "post": quote },
        "/pay/{ticket}": { "post": { "operationId": "pay" } },
    });
    let schemas = json!({ "order": order, "BuyerSummary": { "properties": { "id": {} } } });
    document(
        server,
        json!({ "openapi": "3.1.0", "paths": paths, "components": { "schemas": schemas } }),
    )
}

async fn first(session: &Session, query: &str) -> SearchResult {
    session.search(query, 1).await.unwrap().results.remove(0)
}

#[tokio::test]
async fn a_signature_ends_in_the_return_type() {
    let session = session(shop(&Mock::ok().await));
    assert_has(
        first(&session, "list open orders").await.signature,
        &[
            "api__orderList",
            ": { body: { results: { id; state; parent }[]; total } }",
        ],
    );
    let whole = r#"{ body: Order }
type Order = { id: number; parent?: Order; state?: "open" | "paid" }"#;
    assert_has(first(&session, "api__refund").await.signature, &[whole]);

    let schema = json!({ "properties": { "n": { "$ref": "#/$defs/count" } }, "$defs": { "count": { "type": ["integer", "null"] } } });
    let tools = json!({ "tools": [{ "name": "count", "inputSchema": { "type": "object" }, "outputSchema": schema }] });
    let server = mcp::server(move |seen, method| {
        (method == "tools/list").then(|| mcp::result(seen, tools.clone()))
    })
    .await;
    assert_has(
        first(&self::session(remote(&server)), "api__count")
            .await
            .signature,
        &["): { n?: number | null }"],
    );
}

#[tokio::test]
async fn a_file_to_upload_is_no_id() {
    let server = Mock::ok().await;
    for (property, needs) in [
        (json!({ "type": "string" }), 1),
        (json!({ "type": "string", "format": "binary" }), 0),
    ] {
        let schema =
            json!({ "required": ["attachment"], "properties": { "attachment": property } });
        let upload = json!({ "operationId": "upload", "requestBody": { "content": { "multipart/form-data": { "schema": schema } } } });
        let paths = json!({ "/attachments": { "get": { "operationId": "listAttachments" }, "post": upload } });
        let session = session(document(
            &server,
            json!({ "openapi": "3.0.3", "paths": paths }),
        ));
        assert_eq!(first(&session, "upload").await.needs.len(), needs);
    }
}

#[tokio::test]
async fn ids_are_traced_by_path_schema_and_link_to_tools_that_the_model_may_call() {
    let server = Mock::ok().await;
    let open = session(shop(&server));
    for (query, input, supplier) in [
        ("refund", "id", "api__orderList"),
        ("ban", "buyer_id", "api__find"),
        ("pay", "ticket", "api__quote"),
    ] {
        let reply = open.search(query, 1).await.unwrap();
        assert_eq!(json!(reply.results[0].needs), json!({ input: [supplier] }));
        assert_eq!(reply.suppliers[0].tool, supplier);
    }
    for closed in [
        open.confine(["api__refund"]),
        session(shop(&server).block(["orderList"])),
        session(shop(&server).provide("id", 1)),
    ] {
        assert!(
            !json!(closed.search("refund", 1).await.unwrap())
                .to_string()
                .contains("orderList")
        );
    }
}

#[tokio::test]
async fn a_providers_own_search_loads_what_ours_finds() {
    let session = session(shop(&Mock::ok().await));
    let (all, input) = (
        session.tools(&["*"]).await.unwrap(),
        json!({ "query": "ban", "limit": 1 }),
    );
    let ask = async |dialect: Dialect, item: Value| {
        let tools = dialect.present_deferred(&all).unwrap();
        (
            tools.definitions().to_vec(),
            tools.result(&item, &session.call(tools.call(&item).unwrap()).await),
        )
    };
    let (definitions, result) = ask(
        Dialect::Anthropic,
        json!({ "id": "a", "name": "connection_search", "input": input }),
    )
    .await;
    assert_eq!(
        definitions
            .iter()
            .filter(|tool| tool["defer_loading"] != true)
            .map(|tool| &tool["name"])
            .collect::<Vec<_>>(),
        ["connection_search"]
    );
    assert_eq!(
        result["content"],
        json!(
            ["api__ban", "api__find"]
                .map(|name| json!({ "type": "tool_reference", "tool_name": name }))
        )
    );

    let (definitions, result) = ask(
        Dialect::OpenAiResponses,
        json!({ "type": "tool_search_call", "call_id": "b", "arguments": input }),
    )
    .await;
    assert_eq!(
        (
            definitions.len(),
            &definitions[0]["type"],
            &definitions[0]["execution"]
        ),
        (1, &json!("tool_search"), &json!("client"))
    );
    assert_eq!(
        [
            &result["type"],
            &result["call_id"],
            &result["tools"][0]["name"]
        ],
        ["tool_search_output", "b", "api__ban"]
    );
    assert_has(
        Dialect::Gemini.present_deferred(&all).unwrap_err(),
        &["cannot defer tools"],
    );
}
