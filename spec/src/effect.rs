//! What a tool does to its service.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// What a tool does to its service. Approvals, retries, paging and search all go by it.
///
/// It follows from an operation's method or an MCP tool's annotations, unless the author states it. It is never guessed
/// from a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effect {
    /// It changes nothing, so it may be sent again.
    Read,
    /// It may change something.
    Write,
    /// It may delete something, or do what cannot be undone.
    Destructive,
}

impl Effect {
    /// The effect that MCP's annotations say. They are where every tool keeps its own.
    #[doc(hidden)]
    pub fn of(annotations: &Value) -> Self {
        if annotations["readOnlyHint"] == true {
            Self::Read
        } else if annotations["destructiveHint"] == true {
            Self::Destructive
        } else {
            Self::Write
        }
    }

    /// Makes the annotations say this effect.
    pub(crate) fn write_into(self, annotations: &mut Value) {
        if Self::of(annotations) != self {
            annotations["readOnlyHint"] = json!(self == Self::Read);
            annotations["destructiveHint"] = json!(self == Self::Destructive);
            annotations.sort_all_objects();
        }
    }
}

/// The annotations of an operation with this method.
#[cfg(feature = "openapi")]
pub(crate) fn annotations(method: &str) -> Value {
    match method {
        "GET" | "HEAD" | "OPTIONS" | "QUERY" => json!({ "readOnlyHint": true }),
        "DELETE" => {
            json!({ "destructiveHint": true, "idempotentHint": true, "readOnlyHint": false })
        }
        "PUT" => json!({ "idempotentHint": true, "readOnlyHint": false }),
        _ => json!({ "readOnlyHint": false }),
    }
}
