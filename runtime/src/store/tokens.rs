//! Keeps tokens in memory until they are due, and lets concurrent misses share one request.

use std::sync::{Arc, Mutex};

use lru::LruCache;
use tokio::sync::OnceCell;

use crate::base::{bounded, lock};
use crate::{Result, Token};

/// One request for a token: under way, or ended.
type Request = Arc<OnceCell<Result<Token>>>;

pub(crate) struct TokenCache(Mutex<LruCache<String, Request>>);

impl TokenCache {
    pub fn new(capacity: usize) -> Self {
        Self(bounded(capacity))
    }

    /// The cached token, or else the one that `fetch` gives.
    pub async fn get(
        &self,
        key: &str,
        fetch: impl Future<Output = Result<Token>>,
    ) -> Result<Token> {
        let request = self.request(key);
        request.get_or_init(|| fetch).await.clone()
    }

    /// The request that is under way or has given a token that is still fresh, or else a new one.
    fn request(&self, key: &str) -> Request {
        let mut requests = lock(&self.0);
        if let Some(request) = requests.get(key) {
            let is_usable = match request.get() {
                None => true,
                Some(Ok(token)) => token.is_fresh(),
                Some(Err(_)) => false,
            };
            if is_usable {
                return request.clone();
            }
        }
        let request = Request::default();
        requests.put(key.to_owned(), request.clone());
        request
    }

    pub fn clear(&self) {
        lock(&self.0).clear();
    }

    /// Drops whatever is cached.
    pub fn remove(&self, key: &str) {
        lock(&self.0).pop(key);
    }

    /// Drops the rejected token. A newer one stays, and so does a request that is under way.
    pub fn evict(&self, key: &str, rejected: &Token) {
        let mut requests = lock(&self.0);
        if let Some(request) = requests.peek(key)
            && let Some(Ok(token)) = request.get()
            && token.expose() == rejected.expose()
        {
            requests.pop(key);
        }
    }
}
