//! The HTTP clients, and what they may reach.

use std::error::Error as _;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, ClientBuilder, Response, redirect};
use toolwire_spec::endpoint;
use url::Url;

use crate::{Error, ErrorKind, Result};

/// Bounds on one exchange with a provider of tokens.
pub(crate) const AUTH_TIMEOUT: Duration = Duration::from_secs(20);
pub(crate) const AUTH_BYTES: usize = 1 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const NOT_PUBLIC: &str = "it is on loopback or a private network; set `private_network` if that is intended";

pub(crate) type Configure = Arc<dyn Fn(ClientBuilder) -> ClientBuilder + Send + Sync>;

/// Where a connection's URLs may lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// https on the public internet. For URLs that a resolver gives.
    Public,
    /// https anywhere, and http on loopback. For URLs that the author wrote.
    Secure,
    /// Anywhere.
    Private,
}

impl Reach {
    /// Parses a URL. The error's text starts with `what`, and does not repeat the URL.
    pub fn parse(self, text: &str, what: &str) -> Result<Url> {
        let url = endpoint::parse(text, self == Self::Private).and_then(|url| {
            let is_private =
                endpoint::is_loopback(&url) || endpoint::address(&url).is_some_and(|ip| !endpoint::is_public(ip));
            if self == Self::Public && is_private { Err(NOT_PUBLIC.to_owned()) } else { Ok(url) }
        });
        url.map_err(|reason| Error::configuration(format!("{what} cannot be used: {reason}")))
    }
}

/// Makes ring the process's TLS provider, unless the app has installed one. It builds in a fraction of the time of
/// aws-lc, and lacks only post-quantum key exchange.
pub(crate) fn install_tls_provider() {
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// Clients are built on first use, as loading the system's certificates would dominate a cold start.
#[derive(Default)]
pub(crate) struct Clients {
    pub configure: Option<Configure>,
    built: [[OnceLock<Result<Client>>; 3]; 2],
}

impl Clients {
    /// A client that follows no redirects.
    pub fn for_url(&self, url: &Url, reach: Reach) -> Result<&Client> {
        self.get(url, reach, false)
    }

    /// A client that follows a 307 or 308 within the origin, as from `/mcp/` to `/mcp`.
    #[cfg(feature = "mcp")]
    pub fn for_mcp(&self, url: &Url, reach: Reach) -> Result<&Client> {
        self.get(url, reach, true)
    }

    fn get(&self, url: &Url, reach: Reach, follows: bool) -> Result<&Client> {
        let slot = match reach {
            Reach::Public => 0,
            _ if endpoint::is_loopback(url) => 1,
            _ => 2,
        };
        let build = || {
            let builder = Client::builder()
                .connect_timeout(CONNECT_TIMEOUT)
                .user_agent(concat!("toolwire/", env!("CARGO_PKG_VERSION")));
            // A proxy from the environment would read plain http that was meant for this machine, and would resolve
            // names where their addresses cannot be checked.
            let builder = if slot == 2 { builder } else { builder.no_proxy() };
            let builder = if slot == 0 { builder.dns_resolver(PublicOnly) } else { builder };
            let builder = self.configure.iter().fold(builder, |builder, configure| configure(builder));
            let within_origin = |attempt: redirect::Attempt| match attempt.previous() {
                earlier @ [first, ..]
                    if earlier.len() < 5
                        && matches!(attempt.status().as_u16(), 307 | 308)
                        && first.origin() == attempt.url().origin() =>
                {
                    attempt.follow()
                }
                _ => attempt.stop(),
            };
            let built = builder
                .redirect(if follows { redirect::Policy::custom(within_origin) } else { redirect::Policy::none() })
                .build();
            built.map_err(|error| Error::configuration(format!("the HTTP client cannot be built: {}", causes(&error))))
        };
        self.built[usize::from(follows)][slot].get_or_init(build).as_ref().map_err(Clone::clone)
    }
}

/// Checks the very addresses that are then connected to, so a name cannot change in between.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            match addresses.iter().all(|address| endpoint::is_public(address.ip())) {
                true => Ok(Box::new(addresses.into_iter()) as Addrs),
                false => Err(NOT_PUBLIC.into()),
            }
        })
    }
}

/// A failed request as an error that names neither the URL nor the host.
pub(crate) fn failure(error: &reqwest::Error) -> Error {
    let kind = if error.is_timeout() { ErrorKind::Timeout } else { ErrorKind::Transport };
    let what =
        if error.is_connect() { "the server cannot be reached" } else { "the exchange with the server broke off" };
    let host = error.url().and_then(Url::host_str).unwrap_or("\0");
    Error::of(kind, format!("{what}: {}", causes(error).replace(host, "the server")))
}

/// The innermost cause. reqwest's own text holds the URL.
fn causes(error: &reqwest::Error) -> String {
    std::iter::successors(error.source(), |cause| (*cause).source())
        .last()
        .map_or_else(|| "no cause given".to_owned(), ToString::to_string)
}

/// Reads a body of at most `most` bytes, and tells `progress` how many have come.
pub(crate) async fn read(response: &mut Response, most: usize, mut progress: impl FnMut(usize)) -> Result<Bytes> {
    if response.content_length().is_some_and(|length| length > most as u64) {
        return Err(too_large(most));
    }
    let (mut chunks, mut size) = (Vec::new(), 0);
    while let Some(chunk) = response.chunk().await.map_err(|error| failure(&error))? {
        size += chunk.len();
        if size > most {
            return Err(too_large(most));
        }
        progress(size);
        chunks.push(chunk);
    }
    Ok(if chunks.len() == 1 { chunks.remove(0) } else { chunks.concat().into() })
}

pub(crate) fn too_large(most: usize) -> Error {
    Error::of(ErrorKind::TooLarge, format!("the response is past the limit of {most} bytes; ask for less at a time"))
}
