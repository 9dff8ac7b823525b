//! What a table holds so that its tools can be found: an inverted index, and which tools supply each one's inputs.

pub(crate) mod index;
pub(crate) mod intent;
pub(crate) mod nouns;
mod suppliers;
pub(crate) mod words;

pub(crate) use index::write_index;
pub use suppliers::Need;
pub(crate) use suppliers::needs;
