//! Walks a list page by page, from what its document says and what each reply shows. It sends nothing itself.
//!
//! The burden of proof is on the end. `walk` looks for a way on, and where it finds none, `doubts` has the last word on
//! whether the list is whole.

mod by_id;
mod counting;
mod cursors;
mod doubts;
mod facts;
mod failures;
mod links;
mod lists;
mod seen;
mod walk;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::inputs::InputPath;
pub use walk::Walk;

/// A successful response.
pub struct Response<'a> {
    /// Its status.
    pub status: u16,
    /// The URL that was asked.
    pub url: &'a Url,
    /// With names in lower case. A value may hold any bytes.
    pub headers: &'a [(&'a str, &'a [u8])],
    /// Its JSON.
    pub body: &'a Value,
}

/// What a response adds to the walk.
#[derive(Debug, PartialEq)]
pub struct Page {
    /// The place of its items in the body, if that can be told for sure.
    pub list: Option<Vec<String>>,
    /// Without a sure `list`, the place of the document's likeliest list, if the page has items there and nowhere else.
    pub likely_list: Option<Vec<String>>,
    /// The indexes of the items that have been read before, in order.
    pub repeated: Vec<usize>,
    /// Whether it is an earlier page over again.
    pub is_repeat: bool,
    /// What follows.
    pub next: Next,
}

/// What follows a page.
#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    /// Another page.
    At(Position),
    /// Nothing: the list is whole.
    End,
    /// No further page can be asked for, and for this reason the list may not be whole.
    Stuck(String),
}

/// How the request for a page differs from the first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Position {
    /// These inputs have these values.
    Inputs(Vec<(InputPath, Value)>),
    /// The query has these pairs, each as the server encoded it.
    Query(Vec<String>),
}

/// How a position was arrived at.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    /// It is the caller's own.
    Start,
    /// The server gave it.
    #[default]
    Given,
    /// It is the next page number or offset.
    Counted,
    /// It is page 1, which is the first again if the server counts from 1.
    Probed,
    /// It is an item's id.
    ById,
}
