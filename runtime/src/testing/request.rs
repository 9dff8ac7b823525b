//! What a test is told of a request.

use bytes::Bytes;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;
use toolwire_spec::definition::AutoFilled;
use toolwire_spec::inputs;

use crate::backend::Call;
use crate::base::Mask;
use crate::middleware;

/// One request that was sent, with its secrets masked. A retry and a further page are each one more. For an MCP or local
/// tool only `tool` and `input` are set.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Request {
    /// The tool's qualified name.
    pub tool: String,
    /// The input, with the provided arguments.
    pub input: Value,
    /// The method, in upper case.
    pub method: String,
    /// The whole URL.
    pub url: String,
    /// The URL's path and query.
    pub path: String,
    /// The headers.
    pub headers: HeaderMap,
    /// The body. It is empty for an upload that a real service reads as it comes.
    pub body: Bytes,
    /// The query of a server's link to a further page.
    pub(super) page: Vec<String>,
}

impl Request {
    /// The body as JSON, or null if it is none.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// An idempotency key that toolwire has made is left out, as it differs from run to run.
    pub(super) fn of(call: &Call<'_>) -> Self {
        let mut input = call.input.clone();
        for (place, auto_filled) in call
            .tool
            .definition
            .plan()
            .iter()
            .flat_map(|plan| &plan.auto_filled)
        {
            if *auto_filled == AutoFilled::IdempotencyKey
                && *inputs::get(&input, place) == call.context.key_of_page(call.page.unwrap_or(0))
            {
                inputs::take(&mut input, place);
            }
        }
        let tool = call.context.qualified_tool().to_owned();
        Self {
            tool,
            input,
            page: call.linked_query.to_vec(),
            ..Self::default()
        }
    }

    pub(super) fn sent_as(self, request: &middleware::Request) -> Self {
        Self {
            method: request.method().to_string(),
            url: request.url().to_string(),
            path: request.url()[url::Position::BeforePath..].to_owned(),
            headers: request.headers().clone(),
            body: Bytes::copy_from_slice(request.body().unwrap_or_default()),
            ..self
        }
    }

    pub(super) fn masked(mut self, mask: &Mask) -> Self {
        mask.value(&mut self.input);
        mask.text(&mut self.url);
        mask.text(&mut self.path);
        for part in &mut self.page {
            mask.text(part);
        }
        for value in self.headers.values_mut() {
            let mut text = String::from_utf8_lossy(value.as_bytes()).into_owned();
            mask.text(&mut text);
            // The new value is not marked as sensitive, so a failed assertion shows it.
            *value = HeaderValue::try_from(text).unwrap_or(HeaderValue::from_static(""));
        }
        self.body = match String::from_utf8(self.body.to_vec()) {
            Ok(mut text) => {
                mask.text(&mut text);
                text.into()
            }
            Err(_) => mask.file(&self.body).into_owned().into(),
        };
        self
    }
}
