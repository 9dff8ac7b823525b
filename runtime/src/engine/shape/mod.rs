//! Shapes a result for the model: the app's function, then selection and compaction, and then the budget of bytes.

mod compact;
mod reader;
mod select;

use std::sync::Arc;

use serde_json::{Value, json};
use toolwire_spec::json::to_bytes;
use toolwire_spec::names::CALL_TOOL;
use toolwire_spec::selection::wildcard;

use super::{offloaded, whole_list};
use crate::base::{Origin, random_id, run_blocking_if};
use crate::context::Source;
use crate::{Context, ErrorKind, ModelOutput, Output, Result};
use compact::compact;
use reader::outline;
pub(super) use reader::reader;
use select::{Selected, select};

/// It is inside the namespace of a built-in tool, so no connection or local tool can have this name.
pub(crate) const READ_TOOL: &str = "connection_call__read";
/// A handle opens only its own session's results, so it can be short.
const SHORT_HANDLE: usize = 12;
/// About what it takes to say that a result was cut. Compaction has to save more.
const NOTE_BYTES: usize = 64;

/// What has been asked for one call's result.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shaping<'a> {
    pub source: Option<&'a Source<ModelOutput>>,
    /// The fields that the model has selected.
    pub select: &'a [String],
    /// The URL of the API.
    pub base: Option<&'a str>,
    /// Whether only a value of the app's own counts, as for a program's call.
    pub cuts_nothing: bool,
}

impl Shaping<'_> {
    pub fn changes_nothing(&self) -> bool {
        self.source.is_none() && self.select.is_empty()
    }
}

/// `list` is the place of the items, in a result that joins pages. The app's function sees it in the form of one page,
/// as that is what it was written for.
pub(crate) async fn shape(
    context: &Context,
    shaping: Shaping<'_>,
    mut output: Output,
    list: &[String],
) -> Result<Output> {
    let (has_parts, is_large, status) =
        (output.parts().is_some(), output.is_large(), output.status());
    let as_response = as_response(&output);
    let whole = Arc::new(output.value.take());
    let shaped = match shaping.source {
        Some(source) => source
            .get(&context.with_output(whole.clone()))
            .await
            .map(|output| match shaping.cuts_nothing {
                true => ModelOutput {
                    value: output.value,
                    ..ModelOutput::default()
                },
                false => output,
            }),
        None => Ok(ModelOutput::default()),
    };
    let ModelOutput {
        mut value,
        most_bytes,
        is_compact,
        selections,
    } = shaped.map_err(|error| {
        error.reworded(|message| format!("the call ran, but its result cannot be shown: {message}"))
    })?;
    let as_response = as_response.filter(|_| value.is_none()).map(Arc::new);
    let is_response = as_response.is_some()
        || status.is_some()
            && value
                .as_ref()
                .is_none_or(|value| value.get("body").is_some());
    let is_shown_as_parts = has_parts && value.is_none() && as_response.is_none();
    // The function may have asked for a token, or have decoded one that the result held.
    value
        .iter_mut()
        .for_each(|value| _ = context.mask().value(value));
    if !list.is_empty() {
        whole_list::hoist(value.get_or_insert_with(|| (*whole).clone()), list);
    }
    let uncut = as_response.unwrap_or_else(|| whole.clone());
    let mut shown = value.map_or_else(|| uncut.clone(), Arc::new);

    let is_for_it = |(tool, _): &(String, _)| {
        wildcard(tool, context.tool()) || wildcard(tool, context.qualified_tool())
    };
    let authors = || {
        selections
            .into_iter()
            .find(is_for_it)
            .map(|(_, fields)| fields)
            .unwrap_or_default()
    };
    let fields = if shaping.select.is_empty() {
        authors()
    } else {
        shaping.select.to_vec()
    };
    let (mut notes, mut budget) = (Vec::new(), None);
    if (is_compact || !fields.is_empty()) && !is_shown_as_parts && status < Some(400) {
        let cut = Cut {
            fields,
            is_compact,
            is_response,
            base: shaping.base.map(str::to_owned),
            list: list.join("."),
        };
        let before = shown.clone();
        let Selected { value, unmatched } =
            run_blocking_if(is_large, move || cut.apply(&before)).await?;
        notes.extend(unmatched.map(|unmatched| ("unmatched", unmatched)));
        budget = most_bytes;
        if let Some(smaller) = value
            && let Some(note) = keep_whole(context, &shown, budget).await?
        {
            notes.push(("cut", note));
            shown = Arc::new(smaller);
        }
    }
    if let Some(most) = most_bytes.filter(|_| !is_shown_as_parts)
        && let Some(stand_in) = offload(context, &shown, most, budget).await?
    {
        shown = Arc::new(stand_in);
    }
    // Whatever has become of it, a part of a list must not look whole.
    if let Some(more) = whole
        .get("more")
        .filter(|_| status.is_some() && !Arc::ptr_eq(&shown, &whole))
    {
        notes.push(("more", more.clone()));
    }
    let is_uncut = notes.is_empty() && Arc::ptr_eq(&shown, &uncut);
    drop(uncut);
    if is_uncut {
        drop(shown);
        return Ok(Output {
            value: Arc::unwrap_or_clone(whole),
            ..output
        });
    }
    Ok(Output {
        value: with_notes(Arc::unwrap_or_clone(shown), notes),
        whole: Some(Arc::unwrap_or_clone(whole)),
        ..output
    })
}

