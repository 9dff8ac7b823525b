//! Joins the pages of a list into one result.

use std::time::{Duration, Instant};

use serde_json::Value;
use toolwire_spec::inputs;
use toolwire_spec::json::{excerpt, to_bytes};
use toolwire_spec::page_plan::words::{is_about_pages, plain};
use toolwire_spec::paging::{Next, Page};

use super::pager::{Pager, Read};
use super::shape::{Shaping, shape};
use crate::backend::Sent;
use crate::base::{HttpReply, More, Reply};
use crate::{Error, ErrorKind, Limits, Output, Result};

/// How many objects deep other lists are joined.
const DEEPEST_LIST: usize = 4;
const TIME_TO_FINISH: Duration = Duration::from_secs(2);

/// The last page's response, with the items of all pages in its list.
struct Joined {
    response: Box<HttpReply>,
    /// The place of the items in the body.
    list: Vec<String>,
    /// Why a page could not be read.
    failure: Option<Error>,
}

/// Reads on from the first response of a call that began at `started` and may take `limit`, and shapes the whole.
pub(crate) async fn whole_list(
    pager: &mut Pager,
    first: Read,
    shaping: Shaping<'_>,
    started: Instant,
    limit: Duration,
    sent: &Sent,
) -> Result<Output> {
    let context = pager.context().clone();
    let Some(page) = first.page else {
        let response = unjoined(pager, first.response);
        return shape(&context, shaping, Reply::Http(response), &[]).await;
    };
    // A page that is late has to fail before the call does, or what has been read would be lost.
    let limit = limit.saturating_sub(TIME_TO_FINISH.min(limit / 10));
    let joined = join(pager, first.response, page, started, limit, sent).await;
    let output = shape(
        &context,
        shaping,
        Reply::Http(joined.response),
        &joined.list,
    )
    .await?;
    match joined.failure {
        Some(error) => Err(error.with_partial(output.into_value())),
        None => Ok(output),
    }
}

async fn join(
    pager: &mut Pager,
    mut last: Box<HttpReply>,
    first: Page,
    started: Instant,
    limit: Duration,
    sent: &Sent,
) -> Joined {
    let mut list = first.list;
    let mut bytes = last.raw.len();
    let mut failure = None;
    let mut items = take_items(&mut last.body, &list);
    let limits = pager.context().services().limits.clone();
    while matches!(pager.next, Some(Next::At(_)))
        && reached(&limits, pager.pages, items.len(), bytes).is_none()
    {
        match pager
            .further(limit.saturating_sub(started.elapsed()), sent)
            .await
        {
            Ok(Some(Read {
                mut response,
                page: Some(page),
            })) => {
                let further = take_items(&mut response.body, &page.list);
                let is_new = page.known == 0 || page.known < further.len();
                bytes += response.raw.len();
                items.extend(further.into_iter().skip(page.known));
                if is_new {
                    join_other_lists(&mut last.body, &mut response.body, 0);
                    last = response;
                    if !page.list.is_empty() {
                        list = page.list;
                    }
                }
                continue;
            }
            Ok(Some(Read { response, .. })) => failure = Some(refusal(&response)),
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
    if inputs::set(&mut last.body, &list, items.into()).is_err() {
        list.clear();
    }
    last.raw = to_bytes(&last.body).into();
    if let Some(why) = why {
        let input = pager.input_to_go_on().await;
        let mut note = format!("These are only the first {count} items. More remain: {why}.");
        if input.is_some() {
            note += " To go on, make the same call with this input.";
        }
        last.more = Some(More { input, note });
    }
    let told = |message: &str| {
        format!(
            "the list is not whole, as page {} failed: {message}",
            pager.pages + 1
        )
    };
    Joined {
        response: last,
        list,
        failure: failure.map(|error| error.reworded(told)),
    }
}

/// A first response that is no page. If it is text, such as XML or CSV, it may be one that cannot be read.
fn unjoined(pager: &Pager, mut response: Box<HttpReply>) -> Box<HttpReply> {
    if pager.is_shown_to_page() && response.is_success() && response.body.is_string() {
        let note = "This is only the first page, as it is not JSON. More may remain.".to_owned();
        response.more = Some(More { input: None, note });
    }
    response
}

/// The error for a response that is no page.
pub(crate) fn refusal(response: &HttpReply) -> Error {
    let body = excerpt(&response.body.to_string(), 500);
    Error::of(
        ErrorKind::Tool,
        format!("the server answered {}: {body}", response.status),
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

fn take_items(body: &mut Value, list: &[String]) -> Vec<Value> {
    let items = list
        .iter()
        .try_fold(body, |value, step| value.get_mut(step));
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
