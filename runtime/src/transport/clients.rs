//! The HTTP clients.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::{Client, ClientBuilder, redirect};
use toolwire_spec::endpoint;
use url::Url;

use super::UrlPolicy;
use super::policy::PublicOnly;
use super::reply::root_cause;
use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const USER_AGENT: &str = concat!("toolwire/", env!("CARGO_PKG_VERSION"));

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
    public: OnceLock<Result<Client>>,
    loopback: OnceLock<Result<Client>>,
    general: OnceLock<Result<Client>>,
}

impl Clients {
    /// A client that follows no redirects.
    pub fn for_url(&self, url: &Url, policy: UrlPolicy) -> Result<&Client> {
        let client = if policy == UrlPolicy::Public {
            // A proxy from the environment would resolve names where their addresses cannot be checked.
            self.public
                .get_or_init(|| self.build(Client::builder().no_proxy().dns_resolver(PublicOnly)))
        } else if endpoint::is_loopback(url) {
            // A proxy would read plain http that was meant for this machine.
            self.loopback
                .get_or_init(|| self.build(Client::builder().no_proxy()))
        } else {
            self.general.get_or_init(|| self.build(Client::builder()))
        };
        client.as_ref().map_err(Clone::clone)
    }

    fn build(&self, builder: ClientBuilder) -> Result<Client> {
        let mut builder = builder
            .connect_timeout(CONNECT_TIMEOUT)
            .user_agent(USER_AGENT);
        if let Some(configure) = &self.configure {
            builder = configure(builder);
        }
        let built = builder.redirect(redirect::Policy::none()).build();
        built.map_err(|error| {
            Error::configuration(format!(
                "the HTTP client cannot be built: {}",
                root_cause(&error)
            ))
        })
    }
}
