//! Compares numbers exactly. A float cannot tell 2^63 from 2^63 - 1.

use std::cmp::Ordering;

use serde_json::Number;

use super::node::Bound;
use super::types::float;

/// A number of an input.
#[derive(Clone, Copy)]
pub(super) enum Numeral<'v> {
    Parsed(&'v Number),
    /// The digits of an integer that is past 64 bits, after any minus sign.
    Long(&'v str),
}

impl Numeral<'_> {
    /// Whether it keeps to the bound.
    pub fn satisfies(self, bound: Bound, limit: &Number) -> bool {
        match bound {
            Bound::AtLeast => self.compare_to(limit).is_ge(),
            Bound::AtMost => self.compare_to(limit).is_le(),
            Bound::Above => self.compare_to(limit).is_gt(),
            Bound::Below => self.compare_to(limit).is_lt(),
            Bound::MultipleOf => limit.as_u64().is_none_or(|step| self.is_multiple_of(step)),
        }
    }

    fn compare_to(self, limit: &Number) -> Ordering {
        match self {
            Self::Parsed(number) => compare_numbers(number, limit),
            // Such a limit was rounded when the document was read, so the integer is rounded in the same way.
            Self::Long(digits) if limit.is_f64() => {
                let rounded: f64 = digits.parse().unwrap_or_default();
                rounded.total_cmp(&float(limit))
            }
            Self::Long(digits) if digits.starts_with('-') => Ordering::Less,
            Self::Long(_) => Ordering::Greater,
        }
    }

    fn is_multiple_of(self, step: u64) -> bool {
        match self {
            Self::Long(digits) => divides(step, digits),
            Self::Parsed(number) if !number.is_f64() => divides(step, &number.to_string()),
            Self::Parsed(number) => {
                float(number).fract() == 0.0 && divides(step, &float(number).to_string())
            }
        }
    }
}

/// Whether the step divides the integer that has these digits.
fn divides(step: u64, digits: &str) -> bool {
    let mut remainder = 0;
    for digit in digits.chars().filter_map(|digit| digit.to_digit(10)) {
        remainder = (remainder * 10 + u128::from(digit)) % u128::from(step.max(1));
    }
    remainder == 0
}

/// Orders numbers by their value, so that `1` equals `1.0`.
pub(super) fn compare_numbers(left: &Number, right: &Number) -> Ordering {
    // Rounding to floats keeps the order, but may make different integers equal.
    let roughly = float(left)
        .partial_cmp(&float(right))
        .unwrap_or(Ordering::Equal);
    roughly.then_with(|| whole_part(left).cmp(&whole_part(right)))
}

fn whole_part(number: &Number) -> i128 {
    number.as_i128().unwrap_or_else(|| float(number) as i128)
}
