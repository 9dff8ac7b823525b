//! Files that travel beside a typed call's input, because they are too large to be in it.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use serde::{Deserialize, Serialize};

use super::millis;
use crate::{Error, ErrorKind, Result};

/// By the text that stands for each in the input. Only a typed call has any, so a model cannot name one.
pub(crate) type Uploads = BTreeMap<String, Upload>;
pub(crate) type Chunks = BoxStream<'static, io::Result<Bytes>>;

#[derive(Clone)]
#[cfg_attr(not(feature = "openapi"), allow(dead_code))]
pub(crate) enum Upload {
    Bytes(Bytes),
    /// With the state that the file had when its call paused, if it did.
    Path(PathBuf, Option<FileState>),
    /// With its length, if that is known. The first request takes it.
    Stream(Arc<Mutex<Option<Chunks>>>, Option<u64>),
}

/// A file's length, and when it was last changed.
pub(crate) type FileState = (u64, u64);

/// An upload as a paused call keeps it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum KeptUpload {
    Base64(String),
    Path(PathBuf, FileState),
}

impl Upload {
    pub fn keep(&self) -> Result<KeptUpload> {
        match self {
            Self::Bytes(bytes) => Ok(KeptUpload::Base64(STANDARD.encode(bytes))),
            Self::Path(path, _) => Ok(KeptUpload::Path(
                std::path::absolute(path).map_err(unreadable)?,
                self.state()?.unwrap_or_default(),
            )),
            Self::Stream(..) => Err(Error::invalid(
                "the call has to wait for a person, which a stream cannot; upload from a path",
            )),
        }
    }

    /// The state of its file, which has to be the one that was approved.
    pub fn state(&self) -> Result<Option<FileState>> {
        let Self::Path(path, earlier) = self else {
            return Ok(None);
        };
        let metadata = std::fs::metadata(path).map_err(unreadable)?;
        let state = (metadata.len(), metadata.modified().map_or(0, millis));
        match earlier.is_none_or(|earlier| earlier == state) {
            _ if !metadata.is_file() => Err(unreadable(io::Error::other("it is not a plain file"))),
            true => Ok(Some(state)),
            false => Err(Error::of(
                ErrorKind::Changed,
                "the file changed while the call waited, so it was not sent",
            )),
        }
    }
}

fn unreadable(error: io::Error) -> Error {
    Error::invalid(format!("the file to upload cannot be read: {error}"))
}

impl From<&KeptUpload> for Upload {
    fn from(kept: &KeptUpload) -> Self {
        match kept {
            KeptUpload::Base64(text) => {
                Self::Bytes(STANDARD.decode(text).unwrap_or_default().into())
            }
            KeptUpload::Path(path, state) => Self::Path(path.clone(), Some(*state)),
        }
    }
}

impl PartialEq for Upload {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bytes(left), Self::Bytes(right)) => left == right,
            (Self::Path(left, _), Self::Path(right, _)) => left == right,
            (Self::Stream(left, _), Self::Stream(right, _)) => Arc::ptr_eq(left, right),
            _ => false,
        }
    }
}

impl Eq for Upload {}

impl std::fmt::Debug for Upload {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Bytes(bytes) => write!(f, "{} bytes", bytes.len()),
            Self::Path(path, _) => path.fmt(f),
            Self::Stream(..) => f.write_str("a stream"),
        }
    }
}
