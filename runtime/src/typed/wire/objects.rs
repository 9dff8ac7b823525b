//! Reads and writes the fields of a generated struct.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::{MAX_WRAPS, Reader, SMALL_PENALTY, Wire};

/// Reads an object's fields. After a fault the remaining ones are skipped.
pub struct Fields<'v, 'r, 'p> {
    members: &'v Map<String, Value>,
    reader: &'r mut Reader<'p>,
    /// The keys of the members that a field has taken.
    taken: Vec<&'static str>,
    /// The keys of the fields that the document writes as bare lists.
    bare_lists: &'static [&'static str],
}

impl<'v, 'r, 'p> Fields<'v, 'r, 'p> {
    pub fn open(
        value: &'v Value,
        reader: &'r mut Reader<'p>,
        bare_lists: &'static [&'static str],
    ) -> Option<Self> {
        let Value::Object(members) = value else {
            return reader.fail("an object");
        };
        Some(Self {
            members,
            reader,
            taken: Vec::with_capacity(members.len()),
            bare_lists,
        })
    }

    fn has_failed(&self) -> bool {
        self.reader.fault.is_some()
    }

    fn is_taken(&self, key: &str) -> bool {
        self.taken.contains(&key)
    }

    fn take(&mut self, key: &'static str) -> Option<&'v Value> {
        if self.has_failed() {
            return None;
        }
        let value = self.members.get(key)?;
        self.taken.push(key);
        Some(value)
    }

    /// Decodes a named field, in which a single value stands for a list only if that field is a bare list.
    fn field<T: Wire>(&mut self, value: &Value, key: &'static str) -> Option<T> {
        let outer = self.reader.wraps_left;
        self.reader.wraps_left = if self.bare_lists.contains(&key) {
            MAX_WRAPS
        } else {
            0
        };
        let decoded = self.reader.child(value, &key);
        self.reader.wraps_left = outer;
        decoded
    }

    /// A missing member reads as null, which an `Option` takes.
    pub fn required<T: Wire>(&mut self, key: &'static str) -> Option<T> {
        let value = self.start_required(key)?;
        let decoded = self.field(value, key);
        self.end_required();
        decoded
    }

    fn start_required(&mut self, key: &'static str) -> Option<&'v Value> {
        if self.has_failed() {
            return None;
        }
        if let Some(value) = self.take(key) {
            return Some(value);
        }
        self.reader.penalty += SMALL_PENALTY;
        self.reader.in_missing_field = true;
        Some(&Value::Null)
    }

    fn end_required(&mut self) {
        if self.reader.in_missing_field
            && let Some(fault) = &mut self.reader.fault
        {
            fault.expected += " (the field is missing)";
        }
        self.reader.in_missing_field = false;
    }

    /// An optional field, for which null means the same as missing.
    pub fn optional<T: Wire>(&mut self, key: &'static str) -> Option<T> {
        match self.take(key) {
            None | Some(Value::Null) => None,
            Some(value) => self.field(value, key),
        }
    }

    /// An optional field whose type tells null from missing.
    pub fn distinct<T: Wire>(&mut self, key: &'static str) -> Option<T> {
        let value = self.take(key)?;
        self.field(value, key)
    }

    /// The members that no field has taken.
    pub fn rest<T: Wire>(&mut self) -> BTreeMap<String, T> {
        let mut rest = BTreeMap::new();
        for (key, value) in self.members {
            if self.has_failed() {
                break;
            }
            if !self.is_taken(key)
                && let Some(decoded) = self.reader.child(value, key)
            {
                rest.insert(key.clone(), decoded);
            }
        }
        rest
    }

    /// Whether every field was read. Unknown members are ignored.
    pub fn finish(self) -> bool {
        let unknown = self.members.len().saturating_sub(self.taken.len());
        self.reader.penalty += SMALL_PENALTY * unknown;
        !self.has_failed()
    }

    /// Whether every field was read. An unknown member is a fault.
    pub fn close(self) -> bool {
        if self.has_failed() {
            return false;
        }
        let Some(unknown) = self.members.keys().find(|key| !self.is_taken(key)) else {
            return true;
        };
        self.reader.fail::<()>("no input");
        self.reader.extend_fault_path(unknown);
        false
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

    /// Writes further members. They never replace a field.
    pub fn rest<T: Wire>(&mut self, rest: &BTreeMap<String, T>) {
        for (key, value) in rest {
            if !self.0.contains_key(key) {
                self.required(key, value);
            }
        }
    }

    pub fn finish(self) -> Value {
        Value::Object(self.0)
    }
}
