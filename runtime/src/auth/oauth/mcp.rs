//! MCP's standard authorization. rmcp discovers the server and writes the link, and the rest is plain OAuth.

use std::collections::BTreeSet;

use reqwest::StatusCode;
use rmcp::transport::auth::{
    AuthorizationManager, AuthorizationMetadata, InMemoryStateStore, OAuthClientConfig, StateStore,
    StoredAuthorizationState, WWWAuthenticateParams,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use toolwire_spec::json::to_bytes;

use super::SigningKey;
use super::client::{Client, Http, JSON, first_fields};
use super::grants::{self, Grant};
use super::mcp_server::{discover, failure, refusal, server};
use super::reply::{Refusal, nonempty_text};
use crate::auth::{Attempt, Authorizer, Callback, Challenge, Token};
use crate::{Context, Error, Result, Secret};

/// Settings for [`Auth::mcp_oauth_with`](crate::Auth::mcp_oauth_with).
///
/// It needs the `mcp-oauth` feature.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct McpOAuth {
    client: Option<(String, Option<Secret>)>,
    client_name: Option<String>,
    metadata_url: Option<String>,
    scopes: Vec<String>,
    client_credentials: bool,
    key: Option<SigningKey>,
    parameters: Vec<(String, String)>,
    issuer: Option<String>,
    application_type: Option<String>,
    wants_offline_access: bool,
    allows_missing_issuer: bool,
}

/// What `complete` needs of `start`.
#[derive(Serialize, Deserialize)]
struct Resume {
    client: Client,
    state: StoredAuthorizationState,
}

impl McpOAuth {
    /// The settings of [`Auth::mcp_oauth`](crate::Auth::mcp_oauth).
    pub fn new() -> Self {
        Self::default()
    }

    /// The app gets tokens of its own from the server's authorization server, and no user signs in.
    pub fn client_credentials(client_id: impl Into<String>, client_secret: Secret) -> Self {
        Self {
            client_credentials: true,
            ..Self::new().client(client_id, Some(client_secret))
        }
    }

    /// The same for a client that proves itself with a key (`private_key_jwt`).
    pub fn client_credentials_with_key(client_id: impl Into<String>, key: SigningKey) -> Self {
        Self {
            client_credentials: true,
            key: Some(key),
            ..Self::new().client(client_id, None)
        }
    }

    /// Uses a client that is registered already. Its secret goes to whichever authorization server the MCP server names.
    pub fn client(mut self, id: impl Into<String>, secret: Option<Secret>) -> Self {
        self.client = Some((id.into(), secret));
        self
    }

    /// The name to register under, which the user sees when asked for consent.
    pub fn client_name(mut self, name: impl Into<String>) -> Self {
        self.client_name = Some(name.into());
        self
    }

    /// The URL of the app's client metadata document, which servers that support it take in place of a registration.
    pub fn client_metadata_url(mut self, url: impl Into<String>) -> Self {
        self.metadata_url = Some(url.into());
        self
    }

