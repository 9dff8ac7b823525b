//! Which parts of a multipart body are files.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::described;
use crate::budget::Budget;
use crate::convert::Schemas;
use crate::definition::{Field, essence, is_json, is_text};
use crate::json::Members;
use crate::schema::{self, Definitions, Walk, admits, implied_types, outline};

/// The keywords that tell a file, besides those that tell a type.
const TELLING: [&str; 7] = [
    "anyOf",
    "contentEncoding",
    "contentMediaType",
    "format",
    "items",
    "maxItems",
    "minItems",
];

/// How the parts of a body are sent.
#[derive(Clone)]
pub(super) struct Files {
    pub fields: BTreeMap<String, Field>,
    pub others_are_files: bool,
}

/// The schema with `file` in place of each binary property, and `fields` with those marked.
pub(super) fn with_files(
    schema: Value,
    mut fields: BTreeMap<String, Field>,
    file: Value,
    untyped_are_files: bool,
    inputs: &Schemas,
) -> (Value, Files) {
    let parts = Parts {
        definitions: &inputs.definitions,
        work: &inputs.scope.budgets.work,
        file,
        untyped_are_files,
    };
    let walk = Walk::new(parts.definitions);
    let mut edited = schema.clone();
    let mut others_are_files = false;
    walk.edit_objects(&mut edited, &mut |object| {
        if let Some(Value::Object(properties)) = object.get_mut("properties") {
            for (name, property) in properties {
                parts.mark(property, fields.entry(name.clone()).or_default());
            }
        }
        if let Some(others) = object.get_mut("additionalProperties")
            && others.get("format").is_some()
        {
            let mut field = Field::default();
            parts.mark(others, &mut field);
            others_are_files |= field.file && !field.mixed;
        }
    });
    parts.work.spend(walk.copies.spent());
    if !others_are_files {
        fields.retain(|_, field| *field != Field::default());
    }
    let has_files = others_are_files || fields.values().any(|field| field.file && !field.mixed);
    let schema = if has_files { edited } else { schema };
    (
        schema,
        Files {
            fields,
            others_are_files,
        },
    )
}

struct Parts<'a> {
    definitions: &'a dyn Definitions,
    work: &'a Budget<'a>,
    /// The schema of a file.
    file: Value,
    /// OpenAPI 3.1 marks a file by its media type, or by saying nothing about it at all.
    untyped_are_files: bool,
}

impl Parts<'_> {
    /// Notes the property's media type in its field. If it holds files, it gets their schema.
    fn mark(&self, property: &mut Value, field: &mut Field) {
        let forms = self.forms(property);
        let contents = self.contents(&forms);
        if field.content_type.is_none() {
            let mut unencoded = contents.iter().filter(|content| is_unencoded(content));
            field.content_type = unencoded
                .find_map(|content| content.text("contentMediaType"))
                .map(str::to_owned);
        }
        if !contents.is_empty() && contents.iter().all(|content| self.is_file(content, field)) {
            let flat = outline(
                property,
                self.definitions,
                &["deprecated", "description"],
                self.work,
            );
            *property = described(self.files_in(&forms), flat.text("description"), &flat);
            field.file = true;
            field.mixed = false;
        } else if !field.file && contents.iter().any(is_binary) {
            let takes_text =
                |content: &Value| !is_binary(content) && admits(&implied_types(content), "string");
            field.mixed = true;
            field.file = !contents.iter().any(takes_text);
        }
    }

    /// What one part may hold: each form that is no list, and the forms of the items of each that is.
    fn contents(&self, forms: &[Value]) -> Vec<Value> {
        let mut contents: Vec<Value> = forms
            .iter()
            .filter(|form| form.get("items").is_none())
            .cloned()
            .collect();
        for form in forms {
            if let Some(items) = form.get("items") {
                contents.extend(self.forms(items));
            }
        }
        contents
    }

    /// The schema that has a file, or a list of files, for each form.
    fn files_in(&self, forms: &[Value]) -> Value {
        let mut shapes = Vec::new();
        for form in forms {
            if form.get("items").is_none() {
                shapes.push(self.file.clone());
                continue;
            }
            let mut list = json!({ "items": self.file, "type": "array" });
            for bound in ["maxItems", "minItems"] {
                if let Some(count) = form.get(bound) {
                    list[bound] = count.clone();
                }
            }
            shapes.push(list);
        }
        shapes.dedup();
        if shapes.len() == 1 {
            shapes.remove(0)
        } else {
            json!({ "anyOf": shapes })
        }
    }

    /// The schema's branches other than null, or else itself, each in outline.
    fn forms(&self, schema: &Value) -> Vec<Value> {
        let flat = outline(schema, self.definitions, &TELLING, self.work);
        match flat.list("anyOf") {
            [] => vec![flat],
            branches => {
                let others = branches
                    .iter()
                    .filter(|branch| schema::types(branch) != ["null"]);
                others
                    .map(|branch| outline(branch, self.definitions, &TELLING, self.work))
                    .collect()
            }
        }
    }

    fn is_file(&self, content: &Value, field: &Field) -> bool {
        let types = implied_types(content);
        let says_nothing = types.is_empty() && content.get("anyOf").is_none();
        let is_bytes = match field.content_type.as_deref().map(essence) {
            Some(name) if is_json(&name) => false,
            Some(name) if !is_text(&name) => says_nothing || types.contains(&"string"),
            _ => says_nothing && self.untyped_are_files && field.encoding.is_none(),
        };
        is_binary(content) || (is_bytes && is_unencoded(content))
    }
}

fn is_binary(schema: &Value) -> bool {
    schema.text("format") == Some("binary")
}

/// Whether a string is the content itself, and not its base64.
pub(super) fn is_unencoded(schema: &Value) -> bool {
    schema.get("contentEncoding").is_none()
        && !matches!(schema.text("format"), Some("byte" | "base64"))
}
