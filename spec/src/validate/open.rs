//! `additionalProperties: false` beside `allOf` or a union.
//!
//! By the standard, a closed schema refuses the properties that the schemas beside it declare, so that nothing fits.
//! Authors mean the whole to be closed. So a closed schema takes a name that is declared by one that applies with it.

use super::node::{Link, Node};

/// A schema that applies to an object, and those that it links to, by their place in the same list.
pub(super) struct Applied<'a, 'l> {
    pub node: &'a Node,
    pub links: &'l [usize],
}

/// For each schema, whether one that applies with it declares the name. `order` has each after those that it links to.
pub(super) fn declared_beside<'a, 'l>(
    name: &str,
    count: usize,
    order: &[usize],
    first: usize,
    applied: impl Fn(usize) -> Applied<'a, 'l>,
) -> Vec<bool> {
    let inner = |at: usize| {
        let Applied { node, links } = applied(at);
        let linked = node
            .links
            .iter()
            .zip(links)
            .filter(|((link, _), _)| !matches!(link, Link::Not | Link::If));
        linked.filter_map(|((link, _), task)| {
            Some((
                *link == Link::Branch,
                task.checked_sub(first).filter(|at| *at < count)?,
            ))
        })
    };
    let declares = |at: usize| applied(at).node.property(name).is_some();
    let mut within: Vec<bool> = (0..count).map(declares).collect();
    for at in order.iter().map(|task| task - first) {
        within[at] |= inner(at).any(|(_, other)| within[other]);
    }
    let mut around = vec![false; count];
    for at in order.iter().rev().map(|task| task - first) {
        // The other branches of a union do not apply with this one.
        let beside_branches =
            declares(at) || inner(at).any(|(is_branch, other)| !is_branch && within[other]);
        for (is_branch, other) in inner(at) {
            around[other] |= around[at]
                || if is_branch {
                    beside_branches
                } else {
                    within[at]
                };
        }
    }
    within
        .into_iter()
        .zip(around)
        .map(|(within, around)| within || around)
        .collect()
}
