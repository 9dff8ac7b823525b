//! Sends a call again for each further page of its list.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwire_spec::definition::Location;
use toolwire_spec::inputs::{self, InputPath};
use toolwire_spec::json::to_bytes;
use toolwire_spec::page_plan::Paging;
use toolwire_spec::paging::{Next, Page, Position, Reply, Walk, Way};

use super::offloaded;
use super::steps::mask;
use crate::backend::{Call, ResolvedConnection, Sent};
use crate::base::{Origin, Uploads, deadline, instant, random_id};
use crate::catalog::{Entry, Listing, PAGE_HANDLE, View};
use crate::{Context, Error, ErrorKind, EventKind, Output, Result};

/// A call that has passed every step before sending.
pub(super) struct Cleared {
    pub connection: Arc<ResolvedConnection>,
    pub listing: Listing,
    pub tool: Arc<Entry>,
    pub view: Arc<View>,
    pub context: Context,
    pub with_approver: Context,
    pub provided: Vec<InputPath>,
    pub limit: Duration,
}

pub(crate) struct Pager {
    call: Cleared,
    walk: Walk,
    /// The page that is to be read next. The first has no position.
    pub next: Option<Next>,
    pub pages: usize,
}

/// A response, with its secrets masked.
pub(crate) struct Read {
    pub output: Output,
    /// `None` if it is no page of a list.
    pub page: Option<Page>,
}

/// What a handle stands for.
#[derive(Serialize, Deserialize)]
struct Kept {
    tool: String,
    position: Position,
    #[serde(default)]
    way: Way,
}

impl Pager {
    /// `input` has the provided arguments.
    pub(super) async fn new(call: Cleared, paging: Paging, input: Value) -> Result<Self> {
        let (context, fixed) = (
            call.context.clone(),
            call.provided.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        );
        let mut pager = Self {
            walk: Walk::new(paging, input, &fixed),
            call,
            next: None,
            pages: 0,
        };
        if let Some(handle) = handle_in(&context, &pager.call.view) {
            let kept = offloaded::read(&context, &key(handle))
                .await?
                .and_then(|kept| Kept::deserialize(kept).ok());
            let Some(Kept { position, way, .. }) =
                kept.filter(|kept| kept.tool == context.qualified_tool())
            else {
                return Err(Error::invalid(format!(
                    "`{PAGE_HANDLE}` is unknown or has expired; start the list again"
                )));
            };
            pager.walk.go_to(&position, way);
            pager.next = Some(Next::At(position));
        }
        Ok(pager)
    }

    pub fn context(&self) -> &Context {
        &self.call.context
    }

    pub(super) fn is_shown_to_page(&self) -> bool {
        self.call.tool.definition.is_shown_to_page()
    }

    pub(super) fn input(&self) -> &Value {
        self.walk.input()
    }

    pub(super) fn linked_query(&self) -> &[String] {
        if let Some(Next::At(Position::Query(pairs))) = &self.next {
            pairs
        } else {
            &[]
        }
    }

    /// Reads a response before it is masked, as a secret may stand in a cursor.
    pub(super) async fn read(&mut self, output: Output) -> Result<Read> {
        let page = match &output.origin {
            Origin::Http {
                status: status @ 200..300,
                headers,
                url: Some(url),
                ..
            } => {
                let texts = headers
                    .iter()
                    .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
                let (headers, body) = (&texts.collect::<Vec<_>>(), &output.value["body"]);
                self.walk.read(&Reply {
                    status: *status,
                    url,
                    headers,
                    body,
                })
            }
            _ => None,
        };
        if let Some(page) = &page {
            (self.next, self.pages) = (Some(page.next.clone()), self.pages + 1);
        }
        let output = Output {
            tool: self.context().qualified_tool().to_owned(),
            ..output
        };
        Ok(Read {
            output: mask(self.context(), output).await?,
            page,
        })
    }

    /// Reads the next page, within `time` if that is less than the call's limit. `None` means that there is none.
    pub async fn further(&mut self, time: Duration, sent: &Sent) -> Result<Option<Read>> {
        let (context, time) = (self.context().clone(), time.min(self.call.limit));
        let late = |_| {
            Err(Error::of(
                ErrorKind::Timeout,
                format!("the call gave no result in {:?}", self.call.limit),
            ))
        };
        let output = tokio::time::timeout(time, self.send(time, sent))
            .await
            .unwrap_or_else(late);
        let output = output.map_err(|error| context.masked(error))?;
        if self.walk.is_guessing() && matches!(output.status(), Some(404 | 416)) {
            self.next = Some(Next::End);
            return Ok(None);
        }
        context.emit(|| EventKind::Progress {
            progress: (self.pages + 1) as f64,
            total: None,
            message: None,
        });
        self.read(output).await.map(Some)
    }

    async fn send(&self, time: Duration, sent: &Sent) -> Result<Output> {
        let Cleared {
            connection,
            listing,
            tool,
            context,
            with_approver,
            provided,
            ..
        } = &self.call;
        let (provided, credential) = (
            provided.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            connection.credential(context).await?,
        );
        // A server that honours an idempotency key would answer with the first page again.
        let mut input = self.input().clone();
        if let Some(place) = self.place_of_key() {
            _ = inputs::set(&mut input, place, context.key_of_page(self.pages).into());
        }
        let (input, linked_query, provided) = (&input, self.linked_query(), &provided);
        let deadline = deadline(instant(), time);
        let _turn = connection
            .throttle
            .turn(connection, context, &credential)
            .await;
        let call = Call {
            connection,
            listing,
            tool,
            context,
            with_approver,
            input,
            provided,
            linked_query,
            page: Some(self.pages),
            credential,
            middleware: None,
            uploads: &Uploads::new(),
            streams: false,
            deadline,
            is_approved: false,
            sent,
        };
        connection.backend.prepare(call).await?.await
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
        let Cleared {
            tool,
            view,
            listing,
            context,
            provided,
            ..
        } = &self.call;
        let mut input = self.input().clone();
        provided
            .iter()
            .chain(self.place_of_key())
            .for_each(|place| drop(inputs::take(&mut input, place)));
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
        let kept = Kept {
            tool: context.qualified_tool().to_owned(),
            position: position.clone(),
            way: self.walk.way(),
        };
        let mut kept = serde_json::to_value(kept).ok()?;
        let (handle, mut input) = (random_id().ok()?, context.input().clone());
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

/// The handle of a position that the call's input holds.
pub(super) fn handle_in<'a>(context: &'a Context, view: &View) -> Option<&'a str> {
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
