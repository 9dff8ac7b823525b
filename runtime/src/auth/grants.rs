//! OAuth grants in the store, and refreshing them from one replica at a time.

use std::time::Duration;

use oauth2::TokenResponse;
use serde::{Deserialize, Serialize};

use super::Token;
use super::oauth::Client;
use crate::base::{after, now};
use crate::store::Row;
use crate::{Context, Error, ErrorKind, Result};

/// How long a grant is kept after it was last renewed.
const LIFE: Duration = Duration::from_secs(400 * 24 * 60 * 60);
/// How long a replica may take over a refresh. It is longer than the request's own timeout.
const LEASE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(25);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Grant {
    pub access_token: String,
    pub refresh_token: Option<String>,
    pub renew_at: Option<u64>,
    pub scopes: Vec<String>,
    /// The client that was registered for this grant, where the app has none of its own.
    pub client: Option<Client>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Stored {
    sealed: String,
    refreshing_until: u64,
}

impl Grant {
    pub fn new(response: &impl TokenResponse, scopes: Vec<String>, client: Option<Client>) -> Self {
        let renew_at = response.expires_in().and_then(|life| Token::new("").expires_in(life).renew_at);
        let refresh_token = response.refresh_token().map(|token| token.secret().clone());
        Self { access_token: response.access_token().secret().clone(), refresh_token, renew_at, scopes, client }
    }

    pub fn token(&self) -> Token {
        let mut token = Token::new(&self.access_token);
        token.renew_at = self.renew_at;
        token
    }

    pub async fn save(&self, context: &Context) -> Result<Token> {
        let (key, state) = (key(context), &context.services().state);
        state.put(&key, &Stored { sealed: state.vault.seal(&key, self)?, refreshing_until: 0 }, after(LIFE)).await?;
        Ok(self.token())
    }
}

fn key(context: &Context) -> String {
    context.caller().tenant_key("grant") + context.holder().map_or("", |holder| &holder.key)
}

async fn load(context: &Context) -> Result<Option<(Row<Stored>, Stored, Grant)>> {
    let state = &context.services().state;
    let row = state.row::<Stored>(key(context)).await?;
    let Some(stored) = row.value.clone() else { return Ok(None) };
    Ok(state.vault.open(&row.key, &stored.sealed)?.map(|grant| (row, stored, grant)))
}

#[cfg(feature = "mcp-oauth")]
pub(super) async fn current(context: &Context) -> Result<Option<Grant>> {
    Ok(load(context).await?.map(|(.., grant)| grant))
}

/// The holder's access token, refreshed if it is due.
pub(super) async fn token(context: &Context, client: Option<&Client>) -> Result<Token> {
    loop {
        let Some((mut row, stored, grant)) = load(context).await? else { return Err(Error::authorization_required()) };
        if grant.renew_at.is_none_or(|time| now() < time) {
            return Ok(grant.token());
        }
        let (Some(client), Some(_)) = (client.or(grant.client.as_ref()).cloned(), &grant.refresh_token) else {
            return Err(Error::authorization_required());
        };
        if stored.refreshing_until > now() {
            tokio::time::sleep(POLL).await;
        } else if context
            .services()
            .state
            .replace(&mut row, Stored { refreshing_until: after(LEASE), ..stored }, after(LIFE))
            .await?
        {
            // A rotated refresh token has to reach the store even if this call is cancelled meanwhile.
            return tokio::spawn(refresh(context.clone(), client, row, grant)).await.map_err(Error::other)?;
        }
    }
}

async fn refresh(context: Context, client: Client, mut row: Row<Stored>, old: Grant) -> Result<Token> {
    let state = &context.services().state;
    let (grant, outcome) = match client.refresh(&context, old.refresh_token.as_deref().unwrap_or_default()).await {
        Ok(response) => {
            let new = Grant::new(&response, old.scopes, old.client);
            let token = new.token();
            (Grant { refresh_token: new.refresh_token.clone().or(old.refresh_token), ..new }, Ok(token))
        }
        Err(error) if error.kind() == ErrorKind::AuthorizationFailed && error.reason() == Some("invalid_grant") => {
            state.remove(row).await?;
            return Err(Error::authorization_required());
        }
        Err(error) => (old, Err(error)),
    };
    // If the row has changed, the user has signed in or out meanwhile, and that stands.
    let stored = Stored { sealed: state.vault.seal(&row.key, &grant)?, refreshing_until: 0 };
    state.replace(&mut row, stored, after(LIFE)).await?;
    outcome
}

/// Makes the grant due for a refresh, if it still holds the rejected token and nobody is refreshing it.
pub(super) async fn evict(context: &Context, rejected: &Token) -> Result<()> {
    let state = &context.services().state;
    if let Some((mut row, stored, grant)) = load(context).await?
        && grant.access_token == rejected.expose()
        && grant.renew_at != Some(0)
        && stored.refreshing_until <= now()
    {
        let sealed = state.vault.seal(&row.key, &Grant { renew_at: Some(0), ..grant })?;
        state.replace(&mut row, Stored { sealed, refreshing_until: 0 }, after(LIFE)).await?;
    }
    Ok(())
}

/// Deletes the grant, and has its server revoke it if it can.
pub(super) async fn revoke(context: &Context, client: Option<&Client>) -> Result<()> {
    while let Some((row, _, grant)) = load(context).await? {
        if context.services().state.remove(row).await? {
            return match client.or(grant.client.as_ref()) {
                Some(client) => client.revoke(context, &grant).await,
                None => Ok(()),
            };
        }
    }
    // A grant under a retired key cannot be revoked, and must not come back with that key.
    let state = &context.services().state;
    state.remove(state.row::<Stored>(key(context)).await?).await.map(drop)
}
