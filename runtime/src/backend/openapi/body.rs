//! Request bodies: JSON, forms, multipart, text and bytes.

use serde_json::{Map, Value};
use toolwire_spec::definition::{BODY, Body, BodyKind, Encoding, Field, Style, essence, is_json};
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
        (BodyKind::Form, _) => {
            let pairs = fields()?
                .iter()
                .flat_map(|(name, value)| form_pairs(name, value, body.fields.get(name)));
            Ok(whole(style::join(&pairs.collect::<Vec<_>>()).into_bytes()))
        }
        (BodyKind::Lines, _) => Ok(whole(
            each(value)
                .flat_map(|item| [to_bytes(item), vec![b'\n']])
                .flatten()
                .collect(),
        )),
        (BodyKind::Multipart, _) => multipart(body, fields()?, uploads),
        (BodyKind::Raw, Value::String(text)) => in_charset(text, &body.media_type).map(whole),
        (BodyKind::Raw, _) => {
            let file = file(BODY, value, uploads)?;
            // A type that the document names stands. The general one leaves it to the file.
            let is_taken =
                |own: &String| body.media_type == BYTES || body.offered.contains(&essence(own));
            let content = file
                .source
                .unwrap_or_else(|| Upload::Bytes(file.bytes.into()));
            Ok((
                file.content_type
                    .filter(is_taken)
                    .unwrap_or_else(|| body.media_type.clone()),
                vec![content],
            ))
        }
    }
}

fn in_charset(text: &str, media_type: &str) -> Result<Vec<u8>> {
    match super::response::charset(media_type)
        .unwrap_or(encoding_rs::UTF_8)
        .encode(text)
    {
        (bytes, _, false) => Ok(bytes.into_owned()),
        (_, charset, true) => Err(Error::invalid(format!(
            "`body` holds a character that {} lacks",
            charset.name()
        ))),
    }
}

/// What one field adds to a form.
pub(super) fn form_pairs(name: &str, value: &Value, field: Option<&Field>) -> Vec<Pair> {
    let pair = |item| Pair {
        name: name.to_owned(),
        value: Escape::Percent
            .text(&as_content(item, field).0)
            .into_owned(),
    };
    match field.and_then(|field| field.encoding) {
        Some(encoding) => style::pairs(name, value, encoding, Escape::Percent),
        None => each(value).map(pair).collect(),
    }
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
    let given = field.and_then(concrete_type);
    if value.is_object()
        || value.is_array()
        || given.as_ref().is_some_and(|given| is_json(&essence(given)))
    {
        return (
            value.to_string(),
            given
                .filter(|given| is_json(&essence(given)))
                .or(Some("application/json".to_owned())),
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

fn file(name: &str, value: &Value, uploads: &Uploads) -> Result<File> {
    File::from_input(value, uploads).ok_or_else(|| {
        Error::invalid(format!(
            "`{name}` has to be text, or an object whose `base64` is valid base64"
        ))
    })
}

fn multipart(
    body: &Body,
    fields: &Map<String, Value>,
    uploads: &Uploads,
) -> Result<(String, Vec<Upload>)> {
    let mut parts: Vec<(String, File)> = Vec::new();
    let other = Field {
        file: body.others_are_files,
        ..Field::default()
    };
    for (name, value) in fields {
        let field = body.fields.get(name).or(Some(&other));
        let text = |text: String, content_type| File {
            content_type,
            ..File::new(text)
        };
        match field {
            Some(field) if each(value).any(|item| field.is_file(item)) => {
                for item in each(value) {
                    if !field.is_file(item) {
                        let (content, kind) = as_content(item, None);
                        parts.push((name.clone(), text(content, kind)));
                        continue;
                    }
                    let mut file = file(name, item, uploads)?;
                    file.filename.get_or_insert_with(|| name.clone());
                    file.content_type = file
                        .content_type
                        .or_else(|| concrete_type(field))
                        .or(Some(BYTES.to_owned()));
                    parts.push((name.clone(), file));
                }
            }
            Some(Field {
                encoding:
                    Some(
                        encoding @ Encoding {
                            style: Style::Delimited(_) | Style::DeepObject,
                            ..
                        },
                    ),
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

    // No part can hold the digest of all the parts, and equal inputs give equal bytes. A file that is still to be read
    // is not in the digest, so chance takes its place.
    let content = parts.iter().flat_map(|(name, part)| {
        [
            name.as_bytes(),
            part.filename.as_deref().unwrap_or_default().as_bytes(),
            &part.bytes,
        ]
    });
    let salt = if uploads.is_empty() {
        None
    } else {
        Some(random_id()?)
    };
    let boundary = &digest(content.chain(salt.as_ref().map(String::as_bytes)))[..48];
    let quoted = |text: &str| {
        text.replace('\\', "\\\\")
            .replace('"', "%22")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let (mut done, mut bytes) = (Vec::new(), Vec::new());
    for (
        name,
        File {
            bytes: content,
            filename,
            content_type,
            source,
        },
    ) in parts
    {
        if content_type
            .as_ref()
            .is_some_and(|text| text.contains(char::is_control))
        {
            return Err(Error::invalid(format!(
                "the content type of `{name}` holds a line break"
            )));
        }
        let filename = filename
            .map(|filename| format!("; filename=\"{}\"", quoted(&filename)))
            .unwrap_or_default();
        let content_type = content_type
            .map(|text| format!("Content-Type: {text}\r\n"))
            .unwrap_or_default();
        bytes.extend(
            format!(
                "--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"{filename}\r\n{content_type}\r\n",
                quoted(&name)
            )
            .bytes(),
        );
        match source {
            Some(upload) => done.extend([Upload::Bytes(std::mem::take(&mut bytes).into()), upload]),
            None => bytes.extend(content),
        }
        bytes.extend(b"\r\n");
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    done.push(Upload::Bytes(bytes.into()));
    Ok((format!("{}; boundary={boundary}", body.media_type), done))
}
