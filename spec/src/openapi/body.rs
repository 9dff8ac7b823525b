//! The request body: which media type is sent, and how its fields are written.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::parameters::{Declared, styled};
use super::{Broken, Input, Operation, Reader, described};
use crate::definition::{Body, BodyKind, Field, Location, essence, is_json, is_text};
use crate::json::Members;
use crate::schema::{self, Definitions, FILE, edit_objects, flatten, implied_types};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";
const BYTES: &str = "application/octet-stream";

impl<'a> Reader<'a> {
    pub(super) fn body(
        &mut self,
        operation: &Operation<'a>,
        declared: &[Declared<'a>],
    ) -> Result<Option<(Body, Input)>, Broken<'a>> {
        let consumes = operation.raw.get("consumes").or(self.scope.root.get("consumes")).and_then(Value::as_array);
        let consumes: Vec<&str> = consumes.into_iter().flatten().filter_map(Value::as_str).collect();
        let form: Vec<&Declared> = declared.iter().filter(|each| each.place == "formData").collect();

        let (holder, media_type, media) = if let Some(written) = operation.raw.get("requestBody") {
            let holder = self.follow(written)?;
            let Some(media_type) = choose(holder.entries("content").map(|(name, _)| name.as_str())) else {
                return Ok(None);
            };
            (holder, media_type, self.follow(&holder["content"][media_type])?)
        } else if let Some(parameter) = declared.iter().find(|each| each.place == "body") {
            (parameter.raw, choose(consumes.into_iter()).unwrap_or(JSON), parameter.raw)
        } else {
            return Ok((!form.is_empty()).then(|| self.form_data(&form, &consumes)));
        };
        let schema = media.get("schema").map_or_else(|| json!({}), |schema| self.inputs.lower(schema));
        let (body, schema) = self.encoded(media_type, media, schema);
        Ok(Some((body, Input { schema: described(schema, holder), required: holder.flag("required") == Some(true) })))
    }

    fn encoded(&mut self, offered: &str, media: &Value, mut schema: Value) -> (Body, Value) {
        let flat = flatten(&schema, &self.inputs.definitions);
        let is_binary = flat.text("format") == Some("binary");
        let is_string = implied_types(&flat) == ["string"];
        let name = essence(offered);
        let (kind, fallback) = match kind_of(&name) {
            BodyKind::Json if is_binary => (BodyKind::Raw, if name == "*/*" { BYTES } else { JSON }),
            BodyKind::Json => (BodyKind::Json, JSON),
            BodyKind::Form | BodyKind::Multipart if is_string => (BodyKind::Raw, BYTES),
            BodyKind::Raw => (BodyKind::Raw, if is_text(&name) { "text/plain" } else { BYTES }),
            kind => (kind, MULTIPART),
        };
        let sendable =
            name.contains('/') && !name.contains('*') && offered.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        let media_type = match kind {
            _ if !sendable => fallback.to_owned(),
            // The boundary is ours to choose.
            BodyKind::Multipart => name.clone(),
            _ => offered.split(',').next().unwrap_or(offered).trim().to_owned(),
        };

        let mut fields = BTreeMap::new();
        for (name, encoding) in media.entries("encoding") {
            let has_style = ["style", "explode", "allowReserved"].iter().any(|key| encoding.get(key).is_some());
            let content_type = encoding.text("contentType").map(str::to_owned);
            let encoding = has_style.then(|| styled(encoding, Location::Query));
            fields.insert(name.clone(), Field { encoding, content_type, file: false });
        }
        match kind {
            BodyKind::Multipart => self.mark_files(&mut schema, &mut fields),
            BodyKind::Raw if is_binary || !(is_text(&name) || is_string) => schema = self.file(),
            BodyKind::Raw if !is_string => {
                schema = json!({ "type": "string", "description": format!("The body as {media_type} text.") });
            }
            _ => {}
        }
        (Body { media_type, kind, fields }, schema)
    }

