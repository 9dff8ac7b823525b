//! An issuer's public keys, which are fetched again when they are old or a token names an unknown one.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use jsonwebtoken::DecodingKey;
use jsonwebtoken::jwk::Jwk;
use serde::Deserialize;
use serde_json::Value;
use toolwire_spec::json::Members;
use url::Url;

use super::{lock, parse_url};

use crate::{Context, Error, ErrorKind, Result};

const FRESH_FOR: Duration = Duration::from_secs(5 * 60);
/// How long known keys are still used while the issuer is down.
const USABLE_FOR: Duration = Duration::from_secs(24 * 60 * 60);
/// Anyone can send a token with a new key id, so the issuer is asked at most this often.
const LEAST_INTERVAL: Duration = Duration::from_secs(2);
const FETCHING_TIME: Duration = Duration::from_secs(5);
const LARGEST_DOCUMENT: usize = 1 << 20;
const MOST_KEYS: usize = 100;

pub(super) struct Keys {
    issuer: String,
    url: Url,
    known: Mutex<Option<KeySet>>,
    /// When the issuer was last asked, and how that ended. It is held while the issuer is asked.
    last_try: tokio::sync::Mutex<Option<(Instant, Result<()>)>>,
}

struct KeySet {
    /// Each with its id.
    keys: Vec<(Option<String>, DecodingKey)>,
    fetched: Instant,
}

impl Keys {
    pub fn new(issuer: &str) -> Result<Self> {
        Ok(Self {
            issuer: issuer.to_owned(),
            url: parse_url(issuer, "the issuer")?,
            known: Mutex::default(),
            last_try: Default::default(),
        })
    }

    /// The keys that could have signed a token with this key id. An error means that this cannot be known now.
    pub async fn matching(&self, context: &Context, id: Option<&str>) -> Result<Vec<DecodingKey>> {
        let fresh = self.known(id, FRESH_FOR);
        if !fresh.is_empty() {
            return Ok(fresh);
        }
        let usable = self.known(id, USABLE_FOR);
        let mut last_try = match self.last_try.try_lock() {
            Ok(last_try) => last_try,
            Err(_) if !usable.is_empty() => return Ok(usable),
            Err(_) => self.last_try.lock().await,
        };
        let fetched = match &*last_try {
            Some((time, fetched)) if time.elapsed() < LEAST_INTERVAL => fetched.clone(),
            _ => {
                let fetched = self
                    .refresh(context)
                    .await
                    .map_err(|error| context.masked(error));
                last_try.insert((Instant::now(), fetched)).1.clone()
            }
        };
        let keys = self.known(id, USABLE_FOR);
        if keys.is_empty() {
            fetched?;
        }
        Ok(keys)
    }

    fn known(&self, id: Option<&str>, oldest: Duration) -> Vec<DecodingKey> {
        let known = lock(&self.known);
        let Some(set) = known.as_ref().filter(|set| set.fetched.elapsed() < oldest) else {
            return Vec::new();
        };
        let has_id = |own: &Option<String>| id.is_none() || own.as_deref() == id;
        set.keys
            .iter()
            .filter(|(own, _)| has_id(own))
            .map(|(_, key)| key.clone())
            .collect()
    }

    async fn refresh(&self, context: &Context) -> Result<()> {
        let fetching = async { fetch(context, &self.keys_url(context).await?).await };
        let listed = tokio::time::timeout(FETCHING_TIME, fetching)
            .await
            .map_err(|_| unavailable("it gave no answer in time"))??;
        let mut keys = Vec::new();
        for listed in listed.list("keys").iter().take(MOST_KEYS) {
            if listed["use"] != "enc"
                && let Ok(jwk) = Jwk::deserialize(listed)
                && let Ok(key) = DecodingKey::from_jwk(&jwk)
            {
                keys.push((jwk.common.key_id, key));
            }
        }
        if keys.is_empty() {
            return Err(unavailable("it lists no key that can be used"));
        }
        *lock(&self.known) = Some(KeySet {
            keys,
            fetched: Instant::now(),
        });
        Ok(())
    }

    /// From the metadata of OpenID Connect, or else that of RFC 8414.
    async fn keys_url(&self, context: &Context) -> Result<String> {
        let origin = self.url.origin().ascii_serialization();
        let path = self.url.path().trim_end_matches('/');
        let metadata = match fetch(
            context,
            &format!("{origin}{path}/.well-known/openid-configuration"),
        )
        .await
        {
            Ok(metadata) => metadata,
            Err(_) => {
                fetch(
                    context,
                    &format!("{origin}/.well-known/oauth-authorization-server{path}"),
                )
                .await?
            }
        };
        match metadata.text("jwks_uri") {
            Some(url) if metadata["issuer"] == self.issuer => Ok(url.to_owned()),
            _ => Err(unavailable(
                "its metadata names another issuer, or no `jwks_uri`",
            )),
        }
    }
}

async fn fetch(context: &Context, url: &str) -> Result<Value> {
    let client = context.http_client(url).map_err(unavailable)?;
    let response = client
        .get(url)
        .send()
        .await
        .and_then(reqwest::Response::error_for_status);
    let mut response =
        response.map_err(|error| unavailable("it could not be asked").caused_by(error))?;
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unavailable)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > LARGEST_DOCUMENT {
            return Err(unavailable("its answer is too large"));
        }
    }
    serde_json::from_slice(&bytes).map_err(unavailable)
}

fn unavailable(why: impl std::fmt::Display) -> Error {
    Error::of(
        ErrorKind::Transport,
        format!("the issuer's keys cannot be had: {why}"),
    )
}
