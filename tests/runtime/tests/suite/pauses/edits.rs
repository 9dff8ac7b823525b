//! Approving a call with another input.

use toolwire::Decision;

use crate::prelude::*;

#[tokio::test]
async fn an_edit_is_held_to_the_schema_and_the_policy_and_the_model_is_told_what_ran() {
    let server = Mock::ok().await;
    let policy = |context: Context| match context.input()["text"].as_str() {
        Some("rude") => Decision::Deny("be polite".into()).into(),
        Some("grave") => Approval::always().responders(false),
        _ => Approval::once(),
    };
    let by_text = |context: Context| format!("for-{}", context.input()["text"].as_str().unwrap());
    let session = session(
        notes(&server.url)
            .approval(Approval::policy(policy))
            .provide("org", by_text),
    );
    let pause = write(&session).await.paused();
    let edit = |input| session.answer(&pause.id, Answer::ApproveWith(input));
    for (input, kind) in [
        (json!({ "txet": "x" }), ErrorKind::InvalidInput),
        (json!({ "text": "rude" }), ErrorKind::Denied),
        (json!({ "text": "grave" }), ErrorKind::NotAllowed),
    ] {
        assert_eq!(edit(input).await.unwrap_err().kind(), kind);
        assert_eq!(
            session.pauses().await.unwrap(),
            std::slice::from_ref(&pause)
        );
    }
    let result = edit(json!({ "text": "hello", "org": "theirs" }))
        .await
        .unwrap()
        .done();
    assert_eq!(
        (&result["status"], &result["edited"]["input"]),
        (&json!(200), &json!({ "text": "hello" }))
    );
    assert_eq!(
        (server.count(), server.last().query()),
        (1, "org=for-hello&text=hello")
    );
    write(&session).await.paused();
}
