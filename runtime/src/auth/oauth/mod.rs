//! OAuth 2: authorization code, device code, client credentials, JWT bearer, refresh and revocation.

mod client;
mod device;
mod grants;
mod jwt;
#[cfg(feature = "mcp-oauth")]
mod mcp;
#[cfg(feature = "mcp-oauth")]
mod mcp_server;
mod reply;

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Map, Value, json};

use super::{Attempt, Authorizer, Callback, Challenge, Token};
use crate::base::random_id;
use crate::{Context, Error, Result, Secret};
use client::{Client, Fields};
use grants::Grant;
pub use jwt::SigningKey;
#[cfg(feature = "mcp-oauth")]
pub use mcp::McpOAuth;
#[cfg(feature = "mcp-oauth")]
pub(super) use mcp_server::has_moved;

const JWT_BEARER_GRANT: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";

/// An OAuth 2 client, for [`Auth::oauth`](crate::Auth::oauth). Grants are kept encrypted in the registry's store.
///
/// It needs the `oauth` feature.
///
/// ```
/// use toolwire::auth::OAuth;
/// use toolwire::{Auth, Secret};
///
/// let client = OAuth::authorization_code("client-id", "https://example.com/authorize", "https://example.com/token")
///     .client_secret(Secret::env("CLIENT_SECRET"))
///     .scopes(["issues:write"]);
/// let auth = Auth::oauth(client);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct OAuth {
    flow: Flow,
    client_id: String,
    client_secret: Option<Secret>,
    client_key: Option<SigningKey>,
    secret_in_body: bool,
    sends_json: bool,
    uses_pkce: bool,
    token_url: String,
    refresh_url: Option<String>,
    earlier_token_url: Option<String>,
    revocation_url: Option<String>,
    claims: Map<String, Value>,
    scopes: Vec<String>,
    parameters: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
enum Flow {
    Code(String),
    Device(String),
    ClientCredentials,
    JwtBearer(SigningKey),
    GitHubApp(SigningKey),
}

impl OAuth {
    /// The user signs in at `authorization_url`, and is sent back to the registry's callback URL. PKCE is on.
    pub fn authorization_code(
        client_id: impl Into<String>,
        authorization_url: impl Into<String>,
        token_url: impl Into<String>,
    ) -> Self {
        Self::of(
            Flow::Code(authorization_url.into()),
            client_id.into(),
            token_url.into(),
        )
    }

    /// The user types a code into the provider's page. No callback comes, so the challenge is polled.
    pub fn device_code(
        client_id: impl Into<String>,
        device_url: impl Into<String>,
        token_url: impl Into<String>,
    ) -> Self {
        Self::of(
            Flow::Device(device_url.into()),
            client_id.into(),
            token_url.into(),
        )
    }

    /// The app gets tokens of its own. They are cached in memory, and never stored.
    pub fn client_credentials(
        client_id: impl Into<String>,
        client_secret: Secret,
        token_url: impl Into<String>,
    ) -> Self {
        Self::of(Flow::ClientCredentials, client_id.into(), token_url.into())
            .client_secret(client_secret)
    }

    /// The same for a client that proves itself with a [key](Self::client_key).
    pub fn client_credentials_with_key(
        client_id: impl Into<String>,
        key: SigningKey,
        token_url: impl Into<String>,
    ) -> Self {
        Self::of(Flow::ClientCredentials, client_id.into(), token_url.into()).client_key(key)
    }

    /// A service account, which trades a signed assertion for its tokens (RFC 7523). `issuer` is the account, such as
    /// Google's `client_email`. The scopes go into the assertion.
    pub fn jwt_bearer(
        issuer: impl Into<String>,
        key: SigningKey,
        token_url: impl Into<String>,
    ) -> Self {
        Self::of(Flow::JwtBearer(key), issuer.into(), token_url.into())
    }

    /// One installation of a GitHub App. `token_url` ends in `/app/installations/{id}/access_tokens`.
    pub fn github_app(
        client_id: impl Into<String>,
        key: SigningKey,
        token_url: impl Into<String>,
    ) -> Self {
        Self::of(Flow::GitHubApp(key), client_id.into(), token_url.into())
    }

