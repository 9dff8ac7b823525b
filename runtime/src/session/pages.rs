//! Lists as streams of typed pages and items.

use std::fmt;
use std::pin::Pin;
use std::task::{self, Poll};
use std::time::Duration;

use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use serde_json::Value;
use toolwire_spec::inputs;
use toolwire_spec::paging::{Next, Page};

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
            decode: item::<T>,
        }
    }

    fn reads(&self, name: &'static str, connection: Option<String>, input: Result<Value>) -> Reads {
        let first = State::First(self.unconfined(), name, connection, input);
        stream::unfold(first, |state| async {
            match state {
                State::First(session, name, connection, input) => {
                    let call = session.typed_call(name, connection, input).await;
                    Some(first_page(session, call).await)
                }
                State::Further(pager) => further_page(pager).await,
                State::Ended => None,
            }
        })
        .fuse()
        .boxed()
    }
}

/// Each outcome, with its page if it is one.
type Reads = BoxStream<'static, (Outcome, Option<Page>)>;
type Step = ((Outcome, Option<Page>), State);

enum State {
    /// The tool, the connection that it has been moved to, and its input.
    First(Session, &'static str, Option<String>, Result<Value>),
    Further(Box<Pager>),
    Ended,
}

fn failed(error: Error) -> Step {
    ((Outcome::Failed(error), None), State::Ended)
}

async fn first_page(session: Session, call: Result<ToolCall>) -> Step {
    let call = match call {
        Ok(call) => call.all_pages(),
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
            (Outcome::Done(output), Some(further.first)),
            State::Further(further.pager),
        ),
        ending => match ending.into_outcome(&context).await {
            Ok(outcome) => ((outcome, None), State::Ended),
            Err(error) => failed(error),
        },
    }
}

async fn further_page(mut pager: Box<Pager>) -> Option<Step> {
    let (context, sent) = (pager.context().clone(), Sent::default());
    let most = context.services().limits.streamed_pages;
    let more_remain = |kind, why: &str| {
        Some(failed(Error::of(
            kind,
            format!("the list is not whole. More remain: {why}"),
        )))
    };
    loop {
        match &pager.next {
            Some(Next::At(_)) if pager.pages < most => {}
            Some(Next::At(_)) => {
                return more_remain(
                    ErrorKind::TooLarge,
                    &format!("a stream stops at {most} pages"),
                );
            }
            Some(Next::Stuck(why)) => return more_remain(ErrorKind::Tool, why),
            Some(Next::End) | None => return None,
        }
        let read = tokio::select! {
            biased;
            () = context.caller().cancelled() => Err(Error::of(ErrorKind::Cancelled, "the call was cancelled")),
            read = pager.further(Duration::MAX, &sent) => read,
        };
        let Read { response, page } = match read.transpose()? {
            Ok(read) => read,
            Err(error) => return Some(failed(error)),
        };
        if page.is_none() && response.is_success() {
            return Some(failed(refusal(&response)));
        }
        let output = Output::new(context.qualified_tool(), Reply::Http(response), None);
        return Some(match page {
            Some(page) if page.known > 0 && page.known == listed(&output, &page).len() => continue,
            Some(page) => ((Outcome::Done(output), Some(page)), State::Further(pager)),
            None => ((Outcome::Done(output), None), State::Ended),
        });
    }
}

fn body(output: &Output) -> &Value {
    output
        .reply()
        .http()
        .map_or(&Value::Null, |response| &response.body)
}

fn listed<'a>(output: &'a Output, page: &Page) -> &'a [Value] {
    inputs::get(body(output), &page.list)
        .as_array()
        .map_or(&[], Vec::as_slice)
}

fn item<T: Paged>(output: &Output, page: &Page, at: usize) -> Result<T::Item, RunError> {
    let (status, value) = (
        output.status().unwrap_or_default(),
        &listed(output, page)[at],
    );
    // The bytes only tell the decoder that this is a response.
    wire::decode(&Payload {
        value,
        status,
        raw: Some(b" "),
        content_type: None,
    })
    .map_err(|fault| {
        let steps = page
            .list
            .iter()
            .map(|step| format!("/{}", step.replace('~', "~0").replace('/', "~1")));
        let place = format!("{}/{at}{}", steps.collect::<String>(), fault.place());
        let raw = output.bytes().cloned();
        RunError::mismatch(place, fault.expected, status, body(output), raw)
    })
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
    /// The page whose items are being handed out. It counts those that have been as known.
    current: Option<(Output, Page)>,
    decode: fn(&Output, &Page, usize) -> Result<T::Item, RunError>,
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
            if let Some((output, page)) = this
                .current
                .as_mut()
                .filter(|(output, page)| page.known < listed(output, page).len())
            {
                page.known += 1;
                break (this.decode)(output, page, page.known - 1);
            }
            match task::ready!(this.reads.poll_next_unpin(waker)) {
                Some((Outcome::Done(output), Some(page))) => this.current = Some((output, page)),
                Some((outcome, _)) => break Err(outcome.into_no_list(T::NAME, T::__IS_MOVED)),
                None => return Poll::Ready(None),
            }
        };
        if item.is_err() {
            (this.reads, this.current) = (stream::empty().boxed(), None);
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
