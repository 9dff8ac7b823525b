//! A typed call on another connection than the one that it was generated for.

use serde_json::Value;

use super::wire::{Decoded, Payload};
use super::{Paged, Tool};

/// A typed call on another connection that has the same document, such as one that a resolver gives. It goes wherever the
/// tool does: `run`, `download`, `pages` and `items`. A paused one gets its type back from `outcome.typed::<On<T>>()`.
///
/// ```
/// use toolwire::{On, Response, RunError, Session, Tool};
///
/// async fn in_europe<T: Tool>(session: &Session, tool: T) -> Result<Response<T::Output>, RunError> {
///     session.run(On::new("github-eu", tool)).await
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct On<T> {
    connection: String,
    tool: T,
}

impl<T: Tool> On<T> {
    /// The call of `tool` on the connection of this name.
    pub fn new(connection: impl Into<String>, tool: T) -> Self {
        Self {
            connection: connection.into(),
            tool,
        }
    }
}

impl<T: Tool> Tool for On<T> {
    const NAME: &'static str = T::NAME;
    const __IS_MOVED: bool = true;
    type Output = T::Output;

    fn __input(&self) -> crate::Result<Value> {
        self.tool.__input()
    }

    fn __output(payload: &Payload<'_>) -> Decoded<Self::Output> {
        T::__output(payload)
    }

    fn __connection(&self) -> Option<String> {
        Some(self.connection.clone())
    }
}

impl<T: Paged> Paged for On<T> {
    type Item = T::Item;
}
