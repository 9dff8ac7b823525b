//! Tasks, a server's questions, resources and instructions.

use std::process::Command;

use toolwire::store::{SqlStore, Store};
use toolwire::{PauseKind, Session};
use toolwire_testing::mcp;
use toolwire_testing::servers::{Server, fastmcp_waiting};

use crate::prelude::*;

fn connection(server: &Server) -> Connection {
    Connection::mcp(server.url("/mcp"))
        .description("A server.")
        .pause_for_questions(true)
}

async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), waiting)
        .await
        .expect(what);
}

async fn count(server: &Server, what: &str) -> Value {
    call(&session(connection(server)), "api__count", json!({}))
        .await
        .done()[what]
        .take()
}

/// Has another process call the tool, kills that once a row of this kind is stored, and gives a session of its store.
async fn after_a_kill(
    server: &Server,
    folder: &tempfile::TempDir,
    tool: &str,
    mode: &str,
    kind: &str,
) -> Session {
    let url = format!("sqlite:{}", folder.path().join("state.db").display());
    let store = SqlStore::open(&url).await.unwrap();
    let mut child = Command::new(PEER)
        .env("ROLE", "waiter")
        .args([&url, &server.url("/mcp"), tool, mode])
        .spawn()
        .unwrap();
    until("the row is stored", async || {
        store
            .list("")
            .await
            .unwrap()
            .iter()
            .any(|(key, _)| key.contains(kind))
    })
    .await;
    child.kill().unwrap();
    child.wait().unwrap();
    let approval = if mode == "approved" {
        Approval::always()
    } else {
        Approval::never()
    };
    session_of(with(connection(server).approval(approval)).store(store))
}

#[tokio::test]
#[ignore = "needs FastMCP: run tests/servers/install"]
async fn a_task_survives_a_kill_and_is_started_once() {
    for mode in ["plain", "approved"] {
        let server = fastmcp_waiting().await;
        let folder = tempfile::tempdir().unwrap();
        let agent = after_a_kill(&server, &folder, "api__export", mode, "/task/").await;
        call(&session(connection(&server)), "api__release", json!({}))
            .await
            .done();
        let outcome = match agent.unfinished().await.unwrap().pop() {
            Some(pause) => agent.resume(&pause.id).await.unwrap(),
            None => {
                agent
                    .call(ToolCall::new("api__export", json!({})).with_id("call-1"))
                    .await
            }
        };
        assert_has(outcome.done(), &["exported"]);
        assert_eq!(count(&server, "started").await, 1, "{mode}");
        assert_eq!(agent.unfinished().await.unwrap(), []);
    }
}

#[tokio::test]
#[ignore = "needs FastMCP: run tests/servers/install"]
async fn cancelling_a_call_cancels_its_task() {
    let server = fastmcp_waiting().await;
    let agent = session(connection(&server));
    let cancel = async {
        until("it has started", async || {
            count(&server, "started").await == 1
        })
        .await;
        agent.cancel();
    };
    let (outcome, ()) = tokio::join!(call(&agent, "api__export", json!({})), cancel);
    assert!(outcome.failed().may_have_run());
    until("it is cancelled", async || {
        count(&server, "cancelled").await == 1
    })
    .await;
}

#[tokio::test]
#[ignore = "needs FastMCP: run tests/servers/install"]
async fn a_question_survives_a_kill_and_takes_only_its_users_valid_answer() {
    let server = fastmcp_waiting().await;
    let folder = tempfile::tempdir().unwrap();
    let agent = after_a_kill(&server, &folder, "api__book", "plain", "/paused/").await;
    let pause = agent.pauses().await.unwrap().remove(0);
    assert_eq!(
        (pause.kind, &pause.question.unwrap()["message"]),
        (PauseKind::Question, &json!("How many seats?"))
    );

    let two = || Answer::ApproveWith(json!({ "seats": 2 }));
    assert_eq!(
        agent
            .clone()
            .user("u2")
            .answer(&pause.id, two())
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::NotAllowed
    );
    assert_has(
        agent.answer(&pause.id, Answer::Approve).await.unwrap_err(),
        &["`seats` is required"],
    );
    assert_has(
        agent.answer(&pause.id, two()).await.unwrap().done(),
        &["2 seats on flight-7"],
    );
    assert!(agent.answer(&pause.id, two()).await.is_err());

    let pause = call(&agent, "api__book", json!({})).await.paused();
    assert_has(
        agent.answer(&pause.id, Answer::Deny).await.unwrap().done(),
        &["nothing booked"],
    );
    assert_eq!(count(&server, "booked").await, 1);
}

#[tokio::test]
#[ignore = "needs FastMCP: run tests/servers/install"]
async fn resources_are_tools_behind_their_key_and_instructions_come_with_a_search() {
    let server = fastmcp_waiting().await;
    let read = async |session: &Session, uri: &str| {
        call(session, "api__resources_read", json!({ "uri": uri })).await
    };
    assert_eq!(
        read(&session(connection(&server)), "notes://today")
            .await
            .failed()
            .kind(),
        ErrorKind::UnknownTool
    );
    read(
        &session(connection(&server).resources(true).block(["resources_*"])),
        "notes://today",
    )
    .await
    .failed();

    let agent = session(
        connection(&server)
            .resources(true)
            .approval(Approval::writes()),
    );
    assert_eq!(
        call(&agent, "api__resources_list", json!({})).await.done()["resources"][0]["uri"],
        "notes://today"
    );
    assert_has(
        call(&agent, "api__resources_templates_list", json!({}))
            .await
            .done(),
        &["notes://day/{day}"],
    );
    assert_eq!(read(&agent, "notes://today").await.done(), "Buy milk.");
    assert_eq!(
        read(&agent, "notes://day/abc").await.done()[0]["resource"]["blob"],
        "YWJj"
    );
    assert_eq!(
        agent.search("book seats", 5).await.unwrap().instructions["api"],
        "Counts are in dozens."
    );
}

