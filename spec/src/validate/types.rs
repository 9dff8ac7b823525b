//! Sets of JSON Schema's types.

use std::fmt;
use std::ops::{BitAnd, BitOr};

use serde_json::{Number, Value};

/// From here on a float cannot hold every whole number, so its digits may not be those that were written.
const FIRST_INEXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Types(u8);

impl Types {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(2);
    pub const INTEGER: Self = Self(4);
    /// The numbers that are not known to be integers.
    const FLOAT: Self = Self(8);
    pub const NUMBER: Self = Self(Self::INTEGER.0 | Self::FLOAT.0);
    pub const STRING: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const OBJECT: Self = Self(64);
    pub const ALL: Self = Self(127);

    const NAMES: [(&str, Self); 7] = [
        ("boolean", Self::BOOLEAN),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("string", Self::STRING),
        ("array", Self::ARRAY),
        ("object", Self::OBJECT),
        ("null", Self::NULL),
    ];

    pub fn named(name: &str) -> Self {
        Self::NAMES
            .into_iter()
            .find(|(known, _)| *known == name)
            .map_or(Self::ALL, |(_, types)| types)
    }

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if is_rounded(number) || float(number).fract() != 0.0 => {
                Self::FLOAT
            }
            Value::Number(_) => Self::INTEGER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    /// Whether the two share a type.
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether this has every type of the other.
    pub fn includes(self, other: Self) -> bool {
        self & other == other
    }
}

/// Whether parsing may have changed a whole number's digits: it is past 64 bits, or large and written as a float.
pub(super) fn is_rounded(number: &Number) -> bool {
    number.is_f64() && float(number).abs() >= FIRST_INEXACT
}

pub(super) fn float(number: &Number) -> f64 {
    number.as_f64().unwrap_or_default()
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Types {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Of "number" and "integer", only one is named.
        let numeric = if self.has(Self::FLOAT) {
            Self::NUMBER
        } else {
            Self::INTEGER
        };
        let mut names = Vec::new();
        for (name, types) in Self::NAMES {
            if self.has(types) && (types == numeric || !types.has(Self::NUMBER)) {
                names.push(name);
            }
        }
        f.write_str(&names.join(" or "))
    }
}
