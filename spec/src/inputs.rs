//! Finds a tool's inputs, and takes those that the app fills out of its schema.

use std::collections::HashSet;

use serde_json::Value;

pub use crate::definition::InputPath;
use crate::definition::{BODY, Definition, Location, Placement};
use crate::json::Members;
use crate::schema::{self, Definitions, Walk};

/// Where a provided argument's key points in this tool, if the tool declares it.
pub fn locate(key: &str, tool: &Definition, definitions: &dyn Definitions) -> Option<InputPath> {
    if tool.schema["properties"].get(key).is_some() {
        return Some(vec![key.to_owned()]);
    }
    let mut renamed = tool.plan().into_iter().flat_map(|plan| &plan.parameters);
    if let Some(names) = renamed
        .find_map(|each| Some([each.other_input()?, &each.input]).filter(|it| it.contains(&key)))
        && let Some(name) = names
            .into_iter()
            .find(|name| tool.schema["properties"].get(name).is_some())
    {
        return Some(vec![name.to_owned()]);
    }
    if let Some(input) = filled_by(tool, Location::Header, key) {
        return Some(input);
    }
    descend(
        &tool.schema,
        key,
        &Walk::new(definitions),
        &mut HashSet::new(),
    )
}

/// Follows a dotted key through nested objects. A property's own name may hold dots.
/// `tried` holds the schemas that the rest of the key has been looked for in, as branches often share a property.
fn descend<'a>(
    schema: &Value,
    key: &'a str,
    walk: &Walk,
    tried: &mut HashSet<(&'a str, Value)>,
) -> Option<InputPath> {
    walk.all_properties(schema)
        .into_iter()
        .find_map(|(name, child)| match key.strip_prefix(name.as_str())? {
            "" => Some(vec![name]),
            rest => {
                let rest = rest
                    .strip_prefix('.')
                    .filter(|rest| tried.insert((rest, child.clone())))?;
                Some([vec![name], descend(&child, rest, walk, tried)?].concat())
            }
        })
}

/// The input for the parameter of this wire name, if there is one.
pub fn filled_by(tool: &Definition, location: Location, name: &str) -> Option<InputPath> {
    let same = |other: &str| {
        if location == Location::Header {
            other.eq_ignore_ascii_case(name)
        } else {
            other == name
        }
    };
    let parameter = tool
        .plan()?
        .parameters
        .iter()
        .find(|each| each.location == location && same(&each.name))?;
    Some(vec![parameter.input.clone()])
}

/// The input that a credential placed like this fills, if there is one.
pub fn filled_by_credential(tool: &Definition, placement: &Placement) -> Option<InputPath> {
    match placement {
        Placement::Key(location, name) => filled_by(tool, *location, name),
        Placement::Bearer | Placement::Basic => None,
    }
}

/// Every key that a provided argument could have in a tool's schema, down to the body's own properties.
pub fn keys(tool: &Value, definitions: &dyn Definitions) -> Vec<String> {
    let top = tool.entries("properties").map(|(name, _)| name.clone());
    let body = schema::all_properties(&tool["properties"][BODY], definitions);
    top.chain(body.into_iter().map(|(name, _)| format!("{BODY}.{name}")))
        .collect()
}

/// The schema without the inputs at `hidden`.
pub fn without(schema: &Value, hidden: &[InputPath], definitions: &dyn Definitions) -> Value {
    edited(schema, hidden, definitions, Edit::Remove)
}

/// As [`without`], for generated types. In those an input that is a union stays required, whatever is taken out of it.
pub fn without_in_types(
    schema: &Value,
    hidden: &[InputPath],
    definitions: &dyn Definitions,
) -> Value {
    edited(schema, hidden, definitions, Edit::RemoveInTypes)
}

/// The schema in which the inputs at `places` are not required.
pub fn optional(schema: &Value, places: &[InputPath], definitions: &dyn Definitions) -> Value {
    edited(schema, places, definitions, Edit::MakeOptional)
}

/// Sets the value at a place, making the objects on the way to it. It fails with the step that has no object around it.
pub fn set<'p>(input: &mut Value, path: &'p [String], value: Value) -> Result<(), &'p str> {
    let mut place = input;
    for step in path {
        if place.is_null() {
            *place = Value::Object(Default::default());
        }
        place = place
            .as_object_mut()
            .ok_or(step.as_str())?
            .entry(step)
            .or_insert(Value::Null);
    }
    *place = value;
    Ok(())
}

/// The value at a place, which is null if there is none.
pub fn get<'v>(input: &'v Value, path: &[String]) -> &'v Value {
    path.iter().fold(input, |value, step| &value[step])
}

/// Removes the value at a place, and gives it.
pub fn take(input: &mut Value, path: &[String]) -> Option<Value> {
    let (name, parents) = path.split_last()?;
    parents
        .iter()
        .try_fold(input, |value, step| value.get_mut(step))?
        .as_object_mut()?
        .remove(name)
}

#[derive(Clone, Copy, PartialEq)]
enum Edit {
    Remove,
    RemoveInTypes,
    MakeOptional,
}

fn edited(
    schema: &Value,
    places: &[InputPath],
    definitions: &dyn Definitions,
    edit: Edit,
) -> Value {
    let mut schema = schema.clone();
    for path in places {
        apply(&mut schema, path, &Walk::new(definitions), edit);
    }
    schema
}

fn apply(schema: &mut Value, path: &[String], walk: &Walk, edit: Edit) {
    let [name, rest @ ..] = path else { return };
    let removes = edit != Edit::MakeOptional;
    walk.edit_objects(schema, &mut |object| {
        // Samples of the whole object would show the hidden name.
        object.retain(|keyword, _| keyword != "examples" && keyword != "default");
        for bound in ["minProperties", "maxProperties"]
            .into_iter()
            .filter(|_| removes && rest.is_empty())
        {
            let Some(count) = object.get(bound).and_then(Value::as_u64) else {
                continue;
            };
            object.insert(bound.to_owned(), count.saturating_sub(1).into());
        }
        let properties = object.get_mut("properties").and_then(Value::as_object_mut);
        let still_required = match properties {
            Some(properties) if rest.is_empty() => {
                properties.retain(|other, _| !removes || other != name);
                false
            }
            Some(properties) => properties.get_mut(name).is_some_and(|child| {
                apply(child, rest, walk, edit);
                // The app creates the object when the model has nothing to add to it.
                needs_a_member(child)
                    || (edit == Edit::RemoveInTypes && !child.list("anyOf").is_empty())
            }),
            None => !rest.is_empty(),
        };
        if !still_required && let Some(Value::Array(required)) = object.get_mut("required") {
            required.retain(|other| other != name);
        }
    });
}

/// Whether the flattened schema refuses an empty object for what it lacks.
fn needs_a_member(schema: &Value) -> bool {
    let cannot_be_empty = |branch: &Value| {
        needs_a_member(branch) || !schema::admits(&schema::implied_types(branch), "object")
    };
    let branches = schema.list("anyOf");
    !schema.list("required").is_empty()
        || (!branches.is_empty() && branches.iter().all(cannot_be_empty))
}
