//! What is stored of a paused call.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::{Audience, Challenge};
use crate::context::Callback;
use crate::{Pause, Principal};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    /// Without its challenge, which is in `sign_in`.
    pub pause: Pause,
    pub audience: Audience,
    pub binding: Binding,
    pub approved: Option<Approved>,
    /// An encrypted [`SignIn`].
    pub sign_in: Option<String>,
    /// Until when one process is completing the sign-in.
    pub completing_until: u64,
    pub may_have_run: bool,
}

/// Digests of what must not change while a call waits.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Binding {
    pub instance: String,
    /// The method, server and path, or the remote tool's name.
    pub target: Option<String>,
    /// The provided arguments. One that depends on the approver has no digest.
    pub provided: Option<BTreeMap<String, Option<String>>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Approved {
    pub approver: Option<Principal>,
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
