//! Joins the pages of a list into one result.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use toolwire_spec::inputs;
use toolwire_spec::json::{excerpt, to_bytes};
use toolwire_spec::page_plan::words::{is_about_pages, plain};
use toolwire_spec::paging::{Next, Page};

use super::pager::{Pager, Read};
use crate::backend::Sent;
use crate::base::Origin;
use crate::{Error, ErrorKind, Limits, Output};

/// How many objects deep other lists are joined.
const DEEPEST_LIST: usize = 4;

/// The last page's response, with the items of all pages in its list.
pub(super) struct Joined {
    pub output: Output,
    /// The place of the items in the body.
    pub list: Vec<String>,
    /// Why a page could not be read.
    pub failure: Option<Error>,
}

/// Reads on from the first page, which began at `started`, until `limit` has passed.
pub(super) async fn join(
    pager: &mut Pager,
    mut last: Output,
    first: Page,
    started: Instant,
    limit: Duration,
    sent: &Sent,
) -> Joined {
    let (mut list, mut bytes, mut failure) = (first.list, size(&last), None);
    let mut items = take_items(&mut last, &list);
    let limits = pager.context().services().limits.clone();
    while matches!(pager.next, Some(Next::At(_)))
        && reached(&limits, pager.pages, items.len(), bytes).is_none()
    {
        match pager
            .further(limit.saturating_sub(started.elapsed()), sent)
            .await
        {
            Ok(Some(Read {
                mut output,
                page: Some(page),
            })) => {
                let further = take_items(&mut output, &page.list);
                let is_new = page.known == 0 || page.known < further.len();
                bytes += size(&output);
                items.extend(further.into_iter().skip(page.known));
                if is_new {
                    join_other_lists(&mut last.value["body"], &mut output.value["body"], 0);
                    (last, list) = (
                        output,
                        if page.list.is_empty() {
                            list
                        } else {
                            page.list
                        },
                    );
                }
                continue;
            }
            Ok(Some(Read { output, .. })) => failure = Some(refusal(&output)),
            Ok(None) => {}
            Err(error) => failure = Some(error),
        }
        break;
    }

    let count = items.len();
    let why = match (&pager.next, &failure) {
        (Some(Next::Stuck(reason)), _) => Some((*reason).to_owned()),
        (Some(Next::At(_)), Some(_)) => Some("a page has failed".to_owned()),
        (Some(Next::At(_)), None) => reached(&limits, pager.pages, count, bytes)
            .map(|limit| format!("a call stops at {limit}")),
        _ => None,
    };
    if inputs::set(&mut last.value["body"], &list, items.into()).is_err() {
        list.clear();
    }
    if let Origin::Http { raw, .. } = &mut last.origin {
        *raw = to_bytes(&last.value["body"]).into();
    }
    if let Some(why) = why {
        let note = format!("These are only the first {count} items. More remain: {why}.");
        last.value["more"] = match pager.input_to_go_on().await {
            Some(input) => {
                json!({ "input": input, "note": note + " To go on, make the same call with this input." })
            }
            None => json!({ "note": note }),
        };
    }
    let told = |message: &str| {
        format!(
            "the list is not whole, as page {} failed: {message}",
            pager.pages + 1
        )
    };
    Joined {
        output: last,
        list,
        failure: failure.map(|error| error.reworded(told)),
    }
}

/// A first response that is no page. If it is text, such as XML or CSV, it may be one that cannot be read.
pub(super) fn unjoined(pager: &Pager, mut output: Output) -> Output {
    if pager.is_shown_to_page() && output.status() < Some(300) && output.value["body"].is_string() {
        output.value["more"] =
            json!({ "note": "This is only the first page, as it is not JSON. More may remain." });
    }
    output
}

/// The error for a response that is no page.
pub(crate) fn refusal(output: &Output) -> Error {
    let (status, body) = (
        output.status().unwrap_or_default(),
        excerpt(&output.value["body"].to_string(), 500),
    );
    Error::of(
        ErrorKind::Tool,
        format!("the server answered {status}: {body}"),
    )
}

/// The limit that has been reached, in words.
fn reached(limits: &Limits, pages: usize, items: usize, bytes: usize) -> Option<String> {
    let all = [
        (pages, limits.pages, "pages"),
        (items, limits.items, "items"),
        (bytes, limits.list_bytes, "bytes"),
    ];
    all.into_iter()
        .find(|(count, most, _)| count >= most)
        .map(|(_, most, unit)| format!("{most} {unit}"))
}

fn size(output: &Output) -> usize {
    if let Origin::Http { raw, .. } = &output.origin {
        raw.len()
    } else {
        0
    }
}

fn take_items(output: &mut Output, list: &[String]) -> Vec<Value> {
    let items = list
        .iter()
        .try_fold(&mut output.value["body"], |value, step| value.get_mut(step));
    items
        .and_then(Value::as_array_mut)
        .map(std::mem::take)
        .unwrap_or_default()
}

/// A reply may list other things beside its items, such as what was removed. One that only repeats is kept once.
fn join_other_lists(earlier: &mut Value, later: &mut Value, depth: usize) {
    match earlier {
        Value::Array(known) if !known.is_empty() && (later.is_array() || later.is_null()) => {
            if let Some(further) = later
                .as_array_mut()
                .filter(|further| !known.ends_with(further))
            {
                known.append(further);
            }
            *later = std::mem::take(known).into();
        }
        Value::Object(members)
            if depth < DEEPEST_LIST && (later.is_object() || later.is_null()) =>
        {
            // What is about the pages themselves, such as their links, holds for one page alone.
            let is_of_one_page = |name: &str, known: &Value| {
                name == "links" || (known.is_object() && is_about_pages(&plain(name)))
            };
            for (name, known) in members
                .iter_mut()
                .filter(|(name, known)| !is_of_one_page(name, known))
            {
                let mut own = later.get_mut(name).map(Value::take).unwrap_or_default();
                join_other_lists(known, &mut own, depth + 1);
                if !own.is_null() {
                    later[name] = own;
                }
            }
        }
        _ => {}
    }
}

/// Makes the items the `body` of a result, and what stood around them its `rest`.
pub(super) fn hoist(result: &mut Value, list: &[String]) {
    let Some(body) = result
        .get_mut("body")
        .filter(|body| !list.is_empty() && inputs::get(body, list).is_array())
    else {
        return;
    };
    let items = inputs::take(body, list).unwrap_or_default();
    let rest = std::mem::replace(body, items);
    if rest.as_object().is_some_and(|members| !members.is_empty()) {
        result["rest"] = rest;
    }
}
