//! Signed assertions, with which a service account or a client proves who it is.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::rand::SystemRandom;
use ring::signature::{self, EcdsaKeyPair, Ed25519KeyPair, RsaKeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Map, Value, json};

use crate::base::{now, random_id};
use crate::{Context, Error, Result, Secret};

/// A provider's clock may be behind ours.
const SKEW_SECONDS: u64 = 30;
/// Salesforce takes no assertion that lasts more than three minutes.
const LIFE_SECONDS: u64 = 170;

/// A private key that signs assertions. Its kind chooses the algorithm: RS256, ES256, ES384 or EdDSA.
///
/// ```
/// use toolwire::auth::{OAuth, SigningKey};
/// use toolwire::{Auth, Secret};
///
/// let key = SigningKey::pem(Secret::file("/run/secrets/google.pem"));
/// let account = OAuth::jwt_bearer("agent@acme.iam.gserviceaccount.com", key, "https://oauth2.googleapis.com/token");
/// let auth = Auth::oauth(account.scopes(["https://www.googleapis.com/auth/calendar"]));
/// ```
///
/// It needs the `oauth` feature.
#[derive(Clone, Debug)]
#[must_use]
pub struct SigningKey {
    pem: Secret,
    id: Option<String>,
}

enum Pair {
    Rsa(RsaKeyPair),
    Ecdsa(EcdsaKeyPair),
    Ed25519(Ed25519KeyPair),
}

impl SigningKey {
    /// A key in PEM that is not encrypted: PKCS #8, or for RSA also PKCS #1. It is read each time that it signs.
    pub fn pem(pem: Secret) -> Self {
        Self { pem, id: None }
    }

    /// Names the key in each assertion, as `kid`.
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into());
        self
    }

    /// An assertion of this issuer that starts now, with further claims.
    pub(super) fn sign(
        &self,
        context: &Context,
        issuer: &str,
        further: Map<String, Value>,
    ) -> Result<String> {
        let random = SystemRandom::new();
        let seconds = now() / 1_000;
        let (algorithm, pair) = self.open(&random)?;
        let mut header = json!({ "alg": algorithm, "typ": "JWT" });
        if let Some(id) = &self.id {
            header["kid"] = id.as_str().into();
        }
        let mut claims = json!({
            "exp": seconds + LIFE_SECONDS,
            "iat": seconds - SKEW_SECONDS,
            "iss": issuer,
            "jti": random_id()?,
        });
        for (name, value) in further {
            claims[name] = value;
        }
        let message = [header, claims]
            .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        let signature = match pair {
            Pair::Rsa(pair) => {
                let mut signature = vec![0; pair.public().modulus_len()];
                pair.sign(
                    &signature::RSA_PKCS1_SHA256,
                    &random,
                    message.as_bytes(),
                    &mut signature,
                )
                .map(|()| signature)
            }
            Pair::Ecdsa(pair) => pair
                .sign(&random, message.as_bytes())
                .map(|signature| signature.as_ref().to_vec()),
            Pair::Ed25519(pair) => Ok(pair.sign(message.as_bytes()).as_ref().to_vec()),
        };
        let signature =
            signature.map_err(|_| Error::configuration("the signing key cannot sign"))?;
        let assertion = format!("{message}.{}", URL_SAFE_NO_PAD.encode(signature));
        context.keep_secret(&assertion);
        Ok(assertion)
    }

    fn open(&self, random: &SystemRandom) -> Result<(&'static str, Pair)> {
        // A key that was copied out of JSON into a variable has its line breaks still escaped.
        let pem = self.pem.reveal()?.replace("\\n", "\n");
        let pair = match PrivateKeyDer::from_pem_slice(pem.as_bytes()) {
            Ok(PrivateKeyDer::Pkcs1(key)) => {
                let pair = RsaKeyPair::from_der(key.secret_pkcs1_der()).ok();
                pair.map(|pair| ("RS256", Pair::Rsa(pair)))
            }
            Ok(PrivateKeyDer::Pkcs8(key)) => from_pkcs8(key.secret_pkcs8_der(), random),
            _ => None,
        };
        pair.ok_or_else(|| {
            Error::configuration(
                "the signing key is not RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519 in PEM without a password; \
                 `openssl pkcs8 -topk8 -nocrypt` converts one",
            )
        })
    }
}

/// The key pair, with the name of its algorithm.
fn from_pkcs8(der: &[u8], random: &SystemRandom) -> Option<(&'static str, Pair)> {
    if let Ok(pair) = RsaKeyPair::from_pkcs8(der) {
        return Some(("RS256", Pair::Rsa(pair)));
    }
    let curves = [
        ("ES256", &signature::ECDSA_P256_SHA256_FIXED_SIGNING),
        ("ES384", &signature::ECDSA_P384_SHA384_FIXED_SIGNING),
    ];
    for (algorithm, curve) in curves {
        if let Ok(pair) = EcdsaKeyPair::from_pkcs8(curve, der, random) {
            return Some((algorithm, Pair::Ecdsa(pair)));
        }
    }
    let pair = Ed25519KeyPair::from_pkcs8_maybe_unchecked(der).ok()?;
    Some(("EdDSA", Pair::Ed25519(pair)))
}
