//! The messages between the app and a worker. Each is one line of JSON.

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(super) const MOST_LOGGED_BYTES: usize = 4_000;

#[derive(Serialize, Deserialize)]
pub(super) enum ToWorker {
    Start(Start, WorkerLimits),
    Results(Vec<CallResult>),
}

/// A worker answers each message with any number of calls and logs, and then with one of the others.
#[derive(Serialize, Deserialize)]
pub(super) enum FromWorker {
    Call(CallRequest),
    Log(String),
    Idle,
    Returned(String),
    Threw(String),
    OutOfMemory,
    Diverged,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Start {
    /// The body of an async function.
    pub code: String,
    /// The seed of `Math.random`, in hex.
    pub seed: String,
    /// What the program's clock says at first.
    pub time: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct WorkerLimits {
    pub heap_bytes: usize,
    pub stack_bytes: usize,
    /// Processor time.
    pub computing: Duration,
    /// How far the whole process may grow.
    pub memory_bytes: usize,
}

/// A call that the program asks for.
#[derive(Serialize, Deserialize)]
pub(crate) struct CallRequest {
    pub tool: String,
    pub all: bool,
    /// As JSON.
    pub input: String,
}

/// How one of its calls has ended. A program's record stores it in this form.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CallResult {
    /// The call's place among those that were asked for.
    pub call: usize,
    pub is_error: bool,
    /// The result, or the members of the error to throw.
    pub json: String,
    /// What the program's clock says from now on.
    pub time: u64,
}