    /// Has the client prove itself with a signed assertion (`private_key_jwt`), in place of a secret.
    pub fn client_key(mut self, key: SigningKey) -> Self {
        self.client_key = Some(key);
        self
    }

    /// Sets a claim of the assertions that are signed, such as `sub` for the user to act as, or another `aud`.
    pub fn claim(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.claims.insert(name.into(), value.into());
        self
    }

    /// Sends token requests as JSON, and not as a form.
    pub fn json_requests(mut self) -> Self {
        self.sends_json = true;
        self
    }

    /// Refreshes tokens at this URL, and not at the token URL.
    pub fn refresh_url(mut self, url: impl Into<String>) -> Self {
        self.refresh_url = Some(url.into());
        self
    }

    /// Keeps the grants that were stored under this token URL, after the provider has moved to the present one. Name the
    /// first URL that the app ever used, and keep the setting for as long as those grants should last.
    pub fn earlier_token_url(mut self, url: impl Into<String>) -> Self {
        self.earlier_token_url = Some(url.into());
        self
    }

    /// Leaves PKCE out, for a provider that refuses it.
    pub fn without_pkce(mut self) -> Self {
        self.uses_pkce = false;
        self
    }

    /// Sets the client's secret, which is sent with HTTP basic authentication.
    pub fn client_secret(mut self, secret: Secret) -> Self {
        self.client_secret = Some(secret);
        self
    }

    /// Sends the client's secret in the request's body, for a server that wants `client_secret_post`.
    pub fn secret_in_body(mut self) -> Self {
        self.secret_in_body = true;
        self
    }

