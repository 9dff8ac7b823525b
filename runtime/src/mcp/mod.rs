//! Calls MCP servers, through rmcp.

mod call;
mod client;
mod connect;
mod failure;
mod handler;
mod masked;
mod pool;
mod route;
mod settings;
mod sse;
mod streamable;

pub(crate) use call::{Call, catalog, listed};
pub(crate) use pool::Pool;
pub(crate) use settings::{Server, Settings};
