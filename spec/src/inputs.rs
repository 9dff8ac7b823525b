//! Takes the inputs that the app fills out of a tool's schema.

use std::collections::HashSet;

use serde_json::Value;

use crate::definition::{BODY, Definition, Location, Placement};
use crate::json::Members;
use crate::schema::{self, Definitions, Walk};

/// A place in a tool's input: a top-level name, then any names within it.
pub type InputPath = Vec<String>;

/// Where a provided argument's key points in this tool, if the tool declares it.
pub fn locate(key: &str, tool: &Definition, definitions: &dyn Definitions) -> Option<InputPath> {
    if tool.schema["properties"].get(key).is_some() {
        return Some(vec![key.to_owned()]);
    }
    if let Some(input) = filled_by(tool, Location::Header, key) {
        return Some(input);
    }
    descend(&tool.schema, key, &Walk::new(definitions), &mut HashSet::new())
}

/// Follows a dotted key through nested objects. A property's own name may hold dots.
/// `tried` holds the schemas that the rest of the key has been looked for in, as branches often share a property.
fn descend<'a>(schema: &Value, key: &'a str, walk: &Walk, tried: &mut HashSet<(&'a str, Value)>) -> Option<InputPath> {
    walk.all_properties(schema).into_iter().find_map(|(name, child)| match key.strip_prefix(name.as_str())? {
        "" => Some(vec![name]),
        rest => {
            let rest = rest.strip_prefix('.').filter(|rest| tried.insert((rest, child.clone())))?;
            Some([vec![name], descend(&child, rest, walk, tried)?].concat())
        }
    })
}

/// The input for the parameter of this wire name, if there is one.
pub fn filled_by(tool: &Definition, location: Location, name: &str) -> Option<InputPath> {
    let same =
        |other: &str| if location == Location::Header { other.eq_ignore_ascii_case(name) } else { other == name };
    let parameter = tool.plan()?.parameters.iter().find(|each| each.location == location && same(&each.name))?;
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
    top.chain(body.into_iter().map(|(name, _)| format!("{BODY}.{name}"))).collect()
}

/// The tool's schema without the inputs at `hidden`.
pub fn without(tool: &Definition, hidden: &[InputPath], definitions: &dyn Definitions) -> Value {
    let mut schema = tool.schema.clone();
    for path in hidden {
        remove(&mut schema, path, &Walk::new(definitions));
    }
    schema
}

fn remove(schema: &mut Value, path: &[String], walk: &Walk) {
    let [name, rest @ ..] = path else { return };
    walk.edit_objects(schema, &mut |object| {
        // Samples of the whole object would show the hidden name.
        object.retain(|keyword, _| keyword != "examples" && keyword != "default");
        for bound in ["minProperties", "maxProperties"].into_iter().filter(|_| rest.is_empty()) {
            let Some(count) = object.get(bound).and_then(Value::as_u64) else { continue };
            object.insert(bound.to_owned(), count.saturating_sub(1).into());
        }
        let properties = object.get_mut("properties").and_then(Value::as_object_mut);
        let still_required = match properties {
            Some(properties) if rest.is_empty() => {
                properties.retain(|other, _| other != name);
                false
            }
            Some(properties) => properties.get_mut(name).is_some_and(|child| {
                remove(child, rest, walk);
                // The app creates the object when the model has nothing to add to it.
                !child.list("required").is_empty() || !child.list("anyOf").is_empty()
            }),
            None => !rest.is_empty(),
        };
        if !still_required && let Some(Value::Array(required)) = object.get_mut("required") {
            required.retain(|other| other != name);
        }
    });
}
