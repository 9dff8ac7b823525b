//! The plain values that every layer speaks in.

mod call;
mod caller;
mod challenge;
mod error;
mod event;
mod limits;
mod locks;
mod mask;
mod pause;
mod principal;
mod random;
mod secret;
mod time;
mod token;

pub(crate) use call::{Audience, BodyForm, Origin};
pub use call::{Outcome, Output, ToolCall};
pub(crate) use caller::Caller;
pub use challenge::Challenge;
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, EventKind, Resolution};
pub use limits::Limits;
pub(crate) use locks::{bounded, lock};
pub(crate) use mask::Mask;
pub use pause::{Answer, Pause, PauseKind, PauseStatus};
pub use principal::Principal;
pub(crate) use principal::identity;
pub(crate) use random::{random, random_id};
pub(crate) use secret::ESCAPED;
pub use secret::Secret;
pub(crate) use time::{after, millis, now};
pub use token::Token;
