//! Leaves one type for each distinct shape. Every other name stays, as an alias.

use std::collections::HashMap;

use super::{Hint, Model, Origin, Presence, Shape, Type, Variant};

/// An alias that leads through more than this many others becomes a type of its own.
const LONGEST_CHAIN: usize = 16;

/// Replaces each use of an alias with what it stands for, so that equal types compare equal.
pub(super) fn inline_aliases(model: &mut Model) {
    let aliased = |model: &Model, index: usize| match &model.items[index].shape {
        Shape::Alias(kind) => Some(kind.clone()),
        _ => None,
    };
    // Rust has no recursive alias such as `type Tree = Vec<Tree>`.
    for index in 0..model.items.len() {
        let chain =
            std::iter::successors(aliased(model, index), |kind| aliased(model, kind.item()?));
        let chain: Vec<Type> = chain.take(LONGEST_CHAIN + 1).collect();
        if chain.len() > LONGEST_CHAIN {
            model.items[index].shape = Shape::Union(vec![Variant {
                name: String::new(),
                kind: chain[0].clone(),
                hint: Hint::None,
            }]);
        }
    }
    let targets: Vec<Option<Type>> = (0..model.items.len())
        .map(|index| aliased(model, index))
        .collect();
    model
        .types_mut()
        .for_each(|kind| *kind = expanded(kind, &targets));
}

fn expanded(kind: &Type, targets: &[Option<Type>]) -> Type {
    match kind {
        Type::Item(index) => targets[*index]
            .as_ref()
            .map_or_else(|| kind.clone(), |target| expanded(target, targets)),
        Type::Wrapped(wrapper, inner) => expanded(inner, targets).within(*wrapper),
        _ => kind.clone(),
    }
}

/// Splits the items into classes until the items of each class refer to the same classes, which holds for recursive
/// types too. The item with the best claim to its name then stands for its class.
pub(super) fn merge_identical(model: &mut Model) {
    let inner = |shape: &mut Shape| {
        shape
            .types_mut()
            .into_iter()
            .filter_map(|kind| kind.item())
            .collect()
    };
    let refers: Vec<Vec<usize>> = model
        .items
        .iter_mut()
        .map(|item| inner(&mut item.shape))
        .collect();
    let outlines = model
        .items
        .iter()
        .enumerate()
        .map(|(index, item)| outline(index, item.origin, &item.shape));
    let (mut classes, mut count) = numbered(outlines.collect());
    loop {
        let key = |(class, refers): (&usize, &Vec<usize>)| {
            (
                *class,
                refers
                    .iter()
                    .map(|&other| classes[other])
                    .collect::<Vec<_>>(),
            )
        };
        let (finer, finer_count) = numbered(classes.iter().zip(&refers).map(key).collect());
        if finer_count == count {
            break;
        }
        (classes, count) = (finer, finer_count);
    }

    let mut order: Vec<usize> = (0..model.items.len()).collect();
    order.sort_by_key(|&index| {
        let item = &model.items[index];
        (item.is_extra, item.origin, item.name.len(), &item.name)
    });
    let mut kept: Vec<Option<usize>> = vec![None; count];
    let stand_in: Vec<(usize, usize)> = order
        .into_iter()
        .map(|index| (index, *kept[classes[index]].get_or_insert(index)))
        .collect();
    for kind in model.types_mut() {
        if let Type::Item(index) = kind.core_mut() {
            *index = kept[classes[*index]].unwrap_or(*index);
        }
    }
    for (index, kept) in stand_in.into_iter().filter(|(index, kept)| index != kept) {
        model.items[kept].is_input |= model.items[index].is_input;
        let merged = std::mem::replace(
            &mut model.items[index].shape,
            Shape::Alias(Type::Item(kept)),
        );
        if let Shape::Struct { fields: merged, .. } = merged
            && let Shape::Struct { fields, .. } = &mut model.items[kept].shape
        {
            for (field, other) in fields.iter_mut().zip(merged) {
                field.has_bare_list |= other.has_bare_list;
            }
        }
    }
}

/// Gives equal keys equal numbers, and says how many numbers that took.
fn numbered<K: std::hash::Hash + Eq>(keys: Vec<K>) -> (Vec<usize>, usize) {
    let mut numbers = HashMap::with_capacity(keys.len());
    let number = |key| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    };
    (keys.into_iter().map(number).collect(), numbers.len())
}

/// A shape without its docs, and without saying which items it refers to.
#[derive(PartialEq, Eq, Hash)]
enum Outline<'a> {
    /// The index of an item that is never merged.
    Alone(usize),
    Enum(&'a [String]),
    Union(Vec<(&'a str, &'a Hint, Type)>),
    Struct(Vec<(&'a str, Presence, Type)>, Option<Type>),
}

fn outline(index: usize, origin: Origin, shape: &Shape) -> Outline<'_> {
    match shape {
        Shape::Alias(_) => Outline::Alone(index),
        _ if origin == Origin::Tool => Outline::Alone(index),
        Shape::Enum(values) => Outline::Enum(values),
        Shape::Union(variants) => Outline::Union(
            variants
                .iter()
                .map(|each| (each.name.as_str(), &each.hint, blurred(&each.kind)))
                .collect(),
        ),
        Shape::Struct { fields, rest } => Outline::Struct(
            fields
                .iter()
                .map(|field| (field.key.as_str(), field.presence, blurred(&field.kind)))
                .collect(),
            rest.as_ref().map(blurred),
        ),
    }
}

/// The type, with the same item in the place of any. Nothing is boxed yet.
fn blurred(kind: &Type) -> Type {
    let mut kind = kind.clone();
    if let Type::Item(index) = kind.core_mut() {
        *index = 0;
    }
    kind
}