    /// Swagger's `formData` parameters, as one object.
    fn form_data(&mut self, parameters: &[&Declared<'a>], consumes: &[&str]) -> (Body, Input) {
        let (mut properties, mut required, mut fields) = (Map::new(), Vec::<&str>::new(), BTreeMap::new());
        for Declared { name, raw, .. } in parameters {
            let (schema, encoding) = self.value_of(raw, Location::Query);
            properties.insert((*name).to_owned(), described(schema, raw));
            fields.insert((*name).to_owned(), Field { encoding: Some(encoding), ..Field::default() });
            required.extend((raw.flag("required") == Some(true)).then_some(*name));
        }
        let mut schema = json!({ "type": "object", "properties": properties, "additionalProperties": false });
        if !required.is_empty() {
            schema["required"] = json!(required);
        }
        self.mark_files(&mut schema, &mut fields);
        let offers = |wanted| consumes.iter().any(|offered| essence(offered) == wanted);
        let multipart = fields.values().any(|field| field.file) || (offers(MULTIPART) && !offers(FORM));
        let (media_type, kind) = if multipart { (MULTIPART, BodyKind::Multipart) } else { (FORM, BodyKind::Form) };
        (Body { media_type: media_type.to_owned(), kind, fields }, Input { schema, required: !required.is_empty() })
    }

    /// Turns the binary fields of a multipart body into files.
    fn mark_files(&mut self, schema: &mut Value, fields: &mut BTreeMap<String, Field>) {
        let file = self.file();
        let definitions = &self.inputs.definitions;
        let mut edited = schema.clone();
        edit_objects(&mut edited, definitions, &mut |object| {
            for (name, property) in object.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
                let flat = non_null(property, definitions);
                let item = flat.get("items").map(|items| non_null(items, definitions));
                let content = item.as_ref().unwrap_or(&flat);
                let given = fields.get(name).and_then(|field| field.content_type.as_deref()).map(essence);
                if holds_file(content, given) {
                    let field = fields.entry(name.clone()).or_default();
                    field.file = true;
                    field.content_type =
                        field.content_type.take().or(content.text("contentMediaType").map(str::to_owned));
                    let shape = if item.is_some() { json!({ "type": "array", "items": file }) } else { file.clone() };
                    *property = described(shape, &flatten(property, definitions));
                }
            }
        });
        if fields.values().any(|field| field.file) {
            *schema = edited;
        }
    }

    /// The schema of a file.
    fn file(&mut self) -> Value {
        let text = json!({ "type": "string" });
        let encoded = json!({
            "additionalProperties": false,
            "properties": { "base64": text, "contentType": text, "filename": text },
            "required": ["base64"],
            "type": "object",
        });
        let description = "A file: its content as text, or as base64 with an optional name and type. Never a path.";
        self.inputs
            .definitions
            .insert(FILE.to_owned(), json!({ "anyOf": [text, encoded], "description": description }));
        schema::reference(FILE)
    }
}

/// The schema flattened, and without a null alternative.
fn non_null(schema: &Value, definitions: &dyn Definitions) -> Value {
    let flat = flatten(schema, definitions);
    let others: Vec<&Value> = flat.list("anyOf").iter().filter(|branch| schema::types(branch) != ["null"]).collect();
    match others[..] {
        [only] => flatten(only, definitions).into_owned(),
        _ => flat.into_owned(),
    }
}

/// OpenAPI 3.1 marks a file by its media type, or by saying nothing about it at all.
fn holds_file(schema: &Value, content_type: Option<String>) -> bool {
    let says_nothing = implied_types(schema).is_empty() && schema.get("anyOf").is_none();
    let is_raw = schema.get("contentEncoding").is_none() && schema.text("format") != Some("byte");
    let media_type = content_type.or(schema.text("contentMediaType").map(essence));
    let is_binary_type = media_type.is_some_and(|name| !is_text(&name) && !is_json(&name));
    schema.text("format") == Some("binary")
        || (is_raw && is_binary_type && (says_nothing || implied_types(schema).contains(&"string")))
}

fn kind_of(essence: &str) -> BodyKind {
    match essence {
        "*/*" | "application/*" => BodyKind::Json,
        FORM => BodyKind::Form,
        _ if is_json(essence) => BodyKind::Json,
        _ if essence.starts_with("multipart/") => BodyKind::Multipart,
        _ => BodyKind::Raw,
    }
}

/// JSON if any is offered, else a form, else multipart, else text, else whatever there is.
fn choose<'a>(offered: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    offered.min_by_key(|media_type| {
        let name = essence(media_type);
        (kind_of(&name) as u8, name.contains('*'), name != JSON && name != MULTIPART, !is_text(&name))
    })
}
