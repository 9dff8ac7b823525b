//! A call that waits for a person, as the app sees it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Challenge, Principal, Reason};

/// A call that waits for a person. It is kept in the store, so any process can answer or resume it by its id.
///
/// A call that needs an approval and then a sign-in keeps one id through both.
///
/// ```
/// async fn list(session: &toolwire::Session) -> toolwire::Result<()> {
///     for pause in session.pauses().await? {
///         println!("{}: {} {}", pause.id, pause.prompt, pause.input);
///     }
///     Ok(())
/// }
/// ```
///
/// `provided` leaves out an argument that is in `secret_arguments`, holds one of the call's secrets, depends on the
/// approver, or has a name such as `password`, `token` or `api_key`.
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
    /// When the call first paused, in milliseconds since the Unix epoch. Pauses of format 1 have none of the members
    /// from here on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created_at: Option<u64>,
    /// For an approval of an operation, its method and path, as in `POST /a/{b}`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
    /// For an approval of any other tool, the name that its server or function has for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote_tool: Option<String>,
    /// For an approval, the start of the tool's description, as its document or server wrote it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// For an approval, the provided arguments that are not [secret](crate::Connection::secret_arguments) and do not
    /// depend on the approver. They are for people, and not for the model.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub provided: BTreeMap<String, Value>,
    /// Whether the call reads every page of a list.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub all: bool,
    /// The id of the program that made the call, if one did. Calls with the same one can be
    /// [answered together](crate::Session::answer_together), and the outcome of an answer is the program's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// Why [`Approval::guarded`](crate::Approval::guarded) asks. The prompt says the same.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<Reason>,
    /// What an MCP server asks: a `message`, with the `requestedSchema` of a form or a `url` to open. These are the
    /// server's own words, so show them as such.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Value>,
}

/// One page of a tenant's open approvals, from [`Session::inbox`](crate::Session::inbox).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InboxPage {
    /// The oldest comes first.
    pub pauses: Vec<Pause>,
    /// What [`InboxQuery::after`] takes for the next page, unless this is the last.
    pub next: Option<String>,
}

/// Which open approvals to list. The default is the oldest 50.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct InboxQuery {
    pub(crate) after: Option<String>,
    pub(crate) limit: Option<usize>,
    pub(crate) only_answerable: bool,
}

impl InboxQuery {
    /// The oldest 50.
    pub fn new() -> Self {
        Self::default()
    }

    /// Goes on from the page that gave this as its [`next`](InboxPage::next).
    pub fn after(mut self, next: impl Into<String>) -> Self {
        self.after = Some(next.into());
        self
    }

    /// The size of a page, from 1 to 1,000.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = Some(limit);
        self
    }

    /// Only those that the session's user may answer. A page can then be short, or empty, and still have a next.
    pub fn answerable(mut self) -> Self {
        self.only_answerable = true;
        self
    }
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
    /// The user's answer to a server's [question](Pause::question). [`Answer::ApproveWith`] fills in a form,
    /// [`Answer::Approve`] takes its defaults or says that the link was opened, and [`Answer::Deny`] declines. The
    /// call goes on in each case.
    Question,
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
///
/// ```
/// use toolwire::{Answer, Outcome, Result, Session};
///
/// async fn refuse(session: &Session, pause_id: &str) -> Result<Outcome> {
///     session.answer(pause_id, Answer::DenyWith("Refund only the shipping.".into())).await
/// }
/// ```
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
    /// Run the call with this input in place of the model's, and tell the model so. The input is validated and goes
    /// through the policies first. If it fails there, the answer is not taken.
    ApproveWith(Value),
}
