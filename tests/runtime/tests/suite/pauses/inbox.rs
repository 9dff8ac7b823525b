//! A tenant's open approvals, and who may answer them.

use toolwire::store::{MemoryStore, Store};
use toolwire::{InboxQuery, Session};

use crate::prelude::*;

fn is_manager(context: Context) -> bool {
    context
        .approver()
        .is_some_and(|approver| approver.id() == "manager")
}

async fn texts(session: &Session, mut query: InboxQuery) -> Vec<Vec<Value>> {
    let mut pages = Vec::new();
    loop {
        let page = session.inbox(query.clone()).await.unwrap();
        pages.push(
            page.pauses
                .iter()
                .map(|pause| pause.input["text"].clone())
                .collect(),
        );
        let Some(next) = page.next else { return pages };
        query = query.after(next);
    }
}

#[tokio::test]
async fn the_inbox_has_the_tenants_open_approvals_oldest_first_in_pages() {
    let server = Mock::ok().await;
    let gated = |approval| notes(&server.url).approval(approval);
    let builder = with(gated(Approval::always().responders(is_manager)))
        .connection("own", gated(Approval::always()));
    let registry = builder.build().unwrap();
    let mut pauses = Vec::new();
    for (text, tenant, tool) in [
        ("a", "t", "api"),
        ("b", "t", "own"),
        ("c", "other", "api"),
        ("d", "t", "api"),
        ("e", "t", "api"),
    ] {
        let session = registry.session(text).tenant(tenant).user(text);
        pauses.push(
            call(&session, &format!("{tool}__write"), json!({ "text": text }))
                .await
                .paused(),
        );
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    let manager = registry.session("d").tenant("t").user("manager");
    assert_eq!(
        texts(&manager, InboxQuery::new().limit(2)).await,
        [["a", "b"], ["d", "e"]]
    );
    manager
        .decide(&pauses[3].id, Answer::Approve)
        .await
        .unwrap();
    assert_eq!(
        texts(&manager, InboxQuery::new().answerable()).await,
        [["a", "e"]]
    );
    assert_eq!(
        texts(&manager.user("b"), InboxQuery::new().answerable()).await,
        [["b"]]
    );

    assert_eq!(server.count(), 0);
    registry
        .session_of(&pauses[3])
        .resume(&pauses[3].id)
        .await
        .unwrap()
        .done();
}

/// Counts the rows that are read. It has only the methods of the first release.
#[derive(Clone, Default)]
struct Counting(MemoryStore, Arc<AtomicUsize>);

#[toolwire::async_trait]
impl Store for Counting {
    async fn get(&self, key: &str) -> toolwire::Result<Option<String>> {
        self.1.fetch_add(1, SeqCst);
        self.0.get(key).await
    }

    async fn list(&self, prefix: &str) -> toolwire::Result<Vec<(String, String)>> {
        self.0
            .list(prefix)
            .await
            .inspect(|rows| _ = self.1.fetch_add(rows.len(), SeqCst))
    }

    async fn swap(
        &self,
        key: &str,
        old: Option<&str>,
        new: Option<(&str, u64)>,
    ) -> toolwire::Result<bool> {
        self.0.swap(key, old, new).await
    }

    async fn prune(&self, now: u64) -> toolwire::Result<()> {
        self.0.prune(now).await
    }
}

#[tokio::test]
async fn opening_and_listing_read_nothing_of_what_is_settled() {
    let store = Counting::default();
    let session = session_of(
        with(notes("https://api.example.com").approval(Approval::always())).store(store.clone()),
    );
    let mut reads = Vec::new();
    for round in 0..20 {
        let pause = session
            .call(ToolCall::new("api__write", json!({})).with_id(round.to_string()))
            .await
            .paused();
        assert_eq!(
            session.pauses().await.unwrap(),
            session.inbox(InboxQuery::new()).await.unwrap().pauses
        );
        session.decide(&pause.id, Answer::Deny).await.unwrap();
        reads.push(store.1.swap(0, SeqCst));
    }
    assert_eq!(reads[19], reads[0]);
}

#[tokio::test]
async fn a_pause_shows_what_the_call_does_and_no_secret() {
    let server = Mock::ok().await;
    let names = ["org", "api_key", "pin", "signed", "by"];
    let parameters =
        names.map(|name| json!({ "name": name, "in": "query", "schema": { "type": "string" } }));
    let operation =
        json!({ "operationId": "write", "summary": "Sends a note", "parameters": parameters });
    let signed = async |context: Context| {
        Ok::<_, Error>(
            context
                .get_token(&Auth::token("a-token"))
                .await?
                .expose()
                .to_owned(),
        )
    };
    let connection = api(&server, json!({ "/notes": { "post": operation } }))
        .approval(Approval::always())
        .provide("org", "acme")
        .provide("api_key", "hush")
        .provide("pin", "1234")
        .secret_arguments(["pin"])
        .provide("signed", signed)
        .provide("by", |context: Context| {
            context
                .approver()
                .map_or("nobody", Principal::id)
                .to_owned()
        });
    let pause = json!(
        call(&session(connection), "api__write", json!({}))
            .await
            .paused()
    );
    let shown = [&pause["operation"], &pause["summary"], &pause["provided"]];
    assert_eq!(
        shown,
        [
            &json!("POST /notes"),
            &json!("Sends a note"),
            &json!({ "org": "acme" })
        ]
    );
    assert!(
        pause["created_at"].as_u64() < pause["expires_at"].as_u64() && pause["created_at"].is_u64()
    );
}

#[tokio::test]
async fn an_approver_never_gets_the_requesters_link_and_a_callback_can_need_a_visitor() {
    let connection = notes("https://api.example.com").auth(Portal::default().auth());
    let builder =
        with(connection.approval(Approval::always().responders(is_manager))).require_visitor(true);
    let (registry, clerk) = signing_in(builder);
    let (id, manager) = (
        write(&clerk).await.paused().id,
        clerk.clone().user("manager"),
    );
    for outcome in [
        manager.answer(&id, Answer::Approve).await,
        manager.resume(&id).await,
        manager.outcome(&id).await,
    ] {
        assert_eq!(outcome.unwrap().paused().challenge, None);
    }
    let back = toolwire_runtime_tests::portal::parameters(
        &clerk.outcome(&id).await.unwrap().paused(),
        "code",
        "token",
    );
    assert_eq!(
        registry
            .callback(back.clone(), None)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::NotAllowed
    );
    registry.callback(back, clerk.principal()).await.unwrap();
}

#[tokio::test]
async fn a_registrys_responders_add_to_a_connections_rule() {
    let server = Mock::ok().await;
    for (own, may_answer) in [
        (Approval::always(), false),
        (Approval::never(), true),
        (Approval::always().responders(true), true),
    ] {
        let clerk = session_of(
            with(notes(&server.url).approval(own))
                .approval(Approval::always().responders(is_manager)),
        );
        let pause = write(&clerk).await.paused();
        assert!(clerk.answer(&pause.id, Answer::Approve).await.is_err());
        assert_eq!(
            clerk
                .user("manager")
                .answer(&pause.id, Answer::Approve)
                .await
                .is_ok(),
            may_answer
        );
    }
}

#[tokio::test]
async fn a_resumed_call_is_judged_on_the_attributes_that_the_user_has_now() {
    let server = Mock::ok().await;
    let by_role = |context: Context| match context.user().unwrap().attribute("role") {
        Some("admin") => toolwire::Decision::Ask,
        _ => toolwire::Decision::Deny("only for admins".into()),
    };
    let session = session(notes(&server.url).approval(Approval::policy(by_role)));
    let pause = write(
        &session
            .clone()
            .user(Principal::new("u1").with_attribute("role", "admin")),
    )
    .await
    .paused();
    assert_has(
        session
            .answer(&pause.id, Answer::Approve)
            .await
            .unwrap()
            .failed(),
        &["only for admins"],
    );
}
