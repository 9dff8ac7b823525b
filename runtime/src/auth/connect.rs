//! Tokens from Vercel Connect.

use std::fmt;
use std::time::Duration;

use percent_encoding::utf8_percent_encode;
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde_json::{Value, json};
use toolwire_spec::json::{Members, digest, excerpt};

use super::{Attempt, Authorizer, Callback, Challenge, Token};
use crate::base::ESCAPED;
use crate::base::{after, identity, now};
use crate::context::{Setting, Source};
use crate::transport::{self, UrlPolicy};
use crate::{Context, Error, ErrorKind, Principal, Result, Secret};

const IN_TENANT: &str = "toolwire-tenant:";
const CLAIM_LIFE: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

/// A connector of Vercel Connect, which signs users in and keeps their grants. Its UID converts into this.
///
/// It is written from Vercel's client library, and is tested only against a local fake of the service.
#[derive(Clone)]
#[must_use]
pub struct Connect {
    uid: String,
    scopes: Vec<String>,
    installation_id: Option<String>,
    base_url: Option<String>,
    vercel_token: Option<Source<Token>>,
    grants_without_tenant: Option<Source<bool>>,
}

impl Connect {
    /// The connector with this UID, such as `linear/my-agent`, or this id.
    pub fn new(uid: impl Into<String>) -> Self {
        Self {
            uid: uid.into(),
            scopes: vec!["*".to_owned()],
            installation_id: None,
            base_url: None,
            vercel_token: None,
            grants_without_tenant: None,
        }
    }

