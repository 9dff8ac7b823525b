//! Which parts of a multipart body are files.

use serde_json::{Value, json};

use super::described;
use crate::definition::{Field, essence, is_json, is_text};
use crate::json::Members;
use crate::schema::{self, Definitions, flatten, implied_types};

pub(super) struct Parts<'a> {
    pub definitions: &'a dyn Definitions,
    /// The schema of a file.
    pub file: Value,
    /// OpenAPI 3.1 marks a file by its media type, or by saying nothing about it at all.
    pub untyped_are_files: bool,
}

impl Parts<'_> {
    /// Notes the property's media type in its field. If it holds files, it gets their schema.
    pub fn mark(&self, property: &mut Value, field: &mut Field) {
        let forms = self.forms(property);
        let items: Vec<Value> =
            forms.iter().filter_map(|form| form.get("items")).flat_map(|items| self.forms(items)).collect();
        let contents: Vec<&Value> = forms.iter().filter(|form| form.get("items").is_none()).chain(&items).collect();
        if field.content_type.is_none() {
            let named = contents.iter().filter(|content| is_unencoded(content));
            field.content_type = named.filter_map(|content| content.text("contentMediaType")).next().map(str::to_owned);
        }
        if contents.is_empty() || !contents.iter().all(|content| self.is_file(content, field)) {
            return;
        }
        let shape = |form: &Value| {
            let bounds = ["maxItems", "minItems"].into_iter().filter_map(|key| Some((key, form.get(key)?.clone())));
            let array = bounds.chain([("items", self.file.clone()), ("type", "array".into())]);
            if form.get("items").is_some() { array.collect() } else { self.file.clone() }
        };
        let mut shapes: Vec<Value> = forms.iter().map(shape).collect();
        shapes.dedup();
        let shape = if shapes.len() == 1 { shapes.remove(0) } else { json!({ "anyOf": shapes }) };
        (*property, field.file) = (described(shape, &flatten(property, self.definitions)), true);
    }

    /// The schema's branches other than null, or else itself, flattened.
    fn forms(&self, schema: &Value) -> Vec<Value> {
        let flat = flatten(schema, self.definitions);
        match flat.list("anyOf") {
            [] => vec![flat.into_owned()],
            branches => {
                let others = branches.iter().filter(|branch| schema::types(branch) != ["null"]);
                others.map(|branch| flatten(branch, self.definitions).into_owned()).collect()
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
        content.text("format") == Some("binary") || (is_bytes && is_unencoded(content))
    }
}

/// Whether a string is the content itself, and not its base64.
pub(super) fn is_unencoded(schema: &Value) -> bool {
    schema.get("contentEncoding").is_none() && !matches!(schema.text("format"), Some("byte" | "base64"))
}
