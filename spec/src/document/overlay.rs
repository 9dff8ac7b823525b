//! OpenAPI Overlay 1.0 and 1.1: corrections that are kept apart from the document that they correct.

use jsonpath_rfc9535::{Element, JsonPath};
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;

use super::aliases::Aliases;
use super::{Limits, Refusal, parse};
use crate::budget::{Budget, weight};
use crate::json::{Members, excerpt};

/// A JSONPath is parsed by recursion.
const MOST_BRACKETS: usize = 32;
const LONGEST_PATH: usize = 4_000;

/// An overlay that has been parsed.
pub struct Overlay {
    name: String,
    actions: Vec<Action>,
    limits: Limits,
}

struct Action {
    target: Query,
    change: Change,
    /// The line and column of its target.
    place: Option<(usize, usize)>,
}

struct Query {
    text: String,
    path: JsonPath,
}

enum Change {
    Update(Value),
    Copy(Query),
    Remove,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Key(String),
    Index(usize),
}

impl Overlay {
    /// `name` is how messages call the file.
    pub fn parse(name: &str, bytes: &[u8], limits: Limits) -> Result<Self, Refusal> {
        let refuse = |place, message: String| Refusal {
            file: name.to_owned(),
            place,
            message,
        };
        if bytes.len() > limits.bytes {
            return Err(refuse(
                None,
                format!(
                    "the overlay is past the size limit of {} bytes",
                    limits.bytes
                ),
            ));
        }
        let root = parse::parse(name, bytes, limits.nesting, &mut Aliases::default())?;
        let version = root
            .get("overlay")
            .map(|version| version.to_string().replace('"', ""));
        match version
            .as_deref()
            .map(|version| version.split('.').take(2).collect::<Vec<_>>())
            .as_deref()
        {
            Some(["1"] | ["1", "0" | "1"]) => {}
            Some(_) => {
                return Err(refuse(
                    None,
                    "this version is not supported: use Overlay 1.0 or 1.1".to_owned(),
                ));
            }
            None => {
                return Err(refuse(
                    None,
                    "this is not an overlay: it has no `overlay: 1.1.0` at the top".to_owned(),
                ));
            }
        }
        if root.list("actions").is_empty() {
            return Err(refuse(
                None,
                "the overlay has no list of `actions`".to_owned(),
            ));
        }
        let places = places(bytes).into_iter().chain(std::iter::repeat(None));
        let action = |(at, (raw, place))| {
            Action::read(raw, place)
                .map_err(|fault| refuse(place, format!("action {}: {fault}", at + 1_usize)))
        };
        let actions = root
            .list("actions")
            .iter()
            .zip(places)
            .enumerate()
            .map(action)
            .collect::<Result<_, _>>()?;
        Ok(Self {
            name: name.to_owned(),
            actions,
            limits,
        })
    }

    /// Applies the actions in order. One that matches nothing is refused, so that no correction lapses in silence.
    pub fn apply(&self, document: &mut Value) -> Result<(), Refusal> {
        let room = Budget::fixed(self.limits.bytes.saturating_mul(2));
        for action in &self.actions {
            let refuse = |message| Refusal {
                file: self.name.clone(),
                place: action.place,
                message,
            };
            action
                .apply(document, &room, self.limits.nesting)
                .map_err(refuse)?;
        }
        document.sort_all_objects();
        Ok(())
    }
}

/// Where each action's target is written. YAML's reader reads JSON too.
fn places(bytes: &[u8]) -> Vec<Option<(usize, usize)>> {
    #[derive(Deserialize)]
    struct File {
        actions: Vec<Placed>,
    }
    #[derive(Deserialize)]
    struct Placed {
        target: Option<Spanned<String>>,
    }
    let file = serde_saphyr::from_str::<File>(&encoding_rs::UTF_8.decode(bytes).0);
    let place = |action: Placed| {
        action.target.map(|it| {
            (
                it.referenced.line() as usize,
                it.referenced.column() as usize,
            )
        })
    };
    file.map(|file| file.actions.into_iter().map(place).collect())
        .unwrap_or_default()
}

impl Action {
    fn read(raw: &Value, place: Option<(usize, usize)>) -> Result<Self, String> {
        let target = Query::parse(
            raw.text("target")
                .ok_or("it needs a `target`, which is a JSONPath")?,
        )?;
        let change = match (raw.flag("remove"), raw.get("update"), raw.text("copy")) {
            (Some(true), ..) => Change::Remove,
            (_, Some(update), None) => Change::Update(update.clone()),
            (_, None, Some(source)) => Change::Copy(Query::parse(source)?),
            _ => {
                return Err(
                    "it needs exactly one of `update`, `copy` and `remove: true`".to_owned(),
                );
            }
        };
        Ok(Self {
            target,
            change,
            place,
        })
    }

