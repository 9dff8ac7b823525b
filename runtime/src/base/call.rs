//! A model's call, and how it ends.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use reqwest::header::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::{MANY_BYTES, Uploads};
use crate::{Error, Pause};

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
    let all = fields
        .iter()
        .flat_map(|field| field.split(','))
        .map(str::trim)
        .filter(|field| !field.is_empty());
    let all: Vec<String> = all.take(MOST_FIELDS + 1).map(str::to_owned).collect();
    match all.len() <= MOST_FIELDS && all.iter().all(|field| field.len() <= LONGEST_FIELD) {
        true => Ok(all),
        false => Err(Error::invalid(format!(
            "`select` takes at most {MOST_FIELDS} paths of {LONGEST_FIELD} bytes"
        ))),
    }
}

/// Who gets a call's result, and what comes with the call beside its input.
#[derive(Clone)]
pub(crate) struct Reading {
    pub audience: Audience,
    pub all: bool,
    pub select: Vec<String>,
    /// The id of the program that makes the call.
    pub program: Option<String>,
    /// Whether a successful response's body is left to be read as it arrives.
    pub streams: bool,
    pub uploads: Uploads,
}

impl From<Audience> for Reading {
    fn from(audience: Audience) -> Self {
        Self {
            audience,
            all: false,
            select: Vec::new(),
            program: None,
            streams: false,
            uploads: Uploads::new(),
        }
    }
}

/// How a call ended.
///
/// ```
/// use toolwire::Outcome;
///
/// fn show(outcome: Outcome) {
///     match outcome {
///         Outcome::Paused(pause) => println!("ask the user: {}", pause.prompt),
///         done_or_failed => println!("tell the model: {}", done_or_failed.to_model()),
///     }
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[allow(
    clippy::large_enum_variant,
    reason = "a `Box` would keep patterns from reaching into the pause"
)]
pub enum Outcome {
    /// The tool answered. For an operation that includes an error status.
    Done(Output),
    /// It was refused, or failed.
    Failed(Error),
    /// It waits for a person.
    Paused(Pause),
}

impl Outcome {
    /// Whether nothing ran this time: the same call had been made before, and this is what became of it.
    pub fn is_repeat(&self) -> bool {
        match self {
            Self::Done(output) => output.is_repeat,
            Self::Failed(error) => error.is_repeat(),
            Self::Paused(_) => false,
        }
    }

    pub(crate) fn repeated(self) -> Self {
        match self {
            Self::Done(output) => Self::Done(Output {
                is_repeat: true,
                ..output
            }),
            Self::Failed(error) => Self::Failed(error.repeated()),
            paused => paused,
        }
    }

    /// What to hand to the model: the result, `{"error": ..}`, or a note that the call is waiting. A sign-in's URL is
    /// for the user alone, so it is not in the note.
    pub fn to_model(&self) -> Value {
        match self {
            Self::Done(output) => output.value.clone(),
            Self::Failed(error) => {
                let mut value = json!({ "error": error.to_string() });
                error
                    .partial()
                    .into_iter()
                    .for_each(|partial| value["partial"] = partial.clone());
                error
                    .report()
                    .into_iter()
                    .flatten()
                    .for_each(|(key, member)| value[key] = member.clone());
                value
            }
            Self::Paused(pause) => {
                json!({ "paused": format!("The call has not run, and waits for the user. {}", pause.prompt) })
            }
        }
    }
}

/// The result of a call that is done.
#[derive(Clone)]
pub struct Output {
    pub(crate) tool: String,
    pub(crate) value: Value,
    /// The result before `to_model_output` changed it.
    pub(crate) whole: Option<Value>,
    pub(crate) origin: Origin,
    pub(crate) is_repeat: bool,
    /// The response, if its body is still to be read.
    pub(crate) unread: Option<Arc<Mutex<Option<reqwest::Response>>>>,
}

#[derive(Clone)]
pub(crate) enum Origin {
    /// A plain value.
    Value,
    /// A list of MCP content parts, with the structured content that came beside them.
    #[cfg_attr(not(feature = "mcp"), allow(dead_code))]
    Parts(Option<Value>),
    /// `{status, statusText, body, ..}`. `url` is the one that was asked, unless the result has been stored since.
    #[cfg_attr(not(feature = "openapi"), allow(dead_code))]
    Http {
        status: u16,
        headers: HeaderMap,
        raw: Bytes,
        form: BodyForm,
        url: Option<Box<Url>>,
    },
}

/// How a response's bytes became its `body`.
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

impl Output {
    pub(crate) fn new(value: Value, origin: Origin) -> Self {
        Self {
            tool: String::new(),
            value,
            whole: None,
            origin,
            is_repeat: false,
            unread: None,
        }
    }

    pub(crate) fn take_unread(&mut self) -> Option<reqwest::Response> {
        super::lock(&*self.unread.take()?).take()
    }

    pub(crate) fn status(&self) -> Option<u16> {
        if let Origin::Http { status, .. } = self.origin {
            Some(status)
        } else {
            None
        }
    }

    /// Whether reading all of it may take long. It finds that out in little time.
    pub(crate) fn is_large(&self) -> bool {
        fn room_after(value: &Value, room: usize) -> Option<usize> {
            let room = room.checked_sub(16 + value.as_str().map_or(0, str::len))?;
            match value {
                Value::Array(items) => items
                    .iter()
                    .try_fold(room, |room, item| room_after(item, room)),
                Value::Object(members) => members
                    .values()
                    .try_fold(room, |room, member| room_after(member, room)),
                _ => Some(room),
            }
        }
        match &self.origin {
            Origin::Http { raw, .. } => raw.len() > MANY_BYTES,
            _ => room_after(&self.value, MANY_BYTES).is_none(),
        }
    }

    /// What the model gets.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// What the model gets.
    pub fn into_value(self) -> Value {
        self.value
    }

    /// The whole result, whatever `to_model_output` made of it.
    pub fn whole(&self) -> &Value {
        self.whole.as_ref().unwrap_or(&self.value)
    }

    /// The bytes of an operation's response, after decompression and with secrets masked.
    pub fn bytes(&self) -> Option<&Bytes> {
        if let Origin::Http { raw, .. } = &self.origin {
            Some(raw)
        } else {
            None
        }
    }

    /// The MCP content parts, if the model's result is a list of them because it holds an image, audio or a resource.
    pub fn parts(&self) -> Option<&[Value]> {
        let is_parts = matches!(self.origin, Origin::Parts(_)) && self.whole.is_none();
        self.value
            .as_array()
            .filter(|_| is_parts)
            .map(Vec::as_slice)
    }
}

impl std::fmt::Debug for Output {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Output")
            .field("tool", &self.tool)
            .field("value", &self.value)
            .finish_non_exhaustive()
    }
}
