//! A saved copy of a remote document or of an MCP server's tool list, which the user commits.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::{digest, to_bytes};
use crate::lower::Lowered;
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
    let (old, new) = (digests(connection, old), digests(connection, new));
    let added = new
        .keys()
        .filter(|name| !old.contains_key(*name))
        .map(|name| ("added", name));
    let removed = old
        .keys()
        .filter(|name| !new.contains_key(*name))
        .map(|name| ("removed", name));
    let changed = old
        .iter()
        .filter(|(name, was)| new.get(*name).is_some_and(|now| now != *was));
    let changes = added
        .chain(removed)
        .chain(changed.map(|(name, _)| ("changed", name)));
    changes
        .map(|(change, name)| format!("{change} {connection}__{name}"))
        .collect()
}

fn digests(connection: &str, lowered: &Lowered) -> BTreeMap<String, String> {
    let of = |tool: &crate::lower::Tool| {
        let mut parts = vec![to_bytes(&tool.definition)];
        parts.push(to_bytes(&self_contained(
            &tool.definition.schema,
            &lowered.input_schemas,
            usize::MAX,
        )));
        for response in &tool.responses {
            parts.push(to_bytes(&response.status));
            if let crate::lower::Content::Json(schema) = &response.content {
                parts.push(to_bytes(&self_contained(
                    schema,
                    &lowered.output_schemas,
                    usize::MAX,
                )));
            }
        }
        (tool.head.name(connection), digest(parts))
    };
    lowered.tools.iter().map(of).collect()
}
