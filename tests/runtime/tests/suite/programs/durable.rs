//! Programs that wait for people, and go on in another process.

use toolwire::model::{Dialect, ToolDefinition, Turn, TurnState};
use toolwire::store::{MemoryStore, Store};
use toolwire::{InboxQuery, Session};

use super::{program, requests, run, running, shop};
use crate::prelude::*;

fn process(connection: &Connection, store: &MemoryStore) -> Session {
    session_of(running(connection.clone().approval(Approval::writes())).store(store.clone()))
}

const THREE: &str = "const order = [];
    console.log('once'); await tools.api__get({ id: 9 });
    await Promise.all([1, 2, 3].map(id => tools.api__re_fund({ id }).then(() => order.push(id), error => order.push(error.kind))));
    return order";

#[tokio::test]
async fn a_replay_has_the_same_order_and_calls_that_wait_together_are_answered_together() {
    let ((server, connection), store) = (shop().await, MemoryStore::new());
    let call = program(THREE).with_id("c1");
    let first = process(&connection, &store)
        .call(call.clone())
        .await
        .paused();
    let mut inbox = process(&connection, &store)
        .inbox(InboxQuery::new())
        .await
        .unwrap()
        .pauses;
    inbox.sort_by_key(|pause| pause.input["id"].as_u64());
    assert!(
        inbox.len() == 3
            && inbox[0] == first
            && inbox.iter().all(|pause| pause.program == first.program)
    );
    assert_eq!(
        process(&connection, &store)
            .call(call.clone())
            .await
            .paused(),
        first
    );

    let denied = process(&connection, &store)
        .answer(&inbox[2].id, Answer::Deny)
        .await
        .unwrap();
    assert_eq!(denied.paused(), first);
    let reply = process(&connection, &store)
        .answer_together([&inbox[0].id, &inbox[1].id], Answer::Approve)
        .await
        .unwrap()
        .done();
    assert_eq!(
        (&reply["result"][0], &reply["logs"], server.count()),
        (&json!("denied"), &json!(["once"]), 3)
    );

    let session = process(&connection, &store);
    let again = session.call(call.clone()).await;
    assert!(
        again.is_repeat()
            && again.done() == reply
            && session.outcome(&first.id).await.unwrap().done() == reply
    );
    session.begin_turn().await.unwrap();
    assert_ne!(session.call(call).await.paused().program, first.program);
}

#[tokio::test]
async fn a_withdrawal_or_an_error_ends_the_program_and_its_other_pauses() {
    let ((server, connection), store) = (shop().await, MemoryStore::new());
    let session = process(&connection, &store);
    let code = "await tools.api__re_fund({ id: 1 }); await Promise.all([2, 3].map(id => tools.api__re_fund({ id })))";
    for withdraws in [true, false] {
        let first = run(&session, code).await.paused();
        let second = session
            .answer(&first.id, Answer::ApproveWith(json!({ "id": 7 })))
            .await
            .unwrap()
            .paused();
        match withdraws {
            true => session.withdraw(&second.id).await.unwrap(),
            false => drop(
                session
                    .answer(&second.id, Answer::Deny)
                    .await
                    .unwrap()
                    .failed(),
            ),
        }
        assert_eq!(
            session.outcome(&first.id).await.unwrap().to_model()["writes"],
            json!({ "ran": ["api__re-fund {\"id\":7}"], "editedByApprover": ["api__re-fund {\"id\":7}"] })
        );
        assert_eq!(
            (session.pauses().await.unwrap(), server.take().len()),
            (Vec::new(), 1)
        );
    }
}

const TWO: &str = "for (const id of [1, 2]) await tools.api__re_fund({ id })";

#[tokio::test]
async fn a_call_that_expires_ends_its_program_with_an_account() {
    let ((_server, connection), store) = (shop().await, MemoryStore::new());
    let session = process(&connection, &store);
    for answers in [true, false] {
        let first = run(&session, TWO).await.paused();
        let second = session
            .answer(&first.id, Answer::Approve)
            .await
            .unwrap()
            .paused();
        toolwire::testing::advance_clock(8 * 24 * HOUR).await;
        let ended = if answers {
            session.answer(&second.id, Answer::Approve).await
        } else {
            session.outcome(&second.id).await
        };
        let shown = ended.unwrap().to_model();
        assert_has(&shown["error"], &["nobody answered in time"]);
        assert_eq!(
            shown["writes"],
            json!({ "ran": ["api__re-fund {\"id\":1}"] })
        );
    }
}

#[tokio::test]
async fn a_call_that_cannot_be_sent_for_now_says_what_ran_before_it() {
    let ((server, connection), store) = (shop().await, MemoryStore::new());
    let session = process(&connection, &store);
    let first = run(&session, TWO).await.paused();
    let second = session
        .answer(&first.id, Answer::Approve)
        .await
        .unwrap()
        .paused();
    let no_token = process(
        &connection.clone().header("X-Key", Secret::env("UNSET_KEY")),
        &store,
    );
    let failed = no_token.answer(&second.id, Answer::Approve).await.unwrap();
    assert_eq!(
        failed.to_model()["writes"],
        json!({ "ran": ["api__re-fund {\"id\":1}"] })
    );
    assert!(failed.failed().is_retryable());
    session
        .answer(&second.id, Answer::Approve)
        .await
        .unwrap()
        .done();
    assert_eq!(server.count(), 2);
}

