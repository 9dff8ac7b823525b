//! One suite for every store.

use toolwire::store::{MemoryStore, SqlStore, Store};
use toolwire_testing::servers::postgres;

use crate::prelude::*;

async fn suite(store: impl Store + Clone) {
    const FAR: u64 = u64::MAX;
    let text = "'; DROP TABLE toolwire_state; -- é\n";
    assert!(store.swap("a/1", None, Some((text, FAR))).await.unwrap());
    assert!(!store.swap("a/1", None, Some(("again", FAR))).await.unwrap());
    assert!(!store.swap("a/1", Some("other"), None).await.unwrap());
    assert_eq!(store.get("a/1").await.unwrap().unwrap(), text);

    let values: Vec<String> = (0..16).map(|number| number.to_string()).collect();
    let swaps = join_all(
        values
            .iter()
            .map(|value| store.swap("a/1", Some(text), Some((value, FAR)))),
    )
    .await;
    assert_eq!(
        swaps
            .into_iter()
            .filter(|swapped| *swapped.as_ref().unwrap())
            .count(),
        1
    );

    for (key, keep_until) in [("a/z", FAR), ("a/B", 10), ("a0", FAR), ("A/1", FAR)] {
        store
            .swap(key, None, Some(("value", keep_until)))
            .await
            .unwrap();
    }
    let keys = async || {
        store
            .list("a/")
            .await
            .unwrap()
            .into_iter()
            .map(|(key, _)| key)
            .collect::<Vec<_>>()
    };
    assert_eq!(keys().await, ["a/1", "a/B", "a/z"]);
    let page = async |after| {
        store
            .list_after("a/", after, 1)
            .await
            .unwrap()
            .into_iter()
            .map(|(key, _)| key)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        [page("").await, page("a/1").await, page("a/z").await],
        [vec!["a/1"], vec!["a/B"], vec![]]
    );
    store.prune(11).await.unwrap();
    assert!(store.swap("a/z", Some("value"), None).await.unwrap());
    assert_eq!(keys().await, ["a/1"]);

    // Each step of a call in a registry of its own, the last after the key was rotated.
    let server = Mock::ok().await;
    let process = |keys: &[&str]| {
        let builder = with(
            notes(&server.url)
                .auth(Portal::default().auth())
                .approval(Approval::once()),
        )
        .store(store.clone());
        signing_in(keys.iter().fold(builder, |builder, key| {
            builder.encryption_key(Secret::new(*key))
        }))
    };
    let pause = call(&process(&[]).1, "api__write", json!({ "text": "a\0b" }))
        .await
        .paused();
    let pause = process(&[KEY])
        .1
        .answer(&pause.id, Answer::Approve)
        .await
        .unwrap()
        .paused();
    let newer = KEY.to_uppercase();
    assert_has(
        process(&[&newer]).1.pauses().await.unwrap_err(),
        &["encrypted with another key"],
    );
    come_back(&process(&[&newer, KEY]).0, &pause, "code", "token")
        .await
        .done();
    assert_eq!(server.last().query(), "text=a%00b");
}

#[tokio::test]
async fn memory() {
    suite(MemoryStore::new()).await;
}

#[tokio::test]
async fn sqlite() {
    let folder = tempfile::tempdir().unwrap();
    suite(
        SqlStore::open(&format!(
            "sqlite:{}",
            folder.path().join("state.db").display()
        ))
        .await
        .unwrap(),
    )
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/servers/install"]
async fn postgresql() {
    let (_server, url) = postgres().await;
    suite(
        join_all((0..4).map(|_| SqlStore::open(&url)))
            .await
            .into_iter()
            .map(Result::unwrap)
            .next_back()
            .unwrap(),
    )
    .await;
}

#[tokio::test]
async fn a_registry_prunes_old_rows() {
    let store = MemoryStore::new();
    store.swap("old", None, Some(("value", 1))).await.unwrap();
    write(&session_of(
        with(notes("https://api.example.com").approval(Approval::always())).store(store.clone()),
    ))
    .await
    .paused();
    assert_eq!(store.get("old").await.unwrap(), None);
}
