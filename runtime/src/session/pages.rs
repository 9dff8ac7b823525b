//! Lists as streams of typed pages and items.

use std::fmt;
use std::pin::Pin;
use std::task::{self, Poll};
use std::time::Duration;

use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use serde_json::Value;
use toolwire_spec::inputs;
use toolwire_spec::paging::Next;

use super::Session;
use crate::backend::Sent;
use crate::base::{Audience, Reading, Reply};
use crate::call::{self, Ending};
use crate::result::{Pager, Read, refusal};
use crate::typed::wire::{self, Payload};
use crate::{Error, ErrorKind, Outcome, Output, Paged, Response, Result, RunError, Tool, ToolCall};

impl Session {
    /// Reads a list a page at a time, each when it is asked for. The stream ends after its first error.
    ///
    /// One approval covers all pages. If it has to be asked for, the stream ends with [`RunError::Paused`], and the
    /// answer's outcome is one response that holds the items of all pages.
    pub fn pages<T: Tool>(&self, tool: T) -> Pages<T> {
        Pages {
            reads: self.reads(T::NAME, tool.__connection(), tool.__input()),
            decode: Outcome::typed::<T>,
        }
    }

    /// Reads the items of a list, and asks for a further page whenever it needs one. It is otherwise like
    /// [`pages`](Self::pages).
    pub fn items<T: Paged>(&self, tool: T) -> Items<T> {
        Items {
            reads: self.reads(T::NAME, tool.__connection(), tool.__input()),
            current: None,
            decode: OpenPage::next_item::<T>,
        }
    }

    fn reads(&self, name: &'static str, connection: Option<String>, input: Result<Value>) -> Reads {
        let first = State::First(self.unconfined(), name, connection, input);
        let advance = |state| async {
            match state {
                State::First(session, name, connection, input) => {
                    let call = session.typed_call(name, connection, input).await;
                    Some(first_page(session, call).await)
                }
                State::Further(pager) => further_page(pager).await,
                State::Ended => None,
            }
        };
        stream::unfold(first, advance).fuse().boxed()
    }
}

/// Each outcome, with the place of its items if it has a list.
type Reads = BoxStream<'static, (Outcome, Option<Place>)>;
type Place = Vec<String>;
type NextItem<Item> = fn(&mut OpenPage) -> Option<Result<Item, RunError>>;
type Advance = ((Outcome, Option<Place>), State);

enum State {
    /// The tool, the connection that it has been moved to, and its input.
    First(Session, &'static str, Option<String>, Result<Value>),
    Further(Box<Pager>),
    Ended,
}

fn last(outcome: Outcome) -> Advance {
    ((outcome, None), State::Ended)
}

fn failed(error: Error) -> Advance {
    last(Outcome::Failed(error))
}

fn not_whole(kind: ErrorKind, why: &str) -> Advance {
    failed(Error::of(
        kind,
        format!("the list is not whole. More may remain: {why}"),
    ))
}

async fn first_page(session: Session, call: Result<ToolCall>) -> Advance {
    let (_work, call) = match session.admit().and_then(|work| Ok((work, call?))) {
        Ok((work, call)) => (work, call.all_pages()),
        Err(error) => return failed(error),
    };
    let context = session.context();
    let reading = Reading {
        by_page: true,
        ..Audience::Rust.into()
    };
    match call::start(
        session.directory(),
        &context,
        call,
        reading,
        &Sent::default(),
    )
    .await
    {
        Ending::FirstPage(output, further) => (
            (Outcome::Done(output), further.first.list),
            State::Further(further.pager),
        ),
        ending => last(
            ending
                .into_outcome(&context)
                .await
                .unwrap_or_else(Outcome::Failed),
        ),
    }
}

async fn further_page(mut pager: Box<Pager>) -> Option<Advance> {
    let context = pager.context().clone();
    let sent = Sent::default();
    let most = context.services().limits.streamed_pages;
    loop {
        match &pager.next {
            Some(Next::At(_)) if pager.pages < most => {}
            Some(Next::At(_)) => {
                return Some(not_whole(
                    ErrorKind::TooLarge,
                    &format!("a stream stops at {most} pages"),
                ));
            }
            Some(Next::Stuck(why)) => return Some(not_whole(ErrorKind::Tool, why)),
            Some(Next::End) | None => return None,
        }
        let read = tokio::select! {
            biased;
            () = context.caller().cancelled() => Err(Error::of(ErrorKind::Cancelled, "the call was cancelled")),
            read = pager.further(Duration::MAX, &sent) => read,
        };
        let Read { response, page } = match read {
            Ok(Some(read)) => read,
            Ok(None) => continue,
            Err(error) => return Some(failed(error)),
        };
        if page.is_none() && response.is_success() {
            return Some(failed(refusal(&response)));
        }
        let mut output = Output::new(context.qualified_tool(), Reply::Http(response), None);
        output.describe(context.operation(), None);
        let outcome = Outcome::Done(output);
        match page {
            Some(page) if page.is_repeat => {}
            Some(page) => return Some(((outcome, page.list), State::Further(pager))),
            None => return Some(last(outcome)),
        }
    }
}

/// A page whose items are being handed out.
struct OpenPage {
    output: Output,
    list: Place,
    /// The index of the next item.
    next: usize,
}

impl OpenPage {
    fn next_item<T: Paged>(&mut self) -> Option<Result<T::Item, RunError>> {
        let index = self.next;
        self.next += 1;
        let value = inputs::get(self.output.body(), &self.list)
            .as_array()?
            .get(index)?;
        let status = self.output.status().unwrap_or_default();
        // The bytes only tell the decoder that this is a response.
        let payload = Payload {
            value,
            status,
            raw: Some(b" "),
            content_type: None,
        };
        Some(wire::decode(&payload).map_err(|fault| {
            let mut place = String::new();
            for step in &self.list {
                place += &format!("/{}", step.replace('~', "~0").replace('/', "~1"));
            }
            place += &format!("/{index}{}", fault.place());
            RunError::mismatch(
                place,
                fault.expected,
                status,
                self.output.body(),
                self.output.bytes().cloned(),
            )
        }))
    }
}

/// The pages of a list, from [`Session::pages`]. It is a [`Stream`] too.
#[must_use = "nothing is read until a page is asked for"]
pub struct Pages<T: Tool> {
    reads: Reads,
    decode: fn(Outcome) -> Result<Response<T::Output>, RunError>,
}

impl<T: Tool> Pages<T> {
    /// The next page, or `None` after the last.
    pub async fn next(&mut self) -> Option<Result<Response<T::Output>, RunError>> {
        StreamExt::next(self).await
    }
}

impl<T: Tool> Stream for Pages<T> {
    type Item = Result<Response<T::Output>, RunError>;

