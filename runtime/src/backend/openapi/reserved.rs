//! Keeps the model from putting a name on the wire that the app has put there: a server might take the model's value.

use serde_json::Value;
use toolwire_spec::definition::{BODY, Body, BodyKind, Location, Placement, Plan};
use toolwire_spec::inputs;
use toolwire_spec::json::excerpt;

use super::body;
use crate::base::fold_case;
use crate::{Error, Result};

/// A name on the wire.
struct Name {
    text: String,
    /// A form's field counts as the query's, since many servers merge the two.
    location: Location,
    /// The parameter or form field that it comes from. Empty for the token and for what is written into the URL.
    holder: String,
    is_form: bool,
}

/// The names that the app has put on the wire.
pub(super) struct Reserved {
    /// Those of the provided arguments and the token.
    filled: Vec<Name>,
    /// Those in the query that the URL has already.
    written: Vec<String>,
}

impl Reserved {
    /// `provided` holds the places in `input` that the app filled, and `query` the query that the URL has already.
    pub fn of(
        plan: &Plan,
        input: &Value,
        provided: &[&[String]],
        query: &[String],
        token: Option<&Placement>,
    ) -> Self {
        let mut written = Vec::new();
        for pairs in query {
            for (name, _) in url::form_urlencoded::parse(pairs.as_bytes()) {
                written.push(name.into_owned());
            }
        }
        let own = only(input, provided);
        let body = plan.body_for(&input[BODY]);
        let mut filled = names(plan, body, &own);
        if body.is_some_and(|body| body.kind == BodyKind::Json)
            && let Some(members) = own[BODY].as_object()
        {
            // Some servers merge the query with a JSON body too, so these count as names of another place.
            for name in members.keys() {
                filled.push(Name::without_holder(name, Location::Path));
            }
        }
        if let Some(Placement::Key(location, name)) = token {
            filled.push(Name::without_holder(name, *location));
        }
        Self { filled, written }
    }

    /// Whether a server could take a name in the query for one of these.
    pub fn holds(&self, name: &str) -> bool {
        self.is_written(name) || self.filled.iter().any(|own| overlap(&own.text, name))
    }

    fn is_written(&self, name: &str) -> bool {
        self.written.iter().any(|own| overlap(own, name))
    }

    /// Fails if the rest of the input repeats one of them.
    pub fn check(&self, plan: &Plan, input: &Value, provided: &[&[String]]) -> Result<()> {
        let body = plan.body_for(&input[BODY]);
        for name in names(plan, body, &without(input, provided)) {
            let repeats_written = !name.is_form && name.is_spread() && self.is_written(&name.text);
            if repeats_written || self.filled.iter().any(|own| name.repeats(own)) {
                let name = excerpt(&name.text, 80);
                return Err(Error::invalid(format!(
                    "`{name}` cannot be set, as the app sets it; leave it out"
                )));
            }
        }
        Ok(())
    }
}

impl Name {
    fn without_holder(text: &str, location: Location) -> Self {
        Self {
            text: text.to_owned(),
            location,
            holder: String::new(),
            is_form: false,
        }
    }

    /// Whether the name is a key of an object, and so may be one that the document never gave this place.
    fn is_spread(&self) -> bool {
        match self.text.strip_prefix(&self.holder) {
            Some(rest) => !rest.is_empty() && !rest.starts_with('['),
            None => true,
        }
    }

    fn repeats(&self, own: &Name) -> bool {
        // An object that is written as one value holds the app's members beside the model's.
        let has_same_holder = self.holder == own.holder && self.is_form == own.is_form;
        if has_same_holder && self.text == self.holder && own.text == own.holder {
            return false;
        }
        (self.location == own.location || self.is_spread()) && overlap(&self.text, &own.text)
    }
}

/// `customer[id]` repeats `customer`, and so does `Customer` for a server that ignores case.
fn overlap(left: &str, right: &str) -> bool {
    let within = |inner: &str, outer: &str| {
        inner
            .strip_prefix(outer)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('[') || outer.ends_with(']'))
    };
    let left = fold_case(left.trim_start());
    let right = fold_case(right.trim_start());
    within(&left, &right) || within(&right, &left)
}

/// The names that the input puts on the wire, outside a JSON body.
fn names(plan: &Plan, body: Option<&Body>, input: &Value) -> Vec<Name> {
    let mut names = Vec::new();
    for parameter in &plan.parameters {
        let value = &input[&parameter.input];
        if value.is_null() {
            continue;
        }
        let location = match parameter.location {
            Location::QueryString => Location::Query,
            other => other,
        };
        let name = |text| Name {
            text,
            location,
            holder: parameter.name.clone(),
            is_form: false,
        };
        if matches!(location, Location::Path | Location::Header) {
            names.push(name(parameter.name.clone()));
        } else {
            for pair in body::parameter_pairs(parameter, value) {
                names.push(name(pair.name));
            }
        }
    }
    if let Some(body) = body
        && body.kind.is_form()
        && let Some(fields) = input[BODY].as_object()
    {
        for (holder, value) in fields {
            let name = |text| Name {
                text,
                location: Location::Query,
                holder: holder.clone(),
                is_form: true,
            };
            match body.fields.get(holder) {
                Some(field) if field.encoding.is_some() && !field.file => {
                    for pair in body::form_pairs(holder, value, Some(field)) {
                        names.push(name(pair.name));
                    }
                }
                _ => names.push(name(holder.clone())),
            }
        }
    }
    names
}

/// The values at `paths`, each in its place.
fn only(input: &Value, paths: &[&[String]]) -> Value {
    let mut picked = Value::Null;
    for path in paths {
        if let Some(place) = make_place(&mut picked, path) {
            *place = inputs::get(input, path).clone();
        }
    }
    picked
}

/// The place at `path`, with the objects that lead to it. `None` if another kind of value is in the way.
fn make_place<'a>(mut value: &'a mut Value, path: &[String]) -> Option<&'a mut Value> {
    for key in path {
        if !value.is_null() && !value.is_object() {
            return None;
        }
        value = &mut value[key];
    }
    Some(value)
}

fn without(input: &Value, paths: &[&[String]]) -> Value {
    let mut rest = input.clone();
    for path in paths {
        inputs::take(&mut rest, path);
    }
    rest
}
