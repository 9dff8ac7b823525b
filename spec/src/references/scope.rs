//! Follows references, within a document and to its other files.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{Budgets, OVERDRAWN};
use crate::budget::text_weight;
use crate::json::Members;

/// The longest chain of references that is not taken for a loop.
const LONGEST_CHAIN: usize = 64;

/// The documents that references may point into.
pub(crate) struct Scope<'a> {
    /// Where `#/...` points.
    pub root: &'a Value,
    pub budgets: Rc<Budgets<'a>>,
    /// Other documents by URL, or why each could not be read.
    others: HashMap<&'a str, Result<&'a Value, &'a str>>,
    /// Schemas by `$id`, and by `#` and `$anchor`.
    anchors: OnceCell<HashMap<String, &'a Value>>,
    /// The references that have been resolved, as most are met many times.
    resolved: RefCell<HashMap<String, &'a Value>>,
}

impl<'a> Scope<'a> {
    pub fn new(
        root: &'a Value,
        others: HashMap<&'a str, Result<&'a Value, &'a str>>,
        budgets: Rc<Budgets<'a>>,
    ) -> Self {
        Self {
            root,
            budgets,
            others,
            anchors: OnceCell::new(),
            resolved: RefCell::default(),
        }
    }

    /// What one reference points to.
    pub fn resolve(&self, reference: &str) -> Result<&'a Value, String> {
        if !self.budgets.work.spend(text_weight(reference)) {
            return Err(OVERDRAWN.to_owned());
        }
        if let Some(known) = self.resolved.borrow().get(reference) {
            return Ok(known);
        }
        let found = self.find(reference)?;
        self.resolved
            .borrow_mut()
            .insert(reference.to_owned(), found);
        Ok(found)
    }

    fn find(&self, reference: &str) -> Result<&'a Value, String> {
        let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let document = self.document(file, reference)?;
        // A pointer is a URL fragment, though many documents leave it unescaped.
        document
            .pointer(&percent_decode_str(pointer).decode_utf8_lossy())
            .or_else(|| document.pointer(pointer))
            .or_else(|| self.anchored(reference))
            .ok_or_else(|| format!("`{reference}` points to nothing"))
    }

    /// The document, or the schema with an `$id`, that the first part of a reference names.
    fn document(&self, file: &str, reference: &str) -> Result<&'a Value, String> {
        if file.is_empty() {
            return Ok(self.root);
        }
        let other = self.others.get(file);
        if let Some(Ok(document)) = other {
            return Ok(document);
        }
        if let Some(schema) = self.anchored(file) {
            return Ok(schema);
        }
        match other {
            Some(Err(reason)) => Err(format!("`{reference}` cannot be read: {reason}")),
            _ => Err(format!("`{reference}` points outside the document")),
        }
    }

    fn anchored(&self, key: &str) -> Option<&'a Value> {
        self.anchors
            .get_or_init(|| anchors(self.root))
            .get(key)
            .copied()
    }

    /// The end of a chain of references.
    pub fn follow(&self, mut value: &'a Value) -> Result<&'a Value, String> {
        for _ in 0..LONGEST_CHAIN {
            match value.text("$ref") {
                Some(reference) => value = self.resolve(reference)?,
                None => return Ok(value),
            }
        }
        Err(format!(
            "`{}` is part of a reference loop",
            value.text("$ref").unwrap_or_default()
        ))
    }
}

fn anchors(root: &Value) -> HashMap<String, &Value> {
    let mut found = HashMap::new();
    let mut pending = vec![root];
    while let Some(value) = pending.pop() {
        if let Some(id) = value.text("$id") {
            found.insert(id.to_owned(), value);
        }
        if let Some(name) = value.text("$anchor") {
            found.insert(format!("#{name}"), value);
        }
        match value {
            Value::Object(members) => pending.extend(members.values()),
            Value::Array(items) => pending.extend(items),
            _ => {}
        }
    }
    found
}

/// Identifies a node of a document for as long as the document is borrowed.
pub(crate) fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}
