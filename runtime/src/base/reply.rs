//! What a backend gets from a tool.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::stream::BoxStream;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use super::{Envelope, MANY_BYTES, Result, Shown, lock};

/// A tool's answer, before it is shaped for anyone.
#[derive(Clone)]
pub(crate) enum Reply {
    Value(Value),
    /// MCP content parts, with the structured content that came beside them.
    Parts {
        content: Vec<Value>,
        structured: Option<Value>,
    },
    Http(Box<HttpReply>),
}

/// An operation's response.
#[derive(Clone)]
pub(crate) struct HttpReply {
    pub status: u16,
    pub headers: HeaderMap,
    /// The headers that a model gets.
    pub shown_headers: Map<String, Value>,
    /// Where the response points, relative to the connection if it stays there.
    pub location: Option<String>,
    pub body: Value,
    /// The bytes of the body, after decompression.
    pub raw: Bytes,
    pub form: BodyForm,
    /// The URL that was asked. It is kept only for a page of a list, as it is not masked.
    pub url: Option<Url>,
    pub unread: Option<UnreadBody>,
    /// Set if the body holds only a part of a list that was asked for whole.
    pub more: Option<More>,
    /// Whether the body is a list of whole pages, as no list of items could be told in them.
    pub holds_pages: bool,
}

/// How a response's bytes became its body.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "openapi"), allow(dead_code))]
pub(crate) enum BodyForm {
    Utf8,
    OtherCharset,
    /// As text, though its type does not say that it is.
    Unlabelled,
    /// As `{base64, contentType}`.
    Binary,
}

/// Why a list is not whole.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct More {
    /// The input with which to read on, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<Value>,
    pub note: String,
}

type BodyChunks = BoxStream<'static, Result<Bytes>>;

/// The body of a download. Clones share it, and the first one to take it has it.
#[derive(Clone)]
pub(crate) struct UnreadBody(Arc<Mutex<Option<BodyChunks>>>);

impl UnreadBody {
    #[cfg_attr(not(feature = "openapi"), allow(dead_code))]
    pub fn new(chunks: BodyChunks) -> Self {
        Self(Arc::new(Mutex::new(Some(chunks))))
    }

    pub fn take(&self) -> Option<BodyChunks> {
        lock(&self.0).take()
    }
}

impl Reply {
    pub fn http(&self) -> Option<&HttpReply> {
        match self {
            Self::Http(response) => Some(response),
            _ => None,
        }
    }

    /// The structured content beside MCP content parts.
    #[cfg(feature = "serve")]
    pub fn structured(&self) -> Option<&Value> {
        match self {
            Self::Parts { structured, .. } => structured.as_ref(),
            _ => None,
        }
    }

    pub fn status(&self) -> Option<u16> {
        Some(self.http()?.status)
    }

    /// Whether reading all of it may take long. Finding that out takes little time.
    pub fn is_large(&self) -> bool {
        match self {
            Self::Value(value) => room_after(value, MANY_BYTES).is_none(),
            Self::Parts { content, .. } => room_after_all(content, MANY_BYTES).is_none(),
            Self::Http(response) => response.raw.len() > MANY_BYTES,
        }
    }

    /// All of the reply, in the form that a model gets.
    pub fn into_shown(self) -> Shown {
        match self {
            Self::Value(value) => Shown::Plain(value),
            Self::Parts { content, .. } => Shown::Plain(content.into()),
            Self::Http(mut response) => Shown::Response(response.take_envelope()),
        }
    }
}

impl HttpReply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Moves the body out, with what is said about it.
    pub(super) fn take_envelope(&mut self) -> Envelope {
        let mut others = Map::new();
        if !self.shown_headers.is_empty() {
            others.insert("headers".to_owned(), self.shown_headers.clone().into());
        }
        if let Some(location) = self.location.clone() {
            others.insert("location".to_owned(), location.into());
        }
        if let Some(more) = &self.more {
            others.insert("more".to_owned(), more.to_json());
        }
        if self.holds_pages {
            let note = "The body is a list of the pages as they came, as no one list in them holds the items.";
            others.insert("pages".to_owned(), note.into());
        }
        let status = StatusCode::from_u16(self.status).ok();
        let reason = status.and_then(|status| status.canonical_reason());
        others.insert("status".to_owned(), self.status.into());
        others.insert("statusText".to_owned(), reason.unwrap_or_default().into());
        Envelope {
            body: self.body.take(),
            rest: None,
            others,
        }
    }

    /// Reads back a response that was stored in the form that a model gets. It has been masked already.
    pub fn from_stored(status: u16, headers: HeaderMap, raw: Bytes, stored: Value) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Stored {
            body: Value,
            headers: Map<String, Value>,
            location: Option<String>,
            more: Option<More>,
            pages: Option<String>,
        }
        let stored: Stored = serde_json::from_value(stored).unwrap_or_default();
        Self {
            status,
            headers,
            shown_headers: stored.headers,
            location: stored.location,
            body: stored.body,
            raw,
            form: BodyForm::Utf8,
            url: None,
            unread: None,
            more: stored.more,
            holds_pages: stored.pages.is_some(),
        }
    }
}

impl More {
    pub fn to_json(&self) -> Value {
        serde_json::json!(self)
    }
}

/// How many of `room` bytes are left after the value, roughly. It stops as soon as none are.
fn room_after(value: &Value, room: usize) -> Option<usize> {
    const BYTES_OF_A_VALUE: usize = 16;
    let room = room.checked_sub(BYTES_OF_A_VALUE)?;
    match value {
        Value::String(text) => room.checked_sub(text.len()),
        Value::Array(items) => room_after_all(items, room),
        Value::Object(members) => room_after_all(members.values(), room),
        _ => Some(room),
    }
}

fn room_after_all<'a>(
    values: impl IntoIterator<Item = &'a Value>,
    mut room: usize,
) -> Option<usize> {
    for value in values {
        room = room_after(value, room)?;
    }
    Some(room)
}
