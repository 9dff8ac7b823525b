//! A saved copy of a remote document or of an MCP server's tool list, which the user commits.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The folder of the pins, inside the folder of the connections.
pub const FOLDER: &str = "pins";
/// Version 2 adds a server's instructions. A pin that has none is written as version 1.
const VERSION: u64 = 2;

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
        /// What the server tells a model about itself.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        instructions: String,
    },
}

#[derive(Serialize, Deserialize)]
struct File<P> {
    version: u64,
    pin: P,
}

impl Pin {
    /// A pin of the tools that a server listed.
    pub fn mcp(mut tools: Vec<Value>, instructions: String) -> Self {
        tools.sort_by(|left, right| left["name"].as_str().cmp(&right["name"].as_str()));
        let mut tools = Value::Array(tools);
        tools.sort_all_objects();
        Self::Mcp {
            tools,
            instructions,
        }
    }

    /// Reads a pin file.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        let newer =
            |version| format!("it has format version {version}; upgrade toolwire to read it");
        match serde_json::from_str::<File<Self>>(text) {
            Ok(File {
                version: 1..=VERSION,
                pin,
            }) => Ok(pin),
            Ok(File { version, .. }) => Err(newer(version)),
            Err(error) => match serde_json::from_str::<File<serde::de::IgnoredAny>>(text) {
                Ok(File { version, .. }) if version > VERSION => Err(newer(version)),
                _ => Err(format!(
                    "it is damaged ({error}); run `toolwire sync` to write it again"
                )),
            },
        }
    }

    /// The text of the pin file, laid out so that a change makes a readable diff.
    pub fn to_text(&self) -> String {
        let has_instructions =
            matches!(self, Self::Mcp { instructions, .. } if !instructions.is_empty());
        serde_json::to_string_pretty(&File {
            version: if has_instructions { VERSION } else { 1 },
            pin: self,
        })
        .unwrap_or_default()
            + "\n"
    }
}
