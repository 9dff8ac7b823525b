//! What is stored of a paused call.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwire_spec::validate::Spellings;

use crate::base::{Audience, Challenge, Exchange, KeptUpload};
use crate::context::Callback;
use crate::{ErrorKind, Pause, Principal};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub format: u64,
    /// Without its challenge, which is in `sign_in`.
    pub pause: Pause,
    pub audience: Audience,
    /// The fields of the result that the model has selected.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub select: Vec<String>,
    pub binding: Binding,
    pub approved: Option<Approved>,
    /// An encrypted [`SignIn`].
    pub sign_in: Option<String>,
    /// Until when one process is completing the sign-in.
    pub completing_until: u64,
    pub may_have_run: bool,
    /// `None` unless an approval has been asked for.
    #[serde(default)]
    pub question: Option<Question>,
    /// Whether a sign-in for another call has given the grant that this one waited for.
    #[serde(default)]
    pub is_signed_in_elsewhere: bool,
    /// When the call's own time limit will have passed, if it is running.
    #[serde(default)]
    pub running_until: u64,
    /// How a settled call failed, if it did.
    #[serde(default)]
    pub failure: Option<ErrorKind>,
    /// Whether it was settled because nobody answered in time.
    #[serde(default)]
    pub has_expired: bool,
    /// Which row has the outcome, if several processes could have settled the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome_name: Option<String>,
    /// That of the caller. It is empty in a row from a release that had none.
    #[serde(default)]
    pub opener: String,
    /// That of the caller.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub turn_key: String,
    /// A server's questions, if it has asked any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exchange: Option<Exchange>,
}

pub(super) const FORMAT: u64 = 2;
/// Format 3 adds a server's questions. Only a call that has had one is stored in it.
pub(super) const NEWEST_FORMAT: u64 = 3;

/// What it takes to judge an answer while the tool's server is down.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Question {
    pub annotations: Value,
    /// Whether a policy named who may answer.
    pub has_responders: bool,
    /// Whether the answer is to be remembered for `once`.
    pub is_once: bool,
}

/// What must not change while a call waits, mostly as digests.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Binding {
    pub instance: String,
    /// The method, server and path, or the remote tool's name.
    pub target: Option<String>,
    /// The provided arguments. One that depends on the approver has no digest.
    pub provided: Option<BTreeMap<String, Option<String>>>,
    /// The input's quoted numbers, as they are to be sent.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub spellings: Spellings,
    /// The files that a typed call's input only names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub uploads: BTreeMap<String, KeptUpload>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Approved {
    pub approver: Option<Principal>,
    /// Whether they changed the input.
    #[serde(default)]
    pub is_edited: bool,
}

/// The secret part of a paused call.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SignIn {
    /// The key of the token's holder.
    pub holder: String,
    pub challenge: Challenge,
    pub callback: Callback,
    /// Whether its callback's parameters have been used.
    pub spent: bool,
}
