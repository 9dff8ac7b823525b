//! Remembers which listings and resolvers have stalled, so that one of them does not hold up every search.

use std::sync::{Arc, Mutex};

use lru::LruCache;
use tokio::time::{Instant, timeout, timeout_at};
use toolwire_spec::json::digest;

use crate::auth::SignInRequest;
use crate::base::{bounded, lock};
use crate::{Context, Error, Result};

const MOST_STALLS: usize = 10_000;
/// For how many times the limit on a listing a stall is remembered. The stalled work may go on for as long.
const LIFE: u32 = 3;
/// The next try waits for the limit divided by this. A failure that comes sooner is no stall.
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
        let names = context
            .account()
            .into_iter()
            .flat_map(|account| [&account.name, &account.place]);
        let (key, limit) = (
            digest(names.chain([&context.caller().scope()])),
            context.listing_limit(),
        );
        // A limit may be `Duration::MAX`, which no clock can add.
        let life = limit
            .saturating_mul(LIFE)
            .min(std::time::Duration::from_secs(60 * 60));
        let patience = match lock(&self.0).get_mut(&key) {
            Some((error, until)) if Instant::now() < *until => return Err(error.clone()),
            Some((_, until)) => {
                *until = Instant::now() + life;
                limit / SHORTER
            }
            None => limit,
        };
        let (stalls, started, mut work) = (self.clone(), Instant::now(), Box::pin(work));
        let note = move |ended: Option<&Error>| match ended {
            Some(error)
                if SignInRequest::of(error).is_none() && started.elapsed() >= limit / SHORTER =>
            {
                lock(&stalls.0).put(key.clone(), (error.clone(), Instant::now() + life));
            }
            _ => _ = lock(&stalls.0).pop(&key),
        };
        if let Ok(ended) = timeout(patience, &mut work).await {
            note(ended.as_ref().err());
            return ended;
        }
        note(Some(&late));
        let until = Instant::now() + life;
        tokio::spawn(async move {
            if let Ok(ended) = timeout_at(until, work).await {
                note(ended.as_ref().err());
            }
        });
        Err(late)
    }
}
