//! What people and the app do with a paused call: answer it, list it, resume it or withdraw it.
//!
//! `session` is always the context of whoever does so. Nothing here knows of programs: `session/` hands the call of
//! one to `program/`.

mod answer;
mod edits;
mod inbox;
mod question;
mod waiting;

#[cfg(feature = "serve")]
pub(crate) use answer::check_responder;
pub(crate) use answer::{Decided, record_answer};
pub(crate) use inbox::{inbox, pauses};
pub(crate) use waiting::{
    follow, follow_repeat, outcome, own_pause, repeat, resume, seen_by, withdraw,
};
#[cfg(feature = "programs")]
pub(crate) use waiting::{may_be_overtaken, resume_if_ready};
