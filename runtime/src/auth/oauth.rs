//! OAuth 2: authorization code with PKCE, device code, client credentials, refresh and revocation.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::BoxFuture;
use oauth2::basic::{BasicClient, BasicTokenResponse};
use oauth2::{
    AsyncHttpClient, AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, DeviceAuthorizationUrl,
    EndpointNotSet, EndpointSet, ErrorResponse, HttpRequest, HttpResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, RefreshToken, RequestTokenError, Scope, StandardDeviceAuthorizationResponse, TokenUrl,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolwire_spec::json::{Members, excerpt};

use super::grants::{self, Grant};
use super::{Attempt, Authorizer, Callback, Challenge, Token};
use crate::transport::{Follow, Hop, Outgoing, UrlPolicy};
use crate::{Context, Error, ErrorKind, Result, Secret, transport};

/// An OAuth 2 client, for [`Auth::oauth`](crate::Auth::oauth). Grants are kept encrypted in the registry's store.
#[derive(Clone, Debug)]
#[must_use]
pub struct OAuth {
    flow: Flow,
    client_id: String,
    client_secret: Option<Secret>,
    secret_in_body: bool,
    token_url: String,
    revocation_url: Option<String>,
    scopes: Vec<String>,
    parameters: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
enum Flow {
    Code(String),
    Device(String),
    ClientCredentials,
}

impl OAuth {
    /// The user signs in at `authorization_url`, and is sent back to the registry's callback URL. PKCE is always on.
    pub fn authorization_code(
        client_id: impl Into<String>,
        authorization_url: impl Into<String>,
        token_url: impl Into<String>,
    ) -> Self {
        Self::of(Flow::Code(authorization_url.into()), client_id.into(), token_url.into())
    }

    /// The user types a code into the provider's page. No callback comes, so the challenge is polled.
    pub fn device_code(
        client_id: impl Into<String>,
        device_url: impl Into<String>,
        token_url: impl Into<String>,
    ) -> Self {
        Self::of(Flow::Device(device_url.into()), client_id.into(), token_url.into())
    }

    /// The app gets tokens of its own. They are cached in memory, and never stored.
    pub fn client_credentials(
        client_id: impl Into<String>,
        client_secret: Secret,
        token_url: impl Into<String>,
    ) -> Self {
        Self::of(Flow::ClientCredentials, client_id.into(), token_url.into()).client_secret(client_secret)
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
        let (scopes, parameters) = Default::default();
        Self {
            flow,
            client_id,
            client_secret: None,
            secret_in_body: false,
            token_url,
            revocation_url: None,
            scopes,
            parameters,
        }
    }

    pub(super) fn id(&self) -> String {
        format!(
            "oauth {}",
            json!([
                self.token_url,
                self.client_id,
                BTreeSet::from_iter(&self.scopes),
                BTreeSet::from_iter(&self.parameters),
                self.is_interactive()
            ])
        )
    }

    pub(super) fn is_interactive(&self) -> bool {
        !matches!(self.flow, Flow::ClientCredentials)
    }

    fn client(&self) -> Result<Client> {
        Ok(Client {
            id: self.client_id.clone(),
            secret: self.client_secret.as_ref().map(Secret::reveal).transpose()?,
            secret_in_body: self.secret_in_body,
            token_url: self.token_url.clone(),
            revocation_url: self.revocation_url.clone(),
            resource: None,
        })
    }

    fn requested_scopes(&self) -> impl Iterator<Item = Scope> {
        self.scopes.iter().cloned().map(Scope::new)
    }

    /// Asks once whether the user has typed the code in. The library would go on asking.
    async fn poll(&self, context: &Context, callback: &Callback) -> Result<BasicTokenResponse> {
        let details: StandardDeviceAuthorizationResponse = serde_json::from_value(callback.resume.clone())?;
        context.keep_secret(details.device_code().secret());
        let (client, http, pending) =
            (self.client()?.open(context)?, Http(context.clone(), context.url_policy()), tokio::sync::Notify::new());
        let give_up = |_| {
            pending.notify_one();
            std::future::pending()
        };
        tokio::select! {
            response = client.exchange_device_access_token(&details).request_async(&http, give_up, None) => response.map_err(failure),
            () = pending.notified() => Err(Error::authorization_required()),
        }
    }
}

#[async_trait::async_trait]
impl Authorizer for OAuth {
    async fn token(&self, context: &Context) -> Result<Token> {
        if self.is_interactive() {
            return grants::token(context, Some(&self.client()?)).await;
        }
        let client = self.client()?.open(context)?;
        let request = client.exchange_client_credentials().add_scopes(self.requested_scopes());
        let request =
            self.parameters.iter().fold(request, |request, (name, value)| request.add_extra_param(name, value));
        Ok(Grant::new(
            &request.request_async(&Http(context.clone(), context.url_policy())).await.map_err(failure)?,
            Vec::new(),
            None,
        )
        .token())
    }

    async fn start(&self, context: &Context, attempt: &Attempt) -> Result<Challenge> {
        let client = self.client()?.open(context)?;
        match &self.flow {
            Flow::Code(url) => {
                let client =
                    client.set_auth_uri(AuthUrl::from_url(context.url_policy().parse(url, "the authorization URL")?));
                let client = client.set_redirect_uri(redirect(attempt)?);
                let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
                let request =
                    client.authorize_url(|| CsrfToken::new(attempt.state.clone())).set_pkce_challenge(challenge);
                let request =
                    self.parameters.iter().fold(request, |request, (name, value)| request.add_extra_param(name, value));
                Ok(Challenge::new(request.add_scopes(self.requested_scopes()).url().0)
                    .with_resume(verifier.into_secret()))
            }
            Flow::Device(url) => {
                let url =
                    DeviceAuthorizationUrl::from_url(context.url_policy().parse(url, "the device authorization URL")?);
                let client = client.set_device_authorization_url(url);
                let request = client.exchange_device_code().add_scopes(self.requested_scopes());
                let request =
                    self.parameters.iter().fold(request, |request, (name, value)| request.add_extra_param(name, value));
                let details: StandardDeviceAuthorizationResponse =
                    request.request_async(&Http(context.clone(), context.url_policy())).await.map_err(failure)?;
                let page =
                    details.verification_uri_complete().map_or(details.verification_uri().as_str(), |url| url.secret());
                let challenge = Challenge::new(page).with_user_code(details.user_code().secret()).polled();
                let life = details.expires_in().min(Duration::from_secs(24 * 60 * 60));
                Ok(challenge.expires_in(life).with_resume(serde_json::to_value(&details)?))
            }
            Flow::ClientCredentials => Err(Error::authorization_failed("token_rejected", false)),
        }
    }

    async fn complete(&self, context: &Context, callback: &Callback) -> Result<Token> {
        let response = match self.flow {
            Flow::Code(_) => {
                let client = self.client()?.open(context)?.set_redirect_uri(redirect(&callback.attempt)?);
                let verifier = PkceCodeVerifier::new(callback.resume.as_str().unwrap_or_default().to_owned());
                let request = client
                    .exchange_code(AuthorizationCode::new(code(callback)?.to_owned()))
                    .set_pkce_verifier(verifier);
                request.request_async(&Http(context.clone(), context.url_policy())).await.map_err(failure)?
            }
            _ => self.poll(context, callback).await?,
        };
        Grant::new(&response, self.scopes.clone(), None).save(context).await
    }

    async fn evict(&self, context: &Context, rejected: &Token) -> Result<()> {
        if self.is_interactive() { grants::evict(context, rejected).await } else { Ok(()) }
    }

    async fn revoke(&self, context: &Context) -> Result<()> {
        grants::revoke(context, Some(&self.client()?)).await
    }
}

fn redirect(attempt: &Attempt) -> Result<RedirectUrl> {
    RedirectUrl::new(attempt.redirect_uri()?.to_owned()).map_err(Error::other)
}

/// The callback's code, or the provider's reason for giving none.
pub(super) fn code(callback: &Callback) -> Result<&str> {
    callback
        .parameter("code")
        .ok_or_else(|| Error::authorization_failed(word(callback.parameter("error").unwrap_or("missing_code")), true))
}

/// An error code as a plain word. It comes from outside, and the model reads it.
fn word(code: &str) -> String {
    code.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_').take(48).collect()
}

/// A client as its token endpoint knows it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Client {
    pub id: String,
    pub secret: Option<String>,
    pub secret_in_body: bool,
    pub token_url: String,
    pub revocation_url: Option<String>,
    /// RFC 8707's resource indicator.
    pub resource: Option<String>,
}

type Opened = BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

impl Client {
    fn open(&self, context: &Context) -> Result<Opened> {
        let client = BasicClient::new(ClientId::new(self.id.clone()));
        let client =
            client.set_token_uri(TokenUrl::from_url(context.url_policy().parse(&self.token_url, "the token URL")?));
        let client =
            client.set_auth_type(if self.secret_in_body { AuthType::RequestBody } else { AuthType::BasicAuth });
        self.secret.iter().for_each(|secret| context.keep_secret(secret));
        Ok(self
            .secret
            .iter()
            .fold(client, |client, secret| client.set_client_secret(ClientSecret::new(secret.clone()))))
    }

    pub async fn refresh(&self, context: &Context, refresh_token: &str) -> Result<BasicTokenResponse> {
        context.keep_secret(refresh_token);
        let (client, token) = (self.open(context)?, RefreshToken::new(refresh_token.to_owned()));
        let request = self
            .resource
            .iter()
            .fold(client.exchange_refresh_token(&token), |request, url| request.add_extra_param("resource", url));
        request.request_async(&Http(context.clone(), self.url_policy(context))).await.map_err(failure)
    }

    /// An MCP server chose this client's URLs if it has a resource, and the app did otherwise.
    fn url_policy(&self, context: &Context) -> UrlPolicy {
        if self.resource.is_some() { context.server_url_policy() } else { context.url_policy() }
    }

    /// RFC 7009. The library's own request takes only https, which a server on loopback does not have.
    pub async fn revoke(&self, context: &Context, grant: &Grant) -> Result<()> {
        let Some(url) = &self.revocation_url else { return Ok(()) };
        let encode = |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        let mut form = format!("token={}", encode(grant.refresh_token.as_ref().unwrap_or(&grant.access_token)));
        let url = self.url_policy(context).parse(url, "the revocation URL")?;
        let mut request = context
            .services()
            .clients
            .for_url(&url, self.url_policy(context))?
            .post(url)
            .timeout(transport::AUTH_TIMEOUT);
        match &self.secret {
            Some(secret) if !self.secret_in_body => {
                request = request.basic_auth(encode(&self.id), Some(encode(secret)))
            }
            Some(secret) => form += &format!("&client_id={}&client_secret={}", encode(&self.id), encode(secret)),
            None => form += &format!("&client_id={}", encode(&self.id)),
        }
        let request = request.header(reqwest::header::CONTENT_TYPE, "application/x-www-form-urlencoded").body(form);
        match request.send().await.map_err(|error| transport::failure(&error))?.status() {
            status if status.is_success() => Ok(()),
            status => Err(Error::of(
                ErrorKind::Transport,
                format!("the grant is deleted here, but its server answered {status} to the revocation"),
            )),
        }
    }
}

/// Carries the OAuth libraries' requests over the registry's own clients, and so under its rules for URLs.
#[derive(Clone)]
pub(super) struct Http(pub Context, pub UrlPolicy);

impl Http {
    pub async fn exchange(&self, request: HttpRequest, redirects: Option<Follow>) -> Result<HttpResponse> {
        let (head, body) = request.into_parts();
        let url = self.1.parse(&head.uri.to_string(), SERVER_URL)?;
        let mut request = Outgoing { method: head.method, url, headers: head.headers, body: Some(body.into()) };
        let mut response = match redirects {
            Some(rule) => transport::follow(&mut request, rule, &mut self.clone()).await?,
            None => self.clone().send(&request, 0).await?,
        };
        let mut reply = HttpResponse::new(transport::read(&mut response, transport::AUTH_BYTES, |_| {}).await?.into());
        (*reply.status_mut(), *reply.headers_mut()) = (response.status(), response.headers().clone());
        Ok(reply)
    }
}

const SERVER_URL: &str = "a URL of the OAuth server";

impl Hop for Http {
    async fn send(&mut self, request: &Outgoing, _: usize) -> Result<reqwest::Response> {
        let client = self.0.services().clients.for_url(&self.1.parse(request.url.as_str(), SERVER_URL)?, self.1)?;
        let mut request = request.to_reqwest();
        *request.timeout_mut() = Some(transport::AUTH_TIMEOUT);
        client.execute(request).await.map_err(|error| transport::failure(&error))
    }
}

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = Error;
    type Future = BoxFuture<'c, Result<HttpResponse>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.exchange(request, None))
    }
}

/// The library's error may hold the whole response, tokens and all, so only the error code is passed on.
fn failure<R: ErrorResponse>(error: RequestTokenError<Error, R>) -> Error {
    let body = match error {
        RequestTokenError::Request(error) => return error,
        RequestTokenError::ServerResponse(response) => serde_json::to_value(response).unwrap_or_default(),
        // Some servers refuse with status 200.
        RequestTokenError::Parse(_, body) => serde_json::from_slice(&body).unwrap_or_default(),
        RequestTokenError::Other(reason) => {
            return Error::of(
                ErrorKind::Transport,
                format!("the OAuth server's answer is unusable: {}", excerpt(&reason, 200)),
            );
        }
    };
    match body.text("error") {
        Some("access_denied") => Error::authorization_failed("sign_in_cancelled", false),
        Some(code) => Error::authorization_failed(
            word(code),
            !["invalid_client", "unauthorized_client", "invalid_scope"].contains(&code),
        ),
        None => Error::of(ErrorKind::Transport, "the OAuth server's answer is not a token response"),
    }
}
