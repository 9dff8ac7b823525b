//! A set of names that shares its members with the sets it was made from, so that extending a large one is cheap.

use std::collections::HashSet;
use std::rc::Rc;

use crate::budget::{Budget, text_weight};

#[derive(Clone, Default)]
pub(super) struct NameSet<'a>(Option<Rc<Layer<'a>>>);

struct Layer<'a> {
    /// None of these is in `below`.
    names: HashSet<&'a str>,
    below: NameSet<'a>,
    /// The number of names here and below.
    len: usize,
}

impl<'a> NameSet<'a> {
    /// The names of all `sets`, and `own`. The largest set is shared, and the others are copied at the cost of `work`.
    pub fn union(sets: &[Self], own: Vec<&'a str>, work: &Budget) -> Self {
        let below = sets
            .iter()
            .max_by_key(|set| set.len())
            .cloned()
            .unwrap_or_default();
        let mut names: HashSet<&str> = own.into_iter().collect();
        for name in sets.iter().flat_map(|set| set.unshared(&below)) {
            if !work.spend(text_weight(name)) {
                break;
            }
            names.insert(name);
        }
        names.retain(|name| !below.contains(name));
        if names.is_empty() {
            return below;
        }
        let len = below.len() + names.len();
        Self(Some(Rc::new(Layer { names, below, len })))
    }

    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |layer| layer.len)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.layers().any(|layer| layer.names.contains(name))
    }

    /// The names, in no order, except those in the layers that this set shares with `other`.
    pub fn unshared(&self, other: &Self) -> impl Iterator<Item = &'a str> {
        let own = self
            .layers()
            .take_while(|layer| !other.layers().any(|shared| Rc::ptr_eq(layer, shared)));
        own.flat_map(|layer| layer.names.iter().copied())
    }

    fn layers(&self) -> impl Iterator<Item = &Rc<Layer<'a>>> {
        std::iter::successors(self.0.as_ref(), |layer| layer.below.0.as_ref())
    }
}
