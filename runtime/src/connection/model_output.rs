//! What the model gets of a result.

use serde_json::Value;

/// What the model gets of a result, for `to_model_output`. The default is the result as it is. Any JSON value converts
/// into it, and takes the result's place.
///
/// ```
/// use toolwire::ModelOutput;
///
/// let output = ModelOutput::compact().select("issues_list*", ["number", "title", "user.login"]).offload_above(20_000);
/// ```
#[derive(Clone, Debug, Default)]
pub struct ModelOutput {
    pub(crate) value: Option<Value>,
    pub(crate) most_bytes: Option<usize>,
    pub(crate) is_compact: bool,
    /// Each with the pattern of the tools that it is for.
    pub(crate) selections: Vec<(String, Vec<String>)>,
}

impl ModelOutput {
    pub(crate) const DEFAULT_BYTES: usize = 20_000;

    /// The result without what a model does not use: nulls and empty values, links back into the API, and the detail
    /// of embedded objects. No value changes, and an error's body stays whole. The model gets a handle with which to
    /// read the whole, which is kept as for [`offload`](Self::offload).
    pub fn compact() -> Self {
        Self {
            is_compact: true,
            ..Self::default()
        }
    }

    /// The result as it is, up to 20,000 bytes. Of a larger one the model gets the shape, and a handle with which to
    /// read parts through `connection_call`. The result is kept in the store for an hour, for that user and session.
    pub fn offload() -> Self {
        Self::default().offload_above(Self::DEFAULT_BYTES)
    }

    /// Offloads whatever is larger than this, once it has been compacted and its fields have been selected.
    #[must_use]
    pub fn offload_above(mut self, bytes: usize) -> Self {
        self.most_bytes = Some(bytes);
        self
    }

    /// Gives only these [fields](crate::ToolCall::select) of the results of this tool, unless the model selects its own.
    /// `tool` is a name with or without its connection, in which `*` is a wildcard. The first that matches counts.
    ///
    /// It hides nothing, as the model can still read the whole. To hide a field, give a value without it.
    #[must_use]
    pub fn select(
        mut self,
        tool: impl Into<String>,
        fields: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.selections
            .push((tool.into(), fields.into_iter().map(Into::into).collect()));
        self
    }
}

impl<V: Into<Value>> From<V> for ModelOutput {
    fn from(value: V) -> Self {
        Self {
            value: Some(value.into()),
            ..Self::default()
        }
    }
}
