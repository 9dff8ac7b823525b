//! What the app can watch happen.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, ErrorKind, Outcome, Pause, Principal};

/// Something that happened to a call. It holds no token, but an `InteractionOpened` holds its user's sign-in link.
///
/// ```
/// use toolwire::{Event, EventKind, Registry};
///
/// let registry = Registry::builder().on_event(|event: &Event| {
///     if let EventKind::CallSettled { ok: false, .. } = event.kind {
///         println!("{} failed for {}", event.tool, event.tenant);
///     }
/// });
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// When it happened, in milliseconds since the Unix epoch.
    #[serde(default)]
    pub time: u64,
    /// The session's tenant.
    pub tenant: String,
    /// The user whose call it is.
    #[serde(default)]
    pub user: Option<Principal>,
    /// The session that made the call.
    pub session_id: String,
    /// The call's stable id.
    pub call_id: String,
    /// The tool's qualified name.
    pub tool: String,
    /// Whether a tool of that name has been found by now. Until then the name is whatever a model wrote, so it is no label
    /// for a metric.
    #[serde(default)]
    pub is_known_tool: bool,
    /// What happened.
    #[serde(flatten)]
    pub kind: EventKind,
}

/// See [`Event::kind`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// A call came in.
    #[non_exhaustive]
    CallRequested {
        /// The input as it came, if the app [asks for it](crate::RegistryBuilder::event_inputs).
        #[serde(default, skip_serializing_if = "Option::is_none")]
        input: Option<Value>,
    },
    /// The call ended.
    #[non_exhaustive]
    CallSettled {
        /// How it failed, if it did.
        error: Option<ErrorKind>,
        /// Whether it has a result, and no HTTP status of 400 or above.
        #[serde(default)]
        ok: bool,
        /// The HTTP status of an operation's result.
        #[serde(default)]
        status: Option<u16>,
        /// How often the call was sent since it was made or resumed, with retries and redirects.
        #[serde(default)]
        attempts: u32,
        /// How long that took, without any wait for a person.
        #[serde(default)]
        duration_ms: u64,
        /// Whether it failed although the server may have acted on it.
        #[serde(default)]
        may_have_run: bool,
        /// Whether this is the outcome of an earlier call, given again.
        #[serde(default)]
        repeat: bool,
    },
    /// The call waits for a person.
    #[non_exhaustive]
    InteractionOpened {
        /// What to show them.
        pause: Box<Pause>,
    },
    /// The wait is over.
    #[non_exhaustive]
    InteractionSettled {
        /// The pause's id.
        pause_id: String,
        /// How it ended.
        resolution: Resolution,
        /// Who approved, denied or withdrew it.
        #[serde(default)]
        answered_by: Option<Principal>,
        /// The words of a denial.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        /// The input that was approved in place of the model's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        edited_input: Option<Value>,
    },
    /// A server has refused the credential, and neither a new token nor a sign-in is left to try.
    #[non_exhaustive]
    TokenRefused {
        /// Where the token went, as in ``the header `Authorization: Bearer <token>` ``. `None` if the connection has no token.
        sent_as: Option<String>,
    },
    /// The call waits, as its service has asked for fewer requests.
    #[non_exhaustive]
    RateLimited {
        /// For how long.
        wait_ms: u64,
    },
    /// A provider has refused to refresh a grant, or has refused the app's own client.
    #[non_exhaustive]
    GrantRefused {
        /// Its code, such as `invalid_grant`.
        reason: String,
        /// Its own words, which the model is never told.
        description: Option<String>,
    },
    /// An MCP server said how far the call is, or a list has come to a further page.
    #[non_exhaustive]
    Progress {
        /// The work done so far.
        progress: f64,
        /// The work in all, if it is known.
        total: Option<f64>,
        /// The server's own words.
        message: Option<String>,
    },
    /// An MCP server's tool differs from its pin, or is gone.
    #[non_exhaustive]
    Drift {},
}

impl EventKind {
    pub(crate) fn settled(outcome: &Outcome, attempts: u32, duration: Duration) -> Self {
        let (status, error) = match outcome {
            Outcome::Done(output) => (output.status(), None),
            Outcome::Failed(error) => (None, Some(error)),
            Outcome::Paused(_) => (None, None),
        };
        Self::CallSettled {
            error: error.map(Error::kind),
            ok: error.is_none() && status.is_none_or(|status| status < 400),
            status,
            attempts,
            duration_ms: duration.as_millis().try_into().unwrap_or(u64::MAX),
            may_have_run: error.is_some_and(Error::may_have_run),
            repeat: outcome.is_repeat(),
        }
    }

    /// The end of a wait that nobody answered.
    pub(crate) fn resolved(pause_id: &str, resolution: Resolution) -> Self {
        let pause_id = pause_id.to_owned();
        Self::InteractionSettled {
            pause_id,
            resolution,
            answered_by: None,
            reason: None,
            edited_input: None,
        }
    }
}

/// How a wait for a person ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Resolution {
    /// The call was approved.
    Approved,
    /// The call was denied.
    Denied,
    /// The user signed in.
    SignedIn,
    /// The sign-in failed, or the user declined it.
    Failed,
    /// The app withdrew the pause.
    Withdrawn,
    /// Nobody answered in time.
    Expired,
}
