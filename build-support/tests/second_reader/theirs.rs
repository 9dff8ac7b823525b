//! The operations as `openapiv3` reads them, under the rules of the standard and of `docs/openapi.md`.

use std::collections::BTreeMap;

use openapiv3::{
    OpenAPI, ParameterSchemaOrContent, PathItem, PathStyle, QueryStyle, ReferenceOr, RequestBody,
    Server,
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolwire_spec::definition::{Location, Style};
use url::Url;

use crate::{Operation, Parameter};

const NO_INPUTS: [&str; 7] = [
    "accept",
    "content-type",
    "authorization",
    "host",
    "cookie",
    "content-length",
    "transfer-encoding",
];

/// By method and path, each reading of the operation that is right. There are several if it offers equally good bodies.
pub fn read(json: &Value) -> Option<BTreeMap<(String, String), Vec<Operation>>> {
    let api: OpenAPI = serde_json::from_value(json.clone()).ok()?;
    let mut found = BTreeMap::new();
    for (path, item) in api.paths.iter() {
        let item: PathItem = resolved(json, item)?;
        for (method, operation) in item.iter() {
            let servers = || {
                operation
                    .servers
                    .iter()
                    .chain(&item.servers)
                    .chain(&api.servers)
            };
            let declared = item
                .parameters
                .iter()
                .chain(&operation.parameters)
                .map(|each| resolved(json, each));
            let declared: Vec<openapiv3::Parameter> = declared.collect::<Option<_>>()?;
            let body = match &operation.request_body {
                Some(body) => resolved(json, body)?,
                None => RequestBody::default(),
            };
            let reading = |body| Operation {
                id: operation.operation_id.clone().unwrap_or_default(),
                deprecated: operation.deprecated,
                server: server(servers()),
                parameters: parameters(path, &declared),
                body,
            };
            found.insert(
                (method.to_uppercase(), path.clone()),
                bodies(&body).into_iter().map(reading).collect(),
            );
        }
    }
    Some(found)
}

fn resolved<T: Clone + DeserializeOwned>(json: &Value, written: &ReferenceOr<T>) -> Option<T> {
    let mut current = written.clone();
    for _ in 0..8 {
        let reference = match current {
            ReferenceOr::Item(item) => return Some(item),
            ReferenceOr::Reference { reference } => {
                reference.replace("%7B", "{").replace("%7D", "}")
            }
        };
        current =
            serde_json::from_value(json.pointer(reference.strip_prefix('#')?)?.clone()).ok()?;
    }
    None
}

/// The first server that is https or on loopback, or else the first that is plain http.
fn server<'a>(servers: impl Iterator<Item = &'a Server>) -> Option<String> {
    let with_defaults = |server: &Server| {
        let variables = server.variables.iter().flatten();
        let url = variables.fold(server.url.clone(), |url, (name, each)| {
            url.replace(&format!("{{{name}}}"), &each.default)
        });
        Url::parse(&url)
            .ok()
            .filter(|parsed| !url.contains('{') && ["http", "https"].contains(&parsed.scheme()))
    };
    let is_plain = |url: &Url| {
        url.scheme() == "http" && !matches!(url.host_str(), Some("localhost" | "127.0.0.1"))
    };
    servers
        .filter_map(with_defaults)
        .min_by_key(is_plain)
        .map(String::from)
}

