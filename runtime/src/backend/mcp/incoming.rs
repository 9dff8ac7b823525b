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
/// How long a real reply has to come after one that is in doubt.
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
    /// Something that may be a spoilt reply, or a log's copy of a good one.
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
        let has = |key: &str| text.contains(key);
        if !text.starts_with('{') {
            let is_reply = has("\"result\"") || has("\"error\"") || text.starts_with("\"jsonrpc\"");
            return if is_reply && has("\"jsonrpc\"") {
                Self::Suspect
            } else {
                Self::Noise
            };
        }
        let head = || serde_json::from_str::<Head>(text).ok();
        let parsed =
            prepare_json(text, bounds.values, LongIntegers::AsText).and_then(|mut json| {
                // In a schema a long integer is a bound, which has to stay a number.
                if json != text && head().and_then(|head| head.result?.tools).is_some() {
                    json = prepare_json(text, bounds.values, LongIntegers::Rounded)?;
                }
                serde_json::from_str(&json)
                    .map_err(|error| broken(format_args!("its reply cannot be read ({error})")))
            });
        let error = match parsed {
            Ok(message) => return Self::Message(Box::new(message)),
            Err(error) => error,
        };
        let Ok(members) = serde_json::from_str::<HashMap<String, IgnoredAny>>(text) else {
            // It may be a reply that was cut short, or one line of a log entry that has several.
            let first = text[1..].trim_start();
            let starts_as_reply = ["\"jsonrpc\"", "\"result\"", "\"error\""]
                .iter()
                .any(|key| first.starts_with(key));
            return match (
                starts_as_reply && !has("\"method\""),
                has("\"jsonrpc\"") || has("\"result\""),
            ) {
                (true, _) => Self::Unreadable(None, error),
                (false, true) => Self::Suspect,
                (false, false) => Self::Noise,
            };
        };
        let is_bare =
            members.len() == 2 && (members.contains_key("result") || members.contains_key("error"));
        match serde_json::from_str::<Addressed>(text) {
            _ if members.contains_key("method") => Self::Noise,
            Ok(Addressed { id }) if members.contains_key("jsonrpc") => {
                Self::Unreadable(Some(id), error)
            }
            Ok(_) if is_bare => Self::Suspect,
            _ if members.contains_key("jsonrpc") => Self::Suspect,
            _ => Self::Noise,
        }
    }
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
    let kind = ErrorKind::deserialize(reply.data.as_ref()?.get(OWN_ERROR)?).ok();
    let kind = kind.filter(|kind| matches!(kind, ErrorKind::Transport | ErrorKind::TooLarge))?;
    Some(Error::of(kind, shortened(&reply.message, 2_000)))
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
    /// When to fail the requests, if no reply has come since something that may have been a spoilt one.
    pub doubt: Option<Instant>,
}

impl Pending {
    pub fn sent(&mut self, message: &ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(request) => {
                _ = self
                    .waiting
                    .insert(request.id.to_string(), request.id.clone())
            }
            JsonRpcMessage::Notification(notification) => {
                self.notifications += 1;
                if let ClientNotification::CancelledNotification(cancelled) =
                    &notification.notification
                {
                    cancelled
                        .params
                        .request_id
                        .iter()
                        .for_each(|id| _ = self.abandon(id));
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
        let mut message = match incoming {
            Incoming::Noise => return Vec::new(),
            Incoming::Suspect => return self.begin_to_doubt(),
            Incoming::Unreadable(None, error) => return self.fail_all(&error),
            Incoming::Unreadable(Some(id), error) => failed(id, &error),
            Incoming::Message(message) => *message,
        };
        let id = match &mut message {
            JsonRpcMessage::Response(response) => &response.id,
            JsonRpcMessage::Error(refusal) => match &mut refusal.id {
                Some(id) => id,
                None if self.notifications > 0 => {
                    self.notifications -= 1;
                    return self.begin_to_doubt();
                }
                none => match self
                    .waiting
                    .values()
                    .next()
                    .filter(|_| self.waiting.len() == 1)
                {
                    Some(only) => none.insert(only.clone()),
                    None => return self.fail_all(&broken(&refusal.error.message)),
                },
            },
            _ => return vec![message],
        }
        .to_string();
        if self.waiting.remove(&id).is_some() {
            (self.notifications, self.doubt) = (0, None);
            return vec![message];
        }
        if self.abandoned.contains(&id) {
            Vec::new()
        } else {
            self.fail_all(&other_id())
        }
    }

    fn begin_to_doubt(&mut self) -> Vec<ServerJsonRpcMessage> {
        self.doubt = self
            .doubt
            .or((!self.waiting.is_empty()).then(|| Instant::now() + GRACE));
        Vec::new()
    }

    pub fn fail_all(&mut self, error: &Error) -> Vec<ServerJsonRpcMessage> {
        self.doubt = None;
        let ids: Vec<RequestId> = self.waiting.values().cloned().collect();
        ids.iter().for_each(|id| _ = self.abandon(id));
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
    matches!(event.event.as_deref(), None | Some("" | "message"))
        .then(|| event.data.take())
        .flatten()
}
