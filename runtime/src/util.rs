//! Clocks, randomness and locks.

use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use lru::LruCache;

use crate::{Error, Result};

/// A time as milliseconds since the Unix epoch, which is how stores and pauses hold it.
pub(crate) fn millis(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis().min(i64::MAX as u128) as u64)
}

pub(crate) fn now() -> u64 {
    millis(SystemTime::now())
}

/// The time that far from now.
pub(crate) fn after(duration: Duration) -> u64 {
    now().saturating_add(duration.as_millis().min(i64::MAX as u128 / 2) as u64)
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::configuration(format!("the system gives no random numbers: {error}")))?;
    Ok(bytes)
}

/// 128 random bits in hex.
pub(crate) fn random_id() -> Result<String> {
    Ok(format!("{:032x}", u128::from_le_bytes(random()?)))
}

/// Every lock here guards plain data that is whole between statements, so a panic elsewhere does not spoil it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A cache that drops its least recently used entry beyond `capacity`, and allocates only as it fills.
pub(crate) fn bounded<K: std::hash::Hash + Eq, V>(capacity: usize) -> Mutex<LruCache<K, V>> {
    let mut cache = LruCache::unbounded();
    cache.resize(NonZeroUsize::new(capacity).unwrap_or(NonZeroUsize::MIN));
    Mutex::new(cache)
}
