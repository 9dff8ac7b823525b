//! Keeps the model from putting a name on the wire that the app has put there: a server might take the model's value.

use std::borrow::Cow;

use serde_json::Value;
use toolwire_spec::definition::{BODY, Body, BodyKind, Location, Placement, Plan};
use toolwire_spec::json::excerpt;

use super::{body, request};
use crate::base::fold_case;
use crate::{Error, Result};

/// A name on the wire.
struct Name<'a> {
    text: String,
    /// A form's field counts as the query's, since many servers merge the two.
    location: Location,
    /// The parameter or form field that it comes from. Empty for the token and for what is written into the URL.
    holder: Cow<'a, str>,
    is_form: bool,
}

/// The names that the app has put on the wire.
pub(super) struct Reserved<'a> {
    /// Those of the provided arguments and the token.
    filled: Vec<Name<'a>>,
    /// Those in the query that the URL has already.
    written: Vec<Name<'a>>,
}

impl<'a> Reserved<'a> {
    /// `provided` holds the places in `input` that the app filled, and `written` the query that the URL has already.
    pub fn of(
        plan: &'a Plan,
        input: &Value,
        provided: &[&[String]],
        written: &[String],
        token: Option<&Placement>,
    ) -> Self {
        let fixed = |text: String, location| Name {
            text,
            location,
            holder: "".into(),
            is_form: false,
        };
        let written = written
            .iter()
            .flat_map(|pairs| url::form_urlencoded::parse(pairs.as_bytes()));
        let written = written
            .map(|(name, _)| fixed(name.into_owned(), Location::Query))
            .collect();
        let mut filled = Vec::new();
        if !provided.is_empty() {
            let (own, body) = (only(input, provided), plan.body_for(&input[BODY]));
            filled = names(plan, body, &own);
            if body.is_some_and(|body| body.kind == BodyKind::Json) {
                // Some servers merge the query with a JSON body too, so these count as names of another place.
                let members = own[BODY].as_object().into_iter().flatten();
                filled.extend(members.map(|(name, _)| fixed(name.clone(), Location::Path)));
            }
        }
        if let Some(Placement::Key(location, name)) = token {
            filled.push(fixed(name.clone(), *location));
        }
        Self { filled, written }
    }

    /// Whether a server could take a name in the query for one of these.
    pub fn holds(&self, name: &str) -> bool {
        self.filled
            .iter()
            .chain(&self.written)
            .any(|own| overlap(&own.text, name))
    }

    /// Fails if the rest of the input repeats one of them.
    pub fn check(&self, plan: &Plan, input: &Value, provided: &[&[String]]) -> Result<()> {
        if self.filled.is_empty() && self.written.is_empty() {
            return Ok(());
        }
        let repeats = |name: &Name| {
            let is_written = !name.is_form
                && name.is_spread()
                && self
                    .written
                    .iter()
                    .any(|own| overlap(&own.text, &name.text));
            is_written || self.filled.iter().any(|own| name.repeats(own))
        };
        match names(plan, plan.body_for(&input[BODY]), &without(input, provided))
            .into_iter()
            .find(repeats)
        {
            Some(Name { text, .. }) => Err(Error::invalid(format!(
                "`{}` cannot be set, as the app sets it; leave it out",
                excerpt(&text, 80)
            ))),
            None => Ok(()),
        }
    }
}

impl Name<'_> {
    /// Whether the name is a key of an object, and so may be one that the document never gave this place.
    fn is_spread(&self) -> bool {
        self.text
            .strip_prefix(&*self.holder)
            .is_none_or(|rest| !rest.is_empty() && !rest.starts_with('['))
    }

    fn repeats(&self, own: &Name<'_>) -> bool {
        // An object that is written as one value holds the app's members beside the model's.
        let is_one_value = (&self.holder, self.is_form) == (&own.holder, own.is_form)
            && self.text == self.holder
            && own.text == own.holder;
        (self.location == own.location || self.is_spread())
            && !is_one_value
            && overlap(&self.text, &own.text)
    }
}

/// `customer[id]` repeats `customer`, and so does `Customer` for a server that ignores case.
fn overlap(left: &str, right: &str) -> bool {
    let within = |inner: &str, outer: &str| {
        inner
            .strip_prefix(outer)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('[') || outer.ends_with(']'))
    };
    let (left, right) = (fold_case(left.trim_start()), fold_case(right.trim_start()));
    within(&left, &right) || within(&right, &left)
}

fn names<'a>(plan: &'a Plan, body: Option<&Body>, input: &Value) -> Vec<Name<'a>> {
    let mut names = Vec::new();
    for parameter in &plan.parameters {
        let Some(value) = input.get(&parameter.input).filter(|value| !value.is_null()) else {
            continue;
        };
        let location = if parameter.location == Location::QueryString {
            Location::Query
        } else {
            parameter.location
        };
        let name = |text| Name {
            text,
            location,
            holder: parameter.name.as_str().into(),
            is_form: false,
        };
        match location {
            Location::Path | Location::Header => names.push(name(parameter.name.clone())),
            _ => names.extend(
                request::pairs(parameter, value)
                    .into_iter()
                    .map(|pair| name(pair.name)),
            ),
        }
    }
    let Some(body) = body else { return names };
    for (holder, value) in input[BODY].as_object().into_iter().flatten() {
        let name = |text| Name {
            text,
            location: Location::Query,
            holder: holder.clone().into(),
            is_form: true,
        };
        match (body.kind, body.fields.get(holder)) {
            (BodyKind::Json | BodyKind::Raw | BodyKind::Lines, _) => {}
            (_, field @ Some(known)) if known.encoding.is_some() && !known.file => names.extend(
                body::form_pairs(holder, value, field)
                    .into_iter()
                    .map(|pair| name(pair.name)),
            ),
            _ => names.push(name(holder.clone())),
        }
    }
    names
}

/// The values at `paths`, each in its place.
fn only(input: &Value, paths: &[&[String]]) -> Value {
    let mut kept = Value::Null;
    for path in paths {
        let value = path.iter().fold(input, |value, step| &value[step]).clone();
        let place = path.iter().try_fold(&mut kept, |kept, step| {
            (kept.is_null() || kept.is_object()).then(|| &mut kept[step])
        });
        place.into_iter().for_each(|place| *place = value.clone());
    }
    kept
}

fn without(input: &Value, paths: &[&[String]]) -> Value {
    let mut rest = input.clone();
    paths
        .iter()
        .for_each(|path| drop(toolwire_spec::inputs::take(&mut rest, path)));
    rest
}
