//! Path, query, header and cookie parameters.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use super::lenient::Placeholder;
use super::{Input, Operation, Reader};
use crate::budget::{OBJECT, text_weight};
use crate::definition::{
    BODY, Encoding, Field, Location, Parameter, Piece, Style, essence, is_json, pieces,
    split_path_key,
};
use crate::json::Members;

/// Headers that belong to the request itself or to the credential.
const RESERVED_HEADERS: [&str; 7] = [
    "accept",
    "authorization",
    "content-length",
    "content-type",
    "cookie",
    "host",
    "transfer-encoding",
];

/// A parameter as the document has it.
pub(super) struct Declared<'a> {
    pub name: &'a str,
    pub place: &'a str,
    pub raw: &'a Value,
}

impl<'a> Reader<'a> {
    /// The path's parameters and the operation's, which replace those of the same name and place.
    pub(super) fn declared_parameters(&self, operation: &Operation<'a>) -> Vec<Declared<'a>> {
        let [beside, referred] = operation.items;
        let mut levels = vec![beside, operation.raw];
        if !std::ptr::eq(referred, beside) {
            levels.insert(0, referred);
        }
        let mut declared = Vec::new();
        let mut positions = HashMap::new();
        for written in levels
            .into_iter()
            .flat_map(|level| self.list(level, "parameters"))
        {
            let raw = match self.scope.follow(written) {
                Ok(raw) => raw,
                Err(reason) => {
                    self.flaws.drop_parameter(written, &reason);
                    continue;
                }
            };
            let (name, place) = match (raw.text("name"), raw.text("in")) {
                (_, Some(place @ "body")) => (BODY, place),
                (Some(name), Some(place)) if !name.is_empty() => (name, place),
                _ => {
                    self.flaws
                        .drop_parameter(raw, "it needs a `name` and an `in`");
                    continue;
                }
            };
            if !self
                .scope
                .budgets
                .work
                .spend(OBJECT + 2 * text_weight(name) + text_weight(place))
            {
                break;
            }
            let key: Cow<str> = if place == "header" {
                name.to_ascii_lowercase().into()
            } else {
                name.into()
            };
            let position = *positions.entry((place, key)).or_insert(declared.len());
            match declared.get_mut(position) {
                Some(known) => *known = Declared { name, place, raw },
                None => declared.push(Declared { name, place, raw }),
            }
        }
        declared
    }

    /// The parameters that are inputs, each under a name of its own.
    pub(super) fn parameters(
        &mut self,
        path_key: &str,
        declared: &[Declared<'a>],
        has_body: bool,
    ) -> (Vec<Parameter>, Vec<(String, Input)>) {
        let (path, query) = split_path_key(path_key);
        let in_query: HashSet<&str> = declared
            .iter()
            .filter(|each| each.place == "query")
            .map(|each| each.name)
            .collect();
        let mut placeholders = placeholders_of(path);
        placeholders.extend(
            placeholders_of(query)
                .into_iter()
                .filter(|name| !in_query.contains(name)),
        );
        let mut unfilled: HashSet<&str> = placeholders.iter().copied().collect();
        self.scope.budgets.work.spend(OBJECT * unfilled.len());
        // A placeholder such as `{+name}` is joined with its parameter later, in `lenient`.
        let with_operator: HashSet<&str> = placeholders
            .iter()
            .filter_map(|text| Some(Placeholder::read(text)?.name))
            .collect();
        let fixed_pairs = query.split('&').filter(|pair| !pair.contains('{'));
        let fixed: HashSet<&str> = fixed_pairs
            .filter_map(|pair| pair.split('=').next())
            .collect();

        let mut found: Vec<(Parameter, Input)> = Vec::new();
        for Declared { name, place, raw } in declared {
            let location = match *place {
                "path" if unfilled.remove(name) => Location::Path,
                "path" if with_operator.contains(name) => continue,
                "query" if !fixed.contains(name) => Location::Query,
                "querystring" => Location::QueryString,
                "header" if RESERVED_HEADERS.contains(&name.to_ascii_lowercase().as_str()) => {
                    continue;
                }
                "header" if is_token(name) => Location::Header,
                "cookie" if is_token(name) => Location::Cookie,
                "query" | "body" | "formData" => continue,
                _ => {
                    self.flaws.drop_parameter(
                        raw,
                        &format!("a request has no place for `{name}` in `{place}`"),
                    );
                    continue;
                }
            };
            found.push(self.parameter(name, location, raw));
        }
        for name in placeholders {
            if unfilled.remove(name) {
                let parameter =
                    Parameter::new(name, Location::Path, styled(&Value::Null, Location::Path));
                found.push((
                    parameter,
                    Input {
                        schema: json!({ "type": "string" }),
                        required: true,
                    },
                ));
            }
        }
        name_inputs(&mut found, has_body);
        let mut parameters = Vec::new();
        let mut inputs = Vec::new();
        for (parameter, input) in found {
            inputs.push((parameter.input.clone(), input));
            parameters.push(parameter);
        }
        (parameters, inputs)
    }

    fn parameter(&mut self, name: &str, location: Location, raw: &'a Value) -> (Parameter, Input) {
        let (schema, encoding) = self.value_of(raw, name, location);
        let mut parameter = Parameter::new(name, location, encoding);
        if location == Location::QueryString
            && let Some((_, media)) = self.entries(raw, "content").next()
        {
            parameter.fields = self.encodings(self.scope.follow(media).unwrap_or(media));
        }
        let required = location == Location::Path || raw.flag("required") == Some(true);
        (
            parameter,
            Input {
                schema: self.described(schema, raw),
                required,
            },
        )
    }

    /// A parameter's schema, and how its value is written.
    pub(super) fn value_of(
        &mut self,
        raw: &'a Value,
        name: &str,
        location: Location,
    ) -> (Value, Encoding) {
        if let Some((media_type, media)) = self.entries(raw, "content").next() {
            let media = self.scope.follow(media).unwrap_or(media);
            let schema = self.input_schema(media.get("schema"), name);
            let style = if is_json(&essence(media_type)) {
                Style::Json
            } else {
                Style::Delimited(',')
            };
            return (
                schema,
                Encoding {
                    style,
                    explode: true,
                    allow_reserved: false,
                    inner: None,
                },
            );
        }
        // Swagger writes the schema's keywords on the parameter itself.
        let written = match raw.get("schema") {
            None if raw.get("type").is_some() => Some(raw),
            written => written,
        };
        let schema = self.input_schema(written, name);
        (
            schema,
            if self.swagger {
                collected(raw)
            } else {
                styled(raw, location)
            },
        )
    }

    /// A media type's `encoding`, by field.
    pub(super) fn encodings(&self, media: &'a Value) -> BTreeMap<String, Field> {
        let mut fields = BTreeMap::new();
        for (name, written) in self.entries(media, "encoding") {
            let content_type = written.text("contentType");
            self.scope
                .budgets
                .work
                .spend(OBJECT / 4 + content_type.map_or(0, text_weight));
            let mut field = Field {
                content_type: content_type.map(str::to_owned),
                ..Field::default()
            };
            if ["style", "explode", "allowReserved"]
                .iter()
                .any(|key| written.get(key).is_some())
            {
                field.encoding = Some(styled(written, Location::Query));
            }
            fields.insert(name.clone(), field);
        }
        fields
    }
}

/// The path with `{name}` for each segment `:name`, if a path parameter has that name.
pub(super) fn with_braces(path: &str, declared: &[Declared]) -> String {
    let in_path: HashSet<&str> = declared
        .iter()
        .filter(|each| each.place == "path")
        .map(|each| each.name)
        .collect();
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment.strip_prefix(':') {
            Some(name) if in_path.contains(name) => segments.push(format!("{{{name}}}")),
            _ => segments.push(segment.to_owned()),
        }
    }
    segments.join("/")
}

fn placeholders_of(template: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for piece in pieces(template) {
        if let Piece::Placeholder(name) = piece {
            names.push(name);
        }
    }
    names
}

fn is_token(name: &str) -> bool {
    name.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}

/// OpenAPI's `style`, `explode` and `allowReserved`, with their defaults.
pub(super) fn styled(raw: &Value, location: Location) -> Encoding {
    let in_pairs = !matches!(location, Location::Path | Location::Header);
    let (style, explodes) = match raw.text("style") {
        Some("label") if location == Location::Path => (Style::Label, false),
        Some("matrix") if location == Location::Path => (Style::Matrix, false),
        Some("spaceDelimited") => (Style::Delimited(' '), false),
        Some("pipeDelimited") => (Style::Delimited('|'), false),
        Some("deepObject") if in_pairs => (Style::DeepObject, true),
        Some("cookie") if location == Location::Cookie => (Style::Cookie, true),
        Some("simple") => (Style::Delimited(','), false),
        _ => (Style::Delimited(','), in_pairs),
    };
    let allow_reserved = location == Location::Query && raw.flag("allowReserved") == Some(true);
    Encoding {
        style,
        explode: raw.flag("explode").unwrap_or(explodes),
        allow_reserved,
        inner: None,
    }
}

/// Swagger's `collectionFormat`.
fn collected(raw: &Value) -> Encoding {
    let delimiter = |raw: &Value| match raw.text("collectionFormat") {
        Some("ssv") => Some(' '),
        Some("tsv") => Some('\t'),
        Some("pipes") => Some('|'),
        _ => None,
    };
    Encoding {
        style: Style::Delimited(delimiter(raw).unwrap_or(',')),
        explode: raw.text("collectionFormat") == Some("multi"),
        allow_reserved: false,
        inner: delimiter(&raw["items"]),
    }
}

/// On a clash the body keeps the plain name, then the earliest location. The others get their location as a suffix.
fn name_inputs(found: &mut [(Parameter, Input)], has_body: bool) {
    let mut order: Vec<usize> = (0..found.len()).collect();
    order.sort_by_key(|&index| found[index].0.location);
    let mut taken = HashSet::new();
    if has_body {
        taken.insert(BODY.to_owned());
    }
    let mut clashing = Vec::new();
    for index in order {
        let (parameter, _) = &found[index];
        if !taken.insert(parameter.input.clone()) {
            clashing.push(index);
        }
    }
    for index in clashing {
        let (parameter, _) = &mut found[index];
        let suffix = match parameter.location {
            Location::Path => "_path",
            Location::Query => "_query",
            Location::QueryString => "_querystring",
            Location::Header => "_header",
            Location::Cookie => "_cookie",
        };
        parameter.input += suffix;
        while !taken.insert(parameter.input.clone()) {
            parameter.input += suffix;
        }
    }
}
