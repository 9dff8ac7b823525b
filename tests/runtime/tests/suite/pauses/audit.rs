//! Events as an audit log.

use crate::prelude::*;

#[tokio::test]
async fn events_say_who_asked_who_answered_and_how_it_went() {
    let (server, events) = (
        Mock::start(|_| reply(429, &[("retry-after", "0")], "")).await,
        Events::default(),
    );
    let connection = notes(&server.url).approval(Approval::writes().responders(true));
    let clerk = session_of(events.watch(with(connection)).event_inputs(true)).tenant("acme");
    let manager = clerk.clone().user("manager");
    read(&clerk).await.done();
    manager
        .answer(
            &write(&clerk).await.paused().id,
            Answer::ApproveWith(json!({})),
        )
        .await
        .unwrap()
        .done();
    manager
        .answer(
            &write(&clerk).await.paused().id,
            Answer::DenyWith("no".into()),
        )
        .await
        .unwrap()
        .failed();

    let log = json!(events.all());
    let expected = [
        (
            1,
            json!({ "type": "call_settled", "ok": false, "error": null, "status": 429, "attempts": 3 }),
        ),
        (
            2,
            json!({ "type": "call_requested", "input": { "text": "hi" } }),
        ),
        (
            4,
            json!({ "resolution": "approved", "answered_by": Principal::new("manager"), "edited_input": {} }),
        ),
        (
            5,
            json!({ "type": "call_settled", "attempts": 1, "repeat": false }),
        ),
        (
            8,
            json!({ "resolution": "denied", "answered_by": Principal::new("manager"), "reason": "no" }),
        ),
        (
            9,
            json!({ "type": "call_settled", "ok": false, "error": "denied", "attempts": 0 }),
        ),
    ];
    for (at, members) in expected {
        assert!(
            members
                .as_object()
                .unwrap()
                .iter()
                .all(|(key, value)| log[at][key] == *value),
            "{}",
            log[at]
        );
    }
    assert!(
        events
            .all()
            .iter()
            .all(|event| event.user.as_ref() == clerk.principal()
                && event.tenant == clerk.tenant_id())
    );
    assert!(events.all().is_sorted_by_key(|event| event.time) && events.all()[0].time > 0);
}
