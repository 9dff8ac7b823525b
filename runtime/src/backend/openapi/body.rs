//! Request bodies: JSON, forms, multipart, text and bytes.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use toolwire_spec::definition::{
    BODY, Body, BodyKind, Encoding, Field, Location, Parameter, Style, essence, is_json,
};
use toolwire_spec::json::{digest, to_bytes};

use super::style::{self, Escape, Pair};
use crate::base::{Upload, Uploads, random_id};
use crate::{Error, File, Result};

const BYTES: &str = "application/octet-stream";

/// The content type, and the content in parts. There is more than one only if a file is read while it is sent.
pub(super) fn encode(
    body: &Body,
    value: &Value,
    uploads: &Uploads,
) -> Result<(String, Vec<Upload>)> {
    let whole = |bytes: Vec<u8>| (body.media_type.clone(), vec![Upload::Bytes(bytes.into())]);
    let fields = || {
        value
            .as_object()
            .ok_or_else(|| Error::invalid("`body` has to be an object, as it is sent as a form"))
    };
    match (body.kind, value) {
        (BodyKind::Json | BodyKind::Form | BodyKind::Lines, _) if !uploads.is_empty() => {
            Err(Error::invalid(
                "this operation takes a file only inside its JSON or form, so give its bytes, within the limit",
            ))
        }
        (BodyKind::Json, _) => Ok(whole(to_bytes(value))),
        (BodyKind::Form, _) => Ok(whole(
            style::join(&all_form_pairs(fields()?, &body.fields)).into_bytes(),
        )),
        (BodyKind::Lines, _) => {
            let mut lines = Vec::new();
            for item in each(value) {
                lines.extend(to_bytes(item));
                lines.push(b'\n');
            }
            Ok(whole(lines))
        }
        (BodyKind::Multipart, _) => multipart(body, fields()?, uploads),
        (BodyKind::Raw, Value::String(text)) => in_charset(text, &body.media_type).map(whole),
        (BodyKind::Raw, _) => {
            let file = file(BODY, value, uploads)?;
            // The file's own type counts only if the document offers it, or names no particular one.
            let media_type = match file.content_type {
                Some(own) if body.media_type == BYTES || body.offered.contains(&essence(&own)) => {
                    own
                }
                _ => body.media_type.clone(),
            };
            let content = file
                .source
                .unwrap_or_else(|| Upload::Bytes(file.bytes.into()));
            Ok((media_type, vec![content]))
        }
    }
}

fn in_charset(text: &str, media_type: &str) -> Result<Vec<u8>> {
    let charset = super::response::charset(media_type).unwrap_or(encoding_rs::UTF_8);
    let (bytes, used, is_lossy) = charset.encode(text);
    if is_lossy {
        return Err(Error::invalid(format!(
            "`body` holds a character that {} lacks",
            used.name()
        )));
    }
    Ok(bytes.into_owned())
}

/// What a parameter adds to the query or the cookies. A whole query string is written as a form is.
pub(super) fn parameter_pairs(parameter: &Parameter, value: &Value) -> Vec<Pair> {
    match (parameter.location, value) {
        (Location::QueryString, Value::Object(members)) => {
            all_form_pairs(members, &parameter.fields)
        }
        _ => style::pairs(&parameter.name, value, parameter.encoding, Escape::Percent),
    }
}

fn all_form_pairs(members: &Map<String, Value>, fields: &BTreeMap<String, Field>) -> Vec<Pair> {
    members
        .iter()
        .flat_map(|(name, value)| form_pairs(name, value, fields.get(name)))
        .collect()
}

/// What one field adds to a form.
pub(super) fn form_pairs(name: &str, value: &Value, field: Option<&Field>) -> Vec<Pair> {
    if let Some(encoding) = field.and_then(|field| field.encoding) {
        return style::pairs(name, value, encoding, Escape::Percent);
    }
    let mut pairs = Vec::new();
    for item in each(value) {
        let (text, _) = as_content(item, field);
        pairs.push(Pair {
            name: name.to_owned(),
            value: Escape::Percent.text(&text).into_owned(),
        });
    }
    pairs
}

/// A field without a style is sent once for each item of an array.
fn each(value: &Value) -> impl Iterator<Item = &Value> {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
        .iter()
        .filter(|item| !item.is_null())
}

/// A field's text and content type: JSON for an object or where the document says so, and else plain text.
fn as_content(value: &Value, field: Option<&Field>) -> (String, Option<String>) {
    match field.and_then(concrete_type) {
        Some(given) if is_json(&essence(&given)) => (value.to_string(), Some(given)),
        _ if value.is_object() || value.is_array() => {
            (value.to_string(), Some("application/json".to_owned()))
        }
        given => (style::plain(value).into_owned(), given),
    }
}

