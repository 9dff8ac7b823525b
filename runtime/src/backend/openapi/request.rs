//! From an operation's plan and a validated input to a request. No input can move it off its path or origin.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;
use toolwire_spec::definition::{BODY, Location, Parameter, Piece, Placement, Plan, Style, pieces};

use super::style::{self, Escape, Pair};
use super::{body, reserved, rivals};
use crate::backend::Call;
use crate::transport::Outgoing;
use crate::{Error, Result};

/// What a template's own text cannot hold as it is. A URL parser would drop some of these, and read `\` as `/`.
const IN_TEMPLATE: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'`').add(b'{').add(b'}');

const LONGEST_PATH: usize = 65_000;

/// A request without its token.
pub(crate) struct Request<'a> {
    pub(super) plan: &'a Plan,
    /// Where the token goes, unless its `Auth` says otherwise.
    pub(super) placement: &'a Placement,
    pub(super) outgoing: Outgoing,
}

impl<'a> Request<'a> {
    /// `own_headers` win over any of the model's.
    pub fn new(call: &Call<'_>, plan: &'a Plan, own_headers: HeaderMap) -> Result<Self> {
        let Call { connection, input, provided, .. } = *call;
        super::provided::check(plan, input, provided)?;
        let mut url = match (&connection.account.endpoint, &plan.server) {
            (Some(base), _) => base.clone(),
            (None, Some(server)) => connection
                .account
                .url_policy
                .parse(server, "the document's server")
                .map_err(|error| connection.blame(error))?,
            (None, None) => {
                return Err(
                    connection.blame(Error::configuration("the document names no usable server; set a base URL"))
                );
            }
        };
        let (template, written_query) = plan.template();
        let path = path(plan, template, input)?;
        rivals::check(call, plan, &path)?;
        url.set_path(&[url.path().trim_end_matches('/'), path.strip_prefix('/').unwrap_or(&path)].join("/"));
        url.set_fragment(None);

        let mut query: Vec<String> = url.query().into_iter().map(str::to_owned).collect();
        for pair in written_query.split('&').filter(|pair| !pair.is_empty()) {
            query.extend(fill(plan, pair, input)?);
        }
        let placement = plan.credential(&connection.settings.header_names());
        reserved::check(plan, input, provided, &query, call.credential.placement(placement))?;

        let (mut headers, mut cookies) = (HeaderMap::new(), Vec::new());
        for parameter @ Parameter { name, location, encoding, .. } in &plan.parameters {
            let Some(value) = input.get(&parameter.input).filter(|value| !value.is_null()) else { continue };
            match location {
                Location::Path => {}
                Location::QueryString if !value.is_object() || encoding.style == Style::Json => {
                    query.push(style::single(name, value, *encoding, Escape::Percent))
                }
                Location::Query | Location::QueryString => query.push(style::join(&pairs(parameter, value))),
                Location::Header => {
                    let text = HeaderValue::from_bytes(style::single(name, value, *encoding, Escape::None).as_bytes())
                        .map_err(|_| unfit(parameter))?;
                    headers.insert(HeaderName::try_from(name).map_err(|_| unfit(parameter))?, text);
                }
                Location::Cookie => {
                    for Pair { name: key, value } in pairs(parameter, value) {
                        if value.contains(';') || value.contains(char::is_control) {
                            return Err(unfit(parameter));
                        }
                        cookies.push(format!(
                            "{}={value}",
                            if key == *name { key.as_str().into() } else { Escape::Percent.text(&key) }
                        ));
                    }
                }
            }
        }
        query.retain(|part| !part.is_empty());
        url.set_query(Some(query.join("&")).filter(|query| !query.is_empty()).as_deref());

        let body =
            plan.body.as_ref().zip(input.get(BODY)).map(|(body, value)| body::encode(body, value)).transpose()?;
        let own_cookies = own_headers.get(COOKIE).map(|own| String::from_utf8_lossy(own.as_bytes()).into_owned());
        let named = |cookie: &str| cookie.split('=').next().unwrap_or_default().trim().to_owned();
        cookies
            .retain(|cookie| !own_cookies.iter().flat_map(|own| own.split(';')).any(|own| named(own) == named(cookie)));
        cookies.extend(own_cookies);
        let cookies = Some(cookies.join("; ")).filter(|cookies| !cookies.is_empty());
        let set = |headers: &mut HeaderMap, name: HeaderName, text: Option<&String>| {
            let value = text
                .map(HeaderValue::try_from)
                .transpose()
                .map_err(|_| Error::invalid(format!("the `{name}` header cannot hold this value")))?;
            headers.extend(value.map(|value| (name, value)));
            Result::<()>::Ok(())
        };
        set(&mut headers, ACCEPT, plan.accept.as_ref())?;
        set(&mut headers, CONTENT_TYPE, body.as_ref().map(|(media_type, _)| media_type))?;
        headers.extend(own_headers);
        set(&mut headers, COOKIE, cookies.as_ref())?;

        let method = Method::from_bytes(plan.method.as_bytes())
            .map_err(|_| Error::configuration("the operation's method is not valid HTTP"))?;
        // Some servers refuse these methods without a `Content-Length`.
        let body = body.map(|(_, bytes)| bytes.into());
        if body.is_none() && [Method::POST, Method::PUT, Method::PATCH].contains(&method) {
            headers.insert(reqwest::header::CONTENT_LENGTH, 0.into());
        }
        Ok(Self { plan, placement, outgoing: Outgoing { method, url, headers, body } })
    }
}

