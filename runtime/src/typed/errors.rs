//! The body of a failed call, in its operation's own type.

use serde_json::Value;
use toolwire_spec::names::may_be_one_tool;

use super::wire::{self, Payload, Wire};
use super::{On, RunError, Tool};

/// A [`Tool`] whose document declares the bodies of its failures. The build implements it with `typed_errors = true`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no type for its failures",
    note = "set `typed_errors = true` on its connection; its document has to declare a failure with a JSON body"
)]
pub trait Fallible: Tool {
    /// An enum with a variant for each status that is declared.
    type Error: Wire;

    /// The code of each variant, such as `404`, `4XX` or `DEFAULT`, with the most exact first.
    #[doc(hidden)]
    const __CODES: &[&str];
}

impl<T: Fallible> Fallible for On<T> {
    type Error = T::Error;
    const __CODES: &[&str] = T::__CODES;
}

/// What [`RunError::body`] gives.
#[derive(Clone, Debug, PartialEq)]
pub enum ErrorBody<E> {
    /// The body fits what is declared for its status.
    Typed(E),
    /// It does not, or its status is not declared.
    Json(Value),
}

impl RunError {
    /// The body, if this is an error [status](Self::Status) of a call of `T`.
    pub fn body<T: Fallible>(&self) -> Option<ErrorBody<T::Error>> {
        let Self::Status(response) = self else {
            return None;
        };
        if response.tool != T::NAME && !(T::__IS_MOVED && may_be_one_tool(&response.tool, T::NAME))
        {
            return None;
        }
        let status = response.status.to_string();
        let range = format!("{}XX", response.status / 100);
        let position = T::__CODES
            .iter()
            .position(|code| [status.as_str(), &range, "DEFAULT"].contains(code));
        // A variant's hint is its position.
        let decode = |position: usize| {
            let payload = Payload {
                status: u16::try_from(position + 1).ok()?,
                raw: Some(&response.bytes),
                ..Payload::of(&response.body)
            };
            wire::decode(&payload).ok()
        };
        Some(
            position
                .and_then(decode)
                .map_or_else(|| ErrorBody::Json(response.body.clone()), ErrorBody::Typed),
        )
    }
}