    /// Asks for these scopes, in place of those that the server suggests.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes = scopes.into_iter().map(Into::into).collect();
        self
    }

    /// Also asks for `offline_access` beside the chosen scopes, where the server offers it. Many servers give no refresh
    /// token without that.
    pub fn offline_access(mut self) -> Self {
        self.wants_offline_access = true;
        self
    }

    /// Adds a parameter to the flow's first request, such as `audience` or `prompt`.
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.parameters.push((name.into(), value.into()));
        self
    }

    /// Accepts metadata that names this issuer, although it was found under another's URL.
    pub fn accept_issuer(mut self, issuer: impl Into<String>) -> Self {
        self.issuer = Some(issuer.into());
        self
    }

    /// Takes a callback without `iss` from a server whose metadata promises one, as Figma's does. A wrong one is still refused.
    pub fn allow_missing_issuer(mut self) -> Self {
        self.allows_missing_issuer = true;
        self
    }

    /// The `application_type` to register with. The default is `native`. Some servers want `web` for an https callback.
    pub fn application_type(mut self, kind: impl Into<String>) -> Self {
        self.application_type = Some(kind.into());
        self
    }

    /// Stored grants are found by this, so what it gives for existing settings must never change.
    pub(crate) fn id(&self) -> String {
        let client = self.client.as_ref().map(|(id, _)| id);
        let id = format!(
            "mcp {}",
            json!([
                client,
                BTreeSet::from_iter(&self.scopes),
                self.client_credentials
            ])
        );
        if self.parameters.is_empty() {
            id
        } else {
            format!("{id} {}", json!(BTreeSet::from_iter(&self.parameters)))
        }
    }

    pub(crate) fn is_interactive(&self) -> bool {
        !self.client_credentials
    }

    /// The app's own client, or else one that is registered now.
    async fn choose_client(
        &self,
        context: &Context,
        metadata: &AuthorizationMetadata,
        redirect_uri: &str,
        scopes: &[&str],
    ) -> Result<Client> {
        let field = |name: &str| metadata.additional_fields.get(name).unwrap_or(&Value::Null);
        let mut client = Client::new("", &metadata.token_endpoint);
        client.revocation_url = field("revocation_endpoint").as_str().map(str::to_owned);
        client.secret_in_body =
            offers(metadata, "client_secret_post") && !offers(metadata, "client_secret_basic");
        if let Some((id, secret)) = &self.client {
            client.id = id.clone();
            client.secret = secret.as_ref().map(Secret::reveal).transpose()?;
        } else if let Some(url) = &self.metadata_url
            && *field("client_id_metadata_document_supported") == true
        {
            client.id = url.clone();
        } else {
            let reply = self
                .register(context, metadata, redirect_uri, scopes)
                .await?;
            client.id = nonempty_text(&reply, "client_id").unwrap_or_default();
            client.secret = nonempty_text(&reply, "client_secret");
            match reply["token_endpoint_auth_method"].as_str() {
                Some("client_secret_post") => client.secret_in_body = true,
                Some("client_secret_basic") => client.secret_in_body = false,
                _ => {}
            }
        }
        Ok(client)
    }

    /// The scopes to ask for: the author's or else the server's, those that a refusal names, and those granted before.
    async fn choose_scopes(
        &self,
        context: &Context,
        manager: &AuthorizationManager,
        metadata: &AuthorizationMetadata,
        attempt: &Attempt,
    ) -> Result<BTreeSet<String>> {
        let mut scopes = BTreeSet::from_iter(self.scopes.clone());
        if scopes.is_empty() {
            scopes.extend(manager.select_initial_scopes(&[]).await);
        }
        let offered = metadata.scopes_supported.as_deref().unwrap_or_default();
        if self.wants_offline_access && offered.iter().any(|scope| scope == "offline_access") {
            scopes.insert("offline_access".to_owned());
        }
        if let Some(header) = &attempt.refusal
            && let Some(wanted) = WWWAuthenticateParams::parse(header, server(context)?).scope
        {
            scopes.extend(wanted.split_whitespace().map(str::to_owned));
        }
        if let Some(grant) = grants::current(context).await? {
            scopes.extend(grant.scopes);
        }
        Ok(scopes)
    }

    /// RFC 7591. rmcp's own request drops the method that the server chooses for the client.
    async fn register(
        &self,
        context: &Context,
        metadata: &AuthorizationMetadata,
        redirect_uri: &str,
        scopes: &[&str],
    ) -> Result<Value> {
        let failed = |what: &str| {
            Error::authorization_failed("registration_failed", true)
                .reworded(|message| format!("{message}: {what}"))
        };
        let Some(url) = &metadata.registration_endpoint else {
            return Err(failed(
                "the server registers no clients, so the app's author has to give one with `McpOAuth::client`",
            ));
        };
        let methods = ["none", "client_secret_basic", "client_secret_post"];
        let method = methods
            .into_iter()
            .find(|method| offers(metadata, method))
            .unwrap_or("none");
        let mut request = json!({ "application_type": self.application_type.as_deref().unwrap_or("native"),
            "client_name": self.client_name.as_deref().unwrap_or("toolwire"),
            "grant_types": ["authorization_code", "refresh_token"],
            "redirect_uris": [redirect_uri],
            "response_types": ["code"],
            "token_endpoint_auth_method": method,
        });
        if !scopes.is_empty() {
            request["scope"] = scopes.join(" ").into();
        }
        let http = Http::named_by_server(context);
        let (status, body) = http
            .post(url, None, JSON, to_bytes(&request))
            .await
            .map_err(|error| failed(&error.to_string()))?;
        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        if status.is_success() && reply["client_id"].is_string() {
            return Ok(reply);
        }
        let refusal = Refusal::of(context, StatusCode::BAD_REQUEST, &reply);
        let error = failed(&format!("the server answered {status} ({})", refusal.code));
        Err(refusal.explain(error))
    }

    async fn token_of_the_app(
        &self,
        context: &Context,
        id: &str,
        secret: Option<&Secret>,
    ) -> Result<Token> {
        let (_, metadata) = discover(context, refusal(context), self.issuer.as_deref()).await?;
        let mut audience = Map::new();
        if let Some(issuer) = &metadata.issuer {
            audience.insert("aud".to_owned(), issuer.as_str().into());
        }
        let client = Client {
            secret: secret.map(Secret::reveal).transpose()?,
            secret_in_body: offers(&metadata, "client_secret_post")
                || !offers(&metadata, "client_secret_basic"),
            key: self.key.clone().map(|key| (key, audience)),
            resource: Some(server(context)?.to_string()),
            ..Client::new(id, &metadata.token_endpoint)
        };
        let mut fields = vec![("grant_type", "client_credentials".to_owned())];
        fields.extend(first_fields(&self.scopes, &self.parameters));
        let reply = client.ask_for_token(context, fields).await?;
        Ok(Grant::new(context, reply, Vec::new(), None)?.token())
    }
}

