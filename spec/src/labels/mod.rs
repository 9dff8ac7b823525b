//! Labels for guarded approvals: which inputs are content, and which fields of a result are trusted.

mod drafts;

use serde_json::Value;

use crate::json::{Members, excerpt};
use crate::lower::{Content, Tool};
use crate::names::suggestion;
use crate::schema::{Definitions, all_properties, flatten};
pub use drafts::draft;

const MOST_STEPS: usize = 32;
/// How many lists and unions within each other are looked into.
const DEEPEST: usize = 6;
const MOST_SCHEMAS: usize = 200;

/// The names on a path, which is dotted or a JSON pointer. `*` is any member, and a list needs no step.
pub fn steps(path: &str) -> Vec<String> {
    let mut steps = Vec::new();
    if let Some(pointer) = path.strip_prefix('/') {
        for step in pointer.split('/') {
            steps.push(step.replace("~1", "/").replace("~0", "~"));
        }
    } else {
        let path = path.strip_prefix("$.").unwrap_or(path);
        steps.extend(path.split(['.', '/', '[', ']']).map(str::to_owned));
    }
    steps.retain(|step| !step.is_empty());
    steps.truncate(MOST_STEPS);
    steps
}

/// The steps of a `trusted` label within the body. A JSON pointer starts above that.
pub fn steps_in_body(label: &str) -> Vec<String> {
    steps(
        label
            .strip_prefix("/body")
            .filter(|rest| rest.is_empty() || rest.starts_with('/'))
            .unwrap_or(label),
    )
}

/// The steps that are left within the item at `index`, unless the path names another item.
pub fn within_item(steps: &[String], index: usize) -> Option<&[String]> {
    match steps.split_first() {
        Some((step, rest)) if step == "*" => Some(rest),
        Some((step, rest)) if let Ok(wanted) = step.parse::<usize>() => {
            (wanted == index).then_some(rest)
        }
        _ => Some(steps),
    }
}

/// The steps that are left within the member `key`. A key such as `@odata.count` takes several.
pub fn within_member<'p>(steps: &'p [String], key: &str) -> Option<&'p [String]> {
    let (step, rest) = steps.split_first()?;
    if step == "*" || step == key {
        return Some(rest);
    }
    if rest.first()? == "*" {
        return None;
    }
    let rest_of_key = key.strip_prefix(step.as_str())?.strip_prefix('.')?;
    within_member(rest, rest_of_key)
}

/// Fails unless one of these input schemas has the place that a `content` label names.
pub fn check_content<'a>(
    label: &str,
    schemas: impl IntoIterator<Item = &'a Value>,
    definitions: &dyn Definitions,
) -> Result<(), String> {
    let steps = steps(label);
    if steps.is_empty() {
        return Err("an empty label names no input".to_owned());
    }
    check(label, &steps, schemas, definitions, "input")
}

/// Fails if these tools describe their results, and none has the field that a `trusted` label names.
pub fn check_trusted<'a>(
    label: &str,
    tools: impl IntoIterator<Item = &'a Tool>,
    definitions: &dyn Definitions,
) -> Result<(), String> {
    let schemas: Vec<&Value> = tools.into_iter().flat_map(result_schemas).collect();
    if schemas.is_empty() {
        return Ok(());
    }
    check(
        label,
        &steps_in_body(label),
        schemas,
        definitions,
        "field of a result",
    )
}

fn result_schemas(tool: &Tool) -> impl Iterator<Item = &Value> {
    tool.responses
        .iter()
        .filter_map(|response| match &response.content {
            Content::Json(schema) => Some(schema),
            _ => None,
        })
}

fn check<'a>(
    label: &str,
    steps: &[String],
    schemas: impl IntoIterator<Item = &'a Value>,
    definitions: &dyn Definitions,
    what: &str,
) -> Result<(), String> {
    let mut search = Search {
        definitions,
        names: Vec::new(),
        fewest_left: usize::MAX,
        room: 0,
        is_open: false,
    };
    for schema in schemas {
        search.room = MOST_SCHEMAS;
        if search.has(schema, steps) {
            return Ok(());
        }
    }
    let missed = steps
        .get(steps.len().saturating_sub(search.fewest_left))
        .map_or("", String::as_str);
    let hint = suggestion(missed, search.names.iter().map(String::as_str));
    // Where a schema names no members, any may be meant. That is no excuse for a near miss elsewhere.
    if search.is_open && hint.is_empty() {
        return Ok(());
    }
    Err(format!("`{}` names no {what}{hint}", excerpt(label, 100)))
}

struct Search<'a> {
    definitions: &'a dyn Definitions,
    /// The names at the furthest place that the path has reached.
    names: Vec<String>,
    fewest_left: usize,
    room: usize,
    /// Whether the path has come to a schema that takes members of any name.
    is_open: bool,
}

impl Search<'_> {
    fn has(&mut self, schema: &Value, steps: &[String]) -> bool {
        let Some(step) = steps.first() else {
            return true;
        };
        let Some(room) = self.room.checked_sub(1) else {
            self.is_open = true;
            return false;
        };
        self.room = room;
        let members = members(schema, self.definitions);
        if members.is_empty() {
            let types = crate::schema::types(&flatten(schema, self.definitions)).join(" ");
            self.is_open |= types.is_empty() || types.contains("object");
            return step == "*" && steps.len() == 1;
        }
        if steps.len() < self.fewest_left {
            self.fewest_left = steps.len();
            self.names.clear();
        }
        for (name, member) in &members {
            if steps.len() == self.fewest_left {
                self.names.push(name.clone());
            }
            if within_member(steps, name).is_some_and(|rest| self.has(member, rest)) {
                return true;
            }
        }
        // A step may stand for an item of a list.
        (step == "*" || step.parse::<usize>().is_ok()) && self.has(schema, &steps[1..])
    }
}

/// The members that a schema declares, or the items of its lists do.
pub fn members(schema: &Value, definitions: &dyn Definitions) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    let mut pending = vec![(schema.clone(), 0)];
    for _ in 0..MOST_SCHEMAS {
        let Some((schema, depth)) = pending.pop() else {
            break;
        };
        let flat = flatten(&schema, definitions);
        if depth == 0 || flat.get("items").is_none() {
            found.extend(all_properties(&flat, definitions));
        }
        if depth < DEEPEST {
            let lists = flat
                .list("anyOf")
                .iter()
                .filter(|branch| flatten(branch, definitions).get("items").is_some());
            for inner in lists.chain(flat.get("items")) {
                pending.push((inner.clone(), depth + 1));
            }
        }
    }
    found
}
