//! What the schemas say of each place in an input, whichever branch of a union turns out to be meant.
//!
//! Places with the same schemas are worked out once, so a long list or a deep tree costs a look-up for each value.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::graph::Nodes;
use super::node::{Id, Link, List, Node};
use super::types::Types;

/// The work that one input may cause here. Real schemas take a small part of it. Past it, further places are unknown.
const MOST_STEPS: usize = 500_000;

/// A value fits if it fits all the schemas of any one of the lists.
type Alternatives = BTreeSet<Vec<Id>>;

#[derive(Clone, Copy)]
pub(super) struct Place(usize);

pub(super) struct Places<'a> {
    nodes: Nodes<'a>,
    known: HashMap<Alternatives, Place>,
    facts: Vec<Facts<'a>>,
    pub steps: usize,
}

#[derive(Default)]
struct Facts<'a> {
    takes: Types,
    /// The types of which any value is taken, and the values of the alternatives that list theirs.
    unlisted: Types,
    lists: Vec<&'a List>,
    properties: HashMap<&'a str, Inner>,
    /// The properties that no schema names.
    others: Inner,
    items: Inner,
}

/// A place within another. It is worked out when a value is first found there.
#[derive(Default)]
struct Inner {
    alternatives: Alternatives,
    place: Option<Place>,
}

impl<'a> Places<'a> {
    pub fn new(nodes: Nodes<'a>) -> Self {
        Self {
            nodes,
            known: HashMap::new(),
            facts: Vec::new(),
            steps: 0,
        }
    }

    pub fn of_schema(&mut self, id: Id) -> Option<Place> {
        self.find(Alternatives::from([vec![id]]))
    }

    /// The types that a value there is meant to have.
    pub fn takes(&self, place: Place) -> Types {
        self.facts[place.0].takes
    }

    /// Whether the value is of a kind that is meant there.
    pub fn admits(&mut self, place: Place, value: &Value) -> bool {
        let Facts {
            takes,
            unlisted,
            lists,
            ..
        } = &self.facts[place.0];
        let kind = Types::of(value);
        if unlisted.has(kind) || !takes.has(kind) {
            return unlisted.has(kind);
        }
        self.steps += lists.len();
        self.steps > MOST_STEPS || lists.iter().any(|list| list.has(value))
    }

    pub fn property(&mut self, place: Place, name: &str) -> Option<Place> {
        self.within(place, |facts| {
            Some(facts.properties.get_mut(name).unwrap_or(&mut facts.others))
        })
    }

    pub fn item(&mut self, place: Place) -> Option<Place> {
        self.within(place, |facts| Some(&mut facts.items))
    }

    fn within(
        &mut self,
        outer: Place,
        pick: impl for<'f> Fn(&'f mut Facts<'a>) -> Option<&'f mut Inner>,
    ) -> Option<Place> {
        let inner = pick(&mut self.facts[outer.0])?;
        if inner.alternatives.is_empty() {
            return inner.place;
        }
        let alternatives = std::mem::take(&mut inner.alternatives);
        let place = self.find(alternatives);
        pick(&mut self.facts[outer.0])?.place = place;
        place
    }

    fn find(&mut self, alternatives: Alternatives) -> Option<Place> {
        if let Some(place) = self.known.get(&alternatives) {
            return Some(*place);
        }
        let (mut facts, mut branches) = (Facts::default(), HashSet::new());
        let mut pending = Vec::from_iter(alternatives.iter().cloned());
        while let Some(schemas) = pending.pop() {
            if self.steps > MOST_STEPS {
                return None;
            }
            let parts = self.nodes.reach(schemas, |link| *link == Link::Part);
            self.steps += parts
                .iter()
                .map(|part| 1 + part.links.len() + part.properties().len())
                .sum::<usize>();
            let further = parts
                .iter()
                .flat_map(|part| &part.links)
                .filter(|(link, _)| *link == Link::Branch);
            pending.extend(
                further
                    .filter(|(_, id)| branches.insert(*id))
                    .map(|(_, id)| vec![*id]),
            );
            facts.add(&parts);
        }
        let place = Place(self.facts.len());
        self.facts.push(facts);
        self.known.insert(alternatives, place);
        Some(place)
    }
}

impl<'a> Facts<'a> {
    /// Adds an alternative, all of whose parts apply.
    fn add(&mut self, parts: &[&'a Node]) {
        let types = meant_types(parts);
        self.takes = self.takes | types;
        match parts.iter().find_map(|part| part.lists.first()) {
            Some(list) => self.lists.push(list),
            None => self.unlisted = self.unlisted | types,
        }
        let objects = || parts.iter().filter_map(|part| part.object.as_ref());
        if objects().all(|rules| rules.patterns.is_empty()) {
            self.others
                .add(objects().filter_map(|rules| rules.others).collect());
        }
        let mut properties: HashMap<&str, Vec<Id>> = HashMap::new();
        for (name, id) in parts.iter().flat_map(|part| part.properties()) {
            properties.entry(name).or_default().push(*id);
        }
        for (name, schemas) in properties {
            self.properties.entry(name).or_default().add(schemas);
        }
        self.items.add(
            parts
                .iter()
                .filter_map(|part| {
                    part.array
                        .as_ref()
                        .filter(|rules| rules.prefix.is_empty())?
                        .items
                })
                .collect(),
        );
    }
}

impl Inner {
    fn add(&mut self, mut schemas: Vec<Id>) {
        schemas.sort_unstable();
        schemas.dedup();
        if !schemas.is_empty() {
            self.alternatives.insert(schemas);
        }
    }
}

/// The types that the parts state, or else those that their other keywords imply.
fn meant_types(parts: &[&Node]) -> Types {
    let stated = parts
        .iter()
        .filter_map(|part| part.types)
        .reduce(|all, one| all & one);
    let listed = || {
        parts
            .iter()
            .flat_map(|part| &part.lists)
            .map(|list| list.types)
            .reduce(|all, one| all & one)
    };
    let implied = || {
        [Types::OBJECT, Types::ARRAY]
            .into_iter()
            .find(|kind| parts.iter().any(|part| part.implied == *kind))
    };
    // A union leaves it to its branches. A branch that only requires properties is about objects.
    let defers = |part: &&Node| {
        matches!(part.links[..], [(Link::Branch, _), ..]) || !part.required().is_empty()
    };
    stated
        .or_else(listed)
        .or_else(implied)
        .unwrap_or(if parts.iter().any(defers) {
            Types::NONE
        } else {
            Types::ALL
        })
}
