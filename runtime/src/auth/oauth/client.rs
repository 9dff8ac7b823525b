//! A client's requests to its provider.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use toolwire_spec::json::to_bytes;
use url::form_urlencoded;

use super::SigningKey;
use super::grants::Grant;
use super::reply::{self, Failure, Refusal};
use crate::auth::Callback;
use crate::transport::{self, Follow, Hop, Outgoing, UrlPolicy};
use crate::{Context, Error, ErrorKind, Result};

pub(super) type Fields<'a> = Vec<(&'a str, String)>;

/// The scopes and the author's further parameters, which go into a flow's first request.
pub(super) fn first_fields<'a>(
    scopes: &[String],
    parameters: &'a [(String, String)],
) -> Fields<'a> {
    let mut fields = Vec::new();
    if !scopes.is_empty() {
        fields.push(("scope", scopes.join(" ")));
    }
    for (name, value) in parameters {
        fields.push((name.as_str(), value.clone()));
    }
    fields
}

/// A client as its token endpoint knows it. One that an MCP server has registered is stored with its grant.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Client {
    pub id: String,
    pub secret: Option<String>,
    pub secret_in_body: bool,
    pub token_url: String,
    pub revocation_url: Option<String>,
    /// RFC 8707's resource indicator.
    pub resource: Option<String>,
    /// The key for `private_key_jwt`, and the claims that the author has set.
    #[serde(skip)]
    pub key: Option<(SigningKey, Map<String, Value>)>,
    #[serde(skip)]
    pub sends_json: bool,
    #[serde(skip)]
    pub refresh_url: Option<String>,
    /// Whether requests leave `client_id` out, because their assertion names the client.
    #[serde(skip)]
    pub is_unnamed: bool,
}

impl Client {
    pub fn new(id: &str, token_url: &str) -> Self {
        Self {
            id: id.to_owned(),
            token_url: token_url.to_owned(),
            ..Self::default()
        }
    }

    pub async fn ask_for_token(
        &self,
        context: &Context,
        fields: Fields<'_>,
    ) -> Result<Value, Failure> {
        self.ask_at(context, &self.token_url, fields).await
    }

    pub async fn exchange_code(
        &self,
        context: &Context,
        callback: &Callback,
        verifier: Option<&str>,
    ) -> Result<Value> {
        let Some(code) = callback.parameter("code") else {
            let said = json!({
                "error": callback.parameter("error").unwrap_or("missing_code"),
                "error_description": callback.parameter("error_description"),
            });
            let refusal = Refusal::of(context, StatusCode::BAD_REQUEST, &said);
            return Err(Error::from(Failure::Refused(refusal)).with_flags(true, false));
        };
        let mut fields = vec![
            ("grant_type", "authorization_code".to_owned()),
            ("code", code.to_owned()),
            ("redirect_uri", callback.attempt.redirect_uri()?.to_owned()),
        ];
        if let Some(verifier) = verifier {
            context.keep_secret(verifier);
            fields.push(("code_verifier", verifier.to_owned()));
        }
        Ok(self.ask_for_token(context, fields).await?)
    }

    pub async fn refresh(&self, context: &Context, refresh_token: &str) -> Result<Value, Failure> {
        context.keep_secret(refresh_token);
        let fields = vec![
            ("grant_type", "refresh_token".to_owned()),
            ("refresh_token", refresh_token.to_owned()),
        ];
        self.ask_at(
            context,
            self.refresh_url.as_ref().unwrap_or(&self.token_url),
            fields,
        )
        .await
    }

    /// GitHub takes the app's assertion as a bearer token, and gives a token that lasts an hour.
    pub async fn installation_token(&self, context: &Context, key: &SigningKey) -> Result<Value> {
        let bearer = format!("Bearer {}", key.sign(context, &self.id, Map::new())?);
        let (status, body) = self
            .http(context)
            .post(&self.token_url, Some(bearer), JSON, b"{}".to_vec())
            .await?;
        let mut reply = reply::read(context, status, &body)?;
        reply["access_token"] = reply["token"].take();
        reply["expires_in"] = 3_600.into();
        Ok(reply)
    }

    /// RFC 7009.
    pub async fn revoke(&self, context: &Context, grant: &Grant) -> Result<()> {
        let Some(url) = &self.revocation_url else {
            return Ok(());
        };
        let token = grant.refresh_token.as_ref().unwrap_or(&grant.access_token);
        let (status, _) = self
            .post(context, url, vec![("token", token.clone())])
            .await?;
        if !status.is_success() {
            let message = format!(
                "the grant is deleted here, but its server answered {status} to the revocation"
            );
            return Err(Error::of(ErrorKind::Transport, message));
        }
        Ok(())
    }

