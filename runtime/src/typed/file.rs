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

/// Room for the rest of an input, beside its files.
const OTHER_INPUTS: usize = 4 << 10;

thread_local! {
    /// While a typed call's input is being written: how many more bytes it takes, and the files that are not in it.
    static WRITING: RefCell<Option<(usize, Uploads)>> = const { RefCell::new(None) };
}

/// Writes a typed call's input, which takes `most_bytes`. Generated types write only JSON, so a file that is too large
/// for that or is still to be read is noted on the side, and the input has a name in its place.
pub(crate) fn with_uploads<T>(most_bytes: usize, write: &dyn Fn() -> T) -> (T, Uploads) {
    let outer = WRITING.replace(Some((
        most_bytes.saturating_sub(OTHER_INPUTS),
        Uploads::new(),
    )));
    let input = write();
    (
        input,
        WRITING
            .replace(outer)
            .map(|(_, uploads)| uploads)
            .unwrap_or_default(),
    )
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

    /// From its content as text, or from `{base64, filename?, contentType?}`.
    pub(crate) fn from_json(value: &Value) -> Option<Self> {
        if let Value::String(text) = value {
            return Some(Self::new(text.as_str()));
        }
        let text = |key| value.text(key).map(str::to_owned);
        let bytes = BASE64
            .decode(value.text("base64")?.replace(['\r', '\n'], ""))
            .ok()?;
        Some(Self {
            bytes,
            filename: text("filename"),
            content_type: text("contentType"),
            source: None,
        })
    }

    /// The same in a call's input, where `base64` may name one of its uploads.
    #[cfg(feature = "openapi")]
    pub(crate) fn from_input(value: &Value, uploads: &Uploads) -> Option<Self> {
        let Some(upload) = value.text("base64").and_then(|name| uploads.get(name)) else {
            return Self::from_json(value);
        };
        let text = |key| value.text(key).map(str::to_owned);
        Some(Self {
            filename: text("filename"),
            content_type: text("contentType"),
            source: Some(upload.clone()),
            ..Self::default()
        })
    }

    /// The content in base64, or else a name for it that is no base64, and so is never sent in its place.
    fn content(&self) -> String {
        let size = self.bytes.len().div_ceil(3) * 4;
        let named = WRITING.with_borrow_mut(|writing| match (writing, &self.source) {
            (Some((room, _)), None) if size <= *room => {
                *room -= size;
                None
            }
            (Some((_, uploads)), source) => {
                let name = format!("(upload {})", uploads.len() + 1);
                uploads.insert(
                    name.clone(),
                    source
                        .clone()
                        .unwrap_or_else(|| Upload::Bytes(self.bytes.clone().into())),
                );
                Some(name)
            }
            (None, source) => source
                .as_ref()
                .map(|_| "(only a typed call can upload this)".to_owned()),
        });
        named.unwrap_or_else(|| BASE64.encode(&self.bytes))
    }

    pub(crate) fn as_json(&self) -> Value {
        let mut value = json!({ "base64": self.content() });
        for (key, text) in [
            ("contentType", &self.content_type),
            ("filename", &self.filename),
        ] {
            text.iter()
                .for_each(|text| value[key] = text.as_str().into());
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

/// From that, or from its content as text.
impl<'de> Deserialize<'de> for File {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        super::wire::deserialize(deserializer)
    }
}
