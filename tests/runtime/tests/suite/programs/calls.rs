//! What a program's calls give, and what the model is told of them.

use toolwire::ModelOutput;
use toolwire::model::{Dialect, ToolDefinition};

use super::{program, requests, run, running, shop};
use crate::prelude::*;

#[tokio::test]
async fn a_list_is_whole_and_its_ids_keep_every_digit() {
    let ((server, connection), log) = (shop().await, Events::default());
    let session = session_of(
        log.watch(running(
            connection
                .auth(Auth::token("a-token-of-some-length"))
                .to_model_output(ModelOutput::compact()),
        )),
    );
    let code = "const all = await tools.api__list.all(); console.log(all.length, all[2]);
        return [(await tools.api__re_fund(all[2])).body.token, all[2].id, `${all[2].id}`]";
    let reply = session.call(program(code).with_id("c1")).await.done();
    let expected = json!({
        "result": ["[redacted]", u64::MAX, u64::MAX.to_string()],
        "logs": [format!("3 {{\"id\":{}}}", u64::MAX)],
        "calls": { "api__list": 1, "api__re-fund": 1 },
    });
    assert_eq!(
        (reply, server.last().path()),
        (expected, &*format!("/orders/{}", u64::MAX))
    );
    assert!(
        log.all()
            .iter()
            .all(|event| event.call_id.starts_with("c1"))
    );
    assert_eq!(
        log.outline()
            .iter()
            .filter(|event| *event == "call_settled")
            .count(),
        3
    );
}

#[tokio::test]
async fn an_error_has_its_line_and_says_which_writes_ran() {
    let (_server, connection) = shop().await;
    let code = "const refund = (id) => tools['api__re-fund']({ id });
        await Promise.allSettled([1, 422, 503, 'x'].map(refund));
        await tools.api__get({ id: 404 });";
    let reply = run(&session_of(running(connection)), code).await.to_model();
    assert_has(
        &reply["error"],
        &["line 3: Error: api__get: the server answered 404"],
    );
    let one = |id| [format!("api__re-fund {{\"id\":{id}}}")];
    assert_eq!(
        reply["writes"],
        json!({ "ran": one(1), "failed": one(422), "mayHaveRun": one(503) })
    );
}

#[tokio::test]
async fn syntax_and_names_are_checked_before_the_first_call() {
    let (server, connection) = shop().await;
    let session = session_of(running(connection.clone()));
    for (code, words) in [
        ("\nconst = 1", &["line 2", "SyntaxError"][..]),
        ("\n\ntools.api__lsit()", &["line 3", "`api__list`"]),
        ("tools.api__re-fund()", &["hyphen"]),
        ("tools.apo__get()", &["`api__get`"]),
        ("tools.connection_run({ code: '' })", &["no tool"]),
    ] {
        assert_has(
            run(
                &session,
                &format!("await tools.api__get({{ id: 1 }}); {code}"),
            )
            .await
            .failed(),
            words,
        );
    }
    assert_eq!(server.count(), 0);
    let confined = session.confine(["api__list"]);
    assert_eq!(
        run(
            &confined,
            "return tools['api__' + 'get']({ id: 1 }).catch(error => error.kind)"
        )
        .await
        .done()["result"],
        "unknown_tool"
    );
    assert_eq!(
        run(&self::session(connection), "return 1")
            .await
            .failed()
            .kind(),
        ErrorKind::UnknownTool
    );
}

#[tokio::test]
async fn calls_that_are_not_awaited_still_run_and_a_hidden_field_stays_hidden() {
    let (server, connection) = shop().await;
    let session = session_of(running(
        connection.to_model_output(|_: Context| json!({ "body": "hidden" })),
    ));
    let code = "[1].forEach(async (id) => { console.log((await tools.api__get({ id })).body); await tools.api__re_fund({ id }); })";
    assert_eq!(run(&session, code).await.done()["logs"], json!(["hidden"]));
    assert_eq!(requests(&server), ["GET /orders/1", "POST /orders/1"]);
}

#[tokio::test]
async fn the_tool_is_short_and_its_result_is_shaped_in_every_dialect() {
    let definition = ToolDefinition::program();
    assert!(definition.description.split_whitespace().count() < 250);
    let session = session_of(Registry::builder().programs(ModelOutput::offload()));
    assert!(run(&session, "return 'x'.repeat(30000)").await.done()["handle"].is_string());
    let (name, input) = ("connection_run", json!({ "code": "return 6 * 7" }));
    for (dialect, call) in [
        (
            Dialect::Anthropic,
            json!({ "id": "a", "name": name, "input": input }),
        ),
        (
            Dialect::Gemini,
            json!({ "functionCall": { "name": name, "args": input } }),
        ),
        (
            Dialect::OpenAiChatStrict,
            json!({ "id": "a", "function": { "name": name, "arguments": input.to_string() } }),
        ),
        (
            Dialect::OpenAiResponses,
            json!({ "call_id": "a", "name": name, "arguments": input.to_string() }),
        ),
    ] {
        let tools = dialect.present(std::slice::from_ref(&definition)).unwrap();
        assert_has(
            tools.result(&call, &session.call(tools.call(&call).unwrap()).await),
            &[":42"],
        );
    }
}

#[tokio::test]
async fn a_rounded_number_is_not_sent_and_an_underscore_stands_for_any_hyphen() {
    let (server, connection) = shop().await;
    let session = session_of(
        Registry::builder()
            .connection("my-shop", connection)
            .programs(ModelOutput::default()),
    );
    let code = "const refund = (id) => tools.my_shop__re_fund({ id }).then(it => it.body.path, error => error.kind ?? error.message);
        return [await refund(9007199254740993), await refund(9007199254740993n), await refund(404)]";
    let result = run(&session, code).await.done()["result"].take();
    assert_has(&result[0], &["`id` is past 2^53"]);
    assert_eq!(
        (&result[1], &result[2], server.count()),
        (&json!("/orders/9007199254740993"), &json!("tool"), 2)
    );
}

#[tokio::test]
async fn the_writes_stay_in_sight_and_within_a_bound() {
    let (_server, connection) = shop().await;
    let session = session_of(with(connection).programs(ModelOutput::offload()));
    let reply = run(
        &session,
        "await tools.api__re_fund({ id: 503 }).catch(() => {}); return 'x'.repeat(30000)",
    )
    .await
    .done();
    assert!(
        reply["handle"].is_string() && reply["writes"]["mayHaveRun"].is_array(),
        "{reply}"
    );

    let code = "await Promise.all(Array.from({ length: 600 }, (_, n) => tools.api__re_fund({ id: 10n ** 18n + BigInt(n) }))); throw 1";
    let reply = run(&session, code).await.to_model();
    assert!(
        reply.to_string().len() < 1_000 && reply["writes"]["shape"]["ran"]["items"] == 600,
        "{reply}"
    );
    let input = json!({ "handle": reply["writes"]["handle"], "pointer": "/ran/599" });
    assert_has(
        call(&session, "connection_call__read", input).await.done(),
        &["1000000000000000599"],
    );
}
