//! Verifies the JWT access tokens of one issuer.

use std::sync::Arc;

use axum::http::{HeaderMap, header};
use jsonwebtoken::{AlgorithmFamily, Validation};
use serde_json::Value;
use toolwire_spec::json::Members;

use super::Server;
use super::challenge::{Challenge, INSUFFICIENT_SCOPE, Protected};
use super::keys::Keys;

use crate::{Error, ErrorKind, Result, Session};

/// By how many seconds the issuer's clock may differ.
const LEEWAY: u64 = 5;

/// The authorization server whose access tokens a [`Server`] takes.
///
/// It needs the `jwt` feature.
#[derive(Clone, Debug)]
#[must_use]
pub struct Issuer {
    url: String,
    resource: String,
    audience: Option<String>,
    scopes: Vec<String>,
}

impl Issuer {
    /// `url` is the issuer exactly as its tokens name it. `resource` is the public URL of this server's endpoint, such as
    /// `https://tools.example.com/mcp`, and is the audience that a token must have.
    pub fn new(url: impl Into<String>, resource: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            resource: resource.into(),
            audience: None,
            scopes: Vec::new(),
        }
    }

    /// The audience, for an issuer that names this server otherwise than by its URL.
    pub fn audience(mut self, audience: impl Into<String>) -> Self {
        self.audience = Some(audience.into());
        self
    }

    /// The scopes that a token must have, all of them.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes = scopes.into_iter().map(Into::into).collect();
        self
    }

    /// The claims of the request's token.
    async fn verify(&self, keys: &Keys, session: &Session, headers: &HeaderMap) -> Result<Value> {
        let token = bearer_token(headers).ok_or_else(|| refused("there is no bearer token"))?;
        let head = jsonwebtoken::decode_header(token).map_err(refused)?;
        // With a shared secret, whoever can verify a token can also make one.
        if head.alg.family() == AlgorithmFamily::Hmac {
            return Err(refused("it is not signed with a private key"));
        }
        let mut validation = Validation::new(head.alg);
        validation.leeway = LEEWAY;
        validation.validate_nbf = true;
        validation.set_issuer(&[&self.url]);
        validation.set_audience(&[self.audience.as_ref().unwrap_or(&self.resource)]);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);

        // With two providers compiled in, the crate would panic. One that the app has installed stays.
        let _ = jsonwebtoken::crypto::rust_crypto::DEFAULT_PROVIDER.install_default();
        let mut verified = Err(refused("the issuer has no such key"));
        for key in keys
            .matching(&session.context(), head.kid.as_deref())
            .await?
        {
            verified = verified.or_else(|_| {
                jsonwebtoken::decode::<Value>(token, &key, &validation).map_err(refused)
            });
        }
        let claims = verified?.claims;
        let mut granted: Vec<&str> = claims
            .text("scope")
            .or(claims.text("scp"))
            .unwrap_or_default()
            .split(' ')
            .collect();
        granted.extend(claims.list("scp").iter().filter_map(Value::as_str));
        match self
            .scopes
            .iter()
            .find(|scope| !granted.contains(&scope.as_str()))
        {
            Some(scope) => {
                Err(refused(format!("it lacks the scope `{scope}`"))
                    .with_reason(INSUFFICIENT_SCOPE))
            }
            None => Ok(claims),
        }
    }
}

impl Server {
    /// Takes only requests with an access token of this issuer, and tells clients how to sign in there. `identify` gets a
    /// session and the token's verified claims, and returns the session with its tenant and user set. The token goes no
    /// further. While the issuer's keys cannot be had, a request gets 503.
    ///
    /// It takes the place of [`authenticate`](Self::authenticate), and needs the `jwt` feature.
    pub fn issuer<Later>(
        mut self,
        issuer: Issuer,
        identify: impl Fn(Session, Value) -> Later + Send + Sync + 'static,
    ) -> Result<Self>
    where
        Later: Future<Output = Result<Session>> + Send + 'static,
    {
        let resource = super::parse_url(&issuer.resource, "the server's public URL")?;
        if resource.path().contains([':', '*']) {
            return Err(Error::configuration(
                "the path of the server's public URL cannot hold `:` or `*`",
            ));
        }
        let keys = Keys::new(&issuer.url)?;
        self.hosts.extend(resource.host_str().map(str::to_owned));
        self.challenge = Challenge(Some(Protected {
            resource,
            issuer: issuer.url.clone(),
            scopes: issuer.scopes.clone(),
        }));
        let shared = Arc::new((issuer, keys, identify));
        Ok(self.authenticate(move |session, headers| {
            let shared = shared.clone();
            async move {
                let (issuer, keys, identify) = &*shared;
                let claims = issuer.verify(keys, &session, &headers).await?;
                identify(session, claims).await
            }
        }))
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers
        .get(header::AUTHORIZATION)?
        .to_str()
        .ok()?
        .split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("bearer")
        .then_some(token.trim())
}

fn refused(why: impl std::fmt::Display) -> Error {
    Error::of(
        ErrorKind::NotAllowed,
        format!("the token is refused: {why}"),
    )
}
