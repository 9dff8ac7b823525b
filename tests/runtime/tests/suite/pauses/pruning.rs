//! A call that is made again after some of its rows have left the store.

use toolwire::store::{MemoryStore, Store};

use crate::prelude::*;

#[tokio::test]
async fn an_old_id_does_not_answer_a_later_call() {
    const EIGHT_DAYS: u64 = 8 * 24 * 60 * 60 * 1000;
    let store = MemoryStore::new();
    let session = session_of(
        with(notes("https://api.example.com").approval(Approval::always())).store(store.clone()),
    );
    let ask = async || {
        session
            .call(ToolCall::new("api__write", json!({})).with_id("call_0"))
            .await
            .paused()
    };
    let old = ask().await;
    session.withdraw(&old.id).await.unwrap();

    // The store as it is eight days later.
    let created_at = old.created_at.unwrap();
    store.prune(created_at + EIGHT_DAYS).await.unwrap();
    let [(key, name)] = store.list("").await.unwrap().try_into().unwrap();
    let aged = name.replace(
        &created_at.to_string(),
        &(created_at - EIGHT_DAYS).to_string(),
    );
    assert!(
        store
            .swap(&key, Some(&name), Some((&aged, u64::MAX)))
            .await
            .unwrap()
    );

    assert_ne!(ask().await.id, old.id);
    assert_eq!(
        session
            .answer(&old.id, Answer::Deny)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::UnknownPause
    );
}

#[tokio::test]
async fn outcomes_make_way_in_a_full_store_and_their_calls_are_not_sent_again() {
    let server = Mock::ok().await;
    let store = MemoryStore::new();
    let session =
        session_of(with(notes(&server.url).approval(Approval::always())).store(store.clone()));
    let ask = async |id| {
        session
            .call(ToolCall::new("api__write", json!({})).with_id(id))
            .await
    };
    let first = ask("first").await.paused();
    session
        .answer(&first.id, Answer::Approve)
        .await
        .unwrap()
        .done();

    // Other outcomes fill the store to its last byte.
    let mut room: usize = 512 << 20;
    for (key, text) in store.list("").await.unwrap() {
        room -= key.len() + text.len();
    }
    let key = "tenant/outcome/large";
    let large = "x".repeat(room - key.len());
    assert!(
        store
            .swap(key, None, Some((&large, u64::MAX)))
            .await
            .unwrap()
    );
    drop(large);

    let second = ask("second").await.paused();
    session
        .answer(&second.id, Answer::Approve)
        .await
        .unwrap()
        .done();
    let repeat = ask("first").await.failed();
    assert!(repeat.may_have_run(), "{repeat}");
    assert_eq!(server.count(), 2);
}
