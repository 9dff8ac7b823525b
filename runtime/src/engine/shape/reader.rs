//! The tool with which a model reads a result that was cut or offloaded.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolwire_spec::json::{excerpt, to_bytes};

use super::READ_TOOL;
use super::select::{Selected, select};
use crate::base::split_fields;
use crate::engine::offloaded;
use crate::{Context, Error, LocalTool, ModelOutput, Result};

const MOST_KEYS: usize = 40;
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
            // Wide objects get less depth, which keeps the whole small.
            let depth = if members.len() > 8 { 0 } else { depth - 1 };
            let mut shown: serde_json::Map<_, _> = members
                .iter()
                .take(MOST_KEYS)
                .map(|(key, member)| (excerpt(key, 80), outline(member, depth)))
                .collect();
            shown.extend((members.len() > MOST_KEYS).then(|| {
                (
                    "…".to_owned(),
                    format!("({} more keys)", members.len() - MOST_KEYS).into(),
                )
            }));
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

pub(in crate::engine) fn reader() -> LocalTool {
    LocalTool::new(
        READ_TOOL,
        "Reads a part of a result that was cut, or too large to show.",
        read,
    )
    .read_only(true)
}

async fn read(
    context: Context,
    Read {
        handle,
        pointer,
        offset,
        select: fields,
    }: Read,
) -> Result<Value> {
    let (name, budget) = handle.split_once('-').unwrap_or((&handle, ""));
    let budget = budget
        .parse()
        .unwrap_or(usize::MAX)
        .clamp(LEAST_BYTES, ModelOutput::DEFAULT_BYTES);
    let name: String = name
        .chars()
        .filter(char::is_ascii_hexdigit)
        .take(32)
        .collect();
    let whole = offloaded::read(&context, &name).await?;
    let whole = whole.ok_or_else(|| {
        Error::invalid("there is no such result in this session; it has expired, or was kept only by another process")
    })?;

    let (mut pointer, mut fields) = (
        pointer.unwrap_or_default(),
        split_fields(fields.unwrap_or_default())?,
    );
    // A pointer through a list is a selection, and its pages are those of that list.
    if let Some((list, rest)) = pointer
        .split_once("/*")
        .filter(|_| whole.pointer(&pointer).is_none())
    {
        let within =
            |field: &String| format!("{rest}/{}", field.trim_start_matches('/').replace('.', "/"));
        fields = if fields.is_empty() {
            vec![rest.to_owned()]
        } else {
            fields.iter().map(within).collect()
        };
        fields.retain(|field| !field.is_empty());
        pointer = list.to_owned();
    }
    let nowhere = || {
        Error::invalid(format!(
            "the pointer leads nowhere; the shape is {}",
            outline(&whole, 3)
        ))
    };
    let mut part = whole.pointer(&pointer).ok_or_else(nowhere)?;
    let is_response = pointer.is_empty() && whole["status"].is_u64() && whole.get("body").is_some();
    let Selected {
        value: selected,
        unmatched,
    } = select(part, &fields, is_response, &Value::clone);
    if let Some(selected) = &selected {
        part = if is_response && !selected["body"].is_null() {
            &selected["body"]
        } else {
            selected
        };
    }
    let (offset, mut room) = (offset.unwrap_or(0), budget);
    // A member that is too large by itself is given as its shape, so that every page moves on.
    let mut fitted = |key: &str, member: &Value| {
        let size = to_bytes(member).len();
        let member = if size > budget {
            json!({ "tooLarge": size, "shape": outline(member, 1) })
        } else {
            member.clone()
        };
        room = room.checked_sub(to_bytes(&(key, &member)).len().min(budget))?;
        Some(member)
    };
    let (page, count, total): (Value, usize, usize) = match part {
        Value::Array(items) => {
            let page: Vec<Value> = items
                .iter()
                .skip(offset)
                .map_while(|item| fitted("", item))
                .collect();
            (page.as_slice().into(), page.len(), items.len())
        }
        Value::Object(members) => {
            let page: serde_json::Map<_, _> = members
                .iter()
                .skip(offset)
                .map_while(|(key, member)| Some((key.clone(), fitted(key, member)?)))
                .collect();
            (page.clone().into(), page.len(), members.len())
        }
        Value::String(text) => {
            let fits = |letter: &char| {
                room.checked_sub(to_bytes(letter).len() - 2)
                    .map(|left| room = left)
                    .is_some()
            };
            let page: String = text.chars().skip(offset).take_while(fits).collect();
            (
                page.as_str().into(),
                page.chars().count(),
                text.chars().count(),
            )
        }
        scalar => (scalar.clone(), 1, 1),
    };
    let mut reply = json!({ "value": page });
    if offset.saturating_add(count) < total {
        reply["nextOffset"] = (offset + count).into();
    }
    unmatched
        .into_iter()
        .for_each(|unmatched| reply["unmatched"] = unmatched);
    Ok(reply)
}
