//! Widens the fields of forms and the parameters of queries.

use serde_json::{Value, json};

use super::Definitions;
use super::branches::add_branch;
use crate::budget::Budget;
use crate::definition::{BODY, Body, BodyKind, Location, Plan};
use crate::schema::{FILE, Walk, flatten_within, implied_types, reference};

/// A name that ends in `[]` is given once for each item, though many documents type it as one value.
pub(super) fn take_lists(
    schema: &mut Value,
    plan: &mut Plan,
    definitions: &Definitions,
    work: &Budget,
) {
    let inputs = &mut schema["properties"];
    for parameter in &mut plan.parameters {
        if parameter.location == Location::Query
            && parameter.name.ends_with("[]")
            && let Some(input) = inputs.get_mut(&parameter.input)
            && take_list(input, definitions, work)
        {
            parameter.encoding.explode = true;
        }
    }
    if let Some(body) = &mut plan.body
        && body.kind.is_form()
        && let Some(form) = inputs.get_mut(BODY)
    {
        take_lists_in_form(form, body, definitions, work);
    }
}

fn take_lists_in_form(form: &mut Value, body: &mut Body, definitions: &Definitions, work: &Budget) {
    let flat = flatten_within(form, definitions, work);
    let Some(Value::Object(fields)) = flat.get("properties") else {
        return;
    };
    let names: Vec<String> = fields
        .keys()
        .filter(|name| name.ends_with("[]"))
        .cloned()
        .collect();
    if names.is_empty() {
        return;
    }
    *form = flat.into_owned();
    for name in &names {
        if take_list(&mut form["properties"][name], definitions, work)
            && let Some(field) = body.fields.get_mut(name)
            && let Some(encoding) = &mut field.encoding
        {
            encoding.explode = true;
        }
    }
}

/// Lets a schema of one plain value take a list of them, and says whether it was such a schema.
fn take_list(schema: &mut Value, definitions: &Definitions, work: &Budget) -> bool {
    let flat = flatten_within(schema, definitions, work);
    let types = implied_types(&flat);
    if types.is_empty() || types.contains(&"array") || types.contains(&"object") {
        return false;
    }
    let mut item = schema.clone();
    if let Value::Object(keywords) = &mut item {
        keywords.retain(|keyword, _| keyword != "default" && keyword != "description");
    }
    add_branch(schema, json!({ "items": item, "type": "array" }));
    true
}

/// Lets each part of a multipart body that is either a file or something else take a file.
pub(crate) fn take_files_in_unions(
    schema: &mut Value,
    body: &Body,
    definitions: &Definitions,
    work: &Budget,
) {
    if body.kind != BodyKind::Multipart
        || !body.fields.values().any(|field| field.mixed)
        || work.is_overdrawn()
    {
        return;
    }
    let walk = Walk::new(definitions);
    walk.edit_objects(schema, &mut |object| {
        let Some(Value::Object(properties)) = object.get_mut("properties") else {
            return;
        };
        for (name, property) in properties {
            if body.fields.get(name).is_some_and(|field| field.mixed) {
                match property.get_mut("items") {
                    Some(items) => add_branch(items, reference(FILE)),
                    None => add_branch(property, reference(FILE)),
                }
            }
        }
    });
    work.spend(walk.copies.spent());
}