#[tokio::test]
async fn a_program_whose_call_is_dropped_leaves_nothing_to_approve() {
    let ((server, connection), store) = (shop().await, MemoryStore::new());
    let stall = toolwire::LocalTool::new(
        "stall",
        "Stalls.",
        async |_: Context, _: std::collections::BTreeMap<String, Value>| {
            std::future::pending::<toolwire::Result<Value>>().await
        },
    );
    let session = session_of(
        running(connection.approval(Approval::writes()))
            .tool(stall)
            .store(store.clone()),
    );
    let records = async || {
        store
            .list("")
            .await
            .unwrap()
            .into_iter()
            .filter(|(key, _)| key.contains("/program/"))
            .collect::<Vec<_>>()
    };
    let until = async |words| {
        while !records()
            .await
            .iter()
            .any(|(_, record)| record.contains(words))
        {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        _ = run(&session, "await Promise.allSettled([tools.api__re_fund({ id: 1 }), tools.stall()])") => panic!("it ended"),
        () = until("waits") => {}
    }
    tokio::time::timeout(Duration::from_secs(60), until("\"running_until\":0"))
        .await
        .unwrap();
    assert_eq!(
        (session.pauses().await.unwrap().len(), server.count()),
        (0, 0)
    );
    assert_has(
        &records().await[0].1,
        &["the program was cancelled", "mayHaveRun"],
    );
}

#[tokio::test]
async fn a_replay_that_takes_another_course_stops_and_a_large_record_cannot_pause() {
    let ((server, connection), store) = (shop().await, MemoryStore::new());
    let pause = run(
        &process(&connection, &store),
        "await tools.api__re_fund({ id: 1 })",
    )
    .await
    .paused();
    let (key, old) = store
        .list("")
        .await
        .unwrap()
        .into_iter()
        .find(|(key, _)| key.contains("/program/"))
        .unwrap();
    store
        .swap(
            &key,
            Some(&old),
            Some((&old.replace("id: 1", "id: 2"), u64::MAX)),
        )
        .await
        .unwrap();
    assert_eq!(
        process(&connection, &store)
            .answer(&pause.id, Answer::Approve)
            .await
            .unwrap()
            .failed()
            .kind(),
        ErrorKind::Changed
    );
    assert_eq!(server.count(), 0);

    let small = session_of(
        running(connection.approval(Approval::writes()))
            .limits(limits(|it| it.program_record_bytes = 10)),
    );
    assert_eq!(
        run(&small, THREE).await.failed().kind(),
        ErrorKind::TooLarge
    );
    assert_eq!(
        (small.pauses().await.unwrap(), requests(&server)),
        (Vec::new(), vec!["GET /orders/9".to_owned()])
    );
}

#[tokio::test]
async fn a_turn_waits_for_a_sign_in_and_the_record_is_encrypted() {
    let ((server, connection), store, portal) =
        (shop().await, MemoryStore::new(), Portal::default());
    let (registry, session) = signing_in(
        running(connection.auth(portal.auth()))
            .store(store.clone())
            .encryption_key(Secret::new(KEY)),
    );
    let code =
        "return (await Promise.all([1, 2].map(id => tools.api__get({ id })))).length + ' canaries'";
    let tools = Dialect::Anthropic
        .present(&[ToolDefinition::program()])
        .unwrap();
    let mut turn =
        Turn::new([json!({ "id": "a", "name": "connection_run", "input": { "code": code } })]);
    let TurnState::Waiting(pauses) = session.run_turn(&tools, &mut turn).await.unwrap() else {
        panic!("it does not wait")
    };
    assert!(
        !json!(store.list("").await.unwrap())
            .to_string()
            .contains("canaries")
    );
    come_back(&registry, &pauses[0], "code", "good-token")
        .await
        .done();
    let TurnState::Ended(results) = session.run_turn(&tools, &mut turn).await.unwrap() else {
        panic!("it still waits")
    };
    assert_has(&results[0], &["2 canaries"]);
    assert_eq!(server.count(), 2);
}

/// The fixture's rows are as the release wrote them, but for the times of expiry, which are put off by a century.
#[tokio::test]
async fn format_1_goes_on_where_it_paused() {
    let tool = |name, approval| {
        let echo =
            async |_: Context, input: std::collections::BTreeMap<String, Value>| Ok(json!(input));
        toolwire::LocalTool::new(name, "Echoes.", echo).approval(approval)
    };
    let store = MemoryStore::new();
    let builder = Registry::builder()
        .tool(tool("free", Approval::never()))
        .tool(tool("gated", Approval::always()));
    let session = session_of(
        builder
            .programs(toolwire::ModelOutput::default())
            .store(store.clone()),
    );
    let rows: Value =
        serde_json::from_str(include_str!("../../../fixtures/program-1.json")).unwrap();
    for (key, value) in rows.as_object().unwrap() {
        store
            .swap(key, None, Some((value.as_str().unwrap(), u64::MAX)))
            .await
            .unwrap();
    }
    let pause = session.pauses().await.unwrap().remove(0);
    assert_eq!(
        session
            .answer(&pause.id, Answer::Approve)
            .await
            .unwrap()
            .done()["result"],
        pause.input
    );
}