    /// Asks for these scopes.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes = scopes.into_iter().map(Into::into).collect();
        self
    }

    /// Adds a parameter to the flow's first request, such as `audience` or `prompt`.
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.parameters.push((name.into(), value.into()));
        self
    }

    /// Where [`Session::sign_out`](crate::Session::sign_out) revokes a grant.
    pub fn revocation_url(mut self, url: impl Into<String>) -> Self {
        self.revocation_url = Some(url.into());
        self
    }

    fn of(flow: Flow, client_id: String, token_url: String) -> Self {
        Self {
            flow,
            client_id,
            client_secret: None,
            client_key: None,
            secret_in_body: false,
            sends_json: false,
            uses_pkce: true,
            token_url,
            refresh_url: None,
            earlier_token_url: None,
            revocation_url: None,
            claims: Map::new(),
            scopes: Vec::new(),
            parameters: Vec::new(),
        }
    }

    /// Stored grants are found by this, so what it gives for existing settings must never change.
    pub(super) fn id(&self) -> String {
        let scopes = BTreeSet::from_iter(&self.scopes);
        let parameters = BTreeSet::from_iter(&self.parameters);
        let id = format!(
            "oauth {}",
            json!([
                self.earlier_token_url.as_ref().unwrap_or(&self.token_url),
                self.client_id,
                scopes,
                parameters,
                self.is_interactive()
            ])
        );
        if self.claims.is_empty() || self.is_interactive() {
            id
        } else {
            format!("{id} {}", json!(self.claims))
        }
    }

    pub(super) fn is_interactive(&self) -> bool {
        matches!(self.flow, Flow::Code(_) | Flow::Device(_))
    }

    fn client(&self) -> Result<Client> {
        Ok(Client {
            secret: self
                .client_secret
                .as_ref()
                .map(Secret::reveal)
                .transpose()?,
            secret_in_body: self.secret_in_body,
            revocation_url: self.revocation_url.clone(),
            key: self
                .client_key
                .clone()
                .map(|key| (key, self.claims.clone())),
            sends_json: self.sends_json,
            refresh_url: self.refresh_url.clone(),
            ..Client::new(&self.client_id, &self.token_url)
        })
    }

    /// The scopes and the further parameters of the flow's first request.
    fn first_fields(&self) -> Fields<'_> {
        client::first_fields(&self.scopes, &self.parameters)
    }

    async fn token_of_the_app(&self, context: &Context) -> Result<Value> {
        let mut client = self.client()?;
        let mut fields = Vec::new();
        match &self.flow {
            Flow::GitHubApp(key) => return client.installation_token(context, key).await,
            Flow::JwtBearer(key) => {
                client.is_unnamed = client.secret.is_none() && client.key.is_none();
                fields.push(("grant_type", JWT_BEARER_GRANT.to_owned()));
                fields.push(("assertion", self.assertion(context, key)?));
                // The scopes are in the assertion.
                fields.extend(
                    self.first_fields()
                        .into_iter()
                        .filter(|(name, _)| *name != "scope"),
                );
            }
            _ => {
                fields.push(("grant_type", "client_credentials".to_owned()));
                fields.extend(self.first_fields());
            }
        }
        Ok(client.ask_for_token(context, fields).await?)
    }

    /// What a service account trades for its token.
    fn assertion(&self, context: &Context, key: &SigningKey) -> Result<String> {
        let mut claims = Map::new();
        claims.insert("aud".to_owned(), self.token_url.as_str().into());
        if !self.scopes.is_empty() {
            claims.insert("scope".to_owned(), self.scopes.join(" ").into());
        }
        claims.extend(self.claims.clone());
        key.sign(context, &self.client_id, claims)
    }

    /// The link of the authorization code flow, with the PKCE verifier as its resume value.
    fn code_challenge(&self, context: &Context, url: &str, attempt: &Attempt) -> Result<Challenge> {
        // The user is not sent to sign in if the code could not be exchanged afterwards.
        context
            .url_policy()
            .parse(&self.token_url, "the token URL")?;
        let mut url = context.url_policy().parse(url, "the authorization URL")?;
        let mut fields = vec![
            ("response_type", "code".to_owned()),
            ("client_id", self.client_id.clone()),
            ("state", attempt.state.clone()),
        ];
        let mut resume = Value::Null;
        if self.uses_pkce {
            let verifier = random_id()? + &random_id()?;
            let hash = ring::digest::digest(&ring::digest::SHA256, verifier.as_bytes());
            fields.push(("code_challenge", URL_SAFE_NO_PAD.encode(hash)));
            fields.push(("code_challenge_method", "S256".to_owned()));
            resume = verifier.into();
        }
        fields.push(("redirect_uri", attempt.redirect_uri()?.to_owned()));
        fields.extend(self.first_fields());
        url.query_pairs_mut().extend_pairs(fields);
        Ok(Challenge::new(url).with_resume(resume))
    }
}

#[async_trait::async_trait]
impl Authorizer for OAuth {
    async fn token(&self, context: &Context) -> Result<Token> {
        if self.is_interactive() {
            return grants::token(context, Some(&self.client()?), false).await;
        }
        let reply = self.token_of_the_app(context).await?;
        Ok(Grant::new(context, reply, Vec::new(), None)?.token())
    }

    async fn start(&self, context: &Context, attempt: &Attempt) -> Result<Challenge> {
        let client = self.client()?;
        match &self.flow {
            Flow::Code(url) => self.code_challenge(context, url, attempt),
            Flow::Device(url) => device::start(context, &client, url, self.first_fields()).await,
            _ => Err(Error::authorization_failed("token_rejected", false)),
        }
    }

    async fn complete(&self, context: &Context, callback: &Callback) -> Result<Token> {
        let reply = match self.flow {
            Flow::Code(_) => {
                self.client()?
                    .exchange_code(context, callback, callback.resume.as_str())
                    .await?
            }
            _ => device::poll(context, &self.client()?, &callback.resume).await?,
        };
        Grant::new(context, reply, self.scopes.clone(), None)?
            .save(context)
            .await
    }

    async fn evict(&self, context: &Context, rejected: &Token) -> Result<()> {
        if self.is_interactive() {
            grants::evict(context, rejected).await
        } else {
            Ok(())
        }
    }

    async fn revoke(&self, context: &Context) -> Result<()> {
        grants::revoke(context, Some(&self.client()?)).await
    }
}
