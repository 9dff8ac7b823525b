//! An agent whose documents are as awkward as real ones get, and helpers for calling it.
#![deny(warnings)]

pub mod browser;
pub mod calls;
pub mod portal;
pub mod provider_rules;
pub mod stores;

toolwire::include_connections!();

thread_local! {
    /// Where the next `pinned` connection that this thread makes finds its server.
    pub static PINNED_URL: std::cell::Cell<Option<String>> = std::env::var("PINNED_URL").ok().into();
}
