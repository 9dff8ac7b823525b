//! Keeps long work off Tokio's workers, where it would hold up every other call.

use super::{Error, Result};

/// Reading or masking fewer bytes than this takes about a millisecond at most.
pub(crate) const MANY_BYTES: usize = 128 << 10;

/// Runs `work` on a thread for blocking work if it may be long, and otherwise at once.
pub(crate) async fn run_blocking_if<T: Send + 'static>(
    may_be_long: bool,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if may_be_long {
        tokio::task::spawn_blocking(work)
            .await
            .map_err(Error::other)
    } else {
        Ok(work())
    }
}
