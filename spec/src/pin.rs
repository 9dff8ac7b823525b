//! A saved copy of a remote document or of an MCP server's tool list, which the user commits.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::{digest, to_bytes};
use crate::lower::{Content, Lowered};
use crate::schema::self_contained;

/// The folder of the pins, inside the folder of the connections.
pub const FOLDER: &str = "pins";
const VERSION: u64 = 1;

/// The content of a pin file.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pin {
    /// An OpenAPI document.
    OpenApi {
        /// Where it was pulled from.
        url: String,
        /// It, and the documents that it refers to, by URL.
        documents: BTreeMap<String, Value>,
    },
    /// An MCP server's tools.
    Mcp {
        /// The array from `tools/list`, sorted by name.
        tools: Value,
    },
}

#[derive(Serialize, Deserialize)]
struct File<P> {
    version: u64,
    pin: P,
}

impl Pin {
    /// A pin of the tools that a server listed.
    pub fn mcp(mut tools: Vec<Value>) -> Self {
        tools.sort_by(|left, right| left["name"].as_str().cmp(&right["name"].as_str()));
        let mut tools = Value::Array(tools);
        tools.sort_all_objects();
        Self::Mcp { tools }
    }

    /// Reads a pin file.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        let newer =
            |version| format!("it has format version {version}; upgrade toolwire to read it");
        match serde_json::from_str::<File<Self>>(text) {
            Ok(File {
                version: VERSION,
                pin,
            }) => Ok(pin),
            Ok(File { version, .. }) => Err(newer(version)),
            Err(error) => match serde_json::from_str::<File<serde::de::IgnoredAny>>(text) {
                Ok(File { version, .. }) if version != VERSION => Err(newer(version)),
                _ => Err(format!(
                    "it is damaged ({error}); run `toolwire sync` to write it again"
                )),
            },
        }
    }

    /// The text of the pin file, laid out so that a change makes a readable diff.
    pub fn to_text(&self) -> String {
        serde_json::to_string_pretty(&File {
            version: VERSION,
            pin: self,
        })
        .unwrap_or_default()
            + "\n"
    }
}

/// One line for each tool that was added, removed or changed.
pub fn drift(connection: &str, old: &Lowered, new: &Lowered) -> Vec<String> {
    let old = digests(connection, old);
    let new = digests(connection, new);
    let mut lines = Vec::new();
    for name in new.keys() {
        if !old.contains_key(name) {
            lines.push(format!("added {connection}__{name}"));
        }
    }
    for name in old.keys() {
        if !new.contains_key(name) {
            lines.push(format!("removed {connection}__{name}"));
        }
    }
    for (name, was) in &old {
        if new.get(name).is_some_and(|now| now != was) {
            lines.push(format!("changed {connection}__{name}"));
        }
    }
    lines
}

/// A digest of each tool's definition, inputs and responses, by the tool's name.
fn digests(connection: &str, lowered: &Lowered) -> BTreeMap<String, String> {
    let mut digests = BTreeMap::new();
    for tool in &lowered.tools {
        let input = self_contained(&tool.definition.schema, &lowered.input_schemas, usize::MAX);
        let mut parts = vec![to_bytes(&tool.definition), to_bytes(&input)];
        for response in &tool.responses {
            parts.push(to_bytes(&response.status));
            if let Content::Json(schema) = &response.content {
                parts.push(to_bytes(&self_contained(
                    schema,
                    &lowered.output_schemas,
                    usize::MAX,
                )));
            }
        }
        digests.insert(tool.head.name(connection), digest(parts));
    }
    digests
}
