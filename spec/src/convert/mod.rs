//! Converts a document's schemas, in whichever dialect, to the one form that [`crate::schema`] reads. OpenAPI and MCP
//! share it.

mod cycles;
mod hiding;
mod inherited;
mod keywords;
mod name_set;
mod namer;
mod polymorphism;
mod schemas;

pub(crate) use schemas::{Dialect, Direction, Schemas};

#[cfg(feature = "openapi")]
pub(crate) use keywords::drop_broken_format;
