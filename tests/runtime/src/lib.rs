//! An agent whose documents are as awkward as real ones get, and helpers for calling it.
#![deny(warnings)]

pub mod browser;
pub mod calls;

toolwire::include_connections!();
