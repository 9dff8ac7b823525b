//! Reads a reply within a bound, or says why none came.

use std::error::Error as _;

use bytes::Bytes;
use reqwest::Response;
use url::Url;

use crate::{Error, ErrorKind, Result};

/// A failed request as an error that names neither the URL nor the host.
pub(crate) fn failure(error: &reqwest::Error) -> Error {
    let kind = if error.is_timeout() {
        ErrorKind::Timeout
    } else {
        ErrorKind::Transport
    };
    let what = if error.is_connect() {
        "the server cannot be reached"
    } else {
        "the exchange with the server broke off"
    };
    let host = error.url().and_then(Url::host_str).unwrap_or("\0");
    Error::of(
        kind,
        format!("{what}: {}", causes(error).replace(host, "the server")),
    )
}

/// The innermost cause. reqwest's own text holds the URL.
pub(super) fn causes(error: &reqwest::Error) -> String {
    std::iter::successors(error.source(), |cause| (*cause).source())
        .last()
        .map_or_else(|| "no cause given".to_owned(), ToString::to_string)
}

/// Reads a body of at most `most` bytes, and tells `progress` how many have come.
pub(crate) async fn read(
    response: &mut Response,
    most: usize,
    mut progress: impl FnMut(usize),
) -> Result<Bytes> {
    if response
        .content_length()
        .is_some_and(|length| length > most as u64)
    {
        return Err(too_large(most));
    }
    // Most bodies are one chunk, which is kept as it is.
    let (mut first, mut further, mut size) = (Bytes::new(), Vec::new(), 0);
    while let Some(chunk) = response.chunk().await.map_err(|error| failure(&error))? {
        size += chunk.len();
        if size > most {
            return Err(too_large(most));
        }
        progress(size);
        if first.is_empty() {
            first = chunk
        } else {
            further.push(chunk)
        }
    }
    Ok(if further.is_empty() {
        first
    } else {
        [vec![first], further].concat().concat().into()
    })
}

pub(crate) fn too_large(most: usize) -> Error {
    Error::of(
        ErrorKind::TooLarge,
        format!("the response is past the limit of {most} bytes; ask for less at a time"),
    )
}

/// A response's body as it arrives.
pub(crate) fn chunks(
    response: Response,
) -> impl futures_util::Stream<Item = Result<Bytes>> + Send + 'static {
    futures_util::TryStreamExt::map_err(response.bytes_stream(), |error| failure(&error))
}
