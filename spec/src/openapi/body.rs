//! The request body: which media type is sent, and how its fields are written.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::parameters::Declared;
use super::parts::{is_unencoded, with_files};
use super::{Broken, Input, Operation, Reader};
use crate::budget::{OBJECT, text_weight};
use crate::definition::{Body, BodyKind, Field, Location, essence, is_json, is_text};
use crate::json::{Members, to_bytes};
use crate::schema::{self, FILE, implied_types, outline, target};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";
const BYTES: &str = "application/octet-stream";

/// What a body's schema says of its bytes.
#[derive(Clone, Copy)]
pub(super) struct Content {
    is_binary: bool,
    is_string: bool,
    /// Whether it is a string of base64 or the like.
    is_encoded: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn body(
        &mut self,
        operation: &Operation<'a>,
        declared: &[Declared<'a>],
    ) -> Result<Option<(Body, Input)>, Broken<'a>> {
        let consumes = self.consumes(operation);
        let form: Vec<&Declared> = declared
            .iter()
            .filter(|each| each.place == "formData")
            .collect();

        let (holder, offered, media) = if let Some(written) = operation.raw.get("requestBody") {
            let holder = self.follow(written)?;
            let offered: Vec<&str> = self
                .entries(holder, "content")
                .map(|(name, _)| name.as_str())
                .collect();
            let Some(media_type) = choose(&offered) else {
                return Ok(None);
            };
            (
                holder,
                offered,
                self.follow(&holder["content"][media_type])?,
            )
        } else if let Some(parameter) = declared.iter().find(|each| each.place == "body") {
            // Swagger has one schema for all the types, and bytes are no JSON where another type is offered.
            let is_binary = parameter.raw["schema"].text("format") == Some("binary");
            let raw: Vec<&str> = consumes
                .iter()
                .copied()
                .filter(|name| kind_of(&essence(name)) == BodyKind::Raw)
                .collect();
            (
                parameter.raw,
                if is_binary && !raw.is_empty() {
                    raw
                } else {
                    consumes
                },
                parameter.raw,
            )
        } else {
            return Ok((!form.is_empty()).then(|| self.form_data(&form, &consumes)));
        };
        let schema = self.input_schema(media.get("schema"), "Body");
        let (body, schema) = self.encoded(&offered, media, schema);
        Ok(Some((
            body,
            Input {
                schema: self.described(schema, holder),
                required: holder.flag("required") == Some(true),
            },
        )))
    }

