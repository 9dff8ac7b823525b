//! Encrypts and decrypts stored values.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use serde::Serialize;
use serde::de::DeserializeOwned;
use toolwire_spec::json::{from_bounded, sha256};

use crate::base::random;
use crate::{Error, ErrorKind, Result, Secret};

const SHORTEST_KEY: usize = 32;

/// XChaCha20-Poly1305 under the app's keys. A value is bound to the store's key that it is written at, so it cannot be
/// moved to another user's row.
pub(crate) struct Vault(Vec<XChaCha20Poly1305>);

impl Vault {
    pub fn new(keys: &[Secret]) -> Result<Self> {
        let mut ciphers = Vec::new();
        for key in keys {
            let key = key.reveal()?;
            if key.len() < SHORTEST_KEY {
                return Err(Error::configuration(format!(
                    "the encryption key is too short: use at least {SHORTEST_KEY} random characters"
                )));
            }
            ciphers.push(XChaCha20Poly1305::new(
                &sha256(["toolwire store", &key]).into(),
            ));
        }
        Ok(Self(ciphers))
    }

    pub fn ephemeral() -> Result<Self> {
        Ok(Self(vec![XChaCha20Poly1305::new(&random::<32>()?.into())]))
    }

    pub fn has_key(&self) -> bool {
        !self.0.is_empty()
    }

    /// Fails if there is no key, which is better known before a user is sent to sign in.
    pub fn ready(&self) -> Result<&XChaCha20Poly1305> {
        self.0.first().ok_or_else(|| {
            Error::configuration(
                "a sign-in is stored encrypted, and the registry has no `encryption_key`",
            )
        })
    }

    pub fn seal(&self, place: &str, value: &impl Serialize) -> Result<String> {
        let nonce = random::<24>()?;
        let payload = Payload {
            msg: &serde_json::to_vec(value)?,
            aad: place.as_bytes(),
        };
        let sealed = self
            .ready()?
            .encrypt(&nonce.into(), payload)
            .map_err(|_| Error::of(ErrorKind::Store, "a value is too large to encrypt"))?;
        Ok(STANDARD.encode([&nonce[..], &sealed].concat()))
    }

    /// `None` if the value was written with a key that has been retired.
    pub fn open<T: DeserializeOwned>(&self, place: &str, sealed: &str) -> Result<Option<T>> {
        self.ready()?;
        Ok(self
            .decrypt(place, sealed)
            .and_then(|plain| from_bounded(&plain).ok()))
    }

    /// `None` if none of the keys opens it.
    pub(super) fn decrypt(&self, row_key: &str, sealed: &str) -> Option<Vec<u8>> {
        let bytes = STANDARD.decode(sealed).ok()?;
        let (nonce, ciphertext) = bytes.split_first_chunk::<24>()?;
        for cipher in &self.0 {
            let payload = Payload {
                msg: ciphertext,
                aad: row_key.as_bytes(),
            };
            if let Ok(plain) = cipher.decrypt(&(*nonce).into(), payload) {
                return Some(plain);
            }
        }
        None
    }
}
