//! The clock.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A time as milliseconds since the Unix epoch, which is how stores and pauses hold it.
pub(crate) fn millis(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_millis().min(i64::MAX as u128) as u64)
}

#[allow(clippy::let_and_return)]
pub(crate) fn now() -> u64 {
    let now = millis(SystemTime::now());
    #[cfg(feature = "testing")]
    let now = now
        .saturating_add(super::moved_clock::ahead())
        .min(i64::MAX as u64 / 2);
    now
}

/// The time that far from now.
pub(crate) fn after(duration: Duration) -> u64 {
    now().saturating_add(duration.as_millis().min(i64::MAX as u128 / 2) as u64)
}

/// The present by Tokio's clock, which its sleeps follow when a test has paused it.
pub(crate) fn instant() -> std::time::Instant {
    tokio::time::Instant::now().into_std()
}

/// `start` plus `limit`. The limit is capped at a year, so that the sum cannot overflow.
pub(crate) fn deadline(start: std::time::Instant, limit: Duration) -> std::time::Instant {
    start + limit.min(Duration::from_secs(365 * 24 * 60 * 60))
}

/// The time since the Unix epoch, finely enough to put rows in the order of their writing.
pub(crate) fn nanoseconds() -> u128 {
    let since = std::time::SystemTime::now().duration_since(std::time::UNIX_EPOCH);
    since.unwrap_or_default().as_nanos()
}