    /// Asks for these scopes, in place of the connector's defaults.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes = scopes.into_iter().map(Into::into).collect();
        self
    }

    /// Picks one installation of the connector.
    pub fn installation_id(mut self, id: impl Into<String>) -> Self {
        self.installation_id = Some(id.into());
        self
    }

    /// Talks to this URL, and not to Vercel's API in the region of `VERCEL_REGION`.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = Some(url.into());
        self
    }

    /// The app's own token for Vercel. The default is `VERCEL_OIDC_TOKEN`, read for each request.
    pub fn vercel_token<Form>(mut self, token: impl Setting<Token, Form>) -> Self {
        self.vercel_token = Some(token.into_source());
        self
    }

    /// Reads the app's own token for Vercel from this file, for each request.
    pub fn vercel_token_file(self, path: impl Into<std::path::PathBuf>) -> Self {
        let secret = Secret::file(path);
        self.vercel_token(move |_: Context| secret.reveal())
    }

    /// Says whether a tenant's user may use a grant that Connect holds under their bare id, as it does for those made
    /// before the tenant was part of that id. By default the first tenant to ask for such a grant keeps it, which the
    /// registry's store remembers. Set this if two tenants can have equal user ids.
    pub fn grants_without_tenant<Form>(mut self, allowed: impl Setting<bool, Form>) -> Self {
        self.grants_without_tenant = Some(allowed.into_source());
        self
    }

    pub(super) fn id(&self) -> String {
        format!(
            "connect {}",
            json!([self.uid, self.scopes, self.installation_id, self.base_url])
        )
    }

    /// Whether the user's bare id, which has no tenant in it, is this caller's to use. The first tenant that `claims` it
    /// keeps it. Sessions without a tenant count as one more tenant.
    async fn has_bare_id(&self, context: &Context, claims: bool) -> Result<bool> {
        let Some(user) = user(context).filter(|user| !user.id().starts_with(IN_TENANT)) else {
            return Ok(false);
        };
        if let Some(allowed) = self
            .grants_without_tenant
            .as_ref()
            .filter(|_| !context.tenant().is_empty())
            && !allowed.get(context).await?
        {
            return Ok(false);
        }
        let (state, tenant) = (&context.services().state, digest([context.tenant()]));
        loop {
            let mut row = state
                .row::<String>(format!(
                    "connect/{}",
                    digest([&self.uid, &identity(Some(user))])
                ))
                .await?;
            if let Some(owner) = &row.value {
                return Ok(*owner == tenant);
            }
            if !claims
                || state
                    .replace(&mut row, tenant.clone(), after(CLAIM_LIFE))
                    .await?
            {
                return Ok(true);
            }
        }
    }

    /// The id under which the caller's new grants are made.
    async fn own_id(&self, context: &Context) -> Result<Id> {
        Ok(
            if context.tenant().is_empty() && self.has_bare_id(context, true).await? {
                Id::Bare
            } else {
                Id::InTenant
            },
        )
    }

    /// Sends `body` with the subject added, to a path in which `{}` stands for the connector.
    async fn request(
        &self,
        context: &Context,
        id: Id,
        method: Method,
        path: &str,
        mut body: Value,
    ) -> Result<Value> {
        let user = user(context);
        body["subject"] = match user.map(|user| (id.of(context.tenant(), user), user.issuer())) {
            Some((id, Some(issuer))) => json!({ "type": "user", "id": id, "issuer": issuer }),
            Some((id, None)) => json!({ "type": "user", "id": id }),
            None => json!({ "type": "app" }),
        };
        if let Some(id) = &self.installation_id {
            body["installationId"] = id.as_str().into();
        }
        let region = std::env::var("VERCEL_REGION")
            .ok()
            .filter(|region| !region.trim().is_empty());
        let vercel = || {
            format!(
                "https://api{}.vercel.com",
                region
                    .map(|region| format!("-{}", region.trim()))
                    .unwrap_or_default()
            )
        };
        let (base, connector) = (
            self.base_url.clone().unwrap_or_else(vercel),
            utf8_percent_encode(&self.uid, ESCAPED).to_string(),
        );
        let url = format!(
            "{}/v1/connect/{}",
            base.trim_end_matches('/'),
            path.replace("{}", &connector)
        );
        let url = UrlPolicy::Secure.parse(&url, "the URL of Vercel Connect")?;
        let caller = match &self.vercel_token {
            Some(token) => token.get(context).await?,
            None => Token::new(Secret::env("VERCEL_OIDC_TOKEN").reveal()?),
        };
        context.keep_secret(caller.expose());

        let request = context
            .services()
            .clients
            .for_url(&url, UrlPolicy::Secure)?
            .request(method, url)
            .bearer_auth(caller.expose());
        let request = request
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, "application/json")
            .body(body.to_string());
        let mut response = request
            .timeout(transport::AUTH_TIMEOUT)
            .send()
            .await
            .map_err(|error| transport::failure(&error))?;
        let reply: Value = serde_json::from_slice(
            &transport::read(&mut response, transport::AUTH_BYTES, |_| {}).await?,
        )
        .unwrap_or_default();
        if response.status().is_success() {
            return Ok(reply);
        }
        let error = reply.get("error").unwrap_or(&reply["err"]);
        Err(match error.text("code").unwrap_or_default() {
            "user_authorization_required" | "no_token" if user.is_some() => {
                Error::authorization_required()
            }
            "user_authorization_required" | "no_token" => {
                Error::authorization_failed("app_not_installed", false)
            }
            "connector_installation_required" | "client_installation_required" => {
                Error::authorization_failed("connector_installation_required", false)
            }
            code => {
                let message = excerpt(
                    &format!("{code} {}", error.text("message").unwrap_or_default()),
                    300,
                );
                Error::of(
                    ErrorKind::Transport,
                    format!("Vercel Connect answered {}: {message}", response.status()),
                )
            }
        })
    }
}