    pub async fn ask_at(
        &self,
        context: &Context,
        url: &str,
        mut fields: Fields<'_>,
    ) -> Result<Value, Failure> {
        if let Some(resource) = &self.resource {
            fields.push(("resource", resource.clone()));
        }
        let (status, body) = self.post(context, url, fields).await?;
        reply::read(context, status, &body)
    }

    /// Sends the fields with the client's proof of who it is.
    async fn post(
        &self,
        context: &Context,
        url: &str,
        mut fields: Fields<'_>,
    ) -> Result<(StatusCode, Vec<u8>)> {
        if let Some(secret) = &self.secret {
            context.keep_secret(secret);
        }
        let mut basic = None;
        match (&self.key, &self.secret) {
            (Some((key, own)), _) => {
                let mut claims = Map::new();
                claims.insert("aud".to_owned(), self.token_url.as_str().into());
                claims.insert("sub".to_owned(), self.id.as_str().into());
                claims.extend(own.clone());
                let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer".to_owned();
                fields.extend([
                    ("client_assertion_type", kind),
                    ("client_assertion", key.sign(context, &self.id, claims)?),
                ]);
            }
            (None, Some(secret)) if self.secret_in_body => {
                fields.push(("client_secret", secret.clone()))
            }
            (None, Some(secret)) => {
                let pair = [&self.id, secret].map(|text| {
                    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>()
                });
                basic = Some(format!("Basic {}", STANDARD.encode(pair.join(":"))));
            }
            (None, None) => {}
        }
        if basic.is_none() && !self.is_unnamed {
            fields.push(("client_id", self.id.clone()));
        }
        let http = self.http(context);
        if self.sends_json {
            let body: Value = fields.into_iter().collect();
            return http.post(url, basic, JSON, to_bytes(&body)).await;
        }
        let body = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields)
            .finish();
        http.post(url, basic, FORM, body.into_bytes()).await
    }

    /// An MCP server chose this client's URLs if it has a resource, and the app did otherwise.
    fn http(&self, context: &Context) -> Http {
        if self.resource.is_some() {
            return Http::named_by_server(context);
        }
        Http {
            context: context.clone(),
            policy: context.url_policy(),
        }
    }
}

pub(super) const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const SERVER_URL: &str = "a URL of the OAuth server";

/// Carries requests to a provider over the registry's own clients, and so under its rules for URLs.
#[derive(Clone)]
pub(super) struct Http {
    context: Context,
    policy: UrlPolicy,
}

impl Http {
    /// For URLs that the connection's server has named.
    pub fn named_by_server(context: &Context) -> Self {
        Self {
            context: context.clone(),
            policy: context.server_url_policy(),
        }
    }

    pub async fn post(
        &self,
        url: &str,
        authorization: Option<String>,
        kind: &'static str,
        body: Vec<u8>,
    ) -> Result<(StatusCode, Vec<u8>)> {
        let mut headers = HeaderMap::from_iter([
            (ACCEPT, HeaderValue::from_static(JSON)),
            (CONTENT_TYPE, HeaderValue::from_static(kind)),
        ]);
        if let Some(text) = authorization {
            self.context.keep_secret(&text);
            let mut value = HeaderValue::try_from(text).map_err(Error::other)?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        let reply = self
            .exchange(Method::POST, url, headers, body, None)
            .await?;
        Ok((reply.status(), reply.into_body()))
    }

    pub async fn exchange(
        &self,
        method: Method,
        url: &str,
        headers: HeaderMap,
        body: Vec<u8>,
        redirects: Option<Follow>,
    ) -> Result<http::Response<Vec<u8>>> {
        let mut request = Outgoing::new(
            method,
            self.policy.parse(url, SERVER_URL)?,
            headers,
            Some(body.into()),
        );
        let mut response = match redirects {
            Some(rule) => transport::follow(&mut request, rule, &mut self.clone()).await?,
            None => self.clone().send(&request, 0).await?,
        };
        let body = transport::read(&mut response, transport::AUTH_BYTES, |_| {}).await?;
        let mut reply = http::Response::new(body.into());
        *reply.status_mut() = response.status();
        *reply.headers_mut() = response.headers().clone();
        Ok(reply)
    }
}

impl Hop for Http {
    async fn send(&mut self, request: &Outgoing, _: usize) -> Result<reqwest::Response> {
        let url = self.policy.parse(request.url.as_str(), SERVER_URL)?;
        let client = self.context.services().clients.for_url(&url, self.policy)?;
        let mut request = request.clone().into_reqwest()?;
        *request.timeout_mut() = Some(transport::AUTH_TIMEOUT);
        client
            .execute(request)
            .await
            .map_err(|error| transport::failure(&error))
    }
}
