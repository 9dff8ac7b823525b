//! Where a connection's URLs may lead.

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use toolwire_spec::endpoint;
use url::Url;

use crate::{Error, Result};

const NOT_PUBLIC: &str =
    "it is on loopback or a private network; set `private_network` if that is intended";

/// Where a connection's URLs may lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum UrlPolicy {
    /// https on the public internet. For URLs that a resolver gives.
    Public,
    /// https anywhere, and http on loopback. For URLs that the author wrote.
    Secure,
    /// Anywhere.
    Private,
}

impl UrlPolicy {
    /// Parses a URL. The error's text starts with `what`, and does not repeat the URL.
    pub fn parse(self, text: &str, what: &str) -> Result<Url> {
        let unusable =
            |reason: &str| Error::configuration(format!("{what} cannot be used: {reason}"));
        let url =
            endpoint::parse(text, self == Self::Private).map_err(|reason| unusable(&reason))?;
        let is_private = endpoint::is_loopback(&url)
            || endpoint::address(&url).is_some_and(|ip| !endpoint::is_public(ip));
        if self == Self::Public && is_private {
            return Err(unusable(NOT_PUBLIC));
        }
        Ok(url)
    }
}

/// Checks the very addresses that are then connected to, so a name cannot change in between.
pub(super) struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !addresses
                .iter()
                .all(|address| endpoint::is_public(address.ip()))
            {
                return Err(NOT_PUBLIC.into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::UrlPolicy::{Private, Public, Secure};
    use super::*;

    #[test]
    fn each_policy_takes_its_own_urls() {
        let cases = [
            ("https://api.example.com/v1", [true, true, true]),
            ("https://93.184.216.34/", [true, true, true]),
            ("http://api.example.com/", [false, false, true]),
            ("http://localhost:8080/", [false, true, true]),
            ("https://localhost/", [false, true, true]),
            ("https://127.1/", [false, true, true]),
            ("https://0x7f000001/", [false, true, true]),
            ("https://[::1]/", [false, true, true]),
            ("https://[::ffff:10.0.0.1]/", [false, true, true]),
            ("https://10.1.2.3/", [false, true, true]),
            ("https://169.254.1.1/", [false, true, true]),
            ("http://192.168.0.1/", [false, false, true]),
            (
                "https://user:password@api.example.com/",
                [false, false, false],
            ),
            ("file:///etc/hosts", [false, false, false]),
        ];
        for (url, expected) in cases {
            assert_eq!(
                [Public, Secure, Private].map(|policy| policy.parse(url, "it").is_ok()),
                expected,
                "{url}"
            );
        }
    }

    #[tokio::test]
    async fn a_name_that_resolves_to_this_machine_is_not_public() {
        let resolved = PublicOnly.resolve("localhost".parse().unwrap()).await;
        assert_eq!(resolved.err().unwrap().to_string(), NOT_PUBLIC);
    }
}
