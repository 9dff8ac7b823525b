//! Bytes in a request or a response.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use bytes::Bytes;
use futures_util::Stream;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};
use toolwire_spec::json::Members;

use crate::base::{Upload, Uploads};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A file to upload, or a binary response.
///
/// ```
/// use toolwire::File;
///
/// let small = File::new("a,b\n1,2\n").with_filename("totals.csv").with_content_type("text/csv");
/// let large = File::from_path("backup.tar.gz");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    /// The content. It is empty for a file from a path or a stream.
    pub bytes: Vec<u8>,
    /// The name to upload it under. The default is the name of its field.
    pub filename: Option<String>,
    /// Its media type.
    pub content_type: Option<String>,
    /// Where the content is, if it is not in `bytes`.
    pub(crate) source: Option<Upload>,
}

/// How many bytes of the input limit are kept for the inputs that are not files.
const OTHER_INPUT_BYTES: usize = 4 << 10;

/// Decides which files of a typed call's input go into its JSON, and collects the others.
struct Collector {
    /// How many more bytes of base64 the input can hold.
    room: usize,
    uploads: Uploads,
}

impl Collector {
    /// Returns the name that stands for the file in the input, or `None` if its content goes there.
    fn add(&mut self, file: &File) -> Option<String> {
        let upload = match &file.source {
            Some(source) => source.clone(),
            None => {
                let base64_length = file.bytes.len().div_ceil(3) * 4;
                if base64_length <= self.room {
                    self.room -= base64_length;
                    return None;
                }
                Upload::Bytes(file.bytes.clone().into())
            }
        };
        let name = format!("(upload {})", self.uploads.len() + 1);
        self.uploads.insert(name.clone(), upload);
        Some(name)
    }
}

thread_local! {
    /// Set while a typed call's input is being written.
    static COLLECTOR: RefCell<Option<Collector>> = const { RefCell::new(None) };
}

/// Runs `write`, which writes a typed call's input of at most `most_bytes`. Generated types write only JSON, so a file
/// that is too large for that, or is still to be read, is returned beside the input, which has a name in its place.
pub(crate) fn with_uploads<T>(most_bytes: usize, write: &dyn Fn() -> T) -> (T, Uploads) {
    let outer = COLLECTOR.replace(Some(Collector {
        room: most_bytes.saturating_sub(OTHER_INPUT_BYTES),
        uploads: Uploads::new(),
    }));
    let input = write();
    let uploads = match COLLECTOR.replace(outer) {
        Some(collector) => collector.uploads,
        None => Uploads::new(),
    };
    (input, uploads)
}

impl File {
    /// A file with this content.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            bytes: bytes.into(),
            ..Self::default()
        }
    }

    /// A file on disk, to upload in a typed call. It is read while it is sent, so it may have any size. Its name is that
    /// of the path.
    pub fn from_path(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let filename = path
            .file_name()
            .map(|name| name.to_string_lossy().into_owned());
        Self {
            filename,
            source: Some(Upload::Path(path, None)),
            ..Self::default()
        }
    }

    /// Content to upload in a typed call as it comes. Give its length if that is known, as many servers want it. It can
    /// be sent once, so its call is never retried and cannot pause.
    pub fn from_stream(
        chunks: impl Stream<Item = std::io::Result<Bytes>> + Send + 'static,
        length: Option<u64>,
    ) -> Self {
        Self {
            source: Some(Upload::Stream(
                Arc::new(Mutex::new(Some(Box::pin(chunks)))),
                length,
            )),
            ..Self::default()
        }
    }

    /// Sets its name.
    #[must_use]
    pub fn with_filename(mut self, filename: impl Into<String>) -> Self {
        self.filename = Some(filename.into());
        self
    }

    /// Sets its media type.
    #[must_use]
    pub fn with_content_type(mut self, content_type: impl Into<String>) -> Self {
        self.content_type = Some(content_type.into());
        self
    }

    /// Reads a file from its content as text, or from `{base64, filename?, contentType?}`.
    pub(crate) fn from_json(value: &Value) -> Option<Self> {
        if let Value::String(text) = value {
            return Some(Self::new(text.as_str()));
        }
        let base64 = value.text("base64")?.replace(['\r', '\n'], "");
        let bytes = BASE64.decode(base64).ok()?;
        Some(Self {
            bytes,
            ..Self::without_content(value)
        })
    }

    /// Reads a file of a call's input, where `base64` may be the name of one of the call's uploads.
    #[cfg(feature = "openapi")]
    pub(crate) fn from_input(value: &Value, uploads: &Uploads) -> Option<Self> {
        if let Some(name) = value.text("base64")
            && let Some(upload) = uploads.get(name)
        {
            return Some(Self {
                source: Some(upload.clone()),
                ..Self::without_content(value)
            });
        }
        Self::from_json(value)
    }

    fn without_content(value: &Value) -> Self {
        Self {
            filename: value.text("filename").map(str::to_owned),
            content_type: value.text("contentType").map(str::to_owned),
            ..Self::default()
        }
    }

    /// The content in base64, or else a placeholder. That is not valid base64, so it is never sent as the content.
    fn base64_or_placeholder(&self) -> String {
        let upload_name = COLLECTOR.with_borrow_mut(|collector| collector.as_mut()?.add(self));
        if let Some(name) = upload_name {
            return name;
        }
        if self.source.is_some() {
            return "(only a typed call can upload this)".to_owned();
        }
        BASE64.encode(&self.bytes)
    }

    pub(crate) fn as_json(&self) -> Value {
        let mut value = json!({ "base64": self.base64_or_placeholder() });
        if let Some(content_type) = &self.content_type {
            value["contentType"] = content_type.as_str().into();
        }
        if let Some(filename) = &self.filename {
            value["filename"] = filename.as_str().into();
        }
        value
    }
}

/// As `{base64, filename?, contentType?}`.
impl Serialize for File {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_json().serialize(serializer)
    }
}

/// From `{base64, filename?, contentType?}`, or from its content as text.
impl<'de> Deserialize<'de> for File {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        super::wire::deserialize(deserializer)
    }
}
