//! A call's outcome as an MCP result.

use rmcp::ErrorData;
use rmcp::model::{CallToolResponse, CallToolResult};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolwire_spec::json::Members;

use crate::{Output, Pause, PauseStatus};

const JOINED: &str =
    "This is the outcome of your earlier try, which has been approved. The call ran once.";

/// `has_joined` says that an earlier try of the call has this outcome.
pub(super) fn of(output: &Output, has_joined: bool) -> Value {
    let mut result = if let Some(parts) = output.parts() {
        json!({ "content": parts })
    } else if let Some(parts) = with_media_apart(output) {
        json!({ "content": parts })
    } else {
        match output.value() {
            Value::String(words) => json!({ "content": [text(words)] }),
            value @ Value::Object(_) => {
                json!({ "content": [text(&value.to_string())], "structuredContent": value })
            }
            value => json!({ "content": [text(&value.to_string())] }),
        }
    };
    // What the app has shaped may have been shaped to hide something.
    if output.shown().is_none() {
        if let Some(structured) = output.reply().structured() {
            result["structuredContent"] = structured.clone();
        }
        if let Some(meta) = &output.meta {
            result["_meta"] = meta.clone();
        }
    }
    if output.status() >= Some(400) {
        result["isError"] = true.into();
    }
    if has_joined && let Some(content) = result["content"].as_array_mut() {
        content.push(text(JOINED));
    }
    result
}

/// The parts for a response that is a picture or a sound: the response without its bytes, and then those.
fn with_media_apart(output: &Output) -> Option<[Value; 2]> {
    let response = output.reply().http()?;
    let media_type = response.body.text("contentType")?;
    let (kind, _) = media_type.split_once('/')?;
    let is_media = ["image", "audio"].contains(&kind) && response.is_a_file();
    let mut shown = if output.is_offloaded_whole {
        output.whole().clone()
    } else {
        output.value().clone()
    };
    if !is_media || shown["body"] != response.body {
        return None;
    }
    let data = shown["body"].as_object_mut()?.remove("base64")?;
    Some([
        text(&shown.to_string()),
        json!({ "type": kind, "data": data, "mimeType": media_type }),
    ])
}

pub(super) fn failure(message: &str) -> Result<CallToolResponse, ErrorData> {
    complete(json!({ "content": [text(message)], "isError": true }))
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

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub(super) fn complete(result: Value) -> Result<CallToolResponse, ErrorData> {
    let mut result: CallToolResult = typed(result)?;
    result.result_type = CallToolResult::success(Vec::new()).result_type;
    Ok(CallToolResponse::Complete(result))
}

pub(super) fn internal_error(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

pub(super) fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value).map_err(internal_error)
}
