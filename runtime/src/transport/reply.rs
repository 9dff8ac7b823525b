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
    let mut cause = root_cause(error);
    if let Some(host) = error.url().and_then(Url::host_str) {
        cause = cause.replace(host, "the server");
    }
    Error::of(kind, format!("{what}: {cause}"))
}

/// The innermost cause. reqwest's own text holds the URL.
pub(super) fn root_cause(error: &reqwest::Error) -> String {
    let Some(mut cause) = error.source() else {
        return "no cause given".to_owned();
    };
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    cause.to_string()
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
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| failure(&error))? {
        if body.len() + chunk.len() > most {
            return Err(too_large(most));
        }
        body.extend_from_slice(&chunk);
        progress(body.len());
    }
    Ok(body.into())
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
