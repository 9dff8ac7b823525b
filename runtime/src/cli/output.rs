//! `--output`: a result's body in a file.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use toolwire_spec::json::Members;

use crate::{Error, Output, Result, Session};

/// Saves the body, and gives the rest of the result. An error's body is not what was asked for, so it stays.
pub(super) async fn save(session: &Session, mut output: Output, file: &Path) -> Result<Value> {
    let write = |bytes: &[u8]| {
        let written = std::fs::write(file, bytes).map(|()| bytes.len() as u64);
        written.map_err(|error| Error::new(format!("cannot write `{}`: {error}", file.display())))
    };
    let is_joined = output.value()["body"] != output.whole()["body"];
    let (bytes, mut rest) = match session.body_of(&mut output) {
        Some(_) if !(200..300).contains(&output.whole()["status"].as_u64().unwrap_or(0)) => {
            return Ok(output.into_value());
        }
        Some(_) if is_joined => (
            write(output.value()["body"].to_string().as_bytes())?,
            output.into_value(),
        ),
        Some(body) => (body.save(file).await?, output.into_value()),
        None => (write(&content(&output))?, json!({})),
    };
    rest.as_object_mut()
        .and_then(|members| members.remove("body"));
    rest["saved"] = json!({ "bytes": bytes, "file": file.display().to_string() });
    Ok(rest)
}

/// An MCP tool's one picture or file, or else its text or JSON.
fn content(output: &Output) -> Vec<u8> {
    let encoded = match output.parts() {
        Some([only]) => only.text("data").or(only["resource"].text("blob")),
        _ => None,
    };
    let text = || {
        output
            .value()
            .as_str()
            .map_or_else(|| output.value().to_string(), str::to_owned)
            .into_bytes()
    };
    encoded
        .and_then(|text| STANDARD.decode(text).ok())
        .unwrap_or_else(text)
}
