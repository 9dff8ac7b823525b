//! Sends a call again for each further page of its list.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwire_spec::definition::Location;
use toolwire_spec::inputs::{self, InputPath};
use toolwire_spec::json::to_bytes;
use toolwire_spec::page_plan::Paging;
use toolwire_spec::paging::{self, Next, Page, Position, Walk, Way};

use super::{mask, offloaded};
use crate::backend::{Dispatch, PreparedCall, Sent};
use crate::base::{HttpReply, Reply, Uploads, deadline, instant, random_id};
use crate::catalog::{PAGE_HANDLE, View};
use crate::{Context, Error, ErrorKind, EventKind, Result};

pub(crate) struct Pager {
    call: PreparedCall,
    walk: Walk,
    /// The page that is to be read next. The first has no position.
    pub next: Option<Next>,
    pub pages: usize,
}

/// A response, with its secrets masked.
pub(crate) struct Read {
    pub response: Box<HttpReply>,
    /// `None` if it is no page of a list. The items that it repeats have been taken out of the body.
    pub page: Option<Page>,
}

/// What a handle stands for.
#[derive(Serialize, Deserialize)]
struct Bookmark {
    tool: String,
    position: Position,
    #[serde(default)]
    way: Way,
}

impl Pager {
    /// `input` has the provided arguments.
    pub async fn new(call: PreparedCall, paging: Paging, input: Value) -> Result<Self> {
        let fixed: Vec<&[String]> = call.provided.iter().map(Vec::as_slice).collect();
        let mut walk = Walk::new(paging, input, &fixed);
        let mut next = None;
        if let Some(handle) = handle_in(&call.context, &call.view) {
            let bookmark = Bookmark::read(&call.context, handle).await?;
            walk.go_to(&bookmark.position, bookmark.way);
            next = Some(Next::At(bookmark.position));
        }
        Ok(Self {
            call,
            walk,
            next,
            pages: 0,
        })
    }

    pub fn context(&self) -> &Context {
        &self.call.context
    }

    pub(super) fn is_shown_to_page(&self) -> bool {
        self.call.tool.definition.is_shown_to_page()
    }

    pub fn input(&self) -> &Value {
        self.walk.input()
    }

    pub fn linked_query(&self) -> &[String] {
        match &self.next {
            Some(Next::At(Position::Query(pairs))) => pairs,
            _ => &[],
        }
    }

    /// Reads a reply before it is masked, as a secret may stand in a cursor.
    pub async fn read(&mut self, reply: Reply) -> Result<Read> {
        let mut page = reply.http().and_then(|response| self.page_of(response));
        // A fake or a stub answers for each page alike, and so stands for a list of one page.
        if let Some(page) = &mut page
            && page.is_repeat
            && matches!(page.next, Next::Stuck(_))
            && self.context().services().is_offline
        {
            page.next = Next::End;
        }
        let Reply::Http(mut response) = mask(self.context(), reply).await? else {
            return Err(Error::configuration("only an operation has pages"));
        };
        if let Some(page) = &page {
            self.next = Some(page.next.clone());
            self.pages += 1;
            drop_repeated_items(&mut response.body, page);
        }
        Ok(Read { response, page })
    }

    fn page_of(&mut self, response: &HttpReply) -> Option<Page> {
        if !response.is_success() {
            return None;
        }
        let mut headers = Vec::new();
        for (name, value) in &response.headers {
            headers.push((name.as_str(), value.as_bytes()));
        }
        self.walk.read(&paging::Response {
            status: response.status,
            url: response.url.as_ref()?,
            headers: &headers,
            body: &response.body,
        })
    }

    /// Reads the next page, within `time` if that is less than the call's limit. `None` means that there is none.
    pub async fn further(&mut self, time: Duration, sent: &Sent) -> Result<Option<Read>> {
        let limit = self.call.limit;
        let time = time.min(limit);
        let Ok(reply) = tokio::time::timeout(time, self.send(time, sent)).await else {
            return Err(Error::of(
                ErrorKind::Timeout,
                format!("the call gave no result in {limit:?}"),
            ));
        };
        let reply = reply.map_err(|error| self.context().masked(error))?;
        if let Some(next) = reply
            .status()
            .and_then(|status| self.walk.after_refusal(status))
        {
            self.next = Some(next);
            return Ok(None);
        }
        self.context().emit(|| EventKind::Progress {
            progress: (self.pages + 1) as f64,
            total: None,
            message: None,
        });
        self.read(reply).await.map(Some)
    }