/// The document may give a list of types, or a wildcard.
fn concrete_type(field: &Field) -> Option<String> {
    field
        .content_type
        .as_ref()?
        .split(',')
        .map(str::trim)
        .find(|name| name.contains('/') && !name.contains('*'))
        .map(str::to_owned)
}

fn file(name: &str, value: &Value, uploads: &Uploads) -> Result<File> {
    File::from_input(value, uploads).ok_or_else(|| {
        Error::invalid(format!(
            "`{name}` has to be text, or an object whose `base64` is valid base64"
        ))
    })
}

/// One part of a multipart body. It is a file only if it has a file name.
struct Part {
    name: String,
    content: File,
}

impl Part {
    fn text(name: &str, text: String, content_type: Option<String>) -> Self {
        Self {
            name: name.to_owned(),
            content: File {
                content_type,
                ..File::new(text)
            },
        }
    }

    fn headers(&self) -> Result<String> {
        let mut headers = format!(
            "Content-Disposition: form-data; name=\"{}\"",
            escape_quoted(&self.name)
        );
        if let Some(filename) = &self.content.filename {
            headers += &format!("; filename=\"{}\"", escape_quoted(filename));
        }
        headers += "\r\n";
        if let Some(content_type) = &self.content.content_type {
            if content_type.contains(char::is_control) {
                return Err(Error::invalid(format!(
                    "the content type of `{}` holds a line break",
                    self.name
                )));
            }
            headers += &format!("Content-Type: {content_type}\r\n");
        }
        Ok(headers)
    }
}

fn escape_quoted(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('"', "%22")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn multipart(
    body: &Body,
    fields: &Map<String, Value>,
    uploads: &Uploads,
) -> Result<(String, Vec<Upload>)> {
    let undeclared = Field {
        file: body.others_are_files,
        ..Field::default()
    };
    let mut parts = Vec::new();
    for (name, value) in fields {
        let field = body.fields.get(name).unwrap_or(&undeclared);
        parts.extend(field_parts(name, value, field, uploads)?);
    }
    // Servers that stream an upload want the other fields before it.
    parts.sort_by_key(|part| part.content.filename.is_some());

    let boundary = boundary(&parts, uploads)?;
    let mut pieces = Vec::new();
    let mut bytes = Vec::new();
    for part in parts {
        bytes.extend(format!("--{boundary}\r\n{}\r\n", part.headers()?).bytes());
        match part.content.source {
            Some(upload) => {
                pieces.push(Upload::Bytes(std::mem::take(&mut bytes).into()));
                pieces.push(upload);
            }
            None => bytes.extend(part.content.bytes),
        }
        bytes.extend(b"\r\n");
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    pieces.push(Upload::Bytes(bytes.into()));
    Ok((format!("{}; boundary={boundary}", body.media_type), pieces))
}

fn field_parts(name: &str, value: &Value, field: &Field, uploads: &Uploads) -> Result<Vec<Part>> {
    let has_file = each(value).any(|item| field.is_file(item));
    if !has_file
        && let Some(
            encoding @ Encoding {
                style: Style::Delimited(_) | Style::DeepObject,
                ..
            },
        ) = field.encoding
    {
        let pairs = style::pairs(name, value, encoding, Escape::None);
        return Ok(pairs
            .into_iter()
            .map(|pair| Part::text(&pair.name, pair.value, None))
            .collect());
    }
    let mut parts = Vec::new();
    for item in each(value) {
        if field.is_file(item) {
            let mut content = file(name, item, uploads)?;
            content.filename.get_or_insert_with(|| name.to_owned());
            content
                .content_type
                .get_or_insert_with(|| concrete_type(field).unwrap_or(BYTES.to_owned()));
            parts.push(Part {
                name: name.to_owned(),
                content,
            });
        } else {
            // Beside a file, the field's content type is the file's.
            let (text, content_type) = as_content(item, if has_file { None } else { Some(field) });
            parts.push(Part::text(name, text, content_type));
        }
    }
    Ok(parts)
}

/// The digest of all the parts, which no part can hold, and which gives equal inputs equal bytes.
fn boundary(parts: &[Part], uploads: &Uploads) -> Result<String> {
    let mut content: Vec<&[u8]> = Vec::new();
    for part in parts {
        content.push(part.name.as_bytes());
        content.push(
            part.content
                .filename
                .as_deref()
                .unwrap_or_default()
                .as_bytes(),
        );
        content.push(&part.content.bytes);
    }
    // A file that is still to be read cannot be in the digest, so random bytes take its place.
    let salt;
    if !uploads.is_empty() {
        salt = random_id()?;
        content.push(salt.as_bytes());
    }
    Ok(digest(content)[..48].to_owned())
}
