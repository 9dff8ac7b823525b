//! From an operation's plan and a validated input to a request. No input can move it off its path or origin.

use reqwest::Method;
use reqwest::header::{
    ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, HeaderValue,
};
use serde_json::Value;
use toolwire_spec::definition::{AutoFilled, BODY, Location, Parameter, Placement, Plan, Style};
use url::Url;

use super::path::{fill, path};
use super::style::{self, Escape, Pair};
use super::{body, linked, reserved, rivals};
use crate::backend::Call;
use crate::base::Upload;
use crate::transport::{Outgoing, Streamed};
use crate::{Error, Result};

/// Nearly every request names this type, and a static value is never copied.
const JSON: &str = "application/json";

/// A request without its token.
pub(crate) struct Request<'a> {
    pub(super) plan: &'a Plan,
    /// Where the token goes, if there is one.
    pub(super) placement: Option<Placement>,
    pub(super) outgoing: Outgoing,
    /// Whether it carries an idempotency key.
    pub(super) is_keyed: bool,
}

impl<'a> Request<'a> {
    /// `own_headers` win over any of the model's.
    pub fn new(call: &Call<'_>, plan: &'a Plan, own_headers: HeaderMap) -> Result<Self> {
        let Call {
            connection,
            input,
            provided,
            ..
        } = *call;
        super::provided::check(plan, input, provided)?;
        let mut url = server(call, plan)?;
        let (template, written_query) = plan.template();
        let path = path(plan, template, input)?;
        rivals::check(call, plan, template, &path)?;
        match url.path().trim_end_matches('/') {
            "" if path.starts_with('/') => url.set_path(&path),
            base => url.set_path(&[base, path.strip_prefix('/').unwrap_or(&path)].join("/")),
        }
        url.set_fragment(None);

        let mut query: Vec<String> = url.query().into_iter().map(str::to_owned).collect();
        for pair in written_query.split('&').filter(|pair| !pair.is_empty()) {
            query.extend(fill(plan, pair, input)?);
        }
        let placement = call
            .credential
            .placement(Some(plan), &connection.settings.header_names())
            .cloned();
        let reserved = reserved::Reserved::of(plan, input, provided, &query, placement.as_ref());
        reserved.check(plan, input, provided)?;

        let (mut headers, mut cookies) = (HeaderMap::new(), Vec::new());
        for parameter @ Parameter {
            name,
            location,
            encoding,
            ..
        } in &plan.parameters
        {
            let Some(value) = input.get(&parameter.input).filter(|value| !value.is_null()) else {
                continue;
            };
            match location {
                Location::Path => {}
                Location::QueryString if !value.is_object() || encoding.style == Style::Json => {
                    query.push(style::single(name, value, *encoding, Escape::Percent))
                }
                Location::Query | Location::QueryString => query.push(in_query(parameter, value)),
                Location::Header => {
                    let text = HeaderValue::from_bytes(
                        style::single(name, value, *encoding, Escape::None).as_bytes(),
                    )
                    .map_err(|_| unfit(parameter))?;
                    headers.insert(
                        HeaderName::try_from(name).map_err(|_| unfit(parameter))?,
                        text,
                    );
                }
                Location::Cookie => {
                    for Pair { name: key, value } in pairs(parameter, value) {
                        if value.contains(';') || value.contains(char::is_control) {
                            return Err(unfit(parameter));
                        }
                        cookies.push(format!(
                            "{}={value}",
                            if key == *name {
                                key.as_str().into()
                            } else {
                                Escape::Percent.text(&key)
                            }
                        ));
                    }
                }
            }
        }
        query.retain(|part| !part.is_empty());
        if !call.linked_query.is_empty() {
            query = linked::merge(&query, call.linked_query, &reserved);
        }
        match &query[..] {
            [] => url.set_query(None),
            [only] => url.set_query(Some(only)),
            several => url.set_query(Some(&several.join("&"))),
        }

        let body = input
            .get(BODY)
            .and_then(|value| Some(body::encode(plan.body_for(value)?, value, call.uploads)))
            .transpose()?;
        let own_cookies = own_headers
            .get(COOKIE)
            .map(|own| String::from_utf8_lossy(own.as_bytes()).into_owned());
        let named = |cookie: &str| {
            cookie
                .split('=')
                .next()
                .unwrap_or_default()
                .trim()
                .to_owned()
        };
        cookies.retain(|cookie| {
            !own_cookies
                .iter()
                .flat_map(|own| own.split(';'))
                .any(|own| named(own) == named(cookie))
        });
        cookies.extend(own_cookies);
        let cookies = Some(cookies.join("; ")).filter(|cookies| !cookies.is_empty());
        let set = |headers: &mut HeaderMap, name: HeaderName, text: Option<&String>| {
            let value = text
                .map(|text| {
                    if text == JSON {
                        Ok(HeaderValue::from_static(JSON))
                    } else {
                        HeaderValue::try_from(text)
                    }
                })
                .transpose()
                .map_err(|_| {
                    Error::invalid(format!("the `{name}` header cannot hold this value"))
                })?;
            value.map(|value| headers.insert(name, value));
            Result::<()>::Ok(())
        };
        let accept = plan
            .accept
            .as_ref()
            .filter(|_| !headers.contains_key(ACCEPT));
        set(&mut headers, ACCEPT, accept)?;
        set(
            &mut headers,
            CONTENT_TYPE,
            body.as_ref().map(|(media_type, _)| media_type),
        )?;
        if !own_headers.is_empty() {
            headers.extend(own_headers);
        }
        set(&mut headers, COOKIE, cookies.as_ref())?;

        let method = Method::from_bytes(plan.method.as_bytes())
            .map_err(|_| Error::configuration("the operation's method is not valid HTTP"))?;
        let is_keyed = idempotency_key(call, plan, &method, &mut headers);
        let mut outgoing = Outgoing::new(method, url, headers, None);
        match body.map(|(_, parts)| <[Upload; 1]>::try_from(parts)) {
            Some(Ok([Upload::Bytes(bytes)])) => outgoing.body = Some(bytes),
            Some(parts) => {
                let streamed = Streamed::new(parts.map_or_else(|several| several, Vec::from))?;
                outgoing.headers.extend(
                    streamed
                        .length()
                        .map(|length| (CONTENT_LENGTH, length.into())),
                );
                outgoing.streamed = Some(Box::new(streamed));
            }
            // Some servers refuse these methods without a `Content-Length`.
            None if [Method::POST, Method::PUT, Method::PATCH].contains(&outgoing.method) => {
                outgoing.headers.insert(CONTENT_LENGTH, 0.into());
            }
            None => {}
        }
        Ok(Self {
            plan,
            placement,
            outgoing,
            is_keyed,
        })
    }
}