/// What a parameter adds to the query or the cookies.
pub(super) fn pairs(parameter: &Parameter, value: &Value) -> Vec<Pair> {
    match (parameter.location, value) {
        (Location::QueryString, Value::Object(members)) => members
            .iter()
            .flat_map(|(name, member)| body::form_pairs(name, member, parameter.fields.get(name)))
            .collect(),
        _ => style::pairs(&parameter.name, value, parameter.encoding, Escape::Percent),
    }
}

fn unfit(parameter: &Parameter) -> Error {
    Error::invalid(format!("`{}` holds a line break or another character that a header cannot carry", parameter.input))
}

fn path(plan: &Plan, template: &str, input: &Value) -> Result<String> {
    let path = fill(plan, template, input)?.unwrap_or_default();
    if path.len() > LONGEST_PATH {
        return Err(Error::invalid(format!(
            "the path would be longer than {LONGEST_PATH} bytes, which no URL can hold"
        )));
    }
    match percent_decode_str(&path).decode_utf8_lossy().split(['/', '\\']).any(is_dots) {
        true => Err(Error::invalid("the path would hold a `.` or `..` segment, which leads to another resource")),
        false => Ok(path),
    }
}

/// The template with its placeholders filled, or `None` if one is a query parameter, which is sent as such.
fn fill(plan: &Plan, template: &str, input: &Value) -> Result<Option<String>> {
    let mut filled = String::with_capacity(template.len() + 32);
    for piece in pieces(template) {
        match piece {
            Piece::Literal(text) => filled.extend(utf8_percent_encode(text, IN_TEMPLATE)),
            Piece::Placeholder(name) => {
                let parameter = plan
                    .parameters
                    .iter()
                    .find(|parameter| parameter.location == Location::Path && parameter.name == name);
                let Some(parameter) = parameter else { return Ok(None) };
                let value = &input[&parameter.input];
                if let Some(fault) = path_fault(value).filter(|_| parameter.encoding.style != Style::Json) {
                    return Err(Error::invalid(format!(
                        "`{}` {fault}, which would lead to another resource",
                        parameter.input
                    )));
                }
                filled += &style::single(name, value, parameter.encoding, Escape::Percent);
            }
        }
    }
    Ok(Some(filled))
}

/// A server that decodes `%2F` before it routes would follow the dots inside a value.
fn path_fault(value: &Value) -> Option<&'static str> {
    match value {
        Value::Array(items) if !items.is_empty() => items.iter().find_map(path_fault),
        Value::Object(members) if !members.is_empty() => {
            members.iter().find_map(|(key, member)| path_fault(&key.as_str().into()).or(path_fault(member)))
        }
        Value::String(text) if text.split(['/', '\\']).any(is_dots) => Some("holds a `.` or `..` segment"),
        Value::String(text) if !text.is_empty() => None,
        Value::Bool(_) | Value::Number(_) => None,
        _ => Some("is empty"),
    }
}

fn is_dots(segment: &str) -> bool {
    segment == "." || segment == ".."
}
