//! Shapes a result for the model, and reads a large one in parts.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolwire_spec::json::{excerpt, to_bytes};
use toolwire_spec::names::CALL_TOOL;

use super::{offloaded, whole_list};
use crate::base::random_id;
use crate::context::Source;
use crate::{Context, Error, ErrorKind, LocalTool, ModelOutput, Output, Result};

/// It is inside the namespace of a built-in tool, so no connection or local tool can have this name.
pub(super) const READ_TOOL: &str = "connection_call__read";
const DEFAULT_BYTES: usize = ModelOutput::DEFAULT_BYTES;
const MOST_KEYS: usize = 40;

/// `list` is the place of the items, in a result that joins pages. The app's function sees it in the form of one page,
/// as that is what it was written for.
pub(super) async fn shape(
    context: &Context,
    source: Option<&Source<ModelOutput>>,
    mut output: Output,
    list: &[String],
) -> Result<Output> {
    let has_parts = output.parts().is_some();
    let whole = Arc::new(output.value.take());
    let shaped = match source {
        Some(source) => source.get(&context.with_output(whole.clone())).await,
        None => Ok(ModelOutput { value: None, most_bytes: None }),
    };
    let ModelOutput { mut value, most_bytes } = shaped.map_err(|error| {
        error.reworded(|message| format!("the call ran, but its result cannot be shown: {message}"))
    })?;
    // The function may have asked for a token, or have decoded one that the result held.
    value.iter_mut().for_each(|value| _ = context.mask().value(value));
    if !list.is_empty() {
        whole_list::hoist(value.get_or_insert_with(|| (*whole).clone()), list);
    }
    let shown = value.as_ref().unwrap_or(&whole);
    if let Some(bytes) = most_bytes
        .filter(|_| value.is_some() || !has_parts)
        .and_then(|most| Some(to_bytes(shown).len()).filter(|bytes| *bytes > most))
    {
        let handle = random_id()?;
        match offloaded::keep(context, &handle, shown, bytes).await {
            Ok(()) => value = Some(stand_in(shown, bytes, &handle)),
            Err(error) if error.kind() == ErrorKind::TooLarge => {
                let hint = "The result is too large to show or to keep. Ask for less at a time.";
                value = Some(json!({ "bytes": bytes, "hint": hint, "shape": outline(shown, 3) }));
            }
            Err(error) => tracing::warn!(%error, "a large result goes to the model whole, as it cannot be stored"),
        }
    }
    // Whatever has become of it, a part of a list must not look whole.
    if let Some((more, value)) = whole.get("more").filter(|_| output.status().is_some()).zip(value.as_mut()) {
        if !value.is_object() {
            *value = json!({ "result": value.take() });
        }
        value["more"] = more.clone();
    }
    let whole = Arc::unwrap_or_clone(whole);
    Ok(match value {
        Some(value) => Output { value, whole: Some(whole), ..output },
        None => Output { value: whole, ..output },
    })
}

fn stand_in(value: &Value, bytes: usize, handle: &str) -> Value {
    let hint = format!(
        "The result is too large to show. Read parts of it with `{CALL_TOOL}`: name `{READ_TOOL}`, input {{ handle, \
         pointer?: a JSON pointer such as \"/body/0\", offset?: the first item, key or character }}."
    );
    json!({ "bytes": bytes, "handle": handle, "hint": hint, "shape": outline(value, 3) })
}

/// Keys, lengths and short scalars.
fn outline(value: &Value, depth: usize) -> Value {
    match value {
        Value::String(text) if text.len() > 60 => {
            format!("{} ({} characters)", excerpt(text, 40), text.chars().count()).into()
        }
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
            shown.extend(
                (members.len() > MOST_KEYS)
                    .then(|| ("…".to_owned(), format!("({} more keys)", members.len() - MOST_KEYS).into())),
            );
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
}

pub(super) fn reader() -> LocalTool {
    LocalTool::new(READ_TOOL, "Reads a part of a result that was too large to show.", read).read_only(true)
}

async fn read(context: Context, Read { handle, pointer, offset }: Read) -> Result<Value> {
    let handle: String = handle.chars().filter(char::is_ascii_hexdigit).take(32).collect();
    let whole = offloaded::read(&context, &handle).await?;
    let whole = whole.ok_or_else(|| Error::invalid("there is no such result in this session; it may have expired"))?;
    let part = whole
        .pointer(&pointer.unwrap_or_default())
        .ok_or_else(|| Error::invalid(format!("the pointer leads nowhere; the shape is {}", outline(&whole, 3))))?;
    let (offset, mut room) = (offset.unwrap_or(0), DEFAULT_BYTES);
    // A member that is too large by itself is given as its shape, so that every page moves on.
    let mut fitted = |member: &Value| {
        let size = to_bytes(member).len();
        let member = if size > DEFAULT_BYTES {
            json!({ "tooLarge": size, "shape": outline(member, 1) })
        } else {
            member.clone()
        };
        room = room.checked_sub(to_bytes(&member).len())?;
        Some(member)
    };
    let (page, count, total): (Value, usize, usize) = match part {
        Value::Array(items) => {
            let page: Vec<Value> = items.iter().skip(offset).map_while(fitted).collect();
            (page.as_slice().into(), page.len(), items.len())
        }
        Value::Object(members) => {
            let page: serde_json::Map<_, _> =
                members.iter().skip(offset).map_while(|(key, member)| Some((key.clone(), fitted(member)?))).collect();
            (page.clone().into(), page.len(), members.len())
        }
        Value::String(text) => (
            text.chars().skip(offset).take(DEFAULT_BYTES).collect::<String>().into(),
            DEFAULT_BYTES,
            text.chars().count(),
        ),
        scalar => (scalar.clone(), 1, 1),
    };
    let mut reply = json!({ "value": page });
    if offset.saturating_add(count) < total {
        reply["nextOffset"] = (offset + count).into();
    }
    Ok(reply)
}
