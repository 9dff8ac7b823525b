//! Chooses the variant of a generated union.

use serde_json::Value;

use super::{Fault, LARGE_PENALTY, Reader};

/// One decoding may try this many variants, and `TRIES_PER_VALUE` more for each value in the response.
const BASE_TRIES: usize = 100_000;
const TRIES_PER_VALUE: usize = 200;

/// Bounds how many variants are tried. Nested unions could otherwise take exponential time on a hostile response.
#[derive(Default)]
pub(super) struct Budget {
    tries: usize,
    /// Worked out when the first variant is tried.
    limit: Option<usize>,
}

impl Budget {
    /// Counts one try, and returns whether it is within the limit.
    fn spend(&mut self, response: &Value) -> bool {
        let limit = *self
            .limit
            .get_or_insert_with(|| BASE_TRIES + TRIES_PER_VALUE * count_values(response));
        self.tries += 1;
        self.tries < limit
    }
}

fn count_values(value: &Value) -> usize {
    let nested = match value {
        Value::Array(items) => items.iter().map(count_values).sum(),
        Value::Object(members) => members.values().map(count_values).sum(),
        _ => 0,
    };
    1 + nested
}

/// What picks a union's variant before any is tried.
#[derive(Clone, Copy)]
pub enum Hint {
    /// Nothing: the variant is chosen only by how well it fits.
    Fit,
    /// The discriminator's property, and its values for this variant.
    Tag(&'static str, &'static [&'static str]),
    /// The statuses whose response is this variant.
    Status(&'static [u16]),
}

impl Hint {
    /// Adds the variant's tag to a value that lacks one.
    pub fn tagged(self, mut value: Value) -> Value {
        if let Self::Tag(property, [tag, ..]) = self
            && let Value::Object(members) = &mut value
        {
            members.entry(property).or_insert_with(|| (*tag).into());
        }
        value
    }

    fn picks(self, value: &Value, status: u16) -> bool {
        match self {
            Self::Fit => false,
            Self::Tag(property, tags) => value
                .get(property)
                .and_then(Value::as_str)
                .is_some_and(|tag| tags.contains(&tag)),
            Self::Status(statuses) => statuses.contains(&status),
        }
    }

    /// A variant that names a tag or a status, and was not picked by it, starts behind the others.
    fn penalty_if_not_picked(self) -> usize {
        match self {
            Self::Fit | Self::Status([]) => 0,
            Self::Tag(..) | Self::Status(_) => LARGE_PENALTY,
        }
    }
}

pub type Variant<T> = (Hint, fn(&Value, &mut Reader<'_>) -> Option<T>);

/// The variant that a tag or the status picks, or else the first of those that fit best.
pub fn choose<T>(value: &Value, reader: &mut Reader<'_>, variants: &[Variant<T>]) -> Option<T> {
    for (hint, decode) in variants {
        if hint.picks(value, reader.payload.status) {
            return decode(value, reader);
        }
    }

    let outer_penalty = reader.penalty;
    let outer_wraps = reader.wraps_left;
    let mut best = None;
    let mut best_penalty = usize::MAX;
    // If no variant fits, the one that got furthest into the value explains best why.
    let mut deepest = Fault::new("one of the union's variants");
    for (hint, decode) in variants {
        if !reader.budget.spend(reader.payload.value) {
            return reader.fail("a value whose variant takes less work to find");
        }
        reader.wraps_left = outer_wraps;
        reader.penalty = hint.penalty_if_not_picked();
        let decoded = decode(value, reader);
        if let Some(fault) = reader.fault.take()
            && fault.path.len() > deepest.path.len()
        {
            deepest = fault;
        }
        if decoded.is_some() && reader.penalty < best_penalty {
            best = decoded;
            best_penalty = reader.penalty;
        }
        if best_penalty == 0 {
            break;
        }
    }

    reader.penalty = outer_penalty;
    if best.is_some() {
        reader.penalty += best_penalty;
    } else {
        reader.fault = Some(deepest);
    }
    best
}
