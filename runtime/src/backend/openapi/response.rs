//! Reads a response: its body as a value, and the headers that a model gets.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, LINK, RETRY_AFTER, SET_COOKIE};
use serde_json::{Map, Value, json};
use toolwire_spec::definition::{Plan, essence, is_json, is_text};
use url::Url;

use crate::backend::Call;
use crate::base::{BodyForm, HttpReply, MANY_BYTES, run_blocking_if};
use crate::transport::{LongIntegers, prepare_json};
use crate::{Result, transport};

/// Bounds on the headers that are shown although the document does not declare them.
const MOST_UNDECLARED: usize = 24;
const LONGEST_UNDECLARED: usize = 4_000;
/// Parts of the names of headers that tell of totals, pages, rate limits, the request's id or an operation that goes on.
const USEFUL_HEADERS: [&str; 13] = [
    "total",
    "pagination",
    "-page",
    "cursor",
    "continuation",
    "ratelimit",
    "rate-limit",
    "request-id",
    "requestid",
    "correlation-id",
    "operation-location",
    "asyncoperation",
    "content-range",
];
/// How the media types start that are never text.
const MEDIA: [&str; 6] = [
    "image/",
    "audio/",
    "video/",
    "font/",
    "application/pdf",
    "application/zip",
];

/// `url` is the one that the response is for. With `streams`, the body of a success is left unread.
pub(super) async fn read(
    response: &mut Response,
    call: &Call<'_>,
    plan: &Plan,
    url: &Url,
    streams: bool,
) -> Result<HttpReply> {
    let limits = &call.context.services().limits;
    let raw = if streams && response.status().is_success() {
        Bytes::new()
    } else {
        transport::read(response, limits.response_bytes, |_| {}).await?
    };
    let decode = {
        let bytes = raw.clone();
        let content_type = content_type(response.headers(), plan);
        let most_values = limits.response_values;
        move || body(&bytes, content_type.as_ref(), most_values)
    };
    let (body, form) = run_blocking_if(raw.len() > MANY_BYTES, decode).await??;

    let location = transport::location(response, url);
    let mut headers = std::mem::take(response.headers_mut());
    for (name, value) in &mut headers {
        value.set_sensitive(name == SET_COOKIE);
    }
    Ok(HttpReply {
        status: response.status().as_u16(),
        shown_headers: shown_headers(&headers, plan, url),
        headers,
        location: location.map(|location| relative(location.as_str(), url)),
        body,
        raw,
        form,
        url: call.page.is_some().then(|| url.clone()),
        unread: None,
        more: None,
        holds_pages: false,
    })
}

/// The response's label. One that is no media type, such as `*`, gives way to what the document says.
fn content_type(headers: &HeaderMap, plan: &Plan) -> Option<HeaderValue> {
    let label = headers.get(CONTENT_TYPE)?;
    let is_media_type = |text: &str| text.contains('/') && !essence(text).contains('*');
    if label.to_str().is_ok_and(is_media_type) {
        return Some(label.clone());
    }
    let declared = plan
        .accept
        .as_deref()?
        .split(", ")
        .find(|name| is_media_type(name))?;
    declared.try_into().ok()
}

/// Whether the body may be an error, though a download was asked for.
pub(super) fn is_small_json(response: &Response) -> bool {
    let Some(content_type) = response.headers().get(CONTENT_TYPE) else {
        return false;
    };
    let is_small = response
        .content_length()
        .is_some_and(|length| length <= MANY_BYTES as u64);
    is_small
        && content_type
            .to_str()
            .is_ok_and(|text| is_json(&essence(text)))
}

/// What a response's `Content-Type` says of its bytes.
#[derive(PartialEq)]
enum Label {
    /// They are JSON, or there is no label.
    MaybeJson,
    Text,
    /// They are a picture or the like.
    Media,
    /// The type is none of those, such as `application/octet-stream`.
    Other,
}

impl Label {
    fn of(media_type: Option<&str>, has_charset: bool) -> Self {
        let Some(media_type) = media_type else {
            return Self::MaybeJson;
        };
        if is_json(media_type) {
            Self::MaybeJson
        } else if is_text(media_type) {
            Self::Text
        } else if MEDIA.iter().any(|start| media_type.starts_with(start)) {
            // Some servers put a charset on every type.
            Self::Media
        } else if has_charset && !media_type.ends_with("/octet-stream") {
            Self::Text
        } else {
            Self::Other
        }
    }
}

