//! Which URLs may be given a credential.

use std::net::IpAddr;

use url::{Host, Url};

/// Parses the URL of a document, an API or an MCP server. It must be https, or http on loopback, unless the author
/// has declared a private network. The error never repeats the URL, which may hold a secret.
pub fn parse(text: &str, private_network: bool) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|error| format!("it is not an absolute URL ({error})"))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("it holds a user name or password; give credentials through `auth`".to_owned());
    }
    match url.scheme() {
        "https" => Ok(url),
        "http" if private_network || is_loopback(&url) => Ok(url),
        "http" => Err(
            "plain http is allowed only on loopback; use https, or set `private_network` \
                       if the service is on a network that you trust"
                .to_owned(),
        ),
        scheme => Err(format!("its scheme is `{scheme}`; use https")),
    }
}

/// Whether the text names a URL rather than a file.
pub fn is_remote(text: &str) -> bool {
    text.contains("://")
}

/// Whether the URL's host is this machine.
pub fn is_loopback(url: &Url) -> bool {
    url.host() == Some(Host::Domain("localhost"))
        || address(url).is_some_and(|ip| ip.to_canonical().is_loopback())
}

/// The URL's host, if it is written as an address.
pub fn address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(ip) => Some(ip.into()),
        Host::Ipv6(ip) => Some(ip.into()),
        Host::Domain(_) => None,
    }
}

/// Whether an address is on the public internet.
pub fn is_public(ip: IpAddr) -> bool {
    match ip.to_canonical() {
        IpAddr::V4(ip) => !matches!(
            ip.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18 | 19, ..]
        ),
        IpAddr::V6(ip) => match ip.segments() {
            // NAT64 and 6to4 addresses carry an IPv4 address.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => is_public(
                IpAddr::from((u32::from(high) << 16 | u32::from(low)).to_be_bytes()),
            ),
            [first, ..] => first & 0xe000 == 0x2000,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_needs_loopback_or_a_private_network() {
        // The URL, whether it passes, and whether it passes on a private network.
        for (url, passes, passes_in_private) in [
            ("https://api.example/v1", true, true),
            ("http://localhost:8080", true, true),
            ("http://LOCALHOST", true, true),
            ("http://127.9.9.9", true, true),
            ("http://0x7f.1", true, true),
            ("http://[::1]", true, true),
            ("http://[::ffff:127.0.0.1]", true, true),
            ("http://api.example", false, true),
            ("http://localhost.example", false, true),
            ("http://127.0.0.1.example", false, true),
            ("http://10.0.0.1", false, true),
            ("https://me@api.example", false, false),
            ("https://:word@api.example", false, false),
            ("ftp://localhost", false, false),
            ("file:///api.json", false, false),
            ("/v1", false, false),
        ] {
            assert_eq!(
                [false, true].map(|private| parse(url, private).is_ok()),
                [passes, passes_in_private],
                "{url}"
            );
        }
    }

    #[test]
    fn an_error_does_not_repeat_the_url() {
        for url in [
            "https://me:hush@api.example",
            "http://api.example/hush",
            "ftp://hush",
            "hush",
        ] {
            assert!(!parse(url, false).unwrap_err().contains("hush"), "{url}");
        }
    }

    #[test]
    fn each_reserved_range_ends_where_it_should() {
        // Public below, first reserved, last reserved, public above.
        for row in [
            ["9.255.255.255", "10.0.0.0", "10.255.255.255", "11.0.0.0"],
            [
                "100.63.255.255",
                "100.64.0.0",
                "100.127.255.255",
                "100.128.0.0",
            ],
            [
                "126.255.255.255",
                "127.0.0.0",
                "127.255.255.255",
                "128.0.0.0",
            ],
            [
                "169.253.255.255",
                "169.254.0.0",
                "169.254.255.255",
                "169.255.0.0",
            ],
            [
                "172.15.255.255",
                "172.16.0.0",
                "172.31.255.255",
                "172.32.0.0",
            ],
            ["191.255.255.255", "192.0.0.0", "192.0.0.255", "192.0.1.0"],
            [
                "192.167.255.255",
                "192.168.0.0",
                "192.168.255.255",
                "192.169.0.0",
            ],
            [
                "198.17.255.255",
                "198.18.0.0",
                "198.19.255.255",
                "198.20.0.0",
            ],
            ["223.255.255.255", "224.0.0.0", "255.255.255.255", "1.0.0.0"],
            ["223.255.255.255", "0.0.0.0", "0.255.255.255", "1.0.0.0"],
        ] {
            assert_eq!(
                row.map(|ip| is_public(ip.parse().unwrap())),
                [true, false, false, true],
                "{row:?}"
            );
        }
    }

    #[test]
    fn an_ipv6_address_is_as_public_as_the_one_it_carries() {
        for (ip, public) in [
            ("2600::1", true),
            ("::", false),
            ("::1", false),
            ("fc00::1", false),
            ("fe80::1", false),
            ("ff02::1", false),
            ("::ffff:11.0.0.1", true),
            ("::ffff:10.0.0.1", false),
            ("::10.0.0.1", false),
            ("64:ff9b::11.0.0.1", true),
            ("64:ff9b::10.0.0.1", false),
            ("64:ff9b:1::11.0.0.1", false),
            ("2002:b00:1::", true),
            ("2002:a00:1::", false),
        ] {
            assert_eq!(is_public(ip.parse().unwrap()), public, "{ip}");
        }
    }

    #[test]
    fn an_address_is_seen_in_any_spelling() {
        for url in [
            "https://10.0.0.1",
            "https://167772161",
            "https://012.0.0.1",
            "https://0xa.1",
        ] {
            assert_eq!(
                address(&Url::parse(url).unwrap()),
                Some([10, 0, 0, 1].into()),
                "{url}"
            );
        }
        assert_eq!(address(&Url::parse("https://api.example").unwrap()), None);
    }
}
