//! Follows references, and keeps track of flaws by the place they were found.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::Warning;
use crate::json::Members;

/// The longest chain of references that is not taken for a loop.
const LONGEST_CHAIN: usize = 64;

/// The documents that references may point into.
pub(crate) struct Scope<'a> {
    /// Where `#/...` points.
    pub root: &'a Value,
    /// Other documents by URL, or why each could not be read.
    others: HashMap<&'a str, Result<&'a Value, &'a str>>,
    /// Schemas by `$id`, and by `#` and `$anchor`.
    anchors: OnceCell<HashMap<String, &'a Value>>,
}

impl<'a> Scope<'a> {
    pub fn new(root: &'a Value, others: HashMap<&'a str, Result<&'a Value, &'a str>>) -> Self {
        Self { root, others, anchors: OnceCell::new() }
    }

    /// What one reference points to.
    pub fn resolve(&self, reference: &str) -> Result<&'a Value, String> {
        let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let anchored = |key: &str| self.anchors.get_or_init(|| anchors(self.root)).get(key).copied();
        let document = match self.others.get(file) {
            _ if file.is_empty() => self.root,
            Some(Ok(document)) => document,
            other => anchored(file).ok_or_else(|| match other {
                Some(Err(reason)) => format!("`{reference}` cannot be read: {reason}"),
                _ => format!("`{reference}` points outside the document"),
            })?,
        };
        // A pointer is a URL fragment, though many documents leave it unescaped.
        document
            .pointer(&percent_decode_str(pointer).decode_utf8_lossy())
            .or_else(|| document.pointer(pointer))
            .or_else(|| anchored(reference))
            .ok_or_else(|| format!("`{reference}` points to nothing"))
    }

    /// The end of a chain of references.
    pub fn follow(&self, mut value: &'a Value) -> Result<&'a Value, String> {
        for _ in 0..LONGEST_CHAIN {
            match value.text("$ref") {
                Some(reference) => value = self.resolve(reference)?,
                None => return Ok(value),
            }
        }
        Err(format!("`{}` is part of a reference loop", value.text("$ref").unwrap_or_default()))
    }
}

fn anchors(root: &Value) -> HashMap<String, &Value> {
    let mut found = HashMap::new();
    let mut pending = vec![root];
    while let Some(value) = pending.pop() {
        found.extend(value.text("$id").map(|id| (id.to_owned(), value)));
        found.extend(value.text("$anchor").map(|name| (format!("#{name}"), value)));
        pending.extend(value.as_object().into_iter().flat_map(|members| members.values()));
        pending.extend(value.as_array().into_iter().flatten());
    }
    found
}

/// Identifies a node of a document for as long as the document is borrowed.
pub(crate) fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}

/// Flaws by the node they concern. Pointers are worked out once at the end, so that lowering need not carry them.
#[derive(Default)]
pub(crate) struct Flaws(RefCell<BTreeMap<usize, Vec<String>>>);

impl Flaws {
    pub fn note(&self, node: &Value, message: impl Into<String>) {
        self.0.borrow_mut().entry(address(node)).or_default().push(message.into());
    }

    /// Finds each flaw in the named documents.
    pub fn locate<'a>(self, documents: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Vec<Warning> {
        let mut search = Search { flaws: self.0.into_inner(), path: Vec::new(), found: Vec::new() };
        for (file, document) in documents {
            search.walk(file, document);
        }
        search.found.sort();
        search.found.dedup();
        search.found
    }
}

struct Search<'a> {
    flaws: BTreeMap<usize, Vec<String>>,
    path: Vec<Step<'a>>,
    found: Vec<Warning>,
}

enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Search<'a> {
    fn walk(&mut self, file: &str, node: &'a Value) {
        if self.flaws.is_empty() {
            return;
        }
        for message in self.flaws.remove(&address(node)).unwrap_or_default() {
            let step = |step: &Step| match step {
                Step::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
                Step::Index(index) => format!("/{index}"),
            };
            self.found.push(Warning { file: file.to_owned(), pointer: self.path.iter().map(step).collect(), message });
        }
        match node {
            Value::Object(members) => members.iter().for_each(|(key, child)| self.enter(file, Step::Key(key), child)),
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(at, child)| self.enter(file, Step::Index(at), child))
            }
            _ => {}
        }
    }

    fn enter(&mut self, file: &str, step: Step<'a>, child: &'a Value) {
        self.path.push(step);
        self.walk(file, child);
        self.path.pop();
    }
}
