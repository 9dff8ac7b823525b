//! When a request is sent again.

/// When a request is sent again, after a connection error, a rate limit, or a 502, 503 or 504. By default a read is retried twice,
/// and a write never.
///
/// ```
/// let retry = toolwire::Retry::times(4).keyed_writes();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Retry {
    pub(crate) times: u32,
    pub(crate) keyed_writes: bool,
}

impl Retry {
    /// Retries a read at most this often. Zero turns retries off.
    pub fn times(times: u32) -> Self {
        Self {
            times,
            keyed_writes: false,
        }
    }

    /// Also retries a write that carries an idempotency key, even an approved one.
    pub fn keyed_writes(mut self) -> Self {
        self.keyed_writes = true;
        self
    }
}

impl Default for Retry {
    fn default() -> Self {
        Self::times(2)
    }
}
