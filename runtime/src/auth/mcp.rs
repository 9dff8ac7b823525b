//! MCP's standard authorization, through rmcp.

use std::collections::BTreeSet;
use std::sync::Arc;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, ClientCredentialsConfig, InMemoryStateStore,
    OAuthClientConfig, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRedirectPolicy, OAuthHttpRequest, StateStore,
    StoredAuthorizationState, WWWAuthenticateParams,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwire_spec::json::excerpt;
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;
use url::Url;

use super::grants::{self, Grant};
use super::oauth::{Client, Http, code};
use super::{Attempt, Authorizer, Callback, Challenge, Token};
use crate::context::Completion;
use crate::transport::Follow;
use crate::{Context, Error, Result, Secret};

/// Settings for [`Auth::mcp_oauth_with`](crate::Auth::mcp_oauth_with).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct McpOAuth {
    client: Option<(String, Option<Secret>)>,
    client_name: Option<String>,
    metadata_url: Option<String>,
    scopes: Vec<String>,
    client_credentials: bool,
}

/// What `complete` needs of `start`.
#[derive(Serialize, Deserialize)]
struct Started {
    metadata: AuthorizationMetadata,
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
        Self { client_credentials: true, ..Self::new().client(client_id, Some(client_secret)) }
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

    pub(super) fn id(&self) -> String {
        format!(
            "mcp {}",
            json!([self.client.as_ref().map(|(id, _)| id), BTreeSet::from_iter(&self.scopes), self.client_credentials])
        )
    }

    pub(super) fn is_interactive(&self) -> bool {
        !self.client_credentials
    }

    async fn choose_client(
        &self,
        manager: &mut AuthorizationManager,
        metadata: &AuthorizationMetadata,
        redirect_uri: &str,
        scopes: &[&str],
    ) -> Result<(String, Option<String>)> {
        let takes_url =
            metadata.additional_fields.get("client_id_metadata_document_supported") == Some(&Value::Bool(true));
        Ok(match (&self.client, &self.metadata_url) {
            (Some((id, secret)), _) => (id.clone(), secret.as_ref().map(Secret::reveal).transpose()?),
            (None, Some(url)) if takes_url => (url.clone(), None),
            _ => {
                let registered = manager
                    .register_client(self.client_name.as_deref().unwrap_or("toolwire"), redirect_uri, scopes)
                    .await;
                registered
                    .map(|config| (config.client_id, config.client_secret))
                    .map_err(failure("registration_failed"))?
            }
        })
    }
}

#[async_trait::async_trait]
impl Authorizer for McpOAuth {
    async fn token(&self, context: &Context) -> Result<Token> {
        let (true, Some((client_id, Some(secret)))) = (self.client_credentials, &self.client) else {
            return grants::token(context, None).await;
        };
        let (mut manager, _) = discover(context, refusal(context), None).await?;
        let (client_id, client_secret, resource) =
            (client_id.clone(), secret.reveal()?, Some(server(context)?.to_string()));
        context.keep_secret(&client_secret);
        let config =
            ClientCredentialsConfig::ClientSecret { client_id, client_secret, scopes: self.scopes.clone(), resource };
        manager.configure_client_credentials(&config).map_err(failure("exchange_failed"))?;
        let response =
            unlogged(manager.exchange_client_credentials(&config)).await.map_err(failure("exchange_failed"))?;
        Ok(Grant::new(&response, Vec::new(), None).token())
    }

    async fn start(&self, context: &Context, attempt: &Attempt) -> Result<Challenge> {
        let redirect_uri = attempt.redirect_uri()?;
        let (mut manager, metadata) = discover(context, attempt.refusal.as_deref(), None).await?;
        let server = server(context)?;
        let wanted = attempt.refusal.as_ref().and_then(|header| WWWAuthenticateParams::parse(header, server).scope);
        let mut scopes =
            if self.scopes.is_empty() { manager.select_initial_scopes(&[]).await } else { self.scopes.clone() };
        // A step up must not lose what was granted before.
        scopes.extend(grants::current(context).await?.into_iter().flat_map(|grant| grant.scopes));
        scopes.extend(wanted.iter().flat_map(|wanted| wanted.split_whitespace()).map(str::to_owned));
        scopes.sort();
        scopes.dedup();
        let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();

        let (id, secret) = self.choose_client(&mut manager, &metadata, redirect_uri, &scopes).await?;
        let states = InMemoryStateStore::new();
        configure(&mut manager, &id, secret.clone(), redirect_uri, states.clone())?;
        let url = manager.get_authorization_url(&scopes).await.map_err(failure("discovery_failed"))?;
        // The user is told to open this, so it must not be a script or a local file.
        let url = context.server_url_policy().parse(&url, "the authorization URL")?;
        let parameter = |name| url.query_pairs().find(|(known, _)| known == name).map(|(_, value)| value.into_owned());
        let state = states.load(&parameter("state").unwrap_or_default()).await.map_err(failure("discovery_failed"))?;
        let state = state.ok_or_else(|| Error::authorization_failed("discovery_failed", true))?;

        let field = |name: &str| metadata.additional_fields.get(name).unwrap_or(&Value::Null);
        let offers = |method: &str| {
            field("token_endpoint_auth_methods_supported")
                .as_array()
                .is_some_and(|methods| methods.contains(&method.into()))
        };
        let client = Client {
            id,
            secret,
            secret_in_body: offers("client_secret_post") && !offers("client_secret_basic"),
            token_url: metadata.token_endpoint.clone(),
            revocation_url: field("revocation_endpoint").as_str().map(str::to_owned),
            resource: parameter("resource"),
        };
        let challenge = Challenge { state: Some(state.csrf_token.clone()), ..Challenge::new(url.as_str()) };
        Ok(challenge.with_resume(serde_json::to_value(Started { metadata, client, state })?))
    }

