//! Finds tools by what they do: an inverted index in each table, and one ranking over all of them.

mod index;
mod intent;
mod nouns;
mod rank;
mod suppliers;
pub(crate) mod words;

pub(crate) use index::write_index;
pub use rank::{Query, Source};
pub use suppliers::Need;
pub(crate) use suppliers::needs;
