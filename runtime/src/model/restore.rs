//! Maps a call that follows a portable schema back to the tool's own input.

use serde_json::Value;

/// What rewriting did at one place of a schema.
#[derive(Clone, Debug)]
pub(super) enum Shape {
    Kept,
    Choice(Vec<Value>),
    List(Box<Shape>),
    /// The named properties, and the shape of any others.
    Object(Vec<Property>, Option<Box<Shape>>),
    Union(Vec<Shape>),
}

#[derive(Clone, Debug)]
pub(super) struct Property {
    pub shown: String,
    pub key: String,
    pub is_required: bool,
    /// Strict mode has the model write null for what it leaves out. That must never clear a field.
    pub null_is_absent: bool,
    pub shape: Shape,
}

const WRONG_KIND: usize = 1 << 20;

impl Shape {
    pub fn restore(&self, value: Value) -> Value {
        match (self, value) {
            (Self::List(item), Value::Array(items)) => {
                items.into_iter().map(|each| item.restore(each)).collect()
            }
            (Self::Object(properties, rest), Value::Object(members)) => {
                let restored = members.into_iter().filter_map(|(name, member)| {
                    match properties.iter().find(|property| property.shown == name) {
                        Some(property) if property.null_is_absent && member.is_null() => None,
                        Some(property) => {
                            Some((property.key.clone(), property.shape.restore(member)))
                        }
                        None => {
                            Some((name, rest.as_deref().unwrap_or(&Self::Kept).restore(member)))
                        }
                    }
                });
                Value::Object(restored.collect())
            }
            (Self::Union(branches), value) => {
                match branches.iter().min_by_key(|branch| branch.misfit(&value)) {
                    Some(branch) => branch.restore(value),
                    None => value,
                }
            }
            (_, value) => value,
        }
    }

    /// How far the value is from having been written for this shape.
    fn misfit(&self, value: &Value) -> usize {
        match (self, value) {
            (Self::Union(branches), _) => branches
                .iter()
                .map(|branch| branch.misfit(value))
                .min()
                .unwrap_or(0),
            (Self::List(item), Value::Array(items)) => {
                items.iter().map(|each| item.misfit(each)).sum()
            }
            (Self::Object(properties, rest), Value::Object(members)) => {
                let of_property = |property: &Property| match members.get(&property.shown) {
                    Some(Value::Null) => 0,
                    Some(member) => property.shape.misfit(member),
                    None => 2 * usize::from(property.is_required || property.null_is_absent),
                };
                let unknown = members
                    .keys()
                    .filter(|name| !properties.iter().any(|property| property.shown == **name))
                    .count();
                properties.iter().map(of_property).sum::<usize>()
                    + unknown * if rest.is_some() { 1 } else { 4 }
            }
            (Self::Choice(values), _) if values.contains(value) => 0,
            (Self::Kept, Value::Object(_) | Value::Array(_)) => WRONG_KIND / 2,
            (Self::Kept, _) => 0,
            _ => WRONG_KIND,
        }
    }
}
