//! HTTP: the clients, where they may go, redirects, and bounded replies.
#![cfg_attr(
    not(all(feature = "openapi", feature = "mcp")),
    allow(dead_code, unused_imports)
)]

mod clients;
#[cfg(feature = "openapi")]
mod encoding;
mod events;
mod json;
mod policy;
mod redirects;
mod reply;
mod streamed;

use std::time::Duration;

pub(crate) use clients::{Clients, ServiceClient, install_tls_provider};
pub(crate) use events::events;
pub(crate) use json::{LongIntegers, count_values, prepare_json};
pub(crate) use policy::UrlPolicy;
pub(crate) use redirects::{Follow, Hop, Outgoing, follow, location};
pub(crate) use reply::{chunks, failure, read, too_large};
pub(crate) use streamed::Streamed;

/// Bounds on one exchange with a provider of tokens.
pub(crate) const AUTH_TIMEOUT: Duration = Duration::from_secs(20);
pub(crate) const AUTH_BYTES: usize = 1 << 20;
