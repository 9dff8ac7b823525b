//! Turns an OpenAPI document or an MCP tool list into a [`table::Table`] of tools.
//!
//! This crate is internal to [toolwire](https://docs.rs/toolwire) and makes no promise of stability. It is pure (no
//! files, no network), so that the build script and the runtime share one lowering.

mod budget;
mod convert;
pub mod definition;
#[cfg(feature = "openapi")]
pub mod document;
pub mod drift;
mod effect;
pub mod endpoint;
#[cfg(feature = "openapi")]
mod extensions;
#[cfg(feature = "fake")]
pub mod fake;
pub mod fields;
pub mod inputs;
pub mod json;
pub mod labels;
pub mod lower;
pub mod mcp;
pub mod names;
#[cfg(feature = "openapi")]
pub mod openapi;
pub mod packed;
pub mod page_plan;
pub mod paging;
pub mod pin;
pub mod rank;
mod references;
pub mod replies;
pub mod rules;
pub mod schema;
pub mod search;
pub mod selection;
#[cfg(feature = "openapi")]
pub mod serialized;
pub mod table;
#[cfg(all(test, feature = "openapi"))]
mod tests;
#[cfg(feature = "validate")]
pub mod validate;
pub mod widen;
mod words;
