//! Why a guarded call asks.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One reason why [`Approval::guarded`](crate::Approval::guarded) asks about a call. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reason {
    /// What is in doubt.
    pub kind: ReasonKind,
    /// The input that it is about, such as `body.to`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    /// The tool in whose result the value first appeared, or the source that the app named, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_seen_in: Option<String>,
}

/// See [`Reason::kind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReasonKind {
    /// The tool is destructive.
    Destructive,
    /// The write names no target, so nothing vouches for it.
    NoTarget,
    /// A target is not vouched for.
    Target,
    /// A link, domain or mail address in the content is not vouched for.
    Link,
    /// The input is too large to check, or the session's state cannot be read.
    Unknown,
}

impl Reason {
    pub(crate) fn new(kind: ReasonKind) -> Self {
        Self {
            kind,
            input: None,
            first_seen_in: None,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A model may have chosen a key, so it must not be able to end the quotation.
        let input = self.input.as_deref().unwrap_or_default().replace('`', "'");
        match self.kind {
            ReasonKind::Destructive => {
                f.write_str("It may delete something, or do what cannot be undone")?
            }
            ReasonKind::NoTarget => {
                f.write_str("It names no target, and the model may have read untrusted text")?
            }
            ReasonKind::Target => write!(f, "`{input}` is not from you")?,
            ReasonKind::Link => {
                write!(f, "`{input}` has a link or an address that is not from you")?
            }
            ReasonKind::Unknown => f.write_str("Where its input is from could not be checked")?,
        }
        match &self.first_seen_in {
            Some(source) => write!(f, "; it first appeared in a result of `{source}`."),
            None => f.write_str("."),
        }
    }
}
