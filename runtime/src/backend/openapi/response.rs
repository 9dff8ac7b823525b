//! A response as the model gets it: `{status, statusText, body, headers?, location?}`.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use reqwest::Response;
use reqwest::header::{
    CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LINK, RETRY_AFTER, SET_COOKIE,
};
use serde_json::{Map, Value, json};
use toolwire_spec::definition::{Plan, essence, is_json, is_text};
use url::Url;

use crate::backend::Call;
use crate::base::{BodyForm, MANY_BYTES, Origin, run_blocking_if};
use crate::transport::{LongIntegers, prepare_json};
use crate::{Output, Result, transport};

/// Bounds on the headers that are shown although the document does not declare them.
const MOST_UNDECLARED: usize = 24;
const LONGEST_UNDECLARED: usize = 4_000;

/// `url` is the one that the response is for. With `streams`, the body of a success is left unread.
pub(super) async fn read(
    response: &mut Response,
    call: &Call<'_>,
    plan: &Plan,
    url: &Url,
    streams: bool,
) -> Result<Output> {
    let limits = &call.context.services().limits;
    let raw = match streams && response.status().is_success() {
        true => Bytes::new(),
        false => transport::read(response, limits.response_bytes, |_| {}).await?,
    };
    let (content_type, most_values) =
        (response.headers().get(CONTENT_TYPE), limits.response_values);
    let (body, form) = if raw.len() > MANY_BYTES {
        let (bytes, content_type) = (raw.clone(), content_type.cloned());
        Box::pin(run_blocking_if(true, move || {
            body(&bytes, content_type.as_ref(), most_values)
        }))
        .await??
    } else {
        body(&raw, content_type, most_values)?
    };
    let location = transport::location(response, url);
    let (status, mut headers) = (response.status(), std::mem::take(response.headers_mut()));
    headers
        .iter_mut()
        .for_each(|(name, value)| value.set_sensitive(name == SET_COOKIE));

    let mut result = Map::new();
    result.insert("body".to_owned(), body);
    let shown = shown_headers(&headers, plan, url);
    if !shown.is_empty() {
        result.insert("headers".to_owned(), shown.into());
    }
    if let Some(location) = location {
        result.insert(
            "location".to_owned(),
            relative(location.as_str(), url).into(),
        );
    }
    result.insert("status".to_owned(), status.as_u16().into());
    result.insert(
        "statusText".to_owned(),
        status.canonical_reason().unwrap_or_default().into(),
    );
    let url = call.page.map(|_| Box::new(url.clone()));
    Ok(Output::new(
        result.into(),
        Origin::Http {
            status: status.as_u16(),
            headers,
            raw,
            form,
            url,
        },
    ))
}

/// Whether the body may be an error, though a download was asked for.
pub(super) fn is_small_json(response: &Response) -> bool {
    let name = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .map(essence);
    name.is_some_and(|name| is_json(&name))
        && response
            .content_length()
            .is_some_and(|length| length <= MANY_BYTES as u64)
}

fn body(
    bytes: &[u8],
    content_type: Option<&HeaderValue>,
    most_values: usize,
) -> Result<(Value, BodyForm)> {
    let content_type = content_type.and_then(|value| value.to_str().ok());
    if bytes.is_empty() {
        return Ok((Value::Null, BodyForm::Utf8));
    }
    // Nearly every response is this.
    if matches!(
        content_type,
        Some("application/json" | "application/json; charset=utf-8")
    ) && let Ok(text) = std::str::from_utf8(bytes)
        && let Ok(value) =
            serde_json::from_str(&prepare_json(text, most_values, LongIntegers::AsText)?)
    {
        return Ok((value, BodyForm::Utf8));
    }
    let name = content_type.map(essence);
    let charset = content_type.and_then(charset);
    let may_be_json = name.as_deref().is_none_or(is_json);
    let may_be_text = may_be_json
        || name.as_deref().is_some_and(is_text)
        || (charset.is_some()
            && !name
                .as_deref()
                .is_some_and(|name| is_media(name) || name.ends_with("/octet-stream")));
    let is_unlabelled = !may_be_text && !name.as_deref().is_some_and(is_media);
    let text = match is_unlabelled {
        true => std::str::from_utf8(bytes)
            .ok()
            .filter(|text| !text.contains(is_binary))
            .map(|text| (text.into(), UTF_8)),
        false => may_be_text
            .then(|| decoded(bytes, charset, name.is_some()))
            .flatten(),
    };
    let Some((text, encoding)) = text else {
        let content_type = name.as_deref().unwrap_or("application/octet-stream");
        return Ok((
            json!({ "base64": STANDARD.encode(bytes), "contentType": content_type }),
            BodyForm::Binary,
        ));
    };
    let json = may_be_json
        .then(|| prepare_json(&text, most_values, LongIntegers::AsText))
        .transpose()?;
    let parsed = json.and_then(|json| serde_json::from_str(&json).ok());
    let form = match encoding == UTF_8 {
        _ if is_unlabelled => BodyForm::Unlabelled,
        true => BodyForm::Utf8,
        false => BodyForm::OtherCharset,
    };
    Ok((
        parsed.unwrap_or_else(|| Value::String(text.into_owned())),
        form,
    ))
}