    fn apply(&self, document: &mut Value, room: &Budget, nesting: usize) -> Result<(), String> {
        let mut places = self.target.places(document)?;
        let update = match &self.change {
            Change::Update(update) => update.clone(),
            Change::Copy(source) => match &source.places(document)?[..] {
                [only] => at(document, only)
                    .map(|value| value.clone())
                    .unwrap_or_default(),
                several => {
                    return Err(format!(
                        "`copy` has to match one place, and matches {}",
                        several.len()
                    ));
                }
            },
            Change::Remove => {
                // From the end, so that no removal moves what is still to be removed.
                places.reverse();
                return places.iter().try_for_each(|place| remove(document, place));
            }
        };
        let (size, levels) = (weight(&update), depth(&update));
        for place in places.iter().rev() {
            if !room.spend(size) || place.len() + levels >= nesting {
                return Err("this makes the document too large, or nest too deep".to_owned());
            }
            match (at(document, place), &update) {
                (Some(Value::Array(items)), one) if !one.is_array() => items.push(one.clone()),
                (Some(target), _) => merge(target, &update)?,
                (None, _) => {}
            }
        }
        Ok(())
    }
}

impl Query {
    fn parse(text: &str) -> Result<Self, String> {
        let open = |open: &mut usize, c| {
            *open = if matches!(c, '(' | '[') {
                *open + 1
            } else {
                open.saturating_sub(matches!(c, ')' | ']').into())
            };
            Some(*open)
        };
        if text.len() > LONGEST_PATH || text.chars().scan(0, open).any(|open| open > MOST_BRACKETS)
        {
            return Err("its JSONPath is too long, or nests too deep".to_owned());
        }
        let path = JsonPath::parse(text).map_err(|error| {
            format!(
                "`{}` is no JSONPath of RFC 9535 ({error}); write a name with `/` or `-` as `['name']`",
                excerpt(text, 200)
            )
        })?;
        Ok(Self {
            text: excerpt(text, 200),
            path,
        })
    }

    /// The places that it matches, in order and each once.
    fn places(&self, document: &Value) -> Result<Vec<Vec<Step>>, String> {
        let step = |element: &Element| match element {
            Element::Name(name) => Step::Key(name.to_string()),
            Element::Index(index) => Step::Index(*index),
        };
        let found = self.path.query(document);
        let mut places: Vec<Vec<Step>> = found
            .paths()
            .map(|path| path.elements().iter().map(step).collect())
            .collect();
        places.sort();
        places.dedup();
        match places.is_empty() {
            true => Err(format!(
                "`{}` matches nothing; if the document has changed, correct or delete this action",
                self.text
            )),
            false => Ok(places),
        }
    }
}

fn at<'a>(document: &'a mut Value, place: &[Step]) -> Option<&'a mut Value> {
    place.iter().try_fold(document, |value, step| match step {
        Step::Key(key) => value.get_mut(key),
        Step::Index(index) => value.get_mut(index),
    })
}

fn remove(document: &mut Value, place: &[Step]) -> Result<(), String> {
    let (last, holder) = place
        .split_last()
        .ok_or("the whole document cannot be removed")?;
    match (at(document, holder), last) {
        (Some(Value::Object(members)), Step::Key(key)) => drop(members.remove(key)),
        (Some(Value::Array(items)), Step::Index(index)) if *index < items.len() => {
            drop(items.remove(*index))
        }
        _ => {}
    }
    Ok(())
}

/// Objects are merged, lists are joined, and a plain value is replaced.
fn merge(target: &mut Value, update: &Value) -> Result<(), String> {
    match (target, update) {
        (Value::Object(members), Value::Object(updates)) => {
            for (key, update) in updates {
                match members.get_mut(key).filter(|member| {
                    member.is_object() == update.is_object()
                        && member.is_array() == update.is_array()
                }) {
                    Some(member) => merge(member, update)?,
                    // This is how `type: string` becomes `type: [string, "null"]`.
                    None => drop(members.insert(key.clone(), update.clone())),
                }
            }
        }
        (Value::Array(items), Value::Array(further)) => items.extend(further.iter().cloned()),
        (Value::Object(_), _) => {
            return Err("the target is an object, so the update has to be one".to_owned());
        }
        (target, _) => *target = update.clone(),
    }
    Ok(())
}

fn depth(value: &Value) -> usize {
    let inner = value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(|it| it.values()));
    inner.map(|inner| 1 + depth(inner)).max().unwrap_or(0)
}
