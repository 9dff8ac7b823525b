//! The HTTP clients.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::{Client, ClientBuilder, Request, Response, redirect};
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
    plain: ByReach,
    for_services: ByReach,
}

impl Clients {
    /// A client that follows no redirects, for tokens and for the app's own requests.
    pub fn for_url(&self, url: &Url, policy: UrlPolicy) -> Result<&Client> {
        self.plain
            .get(url, policy, |builder| self.configured(builder))
    }

    /// The same, for calls and documents.
    pub fn for_service(&self, url: &Url, policy: UrlPolicy) -> Result<ServiceClient> {
        let client = self.for_services.get(url, policy, |builder| {
            #[cfg(feature = "openapi")]
            let builder = builder.default_headers(super::encoding::accepted());
            self.configured(builder)
                .no_gzip()
                .no_deflate()
                .no_brotli()
                .no_zstd()
        })?;
        Ok(ServiceClient(client.clone()))
    }

    fn configured(&self, builder: ClientBuilder) -> ClientBuilder {
        let mut builder = builder
            .connect_timeout(CONNECT_TIMEOUT)
            .user_agent(USER_AGENT);
        if let Some(configure) = &self.configure {
            builder = configure(builder);
        }
        builder.redirect(redirect::Policy::none())
    }
}

/// A client for which toolwire decompresses the bodies, so that none is cut short without an error.
#[derive(Clone)]
pub(crate) struct ServiceClient(Client);

impl ServiceClient {
    pub async fn execute(&self, request: Request) -> reqwest::Result<Response> {
        let response = self.0.execute(request).await;
        #[cfg(feature = "openapi")]
        let response = response.map(super::encoding::decompressed);
        response
    }
}

/// One client for each kind of place that a request may go to.
#[derive(Clone, Default)]
struct ByReach {
    public: OnceLock<Result<Client>>,
    loopback: OnceLock<Result<Client>>,
    general: OnceLock<Result<Client>>,
}

impl ByReach {
    fn get(
        &self,
        url: &Url,
        policy: UrlPolicy,
        configure: impl Fn(ClientBuilder) -> ClientBuilder,
    ) -> Result<&Client> {
        let build = |builder| {
            let built = configure(builder).build();
            built.map_err(|error| {
                Error::configuration(format!(
                    "the HTTP client cannot be built: {}",
                    root_cause(&error)
                ))
            })
        };
        let client = if policy == UrlPolicy::Public {
            // A proxy from the environment would resolve names where their addresses cannot be checked.
            self.public
                .get_or_init(|| build(Client::builder().no_proxy().dns_resolver(PublicOnly)))
        } else if endpoint::is_loopback(url) {
            // A proxy would read plain http that was meant for this machine.
            self.loopback
                .get_or_init(|| build(Client::builder().no_proxy()))
        } else {
            self.general.get_or_init(|| build(Client::builder()))
        };
        client.as_ref().map_err(Clone::clone)
    }
}
