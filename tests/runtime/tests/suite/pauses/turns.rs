//! All the calls of one reply of the model's.

use toolwire::PauseStatus;
use toolwire::model::{Dialect, ToolDefinition, Turn, TurnState};
use toolwire::store::MemoryStore;
use toolwire_runtime_tests::portal::parameters;
use toolwire_runtime_tests::stores::Yielding;

use crate::prelude::*;

#[tokio::test]
async fn a_turn_waits_in_a_saved_state_and_gives_its_results_in_order() {
    let (server, store) = (Mock::start(|seen| mock::json(200, seen.query().into())).await, MemoryStore::new());
    let process = || session_of(with(notes(&server.url).approval(Approval::writes())).store(store.clone()));
    let tools = Dialect::Gemini.present(&ToolDefinition::fixed()).unwrap();
    let calls = [("write", "yes"), ("read", "now"), ("write", "no"), ("write", "yes"), ("wirte", "typo")];
    let calls = calls.map(|(tool, text)| {
        let input = json!({ "name": format!("api__{tool}"), "input": { "text": text } });
        json!({ "functionCall": { "name": "connection_call", "args": input } })
    });
    let fresh = json!(Turn::new(calls));
    let run = async |saved: &Value| {
        let mut turn = serde_json::from_value(saved.clone()).unwrap();
        (process().run_turn(&tools, &mut turn).await.unwrap(), json!(turn))
    };
    let (TurnState::Waiting(pauses), saved) = run(&fresh).await else { panic!("nothing waits") };
    assert_eq!((pauses.len(), server.count()), (3, 1));

    process().answer(&pauses[0].id, Answer::Approve).await.unwrap().done();
    process().decide(&pauses[1].id, Answer::DenyWith("not that".into())).await.unwrap();
    let (waiting, saved) = run(&saved).await;
    assert_eq!(waiting, TurnState::Waiting(pauses[2..].to_vec()));
    assert_eq!(process().decide(&pauses[2].id, Answer::Approve).await.unwrap().status, PauseStatus::Ready);

    // A state that was saved before the first run leads to the same writes.
    for state in [saved, fresh] {
        let (TurnState::Ended(results), _) = run(&state).await else { panic!("something waits") };
        let expected = ["text=yes", "text=now", "not that", "text=yes", "no tool"];
        assert_eq!(results.len(), expected.len());
        results.iter().zip(expected).for_each(|(result, part)| assert_has(result, &[part]));
    }
    assert_eq!(server.seen().iter().filter(|seen| seen.method == "POST").count(), 2);
}

#[tokio::test]
async fn one_run_after_a_sign_in_ends_all_the_calls_that_waited_for_it() {
    let server = Mock::ok().await;
    let builder = with(notes(&server.url).auth(Portal::default().auth())).store(Yielding::default());
    let (registry, session) = signing_in(builder.encryption_key(Secret::new(KEY)));
    let tools = Dialect::Anthropic.present(&ToolDefinition::fixed()).unwrap();
    let one = |id| json!({ "id": id, "name": "connection_call", "input": { "name": "api__write" } });
    let mut turn = Turn::new(["a", "b", "c"].map(one));
    let TurnState::Waiting(pauses) = session.run_turn(&tools, &mut turn).await.unwrap() else {
        panic!("nothing waits")
    };
    registry.callback(parameters(&pauses[2], "code", "token"), None).await.unwrap();
    assert!(matches!(session.run_turn(&tools, &mut turn).await.unwrap(), TurnState::Ended(_)));
    assert_eq!(server.count(), 3);
}
