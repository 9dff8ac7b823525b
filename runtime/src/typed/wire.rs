//! The shared code behind generated types. Each type converts to and from a JSON value with one helper call per
//! field, which compiles many times faster than serde's generic derives.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::File;

/// What a value that a union's variant has no place for counts against that variant.
const UNKNOWN_FIELD: usize = 1;
const UNLISTED_VALUE: usize = 100;
/// How many variants may be tried. Nested unions could otherwise take exponential time on a hostile response.
const TRIES: usize = 100_000;
const TRIES_PER_VALUE: usize = 200;
const MOST_WRAPS: usize = 16;

/// Stands for a field that is not there, and is told from a null by its address.
static MISSING: Value = Value::Null;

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
    /// Whether the document has lists that do not say that they are arrays, so that one item may stand for a list.
    pub(crate) has_bare_lists: bool,
}

impl<'a> Payload<'a> {
    /// A value that is not a response.
    pub(crate) fn of(value: &'a Value) -> Self {
        Self {
            value,
            status: 0,
            raw: None,
            content_type: None,
            has_bare_lists: false,
        }
    }
}

pub type Decoded<T> = Result<T, Fault>;

/// Where a value does not fit, and what was expected.
#[derive(Debug)]
pub struct Fault {
    /// From the inside out.
    steps: Vec<String>,
    pub(crate) expected: String,
}

impl Fault {
    pub(crate) fn new(expected: impl Into<String>) -> Self {
        Self {
            steps: Vec::new(),
            expected: expected.into(),
        }
    }

    pub(crate) fn place(&self) -> String {
        self.steps
            .iter()
            .rev()
            .map(|step| format!("/{}", step.replace('~', "~0").replace('/', "~1")))
            .collect()
    }
}

/// The state of one decoding.
pub struct Reader<'a> {
    payload: Payload<'a>,
    fault: Option<Fault>,
    /// How badly the value fits so far, for choosing among a union's variants.
    misfit: usize,
    tries: usize,
    allowance: Option<usize>,
    /// How many lists on the way here were one item. A type that is a list of itself would go on for ever.
    wraps: usize,
}

impl Reader<'_> {
    pub fn fail<T>(&mut self, expected: &str) -> Option<T> {
        self.fault = Some(Fault::new(expected));
        None
    }

    pub fn text<'v>(&mut self, value: &'v Value) -> Option<&'v str> {
        value.as_str().or_else(|| self.fail("a string"))
    }

    /// Go's servers write null for an empty list. A missing field or an empty body is another matter.
    fn list<'v>(&mut self, value: &'v Value) -> Option<&'v [Value]> {
        match value {
            Value::Array(items) => Some(items),
            Value::Null
                if !std::ptr::eq(value, &MISSING)
                    && self.payload.raw.is_some_and(|raw| !raw.is_empty()) =>
            {
                self.misfit += UNLISTED_VALUE;
                Some(&[])
            }
            one if self.payload.has_bare_lists && !one.is_null() && self.wraps < MOST_WRAPS => {
                (self.wraps, self.misfit) = (self.wraps + 1, self.misfit + UNLISTED_VALUE);
                Some(std::slice::from_ref(one))
            }
            _ => self.fail("an array"),
        }
    }

    pub fn unlisted(&mut self, text: &str) -> String {
        self.misfit += UNLISTED_VALUE;
        text.to_owned()
    }

    fn inside<T: Wire>(&mut self, value: &Value, step: &dyn ToString) -> Option<T> {
        let wraps = self.wraps;
        let decoded = T::from_json(value, self);
        self.wraps = wraps;
        self.note_step(step);
        decoded
    }

    fn note_step(&mut self, step: &dyn ToString) {
        if let Some(fault) = &mut self.fault {
            fault.steps.push(step.to_string());
        }
    }

    fn note_missing(&mut self, is_missing: bool) {
        if let Some(fault) = self.fault.as_mut().filter(|_| is_missing) {
            fault.expected += " (the field is missing)";
        }
    }

    fn may_try(&mut self) -> bool {
        fn count(value: &Value) -> usize {
            1 + value
                .as_array()
                .into_iter()
                .flatten()
                .chain(value.as_object().into_iter().flat_map(Map::values))
                .map(count)
                .sum::<usize>()
        }
        self.tries += 1;
        self.tries < TRIES
            || self.tries
                < *self
                    .allowance
                    .get_or_insert_with(|| TRIES + TRIES_PER_VALUE * count(self.payload.value))
    }
}

