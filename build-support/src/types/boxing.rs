//! Boxes the members that would make a type infinite, or too large for the stack.

use super::{Model, Shape, Type, Wrapper};

/// A member of more words than this is boxed.
const LARGEST_MEMBER: usize = 512;

pub(super) fn add_boxes(model: &mut Model) {
    let members = |shape: &mut Shape| {
        by_value(shape)
            .into_iter()
            .filter_map(|kind| kind.item())
            .collect()
    };
    let edges: Vec<Vec<usize>> = model
        .items
        .iter_mut()
        .map(|item| members(&mut item.shape))
        .collect();
    let (order, cycle) = components(&edges);
    let mut words = vec![0; edges.len()];
    for index in order {
        let shape = &mut model.items[index].shape;
        let is_union = matches!(shape, Shape::Union(_));
        let mut size = 3 * shape.types_mut().len().max(1);
        let mut largest = 0;
        for kind in by_value(shape) {
            let Some(member) = kind.item() else { continue };
            if cycle[member] == cycle[index] || words[member] > LARGEST_MEMBER {
                *kind = kind.clone().within(Wrapper::Boxed);
            } else {
                (size, largest) = (size + words[member], largest.max(words[member]));
            }
        }
        words[index] = if is_union { largest + 3 } else { size };
    }
}

/// The items that a shape holds in place, and not behind a list's or a map's pointer.
fn by_value(shape: &mut Shape) -> Vec<&mut Type> {
    let held: Vec<&mut Type> = match shape {
        Shape::Struct { fields, .. } => fields.iter_mut().map(|field| &mut field.kind).collect(),
        Shape::Union(_) => shape.types_mut(),
        Shape::Enum(_) | Shape::Alias(_) => Vec::new(),
    };
    let inner = held.into_iter().map(|kind| {
        if let Type::Wrapped(Wrapper::Nullable, inner) = kind {
            &mut **inner
        } else {
            kind
        }
    });
    inner.filter(|kind| matches!(kind, Type::Item(_))).collect()
}

/// Kosaraju's algorithm: the nodes with each after those it leads to, and each node's strongly connected component.
fn components(edges: &[Vec<usize>]) -> (Vec<usize>, Vec<usize>) {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (from, targets) in edges.iter().enumerate() {
        targets.iter().for_each(|&to| reversed[to].push(from));
    }
    let mut seen = vec![false; edges.len()];
    let finished: Vec<usize> = (0..edges.len())
        .flat_map(|start| reach(&reversed, start, &mut seen))
        .collect();
    seen.fill(false);
    let (mut order, mut component) = (Vec::new(), vec![0; edges.len()]);
    for &start in finished.iter().rev() {
        for node in reach(edges, start, &mut seen) {
            component[node] = start;
            order.push(node);
        }
    }
    (order, component)
}

/// The unseen nodes that `start` leads to, in the order in which a depth-first walk leaves them.
fn reach(edges: &[Vec<usize>], start: usize, seen: &mut [bool]) -> Vec<usize> {
    let mut left = Vec::new();
    let mut path = if std::mem::replace(&mut seen[start], true) {
        Vec::new()
    } else {
        vec![(start, 0)]
    };
    while let Some((node, next)) = path.pop() {
        let Some(&target) = edges[node].get(next) else {
            left.push(node);
            continue;
        };
        path.push((node, next + 1));
        if !std::mem::replace(&mut seen[target], true) {
            path.push((target, 0));
        }
    }
    left
}