fn body(
    bytes: &[u8],
    content_type: Option<&HeaderValue>,
    most_values: usize,
) -> Result<(Value, BodyForm)> {
    if bytes.is_empty() {
        return Ok((Value::Null, BodyForm::Utf8));
    }
    let content_type = content_type.and_then(|value| value.to_str().ok());
    let media_type = content_type.map(essence);
    let charset = content_type.and_then(charset);
    let label = Label::of(media_type.as_deref(), charset.is_some());
    let text = match label {
        Label::MaybeJson | Label::Text => decoded(bytes, charset, media_type.is_some()),
        Label::Other => match std::str::from_utf8(bytes) {
            Ok(text) if !text.contains(is_binary) => Some((text.into(), BodyForm::Unlabelled)),
            _ => None,
        },
        Label::Media => None,
    };
    let Some((text, form)) = text else {
        let content_type = media_type.as_deref().unwrap_or("application/octet-stream");
        let file = json!({ "base64": STANDARD.encode(bytes), "contentType": content_type });
        return Ok((file, BodyForm::Binary));
    };
    if label == Label::MaybeJson {
        let json = prepare_json(&text, most_values, LongIntegers::AsText)?;
        if let Ok(value) = serde_json::from_str(&json) {
            return Ok((value, form));
        }
    }
    Ok((Value::String(text.into_owned()), form))
}

/// The text, unless it has more than a few bad bytes. Without a type that says that it is text, it may have none.
fn decoded<'a>(
    bytes: &'a [u8],
    charset: Option<&'static Encoding>,
    has_type: bool,
) -> Option<(Cow<'a, str>, BodyForm)> {
    let (text, encoding, is_malformed) = charset.unwrap_or(UTF_8).decode(bytes);
    if is_malformed {
        let bad_bytes = text.matches(char::REPLACEMENT_CHARACTER).count();
        if !has_type || text.contains(is_binary) || bad_bytes > 1 + bytes.len() / 10 {
            return None;
        }
    }
    let form = if encoding == UTF_8 {
        BodyForm::Utf8
    } else {
        BodyForm::OtherCharset
    };
    Some((text, form))
}

/// Logs hold line ends, tabs and the escape of colours, and no other control character.
fn is_binary(c: char) -> bool {
    c.is_ascii_control() && !matches!(c, '\t' | '\n' | '\r' | '\x08' | '\x0c' | '\x1b')
}

pub(super) fn charset(media_type: &str) -> Option<&'static Encoding> {
    for parameter in media_type.split(';') {
        if let Some((key, label)) = parameter.split_once('=')
            && key.trim().eq_ignore_ascii_case("charset")
            && let Some(encoding) = Encoding::for_label(label.trim().trim_matches('"').as_bytes())
        {
            return Some(encoding);
        }
    }
    None
}

fn shown_headers(headers: &HeaderMap, plan: &Plan, url: &Url) -> Map<String, Value> {
    let mut shown = Map::new();
    let mut undeclared = 0;
    for name in headers.keys() {
        let is_declared = plan
            .response_headers
            .iter()
            .any(|declared| declared == name.as_str());
        let is_named = is_declared || name == LINK || name == RETRY_AFTER;
        let is_useful = USEFUL_HEADERS
            .iter()
            .any(|part| name.as_str().contains(part));
        if name == SET_COOKIE || !(is_named || is_useful) {
            continue;
        }
        let mut values = Vec::new();
        for value in headers.get_all(name) {
            values.push(String::from_utf8_lossy(value.as_bytes()));
        }
        let text = values.join(", ");
        if !is_named {
            if undeclared == MOST_UNDECLARED || text.len() > LONGEST_UNDECLARED {
                continue;
            }
            undeclared += 1;
        }
        shown.insert(name.to_string(), relative(&text, url).into());
    }
    shown.sort_keys();
    shown
}

/// The text with URLs on the connection's origin made relative.
fn relative(text: &str, url: &Url) -> String {
    let origin = url.origin().ascii_serialization();
    let mut parts = text.split(origin.as_str());
    let mut relative = parts.next().unwrap_or_default().to_owned();
    for after_origin in parts {
        match after_origin.chars().next() {
            Some('/') => {}
            None | Some('?' | '#' | '>') => relative.push('/'),
            // It is another host or port that only starts like the origin.
            Some(_) => relative.push_str(&origin),
        }
        relative.push_str(after_origin);
    }
    relative
}
