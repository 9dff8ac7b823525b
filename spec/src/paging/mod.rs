//! Walks a list page by page, from what its document says and what each reply shows. It sends nothing itself.

mod cursors;
mod facts;
mod links;
mod lists;
mod walk;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::inputs::InputPath;
pub use walk::{Next, Page, Reply, Walk, Way};

/// How the request for a page differs from the first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Position {
    /// These inputs have these values.
    Inputs(Vec<(InputPath, Value)>),
    /// The query has these pairs, each as the server encoded it.
    Query(Vec<String>),
}
