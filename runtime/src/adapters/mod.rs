//! Joins a registry to other libraries. Each is behind a cargo feature.

#[cfg(feature = "axum")]
pub mod axum;
#[cfg(feature = "serve")]
mod gateway;
#[cfg(feature = "serve")]
mod gateway_http;
#[cfg(feature = "serve")]
mod questions;
#[cfg(feature = "rig")]
pub mod rig;
#[cfg(feature = "serve")]
mod safe_keys;
#[cfg(feature = "serve")]
pub mod serve;
