//! Whether a registry could serve a caller now.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::{join, join_all};

use super::{Registry, Session};
use crate::auth::SignInRequest;
use crate::base::{after, random_id};
use crate::store::Row;
use crate::{Context, Error, ErrorKind, Result};

/// What [`Registry::health`] has found. Its errors are masked, and are for the operator.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub struct Health {
    /// Whether a value could be written, read and deleted.
    pub store: Result<()>,
    /// For each connection, whether its settings resolve and its server answers.
    pub connections: BTreeMap<String, Result<()>>,
}

impl Health {
    /// Whether the store and every connection work.
    pub fn is_ok(&self) -> bool {
        self.store.is_ok() && self.connections.values().all(Result::is_ok)
    }
}

impl Registry {
    /// Checks the store and each connection side by side, within [`Limits::listing`](crate::Limits::listing). It calls no
    /// tool, and starts no sign-in: a credential that only a user can give counts as in order.
    ///
    /// The app's functions see no tenant and no user. Where they need one, use [`Session::health`].
    pub async fn health(&self) -> Health {
        self.session("health").health().await
    }
}

impl Session {
    /// [`Registry::health`] for this caller's connections and credentials.
    pub async fn health(&self) -> Health {
        let context = self.context();
        let (store, connections) = join(
            in_time(&context, check_store(&context)),
            self.check_connections(&context),
        )
        .await;
        Health { store, connections }
    }

    async fn check_connections(&self, context: &Context) -> BTreeMap<String, Result<()>> {
        let resolved = self.directory().resolve(context, None).await;
        let mut checks = Vec::new();
        for (name, connection) in resolved.connections.iter() {
            checks.push(async move {
                let context = context.outside_call(&connection.account);
                let check = async {
                    match connection.backend.check_health(connection, &context).await {
                        Err(error) if needs_a_user(&error) => Ok(()),
                        checked => checked,
                    }
                };
                (name.clone(), in_time(&context, check).await)
            });
        }
        let mut connections = BTreeMap::from_iter(join_all(checks).await);
        connections.extend(
            resolved
                .unavailable
                .into_iter()
                .map(|(name, error)| (name, Err(error))),
        );
        connections
    }
}

fn needs_a_user(error: &Error) -> bool {
    error.kind() == ErrorKind::PrincipalRequired || SignInRequest::of(error).is_some()
}

async fn in_time(context: &Context, check: impl Future<Output = Result<()>>) -> Result<()> {
    let limit = context.listing_limit();
    let late = |_| {
        Err(Error::of(
            ErrorKind::Timeout,
            format!("it gave no answer in {limit:?}"),
        ))
    };
    let checked = tokio::time::timeout(limit, check)
        .await
        .unwrap_or_else(late);
    checked.map_err(|error| context.masked(error))
}

async fn check_store(context: &Context) -> Result<()> {
    let state = &context.services().state;
    let key = context.caller().tenant_key("health") + &random_id()?;
    state
        .replace(
            &mut Row::vacant(key.clone()),
            true,
            after(Duration::from_secs(60)),
        )
        .await?;
    let row = state.row::<bool>(key).await?;
    if row.value.is_none() || !state.remove(row).await? {
        return Err(Error::of(
            ErrorKind::Store,
            "the store has not kept a value that was written to it",
        ));
    }
    Ok(())
}
