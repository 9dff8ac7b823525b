//! What a walk finds out about one value under one schema.

use serde_json::{Map, Number, Value};

use super::misspelling::KeyMark;
use super::node::{Bound, Counts, Id};
use super::types::Types;

/// Names a value of the input by where it lies in memory. Paths are worked out only for the problems that are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Address(usize);

impl Address {
    pub fn of(value: &Value) -> Self {
        Self(std::ptr::from_ref(value).addr())
    }
}

/// A rule that a value breaks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fault<'a> {
    Type(Types),
    RoundedInteger,
    /// It is none of the values that this schema, or the branches of this union, list.
    Unlisted(Id),
    /// It is a property that tells this union's branches apart, and none of them has its value.
    UnknownTag(Id),
    Excluded,
    Bound(Bound, &'a Number),
    Length(Counts, usize),
    Pattern(&'a str),
    Format(crate::schema::format::Format),
    Items(Counts, usize),
    Contains(Counts, usize),
    Duplicate(usize, usize),
    Properties(Counts, usize),
    Required(&'a str),
    /// The first property is given without the second.
    Companion(&'a str, &'a str),
    /// It is a property that this schema does not take.
    Undeclared(Id),
    /// It is a property whose name is a near miss of this one.
    Misspelt(&'a str),
    /// It is a property whose name is not allowed.
    Name,
    MissingDefinition,
}

/// The default verdict is a pass.
pub(super) trait Verdict<'a>: Clone + Default {
    /// Whether checking goes on after the first fault.
    const IS_THOROUGH: bool;
    /// Whether the walk looks for near misses among keys, and tells [`Self::note_key`].
    const READS_KEYS: bool = false;

    fn passes(&self) -> bool;

    fn fail(&mut self, at: Address, fault: Fault<'a>);

    /// Fails a value that is not of the `wanted` types, or not among the listed values.
    fn misfit(&mut self, value: &Value, _wanted: Types, fault: Fault<'a>) {
        self.fail(Address::of(value), fault);
    }

    /// Fails an object whose members lack a required key.
    fn lack(&mut self, at: Address, required: &'a str, _members: &Map<String, Value>) {
        self.fail(at, Fault::Required(required));
    }

    /// Adds the verdict of another schema on the same value.
    fn include(&mut self, other: &Self);

    /// Adds the verdict on the member at this position.
    fn include_property(&mut self, position: usize, _: Address, property: &Self) {
        self.include_item(position, property);
    }

    /// Adds the verdict on the item at this position.
    fn include_item(&mut self, _position: usize, item: &Self) {
        self.include(item);
    }

    /// Adds the verdicts of a union's branches, of which one has to pass.
    fn include_union<'v>(
        &mut self,
        at: Address,
        union: Id,
        branches: impl Iterator<Item = &'v Self> + Clone,
    ) where
        Self: 'v;

    /// Notes how the value compares with a `const` or an `enum`, which shows what branch of a union is meant.
    fn note(&mut self, _: Listing) {}

    /// Notes that the value has none of the types that the schema is about.
    fn want(&mut self, _: Types) {}

    /// Notes what the schema says about the key of the member at this position.
    fn note_key(&mut self, _position: usize, _: KeyMark<'a>) {}

    /// Whether nothing that is still to be checked could change the verdict.
    fn is_final(&self) -> bool {
        !Self::IS_THOROUGH && !self.passes()
    }
}

/// How a value compares with the values that a schema lists. A later one says more against the schema.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Listing {
    Listed,
    NotAmongSeveral,
    NotTheOne,
}

/// Only whether the value is valid.
#[derive(Clone)]
pub(super) struct Passed(bool);

impl Default for Passed {
    fn default() -> Self {
        Self(true)
    }
}

impl Verdict<'_> for Passed {
    const IS_THOROUGH: bool = false;

    fn passes(&self) -> bool {
        self.0
    }

    fn fail(&mut self, _: Address, _: Fault) {
        self.0 = false;
    }

    fn include(&mut self, other: &Self) {
        self.0 &= other.0;
    }

    fn include_union<'v>(
        &mut self,
        _: Address,
        _: Id,
        mut branches: impl Iterator<Item = &'v Self> + Clone,
    ) {
        self.0 &= branches.any(|branch| branch.0);
    }
}