pub fn decode<T: Wire>(payload: &Payload<'_>) -> Decoded<T> {
    let attempt = |payload: Payload<'_>| {
        let mut reader = Reader {
            payload,
            fault: None,
            misfit: 0,
            tries: 0,
            allowance: None,
            wraps: 0,
        };
        T::from_json(payload.value, &mut reader)
            .ok_or_else(|| reader.fault.unwrap_or_else(|| Fault::new("another value")))
    };
    // Servers send the JSON that their document promises under other content types too.
    attempt(*payload).or_else(|fault| {
        match payload.raw.and_then(|raw| serde_json::from_slice(raw).ok()) {
            Some(value) if value != *payload.value => attempt(Payload {
                value: &value,
                ..*payload
            }),
            _ => Err(fault),
        }
    })
}

/// The type's own null, if it has one.
pub(super) fn null<T: Wire>() -> Option<T> {
    decode(&Payload::of(&Value::Null)).ok()
}

pub fn deserialize<'de, T: Wire, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let decoded = decode(&Payload::of(&value));
    decoded.map_err(|fault| {
        D::Error::custom(format_args!(
            "expected {} at `{}`",
            fault.expected,
            fault.place()
        ))
    })
}

/// Reads an object's fields. After a fault the remaining ones are skipped.
pub struct Fields<'v, 'r, 'p> {
    members: &'v Map<String, Value>,
    reader: &'r mut Reader<'p>,
    known: Vec<&'static str>,
}

impl<'v, 'r, 'p> Fields<'v, 'r, 'p> {
    pub fn open(value: &'v Value, reader: &'r mut Reader<'p>) -> Option<Self> {
        let members = value.as_object().or_else(|| reader.fail("an object"))?;
        Some(Self {
            members,
            reader,
            known: Vec::with_capacity(members.len()),
        })
    }

    fn member(&mut self, key: &'static str) -> Option<&'v Value> {
        self.members
            .get(key)
            .filter(|_| self.reader.fault.is_none())
            .inspect(|_| self.known.push(key))
    }

    /// A missing member reads as null, which an `Option` takes.
    pub fn required<T: Wire>(&mut self, key: &'static str) -> Option<T> {
        let value = self.member(key);
        self.reader.misfit += if value.is_none() { UNKNOWN_FIELD } else { 0 };
        if self.reader.fault.is_some() {
            return None;
        }
        let decoded = self.reader.inside(value.unwrap_or(&MISSING), &key);
        self.reader.note_missing(value.is_none());
        decoded
    }

    pub fn optional<T: Wire>(&mut self, key: &'static str) -> Option<T> {
        self.member(key)
            .filter(|value| !value.is_null())
            .and_then(|value| self.reader.inside(value, &key))
    }

    pub fn distinct<T: Wire>(&mut self, key: &'static str) -> Option<T> {
        self.member(key)
            .and_then(|value| self.reader.inside(value, &key))
    }

    pub fn rest<T: Wire>(&mut self) -> BTreeMap<String, T> {
        let others = self
            .members
            .iter()
            .filter(|(key, _)| !self.known.contains(&key.as_str()));
        let decoded = others.map_while(|(key, value)| {
            self.reader
                .fault
                .is_none()
                .then(|| Some((key.clone(), self.reader.inside(value, key)?)))?
        });
        decoded.collect()
    }

    /// Whether every field was read. Unknown members are passed over.
    pub fn finish(self) -> bool {
        self.reader.misfit += UNKNOWN_FIELD * self.members.len().saturating_sub(self.known.len());
        self.reader.fault.is_none()
    }

    /// The same, where an unknown member is a fault.
    pub fn close(self) -> bool {
        if let Some(key) = self
            .members
            .keys()
            .find(|key| self.reader.fault.is_none() && !self.known.contains(&key.as_str()))
        {
            self.reader.fail::<()>("no input");
            self.reader.note_step(key);
        }
        self.reader.fault.is_none()
    }
}

/// Writes an object's fields.
#[derive(Default)]
pub struct Members(Map<String, Value>);

impl Members {
    pub fn required<T: Wire>(&mut self, key: &str, value: &T) {
        self.0.insert(key.to_owned(), value.to_json());
    }

    pub fn optional<T: Wire>(&mut self, key: &str, value: &Option<T>) {
        if let Some(value) = value {
            self.required(key, value);
        }
    }

    pub fn rest<T: Wire>(&mut self, rest: &BTreeMap<String, T>) {
        for (key, value) in rest {
            self.0.entry(key).or_insert_with(|| value.to_json());
        }
    }