/// Where a fake's requests go if their document names no server that could be used.
const NOWHERE: &str = "https://fake.invalid";

fn server(call: &Call<'_>, plan: &Plan) -> Result<Url> {
    let account = &call.connection.account;
    let parse = |server| account.url_policy.parse(server, "the document's server");
    let url = match (&account.endpoint, &plan.server) {
        (Some(base), _) => return Ok(base.clone()),
        (None, Some(server)) => parse(server),
        (None, None) => Err(Error::configuration(
            "the document names no usable server; set a base URL",
        )),
    };
    url.or_else(|error| {
        if call.context.services().is_offline {
            parse(NOWHERE)
        } else {
            Err(call.connection.blame(error))
        }
    })
}

/// Sets the header that the author has named, and says whether the request has a key there or where its document says.
fn idempotency_key(call: &Call<'_>, plan: &Plan, method: &Method, headers: &mut HeaderMap) -> bool {
    let named = call
        .connection
        .settings
        .idempotency_key
        .as_ref()
        .filter(|_| !method.is_safe());
    if let Some((name, key)) = named.and_then(|name| {
        Some((
            HeaderName::try_from(name).ok()?,
            call.context
                .key_of_page(call.page.unwrap_or(0))
                .try_into()
                .ok()?,
        ))
    }) {
        headers.entry(name).or_insert(key);
        return true;
    }
    plan.auto_filled
        .iter()
        .any(|(_, auto_filled)| *auto_filled == AutoFilled::IdempotencyKey)
}

fn in_query(parameter: &Parameter, value: &Value) -> String {
    let escape = if parameter.encoding.allow_reserved {
        Escape::AllowReserved
    } else {
        Escape::Percent
    };
    match style::scalar(value, parameter.encoding, escape) {
        Some(text) => [&Escape::Percent.text(&parameter.name), "=", &text].concat(),
        None => style::join(&pairs(parameter, value)),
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
    Error::invalid(format!(
        "`{}` holds a line break or another character that a header cannot carry",
        parameter.input
    ))
}
