//! The plain values that every layer speaks in.

mod blocking;
mod call;
mod caller;
mod case;
mod challenge;
mod error;
mod escapes;
mod event;
mod finish;
mod limits;
mod locks;
mod mask;
#[cfg(feature = "testing")]
pub(crate) mod moved_clock;
mod offered;
mod outcome;
mod pause;
mod principal;
mod random;
mod reply;
mod secret;
mod shown;
mod time;
mod token;
mod upload;

pub(crate) use blocking::{MANY_BYTES, run_blocking_if};
pub use call::ToolCall;
pub(crate) use call::{Audience, Reading, split_fields};
pub(crate) use caller::{Caller, Listener};
pub(crate) use case::fold_case;
pub use challenge::Challenge;
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, EventKind, Resolution};
pub(crate) use finish::run_to_the_end;
pub use limits::Limits;
pub(crate) use locks::{bounded, lock};
#[cfg(feature = "testing")]
pub(crate) use mask::MASK;
pub(crate) use mask::Mask;
pub(crate) use offered::Offered;
pub use outcome::{Outcome, Output};
pub use pause::{Answer, InboxPage, InboxQuery, Pause, PauseKind, PauseStatus};
pub use principal::Principal;
pub(crate) use principal::identity;
pub(crate) use random::{random, random_id};
pub(crate) use reply::{BodyForm, HttpReply, More, Reply, UnreadBody};
pub(crate) use secret::ESCAPED;
pub use secret::Secret;
pub(crate) use shown::{Envelope, Shown};
pub(crate) use time::{after, deadline, instant, millis, now};
pub use token::Token;
pub(crate) use upload::{Chunks, KeptUpload, Upload, Uploads};