    pub fn finish(self) -> Value {
        Value::Object(self.0)
    }
}

/// What picks a union's variant before any is tried.
#[derive(Clone, Copy)]
pub enum Hint {
    Fit,
    Tag(&'static str, &'static [&'static str]),
    Status(&'static [u16]),
}

impl Hint {
    /// Adds the variant's tag to a value that lacks one.
    pub fn tagged(self, mut value: Value) -> Value {
        if let (Self::Tag(property, [tag, ..]), Value::Object(members)) = (self, &mut value) {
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
}

pub type Variant<T> = (Hint, fn(&Value, &mut Reader<'_>) -> Option<T>);

/// The variant that a tag or the status picks, or else the one that fits best.
pub fn choose<T>(value: &Value, reader: &mut Reader<'_>, variants: &[Variant<T>]) -> Option<T> {
    if let Some((_, decode)) = variants
        .iter()
        .find(|(hint, _)| hint.picks(value, reader.payload.status))
    {
        return decode(value, reader);
    }
    let (before, wraps) = (reader.misfit, reader.wraps);
    let (mut best, mut deepest): (Option<(usize, T)>, Option<Fault>) = (None, None);
    for (hint, decode) in variants {
        if !reader.may_try() {
            return reader.fail("a value whose variant takes less work to find");
        }
        reader.wraps = wraps;
        reader.misfit = if matches!(hint, Hint::Fit | Hint::Status([])) {
            0
        } else {
            UNLISTED_VALUE
        };
        match (decode(value, reader), reader.fault.take()) {
            (Some(decoded), _)
                if best
                    .as_ref()
                    .is_none_or(|(misfit, _)| reader.misfit < *misfit) =>
            {
                best = Some((reader.misfit, decoded))
            }
            (None, Some(fault))
                if deepest
                    .as_ref()
                    .is_none_or(|known| fault.steps.len() > known.steps.len()) =>
            {
                deepest = Some(fault)
            }
            _ => {}
        }
        if matches!(best, Some((0, _))) {
            break;
        }
    }
    reader.misfit = before + best.as_ref().map_or(0, |(misfit, _)| *misfit);
    if best.is_none() {
        reader.fault = deepest
            .filter(|fault| !fault.steps.is_empty())
            .or(Some(Fault::new("one of the union's variants")));
    }
    best.map(|(_, decoded)| decoded)
}

macro_rules! scalar {
    ($($kind:ty, $expected:literal, $read:expr;)*) => {$(
        impl Wire for $kind {
            fn to_json(&self) -> Value {
                self.to_owned().into()
            }

            fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self> {
                let read: fn(&Value) -> Option<Self> = $read;
                read(value).or_else(|| reader.fail($expected))
            }
        }
    )*};
}

/// A response's integer that is past 64 bits comes as its digits.
fn long_integer(text: &str) -> Option<f64> {
    let is_digits = text
        .strip_prefix('-')
        .unwrap_or(text)
        .bytes()
        .all(|byte| byte.is_ascii_digit());
    text.parse()
        .ok()
        .filter(|number: &f64| is_digits && number.is_finite() && number.abs() >= i64::MAX as f64)
}

scalar! {
    bool, "a boolean", Value::as_bool;
    f64, "a number", |value| value.as_f64().or_else(|| long_integer(value.as_str()?));
    i64, "a 64-bit integer", |value| value.as_i64().or(value.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 9e15).map(|float| float as i64));
    String, "a string", |value| value.as_str().map(str::to_owned);
}

impl Wire for Value {
    fn to_json(&self) -> Value {
        self.clone()
    }

    /// It fits anything, so a variant with a shape of its own is the better choice.
    fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self> {
        reader.misfit += UNKNOWN_FIELD;
        Some(value.clone())
    }
}

/// A response that the document gives no body. A body that comes all the same is not an error.
impl Wire for () {
    fn to_json(&self) -> Value {
        Value::Null
    }

    fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self> {
        reader.misfit += if value.is_null() {
            0
        } else {
            UNLISTED_VALUE * UNLISTED_VALUE
        };
        Some(())
    }
}

impl Wire for File {
    fn to_json(&self) -> Value {
        self.as_json()
    }

    fn from_json(value: &Value, reader: &mut Reader<'_>) -> Option<Self> {
        match reader.payload {
            Payload {
                raw: Some(raw),
                content_type,
                ..
            } => Some(Self {
                content_type: content_type.map(str::to_owned),
                ..Self::new(raw)
            }),
            _ => Self::from_json(value).or_else(|| reader.fail("a file")),
        }
    }
}

impl<T: Wire> Wire for Option<T> {
    fn to_json(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_json)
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

// Plain loops, as each iterator adapter would be compiled again for every element type.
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
            decoded.push(reader.inside(item, &decoded.len())?);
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
        let decoded = Fields::open(value, reader)?.rest();
        reader.fault.is_none().then_some(decoded)
    }
}

pub fn serialize<T: Wire, S: serde::Serializer>(
    value: &T,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&value.to_json(), serializer)
}
