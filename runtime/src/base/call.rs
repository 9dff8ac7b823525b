//! A call as it is made.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Uploads;
use crate::Error;

/// A call as a model makes it.
///
/// ```
/// use toolwire::{ToolCall, json};
///
/// let call = ToolCall::new("github__issues_list", json!({ "state": "open" })).with_id("call_1").all_pages().select(["title"]);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// The provider's id for the call. If it is empty, the call gets a random one.
    pub id: String,
    /// A qualified name, a local tool's name, `connection_search` or `connection_call`.
    pub name: String,
    /// The model's input.
    pub input: Value,
    /// Whether to read every page of a list.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub all: bool,
    /// The fields of the result that the model wants. If there are none, it gets all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub select: Vec<String>,
}

impl ToolCall {
    /// A call of the named tool.
    pub fn new(name: impl Into<String>, input: Value) -> Self {
        Self {
            id: String::new(),
            name: name.into(),
            input,
            all: false,
            select: Vec::new(),
        }
    }

    /// Sets the provider's id for the call.
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = id.into();
        self
    }

    /// Reads every page of the list, so that the result's `body` holds all the items. If a limit ends that early, the
    /// result has `more`, which says how to go on.
    pub fn all_pages(mut self) -> Self {
        self.all = true;
        self
    }

    /// Gives the model only these fields of the result, such as `title` or `labels.name`. A path goes through lists, and
    /// for an operation it starts in the body. A JSON pointer such as `/body/*/title` works too.
    pub fn select(mut self, fields: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.select = fields.into_iter().map(Into::into).collect();
        self
    }
}

/// The paths of a selection, of which several may have been written as one with commas.
pub(crate) fn split_fields(fields: Vec<String>) -> Result<Vec<String>, Error> {
    const MOST_FIELDS: usize = 200;
    const LONGEST_FIELD: usize = 500;
    let mut paths = Vec::new();
    for path in fields.iter().flat_map(|field| field.split(',')) {
        let path = path.trim();
        if path.is_empty() {
            continue;
        }
        if paths.len() == MOST_FIELDS || path.len() > LONGEST_FIELD {
            return Err(Error::invalid(format!(
                "`select` takes at most {MOST_FIELDS} paths of {LONGEST_FIELD} bytes"
            )));
        }
        paths.push(path.to_owned());
    }
    Ok(paths)
}

/// Who gets a call's result, and what comes with the call beside its input.
#[derive(Clone)]
pub(crate) struct Reading {
    pub audience: Audience,
    /// Whether it is one of the app's own typed calls.
    pub is_typed: bool,
    pub all: bool,
    pub select: Vec<String>,
    /// The id of the program that makes the call.
    pub program: Option<String>,
    /// Whether a successful response's body is left to be read as it arrives.
    pub streams: bool,
    /// Whether the caller reads the further pages of a list, one at a time.
    pub by_page: bool,
    pub uploads: Uploads,
}

impl From<Audience> for Reading {
    fn from(audience: Audience) -> Self {
        Self {
            audience,
            is_typed: audience == Audience::Rust,
            all: false,
            select: Vec::new(),
            program: None,
            streams: false,
            by_page: false,
            uploads: Uploads::new(),
        }
    }
}

/// Who gets the result.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Audience {
    Model,
    /// A typed caller, for whom `to_model_output` does not run.
    Rust,
    /// A model's program. It gets what the app's function gives, and nothing is cut from that.
    Program,
}
