//! What the second release stored opens whole, whether or not the registry had a key.
//!
//! The fixture has the rows exactly as that release wrote them, with its clock a century ahead. Beside them is what an app
//! would have kept: ids of pauses, a handle, turns, and the results that the model was given.

use std::time::{SystemTime, UNIX_EPOCH};

use toolwire::model::{Dialect, ProviderTools, ToolDefinition, Turn, TurnState};
use toolwire::store::{MemoryStore, Store};
use toolwire::{Document, ModelOutput, RunError, Session};
use toolwire_runtime_tests::connections::awkward;

use crate::prelude::*;

/// Paused calls are tied to their URL, so it is fixed, and the mock is its proxy.
const SERVICE: &str = "http://shop.test";

/// A proxy is sent the whole URL.
fn path(request: &Seen) -> &str {
    request.path().trim_start_matches(SERVICE)
}

async fn service() -> Mock {
    Mock::start(|seen| {
        let body = match (path(seen), seen.query()) {
            ("/orders", "") => json!({ "orders": [{ "id": 1, "note": "a" }], "next_cursor": "b" }),
            ("/orders", _) => json!({ "orders": [{ "id": 2, "note": "b" }] }),
            ("/report", _) => json!({ "title": "Totals", "text": "long ".repeat(500) }),
            (path, _) if path.contains("/books/") => {
                json!({ "id": 7, "title": "Emma", "subtitle": null })
            }
            (path, _) => json!({ "path": path }),
        };
        mock::json(200, body)
    })
    .await
}

/// `shop` asks for every approval, and `free` is the same service with none.
fn agent(store: &MemoryStore, proxy: &Mock, has_key: bool) -> Session {
    let cursor = json!([{ "name": "cursor", "in": "query", "schema": { "type": "string" } }]);
    let id = json!([{ "name": "id", "in": "path", "schema": { "type": "integer" } }]);
    let paths = json!({
        "/orders": { "get": { "operationId": "list", "parameters": cursor } },
        "/orders/{id}": { "post": { "operationId": "refund", "parameters": id } },
        "/report": { "get": { "operationId": "report" } },
    });
    let shop = Connection::openapi(Document::value(
        json!({ "openapi": "3.1.0", "paths": paths }),
    ))
    .description("A shop.")
    .base_url(SERVICE)
    .private_network(true);
    let free = shop
        .clone()
        .approval(Approval::never())
        .to_model_output(ModelOutput::offload().offload_above(1000));
    let library = awkward::connection()
        .base_url(SERVICE)
        .private_network(true)
        .approval(Approval::always());
    let proxy = toolwire::reqwest::Proxy::all(&proxy.url).unwrap();
    let mut builder = Registry::builder()
        .connection("shop", shop.approval(Approval::always()))
        .connection("free", free)
        .connection("awkward", library)
        .programs(ModelOutput::default())
        .store(store.clone())
        .http(move |http| http.proxy(proxy.clone()));
    if has_key {
        builder = builder.encryption_key(Secret::new(KEY));
    }
    session_of(builder)
}

fn refund(order: u64) -> ToolCall {
    ToolCall::new("shop__refund", json!({ "id": order })).with_id(format!("refund-{order}"))
}

/// A program that makes one write at once, and waits for an approval of the next.
fn program(order: u64) -> ToolCall {
    let code = format!(
        "const first = await tools.free__refund({{ id: {order} }});
         const second = await tools.shop__refund({{ id: {order} + 1 }});
         return [first.body.path, second.body.path];"
    );
    ToolCall::new("connection_run", json!({ "code": code })).with_id(format!("program-{order}"))
}

fn provider_tools() -> ProviderTools {
    Dialect::Anthropic
        .present(&ToolDefinition::fixed())
        .unwrap()
}

fn since_epoch() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap()
}

/// One store of the fixture, in a registry of today.
struct Opened {
    session: Session,
    service: Mock,
    /// What the app kept.
    app: Value,
}

impl Opened {
    /// The store that had a key and the one that had none, at the time when they were written.
    async fn both() -> Vec<Self> {
        let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/second-release.json");
        let fixture: Value = serde_json::from_slice(&std::fs::read(fixture).unwrap()).unwrap();
        let written_at = Duration::from_millis(fixture["written_at"].as_u64().unwrap());
        toolwire::testing::advance_clock(written_at - since_epoch()).await;

        let mut opened = Vec::new();
        for (name, has_key) in [("with_key", true), ("without_key", false)] {
            let store = MemoryStore::new();
            for (key, row) in fixture[name]["rows"].as_object().unwrap() {
                let row = (row.as_str().unwrap(), u64::MAX);
                assert!(store.swap(key, None, Some(row)).await.unwrap());
            }
            let service = service().await;
            opened.push(Self {
                session: agent(&store, &service, has_key),
                service,
                app: fixture[name]["app"].clone(),
            });
        }
        opened
    }

