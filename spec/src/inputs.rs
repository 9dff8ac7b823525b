//! Finds a tool's inputs, and takes those that the app fills out of its schema.

use std::collections::HashSet;

use serde_json::{Map, Value};

pub use crate::definition::InputPath;
use crate::definition::{BODY, Definition, Location, Placement};
use crate::json::Members;
use crate::schema::{self, Definitions, Walk};

/// Where a provided argument's key points in this tool, if the tool declares it.
pub fn locate(key: &str, tool: &Definition, definitions: &dyn Definitions) -> Option<InputPath> {
    if tool.schema["properties"].get(key).is_some() {
        return Some(vec![key.to_owned()]);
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

/// Where a dotted key points in a schema.
#[cfg(feature = "openapi")]
pub(crate) fn locate_in(
    key: &str,
    schema: &Value,
    definitions: &dyn Definitions,
) -> Option<InputPath> {
    descend(schema, key, &Walk::new(definitions), &mut HashSet::new())
}

/// Follows a dotted key through nested objects. A property's own name may hold dots.
/// `tried` holds the schemas that the rest of the key has been looked for in, as branches often share a property.
fn descend<'a>(
    schema: &Value,
    key: &'a str,
    walk: &Walk,
    tried: &mut HashSet<(&'a str, Value)>,
) -> Option<InputPath> {
    for (name, child) in walk.all_properties(schema) {
        let Some(rest) = key.strip_prefix(name.as_str()) else {
            continue;
        };
        if rest.is_empty() {
            return Some(vec![name]);
        }
        if let Some(rest) = rest.strip_prefix('.')
            && tried.insert((rest, child.clone()))
            && let Some(mut path) = descend(&child, rest, walk, tried)
        {
            path.insert(0, name);
            return Some(path);
        }
    }
    None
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

/// The schema that a caller sees when the app fills the inputs at `hidden`. An object that then needs nothing from the
/// caller becomes optional, as the app creates it.
pub fn without(schema: &Value, hidden: &[InputPath], definitions: &dyn Definitions) -> Value {
    remove(&optional(schema, hidden, definitions), hidden, definitions)
}

/// The schema with the inputs at `places` taken out. A required union stays required, as a branch has to be chosen.
pub fn remove(schema: &Value, places: &[InputPath], definitions: &dyn Definitions) -> Value {
    edited(schema, places, definitions, Edit::Remove)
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
    let mut holder = input;
    for step in parents {
        holder = holder.get_mut(step)?;
    }
    holder.as_object_mut()?.remove(name)
}

#[derive(Clone, Copy, PartialEq)]
enum Edit {
    Remove,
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
    walk.edit_objects(schema, &mut |object| {
        // Samples of the whole object would show the hidden name.
        object.retain(|keyword, _| keyword != "examples" && keyword != "default");
        let mut stays_required = false;
        if rest.is_empty() {
            if edit == Edit::Remove {
                remove_property(object, name);
            }
        } else if let Some(Value::Object(properties)) = object.get_mut("properties") {
            if let Some(child) = properties.get_mut(name) {
                apply(child, rest, walk, edit);
                let is_union = !child.list("anyOf").is_empty();
                stays_required = needs_a_member(child) || (edit == Edit::Remove && is_union);
            }
        } else {
            stays_required = true;
        }
        if !stays_required && let Some(Value::Array(required)) = object.get_mut("required") {
            required.retain(|other| other != name);
        }
    });
}

fn remove_property(object: &mut Map<String, Value>, name: &str) {
    for bound in ["minProperties", "maxProperties"] {
        if let Some(count) = object.get(bound).and_then(Value::as_u64) {
            object.insert(bound.to_owned(), count.saturating_sub(1).into());
        }
    }
    if let Some(Value::Object(properties)) = object.get_mut("properties") {
        properties.retain(|other, _| other != name);
    }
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
