//! `--output`: a result's body in a file.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use toolwire_spec::json::Members;

use crate::{Download, Error, Output, Result, Session};

/// Fails unless the file could be saved, so that no call is made whose result would be lost.
pub(super) fn check(file: &Path) -> Result<()> {
    let unwritable = |why: &dyn std::fmt::Display| {
        Error::new(format!(
            "cannot write `{}`: {why}; nothing was sent",
            file.display()
        ))
    };
    let target = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    if target.is_dir() || file.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Err(unwritable(&"it is a folder"));
    }
    // A device or a pipe is written to as it is.
    if target.exists() && !target.is_file() {
        return Ok(());
    }
    let trial = target.with_added_extension(format!("{}.part", std::process::id()));
    std::fs::write(&trial, "")
        .and_then(|()| std::fs::remove_file(&trial))
        .map_err(|error| unwritable(&error))
}

/// Saves the body, and gives the rest of the result. An error's body is not what was asked for, so it stays.
pub(super) async fn save(session: &Session, output: Output, file: &Path) -> Result<Value> {
    let Some(response) = output.reply().http() else {
        let bytes = Download::of(content(&output)).save(file).await?;
        return Ok(json!({ "saved": saved(bytes, file) }));
    };
    if !response.is_success() {
        return Ok(output.into_value());
    }
    let download = match output.uncut_body() {
        Some(list) if list != output.body() => Download::of(list.to_string().into_bytes()),
        _ => session.download_of(&output),
    };
    let bytes = download.save(file).await?;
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
