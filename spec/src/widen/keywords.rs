//! Turns the keywords that conversion has kept from outside JSON Schema into JSON Schema.

use serde_json::{Value, json};

use super::branches::add_types;
use crate::json::Members;
use crate::schema::{INT_OR_STRING, OPEN_ENUM};

pub(super) fn apply(schema: &mut Value) {
    let Value::Object(keywords) = schema else {
        return;
    };
    if let Some(discriminator) = keywords.remove("discriminator")
        && let Some(property) = discriminator.text("propertyName")
        && !keywords.contains_key("properties")
    {
        let tag = json!({ "anyOf": [{ "enum": discriminator["x-tags"] }, { "type": "string" }] });
        keywords.insert("properties".to_owned(), json!({ property: tag }));
    }

    let is_int_or_string = keywords.remove(INT_OR_STRING).is_some();
    let is_open_enum = keywords.remove(OPEN_ENUM).is_some();
    let has_null_example = keywords.remove("example").is_some();
    let mut further = Vec::new();
    if is_int_or_string {
        further.push("integer");
    }
    if is_int_or_string || is_open_enum {
        further.push("string");
    }
    if has_null_example {
        further.push("null");
    }
    if !further.is_empty() {
        add_types(schema, &further);
    }
}
