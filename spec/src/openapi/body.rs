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

pub(super) const MERGE_PATCH: &str = "application/merge-patch+json";
/// Unlike a merge patch, it merges the items of a list by their keys.
pub(super) const STRATEGIC_MERGE: &str = "application/strategic-merge-patch+json";
const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";
const BYTES: &str = "application/octet-stream";

/// What a body's schema says of its bytes.
#[derive(Clone, Copy)]
pub(super) struct Bytes {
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
        if let Some(written) = operation.raw.get("requestBody") {
            let holder = self.follow(written)?;
            let offered: Vec<&str> = self
                .entries(holder, "content")
                .map(|(name, _)| name.as_str())
                .collect();
            let Some(media_type) = choose(&offered) else {
                return Ok(None);
            };
            let media = self.follow(&holder["content"][media_type])?;
            return Ok(Some(self.body_input(holder, &offered, media)));
        }
        let mut offered = self.consumes(operation);
        if let Some(parameter) = declared.iter().find(|each| each.place == "body") {
            // Swagger has one schema for all the types. If it is binary, a type other than JSON is the one meant.
            let is_raw = |name: &&str| kind_of(&essence(name)) == BodyKind::Raw;
            if parameter.raw["schema"].text("format") == Some("binary")
                && offered.iter().any(is_raw)
            {
                offered.retain(is_raw);
            }
            return Ok(Some(self.body_input(
                parameter.raw,
                &offered,
                parameter.raw,
            )));
        }
        let form: Vec<&Declared> = declared
            .iter()
            .filter(|each| each.place == "formData")
            .collect();
        if form.is_empty() {
            return Ok(None);
        }
        Ok(Some(self.form_data(&form, &offered)))
    }

    /// `holder` has the body's description and `required`, and `media` has its schema.
    fn body_input(
        &mut self,
        holder: &'a Value,
        offered: &[&str],
        media: &'a Value,
    ) -> (Body, Input) {
        let schema = self.input_schema(media.get("schema"), "Body");
        let (body, schema) = self.encoded(offered, media, schema);
        let input = Input {
            schema: self.described(schema, holder),
            required: holder.flag("required") == Some(true),
        };
        (body, input)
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

    /// How the body is sent under the best of `all` media types, and the schema of what the caller then gives.
    pub(super) fn encoded(
        &mut self,
        all: &[&str],
        media: &'a Value,
        mut schema: Value,
    ) -> (Body, Value) {
        let chosen = choose(all).unwrap_or(JSON);
        let bytes = self.bytes_of(&schema);
        let name = essence(chosen);
        let (kind, fallback) = match kind_of(&name) {
            BodyKind::Json if bytes.is_binary => {
                (BodyKind::Raw, if name == "*/*" { BYTES } else { JSON })
            }
            BodyKind::Json => (BodyKind::Json, JSON),
            BodyKind::Form if bytes.is_string => (BodyKind::Raw, BYTES),
            BodyKind::Raw => (
                BodyKind::Raw,
                if is_text(&name) { "text/plain" } else { BYTES },
            ),
            kind => (kind, MULTIPART),
        };
        let media_type = if !name.contains('/') || name.contains('*') || !is_printable(chosen) {
            fallback
        } else if kind == BodyKind::Multipart {
            // Without its parameters, as the boundary is ours to choose.
            &name
        } else {
            chosen.split(',').next().unwrap_or(chosen).trim()
        };

        let mut body = Body {
            media_type: media_type.to_owned(),
            kind,
            fields: self.encodings(media),
            others_are_files: false,
            offered: Vec::new(),
        };
        match kind {
            BodyKind::Multipart => {
                // Some documents describe only the file, and not the part that carries it.
                if bytes.is_string {
                    schema = json!({
                        "type": "object",
                        "description": "Each part by its name.",
                        "additionalProperties": { "format": "binary" },
                    });
                }
                // Before 3.1 a part has no style. Servers such as Stripe's expect it all the same, unless it has a type.
                for field in body.fields.values_mut() {
                    if !self.modern && field.content_type.is_some() {
                        field.encoding = None;
                    }
                }
                self.mark_files(&mut schema, &mut body);
            }
            BodyKind::Raw if bytes.is_binary || !(is_text(&name) || bytes.is_encoded) => {
                schema = self.file();
                body.offered = all.iter().map(|name| essence(name)).collect();
            }
            BodyKind::Raw if !bytes.is_string => {
                let description = format!("The body as {} text.", body.media_type);
                schema = json!({ "type": "string", "description": description });
            }
            _ => {}
        }
        (body, schema)
    }

    fn bytes_of(&mut self, schema: &Value) -> Bytes {
        let find = || {
            let wanted = ["format", "contentEncoding"];
            let flat = outline(
                schema,
                &self.inputs.definitions,
                &wanted,
                &self.scope.budgets.work,
            );
            let is_string = implied_types(&flat) == ["string"];
            Bytes {
                is_binary: flat.text("format") == Some("binary"),
                is_string,
                is_encoded: is_string && !is_unencoded(&flat),
            }
        };
        // Many operations may refer to one large definition, so its answer is kept.
        if let Some(name) = target(schema)
            && schema
                .as_object()
                .is_some_and(|keywords| keywords.len() == 1)
        {
            return *self.contents.entry(name.to_owned()).or_insert_with(find);
        }
        find()
    }

    /// Swagger's `formData` parameters, as one object.
    fn form_data(&mut self, parameters: &[&Declared<'a>], consumes: &[&str]) -> (Body, Input) {
        let mut properties = Map::new();
        let mut required: Vec<&str> = Vec::new();
        let mut fields = BTreeMap::new();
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
            if raw.flag("required") == Some(true) {
                required.push(name);
            }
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
            body.media_type = MULTIPART.to_owned();
            body.kind = BodyKind::Multipart;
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
        let key = to_bytes(&(&*schema, &body.fields));
        let fields = std::mem::take(&mut body.fields);
        let (marked, files) = self
            .multiparts
            .get(key, "Form", &mut self.inputs, |inputs| {
                with_files(schema.take(), fields, file, self.modern, inputs)
            });
        for (name, field) in &files.fields {
            let content_type = field.content_type.as_deref().map_or(0, text_weight);
            self.scope
                .budgets
                .work
                .spend(OBJECT / 4 + text_weight(name) + content_type);
        }
        *schema = marked;
        body.fields = files.fields;
        body.others_are_files = files.others_are_files;
    }

    /// The schema of a file, which this also defines.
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
    if matches!(essence, "*/*" | "application/*") || is_json(essence) {
        BodyKind::Json
    } else if essence == FORM {
        BodyKind::Form
    } else if essence.starts_with("multipart/") {
        BodyKind::Multipart
    } else {
        BodyKind::Raw
    }
}

/// Whether the text can be the value of a header.
pub(super) fn is_printable(text: &str) -> bool {
    text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
}

/// JSON if any is offered, else a form, else multipart, else text, else whatever there is.
pub(super) fn choose<'a>(offered: &[&'a str]) -> Option<&'a str> {
    let has_strategic_merge = offered.iter().any(|name| essence(name) == STRATEGIC_MERGE);
    offered.iter().copied().min_by_key(|media_type| {
        let name = essence(media_type);
        (
            kind_of(&name) as u8,
            name.contains('*'),
            name != JSON && name != MULTIPART,
            !is_text(&name),
            name == MERGE_PATCH && has_strategic_merge,
        )
    })
}
