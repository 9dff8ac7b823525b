//! Tokens from Vercel Connect.

use std::fmt;
use std::time::Duration;

use percent_encoding::utf8_percent_encode;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use toolwire_spec::json::{Members, digest, excerpt};
use url::Url;

use super::{Attempt, Authorizer, Callback, Challenge, Token};
use crate::base::{ESCAPED, after, identity, now};
use crate::context::{Setting, Source};
use crate::transport::{self, UrlPolicy};
use crate::{Context, Error, ErrorKind, Principal, Result, Secret};

const IN_TENANT: &str = "toolwire-tenant:";
/// How long the store remembers which sign-in a user has confirmed.
const CONFIRMED_LIFE: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);
/// Connect's error codes for a missing grant, and for a connector that is not installed.
const NO_GRANT_CODES: [&str; 2] = ["user_authorization_required", "no_token"];
const NOT_INSTALLED_CODES: [&str; 2] = [
    "connector_installation_required",
    "client_installation_required",
];

/// A connector of Vercel Connect, which signs users in and keeps their grants. Its UID converts into this.
///
/// Connect makes a grant before the browser comes back, and so before toolwire can check the visitor. Each sign-in is
/// therefore made under a user id of its own, which the registry's store remembers once its callback is accepted. A
/// grant from a link that was passed on is never used.
///
/// It is written from Vercel's client library, and is tested only against a local fake of the service.
///
/// Connect knows no tenants and checks no visitor, so toolwire names the user `toolwire-tenant:<tenant>/<sign-in>:<id>`
/// there, and your store remembers which sign-in was accepted. A tenant gets a grant under the bare user id
/// only if `Connect::grants_without_tenant` says so, or an earlier release gave it to that tenant.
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
    /// before the tenant was part of that id. By default they may not. If two tenants can have equal user ids, return
    /// true for only one of them.
    ///
    /// A grant that an earlier release has given to one tenant goes to no other.
    pub fn grants_without_tenant<Form>(mut self, allowed: impl Setting<bool, Form>) -> Self {
        self.grants_without_tenant = Some(allowed.into_source());
        self
    }

    /// Stored rows are found by this, so what it gives for existing settings must never change.
    pub(super) fn id(&self) -> String {
        format!(
            "connect {}",
            json!([self.uid, self.scopes, self.installation_id, self.base_url])
        )
    }

    /// Whether the user's bare id, which has no tenant in it, is this caller's to use.
    async fn has_bare_id(&self, context: &Context, user: &Principal) -> Result<bool> {
        if user.id().starts_with(IN_TENANT) {
            return Ok(false);
        }
        let is_allowed = match &self.grants_without_tenant {
            _ if context.tenant().is_empty() => Some(true),
            Some(allowed) => Some(allowed.get(context).await?),
            None => None,
        };
        if is_allowed == Some(false) {
            return Ok(false);
        }
        // Earlier releases gave a bare id to the first tenant that asked, and wrote this row.
        let key = format!("connect/{}", digest([&self.uid, &identity(Some(user))]));
        match context.services().state.row::<String>(key).await?.value {
            Some(owner) => Ok(owner == digest([context.tenant()])),
            None => Ok(is_allowed == Some(true)),
        }
    }

    /// The ids that the user has whichever way they sign in. A sign-in without a visitor is made under the first.
    async fn plain_ids(&self, context: &Context, user: &Principal) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        let has_bare_id = self.has_bare_id(context, user).await?;
        if !(has_bare_id && context.tenant().is_empty()) {
            ids.push(format!(
                "{IN_TENANT}{}:{}",
                utf8_percent_encode(context.tenant(), ESCAPED),
                user.id()
            ));
        }
        if has_bare_id {
            ids.push(user.id().to_owned());
        }
        Ok(ids)
    }

    /// The id under which this attempt's grant is made.
    async fn id_of_attempt(
        &self,
        context: &Context,
        user: &Principal,
        attempt: &Attempt,
    ) -> Result<String> {
        if attempt.needs_visitor != Some(true) {
            return Ok(self.plain_ids(context, user).await?.swap_remove(0));
        }
        let tenant = utf8_percent_encode(context.tenant(), ESCAPED);
        let serial = digest(["connect", attempt.state()]);
        Ok(format!(
            "{IN_TENANT}{tenant}/{}:{}",
            &serial[..16],
            user.id()
        ))
    }

    /// Where the store has the id of the user's last accepted sign-in.
    fn confirmed_key(&self, context: &Context, user: &Principal) -> String {
        context.caller().tenant_key("subject") + &digest([self.id(), identity(Some(user))])
    }

    /// The subjects under which the caller may have a grant, in the order in which to try them.
    async fn subjects(&self, context: &Context) -> Result<Vec<Value>> {
        let Some(user) = user(context) else {
            return Ok(vec![json!({ "type": "app" })]);
        };
        let confirmed = context
            .services()
            .state
            .replaceable_row::<String>(self.confirmed_key(context, user))
            .await?;
        let mut ids = Vec::from_iter(confirmed.value);
        ids.extend(self.plain_ids(context, user).await?);
        Ok(ids.iter().map(|id| user_subject(user, id)).collect())
    }

    async fn token_of(&self, context: &Context, subject: Value) -> Result<Token> {
        let body = json!({ "scopes": self.scopes, "subject": subject });
        let reply = self
            .request(context, Method::POST, "token/{}", body)
            .await?;
        let token = Token::new(reply.text("token").ok_or_else(|| malformed("token"))?);
        match reply["expiresAt"].as_f64() {
            Some(expiry) => Ok(token.until(expiry as u64)),
            None => Ok(token),
        }
    }

    /// The token of the grant that this attempt has made.
    async fn token_of_attempt(&self, context: &Context, attempt: &Attempt) -> Result<Token> {
        let user = match user(context) {
            Some(user) if attempt.needs_visitor == Some(true) => user,
            _ => return self.token(context).await,
        };
        let id = self.id_of_attempt(context, user, attempt).await?;
        let token = self.token_of(context, user_subject(user, &id)).await?;
        let key = self.confirmed_key(context, user);
        context
            .services()
            .state
            .put(&key, &id, after(CONFIRMED_LIFE))
            .await?;
        Ok(token)
    }

    /// The URL of a path in which `{}` stands for the connector.
    fn url(&self, path: &str) -> Result<Url> {
        let region = std::env::var("VERCEL_REGION").unwrap_or_default();
        let base = match &self.base_url {
            Some(url) => url.trim_end_matches('/').to_owned(),
            None if region.trim().is_empty() => "https://api.vercel.com".to_owned(),
            None => format!("https://api-{}.vercel.com", region.trim()),
        };
        let path = path.replace("{}", &utf8_percent_encode(&self.uid, ESCAPED).to_string());
        UrlPolicy::Secure.parse(
            &format!("{base}/v1/connect/{path}"),
            "the URL of Vercel Connect",
        )
    }

    async fn request(
        &self,
        context: &Context,
        method: Method,
        path: &str,
        mut body: Value,
    ) -> Result<Value> {
        if let Some(id) = &self.installation_id {
            body["installationId"] = id.as_str().into();
        }
        let url = self.url(path)?;
        let vercel_token = match &self.vercel_token {
            Some(token) => token.get(context).await?,
            None => Token::new(Secret::env("VERCEL_OIDC_TOKEN").reveal()?),
        };
        context.keep_secret(vercel_token.expose());

        let client = context
            .services()
            .clients
            .for_url(&url, UrlPolicy::Secure)?;
        let request = client
            .request(method, url)
            .bearer_auth(vercel_token.expose())
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, "application/json")
            .body(body.to_string())
            .timeout(transport::AUTH_TIMEOUT);
        let mut response = request
            .send()
            .await
            .map_err(|error| transport::failure(&error))?;
        let body = transport::read(&mut response, transport::AUTH_BYTES, |_| {}).await?;
        let reply = serde_json::from_slice(&body).unwrap_or_default();
        if !response.status().is_success() {
            return Err(failure(context, response.status(), &reply));
        }
        Ok(reply)
    }
}

