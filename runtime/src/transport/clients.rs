//! The HTTP clients.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::HeaderValue;
use reqwest::{Client, ClientBuilder, redirect};
use toolwire_spec::endpoint;
use url::Url;

use super::UrlPolicy;
use super::policy::PublicOnly;
use super::reply::causes;
use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
pub(crate) type Configure = Arc<dyn Fn(ClientBuilder) -> ClientBuilder + Send + Sync>;

/// Makes ring the process's TLS provider, unless the app has installed one. It builds in a fraction of the time of
/// aws-lc, and lacks only post-quantum key exchange.
pub(crate) fn install_tls_provider() {
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// Clients are built on first use, as loading the system's certificates would dominate a cold start.
#[derive(Clone, Default)]
pub(crate) struct Clients {
    pub configure: Option<Configure>,
    built: [OnceLock<Result<Client>>; 3],
}

impl Clients {
    /// A client that follows no redirects.
    pub fn for_url(&self, url: &Url, policy: UrlPolicy) -> Result<&Client> {
        let slot = match policy {
            UrlPolicy::Public => 0,
            _ if endpoint::is_loopback(url) => 1,
            _ => 2,
        };
        let build = || {
            let builder = Client::builder()
                .connect_timeout(CONNECT_TIMEOUT)
                .user_agent(HeaderValue::from_static(concat!(
                    "toolwire/",
                    env!("CARGO_PKG_VERSION")
                )));
            // A proxy from the environment would read plain http that was meant for this machine, and would resolve
            // names where their addresses cannot be checked.
            let builder = if slot == 2 {
                builder
            } else {
                builder.no_proxy()
            };
            let builder = if slot == 0 {
                builder.dns_resolver(PublicOnly)
            } else {
                builder
            };
            let builder = self
                .configure
                .iter()
                .fold(builder, |builder, configure| configure(builder));
            let built = builder.redirect(redirect::Policy::none()).build();
            built.map_err(|error| {
                Error::configuration(format!(
                    "the HTTP client cannot be built: {}",
                    causes(&error)
                ))
            })
        };
        self.built[slot]
            .get_or_init(build)
            .as_ref()
            .map_err(Clone::clone)
    }
}
