//! What every reader of a document needs: following its references, bounding the work, and reporting flaws by place.

mod budgets;
mod flaws;
mod scope;

pub(crate) use budgets::{Budgets, OVERDRAWN};
pub(crate) use flaws::Flaws;
pub use flaws::{Loss, Warning};
#[cfg(feature = "openapi")]
pub(crate) use flaws::{Token, pointer};
pub(crate) use scope::{Scope, address};
