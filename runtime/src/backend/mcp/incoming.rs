//! Reads what a server sends, and matches replies with requests, so that none waits for a reply that cannot come.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ErrorCode, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::time::Instant;

use super::failure::{broken, shortened};
use crate::base::{MANY_BYTES, run_blocking_if};
use crate::transport::{LongIntegers, prepare_json};
use crate::{Error, ErrorKind, Limits};

/// Marks an error that stands in for a reply. It holds the error's kind.
const OWN_ERROR: &str = "toolwire/kind";
/// How many requests that were given up may still be answered without that counting as a fault.
const MOST_ABANDONED: usize = 1_024;
/// After an unreadable line, wait this long for a valid reply.
const GRACE: Duration = Duration::from_secs(3);

/// Bounds on one message.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub bytes: usize,
    pub values: usize,
}

impl From<&Limits> for Bounds {
    fn from(limits: &Limits) -> Self {
        Self {
            bytes: limits.response_bytes,
            values: limits.response_values,
        }
    }
}

pub(super) enum Incoming {
    Message(Box<ServerJsonRpcMessage>),
    /// Something that is no message, such as a line of a log.
    Noise,
    /// Either a damaged reply, or a log line that quotes a valid one.
    Suspect,
    /// What looks like a reply, and cannot be used.
    Unreadable(Option<RequestId>, Error),
}

#[derive(Deserialize)]
struct Addressed {
    id: RequestId,
}

#[derive(Deserialize)]
struct Head {
    result: Option<Listing>,
}

#[derive(Deserialize)]
struct Listing {
    tools: Option<IgnoredAny>,
}

impl Incoming {
    pub async fn read(text: String, bounds: Bounds) -> Self {
        let read =
            run_blocking_if(text.len() > MANY_BYTES, move || Self::parse(&text, bounds)).await;
        read.unwrap_or_else(|error| Self::Unreadable(None, error))
    }

    fn parse(text: &str, bounds: Bounds) -> Self {
        let text = text.trim_start_matches('\u{feff}').trim();
        if !text.starts_with('{') {
            let is_reply = text.contains("\"result\"")
                || text.contains("\"error\"")
                || text.starts_with("\"jsonrpc\"");
            return if is_reply && text.contains("\"jsonrpc\"") {
                Self::Suspect
            } else {
                Self::Noise
            };
        }
        let error = match parse_message(text, bounds) {
            Ok(message) => return Self::Message(Box::new(message)),
            Err(error) => error,
        };
        match serde_json::from_str(text) {
            Ok(members) => Self::of_other_object(text, &members, error),
            Err(_) => Self::of_broken_json(text, error),
        }
    }

    /// Sorts a JSON object that is no message.
    fn of_other_object(text: &str, members: &HashMap<String, IgnoredAny>, error: Error) -> Self {
        let has = |key| members.contains_key(key);
        if has("method") {
            return Self::Noise;
        }
        match serde_json::from_str::<Addressed>(text) {
            Ok(Addressed { id }) if has("jsonrpc") => Self::Unreadable(Some(id), error),
            Ok(_) if members.len() == 2 && (has("result") || has("error")) => Self::Suspect,
            Err(_) if has("jsonrpc") => Self::Suspect,
            _ => Self::Noise,
        }
    }

    /// Sorts text that only starts as an object: a reply that was cut short, or one line of a longer log entry.
    fn of_broken_json(text: &str, error: Error) -> Self {
        let first = text[1..].trim_start();
        let starts_as_reply = ["\"jsonrpc\"", "\"result\"", "\"error\""]
            .iter()
            .any(|key| first.starts_with(key));
        if starts_as_reply && !text.contains("\"method\"") {
            Self::Unreadable(None, error)
        } else if text.contains("\"jsonrpc\"") || text.contains("\"result\"") {
            Self::Suspect
        } else {
            Self::Noise
        }
    }
}

fn parse_message(text: &str, bounds: Bounds) -> Result<ServerJsonRpcMessage, Error> {
    let mut json = prepare_json(text, bounds.values, LongIntegers::AsText)?;
    // In a schema a long integer is a bound, which has to stay a number.
    if json != text && is_tool_list(text) {
        json = prepare_json(text, bounds.values, LongIntegers::Rounded)?;
    }
    serde_json::from_str(&json)
        .map_err(|error| broken(format_args!("its reply cannot be read ({error})")))
}

fn is_tool_list(text: &str) -> bool {
    matches!(
        serde_json::from_str(text),
        Ok(Head {
            result: Some(Listing { tools: Some(_) })
        })
    )
}

