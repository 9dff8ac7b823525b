//! `Wire` for the types that generated structs are made of.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{DROPPED_BODY_PENALTY, Fields, Members, Reader, SMALL_PENALTY, Wire};
use crate::File;

/// Below this, a float holds every integer exactly.
const EXACT_FLOAT_LIMIT: f64 = 9e15;

impl Wire for bool {
    fn to_json(&self) -> Value {
        Value::from(*self)
    }

    fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self> {
        value.as_bool().or_else(|| reader.fail("a boolean"))
    }
}

impl Wire for f64 {
    fn to_json(&self) -> Value {
        Value::from(*self)
    }

    fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self> {
        let number = match value {
            Value::String(text) => long_integer(text),
            _ => value.as_f64(),
        };
        number.or_else(|| reader.fail("a number"))
    }
}

/// An integer that does not fit 64 bits reaches the decoder as a string of its digits.
fn long_integer(text: &str) -> Option<f64> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let number: f64 = text.parse().ok()?;
    let is_long = number.is_finite() && number.abs() >= i64::MAX as f64;
    is_long.then_some(number)
}

impl Wire for i64 {
    fn to_json(&self) -> Value {
        Value::from(*self)
    }

    fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self> {
        if let Some(integer) = value.as_i64() {
            return Some(integer);
        }
        // Some servers write 3 as `3.0`.
        if let Some(float) = value.as_f64()
            && float.fract() == 0.0
            && float.abs() < EXACT_FLOAT_LIMIT
        {
            return Some(float as i64);
        }
        reader.fail("a 64-bit integer")
    }
}

impl Wire for String {
    fn to_json(&self) -> Value {
        Value::from(self.as_str())
    }

    fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self> {
        reader.text(value).map(str::to_owned)
    }
}

impl Wire for Value {
    fn to_json(&self) -> Value {
        self.clone()
    }

    /// It fits anything, so a variant with a shape of its own is the better choice.
    fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self> {
        reader.penalty += SMALL_PENALTY;
        Some(value.clone())
    }
}

/// A response that the document gives no body. If a body comes anyway, that is not an error.
impl Wire for () {
    fn to_json(&self) -> Value {
        Value::Null
    }

    fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self> {
        if !value.is_null() {
            reader.penalty += DROPPED_BODY_PENALTY;
        }
        Some(())
    }
}

impl Wire for File {
    fn to_json(&self) -> Value {
        self.as_json()
    }

    fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self> {
        // In a response, the file is the body.
        if let Some(raw) = reader.payload.raw {
            let mut file = Self::new(raw);
            file.content_type = reader.payload.content_type.map(str::to_owned);
            return Some(file);
        }
        Self::from_json(value).or_else(|| reader.fail("a file"))
    }
}

impl<T: Wire> Wire for Option<T> {
    fn to_json(&self) -> Value {
        match self {
            Some(value) => value.to_json(),
            None => Value::Null,
        }
    }

    fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self> {
        if value.is_null() {
            Some(None)
        } else {
            T::from_json(value, reader).map(Some)
        }
    }
}

impl<T: Wire> Wire for Box<T> {
    fn to_json(&self) -> Value {
        T::to_json(self)
    }

    fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self> {
        T::from_json(value, reader).map(Self::new)
    }
}

// These are loops, as each iterator adapter would be compiled again for every element type.
impl<T: Wire> Wire for Vec<T> {
    fn to_json(&self) -> Value {
        let mut items = Vec::with_capacity(self.len());
        for item in self {
            items.push(item.to_json());
        }
        Value::Array(items)
    }

    fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self> {
        let items = reader.list(value)?;
        let mut decoded = Self::with_capacity(items.len());
        for item in items {
            let index = decoded.len();
            decoded.push(reader.child(item, &index)?);
        }
        Some(decoded)
    }
}

impl<T: Wire> Wire for BTreeMap<String, T> {
    fn to_json(&self) -> Value {
        let mut members = Members::default();
        members.rest(self);
        members.finish()
    }

    fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self> {
        let decoded = Fields::open(value, reader, &[])?.rest();
        if reader.fault.is_some() {
            return None;
        }
        Some(decoded)
    }
}
