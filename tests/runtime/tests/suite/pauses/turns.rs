//! All the calls of one reply of the model's.

use toolwire::PauseStatus;
use toolwire::model::{Dialect, ProviderTools, ToolDefinition, Turn, TurnState};
use toolwire::store::MemoryStore;
use toolwire_runtime_tests::portal::parameters;
use toolwire_runtime_tests::stores::Yielding;

use crate::prelude::*;

#[tokio::test]
async fn a_turn_waits_in_a_saved_state_and_gives_its_results_in_order() {
    let (server, store) = (
        Mock::start(|seen| mock::json(200, seen.query().into())).await,
        MemoryStore::new(),
    );
    let process =
        || session_of(with(notes(&server.url).approval(Approval::writes())).store(store.clone()));
    let tools = Dialect::Gemini.present(&ToolDefinition::fixed()).unwrap();
    let calls = [
        ("write", "yes"),
        ("read", "now"),
        ("write", "no"),
        ("write", "yes"),
        ("wirte", "typo"),
    ];
    let calls = calls.map(|(tool, text)| {
        let input = json!({ "name": format!("api__{tool}"), "input": { "text": text } });
        json!({ "functionCall": { "name": "connection_call", "args": input } })
    });
    let fresh = json!(Turn::new(calls));
    let run = async |saved: &Value| {
        let mut turn = serde_json::from_value(saved.clone()).unwrap();
        (
            process().run_turn(&tools, &mut turn).await.unwrap(),
            json!(turn),
        )
    };
    let (TurnState::Waiting(pauses), saved) = run(&fresh).await else {
        panic!("nothing waits")
    };
    assert_eq!((pauses.len(), server.count()), (3, 1));

    process()
        .answer(&pauses[0].id, Answer::Approve)
        .await
        .unwrap()
        .done();
    process()
        .decide(&pauses[1].id, Answer::DenyWith("not that".into()))
        .await
        .unwrap();
    let (waiting, saved) = run(&saved).await;
    assert_eq!(waiting, TurnState::Waiting(pauses[2..].to_vec()));
    assert_eq!(
        process()
            .decide(&pauses[2].id, Answer::Approve)
            .await
            .unwrap()
            .status,
        PauseStatus::Ready
    );

    // A state that was saved before the first run leads to the same writes.
    for state in [saved, fresh] {
        let (TurnState::Ended(results), _) = run(&state).await else {
            panic!("something waits")
        };
        let expected = ["text=yes", "text=now", "not that", "text=yes", "no tool"];
        assert_eq!(results.len(), expected.len());
        results
            .iter()
            .zip(expected)
            .for_each(|(result, part)| assert_has(result, &[part]));
    }
    assert_eq!(
        server
            .seen()
            .iter()
            .filter(|seen| seen.method == "POST")
            .count(),
        2
    );
}

#[tokio::test]
async fn one_run_after_a_sign_in_ends_all_the_calls_that_waited_for_it() {
    let server = Mock::ok().await;
    let builder =
        with(notes(&server.url).auth(Portal::default().auth())).store(Yielding::default());
    let (registry, session) = signing_in(builder.encryption_key(Secret::new(KEY)));
    let tools = Dialect::Anthropic
        .present(&ToolDefinition::fixed())
        .unwrap();
    let one =
        |id| json!({ "id": id, "name": "connection_call", "input": { "name": "api__write" } });
    let mut turn = Turn::new(["a", "b", "c"].map(one));
    let TurnState::Waiting(pauses) = session.run_turn(&tools, &mut turn).await.unwrap() else {
        panic!("nothing waits")
    };
    registry
        .callback(
            parameters(&pauses[2], "code", "token"),
            pauses[2].requester.as_ref(),
        )
        .await
        .unwrap();
    assert!(matches!(
        session.run_turn(&tools, &mut turn).await.unwrap(),
        TurnState::Ended(_)
    ));
    assert_eq!(server.count(), 3);
}

fn one_write() -> (ProviderTools, Turn) {
    let call = json!({ "id": "a", "name": "connection_call", "input": { "name": "api__write" } });
    (
        Dialect::Anthropic
            .present(&ToolDefinition::fixed())
            .unwrap(),
        Turn::new([call]),
    )
}

#[tokio::test]
async fn a_turn_that_runs_during_a_denial_gets_its_words() {
    for head_start in 0..20 {
        let server = Mock::ok().await;
        let session = session_of(
            with(notes(&server.url).approval(Approval::always())).store(Yielding::default()),
        );
        let (tools, mut turn) = one_write();
        let TurnState::Waiting(pauses) = session.run_turn(&tools, &mut turn).await.unwrap() else {
            panic!()
        };
        let denial = async {
            for _ in 0..head_start {
                tokio::task::yield_now().await;
            }
            session
                .decide(&pauses[0].id, Answer::DenyWith("not today".into()))
                .await
                .unwrap()
        };
        let results = async {
            loop {
                if let TurnState::Ended(results) =
                    session.run_turn(&tools, &mut turn).await.unwrap()
                {
                    break results;
                }
            }
        };
        assert_has(&tokio::join!(denial, results).1[0], &["not today"]);
    }
}

#[tokio::test]
async fn a_turn_that_was_not_saved_waits_for_a_call_that_can_still_run() {
    // A socket that does not listen refuses every connection.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let session = session(
        notes(&format!("http://{}", socket.local_addr().unwrap())).approval(Approval::always()),
    );
    let (tools, fresh) = one_write();
    let TurnState::Waiting(pauses) = session.run_turn(&tools, &mut fresh.clone()).await.unwrap()
    else {
        panic!()
    };
    session
        .decide(&pauses[0].id, Answer::Approve)
        .await
        .unwrap();
    let TurnState::Waiting(again) = session.run_turn(&tools, &mut fresh.clone()).await.unwrap()
    else {
        panic!("the model was told of a failure, and the call can still be resumed")
    };
    assert_eq!(
        (&again[0].id, again[0].status),
        (&pauses[0].id, PauseStatus::Ready)
    );
}

#[tokio::test]
async fn a_store_that_fails_is_the_apps_error_and_not_the_calls_result() {
    let (server, store) = (Mock::ok().await, Yielding::default());
    let session =
        session_of(with(notes(&server.url).approval(Approval::always())).store(store.clone()));
    let (tools, mut turn) = one_write();
    store.set_down(true);
    assert_eq!(
        session
            .run_turn(&tools, &mut turn)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::Store
    );
    store.set_down(false);
    assert!(matches!(
        session.run_turn(&tools, &mut turn).await.unwrap(),
        TurnState::Waiting(_)
    ));
}
