//! Which calls wait for an approval.

use toolwire::{Decision, Judge, async_trait};

use crate::prelude::*;

fn asks(outcome: Outcome) -> bool {
    assert!(!matches!(outcome, Outcome::Failed(_)), "{outcome:?}");
    matches!(outcome, Outcome::Paused(_))
}

#[tokio::test]
async fn never_writes_and_always_ask_as_they_say() {
    let server = Mock::ok().await;
    for (approval, expected) in [
        (Approval::never(), (false, false)),
        (Approval::writes(), (false, true)),
        (Approval::always(), (true, true)),
    ] {
        let session = session(notes(&server.url).approval(approval));
        assert_eq!(
            (asks(read(&session).await), asks(write(&session).await)),
            expected
        );
    }
    assert_eq!(server.count(), 3);
}

#[tokio::test]
async fn once_holds_for_one_tool_user_tenant_and_session_and_a_denial_grants_nothing() {
    let server = Mock::ok().await;
    let (registry, session) = signing_in(with(notes(&server.url).approval(Approval::once())));
    session
        .answer(&write(&session).await.paused().id, Answer::Deny)
        .await
        .unwrap()
        .failed();
    session
        .answer(&write(&session).await.paused().id, Answer::Approve)
        .await
        .unwrap()
        .done();
    write(&session).await.done();
    read(&session).await.paused();
    for other in [
        session.clone().user("u2"),
        session.clone().tenant("t2"),
        registry.session("other").user("u1"),
    ] {
        write(&other).await.paused();
    }
}

#[tokio::test]
async fn a_policy_sees_the_call_and_the_stricter_of_two_decides() {
    let server = Mock::ok().await;
    let policy = |context: Context| match (
        context.input()["text"].as_str(),
        context.annotations()["readOnlyHint"] == true,
    ) {
        (Some("rude"), _) => {
            Decision::Deny(format!("{} takes no rude text", context.qualified_tool()))
        }
        (_, true) => Decision::Approve,
        (_, false) => Decision::Ask,
    };
    let connection = notes(&server.url).approval(
        Approval::policy(policy).prompt(|context: Context| format!("Run {}?", context.tool())),
    );
    let session = session_of(with(connection.clone()).approval(Approval::never()));
    assert_has(
        call(&session, "api__read", json!({ "text": "rude" }))
            .await
            .failed(),
        &["api__read takes no rude text"],
    );
    assert_eq!(write(&session).await.paused().prompt, "Run write?");
    read(&session).await.done();
    read(&session_of(with(connection).approval(Approval::always())))
        .await
        .paused();
    assert_eq!(server.count(), 1);
}

struct ByText;

#[async_trait]
impl Judge for ByText {
    async fn is_clear(&self, context: &Context) -> toolwire::Result<bool> {
        match context.input()["text"].as_str() {
            Some("fail") => Err("the model is down".into()),
            Some("stall") => std::future::pending().await,
            text => Ok(text != Some("doubt")),
        }
    }
}

#[tokio::test]
async fn any_doubt_error_or_silence_of_a_judge_asks_a_person() {
    let server = Mock::ok().await;
    let session = session(notes(&server.url).approval(Approval::auto(ByText)));
    write(&session).await.done();
    tokio::time::pause();
    for text in ["doubt", "fail", "stall", &"long".repeat(20_000)] {
        call(&session, "api__write", json!({ "text": text }))
            .await
            .paused();
    }
}
