//! What lowering gives, and the schema conversion that OpenAPI and MCP share.

mod budgets;
mod cycles;
mod flaws;
mod hiding;
mod inherited;
mod keywords;
mod name_set;
mod namer;
mod polymorphism;
mod schemas;
mod scope;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::definition::Definition;
use crate::names::Head;
pub(crate) use budgets::{Budgets, OVERDRAWN};
pub(crate) use flaws::Flaws;
#[cfg(feature = "openapi")]
pub(crate) use flaws::Loss;
pub(crate) use schemas::{Dialect, Direction, Schemas};
pub(crate) use scope::Scope;
#[cfg(feature = "openapi")]
pub(crate) use scope::address;

/// The tools of a document or server.
#[derive(Debug, Default)]
pub struct Lowered {
    /// The tools that were kept.
    pub tools: Vec<Tool>,
    /// The heads of every tool, kept or not.
    pub heads: Vec<Head>,
    /// The method and path key of every operation, kept or not.
    pub routes: Vec<(String, String)>,
    /// What input schemas refer to.
    pub input_schemas: BTreeMap<String, Value>,
    /// What response schemas refer to.
    pub output_schemas: BTreeMap<String, Value>,
    /// The flaws that were worked around.
    pub warnings: Vec<Warning>,
}

/// One lowered tool.
#[derive(Debug)]
pub struct Tool {
    /// What it is known by.
    pub head: Head,
    /// What the runtime needs.
    pub definition: Definition,
    /// Its one-line summary, for search.
    pub summary: String,
    /// Its tags, for search.
    pub tags: Vec<String>,
    /// Whether search ranks it last.
    pub deprecated: bool,
    /// Its successful responses, when they were asked for.
    pub responses: Vec<Success>,
}

/// One successful response.
#[derive(Debug)]
pub struct Success {
    /// `None` for `2XX` and `default`.
    pub status: Option<u16>,
    /// What it carries.
    pub content: Content,
}

/// The body of a response.
#[derive(Debug, PartialEq)]
pub enum Content {
    /// Nothing.
    Empty,
    /// JSON of this schema.
    Json(Value),
    /// Text.
    Text,
    /// Anything else.
    Bytes,
}

/// Which tools to lower, and how far.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Keeps only the tools that this selects.
    pub selection: Option<&'a crate::selection::Selection>,
    /// Whether to lower response schemas, which only generated types need.
    pub responses: bool,
}

impl Options<'_> {
    pub(crate) fn kept(&self, heads: &[Head]) -> Vec<bool> {
        match self.selection {
            Some(selection) => selection.names(heads).iter().map(Option::is_some).collect(),
            None => vec![true; heads.len()],
        }
    }
}

/// A flaw that cost a keyword or an operation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Warning {
    /// The file or URL.
    pub file: String,
    /// The JSON pointer within it.
    pub pointer: String,
    /// What is wrong, and what it cost.
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A line break from a document must not start a line of its own: Cargo reads those as instructions.
        let line = format!("{}#{}: {}", self.file, self.pointer, self.message);
        f.write_str(&line.replace(char::is_control, " "))
    }
}