#[async_trait::async_trait]
impl Authorizer for Connect {
    async fn token(&self, context: &Context) -> Result<Token> {
        let ask = |id| {
            self.request(
                context,
                id,
                Method::POST,
                "token/{}",
                json!({ "scopes": self.scopes }),
            )
        };
        let own = self.own_id(context).await?;
        let reply = match ask(own).await {
            Err(error)
                if error.kind() == ErrorKind::AuthorizationRequired && own == Id::InTenant =>
            {
                let earlier = if self.has_bare_id(context, false).await? {
                    ask(Id::Bare).await?
                } else {
                    return Err(error);
                };
                if self.has_bare_id(context, true).await? {
                    earlier
                } else {
                    return Err(error);
                }
            }
            reply => reply?,
        };
        let token = Token::new(reply.text("token").ok_or_else(|| malformed("token"))?);
        Ok(reply["expiresAt"]
            .as_f64()
            .into_iter()
            .fold(token, |token, expiry| token.until(expiry as u64)))
    }

    async fn start(&self, context: &Context, attempt: &Attempt) -> Result<Challenge> {
        let mut body = json!({ "scopes": self.scopes, "deviceCode": true });
        if let Ok(url) = attempt.callback_url() {
            // Connect takes plain http only under this name.
            body["returnUrl"] = ["http://127.0.0.1", "http://[::1]"]
                .iter()
                .fold(url, |url, host| url.replacen(host, "http://localhost", 1))
                .into();
        }
        let reply = self
            .request(
                context,
                self.own_id(context).await?,
                Method::POST,
                "authorize/{}",
                body,
            )
            .await?;
        let text = |value: &Value, key| value.text(key).map(str::to_owned);
        Ok(Challenge {
            user_code: text(&reply, "deviceCode"),
            display_name: text(&reply["connector"], "serviceName")
                .or_else(|| text(&reply["connector"], "name")),
            life: reply["expiresAt"]
                .as_f64()
                .map(|expiry| Duration::from_millis((expiry as u64).saturating_sub(now()))),
            polled: attempt.redirect_uri.is_none(),
            ..Challenge::new(reply.text("url").ok_or_else(|| malformed("url"))?)
        })
    }

    /// Connect has finished with the provider by itself, so the callback is only the signal to ask again.
    async fn complete(&self, context: &Context, callback: &Callback) -> Result<Token> {
        self.token(context)
            .await
            .map_err(|error| match error.kind() {
                ErrorKind::AuthorizationRequired if callback.parameters.is_some() => {
                    Error::authorization_failed("sign_in_incomplete", true)
                }
                _ => error,
            })
    }

    async fn revoke(&self, context: &Context) -> Result<()> {
        let revoke = |id| {
            self.request(
                context,
                id,
                Method::DELETE,
                "connectors/{}/tokens",
                json!({}),
            )
        };
        let id = self.own_id(context).await?;
        let own = revoke(id).await;
        // Otherwise the earlier grant would take the place of the one that is revoked.
        match id == Id::InTenant && self.has_bare_id(context, true).await? {
            true => revoke(Id::Bare).await.or(own).map(drop),
            false => own.map(drop),
        }
    }
}

fn user(context: &Context) -> Option<&Principal> {
    context
        .user()
        .filter(|_| context.holder().is_some_and(|holder| holder.is_user))
}

/// How a user is named to Connect, which knows no tenants.
#[derive(Clone, Copy, PartialEq)]
enum Id {
    Bare,
    InTenant,
}

impl Id {
    fn of(self, tenant: &str, user: &Principal) -> String {
        match self {
            Self::Bare => user.id().to_owned(),
            Self::InTenant => format!(
                "{IN_TENANT}{}:{}",
                utf8_percent_encode(tenant, ESCAPED),
                user.id()
            ),
        }
    }
}

fn malformed(member: &str) -> Error {
    Error::of(
        ErrorKind::Transport,
        format!("the answer of Vercel Connect has no `{member}`"),
    )
}

impl<S: Into<String>> From<S> for Connect {
    fn from(uid: S) -> Self {
        Self::new(uid)
    }
}

impl fmt::Debug for Connect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connect")
            .field("uid", &self.uid)
            .finish_non_exhaustive()
    }
}
