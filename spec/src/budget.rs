//! Bounds on work, counted in about the bytes of memory that the work takes. They never depend on a clock, so the same
//! input always gives the same result.

use std::cell::{Cell, OnceCell};

use serde_json::Value;

/// What one value, or one step of a walk, counts for.
pub(crate) const STEP: usize = 32;
/// What an object takes besides its members, as even a small map allocates a whole node.
pub(crate) const OBJECT: usize = 600;

#[cfg(test)]
thread_local! {
    /// What every budget of this thread has been charged.
    pub(crate) static SPENT: Cell<usize> = const { Cell::new(0) };
}

/// What a text counts for. It is held once as a value, and once more in a table.
pub(crate) fn text_weight(text: &str) -> usize {
    STEP + 2 * text.len()
}

/// What a copy of the value counts for.
pub(crate) fn weight(value: &Value) -> usize {
    match value {
        Value::String(text) => text_weight(text),
        Value::Array(items) => STEP + items.iter().map(weight).sum::<usize>(),
        Value::Object(members) => {
            OBJECT
                + members
                    .iter()
                    .map(|(key, child)| text_weight(key) + weight(child))
                    .sum::<usize>()
        }
        _ => STEP,
    }
}

/// An amount of work that may be done.
pub(crate) struct Budget<'a> {
    spent: Cell<usize>,
    floor: usize,
    /// How many times the weight of `documents` comes on top of the floor.
    times: usize,
    documents: Vec<&'a Value>,
    /// Few documents get past the floor, so they are weighed only then.
    limit: OnceCell<usize>,
}

impl<'a> Budget<'a> {
    pub fn fixed(amount: usize) -> Self {
        Self::growing(amount, 0, Vec::new())
    }

    /// A budget of `floor`, and `times` the weight of the documents.
    pub fn growing(floor: usize, times: usize, documents: Vec<&'a Value>) -> Self {
        Self {
            spent: Cell::new(0),
            floor,
            times,
            documents,
            limit: OnceCell::new(),
        }
    }

    /// Counts work that cannot be left out, and says whether the budget still holds.
    pub fn spend(&self, amount: usize) -> bool {
        #[cfg(test)]
        SPENT.set(SPENT.get() + amount);
        self.spent.set(self.spent.get().saturating_add(amount));
        !self.is_overdrawn()
    }

    /// Counts work only if it fits, and says whether it does.
    pub fn afford(&self, amount: usize) -> bool {
        self.covers(self.spent.get().saturating_add(amount)) && self.spend(amount)
    }

    pub fn spent(&self) -> usize {
        self.spent.get()
    }

    pub fn is_overdrawn(&self) -> bool {
        !self.covers(self.spent.get())
    }

    fn covers(&self, total: usize) -> bool {
        total <= self.floor || total <= *self.limit.get_or_init(|| self.full_limit())
    }

    fn full_limit(&self) -> usize {
        let size: usize = self.documents.iter().map(|document| weight(document)).sum();
        self.floor.saturating_add(size.saturating_mul(self.times))
    }
}
