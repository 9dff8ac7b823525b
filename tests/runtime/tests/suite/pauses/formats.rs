//! What an earlier release stored opens whole. The fixtures never change; a new format gets a new one.
//! Their rows are as that release wrote them, but for the times of expiry, which are put off by a century.

use std::path::Path;

use toolwire::auth::OAuth;
use toolwire::store::{MemoryStore, SqlStore, Store};
use toolwire::{Pause, PauseKind, PauseStatus, Session};
use toolwire_runtime_tests::portal::parameters;

use crate::prelude::*;

/// Stored rows are tied to the URLs that they were made for, so these are fixed, and the mock is their proxy.
const SERVICE: &str = "http://127.0.0.1:9";

async fn service() -> Mock {
    Mock::start(|seen| {
        let token = format!("from-{}", seen.field("code").or(seen.field("refresh_token")).unwrap_or_default());
        mock::json(
            200,
            json!({ "access_token": token, "refresh_token": "refresh", "token_type": "bearer", "expires_in": 0 }),
        )
    })
    .await
}

fn agent(store: impl Store, proxy: &Mock, memo: &'static str) -> (Registry, Session) {
    let org = move |context: Context| async move { context.memo("org", async || Ok(memo.to_owned())).await };
    let auth = Auth::oauth(OAuth::authorization_code("agent", SERVICE, SERVICE));
    let connection = notes(SERVICE).auth(auth).approval(Approval::once()).provide("org", org).instance_key("account");
    let proxy = toolwire::reqwest::Proxy::all(&proxy.url).unwrap();
    let builder =
        with(connection).store(store).encryption_key(Secret::new(KEY)).http(move |http| http.proxy(proxy.clone()));
    let (registry, session) = signing_in(builder);
    (registry, session.tenant("acme"))
}

#[tokio::test]
async fn version_1_opens_with_its_pauses_grants_and_memos() {
    let (fixtures, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures"), tempfile::tempdir().unwrap());
    std::fs::copy(fixtures.join("store-1.sqlite"), folder.path().join("state.db")).unwrap();
    let store = SqlStore::open(&format!("sqlite:{}", folder.path().join("state.db").display())).await.unwrap();
    let proxy = service().await;
    let (registry, session) = agent(store, &proxy, "computed");

    // The first user has a `once` grant, an OAuth grant that is due, a memo and an open approval.
    read(&session).await.done();
    assert_eq!((proxy.last().bearer(), proxy.last().query()), ("from-refresh", "org=stored"));
    let approval = session.pauses().await.unwrap().remove(0);
    assert_eq!((approval.kind, approval.status), (PauseKind::Approval, PauseStatus::Open));
    session.answer(&approval.id, Answer::Approve).await.unwrap().done();
    assert_eq!(proxy.last().query(), "org=stored&text=hi");

    // The second has an approved call that waits for a sign-in, whose pause the app has kept.
    let kept: Pause = serde_json::from_slice(&std::fs::read(fixtures.join("pause-1.json")).unwrap()).unwrap();
    assert_eq!(registry.session_of(&kept).pauses().await.unwrap(), std::slice::from_ref(&kept));
    registry.callback(parameters(&kept, "code", "second"), None).await.unwrap();
    registry.session_of(&kept).resume(&kept.id).await.unwrap().done();
    assert_eq!(proxy.last().bearer(), "from-second");
}

#[tokio::test]
async fn a_row_of_a_later_format_is_refused_and_left_as_it_is() {
    let store = MemoryStore::new();
    let (_, session) = agent(store.clone(), &service().await, "org");
    let pause = write(&session).await.paused();
    let (key, old) = store.list("").await.unwrap().into_iter().find(|(key, _)| key.ends_with(&pause.id)).unwrap();
    let newer = old.replace(r#""version":1"#, r#""version":2"#);
    store.swap(&key, Some(&old), Some((&newer, u64::MAX))).await.unwrap();
    assert_has(session.answer(&pause.id, Answer::Approve).await.unwrap_err(), &["format version 2; upgrade toolwire"]);
    assert_eq!(store.get(&key).await.unwrap(), Some(newer));
}