    /// Swagger's media types for the body.
    pub(super) fn consumes(&self, operation: &Operation<'a>) -> Vec<&'a str> {
        let level = if operation.raw.get("consumes").is_some() {
            operation.raw
        } else {
            self.scope.root
        };
        self.list(level, "consumes")
            .iter()
            .filter_map(Value::as_str)
            .collect()
    }

    pub(super) fn encoded(
        &mut self,
        all: &[&str],
        media: &'a Value,
        mut schema: Value,
    ) -> (Body, Value) {
        let offered = choose(all).unwrap_or(JSON);
        let Content {
            is_binary,
            is_string,
            is_encoded,
        } = self.content_of(&schema);
        let name = essence(offered);
        let (kind, fallback) = match kind_of(&name) {
            BodyKind::Json if is_binary => {
                (BodyKind::Raw, if name == "*/*" { BYTES } else { JSON })
            }
            BodyKind::Json => (BodyKind::Json, JSON),
            BodyKind::Form if is_string => (BodyKind::Raw, BYTES),
            BodyKind::Raw => (
                BodyKind::Raw,
                if is_text(&name) { "text/plain" } else { BYTES },
            ),
            kind => (kind, MULTIPART),
        };
        let sendable = name.contains('/')
            && !name.contains('*')
            && offered.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        let media_type = match kind {
            _ if !sendable => fallback.to_owned(),
            // The boundary is ours to choose.
            BodyKind::Multipart => name.clone(),
            _ => offered
                .split(',')
                .next()
                .unwrap_or(offered)
                .trim()
                .to_owned(),
        };

        let mut body = Body {
            media_type,
            kind,
            fields: self.encodings(media),
            others_are_files: false,
            offered: Vec::new(),
        };
        match kind {
            BodyKind::Multipart => {
                // Some documents describe only the file, and not the part that carries it.
                if is_string {
                    let part = json!({ "format": "binary" });
                    schema = json!({ "type": "object", "description": "Each part by its name.", "additionalProperties": part });
                }
                // Before 3.1 a part has no style. Servers such as Stripe's expect it all the same, unless it has a type.
                for field in body
                    .fields
                    .values_mut()
                    .filter(|field| !self.modern && field.content_type.is_some())
                {
                    field.encoding = None;
                }
                self.mark_files(&mut schema, &mut body);
            }
            BodyKind::Raw if is_binary || !(is_text(&name) || is_encoded) => {
                (schema, body.offered) =
                    (self.file(), all.iter().map(|name| essence(name)).collect());
            }
            BodyKind::Raw if !is_string => {
                schema = json!({ "type": "string", "description": format!("The body as {} text.", body.media_type) });
            }
            _ => {}
        }
        (body, schema)
    }

    fn content_of(&mut self, schema: &Value) -> Content {
        let find = || {
            let flat = outline(
                schema,
                &self.inputs.definitions,
                &["format", "contentEncoding"],
                &self.scope.budgets.work,
            );
            let is_string = implied_types(&flat) == ["string"];
            Content {
                is_binary: flat.text("format") == Some("binary"),
                is_string,
                is_encoded: is_string && !is_unencoded(&flat),
            }
        };
        match target(schema).filter(|_| {
            schema
                .as_object()
                .is_some_and(|keywords| keywords.len() == 1)
        }) {
            Some(name) => *self.contents.entry(name.to_owned()).or_insert_with(find),
            None => find(),
        }
    }

    /// Swagger's `formData` parameters, as one object.
    fn form_data(&mut self, parameters: &[&Declared<'a>], consumes: &[&str]) -> (Body, Input) {
        let (mut properties, mut required, mut fields) =
            (Map::new(), Vec::<&str>::new(), BTreeMap::new());
        for Declared { name, raw, .. } in parameters {
            let (schema, encoding) = self.value_of(raw, name, Location::Query);
            properties.insert((*name).to_owned(), self.described(schema, raw));
            fields.insert(
                (*name).to_owned(),
                Field {
                    encoding: Some(encoding),
                    ..Field::default()
                },
            );
            required.extend((raw.flag("required") == Some(true)).then_some(*name));
        }
        let mut schema =
            json!({ "type": "object", "properties": properties, "additionalProperties": false });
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
        (
            body,
            Input {
                schema,
                required: !required.is_empty(),
            },
        )
    }

    /// Turns the binary fields of a multipart body into files.
    fn mark_files(&mut self, schema: &mut Value, body: &mut Body) {
        let file = self.file();
        let (key, fields) = (
            to_bytes(&(&*schema, &body.fields)),
            std::mem::take(&mut body.fields),
        );
        let (marked, files) = self
            .multiparts
            .get(key, "Form", &mut self.inputs, |inputs| {
                with_files(schema.take(), fields, file, self.modern, inputs)
            });
        let weight = |(name, field): (&String, &Field)| {
            OBJECT / 4 + text_weight(name) + field.content_type.as_deref().map_or(0, text_weight)
        };
        self.scope
            .budgets
            .work
            .spend(files.fields.iter().map(weight).sum());
        (*schema, body.fields, body.others_are_files) =
            (marked, files.fields, files.others_are_files);
    }

    /// The schema of a file.
    pub(super) fn file(&mut self) -> Value {
        let text = json!({ "type": "string" });
        let encoded = json!({
            "additionalProperties": false,
            "properties": { "base64": text, "contentType": text, "filename": text },
            "required": ["base64"],
            "type": "object",
        });
        let description = "A file: its content as text, or as base64 with an optional name and type. Never a path.";
        self.inputs.definitions.insert(
            FILE.to_owned(),
            json!({ "anyOf": [text, encoded], "description": description }),
        );
        schema::reference(FILE)
    }
}

pub(super) fn kind_of(essence: &str) -> BodyKind {
    match essence {
        "*/*" | "application/*" => BodyKind::Json,
        FORM => BodyKind::Form,
        _ if is_json(essence) => BodyKind::Json,
        _ if essence.starts_with("multipart/") => BodyKind::Multipart,
        _ => BodyKind::Raw,
    }
}

/// JSON if any is offered, else a form, else multipart, else text, else whatever there is.
pub(super) fn choose<'a>(offered: &[&'a str]) -> Option<&'a str> {
    offered.iter().copied().min_by_key(|media_type| {
        let name = essence(media_type);
        (
            kind_of(&name) as u8,
            name.contains('*'),
            name != JSON && name != MULTIPART,
            !is_text(&name),
        )
    })
}
