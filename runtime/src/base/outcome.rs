//! How a call ends.

use std::sync::OnceLock;

use bytes::Bytes;
use serde_json::{Value, json};

use super::{More, Reply, Shown};
use crate::{Error, Pause};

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

    /// Whether it has failed, or is a response with a status of 400 or more.
    pub fn is_failure(&self) -> bool {
        match self {
            Self::Done(output) => output.status() >= Some(400),
            Self::Failed(_) => true,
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
            Self::Done(output) => output.to_shown().into_json(),
            Self::Failed(error) => {
                let mut value = json!({ "error": error.to_string() });
                if let Some(partial) = error.partial() {
                    value["partial"] = partial.clone();
                }
                for (key, member) in error.report().into_iter().flatten() {
                    value[key] = member.clone();
                }
                value
            }
            Self::Paused(pause) if pause.program.is_some() => {
                let note = "The program waits for the user at a call that has not run. Its other calls may have run, so do not run it anew.";
                json!({ "paused": format!("{note} {}", pause.prompt) })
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
    /// With its secrets masked. A response's body has moved into `whole_json`, so that giving that out copies nothing.
    reply: Reply,
    /// What the model gets, unless that is the whole reply.
    shown: Option<Shown>,
    /// Whether the model gets a handle in the place of the whole, unchanged reply.
    pub(crate) is_offloaded_whole: bool,
    pub(crate) is_repeat: bool,
    /// For an operation, its method and path template.
    pub(crate) operation: Option<String>,
    /// The `_meta` of an MCP result, with its secrets masked.
    pub(crate) meta: Option<Value>,
    /// The JSON of `reply` and of `shown`. What is missing is written when it is first asked for.
    whole_json: OnceLock<Value>,
    shown_json: OnceLock<Value>,
}

impl Output {
    pub(crate) fn new(tool: &str, mut reply: Reply, shown: Option<Shown>) -> Self {
        let whole_json = match &mut reply {
            Reply::Http(response) => {
                OnceLock::from(Shown::Response(response.take_envelope()).into_json())
            }
            _ => OnceLock::new(),
        };
        Self {
            tool: tool.to_owned(),
            reply,
            shown,
            is_offloaded_whole: false,
            is_repeat: false,
            operation: None,
            meta: None,
            whole_json,
            shown_json: OnceLock::new(),
        }
    }

    pub(crate) fn describe(&mut self, operation: Option<String>, meta: Option<Value>) {
        self.operation = operation;
        self.meta = meta;
    }

    /// The reply, without a response's [body](Self::body).
    pub(crate) fn reply(&self) -> &Reply {
        &self.reply
    }

    /// The body of a response, whatever the model gets.
    pub(crate) fn body(&self) -> &Value {
        match self.reply {
            Reply::Http(_) => &self.whole()["body"],
            _ => &Value::Null,
        }
    }

    pub(crate) fn into_reply(mut self) -> Reply {
        if let (Reply::Http(response), Some(whole)) = (&mut self.reply, self.whole_json.get_mut()) {
            response.body = whole["body"].take();
        }
        self.reply
    }

    /// What the model gets, if that differs from the reply.
    pub(crate) fn shown(&self) -> Option<&Shown> {
        self.shown.as_ref()
    }

    /// The body that the model gets, if the result has been shaped, is still a response, and has lost nothing.
    #[cfg(feature = "cli")]
    pub(crate) fn uncut_body(&self) -> Option<&Value> {
        match self.shown()? {
            Shown::Response(envelope) if !envelope.others.contains_key("cut") => {
                Some(&envelope.body)
            }
            _ => None,
        }
    }

    /// What the model gets.
    pub(crate) fn to_shown(&self) -> Shown {
        match &self.shown {
            Some(shown) => shown.clone(),
            None if self.reply.http().is_some() => Shown::from_json(self.whole().clone()),
            None => self.reply.clone().into_shown(),
        }
    }

    /// What the model gets.
    pub(crate) fn into_shown(mut self) -> Shown {
        match self.shown.take() {
            Some(shown) => shown,
            None => self.into_reply().into_shown(),
        }
    }

    /// Tells the model something beside the result. Among MCP content parts it is one more text.
    pub(crate) fn add_note(&mut self, name: &str, note: Value) {
        if let (Reply::Parts { content, .. }, None) = (&mut self.reply, &self.shown) {
            content.push(json!({ "text": json!({ name: note }).to_string(), "type": "text" }));
            self.whole_json = OnceLock::new();
        } else {
            let mut shown = self.to_shown();
            shown.add_notes(vec![(name, note)]);
            self.shown = Some(shown);
        }
        self.shown_json = OnceLock::new();
    }

    /// The HTTP status of an operation's response. Other tools have none.
    pub fn status(&self) -> Option<u16> {
        self.reply.status()
    }

    /// Why the result is only a part of its list, if it is.
    pub(crate) fn more(&self) -> Option<&More> {
        self.reply.http()?.more.as_ref()
    }

    /// What the model gets.
    pub fn value(&self) -> &Value {
        match &self.shown {
            Some(Shown::Plain(value)) => value,
            Some(shown) => self.shown_json.get_or_init(|| shown.to_json()),
            None => self.whole(),
        }
    }

    /// What the model gets.
    pub fn into_value(self) -> Value {
        self.into_shown().into_json()
    }

    /// The whole result, whatever `to_model_output` made of it.
    pub fn whole(&self) -> &Value {
        match &self.reply {
            Reply::Value(value) => value,
            reply => self
                .whole_json
                .get_or_init(|| reply.clone().into_shown().into_json()),
        }
    }

    /// The bytes of an operation's response, after decompression and with secrets masked.
    pub fn bytes(&self) -> Option<&Bytes> {
        Some(&self.reply.http()?.raw)
    }

    /// The MCP content parts, if the model's result is a list of them because it holds an image, audio or a resource.
    pub fn parts(&self) -> Option<&[Value]> {
        match (&self.reply, &self.shown) {
            (Reply::Parts { content, .. }, None) => Some(content),
            _ => None,
        }
    }
}

impl std::fmt::Debug for Output {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Output")
            .field("tool", &self.tool)
            .field("value", self.value())
            .finish_non_exhaustive()
    }
}