fn parameters(
    path: &str,
    declared: &[openapiv3::Parameter],
) -> BTreeMap<(Location, String), Parameter> {
    let sent = path.split('#').next().unwrap();
    let placeholders: Vec<&str> = sent
        .split('{')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('}')?.0))
        .collect();
    let query = sent.split_once('?').map_or("", |(_, query)| query);
    let is_fixed = |name: &str| {
        query
            .split('&')
            .any(|pair| !pair.contains('{') && pair.split('=').next() == Some(name))
    };

    let mut found = BTreeMap::new();
    for name in &placeholders {
        let undeclared = Parameter {
            required: true,
            style: Style::Delimited(','),
            explode: false,
            allow_reserved: false,
        };
        found.insert((Location::Path, (*name).to_owned()), undeclared);
    }
    // The operation's own come last, and replace the path's.
    for written in declared {
        let (name, (location, parameter)) =
            (&written.parameter_data_ref().name, parameter(written));
        match location {
            Location::Path if !placeholders.contains(&name.as_str()) => continue,
            Location::Query if is_fixed(name) => continue,
            Location::Query if query.contains(&format!("{{{name}}}")) => {
                found.remove(&(Location::Path, name.clone()));
            }
            Location::Header if NO_INPUTS.contains(&name.to_lowercase().as_str()) => continue,
            Location::Header => found.retain(|(place, other), _| {
                *place != location || !other.eq_ignore_ascii_case(name)
            }),
            _ => {}
        }
        found.insert((location, name.clone()), parameter);
    }
    found
}

fn parameter(written: &openapiv3::Parameter) -> (Location, Parameter) {
    use openapiv3::Parameter::{Cookie, Header, Path, Query};

    let (location, style, explodes) = match written {
        Path {
            style: PathStyle::Simple,
            ..
        } => (Location::Path, Style::Delimited(','), false),
        Path {
            style: PathStyle::Label,
            ..
        } => (Location::Path, Style::Label, false),
        Path {
            style: PathStyle::Matrix,
            ..
        } => (Location::Path, Style::Matrix, false),
        Query {
            style: QueryStyle::Form,
            ..
        } => (Location::Query, Style::Delimited(','), true),
        Query {
            style: QueryStyle::SpaceDelimited,
            ..
        } => (Location::Query, Style::Delimited(' '), false),
        Query {
            style: QueryStyle::PipeDelimited,
            ..
        } => (Location::Query, Style::Delimited('|'), false),
        // The standard defines this style only as exploded.
        Query {
            style: QueryStyle::DeepObject,
            ..
        } => (Location::Query, Style::DeepObject, true),
        Header { .. } => (Location::Header, Style::Delimited(','), false),
        Cookie { .. } => (Location::Cookie, Style::Delimited(','), true),
    };
    let data = written.parameter_data_ref();
    let (style, explode, allow_reserved) = match &data.format {
        ParameterSchemaOrContent::Schema(_) => (
            style,
            data.explode.unwrap_or(explodes),
            matches!(
                written,
                Query {
                    allow_reserved: true,
                    ..
                }
            ),
        ),
        ParameterSchemaOrContent::Content(content)
            if content.keys().any(|name| name.contains("json")) =>
        {
            (Style::Json, true, false)
        }
        ParameterSchemaOrContent::Content(_) => (Style::Delimited(','), true, false),
    };
    (
        location,
        Parameter {
            required: data.required || location == Location::Path,
            style,
            explode,
            allow_reserved,
        },
    )
}

/// JSON if any is offered, else a form, else multipart, else anything. A range is sent as a type within it.
fn bodies(body: &RequestBody) -> Vec<Option<(String, bool)>> {
    let offered = body
        .content
        .keys()
        .map(|name| name.split([';', ',']).next().unwrap().trim().to_lowercase());
    let rank = |name: &String| match name.as_str() {
        "*/*" | "application/*" => 0,
        _ if name.ends_with("/json") || name.ends_with("+json") || name.contains("x-amz-json") => 0,
        "application/x-www-form-urlencoded" => 1,
        _ if name.starts_with("multipart/") => 2,
        _ => 3,
    };
    let Some(best) = offered.clone().map(|name| rank(&name)).min() else {
        return vec![None];
    };
    let sent = offered
        .filter(|name| rank(name) == best)
        .flat_map(|name| match name.as_str() {
            "text/*" => vec!["text/plain".to_owned()],
            _ if name.contains('*') => vec![
                "application/json".to_owned(),
                "application/octet-stream".to_owned(),
            ],
            _ => vec![name],
        });
    sent.map(|name| Some((name, body.required))).collect()
}
