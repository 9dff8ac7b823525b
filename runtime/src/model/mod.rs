//! The model's side: finding tools, and defining them for a provider.
//!
//! With many tools, give the model the two [fixed ones](ToolDefinition::fixed) and the
//! [listing](crate::Session::listing) of connections. With a few, give it their [own definitions](crate::Session::tools).
//! A [`Dialect`] writes either kind as a provider wants it.

mod content;
mod deferred;
mod definitions;
mod dialect;
mod fixed;
mod media;
mod portable;
mod restore;
mod results;
mod search;
mod strict;
mod turn;

pub use crate::connection::ModelOutput;
pub use definitions::ToolDefinition;
pub(crate) use definitions::{each_tool, listing};
pub use dialect::{Dialect, ProviderTools};
pub(crate) use fixed::{ModelCall, answer_search};

pub(crate) use search::search;
pub use search::{SearchReply, SearchResult, Unavailable};
pub(crate) use turn::{Progress, TurnCall};
pub use turn::{Turn, TurnState};
