//! What a document says of an operation's pages, and the words that services use for them.
//!
//! Lowering makes the plan, and `paging` follows it during a call. This module imports nothing else of the crate.

pub mod words;

use std::ops::Not;

use serde::{Deserialize, Serialize};

/// What a document says of an operation's pages. A place in a reply is a list of names, from the body inwards.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Paging {
    /// The places of the reply's lists, with the likeliest to hold the items first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lists: Vec<Vec<String>>,
    /// Whether the first of them holds the items, even when it is empty and another is not.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_sure: bool,
    /// The inputs that may choose a page.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<PageInput>,
    /// The place of the next page's URL or cursor, if the document states it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<Vec<String>>,
    /// The place in an item of what an [`AfterId`](Role::AfterId) input takes, if the document states it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item_id: Option<Vec<String>>,
    /// The input that says how many items a page holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<SizeInput>,
    /// Whether the document gives the reply a member that leads on, so that a reply without it is the last.
    #[serde(skip_serializing_if = "Not::not")]
    pub declares_next: bool,
    /// Whether the document states which input chooses a page.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_stated: bool,
    /// Whether the document shows that there are pages. Without that, a reply may still lead to one.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_shown: bool,
    /// Whether it is a POST that only its name shows to be a read.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_presumed_read: bool,
}

/// The input that says how many items a page holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SizeInput {
    /// Where it is in the input.
    pub place: Vec<String>,
    /// The size that the document gives a page if the input is left out.
    pub default: Option<i64>,
}

/// An input that may choose a page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageInput {
    /// Where it is in the input.
    pub place: Vec<String>,
    /// Its name, made [`plain`](words::plain).
    pub name: String,
    /// What it takes.
    pub role: Role,
    /// The number of the first page or item, if the document says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first: Option<i64>,
}

/// What a [`PageInput`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// What the last reply gave for it.
    Cursor,
    /// A page's number.
    Page,
    /// The number of items to pass over.
    Offset,
    /// The id of the item that the page comes after.
    AfterId,
    /// The id of the item that the page comes before.
    BeforeId,
    /// Perhaps only a filter. It is set only if a reply names its next value.
    Bound,
}

impl Role {
    /// Whether the input takes a number that can be worked out from the last page's.
    pub fn counts(self) -> bool {
        matches!(self, Self::Page | Self::Offset)
    }

    /// Whether the input takes an item's id.
    pub fn takes_id(self) -> bool {
        matches!(self, Self::AfterId | Self::BeforeId)
    }
}
