//! Fills in what a reply leaves to the document: a fake body, the status and the media type.

use std::sync::Arc;

use serde_json::{Value, json};
use toolwire_spec::definition::{essence, is_json};
use toolwire_spec::fake::{self, Asked};
use toolwire_spec::inputs;
use toolwire_spec::json::sha256;
use toolwire_spec::lower::{Content, Success};
use toolwire_spec::page_plan::Role;
use toolwire_spec::table::Samples;

use super::reply::Body;
use super::{Reply, Request};
use crate::catalog::{Catalog, Entry};
use crate::{Error, File};

/// One tool, as its document or pin describes its replies.
#[derive(Clone)]
pub(super) struct Described {
    pub catalog: Arc<Catalog>,
    pub index: usize,
    pub entry: Arc<Entry>,
    pub seed: u64,
}

impl Described {
    pub fn complete(&self, mut reply: Reply, request: &Request) -> Reply {
        let responses = self.responses();
        let with_status = responses
            .iter()
            .find(|response| reply.status.is_some() && response.status == reply.status);
        let (response, value) = match reply.body {
            Body::Fake(changes) => {
                let response = with_status.or(usual(&responses));
                let mut value = self.fake(response, request);
                if !changes.is_null() {
                    merge(&mut value, changes);
                }
                (response, value)
            }
            Body::Json(value) if reply.status.is_none() => {
                let fits = |response: &&Success| {
                    self.samples()
                        .is_some_and(|samples| fake::fits(samples, response, &value))
                };
                (responses.iter().find(fits).or(usual(&responses)), value)
            }
            Body::Json(value) => (with_status, value),
            _ => return reply,
        };
        reply.status = reply
            .status
            .or(response.and_then(|response| response.status));
        let is_operation = self.entry.definition.plan().is_some();
        let (body, media_type) = match response {
            Some(response) if is_operation => encoded(value, response),
            _ => (Body::Json(value), None),
        };
        let has_media_type = reply
            .headers
            .iter()
            .any(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        if !has_media_type && let Some(media_type) = media_type {
            reply.headers.push(("content-type".to_owned(), media_type));
        }
        Reply { body, ..reply }
    }

    /// The body of the usual response.
    pub fn usual_fake(&self, request: &Request) -> Value {
        self.fake(usual(&self.responses()), request)
    }

    /// The same tool, input and seed give the same body, whichever calls came before.
    fn fake(&self, response: Option<&Success>, request: &Request) -> Value {
        let (Some(samples), Some(response)) = (self.samples(), response) else {
            return json!({});
        };
        let tool = &self.entry.definition;
        let mut input = request.input.clone();
        let mut is_further_page = !request.page.is_empty();
        // A walk that counts pages gets the same items again, and so ends.
        for page_input in tool
            .plan()
            .iter()
            .flat_map(|plan| &plan.paging)
            .flat_map(|paging| &paging.inputs)
        {
            is_further_page |= !inputs::get(&input, &page_input.place).is_null()
                && page_input.role == Role::Cursor;
            inputs::take(&mut input, &page_input.place);
        }
        input.sort_all_objects();
        let hash = sha256([
            self.seed.to_string(),
            request.tool.clone(),
            input.to_string(),
        ]);
        let seed = hash
            .iter()
            .fold(0, |seed: u64, byte| seed << 8 | u64::from(*byte));
        let (body, fits) = fake::body(
            samples,
            response,
            &Asked {
                tool,
                seed,
                is_further_page,
            },
        );
        if !fits {
            tracing::warn!(
                tool = request.tool,
                "no reply could be made that fits the schema; stub this tool"
            );
        }
        body
    }

    fn samples(&self) -> Option<&Samples> {
        self.catalog.samples.get()
    }

    fn responses(&self) -> Vec<Success> {
        self.samples()
            .map(|samples| samples.responses(self.index))
            .unwrap_or_default()
    }
}

/// The first that has a body.
fn usual(responses: &[Success]) -> Option<&Success> {
    responses
        .iter()
        .min_by_key(|response| response.content == Content::Empty)
}

/// The value as that response would carry it, and its media type.
fn encoded(value: Value, response: &Success) -> (Body, Option<String>) {
    let declared = Some(essence(&response.media_type))
        .filter(|name| name.is_ascii() && name.contains('/') && !name.contains('*'));
    match (&response.content, value) {
        (Content::Empty, Value::Null) => (Body::Bytes(Default::default()), None),
        (Content::Text, Value::String(text)) => (
            Body::Bytes(text.into()),
            declared.or(Some("text/plain".to_owned())),
        ),
        (Content::Bytes, value) => match File::from_json(&value) {
            Some(File {
                bytes,
                content_type,
                ..
            }) => (
                Body::Bytes(bytes.into()),
                content_type
                    .or(declared)
                    .or(Some("application/octet-stream".to_owned())),
            ),
            None => (Body::Json(value), None),
        },
        (_, value) => (Body::Json(value), declared.filter(|name| is_json(name))),
    }
}

fn merge(value: &mut Value, changes: Value) {
    match (value, changes) {
        (Value::Object(members), Value::Object(changes)) => {
            for (key, change) in changes {
                merge(members.entry(key).or_insert(Value::Null), change);
            }
        }
        (value, changes) => *value = changes,
    }
}

pub(super) fn mistake(message: String) -> Reply {
    Body::Mistake(Error::configuration(message)).into()
}
