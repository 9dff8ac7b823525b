//! What is safe without any setting.

use toolwire::model::{Dialect, ToolDefinition, Turn, TurnState};
use toolwire::{Effect, ModelOutput, Undeclared};

use crate::prelude::*;

fn orders(server: &Mock) -> Connection {
    let org = json!([{ "name": "org", "in": "query", "schema": { "type": "string" } }]);
    let paths = json!({
        "/orders": { "get": { "operationId": "list_orders", "parameters": org } },
        "/orders/{id}": { "delete": { "operationId": "delete_order" } },
        "/search": { "post": { "operationId": "search_orders" } },
        "/purge": { "post": { "operationId": "purge", "x-toolwire-effect": "destructive" } },
    });
    api(server, paths)
}

#[tokio::test]
async fn a_tool_that_a_provided_argument_does_not_confine_is_out_of_a_models_reach() {
    let server = Mock::ok().await;
    let confined = || orders(&server).provide("org", json!("acme"));
    let agent = session_of(with(confined()).programs(ModelOutput::default()));
    let input = json!({ "id": "7" });
    call(&agent, "api__delete_order", input.clone())
        .await
        .failed();
    call(
        &agent,
        "connection_call",
        json!({ "name": "api__delete_order", "input": input }),
    )
    .await
    .failed();
    call(
        &agent,
        "connection_run",
        json!({ "code": "await tools.api__delete_order({id: '7'})" }),
    )
    .await
    .failed();
    assert_eq!(agent.search("delete order", 10).await.unwrap().searched, 1);
    assert_eq!(server.count(), 0);

    let listed = session(confined().accept_undeclared(["delete_*"]));
    call(&listed, "api__delete_order", input).await.done();
    call(&listed, "api__purge", json!({})).await.failed();
    call(
        &session(confined().undeclared_arguments(Undeclared::Accept)),
        "api__purge",
        json!({}),
    )
    .await
    .done();
}

#[tokio::test]
async fn a_resolver_inherits_the_guards_of_the_connection_that_it_replaces() {
    let server = Mock::ok().await;
    let url = server.url.clone();
    let guarded = notes(&url)
        .approval(Approval::writes())
        .provide("org", json!("acme"))
        .block(["read"]);
    let resolver =
        Connection::dynamic(move |_: Context| vec![("api", notes(&url).private_network(true))]);
    let session = session_of(with(guarded).connection("tenants", resolver));

    assert_eq!(read(&session).await.failed().kind(), ErrorKind::UnknownTool);
    let pause = call(&session, "api__write", json!({ "org": "other" }))
        .await
        .paused();
    session
        .answer(&pause.id, Answer::Approve)
        .await
        .unwrap()
        .done();
    assert_eq!(server.last().query(), "org=acme");
}

#[tokio::test]
async fn only_the_session_value_that_made_a_call_without_a_user_may_answer_it() {
    let server = Mock::ok().await;
    let registry = with(notes(&server.url).approval(Approval::always()))
        .build()
        .unwrap();
    let visitor = registry.session("chat");
    let pause = write(&visitor).await.paused();
    let refusal = registry
        .session("chat")
        .answer(&pause.id, Answer::Approve)
        .await
        .unwrap_err();
    assert_eq!((refusal.kind(), server.count()), (ErrorKind::NotAllowed, 0));
    visitor
        .answer(&pause.id, Answer::Approve)
        .await
        .unwrap()
        .done();
}

#[tokio::test]
async fn a_near_miss_in_a_filter_or_a_confinement_fails_and_another_name_does_not() {
    let server = toolwire_testing::mcp::server(|_, _| None).await;
    let echo = async |session: toolwire::Session| call(&session, "api__echo", json!({})).await;
    assert_has(
        echo(session(remote(&server).block(["ecko"])))
            .await
            .failed(),
        &["`ecko`", "`echo`"],
    );
    echo(session(remote(&server).block(["drop_table"])))
        .await
        .done();

    let open = session(remote(&server));
    assert_has(
        echo(open.clone().confine(["!api__ecko"])).await.failed(),
        &["did you mean `api__echo`"],
    );
    assert_has(
        open.clone()
            .confine(["Api__*"])
            .search("echo", 5)
            .await
            .unwrap_err(),
        &["did you mean `api`"],
    );
    echo(open.confine(["api__echo", "api__only_for_admins"]))
        .await
        .done();
}

#[tokio::test]
async fn a_role_can_leave_tools_out_or_only_read() {
    let server = Mock::ok().await;
    let whole = session(orders(&server).reads(["search_*"]));
    let names = async |session: toolwire::Session| {
        let mut names: Vec<String> = session
            .tools(&["*"])
            .await
            .unwrap()
            .into_iter()
            .map(|tool| tool.name)
            .collect();
        names.sort();
        names.join(" ").replace("api__", "")
    };
    assert_eq!(
        names(whole.clone().confine(["!api__*_orders"])).await,
        "delete_order purge"
    );
    assert_eq!(
        names(whole.clone().confine_to_reads()).await,
        "list_orders search_orders"
    );
    assert_eq!(
        call(&whole.confine_to_reads(), "api__purge", json!({}))
            .await
            .failed()
            .kind(),
        ErrorKind::UnknownTool
    );
}

