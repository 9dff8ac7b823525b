//! Reads all the pages of a list for one result.

use std::time::{Duration, Instant};

use toolwire_spec::inputs;
use toolwire_spec::json::{excerpt, to_bytes};
use toolwire_spec::paging::Next;

use super::join::{Bodies, Joined};
use super::pager::{Pager, Read};
use super::shape::{Shaping, shape};
use crate::backend::Sent;
use crate::base::{HttpReply, More, Reply};
use crate::{Error, ErrorKind, Limits, Output, Result};

const TIME_TO_FINISH: Duration = Duration::from_secs(2);

/// What has been read of a list.
struct Gathered {
    /// The last response, without its body.
    last: Box<HttpReply>,
    bodies: Bodies,
    /// Why reading has stopped before the end.
    stop: Option<String>,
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
    let Read { mut response, page } = first;
    let Some(page) = page else {
        return shape(
            &context,
            shaping,
            Reply::Http(unjoined(pager, response)),
            &[],
        )
        .await;
    };
    let mut bodies = Bodies::default();
    bodies.push(response.body.take(), page);
    let mut gathered = Gathered {
        last: response,
        bodies,
        stop: None,
        failure: None,
    };
    // A page that is late has to fail before the call does, or what has been read would be lost.
    let limit = limit.saturating_sub(TIME_TO_FINISH.min(limit / 10));
    gathered.read_on(pager, started, limit, sent).await;

    let Gathered {
        last: mut response,
        bodies,
        stop,
        failure,
    } = gathered;
    let amount;
    let mut list = Vec::new();
    match bodies.join() {
        Joined::List(body, place) => {
            let items = inputs::get(&body, &place).as_array().map_or(0, Vec::len);
            amount = format!("{items} items");
            response.body = body;
            list = place;
        }
        Joined::Pages(mut pages) if pages.len() == 1 => {
            amount = "page".to_owned();
            response.body = pages.remove(0);
        }
        Joined::Pages(pages) => {
            amount = format!("{} pages", pages.len());
            response.holds_pages = true;
            response.body = pages.into();
        }
    }
    response.raw = to_bytes(&response.body).into();
    if let Some(why) = stop {
        let input = pager.input_to_go_on().await;
        let mut note = format!("This is only the first {amount}. More may remain: {why}.");
        if input.is_some() {
            note += " To go on, make the same call with this input.";
        }
        response.more = Some(More { input, note });
    }
    let output = shape(&context, shaping, Reply::Http(response), &list).await?;
    let Some(error) = failure else {
        return Ok(output);
    };
    let page = pager.pages + 1;
    let error = error
        .reworded(|message| format!("the list is not whole, as page {page} failed: {message}"));
    Err(error.with_partial(output.into_value()))
}

impl Gathered {
    async fn read_on(&mut self, pager: &mut Pager, started: Instant, limit: Duration, sent: &Sent) {
        let limits = pager.context().services().limits.clone();
        let mut bytes = self.last.raw.len();
        while matches!(pager.next, Some(Next::At(_))) {
            if let Some(reached) = reached(&limits, pager.pages, self.bodies.items, bytes) {
                self.stop = Some(format!("a call stops at {reached}"));
                return;
            }
            match pager
                .further(limit.saturating_sub(started.elapsed()), sent)
                .await
            {
                Ok(Some(Read {
                    mut response,
                    page: Some(page),
                })) => {
                    bytes += response.raw.len();
                    if !page.is_repeat {
                        self.bodies.push(response.body.take(), page);
                        self.last = response;
                    }
                }
                Ok(Some(Read { response, .. })) => return self.fail(refusal(&response)),
                Ok(None) => {}
                Err(error) => return self.fail(error),
            }
        }
        if let Some(Next::Stuck(reason)) = &pager.next {
            self.stop = Some(reason.clone());
        }
    }

    fn fail(&mut self, error: Error) {
        self.stop = Some("a page has failed".to_owned());
        self.failure = Some(error);
    }
}

/// A first response that is no page. If it is text, such as XML or CSV, it may be one that cannot be read.
fn unjoined(pager: &Pager, mut response: Box<HttpReply>) -> Box<HttpReply> {
    let may_page = pager.is_shown_to_page() || response.headers.contains_key("link");
    if may_page && response.is_success() && response.body.is_string() {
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
    if pages >= limits.pages {
        Some(format!("{} pages", limits.pages))
    } else if items >= limits.items {
        Some(format!("{} items", limits.items))
    } else if bytes >= limits.list_bytes {
        Some(format!("{} bytes", limits.list_bytes))
    } else {
        None
    }
}
