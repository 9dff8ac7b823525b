//! Request bodies: JSON, forms, multipart, text and bytes.

use serde_json::{Map, Value};
use toolwire_spec::definition::{BODY, Body, BodyKind, Encoding, Field, Style, essence, is_json};
use toolwire_spec::json::{digest, to_bytes};

use super::style::{self, Escape, Pair};
use crate::{Error, File, Result};

const BYTES: &str = "application/octet-stream";

/// The content type and the bytes.
pub(super) fn encode(body: &Body, value: &Value) -> Result<(String, Vec<u8>)> {
    let media_type = body.media_type.clone();
    let fields =
        || value.as_object().ok_or_else(|| Error::invalid("`body` has to be an object, as it is sent as a form"));
    match (body.kind, value) {
        (BodyKind::Json, _) => Ok((media_type, to_bytes(value))),
        (BodyKind::Form, _) => {
            let pairs = fields()?.iter().flat_map(|(name, value)| form_pairs(name, value, body.fields.get(name)));
            Ok((media_type, style::join(&pairs.collect::<Vec<_>>()).into_bytes()))
        }
        (BodyKind::Lines, _) => {
            Ok((media_type, each(value).flat_map(|item| [to_bytes(item), vec![b'\n']]).flatten().collect()))
        }
        (BodyKind::Multipart, _) => multipart(body, fields()?),
        (BodyKind::Raw, Value::String(text)) => in_charset(text, &media_type).map(|bytes| (media_type, bytes)),
        (BodyKind::Raw, _) => {
            let file = file(BODY, value)?;
            // A type that the document names stands. The general one leaves it to the file.
            let is_taken = |own: &String| media_type == BYTES || body.offered.contains(&essence(own));
            Ok((file.content_type.filter(is_taken).unwrap_or(media_type), file.bytes))
        }
    }
}

fn in_charset(text: &str, media_type: &str) -> Result<Vec<u8>> {
    match super::response::charset(media_type).unwrap_or(encoding_rs::UTF_8).encode(text) {
        (bytes, _, false) => Ok(bytes.into_owned()),
        (_, charset, true) => Err(Error::invalid(format!("`body` holds a character that {} lacks", charset.name()))),
    }
}

/// What one field adds to a form.
pub(super) fn form_pairs(name: &str, value: &Value, field: Option<&Field>) -> Vec<Pair> {
    let pair =
        |item| Pair { name: name.to_owned(), value: Escape::Percent.text(&as_content(item, field).0).into_owned() };
    match field.and_then(|field| field.encoding) {
        Some(encoding) => style::pairs(name, value, encoding, Escape::Percent),
        None => each(value).map(pair).collect(),
    }
}

/// A field without a style is sent once for each item of an array.
fn each(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter(|item| !item.is_null())
}

/// A field's text and content type: JSON for an object or where the document says so, and else plain text.
fn as_content(value: &Value, field: Option<&Field>) -> (String, Option<String>) {
    let given = field.and_then(concrete_type);
    if value.is_object() || value.is_array() || given.as_ref().is_some_and(|given| is_json(&essence(given))) {
        return (
            value.to_string(),
            given.filter(|given| is_json(&essence(given))).or(Some("application/json".to_owned())),
        );
    }
    (style::plain(value).into_owned(), given)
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

fn file(name: &str, value: &Value) -> Result<File> {
    File::from_json(value)
        .ok_or_else(|| Error::invalid(format!("`{name}` has to be text, or an object whose `base64` is valid base64")))
}

fn multipart(body: &Body, fields: &Map<String, Value>) -> Result<(String, Vec<u8>)> {
    let mut parts: Vec<(String, File)> = Vec::new();
    let other = Field { file: body.others_are_files, ..Field::default() };
    for (name, value) in fields {
        let field = body.fields.get(name).or(Some(&other));
        let text = |text: String, content_type| File { bytes: text.into_bytes(), filename: None, content_type };
        match field {
            Some(field) if each(value).any(|item| field.is_file(item)) => {
                for item in each(value) {
                    if !field.is_file(item) {
                        let (content, kind) = as_content(item, None);
                        parts.push((name.clone(), text(content, kind)));
                        continue;
                    }
                    let mut file = file(name, item)?;
                    file.filename.get_or_insert_with(|| name.clone());
                    file.content_type = file.content_type.or_else(|| concrete_type(field)).or(Some(BYTES.to_owned()));
                    parts.push((name.clone(), file));
                }
            }
            Some(Field {
                encoding: Some(encoding @ Encoding { style: Style::Delimited(_) | Style::DeepObject, .. }),
                ..
            }) => {
                parts.extend(
                    style::pairs(name, value, *encoding, Escape::None)
                        .into_iter()
                        .map(|pair| (pair.name, text(pair.value, None))),
                );
            }
            _ => parts.extend(
                each(value)
                    .map(|item| as_content(item, field))
                    .map(|(content, kind)| (name.clone(), text(content, kind))),
            ),
        }
    }
    // Servers that stream an upload want the other fields before it.
    parts.sort_by_key(|(_, part)| part.filename.is_some());

    // No part can hold the digest of all the parts, and equal inputs give equal bytes.
    let content = parts.iter().flat_map(|(name, part)| {
        [name.as_bytes(), part.filename.as_deref().unwrap_or_default().as_bytes(), &part.bytes]
    });
    let boundary = &digest(content)[..48];
    let quoted = |text: &str| text.replace('\\', "\\\\").replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let mut bytes = Vec::new();
    for (name, File { bytes: content, filename, content_type }) in parts {
        if content_type.as_ref().is_some_and(|text| text.contains(char::is_control)) {
            return Err(Error::invalid(format!("the content type of `{name}` holds a line break")));
        }
        let filename = filename.map(|filename| format!("; filename=\"{}\"", quoted(&filename))).unwrap_or_default();
        let content_type = content_type.map(|text| format!("Content-Type: {text}\r\n")).unwrap_or_default();
        bytes.extend(
            format!(
                "--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"{filename}\r\n{content_type}\r\n",
                quoted(&name)
            )
            .bytes(),
        );
        bytes.extend(content);
        bytes.extend(b"\r\n");
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    Ok((format!("{}; boundary={boundary}", body.media_type), bytes))
}
