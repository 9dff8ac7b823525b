//! `--output`: a result's body in a file.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use toolwire_spec::json::Members;

use crate::{Error, Output, Result, Session};

/// Saves the body, and gives the rest of the result. An error's body is not what was asked for, so it stays.
pub(super) async fn save(session: &Session, output: Output, file: &Path) -> Result<Value> {
    let write = |bytes: &[u8]| match std::fs::write(file, bytes) {
        Ok(()) => Ok(bytes.len() as u64),
        Err(error) => Err(Error::new(format!(
            "cannot write `{}`: {error}",
            file.display()
        ))),
    };
    let Some(response) = output.reply().http() else {
        let bytes = write(&content(&output))?;
        return Ok(json!({ "saved": saved(bytes, file) }));
    };
    if !response.is_success() {
        return Ok(output.into_value());
    }
    let bytes = match output.shown_body() {
        Some(body) if *body != response.body => write(body.to_string().as_bytes())?,
        _ => session.download_of(&output).save(file).await?,
    };
    let mut rest = output.into_shown().without_body();
    rest.insert("saved".to_owned(), saved(bytes, file));
    Ok(rest.into())
}

fn saved(bytes: u64, file: &Path) -> Value {
    json!({ "bytes": bytes, "file": file.display().to_string() })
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
