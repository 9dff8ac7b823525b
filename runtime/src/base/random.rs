//! Random bytes and ids.

use super::{Error, Result};

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| {
        Error::configuration(format!("the system gives no random numbers: {error}"))
    })?;
    Ok(bytes)
}

/// 128 random bits in hex.
pub(crate) fn random_id() -> Result<String> {
    Ok(format!("{:032x}", u128::from_le_bytes(random()?)))
}

/// The wait and up to a quarter more, so that callers who failed together do not come back together.
pub(crate) fn jittered(wait: std::time::Duration) -> std::time::Duration {
    let [share] = random().unwrap_or_default();
    wait + wait / 1024 * u32::from(share)
}
