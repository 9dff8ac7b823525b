//! A server's resources as three tools, each named after its method.

use serde_json::{Value, json};
use toolwire_spec::json::Members;
use toolwire_spec::mcp::READ_RESOURCE;

const LIST: &str = "resources/list";
const LIST_TEMPLATES: &str = "resources/templates/list";

pub(super) fn is_method(name: &str) -> bool {
    [LIST, LIST_TEMPLATES, READ_RESOURCE].contains(&name)
}

/// The tools as a server would list them.
pub(super) fn tools() -> [Value; 3] {
    let cursor = json!({ "type": "string", "description": "The `nextCursor` of the page before." });
    let paged = json!({ "type": "object", "properties": { "cursor": cursor } });
    let by_uri = json!({ "type": "object", "properties": { "uri": { "type": "string" } }, "required": ["uri"] });
    let tools = [
        (
            LIST,
            "Lists the server's resources, such as files and documents, with their URIs.",
            &paged,
        ),
        (
            LIST_TEMPLATES,
            "Lists the templates from which the URIs of further resources are made.",
            &paged,
        ),
        (
            READ_RESOURCE,
            "Reads a resource by its URI, such as that of a `resource_link` in a result.",
            &by_uri,
        ),
    ];
    tools.map(|(name, description, schema)| {
        json!({ "name": name, "description": description, "inputSchema": schema, "annotations": { "readOnlyHint": true } })
    })
}

/// A method's result in the form of a tool's. Text becomes a value, which can be selected from and offloaded.
pub(super) fn as_tool_result(method: &str, mut result: Value) -> Value {
    if method != READ_RESOURCE {
        if let Value::Object(members) = &mut result {
            members.retain(|key, _| key == "nextCursor" || key.starts_with("resource"));
        }
        return json!({ "structuredContent": result });
    }
    match result.list("contents") {
        [only] if only["text"].is_string() => {
            json!({ "content": [{ "type": "text", "text": only["text"] }] })
        }
        all if all.iter().all(|content| content["text"].is_string()) => {
            json!({ "structuredContent": { "contents": all } })
        }
        all => {
            let parts: Vec<Value> = all
                .iter()
                .map(|content| json!({ "type": "resource", "resource": content }))
                .collect();
            json!({ "content": parts })
        }
    }
}