fn offers(metadata: &AuthorizationMetadata, method: &str) -> bool {
    let methods = metadata
        .additional_fields
        .get("token_endpoint_auth_methods_supported");
    methods
        .and_then(Value::as_array)
        .is_some_and(|methods| methods.contains(&method.into()))
}

#[async_trait::async_trait]
impl Authorizer for McpOAuth {
    async fn token(&self, context: &Context) -> Result<Token> {
        match &self.client {
            Some((id, secret)) if self.client_credentials => {
                self.token_of_the_app(context, id, secret.as_ref()).await
            }
            own => grants::token(context, None, own.is_none()).await,
        }
    }

    async fn start(&self, context: &Context, attempt: &Attempt) -> Result<Challenge> {
        let redirect_uri = attempt.redirect_uri()?;
        let (mut manager, metadata) =
            discover(context, attempt.refusal.as_deref(), self.issuer.as_deref()).await?;
        let scopes = self
            .choose_scopes(context, &manager, &metadata, attempt)
            .await?;
        let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();

        let mut client = self
            .choose_client(context, &metadata, redirect_uri, &scopes)
            .await?;
        let states = InMemoryStateStore::new();
        manager.set_state_store(states.clone());
        manager
            .configure_client(OAuthClientConfig::new(&client.id, redirect_uri))
            .map_err(failure)?;
        let url = manager
            .get_authorization_url(&scopes)
            .await
            .map_err(failure)?;
        // The user is told to open this, so it must not be a script or a local file.
        let mut url = context
            .server_url_policy()
            .parse(&url, "the authorization URL")?;
        let parameter = |name| {
            url.query_pairs()
                .find(|(known, _)| known == name)
                .map(|(_, value)| value.into_owned())
        };
        let state = states
            .load(&parameter("state").unwrap_or_default())
            .await
            .map_err(failure)?;
        let mut state =
            state.ok_or_else(|| Error::authorization_failed("discovery_failed", true))?;
        // Only the server's own promise counts. Some versions of rmcp also demand `iss` of a login page on another origin.
        let promises_issuer = serde_json::to_value(&metadata)?["authorization_response_iss_parameter_supported"]
            == true;
        state.require_issuer = promises_issuer && !self.allows_missing_issuer;
        client.resource = parameter("resource");
        url.query_pairs_mut().extend_pairs(&self.parameters);
        let challenge = Challenge {
            state: Some(state.csrf_token.clone()),
            ..Challenge::new(url)
        };
        Ok(challenge.with_resume(serde_json::to_value(Resume { client, state })?))
    }

    /// The code goes to the server that the user signed in at, whatever discovery would say now.
    async fn complete(&self, context: &Context, callback: &Callback) -> Result<Token> {
        let Resume { client, state } = serde_json::from_value(callback.resume.clone())?;
        // RFC 9207: a code from another server must not be handed to this one.
        let is_from_there = match callback.parameter("iss") {
            Some(issuer) => state.expected_issuer.as_deref() == Some(issuer),
            None => !state.require_issuer,
        };
        if !is_from_there {
            let error =
                Error::authorization_failed("exchange_failed", callback.parameter("iss").is_some());
            return Err(error.reworded(|message| {
                format!("{message}: the callback does not name the issuer that was asked")
            }));
        }
        let reply = client
            .exchange_code(context, callback, Some(&state.pkce_verifier))
            .await?;
        Grant::new(context, reply, state.requested_scopes, Some(client))?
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
        grants::revoke(context, None).await
    }
}
