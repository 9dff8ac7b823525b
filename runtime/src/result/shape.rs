//! Shapes a result for the model: the app's function, then selection or compaction, and then the budget of bytes.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use toolwire_spec::inputs;
use toolwire_spec::json::to_bytes;
use toolwire_spec::names::CALL_TOOL;
use toolwire_spec::selection::wildcard;

use super::compact::compact;
use super::offloaded;
use super::reader::{READ_TOOL, outline};
use super::select::{Selected, Selection};
use crate::base::{Envelope, Reply, Shown, random_id, run_blocking_if};
use crate::context::Source;
use crate::{Context, Error, ErrorKind, ModelOutput, Output, Result};

/// A handle opens only its own session's results, so it can be short.
const SHORT_HANDLE: usize = 12;
/// About what it takes to say that a result was cut. Compaction has to save more.
const NOTE_BYTES: usize = 64;

/// What has been asked for one call's result.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shaping<'a> {
    /// The app's `to_model_output`.
    pub source: Option<&'a Source<ModelOutput>>,
    /// The fields that the model has selected.
    pub select: &'a [String],
    /// The connection's URL and that of the document's server.
    pub servers: [Option<&'a String>; 2],
    /// Whether only a value of the app's own counts, as for a program's call.
    pub cuts_nothing: bool,
}

/// `reply` is masked already. `list` is the place of the items in a body that joins pages. The app's function sees
/// such a body in the form of one page, as that is what it was written for.
pub(crate) async fn shape(
    context: &Context,
    shaping: Shaping<'_>,
    reply: Reply,
    list: &[String],
) -> Result<Output> {
    let mut wanted = ask_the_app(context, shaping, &reply).await?;
    // `None` stands for the whole reply.
    let mut shown = wanted
        .value
        .take()
        .map(|value| own_value(context, &reply, value));
    if !list.is_empty() {
        let page = shown.unwrap_or_else(|| reply.clone().into_shown());
        shown = Some(hoist(page, list));
    }

    let cut = Cut {
        selection: selection(context, shaping, &wanted, list),
        is_compact: wanted.is_compact,
        servers: shaping.servers.into_iter().flatten().cloned().collect(),
    };
    let is_error = reply.status().is_some_and(|status| status >= 400);
    let is_cut = !is_error && (cut.is_compact || !cut.selection.paths.is_empty());
    let mut notes = Vec::new();
    let mut is_offloaded_whole = false;
    if (is_cut || wanted.most_bytes.is_some())
        && let Some(mut current) = shown.clone().or_else(|| cuttable(&reply))
    {
        if is_cut {
            let (uncut, selected) = run_blocking_if(reply.is_large(), move || {
                let selected = cut.apply(&current);
                (current, selected)
            })
            .await?;
            current = uncut;
            if let Some(unmatched) = selected.unmatched {
                notes.push(("unmatched", unmatched));
                shown = Some(current.clone());
            }
            if let Some(smaller) = selected.value
                && let Some(note) = keep_whole(context, &current, wanted.most_bytes).await?
            {
                notes.push(("cut", note));
                current = smaller;
                shown = Some(current.clone());
            }
        }
        if let Some(most) = wanted.most_bytes
            && let Some(stand_in) =
                offload(context, &current.into_json(), most, is_cut.then_some(most)).await?
        {
            is_offloaded_whole = shown.is_none() && stand_in.has_handle;
            shown = Some(Shown::Plain(stand_in.value));
        }
    }

    if let Some(shown) = &mut shown {
        // Whatever has become of it, a part of a list must not look whole.
        if let Some(more) = reply.http().and_then(|response| response.more.as_ref()) {
            notes.push(("more", more.to_json()));
        }
        shown.add_notes(notes);
    }
    let mut output = Output::new(context.qualified_tool(), reply, shown);
    output.is_offloaded_whole = is_offloaded_whole;
    Ok(output)
}

async fn ask_the_app(
    context: &Context,
    shaping: Shaping<'_>,
    reply: &Reply,
) -> Result<ModelOutput> {
    let wanted = match shaping.source {
        None => ModelOutput::default(),
        Some(Source::Constant(wanted)) => wanted.clone(),
        Some(function) => {
            let whole = reply.clone().into_shown().into_json();
            function
                .get(&context.with_output(Arc::new(whole)))
                .await
                .map_err(cannot_be_shown)?
        }
    };
    if shaping.cuts_nothing {
        return Ok(ModelOutput {
            value: wanted.value,
            ..ModelOutput::default()
        });
    }
    Ok(wanted)
}

fn cannot_be_shown(error: Error) -> Error {
    let error = error
        .reworded(|message| format!("the call ran, but its result cannot be shown: {message}"));
    error.with_flags(false, true)
}

/// What the app's function has put in the place of the reply.
fn own_value(context: &Context, reply: &Reply, mut value: Value) -> Shown {
    // The function may have asked for a token, or have decoded one that the result held.
    context.mask().value(&mut value);
    match reply {
        Reply::Http(_) => Shown::from_json(value),
        _ => Shown::Plain(value),
    }
}

/// Makes the items the body, and what stood around them the rest.
fn hoist(page: Shown, list: &[String]) -> Shown {
    let Shown::Response(mut envelope) = page else {
        return page;
    };
    if inputs::get(&envelope.body, list).is_array() {
        let items = inputs::take(&mut envelope.body, list).unwrap_or_default();
        let rest = std::mem::replace(&mut envelope.body, items);
        if rest.as_object().is_some_and(|members| !members.is_empty()) {
            envelope.rest = Some(rest);
        }
    }
    Shown::Response(envelope)
}

