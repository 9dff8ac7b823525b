//! The tool with which a model reads a result that was cut or offloaded.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use toolwire_spec::json::{excerpt, to_bytes};

use super::offloaded;
use super::select::Selection;
use crate::base::{Shown, split_fields};
use crate::{Context, Error, LocalTool, ModelOutput, Result};

/// It is inside the namespace of a built-in tool, so no connection or local tool can have this name.
pub(crate) const READ_TOOL: &str = "connection_call__read";
const MOST_KEYS: usize = 40;
/// An object with more members than this is outlined without their insides, which keeps the whole small.
const WIDE_OBJECT: usize = 8;
/// Less would leave no room for even the shape of one member.
const LEAST_BYTES: usize = 500;

/// Keys, lengths and short scalars.
pub(super) fn outline(value: &Value, depth: usize) -> Value {
    match value {
        Value::String(text) if text.len() > 60 => format!(
            "{} ({} characters)",
            excerpt(text, 40),
            text.chars().count()
        )
        .into(),
        Value::Array(items) if depth > 0 && !items.is_empty() => {
            json!({ "first": outline(&items[0], depth - 1), "items": items.len() })
        }
        Value::Array(items) => format!("({} items)", items.len()).into(),
        Value::Object(members) if depth > 0 => {
            let depth = if members.len() > WIDE_OBJECT {
                0
            } else {
                depth - 1
            };
            let mut shown = Map::new();
            for (key, member) in members.iter().take(MOST_KEYS) {
                shown.insert(excerpt(key, 80), outline(member, depth));
            }
            if members.len() > MOST_KEYS {
                let more = format!("({} more keys)", members.len() - MOST_KEYS);
                shown.insert("…".to_owned(), more.into());
            }
            shown.into()
        }
        Value::Object(members) => format!("({} keys)", members.len()).into(),
        scalar => scalar.clone(),
    }
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    handle: String,
    pointer: Option<String>,
    offset: Option<usize>,
    select: Option<Vec<String>>,
}

pub(crate) fn reader() -> LocalTool {
    LocalTool::new(
        READ_TOOL,
        "Reads a part of a result that was cut, or too large to show.",
        read,
    )
    .read_only(true)
}

async fn read(context: Context, input: Read) -> Result<Value> {
    let (name, budget) = input.handle.split_once('-').unwrap_or((&input.handle, ""));
    let budget = budget
        .parse()
        .unwrap_or(usize::MAX)
        .clamp(LEAST_BYTES, ModelOutput::DEFAULT_BYTES);
    let name: String = name
        .chars()
        .filter(char::is_ascii_hexdigit)
        .take(32)
        .collect();
    let Some(whole) = offloaded::read(&context, &name).await? else {
        return Err(Error::invalid(
            "there is no such result in this session; it has expired, or was kept only by another process",
        ));
    };

    let fields = split_fields(input.select.unwrap_or_default())?;
    let (part, unmatched) = part_of(whole, input.pointer.unwrap_or_default(), fields)?;
    let offset = input.offset.unwrap_or(0);
    let slice = Slice::of(&part, offset, budget);
    let mut reply = json!({ "value": slice.value });
    if offset.saturating_add(slice.count) < slice.total {
        reply["nextOffset"] = (offset + slice.count).into();
    }
    if let Some(unmatched) = unmatched {
        reply["unmatched"] = unmatched;
    }
    Ok(reply)
}

/// The selected fields of what the pointer leads to, and the paths that have matched nothing.
fn part_of(
    mut whole: Value,
    mut pointer: String,
    mut fields: Vec<String>,
) -> Result<(Value, Option<Value>)> {
    // A pointer through a list is a selection, and is read a part of that list at a time.
    if whole.pointer(&pointer).is_none()
        && let Some((list, in_item)) = pointer.split_once("/*")
    {
        for field in &mut fields {
            let steps = field.trim_start_matches('/').replace('.', "/");
            *field = format!("{in_item}/{steps}");
        }
        if fields.is_empty() && !in_item.is_empty() {
            fields.push(in_item.to_owned());
        }
        pointer = list.to_owned();
    }
    let Some(part) = whole.pointer_mut(&pointer).map(Value::take) else {
        let shape = outline(&whole, 3);
        return Err(Error::invalid(format!(
            "the pointer leads nowhere; the shape is {shape}"
        )));
    };
    if fields.is_empty() {
        return Ok((part, None));
    }
    let shown = if pointer.is_empty() {
        Shown::from_any_json(part)
    } else {
        Shown::Plain(part)
    };
    let selection = Selection {
        paths: fields,
        ..Selection::default()
    };
    let selected = selection.apply(&shown);
    let part = match selected.value {
        Some(Shown::Response(envelope)) if !envelope.body.is_null() => envelope.body,
        Some(other) => other.into_json(),
        None => shown.into_json(),
    };
    Ok((part, selected.unmatched))
}

/// As many items, members or characters of a value as fit into the budget.
struct Slice {
    value: Value,
    count: usize,
    total: usize,
}

impl Slice {
    fn of(value: &Value, offset: usize, budget: usize) -> Self {
        let mut room = Room {
            left: budget,
            budget,
        };
        match value {
            Value::Array(items) => {
                let rest = items.iter().skip(offset);
                let taken: Vec<Value> = rest.map_while(|item| room.fit("", item)).collect();
                Self {
                    count: taken.len(),
                    total: items.len(),
                    value: taken.into(),
                }
            }
            Value::Object(members) => {
                let mut taken = Map::new();
                for (key, member) in members.iter().skip(offset) {
                    let Some(member) = room.fit(key, member) else {
                        break;
                    };
                    taken.insert(key.clone(), member);
                }
                Self {
                    count: taken.len(),
                    total: members.len(),
                    value: taken.into(),
                }
            }
            Value::String(text) => {
                const QUOTES: usize = 2;
                let rest = text.chars().skip(offset);
                let taken: String = rest
                    .take_while(|letter| room.spend(to_bytes(letter).len() - QUOTES))
                    .collect();
                Self {
                    count: taken.chars().count(),
                    total: text.chars().count(),
                    value: taken.into(),
                }
            }
            scalar => Self {
                value: scalar.clone(),
                count: 1,
                total: 1,
            },
        }
    }
}

/// How many bytes of the budget are left.
struct Room {
    left: usize,
    budget: usize,
}

impl Room {
    fn spend(&mut self, bytes: usize) -> bool {
        let Some(left) = self.left.checked_sub(bytes) else {
            return false;
        };
        self.left = left;
        true
    }

    /// A member that is too large by itself is given as its shape, so that reading always moves on.
    fn fit(&mut self, key: &str, member: &Value) -> Option<Value> {
        let size = to_bytes(member).len();
        let member = if size > self.budget {
            json!({ "tooLarge": size, "shape": outline(member, 1) })
        } else {
            member.clone()
        };
        let bytes = to_bytes(&(key, &member)).len().min(self.budget);
        self.spend(bytes).then_some(member)
    }
}
