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
    /// Whether a request says nothing of the client, as its grant does.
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
            let said = json!({ "error": callback.parameter("error").unwrap_or("missing_code"), "error_description": callback.parameter("error_description") });
            let refusal = Refusal::of(context, StatusCode::BAD_REQUEST, &said);
            return Err(Error::from(Failure::Refused(refusal)).with_flags(true, false));
        };
        verifier
            .into_iter()
            .for_each(|verifier| context.keep_secret(verifier));
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", callback.attempt.redirect_uri()?),
        ];
        let fields = fields
            .into_iter()
            .chain(verifier.map(|verifier| ("code_verifier", verifier)));
        Ok(self
            .ask_for_token(
                context,
                fields
                    .map(|(name, value)| (name, value.to_owned()))
                    .collect(),
            )
            .await?)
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
        (reply["access_token"], reply["expires_in"]) = (reply["token"].take(), 3_600.into());
        Ok(reply)
    }

    /// RFC 7009.
    pub async fn revoke(&self, context: &Context, grant: &Grant) -> Result<()> {
        let Some(url) = &self.revocation_url else {
            return Ok(());
        };
        let token = grant.refresh_token.as_ref().unwrap_or(&grant.access_token);
        match self
            .post(context, url, vec![("token", token.clone())])
            .await?
            .0
        {
            status if status.is_success() => Ok(()),
            status => Err(Error::of(
                ErrorKind::Transport,
                format!(
                    "the grant is deleted here, but its server answered {status} to the revocation"
                ),
            )),
        }
    }

    pub async fn ask_at(
        &self,
        context: &Context,
        url: &str,
        mut fields: Fields<'_>,
    ) -> Result<Value, Failure> {
        fields.extend(self.resource.clone().map(|resource| ("resource", resource)));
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
        self.secret
            .iter()
            .for_each(|secret| context.keep_secret(secret));
        let mut basic = None;
        match (&self.key, &self.secret) {
            (Some((key, own)), _) => {
                let mut claims = Map::from_iter(
                    [("aud", &self.token_url), ("sub", &self.id)]
                        .map(|(name, text)| (name.to_owned(), text.as_str().into())),
                );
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
        fields
            .extend((basic.is_none() && !self.is_unnamed).then(|| ("client_id", self.id.clone())));
        let (kind, body) = match self.sends_json {
            true => (JSON, to_bytes(&fields.into_iter().collect::<Value>())),
            false => (
                FORM,
                form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(fields)
                    .finish()
                    .into_bytes(),
            ),
        };
        self.http(context).post(url, basic, kind, body).await
    }

    /// An MCP server chose this client's URLs if it has a resource, and the app did otherwise.
    fn http(&self, context: &Context) -> Http {
        Http(
            context.clone(),
            if self.resource.is_some() {
                context.server_url_policy()
            } else {
                context.url_policy()
            },
        )
    }
}

pub(super) const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const SERVER_URL: &str = "a URL of the OAuth server";

/// Carries requests to a provider over the registry's own clients, and so under its rules for URLs.
#[derive(Clone)]
pub(super) struct Http(pub Context, pub UrlPolicy);

impl Http {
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
            self.0.keep_secret(&text);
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
            self.1.parse(url, SERVER_URL)?,
            headers,
            Some(body.into()),
        );
        let mut response = match redirects {
            Some(rule) => transport::follow(&mut request, rule, &mut self.clone()).await?,
            None => self.clone().send(&request, 0).await?,
        };
        let mut reply = http::Response::new(
            transport::read(&mut response, transport::AUTH_BYTES, |_| {})
                .await?
                .into(),
        );
        (*reply.status_mut(), *reply.headers_mut()) =
            (response.status(), response.headers().clone());
        Ok(reply)
    }
}

impl Hop for Http {
    async fn send(&mut self, request: &Outgoing, _: usize) -> Result<reqwest::Response> {
        let client = self
            .0
            .services()
            .clients
            .for_url(&self.1.parse(request.url.as_str(), SERVER_URL)?, self.1)?;
        let mut request = request.clone().into_reqwest()?;
        *request.timeout_mut() = Some(transport::AUTH_TIMEOUT);
        client
            .execute(request)
            .await
            .map_err(|error| transport::failure(&error))
    }
}