    async fn send(&self, time: Duration, sent: &Sent) -> Result<Reply> {
        let credential = self.call.connection.credential(self.context()).await?;
        // A server that honours an idempotency key would answer with the first page again.
        let mut input = self.input().clone();
        if let Some(place) = self.place_of_key() {
            _ = inputs::set(
                &mut input,
                place,
                self.context().key_of_page(self.pages).into(),
            );
        }
        let dispatch = Dispatch {
            input: &input,
            linked_query: self.linked_query(),
            page: Some(self.pages),
            credential,
            uploads: &Uploads::new(),
            streams: false,
            deadline: deadline(instant(), time),
            is_approved: false,
        };
        // The first page has claimed the call.
        self.call
            .send(dispatch, sent, std::future::ready(Ok(())))
            .await
    }

    /// Where the input has an idempotency key, unless the app provides that.
    fn place_of_key(&self) -> Option<&InputPath> {
        self.call
            .view
            .idempotency_key
            .as_ref()
            .filter(|place| !self.call.provided.contains(place))
    }

    /// An input that a caller can give to read on from the next page, if there is a way to.
    pub(super) async fn input_to_go_on(&self) -> Option<Value> {
        let Some(Next::At(position)) = &self.next else {
            return None;
        };
        let PreparedCall {
            tool,
            view,
            listing,
            context,
            provided,
            ..
        } = &self.call;
        let mut input = self.input().clone();
        for place in provided.iter().chain(self.place_of_key()) {
            inputs::take(&mut input, place);
        }
        input.as_object_mut()?.remove(PAGE_HANDLE);
        if let Some(mut plain) = self.with_query(input.clone())
            && !context.mask().value(&mut plain)
            && view
                .check(
                    plain.clone(),
                    tool,
                    &listing.catalog,
                    &context.services().limits,
                )
                .await
                .is_ok()
        {
            return Some(plain);
        }
        // What the server gave fits no input, so it is kept out of the caller's reach.
        let kept = Bookmark {
            tool: context.qualified_tool().to_owned(),
            position: position.clone(),
            way: self.walk.way(),
        };
        let mut kept = serde_json::to_value(kept).ok()?;
        let handle = random_id().ok()?;
        let mut input = context.input().clone();
        context.mask().value(&mut kept);
        offloaded::keep(context, &key(&handle), &kept, to_bytes(&kept).len())
            .await
            .ok()?;
        input
            .as_object_mut()?
            .insert(PAGE_HANDLE.to_owned(), handle.into());
        Some(input)
    }

    /// The input with the pairs of the server's link, if the document declares them all.
    fn with_query(&self, mut input: Value) -> Option<Value> {
        let plan = self.call.tool.definition.plan()?;
        for (name, value) in self
            .linked_query()
            .iter()
            .flat_map(|pair| url::form_urlencoded::parse(pair.as_bytes()))
        {
            let parameter = plan
                .parameters
                .iter()
                .find(|each| each.location == Location::Query && each.name == name)?;
            let is_the_apps = self
                .call
                .provided
                .iter()
                .any(|place| place.first() == Some(&parameter.input));
            if !is_the_apps && !input[&parameter.input].is_array() {
                input
                    .as_object_mut()?
                    .insert(parameter.input.clone(), value.into());
            }
        }
        Some(input)
    }
}

fn drop_repeated_items(body: &mut Value, page: &Page) {
    if let Some(items) = page.list.as_ref().and_then(|list| items_mut(body, list)) {
        let mut index = 0;
        items.retain(|_| {
            index += 1;
            page.repeated.binary_search(&(index - 1)).is_err()
        });
    }
}

pub(super) fn items_mut<'a>(body: &'a mut Value, list: &[String]) -> Option<&'a mut Vec<Value>> {
    list.iter()
        .try_fold(body, |value, step| value.get_mut(step))?
        .as_array_mut()
}

impl Bookmark {
    async fn read(context: &Context, handle: &str) -> Result<Self> {
        if let Some(stored) = offloaded::read(context, &key(handle)).await?
            && let Ok(bookmark) = Self::deserialize(stored)
            && bookmark.tool == context.qualified_tool()
        {
            return Ok(bookmark);
        }
        Err(Error::invalid(format!(
            "`{PAGE_HANDLE}` is unknown or has expired; start the list again"
        )))
    }
}

/// The handle of a position that the call's input holds.
pub(crate) fn handle_in<'a>(context: &'a Context, view: &View) -> Option<&'a str> {
    context.input()[PAGE_HANDLE]
        .as_str()
        .filter(|_| view.schema["properties"].get(PAGE_HANDLE).is_none())
}

/// The handle of an offloaded result has only hex digits, so neither kind can stand for the other.
fn key(handle: &str) -> String {
    "page-"
        .chars()
        .chain(handle.chars().filter(char::is_ascii_hexdigit).take(32))
        .collect()
}
