//! A call's outcome as an MCP result.

use rmcp::ErrorData;
use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolwire_spec::json::Members;

use crate::{Output, Pause, PauseStatus};

const JOINED: &str =
    "This is the outcome of your earlier try, which has been approved. The call ran once.";

/// `has_joined` says that an earlier try of the call has this outcome.
pub(super) fn of(output: Output, has_joined: bool) -> Result<CallToolResponse, ErrorData> {
    let mut result = CallToolResult::success(Vec::new());
    // What the app has shaped may have been shaped to hide something.
    if output.shown().is_none() {
        result.structured_content = output.reply().structured().cloned();
        result.meta = output.meta.clone().map(typed).transpose()?;
    }
    result.is_error = (output.status() >= Some(400)).then_some(true);

    if let Some(parts) = output.parts() {
        result.content = typed(parts.into())?;
    } else if let Some(parts) = with_media_apart(&output) {
        result.content = typed(parts.into())?;
    } else {
        match output.into_value() {
            Value::String(words) => result.content.push(ContentBlock::text(words)),
            value => {
                let json = serde_json::to_string(&value).map_err(internal_error)?;
                result.content.push(ContentBlock::text(json));
                if value.is_object() {
                    result.structured_content.get_or_insert(value);
                }
            }
        }
    }
    if has_joined {
        result.content.push(ContentBlock::text(JOINED));
    }
    Ok(CallToolResponse::Complete(result))
}

/// The parts for a response that is a picture or a sound: the response without its bytes, and then those.
fn with_media_apart(output: &Output) -> Option<[Value; 2]> {
    let body = output.body();
    let media_type = body.text("contentType")?;
    let (kind, _) = media_type.split_once('/')?;
    // JSON may only look like a file.
    let is_a_file =
        body["base64"].is_string() && !output.bytes()?.trim_ascii_start().starts_with(b"{");
    let is_media = ["image", "audio"].contains(&kind) && is_a_file;
    let mut shown = if output.is_offloaded_whole {
        output.whole().clone()
    } else {
        output.value().clone()
    };
    if !is_media || shown["body"] != *body {
        return None;
    }
    let data = shown["body"].as_object_mut()?.remove("base64")?;
    Some([
        json!({ "type": "text", "text": shown.to_string() }),
        json!({ "type": kind, "data": data, "mimeType": media_type }),
    ])
}

pub(super) fn failure(message: &str) -> Result<CallToolResponse, ErrorData> {
    let content = vec![ContentBlock::text(message)];
    Ok(CallToolResponse::Complete(CallToolResult::error(content)))
}

/// It is flagged as an error, so that no client takes the call for done.
pub(super) fn waiting(pause: &Pause) -> Result<CallToolResponse, ErrorData> {
    let state = match pause.status {
        PauseStatus::Open => "waits for an approver, and has not run",
        _ => "is approved, and has no outcome yet",
    };
    failure(&format!(
        "The call of `{}` {state} (pause {}). Make exactly the same call later to get its outcome; that does not run it twice.",
        pause.tool, pause.id
    ))
}

pub(super) fn internal_error(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

pub(super) fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value).map_err(internal_error)
}