#[tokio::test]
async fn an_unknown_result_type_is_an_error_and_a_tool_for_an_app_is_hidden() {
    let server = mcp::server(|seen, method| match method {
        "tools/list" => {
            let mut widget = mcp::tool("widget");
            widget["_meta"] = json!({ "ui": { "visibility": ["app"] } });
            Some(mcp::result(
                seen,
                json!({ "tools": [mcp::tool("echo"), widget] }),
            ))
        }
        "tools/call" => Some(mcp::result(
            seen,
            json!({ "resultType": "deferred", "content": [] }),
        )),
        _ => None,
    })
    .await;
    let agent = session(remote(&server));
    assert!(
        call(&agent, "api__echo", json!({}))
            .await
            .failed()
            .may_have_run()
    );
    assert_eq!(
        call(&agent, "api__widget", json!({})).await.failed().kind(),
        ErrorKind::UnknownTool
    );
}

/// A server whose `echo` asks a question first, and gives the rest of the request back with the answer.
async fn asking() -> Mock {
    mcp::server(|seen, method| {
        let params = &seen.json()["params"];
        let form = json!({ "message": "Sure?", "requestedSchema": { "type": "object", "properties": {} } });
        let question = json!({ "sure": { "method": "elicitation/create", "params": form } });
        let result = match params.get("inputResponses") {
            Some(_) => json!({ "content": [], "structuredContent": params }),
            None => json!({ "resultType": "input_required", "requestState": "state-1", "inputRequests": question }),
        };
        (method == "tools/call").then(|| mcp::result(seen, result))
    }).await
}

#[tokio::test]
async fn a_stored_question_of_format_3_opens() {
    let server = asking().await;
    // A pause is tied to its server's URL, and the port differs from run to run.
    let url = server.url.clone();
    let redirect = move |_: Context,
                         mut request: toolwire::middleware::Request,
                         next: toolwire::middleware::Next| {
        request.move_to(&url).unwrap();
        next.run(request)
    };
    let connection = Connection::mcp("http://127.0.0.1:9/mcp")
        .description("A server.")
        .middleware(redirect)
        .pause_for_questions(true);
    let store = crate::fixtures::store("question-3.json", async |store| {
        call(
            &session_of(with(connection.clone()).store(store)),
            "api__echo",
            json!({ "text": "hi" }),
        )
        .await
        .paused();
    })
    .await;
    let agent = session_of(with(connection).store(store));
    let pause = agent.pauses().await.unwrap().remove(0);
    let sent = agent
        .answer(&pause.id, Answer::Approve)
        .await
        .unwrap()
        .done();
    assert_eq!(
        json!([
            sent["arguments"]["text"],
            sent["requestState"],
            sent["inputResponses"]["sure"]["action"]
        ]),
        json!(["hi", "state-1", "accept"])
    );
}

#[tokio::test]
async fn a_stored_task_of_format_1_is_followed() {
    let has_ended = Arc::new(AtomicBool::new(false));
    let flag = has_ended.clone();
    let server = mcp::server(move |seen, method| {
        let time = "2026-01-01T00:00:00Z";
        let mut task = json!({ "resultType": "task", "taskId": "t-1", "status": "working", "createdAt": time, "lastUpdatedAt": time, "ttlMs": null });
        match method {
            "initialize" => {
                let mut hello = mcp::initialized();
                hello["capabilities"]["extensions"] = json!({ "io.modelcontextprotocol/tasks": {} });
                return Some(mcp::result(seen, hello));
            }
            "tasks/get" if flag.load(SeqCst) => {
                task["resultType"] = "complete".into();
                task["status"] = "completed".into();
                task["result"] = json!({ "content": [{ "type": "text", "text": seen.json()["params"]["taskId"] }] });
            }
            "tools/call" => {}
            "tasks/get" => return Some(reply(503, &[], "")),
            _ => return None,
        }
        Some(mcp::result(seen, task))
    }).await;
    let echo = || ToolCall::new("api__echo", json!({})).with_id("call-1");
    let store = crate::fixtures::store("task-1.json", async |store| {
        session_of(with(remote(&server)).store(store))
            .call(echo())
            .await
            .failed();
    })
    .await;
    has_ended.store(true, SeqCst);
    assert_eq!(
        session_of(with(remote(&server)).store(store))
            .call(echo())
            .await
            .done(),
        "t-1"
    );
    assert_eq!(mcp::requests(&server, "tools/call"), []);
}

#[test]
fn a_pin_of_format_2_opens_and_is_written_as_it_was() {
    use toolwire_spec::pin::Pin;
    let text = "{\n  \"version\": 2,\n  \"pin\": {\n    \"mcp\": {\n      \"tools\": [],\n      \"instructions\": \"Be brief.\"\n    }\n  }\n}\n";
    let pin = Pin::parse(text).unwrap();
    assert_eq!(
        (&pin, pin.to_text().as_str()),
        (&Pin::mcp(Vec::new(), "Be brief.".to_owned()), text)
    );
}
