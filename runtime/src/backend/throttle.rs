//! What the calls of one connection and credential share: a bound on how many run at once, and the wait that their
//! service has asked for.

use std::collections::HashMap;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use lru::LruCache;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolwire_spec::json::digest;

use super::ResolvedConnection;
use crate::Context;
use crate::auth::Credential;
use crate::base::{bounded, identity, lock};

/// How many credentials are remembered. Those that are under way are not among the least recently used.
const MOST_SHARES: usize = 10_000;

#[derive(Default)]
pub(crate) struct Throttle {
    shares: std::sync::OnceLock<Mutex<LruCache<String, Arc<Share>>>>,
}

#[cfg_attr(not(feature = "openapi"), allow(dead_code))]
pub(super) struct Share {
    running: Arc<Semaphore>,
    pub wait: Mutex<Option<Wait>>,
    /// For each tool whose long wait has made way for another tool's, when it ends.
    pub long_waits: Mutex<HashMap<String, Instant>>,
    /// Held by the one call that finds out whether the wait is over.
    pub probe: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Clone)]
#[cfg_attr(not(feature = "openapi"), allow(dead_code))]
pub(super) struct Wait {
    pub until: Instant,
    /// How often in a row the service has asked for it.
    pub strikes: u32,
    /// The tool whose request was refused last.
    pub tool: String,
}

#[cfg_attr(not(feature = "openapi"), allow(dead_code))]
impl Throttle {
    /// Waits until the call may run. It counts as running while the permit is held.
    pub async fn permit(
        &self,
        connection: &ResolvedConnection,
        context: &Context,
        credential: &Credential,
    ) -> Option<OwnedSemaphorePermit> {
        connection.settings.max_concurrent?;
        let share = self.share(connection, key(connection, credential, &[context.tenant()]));
        share.running.clone().acquire_owned().await.ok()
    }

    /// The call's share, if its service has asked for a wait.
    pub(super) fn waiting(
        &self,
        connection: &ResolvedConnection,
        context: &Context,
        credential: &Credential,
    ) -> Option<Arc<Share>> {
        let shares = self.shares.get()?;
        let share = lock(shares)
            .get(&key_of_waits(connection, context, credential))?
            .clone();
        let has_waits = lock(&share.wait).is_some() || !lock(&share.long_waits).is_empty();
        has_waits.then_some(share)
    }

    /// The call's share, for a wait to be noted in it.
    pub(super) fn limited(
        &self,
        connection: &ResolvedConnection,
        context: &Context,
        credential: &Credential,
    ) -> Arc<Share> {
        self.share(connection, key_of_waits(connection, context, credential))
    }

    fn share(&self, connection: &ResolvedConnection, key: String) -> Arc<Share> {
        let permits = connection
            .settings
            .max_concurrent
            .unwrap_or(1)
            .min(Semaphore::MAX_PERMITS);
        let make = || {
            Arc::new(Share {
                running: Arc::new(Semaphore::new(permits)),
                wait: Mutex::default(),
                long_waits: Mutex::default(),
                probe: Arc::default(),
            })
        };
        lock(self.shares.get_or_init(|| bounded(MOST_SHARES)))
            .get_or_insert(key, make)
            .clone()
    }
}

/// One user's limit must not stop another, whose credential may be their own.
#[cfg_attr(not(feature = "openapi"), allow(dead_code))]
fn key_of_waits(
    connection: &ResolvedConnection,
    context: &Context,
    credential: &Credential,
) -> String {
    key(
        connection,
        credential,
        &[context.tenant(), &identity(context.user())],
    )
}

/// `caller` stands in for a credential that the app's own functions may add, and that is not known here.
fn key(connection: &ResolvedConnection, credential: &Credential, caller: &[&str]) -> String {
    let settings = &connection.settings;
    let may_differ = settings.headers.is_some()
        || !settings.header_values.is_empty()
        || !connection.middleware.is_empty();
    let who = match credential.fingerprint() {
        Some(fingerprint) => fingerprint,
        None if may_differ => digest(caller),
        None => String::new(),
    };
    digest([connection.name(), &connection.account.place, &who])
}
