//! One reply as a recording holds it.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwire_spec::page_plan::words::{is_cursor, is_page_count, is_total, plain};

use super::Reply;
use super::made_up::mistake;
use super::reply::{Body, Fault};
use super::scrubber::is_secret;
use crate::base;
use crate::transport::{LongIntegers, prepare_json};
use crate::{ErrorKind, Result};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Recorded {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    body: Content,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Content {
    #[default]
    Empty,
    Json(Value),
    Text(String),
    Base64(String),
    /// An MCP tool's content parts.
    Parts {
        content: Value,
        structured: Option<Value>,
    },
    /// An MCP tool's failure.
    Error(String),
    Fault(Fault),
}

impl Recorded {
    /// `declared` are the headers that the document names.
    pub fn of_response(
        status: u16,
        headers: &HeaderMap,
        declared: &[String],
        bytes: &[u8],
    ) -> Self {
        let kept = headers
            .keys()
            .filter(|name| is_kept(name.as_str(), declared))
            .map(|name| {
                let values: Vec<_> = headers
                    .get_all(name)
                    .iter()
                    .map(|value| String::from_utf8_lossy(value.as_bytes()))
                    .collect();
                (name.to_string(), values.join(", "))
            });
        let is_json = headers
            .get("content-type")
            .and_then(|name| name.to_str().ok())
            .is_some_and(|name| name.contains("json"));
        let body = match std::str::from_utf8(bytes) {
            Ok("") => Content::Empty,
            // An integer past 64 bits becomes text, as it does in a result.
            Ok(text) => (prepare_json(text, usize::MAX, LongIntegers::AsText)
                .ok()
                .filter(|_| is_json))
            .and_then(|json| serde_json::from_str(&json).ok())
            .map_or_else(|| Content::Text(text.to_owned()), Content::Json),
            Err(_) => Content::Base64(STANDARD.encode(bytes)),
        };
        Self {
            status: Some(status),
            headers: kept.collect(),
            body,
        }
    }

    /// The result of an MCP tool, unless it is an error of toolwire's own.
    pub fn of_result(result: &Result<base::Reply>, was_sent: bool) -> Option<Self> {
        let body = match result {
            Ok(base::Reply::Parts {
                content,
                structured,
            }) => Content::Parts {
                content: content.clone().into(),
                structured: structured.clone(),
            },
            Ok(reply) => Content::Json(reply.clone().into_shown().into_json()),
            Err(error) if error.kind() == ErrorKind::Tool => Content::Error(error.to_string()),
            Err(error) => Content::Fault(Fault::of(error, was_sent)?),
        };
        Some(Self {
            body,
            ..Self::default()
        })
    }

    pub fn of_fault(fault: Fault) -> Self {
        Self {
            body: Content::Fault(fault),
            ..Self::default()
        }
    }

    /// Calls `edit` on each part that may hold a secret or a URL.
    pub fn edit(&mut self, edit: &mut dyn FnMut(&mut Value)) {
        let mut texts: Vec<&mut String> = self.headers.values_mut().collect();
        match &mut self.body {
            Content::Json(value) => edit(value),
            Content::Parts {
                content,
                structured,
            } => [content].into_iter().chain(structured).for_each(&mut *edit),
            Content::Text(text) | Content::Error(text) => texts.push(text),
            Content::Empty | Content::Base64(_) | Content::Fault(_) => {}
        }
        for text in texts {
            let mut value = Value::String(std::mem::take(text));
            edit(&mut value);
            *text = value.as_str().unwrap_or_default().to_owned();
        }
    }

    pub fn into_reply(self) -> Reply {
        let body = match self.body {
            Content::Empty => Body::Bytes(Default::default()),
            Content::Json(value) => Body::Json(value),
            Content::Text(text) => Body::Bytes(text.into()),
            Content::Base64(text) => match STANDARD.decode(text) {
                Ok(bytes) => Body::Bytes(bytes.into()),
                Err(error) => return mistake(format!("a recorded body is no base64: {error}")),
            },
            Content::Parts {
                content,
                structured,
            } => Body::Parts(content, structured),
            Content::Error(text) => return Reply::error(500, text),
            Content::Fault(fault) => Body::Fault(fault),
        };
        Reply {
            status: self.status,
            headers: self.headers.into_iter().collect(),
            body,
        }
    }
}

/// Only what a caller acts on is kept. Other headers may hold a secret, or differ from run to run.
fn is_kept(header: &str, declared: &[String]) -> bool {
    const USUAL: [&str; 7] = [
        "content-disposition",
        "content-range",
        "content-type",
        "etag",
        "link",
        "location",
        "retry-after",
    ];
    let name = plain(header);
    let is_of_pages = name.contains("pag")
        || name.contains("next")
        || is_cursor(&name)
        || is_total(&name, "")
        || is_page_count(&name);
    let is_passing = [
        "ratelimit",
        "request",
        "trace",
        "date",
        "cookie",
        "auth",
        "content",
    ]
    .iter()
    .any(|word| name.contains(word));
    USUAL.contains(&header)
        || ((is_of_pages || declared.iter().any(|known| known == header))
            && !is_passing
            && !is_secret(header))
}
