//! The request body: which media type is sent, and how its fields are written.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::parameters::{Declared, encodings};
use super::parts::{Parts, is_unencoded};
use super::{Broken, Input, Operation, Reader, described};
use crate::definition::{Body, BodyKind, Field, Location, essence, is_json, is_text};
use crate::json::Members;
use crate::schema::{self, FILE, edit_objects, flatten, implied_types};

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

        let (holder, offered, media) = if let Some(written) = operation.raw.get("requestBody") {
            let holder = self.follow(written)?;
            let offered: Vec<&str> = holder.entries("content").map(|(name, _)| name.as_str()).collect();
            let Some(media_type) = choose(&offered) else { return Ok(None) };
            (holder, offered, self.follow(&holder["content"][media_type])?)
        } else if let Some(parameter) = declared.iter().find(|each| each.place == "body") {
            // Swagger has one schema for all the types, and bytes are no JSON where another type is offered.
            let is_binary = parameter.raw["schema"].text("format") == Some("binary");
            let raw: Vec<&str> =
                consumes.iter().copied().filter(|name| kind_of(&essence(name)) == BodyKind::Raw).collect();
            (parameter.raw, if is_binary && !raw.is_empty() { raw } else { consumes }, parameter.raw)
        } else {
            return Ok((!form.is_empty()).then(|| self.form_data(&form, &consumes)));
        };
        let schema = media.get("schema").map_or_else(|| json!({}), |schema| self.inputs.lower(schema));
        let (body, schema) = self.encoded(&offered, media, schema);
        Ok(Some((body, Input { schema: described(schema, holder), required: holder.flag("required") == Some(true) })))
    }

    fn encoded(&mut self, all: &[&str], media: &Value, mut schema: Value) -> (Body, Value) {
        let offered = choose(all).unwrap_or(JSON);
        let flat = flatten(&schema, &self.inputs.definitions);
        let is_binary = flat.text("format") == Some("binary");
        let is_string = implied_types(&flat) == ["string"];
        let is_encoded = is_string && !is_unencoded(&flat);
        let name = essence(offered);
        let (kind, fallback) = match kind_of(&name) {
            BodyKind::Json if is_binary => (BodyKind::Raw, if name == "*/*" { BYTES } else { JSON }),
            BodyKind::Json => (BodyKind::Json, JSON),
            BodyKind::Form if is_string => (BodyKind::Raw, BYTES),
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

        let mut body =
            Body { media_type, kind, fields: encodings(media), others_are_files: false, offered: Vec::new() };
        match kind {
            BodyKind::Multipart => {
                // Some documents describe only the file, and not the part that carries it.
                if is_string {
                    let part = json!({ "format": "binary" });
                    schema = json!({ "type": "object", "description": "Each part by its name.", "additionalProperties": part });
                }
                // Before 3.1 a part has no style. Servers such as Stripe's expect it all the same, unless it has a type.
                for field in body.fields.values_mut().filter(|field| !self.modern && field.content_type.is_some()) {
                    field.encoding = None;
                }
                self.mark_files(&mut schema, &mut body);
            }
            BodyKind::Raw if is_binary || !(is_text(&name) || is_encoded) => {
                (schema, body.offered) = (self.file(), all.iter().map(|name| essence(name)).collect());
            }
            BodyKind::Raw if !is_string => {
                schema = json!({ "type": "string", "description": format!("The body as {} text.", body.media_type) });
            }
            _ => {}
        }
        (body, schema)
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
        let mut body = Body {
            media_type: FORM.to_owned(),
            kind: BodyKind::Form,
            fields,
            others_are_files: false,
            offered: Vec::new(),
        };
        self.mark_files(&mut schema, &mut body);
        let offers = |wanted| consumes.iter().any(|offered| essence(offered) == wanted);
        if body.fields.values().any(|field| field.file) || (offers(MULTIPART) && !offers(FORM)) {
            (body.media_type, body.kind) = (MULTIPART.to_owned(), BodyKind::Multipart);
        }
        (body, Input { schema, required: !required.is_empty() })
    }

    /// Turns the binary fields of a multipart body into files.
    fn mark_files(&mut self, schema: &mut Value, body: &mut Body) {
        let file = self.file();
        let parts = Parts { definitions: &self.inputs.definitions, file, untyped_are_files: self.modern };
        let mut edited = schema.clone();
        edit_objects(&mut edited, parts.definitions, &mut |object| {
            for (name, property) in object.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
                parts.mark(property, body.fields.entry(name.clone()).or_default());
            }
            if let Some(others) = object.get_mut("additionalProperties").filter(|others| others.get("format").is_some())
            {
                let mut field = Field::default();
                parts.mark(others, &mut field);
                body.others_are_files |= field.file;
            }
        });
        if body.others_are_files || body.fields.values().any(|field| field.file) {
            *schema = edited;
        }
        body.fields.retain(|_, field| body.others_are_files || *field != Field::default());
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
fn choose<'a>(offered: &[&'a str]) -> Option<&'a str> {
    offered.iter().copied().min_by_key(|media_type| {
        let name = essence(media_type);
        (kind_of(&name) as u8, name.contains('*'), name != JSON && name != MULTIPART, !is_text(&name))
    })
}
