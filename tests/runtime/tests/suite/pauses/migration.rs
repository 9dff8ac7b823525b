//! Paused calls of format 1 are moved once, whoever starts, races or crashes.

use std::path::Path;

use toolwire::auth::OAuth;
use toolwire::store::{MemoryStore, SqlStore, Store};
use toolwire::{InboxQuery, Pause, PauseKind, Session};
use toolwire_runtime_tests::portal::parameters;
use toolwire_runtime_tests::stores::Yielding;

use crate::prelude::*;

/// The fixture's rows are tied to this URL, so the mock is its proxy.
const SERVICE: &str = "http://127.0.0.1:9";
const APPROVAL: &str = "42debb7f2ab17168b1f078eb4ef9a221";

fn fixture(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(name)
}

async fn fill(store: &impl Store) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("state.db");
    std::fs::copy(fixture("store-1.sqlite"), &file).unwrap();
    let old = SqlStore::open(&format!("sqlite:{}", file.display()))
        .await
        .unwrap();
    for (key, text) in old.list("").await.unwrap() {
        store
            .swap(&key, None, Some((&text, u64::MAX)))
            .await
            .unwrap();
    }
}

async fn service() -> Mock {
    Mock::start(|_| mock::json(200, json!({ "access_token": "a-token" }))).await
}

fn writes(service: &Mock) -> usize {
    service
        .seen()
        .iter()
        .filter(|seen| seen.query().contains("text=hi"))
        .count()
}

fn replica(store: impl Store, service: &Mock, approval: Approval) -> (Registry, Session) {
    let connection = notes(SERVICE)
        .auth(Auth::oauth(OAuth::authorization_code(
            "agent", SERVICE, SERVICE,
        )))
        .approval(approval)
        .provide("org", "stored")
        .instance_key("account");
    let proxy = toolwire::reqwest::Proxy::all(&service.url).unwrap();
    let builder = with(connection)
        .store(store)
        .encryption_key(Secret::new(KEY))
        .http(move |http| http.proxy(proxy.clone()));
    let (registry, session) = signing_in(builder);
    (registry, session.tenant("acme"))
}

async fn old_rows(store: &impl Store) -> Vec<(String, String)> {
    let mut rows = store.list("").await.unwrap();
    rows.retain(|(key, _)| key.contains("/pause/"));
    rows
}

#[tokio::test]
async fn replicas_that_start_at_once_send_the_call_once() {
    let service = service().await;
    for head_start in 0..40 {
        let store = Yielding::default();
        fill(&store).await;
        let answers = (0..3).map(|number| {
            let (_, session) = replica(store.clone(), &service, Approval::once());
            async move {
                for _ in 0..number * head_start {
                    tokio::task::yield_now().await;
                }
                session.answer(APPROVAL, Answer::Approve).await
            }
        });
        for answer in join_all(answers).await {
            assert!(
                answer
                    .err()
                    .is_none_or(|error| error.kind() == ErrorKind::Settled)
            );
        }
        assert_eq!(writes(&service), head_start + 1);
        assert_eq!(old_rows(&store).await, []);
    }
}

/// Fails once it has taken a number of writes.
struct Crashing {
    rows: MemoryStore,
    writes_left: AtomicUsize,
}

#[toolwire::async_trait]
impl Store for Crashing {
    async fn get(&self, key: &str) -> toolwire::Result<Option<String>> {
        self.rows.get(key).await
    }

    async fn list(&self, prefix: &str) -> toolwire::Result<Vec<(String, String)>> {
        self.rows.list(prefix).await
    }

    async fn swap(
        &self,
        key: &str,
        old: Option<&str>,
        new: Option<(&str, u64)>,
    ) -> toolwire::Result<bool> {
        if self.writes_left.load(SeqCst) == 0 {
            return Err(Error::new("the process has crashed"));
        }
        self.writes_left.fetch_sub(1, SeqCst);
        self.rows.swap(key, old, new).await
    }

    async fn prune(&self, _: u64) -> toolwire::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn another_replica_finishes_after_a_crash_at_any_write() {
    let service = service().await;
    let sign_in: Pause =
        serde_json::from_slice(&std::fs::read(fixture("pause-1.json")).unwrap()).unwrap();
    for writes_left in 0.. {
        let store = MemoryStore::new();
        fill(&store).await;
        let crashing = Crashing {
            rows: store.clone(),
            writes_left: writes_left.into(),
        };
        let has_crashed = replica(crashing, &service, Approval::once())
            .1
            .pauses()
            .await
            .is_err();

        // A call is never in two rows from which it could be sent.
        for (key, text) in old_rows(&store).await {
            let copy = store
                .get(&key.replace("/pause/", "/paused/"))
                .await
                .unwrap();
            assert!(
                copy.is_none() || !text.contains(r#""data":{"pause""#),
                "{text}"
            );
        }

        // The callback is the first thing that this replica hears of the tenant.
        let (registry, session) = replica(store.clone(), &service, Approval::once());
        let back = parameters(&sign_in, "code", "a-code");
        registry
            .callback(back, sign_in.requester.as_ref())
            .await
            .unwrap();
        registry
            .session_of(&sign_in)
            .resume(&sign_in.id)
            .await
            .unwrap()
            .done();
        let inbox = session.inbox(InboxQuery::new()).await.unwrap().pauses;
        assert_eq!((inbox.len(), inbox[0].kind), (1, PauseKind::Approval));
        assert_eq!(session.pauses().await.unwrap(), inbox);
        assert_eq!(old_rows(&store).await, []);
        if !has_crashed {
            assert!(writes_left > 10);
            break;
        }
    }
}

#[tokio::test]
async fn the_policy_still_says_who_may_answer() {
    let store = MemoryStore::new();
    fill(&store).await;
    let only_a_manager_lets_it_write = |context: Context| {
        context.annotations()["readOnlyHint"] == true
            || context
                .approver()
                .is_some_and(|user| user.id() == "manager")
    };
    let approval = Approval::always().responders(only_a_manager_lets_it_write);
    let (_, session) = replica(store, &service().await, approval);
    for answer in [Answer::Approve, Answer::Deny] {
        assert_eq!(
            session.decide(APPROVAL, answer).await.unwrap_err().kind(),
            ErrorKind::NotAllowed
        );
    }
    session
        .user("manager")
        .decide(APPROVAL, Answer::Approve)
        .await
        .unwrap();
}

#[tokio::test]
async fn an_app_that_asked_for_a_visitor_needs_one_for_an_earlier_sign_in_too() {
    let store = MemoryStore::new();
    fill(&store).await;
    let sign_in: Pause =
        serde_json::from_slice(&std::fs::read(fixture("pause-1.json")).unwrap()).unwrap();
    let builder = Registry::builder()
        .store(store)
        .encryption_key(Secret::new(KEY))
        .require_visitor(true);
    let refusal = builder
        .build()
        .unwrap()
        .callback(parameters(&sign_in, "code", "a-code"), None)
        .await;
    assert_eq!(refusal.unwrap_err().kind(), ErrorKind::NotAllowed);
}