/// The text, unless it has more than a few bad bytes. Without a type that says that it is text, it may have none.
fn decoded<'a>(
    bytes: &'a [u8],
    charset: Option<&'static Encoding>,
    has_type: bool,
) -> Option<(Cow<'a, str>, &'static Encoding)> {
    let (text, encoding, is_malformed) = charset.unwrap_or(UTF_8).decode(bytes);
    let has_few =
        || !text.contains(is_binary) && text.matches('\u{fffd}').count() <= 1 + bytes.len() / 10;
    (!is_malformed || (has_type && has_few())).then_some((text, encoding))
}

/// Logs hold line ends, tabs and the escape of colours, and no other control character.
fn is_binary(c: char) -> bool {
    c.is_ascii_control() && !matches!(c, '\t' | '\n' | '\r' | '\x08' | '\x0c' | '\x1b')
}

pub(super) fn charset(media_type: &str) -> Option<&'static Encoding> {
    media_type.split(';').find_map(|parameter| {
        let (key, label) = parameter.split_once('=')?;
        Encoding::for_label(label.trim().trim_matches('"').as_bytes())
            .filter(|_| key.trim().eq_ignore_ascii_case("charset"))
    })
}

/// Some servers put a charset on every type.
fn is_media(essence: &str) -> bool {
    [
        "image/",
        "audio/",
        "video/",
        "font/",
        "application/pdf",
        "application/zip",
    ]
    .iter()
    .any(|start| essence.starts_with(start))
}

fn shown_headers(headers: &HeaderMap, plan: &Plan, url: &Url) -> Map<String, Value> {
    let mut shown = Map::new();
    let is_shown = |(name, value): &(&HeaderName, &HeaderValue)| {
        value.len() <= LONGEST_UNDECLARED && is_useful(name.as_str())
    };
    let useful = headers
        .iter()
        .filter(is_shown)
        .map(|(name, _)| name)
        .take(MOST_UNDECLARED);
    let is_named = |name: &&HeaderName| {
        [LINK, RETRY_AFTER].contains(name)
            || plan
                .response_headers
                .iter()
                .any(|declared| declared == name.as_str())
    };
    for name in headers
        .keys()
        .filter(is_named)
        .chain(useful)
        .filter(|name| *name != SET_COOKIE)
    {
        let values: Vec<_> = headers
            .get_all(name)
            .iter()
            .map(|value| String::from_utf8_lossy(value.as_bytes()))
            .collect();
        shown.insert(name.to_string(), relative(&values.join(", "), url).into());
    }
    shown.sort_keys();
    shown
}

/// Whether the header tells of totals, pages, rate limits, the request's id or an operation that goes on.
fn is_useful(name: &str) -> bool {
    const PARTS: [&str; 13] = [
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
    !["content-type", "content-length", "date", "server"].contains(&name)
        && PARTS.iter().any(|part| name.contains(part))
}

/// The text with URLs on the connection's origin made relative.
fn relative(text: &str, url: &Url) -> String {
    let origin = url.origin().ascii_serialization();
    let mut parts = text.split(origin.as_str());
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |done, rest| match rest.chars().next() {
        Some('/') => done + rest,
        None | Some('?' | '#' | '>') => done + "/" + rest,
        Some(_) => done + &origin + rest,
    })
}
