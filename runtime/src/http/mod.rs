//! Calls OpenAPI operations.

mod body;
mod request;
mod response;
mod send;
mod style;

pub(crate) use request::Request;