    fn pause_id(&self, name: &str) -> &str {
        self.app["pauses"][name].as_str().unwrap()
    }

    async fn outcome(&self, name: &str) -> Outcome {
        self.session.outcome(self.pause_id(name)).await.unwrap()
    }

    async fn approve(&self, name: &str) -> Value {
        let answered = self.session.answer(self.pause_id(name), Answer::Approve);
        answered.await.unwrap().done()
    }

    fn paths_sent(&self) -> Vec<String> {
        let seen = self.service.seen();
        seen.iter().map(|seen| path(seen).to_owned()).collect()
    }
}

#[tokio::test]
async fn a_settled_call_has_the_outcome_that_it_had() {
    for old in Opened::both().await {
        for name in ["ran", "denied", "cut_list"] {
            assert_eq!(old.outcome(name).await.to_model(), old.app["results"][name]);
        }
        let repeat = old.session.call(refund(1)).await;
        assert!(repeat.is_repeat());
        assert_eq!(repeat.done()["body"]["path"], "/orders/1");
        assert_eq!(old.service.count(), 0);
    }
}

#[tokio::test]
async fn a_settled_typed_call_has_its_response() -> Result<(), RunError> {
    for old in Opened::both().await {
        let response = old.outcome("typed").await.typed::<awkward::BooksGet>()?;
        assert_eq!(response.body.title, "Emma");
        assert_eq!(response.headers["content-type"], "application/json");
        assert_has(String::from_utf8_lossy(&response.bytes), &["\"Emma\""]);
    }
    Ok(())
}

#[tokio::test]
async fn a_call_that_was_approved_and_not_yet_run_is_sent_once() {
    for old in Opened::both().await {
        let resumed = old.session.resume(old.pause_id("decided")).await.unwrap();
        assert_eq!(resumed.done()["body"]["path"], "/orders/3");
        assert!(old.session.call(refund(3)).await.is_repeat());
        assert_eq!(old.paths_sent(), ["/orders/3"]);
    }
}

#[tokio::test]
async fn a_waiting_call_still_reads_every_page_and_selects() {
    for old in Opened::both().await {
        let result = old.approve("list").await;
        assert_eq!(result["body"], json!([{ "id": 1 }, { "id": 2 }]));
    }
}

#[tokio::test]
async fn a_handle_reads_its_result() {
    for old in Opened::both().await {
        let input = json!({ "handle": old.app["handle"], "pointer": "/body/title" });
        let read = json!({ "name": "connection_call__read", "input": input });
        let part = call(&old.session, "connection_call", read).await.done();
        assert_has(part, &["Totals"]);
        assert_eq!(old.service.count(), 0);
    }
}

#[tokio::test]
async fn a_waiting_program_goes_on_and_one_that_ended_does_not_run_again() {
    for old in Opened::both().await {
        let result = old.approve("program").await;
        assert_eq!(result["result"], json!(["/orders/10", "/orders/11"]));

        let repeat = old.session.call(program(20)).await;
        assert!(repeat.is_repeat());
        assert_eq!(repeat.done()["result"], json!(["/orders/20", "/orders/21"]));
        assert_eq!(old.paths_sent(), ["/orders/11"]);
    }
}

#[tokio::test]
async fn a_turn_sends_only_the_calls_that_had_not_ended() {
    for old in Opened::both().await {
        let run = async |name: &str| {
            let mut turn: Turn = serde_json::from_value(old.app[name].clone()).unwrap();
            match old.session.run_turn(&provider_tools(), &mut turn).await {
                Ok(TurnState::Ended(results)) => results,
                other => panic!("the turn has not ended: {other:?}"),
            }
        };
        let decided = old.session.decide(old.pause_id("turn"), Answer::Approve);
        decided.await.unwrap();
        let results = run("waiting_turn").await;
        assert_has(&results[0], &["/orders/30"]);
        assert_has(&results[1], &["/orders/31"]);

        assert_has(&run("new_turn").await[0], &["/orders/32"]);
        assert_eq!(old.paths_sent(), ["/orders/31", "/orders/32"]);
    }
}
