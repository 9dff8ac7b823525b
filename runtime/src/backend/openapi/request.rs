//! From an operation's plan and a validated input to a request. No input can move it off its path or origin.

use reqwest::Method;
use reqwest::header::{
    ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, HeaderValue,
};
use serde_json::Value;
use toolwire_spec::definition::{
    self, AutoFilled, BODY, BodyKind, Location, Parameter, Placement, Plan, Style,
};
use url::Url;

use super::path::{fill, path};
use super::reserved::Reserved;
use super::style::{self, Escape};
use super::{body, linked, provided, route_collisions};
use crate::backend::Call;
use crate::base::Upload;
use crate::transport::{Outgoing, Streamed};
use crate::{Error, Result};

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
        let input = call.input;
        provided::check(plan, input, call.provided)?;
        let (template, written_query) = plan.template();
        let mut url = server(call, plan)?;
        let effect = call.tool.definition.effect();
        let path = path(plan, template, input, effect)?;
        route_collisions::check(call, plan, template, &path)?;
        let base = url.path().trim_end_matches('/');
        url.set_path(&format!(
            "{base}/{}",
            path.strip_prefix('/').unwrap_or(&path)
        ));
        url.set_fragment(None);

        let mut query: Vec<String> = url.query().into_iter().map(str::to_owned).collect();
        for pair in written_query.split('&') {
            query.extend(fill(plan, pair, input, effect)?);
        }
        let placement = call
            .credential
            .placement(Some(plan), &call.connection.settings.header_names())
            .cloned();
        let reserved = Reserved::of(plan, input, call.provided, &query, placement.as_ref());
        reserved.check(plan, input, call.provided)?;

        let parameters = Parameters::write(plan, input)?;
        query.extend(parameters.query);
        query.retain(|part| !part.is_empty());
        if !call.linked_query.is_empty() {
            query = linked::merge(&query, call.linked_query, url.path(), &reserved);
        }
        if query.is_empty() {
            url.set_query(None);
        } else {
            url.set_query(Some(&query.join("&")));
        }

        let mut headers = parameters.headers;
        if let Some(accept) = &plan.accept
            && !headers.contains_key(ACCEPT)
        {
            set_header(&mut headers, ACCEPT, accept)?;
        }
        let mut body_parts = Vec::new();
        if let Some(value) = input.get(BODY)
            && let Some(declared) = plan.body_for(value)
        {
            let (mut media_type, parts) = body::encode(declared, value, call.uploads)?;
            let chosen = plan
                .content_types
                .iter()
                .find(|name| input[definition::CONTENT_TYPE] == **name);
            if let Some(chosen) = chosen
                && declared.kind == BodyKind::Json
            {
                check_patch(chosen, value)?;
                media_type = chosen.clone();
            }
            set_header(&mut headers, CONTENT_TYPE, &media_type)?;
            body_parts = parts;
        }
        let cookies = with_own_cookies(parameters.cookies, &own_headers);
        headers.extend(own_headers);
        if !cookies.is_empty() {
            set_header(&mut headers, COOKIE, &cookies)?;
        }

        let method = Method::from_bytes(plan.method.as_bytes())
            .map_err(|_| Error::configuration("the operation's method is not valid HTTP"))?;
        let is_keyed = idempotency_key(call, plan, &method, &mut headers);
        let mut outgoing = Outgoing::new(method, url, headers, None);
        set_body(&mut outgoing, body_parts)?;
        Ok(Self {
            plan,
            placement,
            outgoing,
            is_keyed,
        })
    }
}

/// What the input's parameters add to a request, apart from its path.
#[derive(Default)]
struct Parameters {
    query: Vec<String>,
    headers: HeaderMap,
    cookies: Vec<String>,
}

impl Parameters {
    fn write(plan: &Plan, input: &Value) -> Result<Self> {
        let mut written = Self::default();
        for parameter in &plan.parameters {
            let value = &input[&parameter.input];
            if !value.is_null() {
                written.add(parameter, value)?;
            }
        }
        Ok(written)
    }

