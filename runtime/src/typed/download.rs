//! A response's body as it arrives: in chunks, as lines of JSON, or as server-sent events.

use std::fmt;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_util::stream::{self, BoxStream, Stream, StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;

use crate::base::{Caller, UnreadBody, random_id};
use crate::{Error, ErrorKind, Output, Result, transport};

/// A response's body as it arrives, from [`Session::download`](crate::Session::download). It is a [`Stream`] of chunks
/// too. It fails if nothing comes for as long as a call may take.
///
/// ```
/// use toolwire::{RunError, Session, Tool};
///
/// async fn save(session: &Session, export: impl Tool) -> Result<u64, RunError> {
///     Ok(session.download(export).await?.body.save("export.csv").await?)
/// }
/// ```
#[must_use = "the body is lost unless it is read"]
pub struct Download {
    chunks: BoxStream<'static, Result<Bytes>>,
    /// The size of one line or event.
    most_bytes: usize,
}

/// The values in a body of NDJSON, from [`Download::lines`]. It is a [`Stream`] too.
#[must_use = "the body is lost unless it is read"]
pub struct Lines<T>(BoxStream<'static, Result<T>>);

/// The events in a `text/event-stream` body, from [`Download::events`]. It is a [`Stream`] too.
#[must_use = "the body is lost unless it is read"]
pub struct Events(BoxStream<'static, Result<ServerEvent>>);

/// One server-sent event.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerEvent {
    /// Its type, if it names one.
    pub event: Option<String>,
    /// Its data, with several lines joined.
    pub data: String,
    /// Its id, if it has one.
    pub id: Option<String>,
}

impl Download {
    #[cfg(feature = "cli")]
    pub(crate) fn of(bytes: Vec<u8>) -> Self {
        Self {
            most_bytes: bytes.len(),
            chunks: Box::pin(futures_util::stream::iter([Ok(bytes.into())])),
        }
    }

    /// The body that is still to be read, or else the one that has been.
    pub(crate) fn new(
        output: &Output,
        caller: Arc<Caller>,
        patience: Duration,
        most_bytes: usize,
    ) -> Self {
        let unread = output
            .reply()
            .http()
            .and_then(|response| response.unread.as_ref());
        let Some(chunks) = unread.and_then(UnreadBody::take) else {
            let whole = match output.bytes() {
                Some(bytes) => bytes.clone(),
                None => output.whole().to_string().into(),
            };
            return Self {
                chunks: stream::iter([Ok(whole)]).boxed(),
                most_bytes,
            };
        };
        let chunks = stream::try_unfold((chunks, caller), move |(mut chunks, caller)| async move {
            let chunk = tokio::select! {
                biased;
                () = caller.cancelled() => Err(Error::of(ErrorKind::Cancelled, "the call was cancelled")),
                chunk = chunks.try_next() => chunk,
                () = tokio::time::sleep(patience) => {
                    Err(Error::of(ErrorKind::Timeout, format!("the server has sent nothing for {patience:?}")))
                }
            };
            Ok(chunk?.map(|chunk| (chunk, (chunks, caller))))
        });
        Self {
            chunks: chunks.fuse().boxed(),
            most_bytes,
        }
    }

    /// The next chunk, or `None` at the end.
    pub async fn next(&mut self) -> Option<Result<Bytes>> {
        self.chunks.next().await
    }

    /// Writes the body to a file, and gives its length. A file that exists is replaced only once all of the body has
    /// come, and keeps its permissions.
    pub async fn save(mut self, path: impl AsRef<Path>) -> Result<u64> {
        let path = path.as_ref();
        let unwritable = |error| Error::new(format!("cannot write `{}`: {error}", path.display()));
        // A link's target is replaced, and a device or a pipe is written to as it is.
        let path = &tokio::fs::canonicalize(path)
            .await
            .unwrap_or_else(|_| path.to_owned());
        let old = tokio::fs::symlink_metadata(path).await.ok();
        let is_plain = old.as_ref().is_none_or(|old| old.is_file());
        let draft = Draft(
            is_plain
                .then(|| {
                    Ok::<_, Error>(
                        path.with_added_extension(format!("{}.part", &random_id()?[..8])),
                    )
                })
                .transpose()?,
        );
        let mut file = tokio::fs::File::create(draft.0.as_deref().unwrap_or(path))
            .await
            .map_err(unwritable)?;
        if let Some(old) = old.filter(|_| is_plain) {
            file.set_permissions(old.permissions())
                .await
                .map_err(unwritable)?;
        }
        let mut length = 0;
        while let Some(chunk) = self.chunks.try_next().await? {
            file.write_all(&chunk).await.map_err(unwritable)?;
            length += chunk.len() as u64;
        }
        file.flush().await.map_err(unwritable)?;
        match &draft.0 {
            Some(draft) => tokio::fs::rename(draft, path)
                .await
                .map(|()| length)
                .map_err(unwritable),
            None => Ok(length),
        }
    }

    /// Reads the body as NDJSON. A line may be as large as a response.
    pub fn lines<T: DeserializeOwned + Send + 'static>(self) -> Lines<T> {
        let next = async |(mut download, mut rest): (Self, BytesMut)| {
            let Some(line) = download.next_line(&mut rest).await? else {
                return Ok(None);
            };
            let unfit = |error| {
                Error::of(
                    ErrorKind::Tool,
                    "a line of the response does not fit its type",
                )
                .caused_by(error)
            };
            Ok(Some((
                serde_json::from_slice(&line).map_err(unfit)?,
                (download, rest),
            )))
        };
        Lines(
            stream::try_unfold((self, BytesMut::new()), next)
                .fuse()
                .boxed(),
        )
    }

    /// Reads the body as server-sent events. An event may be as large as a response.
    pub fn events(self) -> Events {
        let events = transport::events(self.chunks, self.most_bytes);
        let with_data = |sse: sse_stream::Sse| {
            sse.data.map(|data| ServerEvent {
                event: sse.event,
                data,
                id: sse.id,
            })
        };
        Events(
            events
                .try_filter_map(move |sse| std::future::ready(Ok(with_data(sse))))
                .fuse()
                .boxed(),
        )
    }

    /// The next line that is not blank. `rest` is what has come after the last.
    async fn next_line(&mut self, rest: &mut BytesMut) -> Result<Option<BytesMut>> {
        let mut searched = 0;
        loop {
            let line = match memchr::memchr(b'\n', &rest[searched..]) {
                Some(at) => rest.split_to(std::mem::take(&mut searched) + at + 1),
                None if rest.len() > self.most_bytes => {
                    return Err(transport::too_large(self.most_bytes));
                }
                None => {
                    searched = rest.len();
                    let Some(chunk) = self.chunks.try_next().await? else {
                        return Ok(Some(rest.split()).filter(|last| !last.trim_ascii().is_empty()));
                    };
                    rest.extend_from_slice(&chunk);
                    continue;
                }
            };
            if !line.trim_ascii().is_empty() {
                return Ok(Some(line));
            }
        }
    }
}

/// A file that is removed unless it has been renamed, also when the download is dropped.
struct Draft(Option<std::path::PathBuf>);

impl Drop for Draft {
    fn drop(&mut self) {
        self.0
            .iter()
            .for_each(|path| _ = std::fs::remove_file(path));
    }
}

impl Default for Download {
    /// An empty body.
    fn default() -> Self {
        Self {
            chunks: stream::empty().boxed(),
            most_bytes: 0,
        }
    }
}

impl<T> Lines<T> {
    /// The next value, or `None` at the end.
    pub async fn next(&mut self) -> Option<Result<T>> {
        self.0.next().await
    }
}

impl Events {
    /// The next event, or `None` at the end.
    pub async fn next(&mut self) -> Option<Result<ServerEvent>> {
        self.0.next().await
    }
}

macro_rules! streams {
    ($([$($generic:ident)?] $name:ident.$field:tt gives $item:ty;)*) => {$(
        impl<$($generic)?> Stream for $name<$($generic)?> {
            type Item = Result<$item>;

            fn poll_next(mut self: Pin<&mut Self>, waker: &mut Context<'_>) -> Poll<Option<Self::Item>> {
                self.$field.poll_next_unpin(waker)
            }
        }

        impl<$($generic)?> fmt::Debug for $name<$($generic)?> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

streams! {
    [] Download.chunks gives Bytes;
    [T] Lines.0 gives T;
    [] Events.0 gives ServerEvent;
}
