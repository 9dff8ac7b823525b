//! OAuth grants in the store, and refreshing them from one replica at a time.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Token;
use super::client::Client;
use super::reply::{Failure, nonempty_text, seconds, unusable};
use crate::auth::sign_in::check_key;
use crate::base::{after, now};
use crate::store::Row;
use crate::{Context, Error, Result};

/// How long a grant is kept after it was last renewed.
const LIFE: Duration = Duration::from_secs(400 * 24 * 60 * 60);
/// How long a replica may take over a refresh. It is longer than the request's own timeout.
const LEASE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(25);
/// The members of a reply that are not kept for `Token::member`.
const TOKEN_MEMBERS: [&str; 3] = ["access_token", "refresh_token", "token"];

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Grant {
    pub access_token: String,
    pub refresh_token: Option<String>,
    pub renew_at: Option<u64>,
    pub scopes: Vec<String>,
    /// The client that was registered for this grant, where the app has none of its own.
    pub client: Option<Client>,
    /// What else the provider's replies have said.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    members: Map<String, Value>,
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredGrant {
    grant: Grant,
    /// Until when one replica has the refresh to itself.
    refreshing_until: u64,
}

impl From<Grant> for StoredGrant {
    fn from(grant: Grant) -> Self {
        Self {
            grant,
            refreshing_until: 0,
        }
    }
}

impl Grant {
    /// The grant in a provider's reply.
    pub fn new(
        context: &Context,
        mut reply: Value,
        scopes: Vec<String>,
        client: Option<Client>,
    ) -> Result<Self> {
        // Slack gives the bot's token at the top, and beneath it the one that the user has granted.
        let is_for_user = context.holder().is_some_and(|holder| holder.is_user);
        let prefers_users_token = is_for_user || !reply["access_token"].is_string();
        let tokens = if prefers_users_token && reply["authed_user"]["access_token"].is_string() {
            &reply["authed_user"]
        } else {
            &reply
        };
        let access_token = nonempty_text(tokens, "access_token").ok_or_else(unusable)?;
        let refresh_token = nonempty_text(tokens, "refresh_token");
        let renew_at = match seconds(&tokens["expires_in"]) {
            None => None,
            // For a token that cannot be refreshed, zero means that it does not expire.
            Some(0) if refresh_token.is_none() => None,
            Some(life) => {
                Token::new("")
                    .expires_in(Duration::from_secs(life))
                    .renew_at
            }
        };
        if let Some(token) = &refresh_token {
            context.keep_secret(token);
        }
        remove_tokens(&mut reply);
        let members = match reply {
            Value::Object(members) => members,
            _ => Map::new(),
        };
        Ok(Self {
            access_token,
            refresh_token,
            renew_at,
            scopes,
            client,
            members,
        })
    }

    pub fn token(&self) -> Token {
        let mut token = Token::new(&self.access_token);
        token.renew_at = self.renew_at;
        token.members = Some(Arc::new(self.members.clone()));
        token
    }

    /// Stores the grant in place of the holder's earlier one.
    pub async fn save(self, context: &Context) -> Result<Token> {
        let state = &context.services().state;
        check_key(state)?;
        let token = self.token();
        if context.holder().is_some_and(|holder| holder.is_user) {
            // Each refresh prolongs the grant, and writes no new note.
            context.note_owned(&key(context), after(25 * LIFE)).await?;
        }
        state
            .put(&key(context), &StoredGrant::from(self), after(LIFE))
            .await?;
        Ok(token)
    }

    /// Takes from the grant before a refresh whatever the provider has not sent again.
    fn inherit(&mut self, old: Self) {
        if self.refresh_token.is_none() {
            self.refresh_token = old.refresh_token;
        }
        for (name, value) in old.members {
            self.members.entry(name).or_insert(value);
        }
    }
}

fn remove_tokens(reply: &mut Value) {
    let Value::Object(members) = reply else {
        return;
    };
    members.retain(|name, _| !TOKEN_MEMBERS.contains(&name.as_str()));
    for member in members.values_mut() {
        remove_tokens(member);
    }
}

fn key(context: &Context) -> String {
    context.caller().tenant_key("grant") + context.holder().map_or("", |holder| &holder.key)
}

/// A grant under a retired key counts as none, so that its user signs in again.
async fn load(context: &Context) -> Result<Row<StoredGrant>> {
    context.services().state.replaceable_row(key(context)).await
}

#[cfg(feature = "mcp-oauth")]
pub(super) async fn current(context: &Context) -> Result<Option<Grant>> {
    let row = load(context).await?;
    Ok(row.value.map(|stored| stored.grant))
}

/// The holder's access token, refreshed if it is due. `registers` says that a new sign-in would register a new client.
pub(super) async fn token(
    context: &Context,
    client: Option<&Client>,
    registers: bool,
) -> Result<Token> {
    let state = &context.services().state;
    loop {
        let mut row = load(context).await?;
        let Some(StoredGrant {
            grant,
            refreshing_until,
        }) = row.value.take()
        else {
            return Err(Error::authorization_required());
        };
        if grant.renew_at.is_none_or(|time| now() < time) {
            return Ok(grant.token());
        }
        if grant.refresh_token.is_none() {
            return Err(Error::authorization_required());
        }
        let Some(client) = client.or(grant.client.as_ref()).cloned() else {
            return Err(Error::authorization_required());
        };
        if refreshing_until > now() {
            tokio::time::sleep(POLL).await;
            continue;
        }
        let leased = StoredGrant {
            grant: grant.clone(),
            refreshing_until: after(LEASE),
        };
        if state.replace(&mut row, leased, after(LIFE)).await? {
            // A rotated refresh token has to reach the store even if this call is cancelled meanwhile.
            let task = tokio::spawn(refresh(context.clone(), client, row, grant, registers));
            return task.await.map_err(Error::other)?;
        }
    }
}

async fn refresh(
    context: Context,
    client: Client,
    mut row: Row<StoredGrant>,
    old: Grant,
    registers: bool,
) -> Result<Token> {
    let state = &context.services().state;
    let refresh_token = old.refresh_token.as_deref().unwrap_or_default();
    let renewed = match client.refresh(&context, refresh_token).await {
        Ok(reply) => Grant::new(&context, reply, old.scopes.clone(), old.client.clone()),
        Err(Failure::Refused(refusal)) => {
            context.emit(|| refusal.event());
            if registers || !refusal.is_of_the_client() {
                state.remove(row).await?;
                return Err(Error::authorization_required());
            }
            Err(Failure::Refused(refusal).into())
        }
        Err(Failure::Other(error)) => Err(error),
    };
    // Either write ends the lease. If the row has changed, the user has signed in or out meanwhile, and that stands.
    match renewed {
        Ok(mut grant) => {
            grant.inherit(old);
            let token = grant.token();
            state.replace(&mut row, grant.into(), after(LIFE)).await?;
            Ok(token)
        }
        Err(error) => {
            state.replace(&mut row, old.into(), after(LIFE)).await?;
            Err(error)
        }
    }
}

/// Makes the grant due for a refresh, if it still holds the rejected token and nobody is refreshing it.
pub(super) async fn evict(context: &Context, rejected: &Token) -> Result<()> {
    let mut row = load(context).await?;
    let Some(StoredGrant {
        mut grant,
        refreshing_until,
    }) = row.value.take()
    else {
        return Ok(());
    };
    if grant.access_token == rejected.expose()
        && grant.renew_at != Some(0)
        && refreshing_until <= now()
    {
        grant.renew_at = Some(0);
        context
            .services()
            .state
            .replace(&mut row, grant.into(), after(LIFE))
            .await?;
    }
    Ok(())
}

/// Deletes the grant, and has its server revoke it if it can.
pub(super) async fn revoke(context: &Context, client: Option<&Client>) -> Result<()> {
    let stored = loop {
        let mut row = load(context).await?;
        let stored = row.value.take();
        // A grant under a retired key is deleted too, or it would come back with that key.
        if context.services().state.remove(row).await? {
            break stored;
        }
    };
    if let Some(StoredGrant { grant, .. }) = stored
        && let Some(client) = client.or(grant.client.as_ref())
    {
        client.revoke(context, &grant).await?;
    }
    Ok(())
}
