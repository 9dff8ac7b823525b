//! Joins a registry to other libraries. Each is behind a cargo feature.

#[cfg(feature = "axum")]
pub mod axum;
#[cfg(feature = "rig")]
pub mod rig;
#[cfg(feature = "serve")]
pub mod serve;
