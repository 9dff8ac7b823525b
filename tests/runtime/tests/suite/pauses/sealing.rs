//! With a key, every stored value is encrypted, and one that cannot be opened is not taken for an absent one.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use toolwire::auth::OAuth;
use toolwire::store::{MemoryStore, Store};
use toolwire::{ModelOutput, RegistryBuilder, Session};
use toolwire_spec::json::sha256;

use crate::prelude::*;

const OTHER_KEY: &str = "another key for tests, and for nothing else";

/// The row as it would be stored without [`KEY`].
pub fn unsealed(key: &str, text: &str) -> String {
    let envelope: Value = serde_json::from_str(text).unwrap();
    let Some(sealed) = envelope["sealed"]["text"].as_str() else {
        return text.to_owned();
    };
    let bytes = STANDARD.decode(sealed).unwrap();
    let (nonce, msg) = bytes.split_first_chunk::<24>().unwrap();
    let cipher = XChaCha20Poly1305::new(&sha256(["toolwire store", KEY]).into());
    let payload = Payload {
        msg,
        aad: key.as_bytes(),
    };
    let data = String::from_utf8(cipher.decrypt(&(*nonce).into(), payload).unwrap()).unwrap();
    format!(
        r#"{{"version":1,"keep_until":{},"data":{data}}}"#,
        envelope["keep_until"]
    )
}

fn process(builder: RegistryBuilder, store: &MemoryStore, keys: &[&str]) -> (Registry, Session) {
    let mut builder = builder.store(store.clone());
    for key in keys {
        builder = builder.encryption_key(Secret::new(*key));
    }
    signing_in(builder)
}

/// A connection whose users sign in at `provider`.
fn with_oauth(server: &Mock, provider: &Mock) -> Connection {
    notes(&server.url).auth(Auth::oauth(OAuth::authorization_code(
        "agent",
        &provider.url,
        &provider.url,
    )))
}

async fn provider() -> Mock {
    Mock::start(|_| mock::json(200, json!({ "access_token": "canary-token" }))).await
}

#[tokio::test]
async fn no_key_or_value_holds_anything_readable() {
    let server =
        Mock::start(|_| mock::json(200, json!({ "text": "canary-result ".repeat(10_000) }))).await;
    let provider = provider().await;
    let org = async |context: Context| {
        context
            .memo("canary-name", async || Ok("canary-memo".to_owned()))
            .await
    };
    let connection = with_oauth(&server, &provider)
        .approval(Approval::once())
        .provide("org", org)
        .to_model_output(ModelOutput::offload());
    let store = MemoryStore::new();
    let (registry, _) = process(
        with(connection).programs(ModelOutput::default()),
        &store,
        &[KEY],
    );
    let user = Principal::new("canary-user").with_attribute("role", "canary-role");
    let session = registry
        .session("canary-session")
        .tenant("canary-tenant")
        .user(user);

    let mut kinds = Vec::new();
    let mut inspect = async || {
        for (key, text) in store.list("").await.unwrap() {
            assert!(
                !key.contains("canary") && !text.contains("canary-"),
                "{key}: {text}"
            );
            assert_ne!(unsealed(&key, &text), text, "{key} is not sealed");
            kinds.push(key.split('/').nth(1).unwrap().to_owned());
        }
    };
    let write =
        ToolCall::new("api__write", json!({ "text": "canary-input" })).with_id("canary-call");
    let pause = session.call(write).await.paused();
    inspect().await;
    let pause = session
        .answer(&pause.id, Answer::Approve)
        .await
        .unwrap()
        .paused();
    inspect().await;
    come_back(&registry, &pause, "code", "canary-code")
        .await
        .done();
    let code = "await tools.api__write({ text: 'canary-code' }); return tools.api__read({})";
    call(&session, "connection_run", json!({ "code": code }))
        .await
        .paused();
    inspect().await;
    for kind in [
        "call", "grant", "inbox", "memo", "once", "outcome", "paused", "program", "result",
    ] {
        assert!(
            kinds.iter().any(|seen| seen == kind),
            "no row of the kind `{kind}` was seen"
        );
    }
}

#[tokio::test]
async fn a_call_whose_rows_no_key_opens_is_not_sent_again() {
    let server = Mock::ok().await;
    let store = MemoryStore::new();
    let session = |keys| {
        process(
            with(notes(&server.url).approval(Approval::once())),
            &store,
            keys,
        )
        .1
    };
    let write = || ToolCall::new("api__write", json!({})).with_id("a");
    let pause = session(&[KEY]).call(write()).await.paused();
    session(&[KEY])
        .answer(&pause.id, Answer::Approve)
        .await
        .unwrap()
        .done();

    let before = store.list("").await.unwrap();
    assert_has(
        session(&[]).call(write()).await.failed(),
        &["no `encryption_key`"],
    );
    assert_has(
        session(&[OTHER_KEY]).call(write()).await.failed(),
        &["another key"],
    );
    assert_eq!(
        session(&[OTHER_KEY])
            .outcome(&pause.id)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::Store
    );
    assert_eq!(store.list("").await.unwrap(), before);
    assert!(session(&[OTHER_KEY, KEY]).call(write()).await.is_repeat());
    assert_eq!(server.count(), 1);
}

#[tokio::test]
async fn a_value_opens_only_in_its_own_row() {
    let store = MemoryStore::new();
    let (_, session) = process(
        with(notes("https://api.example.com").approval(Approval::always())),
        &store,
        &[KEY],
    );
    let first = write(&session).await.paused();
    let second = write(&session).await.paused();
    let rows = store.list("").await.unwrap();
    let row = |id: &str| rows.iter().find(|(key, _)| key.ends_with(id)).unwrap();
    let (key, text) = row(&second.id);
    assert!(
        store
            .swap(key, Some(text), Some((&row(&first.id).1, u64::MAX)))
            .await
            .unwrap()
    );
    assert_eq!(
        session
            .decide(&second.id, Answer::Approve)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::Store
    );
}

#[tokio::test]
async fn a_grant_under_a_retired_key_is_replaced_by_a_new_sign_in() {
    let server = Mock::ok().await;
    let provider = provider().await;
    let store = MemoryStore::new();
    let start = |keys| process(with(with_oauth(&server, &provider)), &store, keys);
    for keys in [&[KEY], &[OTHER_KEY]] {
        let (registry, session) = start(keys.as_slice());
        come_back(&registry, &read(&session).await.paused(), "code", "a")
            .await
            .done();
        assert_has(read(&start(&[]).1).await.failed(), &["no `encryption_key`"]);
    }
    read(&start(&[OTHER_KEY]).1).await.done();
}
