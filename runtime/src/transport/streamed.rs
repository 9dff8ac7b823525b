//! A request's body that is read while it is sent.

use std::io;

use bytes::{Bytes, BytesMut};
use futures_util::stream::{self, StreamExt, TryStreamExt};
use tokio::fs::File;
use tokio::io::{AsyncReadExt, Take};

use crate::base::{Chunks, Upload, lock};
use crate::{Error, Result};

const CHUNK: usize = 256 << 10;

#[derive(Clone)]
pub(crate) struct Streamed(Vec<Part>);

#[derive(Clone)]
struct Part {
    upload: Upload,
    length: Option<u64>,
}

impl Streamed {
    pub fn new(uploads: Vec<Upload>) -> Result<Self> {
        let mut parts = Vec::new();
        for upload in uploads {
            let length = match &upload {
                Upload::Bytes(bytes) => Some(bytes.len() as u64),
                Upload::Path(..) => upload.state()?.map(|(length, _)| length),
                Upload::Stream(_, length) => *length,
            };
            parts.push(Part { upload, length });
        }
        Ok(Self(parts))
    }

    /// The length, if that of every part is known.
    pub fn length(&self) -> Option<u64> {
        let mut sum: u64 = 0;
        for part in &self.0 {
            sum = sum.checked_add(part.length?)?;
        }
        Some(sum)
    }

    /// Whether it can be sent once more.
    pub fn is_whole(&self) -> bool {
        self.0.iter().all(|part| match &part.upload {
            Upload::Stream(chunks, _) => lock(chunks).is_some(),
            Upload::Bytes(_) | Upload::Path(..) => true,
        })
    }

    pub fn open(&self) -> Result<reqwest::Body> {
        let parts: Vec<Chunks> = self.0.iter().map(Part::open).collect::<Result<_>>()?;
        Ok(reqwest::Body::wrap_stream(stream::iter(parts).flatten()))
    }
}

impl Part {
    fn open(&self) -> Result<Chunks> {
        match &self.upload {
            Upload::Bytes(bytes) => Ok(stream::iter([Ok(bytes.clone())]).boxed()),
            Upload::Path(path, _) => {
                let length = self.length.unwrap_or(0);
                let opened = stream::once(File::open(path.clone()));
                Ok(opened
                    .map_ok(move |file| read_exactly(file, length))
                    .try_flatten()
                    .boxed())
            }
            Upload::Stream(chunks, _) => lock(chunks).take().ok_or_else(|| {
                Error::invalid(
                    "the upload's stream has been read already, so it cannot be sent again",
                )
            }),
        }
    }
}

/// Reads exactly `length` bytes of a file, as the request has announced that many.
fn read_exactly(file: File, length: u64) -> Chunks {
    let next = async |mut rest: Take<File>| {
        if rest.limit() == 0 {
            return Ok(None);
        }
        let mut chunk = BytesMut::with_capacity(CHUNK);
        if rest.read_buf(&mut chunk).await? == 0 {
            return Err(io::Error::other(
                "the file became shorter while it was being sent",
            ));
        }
        Ok(Some((Bytes::from(chunk), rest)))
    };
    stream::try_unfold(file.take(length), next).boxed()
}
