//! Remembers which listings and resolvers have stalled, so that one of them does not hold up every search.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use lru::LruCache;
use tokio::time::{Instant, timeout, timeout_at};
use toolwire_spec::json::digest;

use crate::auth::SignInRequest;
use crate::base::{bounded, lock};
use crate::{Context, Error, Result};

const MOST_STALLS: usize = 10_000;
/// A stall is remembered for this many times the limit on a listing. The stalled work may go on for as long.
const LIFE: u32 = 3;
/// A limit may be `Duration::MAX`, which no clock can add.
const LONGEST_LIFE: Duration = Duration::from_secs(60 * 60);
/// After a stall, the next try waits only for the limit divided by this. A failure that comes sooner is no stall.
const SHORTER: u32 = 10;

/// Each failure with the time until which it stands, by caller and connection.
#[derive(Clone)]
pub(super) struct Stalls(Arc<Mutex<LruCache<String, (Error, Instant)>>>);

impl Default for Stalls {
    fn default() -> Self {
        Self(Arc::new(bounded(MOST_STALLS)))
    }
}

impl Stalls {
    /// Waits for work on the context's connection, within the limit on a listing. Work that is `late` goes on in the
    /// background, and the stall is forgotten if it succeeds there.
    pub async fn wait<T: Send + 'static>(
        &self,
        context: &Context,
        late: Error,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let limit = context.listing_limit();
        let watch = Watch {
            stalls: self.clone(),
            key: key(context),
            started: Instant::now(),
            short_wait: limit / SHORTER,
            life: limit.saturating_mul(LIFE).min(LONGEST_LIFE),
        };
        let patience = match lock(&self.0).get_mut(&watch.key) {
            Some((error, until)) if Instant::now() < *until => return Err(error.clone()),
            Some((_, until)) => {
                // Other callers get the known error while this one tries again.
                *until = Instant::now() + watch.life;
                watch.short_wait
            }
            None => limit,
        };
        let mut work = Box::pin(work);
        if let Ok(ended) = timeout(patience, &mut work).await {
            watch.note(ended.as_ref().err());
            return ended;
        }
        watch.note(Some(&late));
        let until = Instant::now() + watch.life;
        tokio::spawn(async move {
            if let Ok(ended) = timeout_at(until, work).await {
                watch.note(ended.as_ref().err());
            }
        });
        Err(late)
    }
}

fn key(context: &Context) -> String {
    let scope = context.caller().scope();
    match context.account() {
        Some(account) => digest([&account.name, &account.place, &scope]),
        None => digest([&scope]),
    }
}

/// One piece of work that may stall.
struct Watch {
    stalls: Stalls,
    key: String,
    started: Instant,
    short_wait: Duration,
    life: Duration,
}

impl Watch {
    /// Remembers a slow failure, and forgets an earlier one after any other end.
    fn note(&self, failure: Option<&Error>) {
        let mut stalls = lock(&self.stalls.0);
        if let Some(error) = failure
            && SignInRequest::of(error).is_none()
            && self.started.elapsed() >= self.short_wait
        {
            stalls.put(
                self.key.clone(),
                (error.clone(), Instant::now() + self.life),
            );
        } else {
            stalls.pop(&self.key);
        }
    }
}
