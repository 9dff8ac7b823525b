//! Reads an event stream within bounds.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use sse_stream::{Sse, SseStream};

use super::too_large;
use crate::{Error, ErrorKind, Result};

/// How soon a server may ask to be connected to again.
const SHORTEST_RETRY_MILLIS: u64 = 100;

/// The events in a body's chunks. The stream ends after its first error.
pub(crate) fn events(
    chunks: impl Stream<Item = Result<Bytes>> + Send + 'static,
    most_bytes: usize,
) -> BoxStream<'static, Result<Sse>> {
    let since_event = Arc::new(AtomicUsize::new(0));
    let counted = since_event.clone();
    let chunks = chunks.map(move |chunk| {
        let chunk = chunk?;
        // What has come since the last event is in memory. That can be one chunk more than is counted.
        let held = counted.fetch_add(chunk.len(), Ordering::Relaxed);
        if held > most_bytes {
            return Err(too_large(most_bytes));
        }
        Ok(chunk)
    });
    // Some servers leave out the blank line after their last event.
    let chunks = chunks.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
    let events = SseStream::from_bytes_stream(chunks).map(move |event| {
        since_event.store(0, Ordering::Relaxed);
        match event {
            Ok(event)
                if event
                    .data
                    .as_ref()
                    .is_some_and(|data| data.len() > most_bytes) =>
            {
                Err(too_large(most_bytes))
            }
            Ok(event) => Ok(Sse {
                retry: event.retry.map(|millis| millis.max(SHORTEST_RETRY_MILLIS)),
                ..event
            }),
            Err(sse_stream::Error::Body(error)) => Err(error
                .downcast::<Error>()
                .map_or_else(|_| unreadable(), |error| *error)),
            Err(_) => Err(unreadable()),
        }
    });
    stream::unfold(Some(Box::pin(events)), async |events| {
        let mut events = events?;
        let event = events.next().await?;
        let rest = if event.is_ok() { Some(events) } else { None };
        Some((event, rest))
    })
    .boxed()
}

fn unreadable() -> Error {
    Error::of(
        ErrorKind::Transport,
        "the exchange with the server broke off: its event stream cannot be read",
    )
}
