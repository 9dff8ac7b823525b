//! `additionalProperties: false` beside `allOf` or a union.
//!
//! By the standard, a closed schema refuses the properties that the schemas beside it declare, so that nothing fits.
//! Authors mean the whole to be closed. So a closed schema takes a name that is declared by one that applies with it.

use super::node::{Link, Node};

/// A schema that applies to an object.
pub(super) struct Applied<'a, 'l> {
    pub node: &'a Node,
    /// The walk's task for each of the node's links.
    pub links: &'l [usize],
}

/// For each schema, whether one that applies with it declares the name.
///
/// `schemas` are the walk's tasks from number `first` on. `order` has each task after those that it links to.
pub(super) fn declared_beside(
    name: &str,
    schemas: &[Applied],
    first: usize,
    order: &[usize],
) -> Vec<bool> {
    // The schemas that one links to, each with whether it is a branch of a union.
    let linked = |at: usize| {
        let Applied { node, links } = schemas[at];
        node.links
            .iter()
            .zip(links)
            .filter_map(move |((link, _), task)| {
                let other = task.checked_sub(first)?;
                if other >= schemas.len() || matches!(link, Link::Not | Link::If) {
                    return None;
                }
                Some((*link == Link::Branch, other))
            })
    };
    let declares = |at: usize| schemas[at].node.property(name).is_some();

    // Whether the schema declares it, or one that the schema links to.
    let mut within: Vec<bool> = (0..schemas.len()).map(declares).collect();
    for task in order {
        let at = task - first;
        within[at] |= linked(at).any(|(_, other)| within[other]);
    }

    // Whether a schema that links to this one declares it, itself or in another part.
    let mut around = vec![false; schemas.len()];
    for task in order.iter().rev() {
        let at = task - first;
        // The other branches of a union do not apply with this one.
        let beside_branches =
            declares(at) || linked(at).any(|(is_branch, other)| !is_branch && within[other]);
        for (is_branch, other) in linked(at) {
            let beside = if is_branch {
                beside_branches
            } else {
                within[at]
            };
            around[other] |= around[at] || beside;
        }
    }
    within
        .into_iter()
        .zip(around)
        .map(|(within, around)| within || around)
        .collect()
}
