//! Records the user's answer to an MCP server's question.

use serde_json::{Value, json};
use toolwire_spec::json::Members;
use toolwire_spec::validate::Validator;

use crate::call::check_requester;
use crate::pause::{Step, StoredPause};
use crate::{Answer, Context, Error, EventKind, Resolution, Result};

/// Only the requester may answer, as the server takes the answer for theirs.
pub(super) async fn record(
    session: &Context,
    stored: &mut StoredPause,
    answer: Answer,
) -> Result<()> {
    let asked = stored.context(session);
    check_requester(asked.caller(), session.caller(), true)?;
    let question = stored.pause.question.clone().unwrap_or_default();
    let (reply, resolution) = match answer {
        Answer::Deny | Answer::DenyWith(_) => (json!({ "action": "decline" }), Resolution::Denied),
        _ if question["mode"] == "url" => (json!({ "action": "accept" }), Resolution::Approved),
        Answer::Approve => (accepted(&question, json!({}))?, Resolution::Approved),
        Answer::ApproveWith(content) => (accepted(&question, content)?, Resolution::Approved),
    };
    stored
        .step(&session.services().state, Step::AnswerQuestion { reply })
        .await?;
    asked.emit(|| EventKind::InteractionSettled {
        pause_id: stored.pause.id.clone(),
        resolution,
        answered_by: session.user().cloned(),
        reason: None,
        edited_input: None,
    });
    if stored.pause.question.is_some() {
        asked.emit(|| EventKind::InteractionOpened {
            pause: Box::new(stored.as_sent()),
        });
    }
    Ok(())
}

/// The reply that fills in the form with this content and its defaults, if that fits it.
fn accepted(question: &Value, mut content: Value) -> Result<Value> {
    let mut form = question["requestedSchema"].clone();
    let Value::Object(fields) = &mut content else {
        return Err(Error::invalid(
            "the answer has to be an object with the form's fields",
        ));
    };
    for (name, field) in form.entries("properties") {
        if let Some(default) = field.get("default") {
            fields.entry(name).or_insert_with(|| default.clone());
        }
    }
    content.sort_all_objects();
    form.sort_all_objects();
    let problems = Validator::new(&form).refusals(&content, &[], &form);
    if !problems.is_empty() {
        return Err(Error::invalid(format!(
            "the answer does not fit the form:\n- {}",
            problems.join("\n- ")
        )));
    }
    Ok(json!({ "action": "accept", "content": content }))
}