#[tokio::test]
async fn only_a_stated_effect_lifts_an_approval() {
    let server = Mock::ok().await;
    let guessed = session(orders(&server).approval(Approval::writes()));
    call(&guessed, "api__search_orders", json!({}))
        .await
        .paused();

    let stated = session(
        orders(&server)
            .approval(Approval::writes())
            .reads(["search_*", "list_*"])
            .destructive(["list_*"]),
    );
    call(&stated, "api__search_orders", json!({})).await.done();
    call(&stated, "api__list_orders", json!({})).await.paused();
    assert_eq!(
        stated.tools(&["api__purge"]).await.unwrap()[0].effect(),
        Effect::Destructive
    );
}

#[tokio::test]
async fn the_same_call_id_in_another_turn_is_a_new_write_with_a_new_key() {
    let server = Mock::ok().await;
    let session = session(
        notes(&server.url)
            .approval(Approval::always())
            .idempotency_key("Idempotency-Key"),
    );
    let tools = Dialect::Anthropic
        .present(&ToolDefinition::fixed())
        .unwrap();
    for _ in 0..2 {
        let mut turn = Turn::new([
            json!({ "id": "call_0", "name": "connection_call", "input": { "name": "api__write" } }),
        ]);
        let TurnState::Waiting(pauses) = session.run_turn(&tools, &mut turn).await.unwrap() else {
            panic!("the write was taken for a repeat");
        };
        session
            .answer(&pauses[0].id, Answer::Approve)
            .await
            .unwrap()
            .done();
    }
    let keys: Vec<String> = server
        .seen()
        .iter()
        .map(|seen| seen.header("idempotency-key").to_owned())
        .collect();
    assert!(keys.len() == 2 && keys[0] != keys[1], "{keys:?}");
}

#[tokio::test]
async fn a_saved_turn_of_version_2_goes_on() {
    let server = Mock::ok().await;
    let saved = include_str!("../../fixtures/turn-2.json");
    let mut turn: Turn = serde_json::from_str(saved).unwrap();
    let tools = Dialect::Anthropic
        .present(&ToolDefinition::fixed())
        .unwrap();
    let state = session(notes(&server.url))
        .run_turn(&tools, &mut turn)
        .await
        .unwrap();
    assert!(
        matches!(state, TurnState::Ended(results) if results[0] == "kept" && results[1]["tool_use_id"] == "b")
    );
    assert_eq!((server.count(), server.last().method.as_str()), (1, "GET"));
}

#[tokio::test]
async fn an_approved_input_is_not_mended_again_after_the_schema_has_changed() {
    let server = Mock::ok().await;
    let store = toolwire::store::MemoryStore::new();
    let release = |zip: &str, more: Value| {
        let body = json!({ "content": { "application/json": { "schema": { "properties": { "zip": { "type": zip } } } } } });
        let paths = json!({ "/a": { "post": { "operationId": "write", "requestBody": body, "parameters": more } } });
        session_of(with(api(&server, paths).approval(Approval::always())).store(store.clone()))
    };
    let cascade = json!([{ "name": "cascade", "in": "query", "required": true, "schema": { "const": true } }]);
    for later in [release("integer", json!([])), release("string", cascade)] {
        let input = json!({ "body": { "zip": "01234" } });
        let pause = call(&release("string", json!([])), "api__write", input)
            .await
            .paused();
        assert_eq!(
            later
                .answer(&pause.id, Answer::Approve)
                .await
                .unwrap()
                .failed()
                .kind(),
            ErrorKind::Changed
        );
    }
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn a_stated_write_is_reached_neither_through_a_read_nor_by_a_wildcard() {
    let server = Mock::ok().await;
    let paths = json!({
        "/u/{id}": { "get": { "operationId": "user" } },
        "/u/purge": { "get": { "operationId": "purge", "x-toolwire-effect": "destructive" } },
    });
    let session = session(
        api(&server, paths)
            .approval(Approval::writes())
            .reads(["*"]),
    );
    let sneaked = call(&session, "api__user", json!({ "id": "purge" })).await;
    assert_has(sneaked.failed(), &["another operation"]);
    call(&session, "api__purge", json!({})).await.paused();
    let reading = session.confine_to_reads();
    assert!(
        !json!(reading.search("purge", 5).await.unwrap())
            .to_string()
            .contains("api__purge")
    );
    assert_eq!(server.count(), 0);
}