/// The reply in a form that can be cut or offloaded. MCP content with a picture or another resource has none.
fn cuttable(reply: &Reply) -> Option<Shown> {
    let Reply::Parts {
        content,
        structured,
    } = reply
    else {
        return Some(reply.clone().into_shown());
    };
    let mut texts = Vec::new();
    for part in content {
        texts.push(part["text"].as_str()?);
    }
    // The last part only repeats the structured content.
    texts.pop()?;
    let mut others = Map::new();
    others.insert("text".to_owned(), texts.join("\n").into());
    Some(Shown::Response(Envelope {
        body: structured.clone()?,
        rest: None,
        others,
    }))
}

/// The model's fields, or else those that the app has chosen for this tool.
fn selection(
    context: &Context,
    shaping: Shaping<'_>,
    wanted: &ModelOutput,
    list: &[String],
) -> Selection {
    let mut selection = Selection {
        paths: shaping.select.to_vec(),
        list: list.to_vec(),
        is_for_a_page: false,
    };
    if !selection.paths.is_empty() {
        return selection;
    }
    for (pattern, fields) in &wanted.selections {
        if wildcard(pattern, context.tool()) || wildcard(pattern, context.qualified_tool()) {
            selection.paths = fields.clone();
            selection.is_for_a_page = true;
            break;
        }
    }
    selection
}

struct Cut {
    selection: Selection,
    is_compact: bool,
    servers: Vec<String>,
}

impl Cut {
    /// No value means that the result stays as it is. What is selected is not compacted.
    fn apply(&self, shown: &Shown) -> Selected {
        let mut selected = self.selection.apply(shown);
        if selected.value.is_none() && self.is_compact {
            let smaller = self.compact(shown);
            if smaller.bytes() + NOTE_BYTES < shown.bytes() {
                selected.value = Some(smaller);
            }
        }
        if selected.value.as_ref() == Some(shown) {
            selected.value = None;
        }
        selected
    }

    fn compact(&self, shown: &Shown) -> Shown {
        let servers = &self.servers;
        match shown {
            Shown::Plain(value) => Shown::Plain(compact(value, servers)),
            Shown::Response(envelope) => Shown::Response(Envelope {
                body: compact(&envelope.body, servers),
                rest: envelope.rest.as_ref().map(|rest| compact(rest, servers)),
                others: envelope.others.clone(),
            }),
        }
    }
}

/// Stores a result that is about to be cut, and gives the note that leads to it. `None` means that it must not be cut.
async fn keep_whole(
    context: &Context,
    whole: &Shown,
    budget: Option<usize>,
) -> Result<Option<Value>> {
    let name = &random_id()?[..SHORT_HANDLE];
    let whole = whole.to_json();
    let bytes = to_bytes(&whole).len();
    Ok(match offloaded::keep(context, name, &whole, bytes).await {
        Ok(()) => Some(json!({ "handle": handle(name, budget), "read": READ_TOOL })),
        Err(error) if error.kind() == ErrorKind::TooLarge => {
            Some(json!({ "note": "The whole is too large to keep." }))
        }
        Err(error) => {
            tracing::warn!(%error, "a result goes to the model uncut, as it cannot be stored");
            None
        }
    })
}

/// What the model gets in the place of a value that is too large.
pub(crate) struct StandIn {
    pub value: Value,
    /// Whether the model can read the value, which is not so if that was too large even to keep.
    pub has_handle: bool,
}

/// Stores a value of more than `most` bytes. `None` means that the model has to get the value itself.
/// `budget` is how many bytes the model may read of it at a time.
pub(crate) async fn offload(
    context: &Context,
    value: &Value,
    most: usize,
    budget: Option<usize>,
) -> Result<Option<StandIn>> {
    let bytes = to_bytes(value).len();
    if bytes <= most {
        return Ok(None);
    }
    let name = random_id()?;
    let shape = outline(value, 3);
    Ok(match offloaded::keep(context, &name, value, bytes).await {
        Ok(()) => {
            let hint = format!(
                "The result is too large to show. Read parts of it with `{CALL_TOOL}`: name `{READ_TOOL}`, input {{ handle, \
                 pointer?: a JSON pointer such as \"/body/0\", offset?: the first item, key or character, select?: fields }}."
            );
            let handle = handle(&name, budget);
            let value = json!({ "bytes": bytes, "handle": handle, "hint": hint, "shape": shape });
            Some(StandIn {
                value,
                has_handle: true,
            })
        }
        Err(error) if error.kind() == ErrorKind::TooLarge => {
            let hint = "The result is too large to show or to keep. Ask for less at a time.";
            let value = json!({ "bytes": bytes, "hint": hint, "shape": shape });
            Some(StandIn {
                value,
                has_handle: false,
            })
        }
        Err(error) => {
            tracing::warn!(%error, "a large result goes to the model whole, as it cannot be stored");
            None
        }
    })
}

/// A handle ends in the budget of bytes, so that reading through it keeps to that budget too.
fn handle(name: &str, budget: Option<usize>) -> String {
    match budget {
        Some(bytes) if bytes < ModelOutput::DEFAULT_BYTES => format!("{name}-{bytes}"),
        _ => name.to_owned(),
    }
}
