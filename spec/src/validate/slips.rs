//! The verdict that finds slips: values of the wrong type whose meaning is clear, such as `"5"` for 5.
//!
//! In a union, a value is marked only if it is a slip under every branch that may be meant. So mending never changes a
//! value that one of those branches takes as it is.

use serde_json::Value;

use super::marks::Marks;
use super::node::Id;
use super::types::Types;
use super::verdict::{Address, Fault, Verdict};

/// The ways in which a value can stand for one of another type.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slip {
    /// A null, which may mean that the member is left out.
    Null,
    /// An object or an array, given as JSON text.
    JsonText,
    QuotedBoolean,
    QuotedNumber,
    /// A number or a boolean, where text is wanted.
    Unquoted,
    /// One item, where a list is wanted.
    OneItem,
}

impl Slip {
    /// The slip that this value is, where a schema refuses it and wants these types.
    pub fn of(value: &Value, wanted: Types) -> Option<Self> {
        match value {
            Value::Null => Some(Self::Null),
            Value::Array(_) => None,
            Value::String(_) if is_json_text(value) => wanted
                .has(Types::OBJECT | Types::ARRAY)
                .then_some(Self::JsonText),
            Value::String(text)
                if wanted.has(Types::BOOLEAN) && (text == "true" || text == "false") =>
            {
                Some(Self::QuotedBoolean)
            }
            Value::String(text) if wanted.has(Types::NUMBER) && is_decimal(text) => {
                Some(Self::QuotedNumber)
            }
            // A text with a comma may be one item or several.
            Value::String(text) if text.is_empty() || text.contains(',') => None,
            Value::Number(number)
                if wanted.has(Types::STRING)
                    && !wanted.has(Types::INTEGER)
                    && has_known_digits(number) =>
            {
                Some(Self::Unquoted)
            }
            Value::Bool(_) if wanted.has(Types::STRING) && !wanted.has(Types::BOOLEAN) => {
                Some(Self::Unquoted)
            }
            _ => wanted.has(Types::ARRAY).then_some(Self::OneItem),
        }
    }
}

/// Whether the value is a text that starts like a JSON object or array.
pub fn is_json_text(value: &Value) -> bool {
    value
        .as_str()
        .is_some_and(|text| text.trim_start().starts_with(['{', '[']))
}

/// A float holds any 15 digits exactly. A longer one may have been rounded as it was read, and one with a single
/// decimal may have lost a zero that counts, as version 1.10 has.
fn has_known_digits(number: &serde_json::Number) -> bool {
    if !number.is_f64() {
        return true;
    }
    let text = number.to_string();
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let decimals = text
        .split_once('.')
        .map_or(0, |(_, decimals)| decimals.len());
    is_decimal(&text) && digits <= 15 && decimals >= 2
}

/// Whether the text is plain digits, perhaps with a minus sign and a decimal point.
fn is_decimal(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    unsigned
        .splitn(2, '.')
        .all(|run| !run.is_empty() && run.bytes().all(|byte| byte.is_ascii_digit()))
}

#[derive(Clone, Default)]
pub(super) struct Slips {
    /// Each slip is marked with the types that are wanted in its place.
    pub marks: Marks<Types>,
    /// Whether there is a fault that is no slip.
    is_broken: bool,
    /// Whether the value itself has the wrong type, or is not among those listed.
    is_misfit: bool,
}

/// What is wanted where two schemas both apply.
fn both(one: Types, other: Types) -> Types {
    one & other
}

/// What is wanted where either of two schemas may apply.
fn either(one: Types, other: Types) -> Types {
    one | other
}

impl<'a> Verdict<'a> for Slips {
    const IS_THOROUGH: bool = true;

    fn passes(&self) -> bool {
        !self.is_broken && self.marks.is_empty()
    }

    fn fail(&mut self, _: Address, _: Fault<'a>) {
        self.is_broken = true;
    }

    fn misfit(&mut self, value: &Value, wanted: Types, _: Fault<'a>) {
        self.is_misfit = true;
        if Slip::of(value, wanted).is_some() {
            self.marks.add(&Marks::of(wanted), both);
        } else {
            self.is_broken = true;
        }
    }

    fn include(&mut self, other: &Self) {
        self.is_broken |= other.is_broken;
        self.is_misfit |= other.is_misfit;
        self.marks.add(&other.marks, both);
    }

    fn include_item(&mut self, position: usize, item: &Self) {
        self.is_broken |= item.is_broken;
        self.marks.add_at(position, &item.marks, both);
    }

    fn include_union<'v>(
        &mut self,
        _: Address,
        _: Id,
        branches: impl Iterator<Item = &'v Self> + Clone,
    ) {
        if branches.clone().any(Self::passes) {
            return;
        }
        // A branch that is about such values comes before one for which the value has to be converted. Then one that
        // mending can satisfy comes before one that it cannot.
        let distance = |branch: &Self| (branch.is_misfit, branch.is_broken);
        let Some(closest) = branches.clone().min_by_key(|branch| distance(branch)) else {
            return;
        };
        let mut shared = closest.clone();
        for branch in branches.filter(|branch| distance(branch) == distance(closest)) {
            shared.marks = shared.marks.shared_with(&branch.marks, either);
        }
        // If the branches have no slip in common, it is not clear what was meant.
        shared.is_broken |= shared.marks.is_empty();
        self.include(&shared);
    }
}
