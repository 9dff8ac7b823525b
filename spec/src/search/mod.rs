//! Finds tools by what they do: an inverted index in each table, and one ranking over all of them.

mod index;
mod intent;
mod rank;
mod words;

pub(crate) use index::write_index;
pub use rank::{Query, Source};
