//! An access token.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value};

use crate::base::{after, millis, now};

/// How long before its expiry a token is renewed. A short-lived one is renewed halfway through its life.
const MARGIN_MILLIS: u64 = 30_000;

/// An access token, with its expiry if that is known. `Debug` does not show it.
///
/// ```
/// let token = toolwire::Token::new("just minted").expires_in(std::time::Duration::from_secs(3600));
/// ```
#[derive(Clone)]
pub struct Token {
    secret: SecretString,
    /// When to get a new one, in milliseconds since the Unix epoch.
    pub(crate) renew_at: Option<u64>,
    pub(crate) members: Option<Arc<Map<String, Value>>>,
}

impl Token {
    /// A token with no known expiry, which is not cached.
    pub fn new(token: impl Into<String>) -> Self {
        Self {
            secret: token.into().into(),
            renew_at: None,
            members: None,
        }
    }

    /// Sets when the token expires.
    #[must_use]
    pub fn expires_at(self, time: SystemTime) -> Self {
        self.until(millis(time))
    }

    /// Sets how long the token lasts from now.
    #[must_use]
    pub fn expires_in(self, life: Duration) -> Self {
        self.until(after(life))
    }

    /// The token itself.
    pub fn expose(&self) -> &str {
        self.secret.expose_secret()
    }

    /// Another member of the OAuth reply that the token came in, such as Salesforce's `instance_url`. It is kept with
    /// the grant.
    pub fn member(&self, name: &str) -> Option<&Value> {
        self.members.as_ref()?.get(name)
    }

    pub(crate) fn until(mut self, expiry: u64) -> Self {
        let life = expiry.saturating_sub(now());
        self.renew_at = Some(expiry - MARGIN_MILLIS.min(life / 2));
        self
    }

    pub(crate) fn is_fresh(&self) -> bool {
        self.renew_at.is_some_and(|time| now() < time)
    }
}

impl From<String> for Token {
    fn from(token: String) -> Self {
        Self::new(token)
    }
}

impl From<&str> for Token {
    fn from(token: &str) -> Self {
        Self::new(token)
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").finish_non_exhaustive()
    }
}
