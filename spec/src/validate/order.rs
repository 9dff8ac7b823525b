//! An order on JSON values whose keys are sorted, in which `1` equals `1.0`.
//!
//! A comparison stops at the first difference, so it costs no more than the smaller value. Hashing would read a large
//! value again for each array around it.

use std::cmp::Ordering;

use serde_json::Value;

use super::numbers::compare_numbers;

pub(super) fn compare(left: &Value, right: &Value) -> Ordering {
    match (left, right) {
        (Value::Bool(left), Value::Bool(right)) => left.cmp(right),
        (Value::Number(left), Value::Number(right)) => compare_numbers(left, right),
        (Value::String(left), Value::String(right)) => left.cmp(right),
        (Value::Array(left), Value::Array(right)) => {
            let items = left
                .iter()
                .zip(right)
                .map(|(left, right)| compare(left, right));
            left.len()
                .cmp(&right.len())
                .then_with(|| first_difference(items))
        }
        (Value::Object(left), Value::Object(right)) => {
            let members = left
                .iter()
                .zip(right)
                .map(|((left_name, left), (right_name, right))| {
                    left_name.cmp(right_name).then_with(|| compare(left, right))
                });
            left.len()
                .cmp(&right.len())
                .then_with(|| first_difference(members))
        }
        _ => rank(left).cmp(&rank(right)),
    }
}

/// The positions of two items that are equal.
pub(super) fn duplicate(items: &[Value]) -> Option<(usize, usize)> {
    let mut positions: Vec<usize> = (0..items.len()).collect();
    positions.sort_unstable_by(|left, right| compare(&items[*left], &items[*right]));
    let pair = positions
        .windows(2)
        .find(|pair| compare(&items[pair[0]], &items[pair[1]]).is_eq())?;
    Some((pair[0].min(pair[1]), pair[0].max(pair[1])))
}

fn first_difference(mut orders: impl Iterator<Item = Ordering>) -> Ordering {
    orders
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

fn rank(value: &Value) -> u8 {
    match value {
        Value::Null => 0,
        Value::Bool(_) => 1,
        Value::Number(_) => 2,
        Value::String(_) => 3,
        Value::Array(_) => 4,
        Value::Object(_) => 5,
    }
}