/// The error as the reply to a request, which is how rmcp lets a transport fail one.
pub(super) fn failed(id: RequestId, error: &Error) -> ServerJsonRpcMessage {
    let data = Some(json!({ OWN_ERROR: error.kind() }));
    ServerJsonRpcMessage::error(
        ErrorData::new(ErrorCode::INTERNAL_ERROR, error.to_string(), data),
        Some(id),
    )
}

/// The error that [`failed`] was given.
pub(super) fn own_error(reply: &ErrorData) -> Option<Error> {
    let kind = reply.data.as_ref()?.get(OWN_ERROR)?;
    match ErrorKind::deserialize(kind) {
        Ok(kind @ (ErrorKind::Transport | ErrorKind::TooLarge)) => {
            Some(Error::of(kind, shortened(&reply.message, 2_000)))
        }
        _ => None,
    }
}

/// What an older server would have answered to `server/discover`.
pub(super) fn not_discovered(id: RequestId) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::error(
        ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "no answer", None),
        Some(id),
    )
}

/// The requests that wait for a reply on one stream. Ids are compared as text, as some servers quote a number.
#[derive(Default)]
pub(super) struct Pending {
    waiting: HashMap<String, RequestId>,
    abandoned: VecDeque<String>,
    /// Some servers answer a notification with an error that has no id.
    notifications: usize,
    /// Set after an unreadable line. The requests fail then, unless a valid reply has come.
    pub reply_deadline: Option<Instant>,
}

impl Pending {
    pub fn sent(&mut self, message: &ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(request) => {
                self.waiting
                    .insert(request.id.to_string(), request.id.clone());
            }
            JsonRpcMessage::Notification(notification) => {
                self.notifications += 1;
                if let ClientNotification::CancelledNotification(cancelled) =
                    &notification.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.abandon(id);
                }
            }
            _ => {}
        }
    }

    /// Stops waiting for a reply, and says whether it was still to come.
    pub fn abandon(&mut self, id: &RequestId) -> bool {
        self.abandoned.truncate(MOST_ABANDONED);
        self.abandoned.push_front(id.to_string());
        self.waiting.remove(&id.to_string()).is_some()
    }

    /// The messages that rmcp is to get for this one.
    pub fn received(&mut self, incoming: Incoming) -> Vec<ServerJsonRpcMessage> {
        let message = match incoming {
            Incoming::Noise => return Vec::new(),
            Incoming::Suspect => {
                self.start_grace_period();
                return Vec::new();
            }
            Incoming::Unreadable(None, error) => return self.fail_all(&error),
            Incoming::Unreadable(Some(id), error) => failed(id, &error),
            Incoming::Message(message) => *message,
        };
        let id = match &message {
            JsonRpcMessage::Response(response) => response.id.to_string(),
            JsonRpcMessage::Error(refusal) => match &refusal.id {
                Some(id) => id.to_string(),
                None => return self.received_error_without_id(&refusal.error),
            },
            _ => return vec![message],
        };
        if self.waiting.remove(&id).is_some() {
            self.notifications = 0;
            self.reply_deadline = None;
            return vec![message];
        }
        if self.abandoned.contains(&id) {
            Vec::new()
        } else {
            self.fail_all(&other_id())
        }
    }

    /// The error may answer a notification. If none was sent, it answers the only open request, or else fails all.
    fn received_error_without_id(&mut self, error: &ErrorData) -> Vec<ServerJsonRpcMessage> {
        if self.notifications > 0 {
            self.notifications -= 1;
            self.start_grace_period();
            return Vec::new();
        }
        if self.waiting.len() != 1 {
            return self.fail_all(&broken(&error.message));
        }
        self.reply_deadline = None;
        self.waiting
            .drain()
            .map(|(_, id)| ServerJsonRpcMessage::error(error.clone(), Some(id)))
            .collect()
    }

    fn start_grace_period(&mut self) {
        if self.reply_deadline.is_none() && !self.waiting.is_empty() {
            self.reply_deadline = Some(Instant::now() + GRACE);
        }
    }

    pub fn fail_all(&mut self, error: &Error) -> Vec<ServerJsonRpcMessage> {
        self.reply_deadline = None;
        let ids: Vec<RequestId> = self.waiting.values().cloned().collect();
        for id in &ids {
            self.abandon(id);
        }
        ids.into_iter().map(|id| failed(id, error)).collect()
    }
}

pub(super) fn no_reply() -> Error {
    broken("its answer is no JSON-RPC reply")
}

pub(super) fn other_id() -> Error {
    broken("it answered under the id of no open request")
}

/// Takes the event's data, if it is to be a JSON-RPC message.
pub(super) fn take_message(event: &mut sse_stream::Sse) -> Option<String> {
    match event.event.as_deref() {
        None | Some("" | "message") => event.data.take(),
        Some(_) => None,
    }
}
