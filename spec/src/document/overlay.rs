//! OpenAPI Overlay 1.0 and 1.1: corrections that are kept apart from the document that they correct.

use jsonpath_rfc9535::{Element, JsonPath};
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;

use super::aliases::Aliases;
use super::values::Repeats;
use super::{Limits, Refusal, parse};
use crate::budget::{Budget, weight};
use crate::extensions::is_meant_for_toolwire;
use crate::json::{Members, excerpt};
use crate::names::suggestion;

/// A JSONPath is parsed by recursion.
const MOST_BRACKETS: usize = 32;
const LONGEST_PATH: usize = 4_000;

const ACTION_KEYS: [&str; 5] = ["target", "description", "update", "copy", "remove"];

/// An overlay that has been parsed.
pub struct Overlay {
    name: String,
    actions: Vec<Action>,
    limits: Limits,
    allows_stale_targets: bool,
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
    Nothing,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Segment {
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
        let root = parse::parse(
            name,
            bytes,
            limits.nesting,
            Repeats::Refuse,
            &mut Aliases::default(),
        )?
        .value;
        check_root(&root).map_err(|message| refuse(None, message))?;
        let places = places(bytes);
        let mut actions = Vec::new();
        for (index, raw) in root.list("actions").iter().enumerate() {
            let place = places.get(index).copied().flatten();
            match Action::read(raw, place) {
                Ok(action) => actions.push(action),
                Err(fault) => return Err(refuse(place, format!("action {}: {fault}", index + 1))),
            }
        }
        Ok(Self {
            name: name.to_owned(),
            actions,
            limits,
            allows_stale_targets: false,
        })
    }

    /// Lets its targets match nothing, as those of a vendor's own overlay may.
    pub fn allow_stale_targets(&mut self) {
        self.allows_stale_targets = true;
    }

