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
        "http" => Err("plain http is allowed only on loopback; use https, or set `private_network` \
                       if the service is on a network that you trust"
            .to_owned()),
        scheme => Err(format!("its scheme is `{scheme}`; use https")),
    }
}

/// Whether the text names a URL rather than a file.
pub fn is_remote(text: &str) -> bool {
    text.contains("://")
}

/// Whether the URL's host is this machine.
pub fn is_loopback(url: &Url) -> bool {
    url.host() == Some(Host::Domain("localhost")) || address(url).is_some_and(|ip| ip.to_canonical().is_loopback())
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
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_public(IpAddr::from((u32::from(high) << 16 | u32::from(low)).to_be_bytes()))
            }
            [first, ..] => first & 0xe000 == 0x2000,
        },
    }
}
