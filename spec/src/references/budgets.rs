//! How much lowering may do. Each budget grows in step with the document, so the whole cost does too.

use serde_json::Value;

use crate::budget::Budget;

/// Why a tool is skipped once the work is overdrawn.
pub(crate) const OVERDRAWN: &str = "the shared parts expand to far more than is written; \
                                    split the document or the list, or share less among its tools";

/// A schema that is shared gets other names for its generated types, so a build copies this many times as much first.
const FOR_TYPES: usize = 8;

pub(crate) struct Budgets<'a> {
    /// For copies of what is written once. Past it, they are shared through a definition, which means the same.
    pub copies: Budget<'a>,
    /// For definitions that lack a hidden property. Past it, the property is left in.
    pub variants: Budget<'a>,
    /// For everything else. Past it, the remaining tools are skipped.
    pub work: Budget<'a>,
}

impl<'a> Budgets<'a> {
    pub fn of(documents: Vec<&'a Value>, for_types: bool) -> Self {
        let scale = if for_types { FOR_TYPES } else { 1 };
        Self {
            copies: Budget::growing(scale * (32 << 20), 1, documents.clone()),
            variants: Budget::growing(16 << 20, 2, documents.clone()),
            work: Budget::growing(scale * (128 << 20), 6, documents),
        }
    }
}