    /// Applies the actions in order. One that matches nothing is refused, so that no correction lapses in silence.
    pub fn apply(&self, document: &mut Value) -> Result<(), Refusal> {
        let room = Budget::fixed(self.limits.bytes.saturating_mul(2));
        for action in &self.actions {
            if self.allows_stale_targets && action.target.places(document).is_err() {
                continue;
            }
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
    let Ok(file) = serde_saphyr::from_str::<File>(&encoding_rs::UTF_8.decode(bytes).0) else {
        return Vec::new();
    };
    let place = |target: Spanned<String>| {
        (
            target.referenced.line() as usize,
            target.referenced.column() as usize,
        )
    };
    file.actions
        .into_iter()
        .map(|action| action.target.map(place))
        .collect()
}

fn check_root(root: &Value) -> Result<(), String> {
    let Some(version) = root.get("overlay") else {
        return Err("this is not an overlay: it has no `overlay: 1.1.0` at the top".to_owned());
    };
    let version = version.to_string().replace('"', "");
    let major_and_minor: Vec<&str> = version.split('.').take(2).collect();
    if !matches!(major_and_minor[..], ["1"] | ["1", "0" | "1"]) {
        return Err("this version is not supported: use Overlay 1.0 or 1.1".to_owned());
    }
    if root.list("actions").is_empty() {
        return Err("the overlay has no list of `actions`".to_owned());
    }
    for (key, value) in root.as_object().into_iter().flatten() {
        let is_part_of_action = key != "description" && ACTION_KEYS.contains(&key.as_str());
        let holds_actions = root
            .list(key)
            .iter()
            .chain([value])
            .any(|item| item.get("target").is_some());
        if is_part_of_action || (holds_actions && key != "actions" && !key.starts_with("x-")) {
            return Err(format!(
                "`{}` at the top would not be applied; move it into `actions`",
                excerpt(key, 100)
            ));
        }
    }
    Ok(())
}

/// A key that an action does not have is a misspelt one, or a part of its update with too little indentation.
fn check_keys(action: &Value) -> Result<(), String> {
    for (key, _) in action.as_object().into_iter().flatten() {
        let is_extension =
            key.starts_with("x-") && key != "x-multi-segment" && !is_meant_for_toolwire(key);
        if !is_extension && !ACTION_KEYS.contains(&key.as_str()) {
            let mut advice = suggestion(key, ACTION_KEYS);
            if advice.is_empty() {
                advice.push_str("; if it is part of the change, put it under `update`");
            }
            return Err(format!(
                "an action has no key `{}`{advice}",
                excerpt(key, 100)
            ));
        }
    }
    Ok(())
}

impl Action {
    fn read(raw: &Value, place: Option<(usize, usize)>) -> Result<Self, String> {
        let target = Query::parse(
            raw.text("target")
                .ok_or("it needs a `target`, which is a JSONPath")?,
        )?;
        check_keys(raw)?;
        if raw.get("remove").is_some() && raw.flag("remove").is_none() {
            return Err("`remove` has to be `true` or `false`".to_owned());
        }
        let change = match (raw.flag("remove"), raw.get("update"), raw.get("copy")) {
            // The standard lets a removal win.
            (Some(true), ..) => Change::Remove,
            (_, None, None) => Change::Nothing,
            (_, Some(update), None) => Change::Update(update.clone()),
            (_, None, Some(Value::String(source))) => Change::Copy(Query::parse(source)?),
            _ => {
                return Err("it takes either an `update`, or a JSONPath as `copy`".to_owned());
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
        // From the end, so that no change moves a place that is still to be changed.
        places.reverse();
        let update = match &self.change {
            Change::Nothing => return Ok(()),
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
                for place in &places {
                    remove(document, place)?;
                }
                return Ok(());
            }
        };
        let size = weight(&update);
        let levels = depth(&update);
        for place in &places {
            if !room.spend(size) || place.len() + levels >= nesting {
                return Err("this makes the document too large, or nest too deep".to_owned());
            }
            match at(document, place) {
                Some(Value::Array(items)) if !update.is_array() => items.push(update.clone()),
                Some(target) => merge(target, &update)?,
                None => {}
            }
        }
        Ok(())
    }
}

impl Query {
    fn parse(text: &str) -> Result<Self, String> {
        if text.len() > LONGEST_PATH || bracket_depth(text) > MOST_BRACKETS {
            return Err("its JSONPath is too long, or nests too deep".to_owned());
        }
        let shown = excerpt(text, 200);
        match JsonPath::parse(text) {
            Ok(path) => Ok(Self { text: shown, path }),
            Err(error) => Err(format!(
                "`{shown}` is no JSONPath of RFC 9535 ({error}); write a name with `/` or `-` as `['name']`"
            )),
        }
    }

    /// The places that it matches, in order and each once.
    fn places(&self, document: &Value) -> Result<Vec<Vec<Segment>>, String> {
        let segment = |element: &Element| match element {
            Element::Name(name) => Segment::Key(name.to_string()),
            Element::Index(index) => Segment::Index(*index),
        };
        let found = self.path.query(document);
        let mut places: Vec<Vec<Segment>> = found
            .paths()
            .map(|path| path.elements().iter().map(segment).collect())
            .collect();
        if places.is_empty() {
            return Err(format!(
                "`{}` matches nothing; if the document has changed, correct or delete this action",
                self.text
            ));
        }
        places.sort();
        places.dedup();
        Ok(places)
    }
}

fn at<'a>(document: &'a mut Value, place: &[Segment]) -> Option<&'a mut Value> {
    let mut value = document;
    for segment in place {
        value = match segment {
            Segment::Key(key) => value.get_mut(key)?,
            Segment::Index(index) => value.get_mut(index)?,
        };
    }
    Some(value)
}

fn remove(document: &mut Value, place: &[Segment]) -> Result<(), String> {
    let (last, holder) = place
        .split_last()
        .ok_or("the whole document cannot be removed")?;
    match (at(document, holder), last) {
        (Some(Value::Object(members)), Segment::Key(key)) => {
            members.remove(key);
        }
        (Some(Value::Array(items)), Segment::Index(index)) if *index < items.len() => {
            items.remove(*index);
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
                if let Some(member) = members.get_mut(key)
                    && member.is_object() == update.is_object()
                    && member.is_array() == update.is_array()
                {
                    merge(member, update)?;
                } else {
                    // A member of another kind is replaced. This is how `type: string` becomes `type: [string, "null"]`.
                    members.insert(key.clone(), update.clone());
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
    let below = match value {
        Value::Array(items) => items.iter().map(depth).max(),
        Value::Object(members) => members.values().map(depth).max(),
        _ => None,
    };
    below.map_or(0, |below| below + 1)
}

fn bracket_depth(path: &str) -> usize {
    let mut open: usize = 0;
    let mut deepest = 0;
    for letter in path.chars() {
        match letter {
            '(' | '[' => open += 1,
            ')' | ']' => open = open.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(open);
    }
    deepest
}
