//! Pulls a document that has no pin.

use std::io::{self, Read};

use url::Url;

/// Reads one byte more than `most`, which is enough for a bundle to refuse the file.
pub(crate) fn read_up_to(reader: impl Read, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader
        .take((most as u64).saturating_add(1))
        .read_to_end(&mut bytes)
        .map(|_| bytes)
}

/// The bytes at a URL, or `None` if the server has nothing there.
#[cfg(feature = "pull")]
pub(crate) fn pull(url: &Url, most: usize) -> Result<Option<Vec<u8>>, String> {
    use ureq::tls::{RootCerts, TlsConfig};

    if is_offline() {
        return Err("Cargo is offline".to_owned());
    }
    // ring builds in a fraction of the time of aws-lc. It lacks only post-quantum key exchange.
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut config = ureq::Agent::config_builder()
        .https_only(url.scheme() == "https")
        .timeout_connect(Some(std::time::Duration::from_secs(15)))
        .timeout_global(Some(std::time::Duration::from_secs(300)))
        .tls_config(
            TlsConfig::builder()
                .root_certs(RootCerts::PlatformVerifier)
                .build(),
        );
    if toolwire_spec::endpoint::is_loopback(url) {
        config = config.proxy(None);
    }
    match config.build().new_agent().get(url.as_str()).call() {
        Ok(response) => read_up_to(response.into_body().into_reader(), most)
            .map(Some)
            .map_err(|error| error.to_string()),
        Err(ureq::Error::StatusCode(404)) => Ok(None),
        Err(error) => Err(error.to_string()),
    }
}

#[cfg(not(feature = "pull"))]
pub(crate) fn pull(_: &Url, _: usize) -> Result<Option<Vec<u8>>, String> {
    Err("the `pull` feature of toolwire-build is off".to_owned())
}

/// Cargo tells a build script nothing of its flag `--offline`, so only the variable counts.
#[cfg(feature = "pull")]
fn is_offline() -> bool {
    std::env::var("CARGO_NET_OFFLINE").is_ok_and(|offline| offline == "true")
}
