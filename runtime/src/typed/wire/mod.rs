//! The shared code behind generated types. Each type converts to and from a JSON value with one helper call per
//! field, which compiles many times faster than serde's generic derives.
//!
//! Generic functions here are compiled again for each generated type that a program uses, so they stay small, and
//! leave the rest to functions that are not generic.

mod by_serde;
mod objects;
mod std_types;
mod unions;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

pub use by_serde::{BySerde, to_value};
pub use objects::{Fields, Members};
pub use unions::{Hint, choose};

// A union takes the variant that decodes with the lowest penalty.
/// The penalty for a field that is missing or unknown, and for a value that only an untyped field takes.
const SMALL_PENALTY: usize = 1;
/// The penalty for a value that the document rules out and that is taken anyway, such as an unlisted enum value.
const LARGE_PENALTY: usize = 100;
/// The penalty for a body where the document has none, since the body is dropped.
const DROPPED_BODY_PENALTY: usize = 10_000;

/// How often a value may be wrapped in a list where the document has a bare list, which is `items` without `type: array`.
/// A type that is a list of itself would otherwise recurse for ever.
const MAX_WRAPS: usize = 16;

/// A type that converts to and from JSON.
pub trait Wire: Sized {
    fn to_json(&self) -> Value;
    /// `None` means that the reader holds a fault.
    fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self>;
}

/// A successful result, for a typed tool to decode.
#[derive(Clone, Copy)]
pub struct Payload<'a> {
    pub(crate) value: &'a Value,
    /// Zero for a value that is not a response.
    pub(crate) status: u16,
    pub(crate) raw: Option<&'a [u8]>,
    pub(crate) content_type: Option<&'a str>,
}

impl<'a> Payload<'a> {
    /// A value that is not a response.
    pub(crate) fn of(value: &'a Value) -> Self {
        Self {
            value,
            status: 0,
            raw: None,
            content_type: None,
        }
    }

    fn has_body(&self) -> bool {
        self.raw.is_some_and(|raw| !raw.is_empty())
    }

    /// The body parsed as JSON, if that differs from what its content type made of it.
    fn reparsed(&self) -> Option<Value> {
        let parsed: Value = serde_json::from_slice(self.raw?).ok()?;
        if parsed == *self.value {
            return None;
        }
        Some(parsed)
    }
}

pub type Decoded<T> = Result<T, Fault>;

/// Where a value does not fit, and what was expected.
#[derive(Debug)]
pub struct Fault {
    /// The keys and indexes that lead to the value, innermost first.
    path: Vec<String>,
    pub(crate) expected: String,
}

impl Fault {
    pub(crate) fn new(expected: impl Into<String>) -> Self {
        Self {
            path: Vec::new(),
            expected: expected.into(),
        }
    }

    /// The path as a JSON pointer.
    pub(crate) fn place(&self) -> String {
        let mut pointer = String::new();
        for segment in self.path.iter().rev() {
            pointer.push('/');
            pointer.push_str(&segment.replace('~', "~0").replace('/', "~1"));
        }
        pointer
    }
}

/// The state of one decoding.
pub struct Reader<'a> {
    payload: Payload<'a>,
    fault: Option<Fault>,
    /// How badly the value fits so far, for choosing among a union's variants.
    penalty: usize,
    budget: unions::Budget,
    /// How many more times a single value may be read as a list of one. It is zero outside a bare list.
    wraps_left: usize,
    /// Whether the null that is being read stands for a missing field.
    in_missing_field: bool,
}

impl<'a> Reader<'a> {
    fn new(payload: Payload<'a>, wraps_left: usize) -> Self {
        Self {
            payload,
            fault: None,
            penalty: 0,
            budget: unions::Budget::default(),
            wraps_left,
            in_missing_field: false,
        }
    }

    pub fn fail<T>(&mut self, expected: &str) -> Option<T> {
        self.fault = Some(Fault::new(expected));
        None
    }

    pub fn text<'v>(&mut self, value: &'v Value) -> Option<&'v str> {
        match value {
            Value::String(text) => Some(text),
            _ => self.fail("a string"),
        }
    }

    /// Takes a value that an enum does not list.
    pub fn unlisted(&mut self, text: &str) -> String {
        self.penalty += LARGE_PENALTY;
        text.to_owned()
    }

    fn list<'v>(&mut self, value: &'v Value) -> Option<&'v [Value]> {
        if let Value::Array(items) = value {
            return Some(items);
        }
        if value.is_null() {
            // Go's servers write null for an empty list. A missing field or an empty body is not such a null.
            if self.payload.has_body() && !self.in_missing_field {
                self.penalty += LARGE_PENALTY;
                return Some(&[]);
            }
        } else if self.wraps_left > 0 {
            self.wraps_left -= 1;
            self.penalty += LARGE_PENALTY;
            return Some(std::slice::from_ref(value));
        }
        self.fail("an array")
    }

    /// Decodes a field or an item. If that fails, its key or index is added to the fault's path.
    fn child<T: Wire>(&mut self, value: &Value, segment: &dyn ToString) -> Option<T> {
        let wraps_left = self.wraps_left;
        let decoded = T::from_json(value, self);
        self.wraps_left = wraps_left;
        self.extend_fault_path(segment);
        decoded
    }

    fn extend_fault_path(&mut self, segment: &dyn ToString) {
        if let Some(fault) = &mut self.fault {
            fault.path.push(segment.to_string());
        }
    }

    fn into_fault(self) -> Fault {
        self.fault.unwrap_or_else(|| Fault::new("another value"))
    }
}

pub fn decode<T: Wire>(payload: &Payload<'_>) -> Decoded<T> {
    decode_wrapping(payload, 0)
}

/// As [`decode`], for a value that may be a bare list, so that a single value is read as a list of one.
pub fn decode_bare<T: Wire>(payload: &Payload<'_>) -> Decoded<T> {
    decode_wrapping(payload, MAX_WRAPS)
}

fn decode_wrapping<T: Wire>(payload: &Payload<'_>, wraps: usize) -> Decoded<T> {
    let decoded = decode_once(*payload, wraps);
    // Servers send the JSON that their document promises under other content types too.
    if decoded.is_err()
        && let Some(value) = payload.reparsed()
    {
        return decode_once(
            Payload {
                value: &value,
                ..*payload
            },
            wraps,
        );
    }
    decoded
}

fn decode_once<T: Wire>(payload: Payload<'_>, wraps: usize) -> Decoded<T> {
    let mut reader = Reader::new(payload, wraps);
    match T::from_json(payload.value, &mut reader) {
        Some(decoded) => Ok(decoded),
        None => Err(reader.into_fault()),
    }
}

pub fn serialize<T: Wire, S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
    value.to_json().serialize(serializer)
}

pub fn deserialize<'de, T: Wire, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    let value = Value::deserialize(deserializer)?;
    decode(&Payload::of(&value)).map_err(|fault| {
        D::Error::custom(format_args!(
            "expected {} at `{}`",
            fault.expected,
            fault.place()
        ))
    })
}