    async fn complete(&self, context: &Context, callback: &Callback) -> Result<Token> {
        let Started { metadata, client, state } = serde_json::from_value(callback.resume.clone())?;
        // The code goes to the server that the user signed in at, whatever discovery says now.
        let (mut manager, _) = discover(context, callback.attempt.refusal.as_deref(), Some(metadata)).await?;
        let (states, scopes, csrf_token) =
            (InMemoryStateStore::new(), state.requested_scopes.clone(), state.csrf_token.clone());
        states.save(&csrf_token, state).await.map_err(failure("exchange_failed"))?;
        client.secret.iter().for_each(|secret| context.keep_secret(secret));
        configure(&mut manager, &client.id, client.secret.clone(), callback.attempt.redirect_uri()?, states)?;
        let response = unlogged(manager.exchange_code_for_token_with_issuer(
            code(callback)?,
            &csrf_token,
            callback.parameter("iss"),
        ))
        .await;
        // This error may quote the token response.
        let response = response.map_err(|_| Error::authorization_failed("exchange_failed", true))?;
        Grant::new(&response, scopes, Some(client)).save(context).await
    }

    async fn evict(&self, context: &Context, rejected: &Token) -> Result<()> {
        if !self.is_interactive() {
            return Ok(());
        }
        grants::evict(context, rejected).await?;
        // A refusal right after a sign-in is final, unless the server has moved to another authorization server.
        let has_signed_in = matches!(*context.completion(), Completion::Done { .. });
        if has_signed_in && has_moved(context).await? {
            *context.completion() = Completion::None;
        }
        Ok(())
    }

    async fn revoke(&self, context: &Context) -> Result<()> {
        grants::revoke(context, None).await
    }
}

/// Whether the server now names another authorization server than the one that gave the grant.
async fn has_moved(context: &Context) -> Result<bool> {
    let (_, metadata) = discover(context, refusal(context), None).await?;
    let client = grants::current(context).await?.and_then(|grant| grant.client);
    Ok(client.is_some_and(|client| client.token_url != metadata.token_endpoint))
}

/// At the debug level rmcp logs the code that it exchanges, and any ID token that it gets.
async fn unlogged<T>(exchange: impl Future<Output = T>) -> T {
    match tracing::enabled!(target: "rmcp::transport::auth", tracing::Level::DEBUG) {
        true => exchange.with_subscriber(NoSubscriber::new()).await,
        false => exchange.await,
    }
}

fn refusal(context: &Context) -> Option<&str> {
    context.holder()?.refusal.as_deref()
}

fn server(context: &Context) -> Result<&Url> {
    let url = context.account().and_then(|account| account.endpoint.as_ref());
    url.ok_or_else(|| Error::configuration("`Auth::mcp_oauth` is for a connection to a remote MCP server"))
}

async fn discover(
    context: &Context,
    refusal: Option<&str>,
    known: Option<AuthorizationMetadata>,
) -> Result<(AuthorizationManager, AuthorizationMetadata)> {
    let manager = AuthorizationManager::new_with_oauth_http_client(
        server(context)?.clone(),
        Arc::new(Http(context.clone(), context.server_url_policy())),
    )
    .await;
    let mut manager = manager.map_err(failure("discovery_failed"))?;
    let found = manager.resolve_metadata_from_challenge(refusal).await.map_err(failure("discovery_failed"))?;
    let metadata = known.unwrap_or(found.metadata);
    manager.set_metadata(metadata.clone());
    Ok((manager, metadata))
}

fn configure(
    manager: &mut AuthorizationManager,
    id: &str,
    secret: Option<String>,
    redirect_uri: &str,
    states: InMemoryStateStore,
) -> Result<()> {
    manager.set_state_store(states);
    let config =
        secret.into_iter().fold(OAuthClientConfig::new(id, redirect_uri), OAuthClientConfig::with_client_secret);
    manager.configure_client(config).map_err(failure("discovery_failed"))
}

fn failure(reason: &'static str) -> impl Fn(AuthError) -> Error {
    move |error| {
        let text = error.to_string();
        let words: Vec<&str> =
            text.split_whitespace().map(|word| if word.contains("://") { "(a URL)" } else { word }).collect();
        Error::authorization_failed(reason, true)
            .reworded(|message| format!("{message}: {}", excerpt(&words.join(" "), 300)))
    }
}

impl OAuthHttpClient for Http {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        let follows = matches!(request.redirect_policy, OAuthHttpRedirectPolicy::Follow)
            && request.request.method() == reqwest::Method::GET;
        Box::pin(async move { Ok(self.exchange(request.request, follows.then_some(Follow::Anywhere)).await?) })
    }
}
