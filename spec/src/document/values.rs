//! Builds a JSON value from what the JSON or YAML parser reads. Unlike `Value`'s own visitor it bounds the nesting,
//! notices a repeated key, and takes integers beyond 64 bits as floats.

use std::cell::RefCell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Value};

use crate::json::excerpt;
use crate::references::{Token, pointer};

/// How many repeated keys of one file are reported.
const MOST_REPEATS: usize = 100;
/// How `serde_json` hands over a number if any crate of the program turns on its `arbitrary_precision`.
const NUMBER_KEY: &str = "$serde_json::private::Number";

/// What to do about a key that one object has twice.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeats {
    Refuse,
    /// Keep the last value, and report the key if the values differ.
    Report,
}

/// The settings and findings of reading one file.
pub(super) struct Builder {
    pub nesting: usize,
    pub repeats: Repeats,
    /// The pointers of the keys that lost a value.
    pub repeated: RefCell<Vec<String>>,
    /// Why the builder stopped the parser. The parser's own error then has the line.
    pub fault: RefCell<Option<String>>,
}

impl Builder {
    pub fn new(nesting: usize, repeats: Repeats) -> Self {
        Self {
            nesting,
            repeats,
            repeated: RefCell::default(),
            fault: RefCell::default(),
        }
    }

    pub fn build<'de, D: Deserializer<'de>>(&self, deserializer: D) -> Result<Value, D::Error> {
        Node {
            builder: self,
            parent: None,
            depth: 0,
        }
        .deserialize(deserializer)
    }

    fn stop<E: de::Error>(&self, message: String) -> E {
        let error = E::custom(&message);
        self.fault.replace(Some(message));
        error
    }
}

pub(super) fn nesting_message(nesting: usize) -> String {
    format!(
        "the document nests deeper than the limit of {nesting} levels; raise the limit to read it"
    )
}

pub(super) fn repeat_message(key: &str) -> String {
    format!(
        "`{}` is written twice in one object, so one of the two would be lost; remove one, or start a new item of the \
         list before the second",
        excerpt(key, 200)
    )
}

/// The value that is about to be read.
#[derive(Clone, Copy)]
struct Node<'a> {
    builder: &'a Builder,
    /// The object or list that holds it, and its place there.
    parent: Option<(&'a Node<'a>, &'a Token<'a>)>,
    depth: usize,
}

impl<'a> Node<'a> {
    fn child(&'a self, token: &'a Token<'a>) -> Self {
        Self {
            builder: self.builder,
            parent: Some((self, token)),
            depth: self.depth + 1,
        }
    }

    fn check_nesting<E: de::Error>(&self) -> Result<(), E> {
        if self.depth >= self.builder.nesting {
            return Err(self.builder.stop(nesting_message(self.builder.nesting)));
        }
        Ok(())
    }

    fn report_repeat(&self, key: &str) {
        let mut repeated = self.builder.repeated.borrow_mut();
        if repeated.len() >= MOST_REPEATS {
            return;
        }
        let mut path = vec![Token::Key(key)];
        let mut node = self;
        while let Some((parent, token)) = node.parent {
            path.push(*token);
            node = parent;
        }
        path.reverse();
        repeated.push(pointer(&path));
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident($given:ty) as $kept:ty;)*) => {$(
        fn $method<E: de::Error>(self, value: $given) -> Result<Value, E> {
            Ok(Value::from(value as $kept))
        }
    )*};
}

impl<'de> Visitor<'de> for Node<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    scalars! {
        visit_bool(bool) as bool;
        visit_i64(i64) as i64;
        visit_u64(u64) as u64;
        visit_i128(i128) as f64;
        visit_u128(u128) as f64;
        visit_f64(f64) as f64;
        visit_str(&str) as &str;
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        self.check_nesting()?;
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(self.child(&Token::Index(items.len())))? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        self.check_nesting()?;
        let mut members = Map::new();
        while let Some(key) = access.next_key::<Option<String>>()? {
            let key = key.unwrap_or_else(|| "null".to_owned());
            if key == NUMBER_KEY {
                let digits: String = access.next_value()?;
                return digits.parse().map(Value::Number).map_err(de::Error::custom);
            }
            if self.builder.repeats == Repeats::Refuse && members.contains_key(&key) {
                return Err(self.builder.stop(repeat_message(&key)));
            }
            let value = access.next_value_seed(self.child(&Token::Key(&key)))?;
            match members.entry(key) {
                Entry::Vacant(entry) => {
                    entry.insert(value);
                }
                Entry::Occupied(mut entry) => {
                    if *entry.get() != value {
                        self.report_repeat(entry.key());
                    }
                    entry.insert(value);
                }
            }
        }
        Ok(Value::Object(members))
    }
}
