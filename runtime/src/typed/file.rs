//! Bytes in a request or a response.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};
use toolwire_spec::json::Members;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A file to upload, or a binary response.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    /// The content.
    pub bytes: Vec<u8>,
    /// The name to upload it under. The default is the name of its field.
    pub filename: Option<String>,
    /// Its media type.
    pub content_type: Option<String>,
}

impl File {
    /// A file with this content.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), ..Self::default() }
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
        let bytes = BASE64.decode(value.text("base64")?.replace(['\r', '\n'], "")).ok()?;
        Some(Self { bytes, filename: text("filename"), content_type: text("contentType") })
    }

    pub(crate) fn as_json(&self) -> Value {
        let mut value = json!({ "base64": BASE64.encode(&self.bytes) });
        for (key, text) in [("contentType", &self.content_type), ("filename", &self.filename)] {
            text.iter().for_each(|text| value[key] = text.as_str().into());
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
