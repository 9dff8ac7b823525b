//! What a program that was written against one set of generated types finds removed or changed in another.

use std::collections::{BTreeMap, HashMap};

use super::naming::{self, REST};
use super::{Item, Model, Origin, Presence, Shape, Type, Wrapper};

/// One phrase for each change, such as "removes `types::Issue`". A new type or tool breaks nothing, and is left out.
pub(crate) fn changes(old: &Model, new: &Model) -> Vec<String> {
    let (old, new) = (Side::new(old), Side::new(new));
    let comparison = Comparison {
        successors: successors(&old, &new),
        old,
        new,
    };
    comparison
        .old
        .paths
        .iter()
        .flat_map(|(path, &index)| comparison.of_name(path, index))
        .collect()
}

/// A model, and its items by the path that a program writes.
struct Side<'a> {
    model: &'a Model,
    paths: BTreeMap<String, usize>,
    outputs: HashMap<usize, &'a Type>,
}

impl<'a> Side<'a> {
    fn new(model: &'a Model) -> Self {
        let named = model
            .items
            .iter()
            .enumerate()
            .filter(|(_, item)| !item.name.is_empty());
        let paths = named.map(|(index, item)| (path(item), index)).collect();
        Self {
            model,
            paths,
            outputs: model
                .tools
                .iter()
                .map(|tool| (tool.item, &tool.output))
                .collect(),
        }
    }

    /// The type that an item's name stands for. No alias leads to another.
    fn meaning(&self, index: usize) -> Type {
        match &self.model.items[index].shape {
            Shape::Alias(kind) => kind.clone(),
            _ => Type::Item(index),
        }
    }

    /// The fields or variants of an item, and a tool's output.
    fn members(&self, index: usize) -> BTreeMap<(Member, String), Type> {
        let mut members = BTreeMap::new();
        match &self.model.items[index].shape {
            Shape::Struct { fields, rest } => {
                for (name, field) in naming::fields(fields, rest.is_some())
                    .into_iter()
                    .zip(fields)
                {
                    let kind = match field.presence {
                        Presence::Required => field.kind.clone(),
                        _ => Type::Wrapped(Wrapper::Nullable, Box::new(field.kind.clone())),
                    };
                    members.insert((Member::Field, name), kind);
                }
                members.extend(
                    rest.clone()
                        .map(|rest| ((Member::Field, REST.to_owned()), rest.within(Wrapper::Map))),
                );
            }
            Shape::Enum(values) => {
                let (listed, unlisted) = naming::choices(values);
                members.extend(
                    listed
                        .into_iter()
                        .map(|name| ((Member::Variant, name), Type::Unit)),
                );
                members.insert((Member::Variant, unlisted), Type::String);
            }
            Shape::Union(variants) => {
                members.extend(
                    variants
                        .iter()
                        .map(|each| ((Member::Variant, each.name.clone()), each.kind.clone())),
                );
            }
            Shape::Alias(_) => {}
        }
        members.extend(
            self.outputs
                .get(&index)
                .map(|&output| ((Member::Output, "Output".to_owned()), output.clone())),
        );
        members
    }

    /// How a request's struct is made: `new` with its arguments in order, or `default`.
    fn constructor(&self, index: usize) -> Option<String> {
        let Item {
            shape: Shape::Struct { fields, rest },
            is_input: true,
            ..
        } = &self.model.items[index]
        else {
            return None;
        };
        let named = naming::fields(fields, rest.is_some())
            .into_iter()
            .zip(fields);
        let required: Vec<String> = named
            .filter(|(_, field)| field.presence == Presence::Required)
            .map(|(name, _)| name)
            .collect();
        Some(if required.is_empty() {
            "default()".to_owned()
        } else {
            format!("new({})", required.join(", "))
        })
    }

