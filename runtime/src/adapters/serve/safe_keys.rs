//! Renames the input keys that a model provider would refuse, since an MCP client hands its tools on as they are.

use serde_json::{Value, json};
use toolwire_spec::json::Members;
use toolwire_spec::schema::children;

use crate::model::{Dialect, ProviderTools, ToolDefinition};
use crate::{Session, ToolCall};

pub(super) fn with_safe_keys(mut tool: ToolDefinition) -> ToolDefinition {
    if let Some(presented) = renamed(&tool) {
        tool.input_schema = presented.definitions()[0]["input_schema"].clone();
    }
    tool
}

/// Maps the keys of [`with_safe_keys`] back. The tool's own keys pass as they are.
pub(super) async fn with_own_keys(session: &Session, call: ToolCall) -> ToolCall {
    if !call.name.contains('*')
        && let Ok([tool]) = session.tools(&[&call.name]).await.as_deref()
        && let Some(presented) = renamed(tool)
        && let Ok(restored) = presented
            .call(&json!({ "name": presented.definitions()[0]["name"], "input": call.input }))
    {
        return restored;
    }
    call
}

/// The tool as providers take it, if it has a key that one of them would refuse.
fn renamed(tool: &ToolDefinition) -> Option<ProviderTools> {
    if !has_unsafe_key(&tool.input_schema) {
        return None;
    }
    Dialect::Anthropic.present(std::slice::from_ref(tool)).ok()
}

fn has_unsafe_key(schema: &Value) -> bool {
    let mut found = schema.entries("properties").any(|(key, _)| !is_safe(key));
    children(schema, &mut |child| found |= has_unsafe_key(child));
    found
        || schema
            .entries("$defs")
            .any(|(_, definition)| has_unsafe_key(definition))
}

fn is_safe(key: &str) -> bool {
    (1..=64).contains(&key.len())
        && key
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}
