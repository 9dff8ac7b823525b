//! A request's body that is read while it is sent.

use std::io;

use bytes::{Bytes, BytesMut};
use futures_util::stream::{self, StreamExt, TryStreamExt};
use tokio::io::AsyncReadExt;

use crate::base::{Chunks, Upload, lock};
use crate::{Error, Result};

const CHUNK: usize = 256 << 10;

/// Its parts in order, each with its length if that is known.
#[derive(Clone)]
pub(crate) struct Streamed(Vec<(Upload, Option<u64>)>);

impl Streamed {
    pub fn new(parts: Vec<Upload>) -> Result<Self> {
        let measured = |part: Upload| {
            let length = match &part {
                Upload::Bytes(bytes) => Some(bytes.len() as u64),
                Upload::Path(..) => part.state()?.map(|(length, _)| length),
                Upload::Stream(_, length) => *length,
            };
            Ok((part, length))
        };
        parts
            .into_iter()
            .map(measured)
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn length(&self) -> Option<u64> {
        self.0
            .iter()
            .try_fold(0_u64, |sum, (_, length)| sum.checked_add((*length)?))
    }

    /// Whether it can be sent once more.
    pub fn is_whole(&self) -> bool {
        self.0
            .iter()
            .all(|(part, _)| !matches!(part, Upload::Stream(chunks, _) if lock(chunks).is_none()))
    }

    pub fn open(&self) -> Result<reqwest::Body> {
        let chunks = |(part, length): &(Upload, Option<u64>)| match part {
            Upload::Bytes(bytes) => Ok(stream::iter([Ok(bytes.clone())]).boxed()),
            Upload::Path(path, _) => Ok(stream::once(tokio::fs::File::open(path.clone()))
                .map_ok(read(length.unwrap_or(0)))
                .try_flatten()
                .boxed()),
            Upload::Stream(chunks, _) => lock(chunks).take().ok_or_else(|| {
                Error::invalid(
                    "the upload's stream has been read already, so it cannot be sent again",
                )
            }),
        };
        let parts: Vec<Chunks> = self.0.iter().map(chunks).collect::<Result<_>>()?;
        Ok(reqwest::Body::wrap_stream(stream::iter(parts).flatten()))
    }
}

/// Reads exactly `length` bytes of a file, as the request has announced that many.
fn read(length: u64) -> impl Fn(tokio::fs::File) -> Chunks {
    move |file| {
        let next = async |mut rest: tokio::io::Take<tokio::fs::File>| {
            let mut chunk = BytesMut::with_capacity(CHUNK);
            match (rest.limit(), rest.read_buf(&mut chunk).await?) {
                (0, _) => Ok(None),
                (_, 0) => Err(io::Error::other(
                    "the file became shorter while it was being sent",
                )),
                _ => Ok(Some((Bytes::from(chunk), rest))),
            }
        };
        stream::try_unfold(file.take(length), next).boxed()
    }
}