#[async_trait::async_trait]
impl Authorizer for Connect {
    async fn token(&self, context: &Context) -> Result<Token> {
        for subject in self.subjects(context).await? {
            match self.token_of(context, subject).await {
                Err(error) if error.kind() == ErrorKind::AuthorizationRequired => {}
                result => return result,
            }
        }
        Err(Error::authorization_required())
    }

    async fn start(&self, context: &Context, attempt: &Attempt) -> Result<Challenge> {
        let subject = match user(context) {
            Some(user) => user_subject(user, &self.id_of_attempt(context, user, attempt).await?),
            None => json!({ "type": "app" }),
        };
        let mut body = json!({ "scopes": self.scopes, "deviceCode": true, "subject": subject });
        // Without a callback URL the sign-in is polled, unless it needs a visitor.
        let polled = attempt.redirect_uri.is_none() && attempt.needs_visitor != Some(true);
        if !polled {
            let mut url = attempt.callback_url()?;
            // Connect takes plain http only under this name.
            for loopback in ["http://127.0.0.1", "http://[::1]"] {
                url = url.replacen(loopback, "http://localhost", 1);
            }
            body["returnUrl"] = url.into();
        }
        let reply = self
            .request(context, Method::POST, "authorize/{}", body)
            .await?;

        let mut challenge = Challenge::new(reply.text("url").ok_or_else(|| malformed("url"))?);
        challenge.polled = polled;
        challenge.user_code = reply.text("deviceCode").map(str::to_owned);
        let connector = &reply["connector"];
        challenge.display_name = connector
            .text("serviceName")
            .or(connector.text("name"))
            .map(str::to_owned);
        if let Some(expiry) = reply["expiresAt"].as_f64() {
            challenge.life = Some(Duration::from_millis((expiry as u64).saturating_sub(now())));
        }
        Ok(challenge)
    }

