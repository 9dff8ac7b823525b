//! Finds the inputs that may choose a page, or its size.

use serde_json::Value;

use crate::definition::{BODY, BodyKind, Location};
use crate::inputs::InputPath;
use crate::json::{Members, excerpt};
use crate::openapi::Reader;
use crate::openapi::lenient::Draft;
use crate::page_plan::words::{self, plain};
use crate::page_plan::{PageInput, Role, SizeInput};
use crate::schema::{choices, implied_types, target};

const MOST_INPUTS: usize = 300;
const MOST_PARTS: usize = 32;
const TIME_WORDS: &str =
    "time timestamp date datetime epoch unix seconds milliseconds iso utc day year";

/// An input that a page could be chosen by.
pub(super) struct Candidate {
    pub place: InputPath,
    pub name: String,
    /// Its schema in one plain view, if its name is about pages.
    schema: Value,
}

impl<'a> Reader<'a> {
    /// The query and header parameters, the body's members, and the members of those that hold paging inputs.
    pub(super) fn candidates(&self, draft: &Draft<'_, 'a>) -> Vec<Candidate> {
        let root = &draft.schema["properties"];
        let mut found = Vec::new();
        for parameter in draft.plan.parameters.iter().take(MOST_INPUTS) {
            if matches!(parameter.location, Location::Query | Location::Header) {
                let name = plain(own_name(&parameter.name));
                self.add_candidate(
                    vec![parameter.input.clone()],
                    name,
                    &root[&parameter.input],
                    &mut found,
                );
            }
        }
        if draft
            .plan
            .body
            .as_ref()
            .is_some_and(|body| body.kind == BodyKind::Json || body.kind.is_form())
        {
            for (name, schema) in self.first_members(&root[BODY]) {
                self.add_candidate(
                    vec![BODY.to_owned(), name.clone()],
                    plain(name),
                    schema,
                    &mut found,
                );
            }
        }
        found
    }

    /// The first members of an object and of what it extends. Many bodies may extend one large schema, so nothing is copied.
    fn first_members<'s>(&'s self, object: &'s Value) -> Vec<(&'s String, &'s Value)> {
        let mut members: Vec<(&String, &Value)> = Vec::new();
        let mut parts = vec![object];
        for _ in 0..MOST_PARTS {
            let Some(part) = parts.pop() else { break };
            for (name, schema) in part.entries("properties").take(MOST_INPUTS - members.len()) {
                if !members.iter().any(|(known, _)| *known == name) {
                    members.push((name, schema));
                }
            }
            parts.extend(part.list("allOf").iter().take(MOST_PARTS).rev());
            parts.extend(target(part).and_then(|name| self.inputs.definitions.get(name)));
        }
        members
    }

    fn add_candidate(
        &self,
        place: InputPath,
        name: String,
        schema: &Value,
        found: &mut Vec<Candidate>,
    ) {
        let may_be_an_object = !matches!(
            schema.text("type"),
            Some("string" | "integer" | "number" | "boolean" | "array")
        );
        if !may_be_an_object && !is_about_paging(&name) {
            found.push(Candidate {
                place,
                name,
                schema: Value::Null,
            });
            return;
        }
        let schema = self.flat(schema);
        let members: Vec<(&String, &Value)> =
            schema.entries("properties").take(MOST_INPUTS).collect();
        // In any other object, a `page` is as likely to be a filter.
        let is_holder = words::is_about_pages(&name)
            || words::is_among(&name, "options params range")
            || members
                .iter()
                .any(|(inner, _)| words::is_size(&plain(inner)));
        if members.is_empty() || !is_holder || found.len() > MOST_INPUTS {
            let schema = if is_about_paging(&name) {
                schema.into_owned()
            } else {
                Value::Null
            };
            found.push(Candidate {
                place,
                name,
                schema,
            });
            return;
        }
        for (inner, schema) in members {
            let own = if name == "page" {
                format!("page{}", plain(inner))
            } else {
                plain(inner)
            };
            let schema = if is_about_paging(&own) {
                self.flat(schema).into_owned()
            } else {
                Value::Null
            };
            let place = [&place[..], std::slice::from_ref(inner)].concat();
            found.push(Candidate {
                place,
                name: own,
                schema,
            });
        }
    }
}

fn is_about_paging(name: &str) -> bool {
    words::role(name).is_some() || words::is_size(name)
}

/// The name without that of an options object before it, as in `queryOptions.page` and `criteria[page]`.
fn own_name(name: &str) -> &str {
    match name.split_once(['.', '[']) {
        Some((holder, own)) if holder != "page" && !holder.starts_with("filter") && own != "]" => {
            own
        }
        _ => name,
    }
}

impl Candidate {
    pub fn with_role(&self, role: Role) -> PageInput {
        let first = self
            .whole_number("default")
            .or(self.whole_number("minimum"));
        let description = self.description();
        let is_from_one = ["1-based", "one-based", "1-indexed"]
            .iter()
            .any(|words| description.contains(words));
        PageInput {
            place: self.place.clone(),
            name: self.name.clone(),
            role,
            first: first
                .filter(|first| (0..=1).contains(first))
                .or(is_from_one.then_some(1)),
        }
    }

    pub fn as_size(&self) -> Option<SizeInput> {
        let is_size = words::is_size(&self.name) && implied_types(&self.schema) != ["boolean"];
        is_size.then(|| SizeInput {
            place: self.place.clone(),
            default: self.whole_number("default"),
        })
    }

    /// `is_counted` says that the operation has a page size or a total, without which `start` is rarely an offset.
    pub fn role(&self, is_counted: bool) -> Option<Role> {
        let role = words::role(&self.name)?;
        let types = implied_types(&self.schema);
        if types == ["boolean"] || choices(&self.schema).is_some() {
            return None;
        }
        if !words::is_ambiguous(&self.name) {
            return Some(role);
        }
        let description = self.description();
        let said: Vec<&str> = description
            .split(|c: char| !c.is_ascii_alphanumeric())
            .collect();
        let says = |table: &str| table.split(' ').any(|word| said.contains(&word));
        let has_time_format = self
            .schema
            .text("format")
            .is_some_and(|format| format.starts_with("date"));
        let is_time = has_time_format || (says(TIME_WORDS) && !says("cursor id"));
        let is_number = types.contains(&"integer") || types.contains(&"number");
        let is_about_pages = says("offset pagination paging skip");
        Some(match role {
            _ if is_time => Role::Bound,
            _ if says("cursor token") && !says("id") && role != Role::BeforeId => Role::Cursor,
            // The id of the first item of a page can come only from the server.
            Role::Offset if !is_number && says("id key") && is_about_pages => Role::Cursor,
            Role::Offset if is_about_pages && (is_number || says("offset skip")) => role,
            Role::Offset | Role::Page if is_counted && is_number => role,
            Role::Offset | Role::Page
                if is_counted && !types.contains(&"string") && says("index page") =>
            {
                role
            }
            Role::AfterId | Role::BeforeId
                if says("id") || (is_counted && self.name != "since") =>
            {
                role
            }
            Role::Cursor if !is_number => role,
            _ => Role::Bound,
        })
    }

    fn description(&self) -> String {
        excerpt(self.schema.text("description").unwrap_or_default(), 300).to_lowercase()
    }

    fn whole_number(&self, keyword: &str) -> Option<i64> {
        let value = self.schema.get(keyword)?;
        value.as_i64().or_else(|| value.as_str()?.parse().ok())
    }
}