/// An MCP result of words and structured content, in the form of a response, which can be cut. Its last part repeats
/// the structured content.
fn as_response(output: &Output) -> Option<Value> {
    let Origin::Parts(Some(structured)) = &output.origin else {
        return None;
    };
    let texts: Vec<&str> = output
        .parts()?
        .iter()
        .map(|part| part["text"].as_str())
        .collect::<Option<_>>()?;
    Some(json!({ "body": structured, "text": texts.split_last()?.1.join("\n") }))
}

struct Cut {
    fields: Vec<String>,
    is_compact: bool,
    is_response: bool,
    base: Option<String>,
    /// Where the items of a whole list stood in each page, which is how the signature shows them.
    list: String,
}

impl Cut {
    /// No value means that the result stays as it is.
    fn apply(&self, value: &Value) -> Selected {
        let finish = |value: &Value| {
            if self.is_compact {
                compact(value, self.base.as_deref())
            } else {
                value.clone()
            }
        };
        let hoisted = |field: &String| {
            let in_body = field
                .trim_start_matches('/')
                .strip_prefix("body")
                .filter(|rest| rest.starts_with(['.', '/']));
            let rest = in_body
                .map_or(field.as_str(), |rest| &rest[1..])
                .strip_prefix(&self.list)
                .filter(|_| !self.list.is_empty());
            match rest {
                Some("") => "/body".to_owned(),
                Some(rest) if rest.starts_with(['.', '/', '[']) => format!("body{rest}"),
                _ => field.clone(),
            }
        };
        let fields: Vec<String> = self.fields.iter().map(hoisted).collect();
        let mut selected = select(value, &fields, self.is_response, &finish);
        if selected.value.is_none() && self.is_compact {
            let member = |(key, member): (&String, &Value)| {
                (
                    key.clone(),
                    if key == "body" || key == "rest" {
                        finish(member)
                    } else {
                        member.clone()
                    },
                )
            };
            let smaller = match value.as_object().filter(|_| self.is_response) {
                Some(members) => Value::Object(members.iter().map(member).collect()),
                None => finish(value),
            };
            selected.value = Some(smaller)
                .filter(|smaller| to_bytes(smaller).len() + NOTE_BYTES < to_bytes(value).len());
        }
        selected.value.take_if(|smaller| smaller == value);
        selected
    }
}

/// Stores a result that is about to be cut, and gives the note that leads to it. `None` means that it must not be cut.
async fn keep_whole(
    context: &Context,
    whole: &Value,
    budget: Option<usize>,
) -> Result<Option<Value>> {
    let name = &random_id()?[..SHORT_HANDLE];
    Ok(
        match offloaded::keep(context, name, whole, to_bytes(whole).len()).await {
            Ok(()) => Some(json!({ "handle": handle(name, budget), "read": READ_TOOL })),
            Err(error) if error.kind() == ErrorKind::TooLarge => {
                Some(json!({ "note": "The whole is too large to keep." }))
            }
            Err(error) => {
                tracing::warn!(%error, "a result goes to the model uncut, as it cannot be stored");
                None
            }
        },
    )
}

/// What stands in for a value of more than `most` bytes.
pub(super) async fn offload(
    context: &Context,
    value: &Value,
    most: usize,
    budget: Option<usize>,
) -> Result<Option<Value>> {
    let bytes = to_bytes(value).len();
    if bytes <= most {
        return Ok(None);
    }
    let (name, shape) = (random_id()?, outline(value, 3));
    Ok(match offloaded::keep(context, &name, value, bytes).await {
        Ok(()) => {
            let hint = format!(
                "The result is too large to show. Read parts of it with `{CALL_TOOL}`: name `{READ_TOOL}`, input {{ handle, \
                 pointer?: a JSON pointer such as \"/body/0\", offset?: the first item, key or character, select?: fields }}."
            );
            Some(
                json!({ "bytes": bytes, "handle": handle(&name, budget), "hint": hint, "shape": shape }),
            )
        }
        Err(error) if error.kind() == ErrorKind::TooLarge => {
            let hint = "The result is too large to show or to keep. Ask for less at a time.";
            Some(json!({ "bytes": bytes, "hint": hint, "shape": shape }))
        }
        Err(error) => {
            tracing::warn!(%error, "a large result goes to the model whole, as it cannot be stored");
            None
        }
    })
}

/// A handle ends in the budget of bytes, to which reading then holds too.
fn handle(name: &str, budget: Option<usize>) -> String {
    match budget.filter(|bytes| *bytes < ModelOutput::DEFAULT_BYTES) {
        Some(bytes) => format!("{name}-{bytes}"),
        None => name.to_owned(),
    }
}

fn with_notes(mut value: Value, notes: Vec<(&str, Value)>) -> Value {
    let is_taken = |(key, _): &(&str, Value)| *key != "more" && value.get(key).is_some();
    if !notes.is_empty() && (!value.is_object() || notes.iter().any(is_taken)) {
        value = json!({ "result": value });
    }
    notes.into_iter().for_each(|(key, note)| value[key] = note);
    value
}
