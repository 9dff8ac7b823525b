//! The nodes of one schema. A definition's nodes are added when an input first reaches it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde_json::Value;

use super::node::{Id, Link, Node, Reader, alias};
use super::pattern::Pattern;
use crate::schema::Definitions;

pub(super) const ROOT: Id = 0;

pub(super) struct Graph {
    /// Each block is twice as long as the one before. Nodes never move, so calls read them without a lock.
    blocks: [OnceLock<Box<[OnceLock<Node>]>>; u32::BITS as usize],
    index: Mutex<Index>,
}

#[derive(Default)]
struct Index {
    last: Id,
    definitions: HashMap<String, Id>,
    /// The definitions that have a number and no node yet.
    unread: HashMap<Id, String>,
    patterns: HashMap<String, Arc<Pattern>>,
}

/// A graph, with the definitions that it grows from.
#[derive(Clone, Copy)]
pub(super) struct Nodes<'a> {
    pub graph: &'a Graph,
    pub definitions: &'a dyn Definitions,
}

impl Graph {
    pub fn new(schema: &Value) -> Self {
        let mut graph = Self {
            blocks: Default::default(),
            index: Mutex::default(),
        };
        let mut index = Index::default();
        graph.add(ROOT, schema, &mut index);
        graph.index = Mutex::new(index);
        graph
    }

    fn add(&self, id: Id, schema: &Value, index: &mut Index) {
        let mut reading = Reading {
            index,
            pending: vec![(id, schema)],
        };
        while let Some((id, schema)) = reading.pending.pop() {
            self.slot(id)
                .get_or_init(|| Node::read(schema, &mut reading));
        }
    }

    fn slot(&self, id: Id) -> &OnceLock<Node> {
        let block = (id + 1).ilog2() as usize;
        let length = 1 << block;
        let slots =
            self.blocks[block].get_or_init(|| (0..length).map(|_| OnceLock::new()).collect());
        &slots[id + 1 - length]
    }
}

impl<'a> Nodes<'a> {
    pub fn get(self, id: Id) -> &'a Node {
        self.graph.slot(id).get().unwrap_or_else(|| self.read(id))
    }

    fn read(self, id: Id) -> &'a Node {
        let mut index = self
            .graph
            .index
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        // Another thread may have read it while this one waited.
        if let Some(schema) = index
            .unread
            .remove(&id)
            .and_then(|name| self.definitions.definition(&name))
        {
            self.graph.add(id, schema, &mut index);
        }
        self.graph.slot(id).get_or_init(|| Node {
            is_missing: true,
            ..Node::default()
        })
    }

    /// These nodes, and all that they lead to through the links that `follows` picks. Each comes once.
    pub fn reach(
        self,
        from: impl IntoIterator<Item = Id>,
        follows: impl Fn(&Link) -> bool,
    ) -> Vec<&'a Node> {
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        let mut pending = Vec::from_iter(from);
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                let node = self.get(id);
                pending.extend(
                    node.links
                        .iter()
                        .rev()
                        .filter(|(link, _)| follows(link))
                        .map(|(_, id)| *id),
                );
                found.push(node);
            }
        }
        found
    }
}

struct Reading<'i, 'a> {
    index: &'i mut Index,
    pending: Vec<(Id, &'a Value)>,
}

impl<'a> Reader<'a> for Reading<'_, 'a> {
    fn inner(&mut self, schema: &'a Value) -> Id {
        if let Some(name) = alias(schema) {
            return self.definition(name);
        }
        self.index.last += 1;
        self.pending.push((self.index.last, schema));
        self.index.last
    }

    fn definition(&mut self, name: &str) -> Id {
        let Index {
            last,
            definitions,
            unread,
            ..
        } = &mut *self.index;
        *definitions.entry(name.to_owned()).or_insert_with(|| {
            *last += 1;
            unread.insert(*last, name.to_owned());
            *last
        })
    }

    fn pattern(&mut self, written: &str) -> Arc<Pattern> {
        self.index
            .patterns
            .entry(written.to_owned())
            .or_insert_with(|| Arc::new(Pattern::new(written)))
            .clone()
    }
}
