//! The managers' routes. Who may answer is the connection's rule, so no route checks a role.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::Deserialize;
use toolwire::{Answer, InboxPage, InboxQuery, Principal};

use super::failure::Failure;
use super::{App, chat};

#[derive(Deserialize)]
pub struct Paging {
    /// The `next` of the page before.
    after: Option<String>,
}

/// `GET /inbox` gives the approvals of all chats that this user may answer.
pub async fn list(
    State(app): State<Arc<App>>,
    Extension(user): Extension<Principal>,
    Query(paging): Query<Paging>,
) -> Result<Json<InboxPage>, Failure> {
    let mut query = InboxQuery::new().answerable();
    if let Some(next) = paging.after {
        query = query.after(next);
    }
    Ok(Json(
        app.registry
            .session("inbox")
            .user(user)
            .inbox(query)
            .await?,
    ))
}

/// `POST /inbox/{session}/{pause}` takes `"approve"`, `{"approve_with": INPUT}` or `{"deny_with": REASON}`.
pub async fn answer(
    State(app): State<Arc<App>>,
    Extension(user): Extension<Principal>,
    Path((session_id, pause_id)): Path<(String, String)>,
    Json(answer): Json<Answer>,
) -> Result<StatusCode, Failure> {
    // This only records the answer. The call runs in the requester's chat, where its result or sign-in link belongs.
    let pause = app
        .registry
        .session(session_id)
        .user(user)
        .decide(&pause_id, answer)
        .await?;
    chat::wake(&app, pause);
    Ok(StatusCode::ACCEPTED)
}
