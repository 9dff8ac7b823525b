//! An MCP server's questions during a call, and the answers so far.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Exchange {
    /// What the server wants back with the answers.
    pub state: Option<Value>,
    /// The parameters of each question that has no answer yet, by the server's key.
    pub open: Map<String, Value>,
    pub answers: Map<String, Value>,
}

/// What a call that has run before goes on with.
#[derive(Clone, Default)]
#[cfg_attr(not(feature = "mcp"), allow(dead_code))]
pub(crate) struct Resumption {
    pub exchange: Option<Exchange>,
    /// Whether it has been sent already, so that only its task may be followed.
    pub only_follows: bool,
}
