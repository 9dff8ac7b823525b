//! What the model gets of a result.

use serde_json::Value;

/// What the model gets of a result, for `to_model_output`. Any JSON value converts into it, and takes the result's place.
#[derive(Clone, Debug)]
pub struct ModelOutput {
    pub(crate) value: Option<Value>,
    pub(crate) most_bytes: Option<usize>,
}

impl ModelOutput {
    pub(crate) const DEFAULT_BYTES: usize = 20_000;

    /// The result as it is, up to 20,000 bytes. Of a larger one the model gets the shape, and a handle with which to
    /// read parts through `connection_call`. The result is kept in the store for an hour, for that user and session.
    pub fn offload() -> Self {
        Self { value: None, most_bytes: Some(Self::DEFAULT_BYTES) }
    }

    /// Offloads whatever is larger than this.
    #[must_use]
    pub fn offload_above(mut self, bytes: usize) -> Self {
        self.most_bytes = Some(bytes);
        self
    }
}

impl<V: Into<Value>> From<V> for ModelOutput {
    fn from(value: V) -> Self {
        Self { value: Some(value.into()), most_bytes: None }
    }
}
