//! Rows that an earlier build has stored.

use std::collections::BTreeMap;
use std::path::Path;

use toolwire::Value;
use toolwire::store::{MemoryStore, Store};

/// The year 2500.
const FAR_AHEAD: u64 = 16_725_225_600_000;

/// A store with the rows of this file. A file that does not exist is written from what `make` stores, once, for a new
/// format. Its times of expiry are moved far ahead.
pub async fn store(name: &str, make: impl AsyncFnOnce(MemoryStore)) -> MemoryStore {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(name);
    if !path.exists() {
        let made = MemoryStore::new();
        make(made.clone()).await;
        let mut rows = BTreeMap::new();
        for (key, text) in made.list("").await.unwrap() {
            let mut value: Value = text.parse().unwrap();
            prolong(&mut value);
            rows.insert(key, value);
        }
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, serde_json::to_string_pretty(&rows).unwrap() + "\n").unwrap();
        panic!("{} is new: commit it", path.display());
    }
    let rows: BTreeMap<String, Value> =
        serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let store = MemoryStore::new();
    for (key, value) in rows {
        store
            .swap(&key, None, Some((&value.to_string(), FAR_AHEAD)))
            .await
            .unwrap();
    }
    store
}

fn prolong(value: &mut Value) {
    for (key, member) in value.as_object_mut().into_iter().flatten() {
        let is_expiry = key.contains("until") || key.contains("expires");
        if is_expiry && member.as_u64() > Some(0) {
            *member = FAR_AHEAD.into();
        }
        prolong(member);
    }
}

#[tokio::test]
async fn an_encrypted_value_of_format_2_opens() {
    use crate::prelude::*;

    let remembered = async |store: MemoryStore, value: &'static str| {
        let tool = toolwire::LocalTool::new(
            "recall",
            "Recalls.",
            move |context: Context, _: BTreeMap<String, Value>| async move {
                context
                    .memo("site", || async { Ok(value.to_owned()) })
                    .await
            },
        );
        let registry = Registry::builder()
            .tool(tool)
            .store(store)
            .encryption_key(Secret::new(KEY));
        call(&session_of(registry), "recall", json!({}))
            .await
            .done()
    };
    let store = store("sealed-2.json", async |store| {
        drop(remembered(store, "stored").await)
    })
    .await;
    assert_has(&store.list("").await.unwrap()[0].1, &["sealed"]);
    assert_eq!(remembered(store, "computed").await, "stored");
}

#[test]
fn a_pin_of_format_2_opens_and_is_written_the_same() {
    let text = include_str!("../../fixtures/pin-2.json");
    let pin = toolwire_spec::pin::Pin::parse(text).unwrap();
    assert_eq!(pin.to_text(), text);
}
