//! What the app can watch happen.

use serde::{Deserialize, Serialize};

use crate::{ErrorKind, Pause};

/// Something that happened to a call. It holds no credential.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// The session's tenant.
    pub tenant: String,
    /// The session that made the call.
    pub session_id: String,
    /// The call's stable id.
    pub call_id: String,
    /// The tool's qualified name.
    pub tool: String,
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
    CallRequested {},
    /// The call ended.
    #[non_exhaustive]
    CallSettled {
        /// How it failed, if it did.
        error: Option<ErrorKind>,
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
    },
    /// An MCP server said how far the call is.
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
