//! A document that a program gives as a value.

use serde::Serialize;

/// The value as JSON. Its keys are sorted, so that equal documents give equal text whatever maps they were held in.
pub fn to_json(document: impl Serialize) -> Result<String, String> {
    let mut value = serde_json::to_value(document)
        .map_err(|error| format!("it cannot be written as JSON: {error}"))?;
    value.sort_all_objects();
    Ok(value.to_string())
}
