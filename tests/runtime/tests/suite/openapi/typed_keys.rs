//! `typed`, `formats` and `typed_errors`, and `input!` for local tools.

use jiff::Timestamp;
use toolwire::{ErrorBody, RunError, Session, input};
use toolwire_runtime_tests::connections::calendar::types::EventsPutError;
use toolwire_runtime_tests::connections::calendar::{self, EventsPut};
use uuid::Uuid;

use crate::prelude::*;

fn calendar(server: &Mock) -> Session {
    session_of(
        Registry::builder().connection("calendar", calendar::connection().base_url(&server.url)),
    )
}

fn event() -> EventsPut {
    input!(EventsPut { id: Uuid::nil(), body: { starts: Timestamp::UNIX_EPOCH, ends: null, guests: [Uuid::max()] } })
}

#[tokio::test]
async fn the_authors_own_types_go_both_ways() {
    let server = Mock::start(|seen| {
        mock::json(
            200,
            if seen.index == 0 {
                seen.json()
            } else {
                json!({ "starts": "soon" })
            },
        )
    })
    .await;
    let response = calendar(&server).run(event()).await.unwrap();
    assert_eq!(
        server.last().json(),
        json!({ "starts": "1970-01-01T00:00:00Z", "ends": null, "guests": [Uuid::max()] })
    );
    assert_eq!(
        (
            response.http_status(),
            response.body.starts,
            response.body.guests
        ),
        (Some(200), Timestamp::UNIX_EPOCH, Some(vec![Uuid::max()]))
    );
    let error = calendar(&server).run(event()).await.unwrap_err();
    assert!(matches!(error, RunError::Mismatch(mismatch) if mismatch.place == "/starts"));
}

#[tokio::test]
async fn a_failure_has_the_type_of_its_status_or_else_is_json() {
    let replies = [
        (409, json!({ "clash": Uuid::max() })),
        (500, json!({ "message": "oops" })),
        (409, json!({})),
        (404, json!({ "clash": Uuid::max() })),
    ];
    let server =
        Mock::start(move |seen| mock::json(replies[seen.index].0, replies[seen.index].1.clone()))
            .await;
    let fail = async || calendar(&server).run(event()).await.unwrap_err();
    let conflict = fail().await;
    assert_has(
        &conflict,
        &["`calendar__events_put` (PUT /events/{id})", "409"],
    );
    assert!(
        matches!(conflict.body::<EventsPut>(), Some(ErrorBody::Typed(EventsPutError::Conflict(body))) if body.clash == Uuid::max())
    );
    assert!(matches!(
        fail().await.body::<EventsPut>(),
        Some(ErrorBody::Typed(EventsPutError::ServerError(_)))
    ));
    assert_eq!(
        fail().await.body::<EventsPut>(),
        Some(ErrorBody::Json(json!({})))
    );
    assert!(matches!(
        fail().await.body::<EventsPut>(),
        Some(ErrorBody::Json(_))
    ));
}

#[tokio::test]
async fn the_model_keeps_a_tool_that_has_no_type() {
    let server = Mock::start(|_| mock::json(500, json!({}))).await;
    let outcome = call(&calendar(&server), "calendar__rooms_list", json!({})).await;
    assert!(
        outcome.is_failure()
            && matches!(outcome, Outcome::Done(output) if output.status() == Some(500))
    );
}

/// Pads words.
#[toolwire::tool]
fn pad(words: Vec<String>, width: usize, filler: Option<char>, note: Option<String>) -> String {
    format!("{words:?} {width} {filler:?} {note:?}")
}

#[tokio::test]
async fn a_local_tools_input_is_written_by_name() {
    let session = session_of(Registry::builder().tool(Pad::tool()));
    let response = session
        .run(input!(Pad {
            width: 3,
            words: ["a"],
            filler: '-'
        }))
        .await
        .unwrap();
    assert_eq!(
        (response.http_status(), response.body.as_str()),
        (None, r#"["a"] 3 Some('-') None"#)
    );
}