    /// Connect has finished with the provider by itself, so the callback is only the signal to ask again.
    async fn complete(&self, context: &Context, callback: &Callback) -> Result<Token> {
        match self.token_of_attempt(context, &callback.attempt).await {
            Err(error)
                if error.kind() == ErrorKind::AuthorizationRequired
                    && callback.parameters.is_some() =>
            {
                Err(Error::authorization_failed("sign_in_incomplete", true))
            }
            result => result,
        }
    }

    /// Revokes the grant of every subject, or an older one would take the place of the one that was in use.
    async fn revoke(&self, context: &Context) -> Result<()> {
        let mut revoked = Ok(());
        for subject in self.subjects(context).await? {
            let body = json!({ "subject": subject });
            if let Err(error) = self
                .request(context, Method::DELETE, "connectors/{}/tokens", body)
                .await
                && error.kind() != ErrorKind::AuthorizationRequired
            {
                revoked = Err(error);
            }
        }
        revoked?;
        if let Some(user) = user(context) {
            context
                .services()
                .state
                .clear(&self.confirmed_key(context, user))
                .await?;
        }
        Ok(())
    }
}

/// The user whose token is wanted, or `None` in app scope.
fn user(context: &Context) -> Option<&Principal> {
    if context.holder()?.is_user {
        context.user()
    } else {
        None
    }
}

/// Names the user to Connect under this id.
fn user_subject(user: &Principal, id: &str) -> Value {
    let mut subject = json!({ "type": "user", "id": id });
    if let Some(issuer) = user.issuer() {
        subject["issuer"] = issuer.into();
    }
    subject
}

/// The error's code decides, as Connect sends one code under several statuses.
fn failure(context: &Context, status: StatusCode, reply: &Value) -> Error {
    let error = reply.get("error").unwrap_or(&reply["err"]);
    let code = error.text("code").unwrap_or_default();
    if NO_GRANT_CODES.contains(&code) {
        return match user(context) {
            Some(_) => Error::authorization_required(),
            None => Error::authorization_failed("app_not_installed", false),
        };
    }
    if NOT_INSTALLED_CODES.contains(&code) {
        return Error::authorization_failed("connector_installation_required", false);
    }
    let message = excerpt(
        &format!("{code} {}", error.text("message").unwrap_or_default()),
        300,
    );
    Error::of(
        ErrorKind::Transport,
        format!("Vercel Connect answered {status}: {message}"),
    )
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
