//! A paused call in the store. One row holds it from its first wait to its end, and every step is an atomic swap of
//! that row, which is what makes it run at most once.

mod callback;
mod record;
mod state;
mod stored;

pub(crate) use callback::{deliver_callback, expect_callback};
pub(crate) use record::{Binding, SignIn};
pub(crate) use state::{Refusal, Stage, Step};
pub(crate) use stored::StoredPause;
