//! A call that waits for a person, as the app sees it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Challenge, Principal};

/// A call that waits for a person. It is kept in the store, so any process can answer or resume it by its id.
///
/// A call that needs an approval and then a sign-in keeps one id through both.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pause {
    /// What [`Session::answer`](crate::Session::answer) and [`Session::resume`](crate::Session::resume) take.
    pub id: String,
    /// What the person has to do.
    pub kind: PauseKind,
    /// How far the call is.
    pub status: PauseStatus,
    /// The question or request to show.
    pub prompt: String,
    /// How to sign in. Show it to the requester alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub challenge: Option<Challenge>,
    /// The tool's qualified name.
    pub tool: String,
    /// The input that will run, without provided arguments.
    pub input: Value,
    /// The call's id.
    pub call_id: String,
    /// The session's tenant.
    pub tenant: String,
    /// The root session, where the pause shows.
    pub session_id: String,
    /// The child session that made the call, if one did.
    pub child_session_id: Option<String>,
    /// The user whose call it is.
    pub requester: Option<Principal>,
    /// When it expires, in milliseconds since the Unix epoch.
    pub expires_at: u64,
}

/// What a paused call waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PauseKind {
    /// An answer.
    Approval,
    /// The user's sign-in.
    SignIn,
}

/// How far a paused call is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PauseStatus {
    /// It waits for the person.
    Open,
    /// The person has done their part, and it waits to be resumed.
    Ready,
    /// It has been sent, and no result is recorded. If its process has died, it may have run.
    Running,
    /// It is over.
    Settled,
}

/// A person's answer to an approval.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answer {
    /// Run the call.
    Approve,
    /// Do not run it.
    Deny,
    /// Do not run it, and tell the model this.
    DenyWith(String),
}
