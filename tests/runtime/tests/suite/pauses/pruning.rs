//! A call that is made again after its pause has been pruned.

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
