//! The type of the items that a tool lists.

use super::{Model, Shape, Type, TypedTool, Wrapper};

/// How many unions within each other are looked into.
const DEEPEST: usize = 3;

impl Model {
    pub fn item_type<'a>(&'a self, tool: &'a TypedTool) -> Option<&'a Type> {
        self.item_at(&tool.output, tool.list.as_ref()?, DEEPEST)
    }

    fn item_at<'a>(&'a self, kind: &'a Type, place: &[String], unions: usize) -> Option<&'a Type> {
        match (kind, place) {
            (Type::Any, _) => Some(&Type::Any),
            (Type::Wrapped(Wrapper::Nullable | Wrapper::Boxed, inner), _) => {
                self.item_at(inner, place, unions)
            }
            (Type::Wrapped(Wrapper::List, item), []) => match &**item {
                Type::Formatted(_, plain) => Some(plain),
                other if matches!(other.core(), Type::Formatted(..)) => Some(&Type::Any),
                other => Some(other),
            },
            (Type::Item(index), _) => match (&self.items[*index].shape, place) {
                (Shape::Struct { fields, .. }, [key, rest @ ..]) => self.item_at(
                    &fields.iter().find(|field| field.key == *key)?.kind,
                    rest,
                    unions,
                ),
                (Shape::Union(variants), _) => {
                    let unions = unions.checked_sub(1)?;
                    let typed = variants.iter().filter(|variant| variant.kind != Type::Any);
                    let mut kinds =
                        typed.filter_map(|variant| self.item_at(&variant.kind, place, unions));
                    let first = kinds.next()?;
                    // Where the variants list different things, only the reply can say which.
                    Some(if kinds.all(|other| other == first) {
                        first
                    } else {
                        &Type::Any
                    })
                }
                _ => None,
            },
            _ => None,
        }
    }
}
