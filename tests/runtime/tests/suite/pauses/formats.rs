//! What an earlier release stored opens whole. The fixtures never change; a new format gets a new one.
//! Their rows are as that release wrote them, but for the times of expiry, which are put off by a century.

use std::path::Path;

use toolwire::auth::OAuth;
use toolwire::model::{Dialect, ToolDefinition, Turn, TurnState};
use toolwire::store::{MemoryStore, SqlStore, Store};
use toolwire::{InboxQuery, Pause, PauseKind, PauseStatus, Session};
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
    let org = move |context: Context| async move {
        context.memo("org", async || Ok(memo.to_owned())).await
    };
    let auth = Auth::oauth(OAuth::authorization_code("agent", SERVICE, SERVICE));
    let connection = notes(SERVICE)
        .auth(auth)
        .approval(Approval::once())
        .provide("org", org)
        .instance_key("account");
    let proxy = toolwire::reqwest::Proxy::all(&proxy.url).unwrap();
    let builder = with(connection)
        .store(store)
        .encryption_key(Secret::new(KEY))
        .http(move |http| http.proxy(proxy.clone()));
    let (registry, session) = signing_in(builder);
    (registry, session.tenant("acme"))
}

#[tokio::test]
async fn version_1_opens_with_its_pauses_grants_and_memos() {
    let (fixtures, folder) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures"),
        tempfile::tempdir().unwrap(),
    );
    std::fs::copy(
        fixtures.join("store-1.sqlite"),
        folder.path().join("state.db"),
    )
    .unwrap();
    let store = SqlStore::open(&format!(
        "sqlite:{}",
        folder.path().join("state.db").display()
    ))
    .await
    .unwrap();
    let proxy = service().await;
    let (registry, session) = agent(store, &proxy, "computed");

    // The first user has a `once` grant, an OAuth grant that is due, a memo and an open approval.
    read(&session).await.done();
    assert_eq!(
        (proxy.last().bearer(), proxy.last().query()),
        ("from-refresh", "org=stored")
    );
    let approval = session.pauses().await.unwrap().remove(0);
    assert_eq!(
        (approval.kind, approval.status),
        (PauseKind::Approval, PauseStatus::Open)
    );
    let newer = call(&session.child("helper"), "api__write", json!({}))
        .await
        .paused();
    assert_eq!(
        session.inbox(InboxQuery::new()).await.unwrap().pauses,
        [approval.clone(), newer]
    );
    let repeat = ToolCall::new(&approval.tool, approval.input.clone()).with_id(&approval.call_id);
    assert_eq!(session.call(repeat).await.paused(), approval);
    session
        .answer(&approval.id, Answer::Approve)
        .await
        .unwrap()
        .done();
    session.outcome(&approval.id).await.unwrap().done();
    assert_eq!(proxy.last().query(), "org=stored&text=hi");

    // The second has an approved call that waits for a sign-in, whose pause the app has kept.
    let kept: Pause =
        serde_json::from_slice(&std::fs::read(fixtures.join("pause-1.json")).unwrap()).unwrap();
    assert_eq!(
        registry.session_of(&kept).pauses().await.unwrap(),
        std::slice::from_ref(&kept)
    );
    registry
        .callback(parameters(&kept, "code", "second"), None)
        .await
        .unwrap();
    registry
        .session_of(&kept)
        .resume(&kept.id)
        .await
        .unwrap()
        .done();
    assert_eq!(proxy.last().bearer(), "from-second");
}

#[tokio::test]
async fn a_row_of_a_later_format_is_refused_and_left_as_it_is() {
    let store = MemoryStore::new();
    let (_, session) = agent(store.clone(), &service().await, "org");
    let pause = write(&session).await.paused();
    let (key, old) = store
        .list("")
        .await
        .unwrap()
        .into_iter()
        .find(|(key, _)| key.ends_with(&pause.id))
        .unwrap();
    for (member, version) in [("version", 1), ("format", 2)] {
        let newer = old.replace(
            &format!(r#""{member}":{version}"#),
            &format!(r#""{member}":{}"#, version + 1),
        );
        store
            .swap(&key, Some(&old), Some((&newer, u64::MAX)))
            .await
            .unwrap();
        let refusal = session
            .answer(&pause.id, Answer::Approve)
            .await
            .unwrap_err();
        assert_has(
            refusal,
            &[&format!("format version {}; upgrade toolwire", version + 1)],
        );
        assert!(
            store
                .swap(&key, Some(&newer), Some((&old, u64::MAX)))
                .await
                .unwrap()
        );
    }
}

#[tokio::test]
async fn version_2_opens_with_its_inbox_outcomes_repeats_and_turn() {
    let fixture =
        std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/pauses-2.json"))
            .unwrap();
    let (fixture, store, proxy) = (
        serde_json::from_slice::<Value>(&fixture).unwrap(),
        MemoryStore::new(),
        service().await,
    );
    for (key, value) in fixture["rows"].as_object().unwrap() {
        store
            .swap(key, None, Some((value.as_str().unwrap(), u64::MAX)))
            .await
            .unwrap();
    }
    let (registry, session) = agent(store, &proxy, "computed");

    // The first user has a call that ran with an edit, and a turn whose one call waits for an approval.
    let ran = session
        .call(ToolCall::new("api__write", json!({ "text": "first" })).with_id("ran"))
        .await;
    assert_eq!(
        (
            ran.is_repeat(),
            &ran.done()["edited"]["input"],
            proxy.count()
        ),
        (true, &json!({ "text": "edited" }), 0)
    );
    let open = session
        .inbox(InboxQuery::new())
        .await
        .unwrap()
        .pauses
        .remove(0);
    assert_eq!(
        (open.operation.as_deref(), &open.provided["org"]),
        (Some("POST /notes"), &json!("stored"))
    );
    session.decide(&open.id, Answer::Approve).await.unwrap();
    let mut turn: Turn = serde_json::from_value(fixture["turn"].clone()).unwrap();
    let tools = Dialect::Anthropic
        .present(&ToolDefinition::fixed())
        .unwrap();
    assert!(matches!(
        session.run_turn(&tools, &mut turn).await.unwrap(),
        TurnState::Ended(_)
    ));
    assert_eq!(proxy.last().query(), "org=stored&text=second");

    // The second has two approved calls that wait for one sign-in.
    let other = session.user("u2");
    come_back(
        &registry,
        &other.pauses().await.unwrap()[0],
        "code",
        "second",
    )
    .await
    .done();
    assert_eq!(other.pauses().await.unwrap()[0].status, PauseStatus::Ready);
}
