//! OAuth grants in the store, and refreshing them from one replica at a time.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolwire_spec::json::Members;

use super::Token;
use super::client::Client;
use super::reply::{Failure, seconds, unusable};
use crate::base::{after, now};
use crate::store::Row;
use crate::{Context, Error, Result};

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
    /// What else the provider's replies have said.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    members: Map<String, Value>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Stored {
    sealed: String,
    refreshing_until: u64,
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
        let is_for_user = context.holder().is_some_and(|holder| holder.is_user)
            || !reply["access_token"].is_string();
        let own = if is_for_user && reply["authed_user"]["access_token"].is_string() {
            &reply["authed_user"]
        } else {
            &reply
        };
        let text = |key| {
            own.text(key)
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
        };
        let (access_token, refresh_token) = (
            text("access_token").ok_or_else(unusable)?,
            text("refresh_token"),
        );
        // Of a token that cannot be refreshed, zero means that it does not expire.
        let life = seconds(&own["expires_in"]).filter(|life| *life > 0 || refresh_token.is_some());
        let renew_at = life.and_then(|life| {
            Token::new("")
                .expires_in(Duration::from_secs(life))
                .renew_at
        });
        refresh_token
            .iter()
            .for_each(|token| context.keep_secret(token));
        drop_tokens(&mut reply);
        let members = if let Value::Object(members) = reply {
            members
        } else {
            Map::new()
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
        (token.renew_at, token.members) = (self.renew_at, Some(Arc::new(self.members.clone())));
        token
    }

    pub async fn save(&self, context: &Context) -> Result<Token> {
        let (key, state) = (key(context), &context.services().state);
        state
            .put(
                &key,
                &Stored {
                    sealed: state.vault.seal(&key, self)?,
                    refreshing_until: 0,
                },
                after(LIFE),
            )
            .await?;
        Ok(self.token())
    }
}

fn drop_tokens(reply: &mut Value) {
    if let Value::Object(members) = reply {
        members
            .retain(|name, _| !["access_token", "refresh_token", "token"].contains(&name.as_str()));
        members.values_mut().for_each(drop_tokens);
    }
}

fn key(context: &Context) -> String {
    context.caller().tenant_key("grant") + context.holder().map_or("", |holder| &holder.key)
}

async fn load(context: &Context) -> Result<Option<(Row<Stored>, Stored, Grant)>> {
    let state = &context.services().state;
    let row = state.row::<Stored>(key(context)).await?;
    let Some(stored) = row.value.clone() else {
        return Ok(None);
    };
    Ok(state
        .vault
        .open(&row.key, &stored.sealed)?
        .map(|grant| (row, stored, grant)))
}

#[cfg(feature = "mcp-oauth")]
pub(super) async fn current(context: &Context) -> Result<Option<Grant>> {
    Ok(load(context).await?.map(|(.., grant)| grant))
}

/// The holder's access token, refreshed if it is due. `registers` says that a new sign-in would register a new client.
pub(super) async fn token(
    context: &Context,
    client: Option<&Client>,
    registers: bool,
) -> Result<Token> {
    loop {
        let Some((mut row, stored, grant)) = load(context).await? else {
            return Err(Error::authorization_required());
        };
        if grant.renew_at.is_none_or(|time| now() < time) {
            return Ok(grant.token());
        }
        let (Some(client), Some(_)) = (
            client.or(grant.client.as_ref()).cloned(),
            &grant.refresh_token,
        ) else {
            return Err(Error::authorization_required());
        };
        if stored.refreshing_until > now() {
            tokio::time::sleep(POLL).await;
        } else if context
            .services()
            .state
            .replace(
                &mut row,
                Stored {
                    refreshing_until: after(LEASE),
                    ..stored
                },
                after(LIFE),
            )
            .await?
        {
            // A rotated refresh token has to reach the store even if this call is cancelled meanwhile.
            return tokio::spawn(refresh(context.clone(), client, row, grant, registers))
                .await
                .map_err(Error::other)?;
        }
    }
}

async fn refresh(
    context: Context,
    client: Client,
    mut row: Row<Stored>,
    old: Grant,
    registers: bool,
) -> Result<Token> {
    let state = &context.services().state;
    let renewed = match client
        .refresh(&context, old.refresh_token.as_deref().unwrap_or_default())
        .await
    {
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
    let (grant, outcome) = match renewed {
        Ok(new) => {
            let (refresh_token, members) = (
                new.refresh_token.or(old.refresh_token),
                old.members.into_iter().chain(new.members).collect(),
            );
            let grant = Grant {
                refresh_token,
                members,
                ..new
            };
            let token = grant.token();
            (grant, Ok(token))
        }
        Err(error) => (old, Err(error)),
    };
    // If the row has changed, the user has signed in or out meanwhile, and that stands.
    let stored = Stored {
        sealed: state.vault.seal(&row.key, &grant)?,
        refreshing_until: 0,
    };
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
        let sealed = state.vault.seal(
            &row.key,
            &Grant {
                renew_at: Some(0),
                ..grant
            },
        )?;
        state
            .replace(
                &mut row,
                Stored {
                    sealed,
                    refreshing_until: 0,
                },
                after(LIFE),
            )
            .await?;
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
    state
        .remove(state.row::<Stored>(key(context)).await?)
        .await
        .map(drop)
}