    fn poll_next(
        mut self: Pin<&mut Self>,
        waker: &mut task::Context<'_>,
    ) -> Poll<Option<Self::Item>> {
        let page = task::ready!(self.reads.poll_next_unpin(waker))
            .map(|(outcome, _)| (self.decode)(outcome));
        if matches!(page, Some(Err(_))) {
            self.reads = stream::empty().boxed();
        }
        Poll::Ready(page)
    }
}

/// The items of a list, from [`Session::items`]. It is a [`Stream`] too.
///
/// ```
/// use toolwire::{Paged, RunError, Session};
///
/// async fn all<T: Paged>(session: &Session, list: T) -> Result<Vec<T::Item>, RunError> {
///     let (mut items, mut all) = (session.items(list), Vec::new());
///     while let Some(item) = items.next().await {
///         all.push(item?);
///     }
///     Ok(all)
/// }
/// ```
#[must_use = "nothing is read until an item is asked for"]
pub struct Items<T: Paged> {
    reads: Reads,
    current: Option<OpenPage>,
    decode: NextItem<T::Item>,
}

impl<T: Paged> Items<T> {
    /// The next item, or `None` after the last.
    pub async fn next(&mut self) -> Option<Result<T::Item, RunError>> {
        StreamExt::next(self).await
    }
}

impl<T: Paged> Stream for Items<T> {
    type Item = Result<T::Item, RunError>;

    fn poll_next(self: Pin<&mut Self>, waker: &mut task::Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        let item = loop {
            if let Some(item) = this.current.as_mut().and_then(this.decode) {
                break item;
            }
            match task::ready!(this.reads.poll_next_unpin(waker)) {
                Some((Outcome::Done(output), Some(list))) => {
                    this.current = Some(OpenPage {
                        output,
                        list,
                        next: 0,
                    })
                }
                Some((outcome, _)) => break Err(outcome.into_no_list(T::NAME, T::__IS_MOVED)),
                None => return Poll::Ready(None),
            }
        };
        if item.is_err() {
            this.reads = stream::empty().boxed();
            this.current = None;
        }
        Poll::Ready(Some(item))
    }
}

impl<T: Tool> fmt::Debug for Pages<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pages")
            .field("tool", &T::NAME)
            .finish_non_exhaustive()
    }
}

impl<T: Paged> fmt::Debug for Items<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Items")
            .field("tool", &T::NAME)
            .finish_non_exhaustive()
    }
}