    fn spelt(&self, kind: &Type) -> String {
        match kind {
            Type::Any => "Value".to_owned(),
            Type::Unit => "()".to_owned(),
            Type::Bool => "bool".to_owned(),
            Type::Integer => "i64".to_owned(),
            Type::Float => "f64".to_owned(),
            Type::String => "String".to_owned(),
            Type::File => "File".to_owned(),
            Type::Formatted(own, _) => format!("type {} of `formats`", own + 1),
            Type::Item(index) => path(&self.model.items[*index]),
            Type::Wrapped(Wrapper::List, inner) => format!("Vec<{}>", self.spelt(inner)),
            Type::Wrapped(Wrapper::Map, inner) => {
                format!("BTreeMap<String, {}>", self.spelt(inner))
            }
            Type::Wrapped(Wrapper::Nullable, inner) => format!("Option<{}>", self.spelt(inner)),
            Type::Wrapped(Wrapper::Boxed, inner) => format!("Box<{}>", self.spelt(inner)),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Member {
    Field,
    Variant,
    Output,
}

impl Member {
    fn of(self, owner: &str, name: &str) -> String {
        match self {
            Self::Field => format!("the field `{owner}.{name}`"),
            Self::Variant => format!("the variant `{owner}::{name}`"),
            Self::Output => format!("the output of `{owner}`"),
        }
    }
}

fn path(item: &Item) -> String {
    if item.origin == Origin::Tool {
        item.name.clone()
    } else {
        format!("types::{}", item.name)
    }
}

/// For each old struct or enum, a name of it that is still there and what that now stands for. Identical types are
/// merged, so a type may live on under what used to be its alias.
fn successors(old: &Side, new: &Side) -> HashMap<usize, (String, Type)> {
    let mut successors = HashMap::new();
    for (path, &index) in &old.paths {
        let (Type::Item(target), Some(&now)) = (old.meaning(index), new.paths.get(path)) else {
            continue;
        };
        if target == index || !successors.contains_key(&target) {
            successors.insert(target, (path.clone(), new.meaning(now)));
        }
    }
    successors
}

struct Comparison<'a> {
    old: Side<'a>,
    new: Side<'a>,
    successors: HashMap<usize, (String, Type)>,
}

impl Comparison<'_> {
    fn of_name(&self, path: &str, index: usize) -> Vec<String> {
        let Some(&now) = self.new.paths.get(path) else {
            return vec![format!("removes `{path}`")];
        };
        let (was, now) = (self.old.meaning(index), self.new.meaning(now));
        let stands_for = |item| {
            self.successors
                .get(&item)
                .is_some_and(|(name, _)| name == path)
        };
        match (&was, &now) {
            (&Type::Item(was), &Type::Item(now)) if stands_for(was) => {
                self.of_members(path, was, now)
            }
            (&Type::Item(item), _) if stands_for(item) => {
                vec![format!(
                    "makes `{path}` an alias of `{}`",
                    self.new.spelt(&now)
                )]
            }
            _ if self.is_same(&was, &now) => Vec::new(),
            _ if self.new.spelt(&now) == path => {
                vec![format!(
                    "makes `{path}` a type of its own, and no longer `{}`",
                    self.old.spelt(&was)
                )]
            }
            _ => vec![self.retyped(&format!("`{path}`"), &was, &now)],
        }
    }

    fn of_members(&self, path: &str, was: usize, now: usize) -> Vec<String> {
        let (before, after) = (self.old.members(was), self.new.members(now));
        let mut found = Vec::new();
        for (key @ (member, name), kind) in &before {
            match after.get(key) {
                None => found.push(format!("removes {}", member.of(path, name))),
                Some(other) if self.is_same(kind, other) => {}
                Some(other) => found.push(self.retyped(&member.of(path, name), kind, other)),
            }
        }
        // Structs are written out and enums are matched whole, so a new member breaks a program too.
        let added = after.keys().filter(|key| !before.contains_key(key));
        found.extend(added.map(|(member, name)| format!("adds {}", member.of(path, name))));
        match (self.old.constructor(was), self.new.constructor(now)) {
            (Some(was), None) => found.push(format!("removes `{path}::{was}`")),
            (Some(was), Some(now)) if was != now => {
                found.push(format!("changes `{path}::{was}` to `{now}`"))
            }
            _ => {}
        }
        found
    }

    fn retyped(&self, what: &str, was: &Type, now: &Type) -> String {
        format!(
            "changes {what} from `{}` to `{}`",
            self.old.spelt(was),
            self.new.spelt(now)
        )
    }

    fn is_same(&self, was: &Type, now: &Type) -> bool {
        match (was, now) {
            (Type::Item(index), _) => self
                .successors
                .get(index)
                .is_some_and(|(_, successor)| successor == now),
            (Type::Wrapped(first, was), Type::Wrapped(second, now)) => {
                first == second && self.is_same(was, now)
            }
            _ => was == now,
        }
    }
}
