//! The model's side: finding tools, and defining them for a provider.
//!
//! With many tools, give the model the two [fixed ones](ToolDefinition::fixed) and the
//! [listing](crate::Session::listing) of connections. With a few, give it their [own definitions](crate::Session::tools).
//! A [`Dialect`] writes either kind as a provider wants it.

mod definitions;
mod dialect;
mod fixed;
mod output;
mod portable;
mod restore;
mod search;
mod signature;
mod survey;

pub use definitions::ToolDefinition;
#[cfg(feature = "cli")]
pub(crate) use definitions::each_tool;
pub use dialect::{Dialect, ProviderTools};
pub(crate) use fixed::unwrap_call;
pub use output::ModelOutput;
pub(crate) use output::{READ_TOOL, reader, shape};
pub use search::{SearchReply, SearchResult, Unavailable};
pub(crate) use signature::{ERROR_SIGNATURE, signature};
pub(crate) use survey::{no_such_tool, unknown_connection, unknown_tool};
