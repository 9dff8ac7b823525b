//! The verdict that finds misspelt keys, which an open schema lets pass and a server then ignores.
//!
//! A key is misspelt if none of the schemas that apply to its object declares it, and one of them declares a near miss
//! of it that is absent. Of a union, the branches that the value fits apply.

use std::cell::OnceCell;

use serde_json::{Map, Value};

use super::diagnosis::MOST_PROBLEMS;
use super::marks::Marks;
use super::near_miss::{FoldedKey, NearMiss};
use super::node::{Id, Node};
use super::verdict::{Address, Fault, Verdict};

/// What the schemas of an object say about one of its keys.
#[derive(Clone, Copy, Default)]
pub(super) struct KeyMark<'a> {
    /// Whether a schema names the key, or describes a map that has any keys.
    is_declared: bool,
    /// Whether a schema says in so many words that there may be other keys.
    expects_others: bool,
    /// The declared key that is nearest, of those that are absent.
    meant: Option<(NearMiss, &'a str)>,
}

impl<'a> KeyMark<'a> {
    /// What one schema says about a key of these members. `folded` keeps that key's folded form for the next schema.
    pub fn new(
        node: &'a Node,
        key: &str,
        folded: &OnceCell<FoldedKey>,
        members: &Map<String, Value>,
    ) -> Self {
        let Some(rules) = &node.object else {
            return Self::default();
        };
        let is_declared = node.property(key).is_some()
            || rules.is_map
            || rules.required.iter().any(|name| name == key)
            || rules
                .patterns
                .iter()
                .any(|(pattern, _)| pattern.matches(key));
        if is_declared {
            return Self {
                is_declared,
                ..Self::default()
            };
        }
        let folded = folded.get_or_init(|| FoldedKey::new(key));
        let mut mark = Self {
            expects_others: rules.expects_others,
            ..Self::default()
        };
        for (name, declared) in &rules.folded_keys {
            if let Some(miss) = folded.near_miss_of(declared)
                && !members.contains_key(name)
            {
                mark = mark.merge(Self {
                    meant: Some((miss, name)),
                    ..Self::default()
                });
            }
        }
        mark
    }

    pub fn is_near_miss(&self) -> bool {
        self.meant.is_some()
    }

    fn merge(self, other: Self) -> Self {
        Self {
            is_declared: self.is_declared || other.is_declared,
            expects_others: self.expects_others || other.expects_others,
            meant: self.meant.into_iter().chain(other.meant).min(),
        }
    }

    /// The key that was meant, if this one is misspelt.
    fn misspelt_for(self) -> Option<&'a str> {
        let (miss, meant) = self.meant?;
        // Where other keys are expected, a similar word may be one of them.
        let is_expected = self.expects_others && miss == NearMiss::Typo;
        if self.is_declared || is_expected {
            None
        } else {
            Some(meant)
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Misspellings<'a> {
    /// Only the members whose key is a near miss under some schema are marked.
    marks: Marks<KeyMark<'a>>,
    /// Whether there is a fault that a misspelt key does not explain.
    is_broken: bool,
    /// Whether a required key is absent, and a near miss of it is there. The schema may still be the one meant.
    lacks_misspelt_key: bool,
}

impl<'a> Misspellings<'a> {
    /// The first few misspelt keys of the input that this verdict is about.
    pub fn problems(&self, input: &Value) -> Vec<(Address, Fault<'a>)> {
        let mut problems = Vec::new();
        collect(input, &self.marks, &mut problems);
        problems
    }
}

fn collect<'a>(
    value: &Value,
    marks: &Marks<KeyMark<'a>>,
    problems: &mut Vec<(Address, Fault<'a>)>,
) {
    if marks.is_empty() || problems.len() > MOST_PROBLEMS {
        return;
    }
    if let Some(meant) = marks.own().and_then(KeyMark::misspelt_for) {
        problems.push((Address::of(value), Fault::Misspelt(meant)));
    }
    let members = value.as_object().into_iter().flat_map(Map::values);
    let items = value.as_array().into_iter().flatten();
    for (position, inner) in members.chain(items).enumerate() {
        if let Some(marks) = marks.at(position) {
            collect(inner, marks, problems);
        }
    }
}

impl<'a> Verdict<'a> for Misspellings<'a> {
    const IS_THOROUGH: bool = false;
    const READS_KEYS: bool = true;

    fn passes(&self) -> bool {
        !self.is_broken && !self.lacks_misspelt_key
    }

    fn is_final(&self) -> bool {
        self.is_broken
    }

    fn fail(&mut self, _: Address, _: Fault<'a>) {
        self.is_broken = true;
    }

    fn lack(&mut self, _: Address, required: &'a str, members: &Map<String, Value>) {
        if self.is_broken {
            return;
        }
        let required = FoldedKey::new(required);
        if members
            .keys()
            .any(|key| FoldedKey::new(key).near_miss_of(&required).is_some())
        {
            self.lacks_misspelt_key = true;
        } else {
            self.is_broken = true;
        }
    }

    fn note_key(&mut self, position: usize, mark: KeyMark<'a>) {
        self.marks
            .add_at(position, &Marks::of(mark), KeyMark::merge);
    }

    fn include(&mut self, other: &Self) {
        self.is_broken |= other.is_broken;
        self.lacks_misspelt_key |= other.lacks_misspelt_key;
        self.marks.add(&other.marks, KeyMark::merge);
    }

    fn include_item(&mut self, position: usize, item: &Self) {
        self.is_broken |= item.is_broken;
        self.lacks_misspelt_key |= item.lacks_misspelt_key;
        self.marks.add_at(position, &item.marks, KeyMark::merge);
    }

    fn include_union<'v>(
        &mut self,
        _: Address,
        _: Id,
        branches: impl Iterator<Item = &'v Self> + Clone,
    ) where
        'a: 'v,
    {
        let mut fitting = branches.filter(|branch| !branch.is_broken);
        for branch in fitting.clone() {
            self.marks.add(&branch.marks, KeyMark::merge);
        }
        if fitting.clone().next().is_none() {
            self.is_broken = true;
        } else if !fitting.any(Self::passes) {
            self.lacks_misspelt_key = true;
        }
    }
}