    fn add(&mut self, parameter: &Parameter, value: &Value) -> Result<()> {
        let Parameter { name, encoding, .. } = parameter;
        match parameter.location {
            Location::Path => {}
            Location::QueryString if !value.is_object() || encoding.style == Style::Json => {
                self.query
                    .push(style::single(name, value, *encoding, Escape::Percent));
            }
            Location::Query | Location::QueryString => {
                self.query
                    .push(style::join(&body::parameter_pairs(parameter, value)));
            }
            Location::Header => {
                let text = style::single(name, value, *encoding, Escape::None);
                let header = HeaderName::try_from(name).map_err(|_| unfit(parameter))?;
                let value =
                    HeaderValue::from_bytes(text.as_bytes()).map_err(|_| unfit(parameter))?;
                self.headers.insert(header, value);
            }
            Location::Cookie => {
                for pair in body::parameter_pairs(parameter, value) {
                    if pair.value.contains(';') || pair.value.contains(char::is_control) {
                        return Err(unfit(parameter));
                    }
                    // Any other name is a key of an object, which the model has chosen.
                    let escape = if pair.name == *name {
                        Escape::None
                    } else {
                        Escape::Percent
                    };
                    self.cookies
                        .push(format!("{}={}", escape.text(&pair.name), pair.value));
                }
            }
        }
        Ok(())
    }
}

/// The `Cookie` header. A cookie of the app's replaces one of the model's that has its name.
fn with_own_cookies(mut cookies: Vec<String>, own_headers: &HeaderMap) -> String {
    fn name(cookie: &str) -> &str {
        cookie.split('=').next().unwrap_or_default().trim()
    }
    if let Some(own) = own_headers.get(COOKIE) {
        let own = String::from_utf8_lossy(own.as_bytes());
        let own_names: Vec<&str> = own.split(';').map(name).collect();
        cookies.retain(|cookie| !own_names.contains(&name(cookie)));
        cookies.push(own.into_owned());
    }
    cookies.join("; ")
}

fn set_header(headers: &mut HeaderMap, name: HeaderName, text: &str) -> Result<()> {
    let value = HeaderValue::try_from(text)
        .map_err(|_| Error::invalid(format!("the `{name}` header cannot hold this value")))?;
    headers.insert(name, value);
    Ok(())
}

fn set_body(outgoing: &mut Outgoing, parts: Vec<Upload>) -> Result<()> {
    match parts.as_slice() {
        [] => {
            // Some servers refuse these methods without a `Content-Length`.
            if [Method::POST, Method::PUT, Method::PATCH].contains(&outgoing.method) {
                outgoing.headers.insert(CONTENT_LENGTH, 0.into());
            }
        }
        [Upload::Bytes(bytes)] => outgoing.body = Some(bytes.clone()),
        _ => {
            let streamed = Streamed::new(parts)?;
            if let Some(length) = streamed.length() {
                outgoing.headers.insert(CONTENT_LENGTH, length.into());
            }
            outgoing.streamed = Some(Box::new(streamed));
        }
    }
    Ok(())
}

/// Where a fake's requests go if their document names no server that could be used.
const NOWHERE: &str = "https://fake.invalid";

fn server(call: &Call<'_>, plan: &Plan) -> Result<Url> {
    let account = &call.connection.account;
    if let Some(base) = &account.endpoint {
        return Ok(base.clone());
    }
    let parse = |server| account.url_policy.parse(server, "the document's server");
    let url = match &plan.server {
        Some(server) => parse(server),
        None => Err(Error::configuration(
            "the document names no usable server; set a base URL",
        )),
    };
    match url {
        Ok(url) => Ok(url),
        Err(_) if call.context.services().is_offline => parse(NOWHERE),
        Err(error) => Err(call.connection.blame(error)),
    }
}

/// Sets the header that the author has named, and says whether the request has a key there or where its document says.
fn idempotency_key(call: &Call<'_>, plan: &Plan, method: &Method, headers: &mut HeaderMap) -> bool {
    if let Some(name) = &call.connection.settings.idempotency_key
        && !method.is_safe()
        && let Ok(name) = HeaderName::try_from(name)
        && let Ok(key) = HeaderValue::try_from(call.context.key_of_page(call.page.unwrap_or(0)))
    {
        headers.entry(name).or_insert(key);
        return true;
    }
    plan.auto_filled
        .iter()
        .any(|(_, auto_filled)| *auto_filled == AutoFilled::IdempotencyKey)
}

fn unfit(parameter: &Parameter) -> Error {
    Error::invalid(format!(
        "`{}` holds a line break or another character that a header cannot carry",
        parameter.input
    ))
}

/// As a merge patch, a list of operations would replace the whole resource.
fn check_patch(media_type: &str, body: &Value) -> Result<()> {
    let wanted = if media_type.contains("merge-patch") && !body.is_object() {
        "an object"
    } else if media_type.contains("json-patch") && !body.is_array() {
        "a list of operations"
    } else {
        return Ok(());
    };
    Err(Error::invalid(format!(
        "with the `Content-Type` {media_type}, `body` has to be {wanted}"
    )))
}
