//! Keeps tokens in memory until they are due, and lets concurrent misses share one request.

use std::sync::{Arc, Mutex};

use lru::LruCache;
use tokio::sync::OnceCell;

use crate::base::{bounded, lock};
use crate::{Result, Token};

/// One request for a token: under way, or ended.
type Flight = Arc<OnceCell<Result<Token>>>;

pub(crate) struct TokenCache(Mutex<LruCache<String, Flight>>);

impl TokenCache {
    pub fn new(capacity: usize) -> Self {
        Self(bounded(capacity))
    }

    pub(crate) async fn get(
        &self,
        key: &str,
        fetch: impl Future<Output = Result<Token>>,
    ) -> Result<Token> {
        let flight = {
            let mut flights = lock(&self.0);
            let is_usable = |flight: &&Flight| {
                flight
                    .get()
                    .is_none_or(|ended| ended.as_ref().is_ok_and(Token::is_fresh))
            };
            flights
                .get(key)
                .filter(is_usable)
                .cloned()
                .unwrap_or_else(|| {
                    let flight = Flight::default();
                    flights.put(key.to_owned(), flight.clone());
                    flight
                })
        };
        flight.get_or_init(|| fetch).await.clone()
    }

    /// Drops what is cached, unless it is already a newer token than the rejected one, or a request for one.
    pub(crate) fn evict(&self, key: &str, rejected: Option<&Token>) {
        let mut flights = lock(&self.0);
        let holds = |flight: &Flight, rejected: &Token| matches!(flight.get(), Some(Ok(token)) if token.expose() == rejected.expose());
        if flights
            .peek(key)
            .is_some_and(|flight| rejected.is_none_or(|rejected| holds(flight, rejected)))
        {
            flights.pop(key);
        }
    }
}
