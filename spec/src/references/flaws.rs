//! Keeps track of flaws by the place they were found.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::scope::address;

/// The bytes of a pointer that are kept. One long key would otherwise be repeated for each flaw beneath it.
const LONGEST_POINTER: usize = 1_000;

/// What a flaw costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Loss {
    /// The whole document, which is refused.
    Document,
    /// A whole tool.
    Tool,
    /// One of a tool's inputs.
    Input,
    /// A keyword or the like, without which every right call still works.
    Detail,
}

/// A flaw that cost a keyword or an operation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Warning {
    /// The file or URL.
    pub file: String,
    /// The JSON pointer within it.
    pub pointer: String,
    /// What is wrong, and what it cost.
    pub message: String,
    /// How much it cost.
    pub loss: Loss,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A line break from a document must not start a line of its own: Cargo reads those as instructions.
        let line = format!("{}#{}: {}", self.file, self.pointer, self.message);
        f.write_str(&line.replace(char::is_control, " "))
    }
}

/// Flaws by the node they concern. Pointers are worked out once at the end, so that lowering need not carry them.
#[derive(Default)]
pub(crate) struct Flaws(RefCell<BTreeMap<usize, BTreeSet<(Loss, String)>>>);

impl Flaws {
    /// Notes a flaw that costs a detail.
    pub fn note(&self, node: &Value, message: impl Into<String>) {
        self.add(node, Loss::Detail, message.into());
    }

    /// Notes a flaw that costs a parameter.
    #[cfg(feature = "openapi")]
    pub fn drop_parameter(&self, node: &Value, reason: &str) {
        self.add(
            node,
            Loss::Input,
            format!("this parameter is dropped: {reason}"),
        );
    }

    /// Notes a fault in what the author has told toolwire, such as a malformed `x-toolwire-…` value. Going on without
    /// it would do what they have ruled out, so the document is refused.
    #[cfg_attr(not(feature = "openapi"), allow(dead_code))]
    pub fn refuse(&self, node: &Value, message: impl Into<String>) {
        self.add(node, Loss::Document, message.into());
    }

    /// Notes a flaw that costs the tool which `what` names.
    pub fn skip(&self, node: &Value, what: &str, reason: &str) {
        self.add(node, Loss::Tool, format!("{what} is skipped: {reason}"));
    }

    fn add(&self, node: &Value, loss: Loss, message: String) {
        self.0
            .borrow_mut()
            .entry(address(node))
            .or_default()
            .insert((loss, message));
    }

    /// Finds each flaw in the named documents.
    pub fn locate<'a>(
        self,
        documents: impl IntoIterator<Item = (&'a str, &'a Value)>,
    ) -> Vec<Warning> {
        let mut search = Search {
            flaws: self.0.into_inner(),
            path: Vec::new(),
            found: Vec::new(),
        };
        for (file, document) in documents {
            search.walk(file, document);
        }
        search.found.sort();
        search.found.dedup();
        search.found
    }
}

struct Search<'a> {
    flaws: BTreeMap<usize, BTreeSet<(Loss, String)>>,
    path: Vec<Token<'a>>,
    found: Vec<Warning>,
}

/// One part of a JSON pointer.
#[derive(Clone, Copy)]
pub(crate) enum Token<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Search<'a> {
    fn walk(&mut self, file: &str, node: &'a Value) {
        if self.flaws.is_empty() {
            return;
        }
        for (loss, message) in self.flaws.remove(&address(node)).unwrap_or_default() {
            let pointer = pointer(&self.path);
            self.found.push(Warning {
                file: file.to_owned(),
                pointer,
                message,
                loss,
            });
        }
        match node {
            Value::Object(members) => {
                for (key, child) in members {
                    self.enter(file, Token::Key(key), child);
                }
            }
            Value::Array(items) => {
                for (index, child) in items.iter().enumerate() {
                    self.enter(file, Token::Index(index), child);
                }
            }
            _ => {}
        }
    }

    fn enter(&mut self, file: &str, token: Token<'a>, child: &'a Value) {
        self.path.push(token);
        self.walk(file, child);
        self.path.pop();
    }
}

/// The JSON pointer of a path, cut short if it is very long.
pub(crate) fn pointer(path: &[Token]) -> String {
    let mut pointer = String::new();
    for token in path {
        pointer.push('/');
        match token {
            Token::Key(key) => {
                let start = &key[..key.floor_char_boundary(LONGEST_POINTER)];
                pointer += &start.replace('~', "~0").replace('/', "~1");
            }
            Token::Index(index) => pointer += &index.to_string(),
        }
        if pointer.len() > LONGEST_POINTER {
            pointer.truncate(pointer.floor_char_boundary(LONGEST_POINTER));
            return pointer + "…";
        }
    }
    pointer
}
