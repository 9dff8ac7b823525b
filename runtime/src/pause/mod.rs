//! A paused call in the store. One row holds it from its first wait to its end, and every step is an atomic swap of
//! that row, which is what makes it run at most once. All other rows only lead to that one.

mod callback;
mod forget;
mod indexes;
mod migration;
mod of_program;
mod outcome;
mod record;
mod repeats;
mod state;
mod stored;

pub(crate) use callback::{deliver_callback, expect_callback};
pub(crate) use forget::{calls_of_user, forget_tenant};
pub(crate) use indexes::{expect_sign_in, inbox, unfinished, unsettled, waiting_for};
pub(crate) use migration::with_migration;
pub(crate) use record::{Binding, Question, SignIn};
pub(crate) use repeats::{CallKey, Found, forget_ended_calls};
pub(crate) use state::{Edit, Refusal, Stage, Step};
pub(crate) use stored::StoredPause;

#[cfg(feature = "programs")]
pub(crate) use of_program::{forget_moved_calls, moved_calls};
