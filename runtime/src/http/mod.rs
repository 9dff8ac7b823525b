//! Calls OpenAPI operations.

mod body;
mod request;
mod reserved;
mod response;
mod send;
mod style;

pub(crate) use request::Request;
