//! Values that nothing may show, and masking them where a server echoes them.

use std::borrow::Cow;
use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::{Error, Result};

const MASK: &str = "[redacted]";
/// Masking anything shorter would garble results, and protect nothing that a guess would not find.
const SHORTEST: usize = 4;

/// Everything but the characters that RFC 3986 leaves unreserved.
pub(crate) const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A value that is masked in results and left out of `Debug` output.
#[derive(Clone)]
pub struct Secret(Kept);

#[derive(Clone)]
enum Kept {
    Value(SecretString),
    Variable(String),
}

impl Secret {
    /// Marks a value as secret.
    pub fn new(value: impl Into<String>) -> Self {
        Self(Kept::Value(value.into().into()))
    }

    /// The value of an environment variable, read each time it is used.
    pub fn env(variable: impl Into<String>) -> Self {
        Self(Kept::Variable(variable.into()))
    }

    pub(crate) fn reveal(&self) -> Result<String> {
        match &self.0 {
            Kept::Value(value) => Ok(value.expose_secret().to_owned()),
            Kept::Variable(name) => match std::env::var(name) {
                // A file of secrets usually ends in a line break.
                Ok(value) if !value.trim().is_empty() => Ok(value.trim().to_owned()),
                _ => Err(Error::configuration(format!(
                    "the environment variable `{name}` is not set, and a credential has to be in it"
                ))),
            },
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

/// The secrets that one call has used, longest first.
#[derive(Clone, Default)]
pub(crate) struct Mask(Vec<String>);

impl Mask {
    /// Adds the secret, what follows its scheme such as `Bearer`, and the ways in which URLs and JSON text write them.
    pub fn add(&mut self, secret: &str) {
        for plain in [secret].into_iter().chain(secret.split_once(' ').map(|(_, rest)| rest)) {
            self.add_form(plain);
            let Cow::Owned(escaped) = utf8_percent_encode(plain, ESCAPED).into() else { continue };
            let lower_case = |piece: &str| if piece.starts_with('%') { piece.to_lowercase() } else { piece.to_owned() };
            let lower: String = utf8_percent_encode(plain, ESCAPED).map(lower_case).collect();
            let (bare_slashes, plus_for_space) = (escaped.replace("%2F", "/"), escaped.replace("%20", "+"));
            for form in [escaped, lower, bare_slashes, plus_for_space, plain.replace('/', r"\/")] {
                self.add_form(&form);
            }
        }
    }

    fn add_form(&mut self, form: &str) {
        if form.len() >= SHORTEST && !self.0.iter().any(|known| known == form) {
            self.0.insert(self.0.partition_point(|known| known.len() > form.len()), form.to_owned());
        }
    }

    /// Masks the text, and says whether it held a secret.
    pub fn text(&self, text: &mut String) -> bool {
        let mut found = false;
        for secret in &self.0 {
            if text.len() >= secret.len() && text.contains(secret.as_str()) {
                (*text, found) = (text.replace(secret.as_str(), MASK), true);
            }
        }
        found
    }

    /// Masks every text, key and number in the value, and says whether any held a secret.
    pub fn value(&self, value: &mut Value) -> bool {
        match value {
            _ if self.0.is_empty() => false,
            Value::String(text) => self.text(text),
            Value::Number(number) if self.0.iter().any(|secret| secret.bytes().all(|byte| byte.is_ascii_digit())) => {
                let mut text = number.to_string();
                self.text(&mut text).then(|| *value = Value::String(text)).is_some()
            }
            Value::Array(items) => items.iter_mut().fold(false, |found, item| self.value(item) | found),
            Value::Object(members) => {
                let in_key = members.keys().any(|key| self.0.iter().any(|secret| key.contains(secret.as_str())));
                if in_key {
                    let masked =
                        std::mem::take(members).into_iter().map(|(mut key, member)| (self.text(&mut key), key, member));
                    *members = masked.map(|(_, key, member)| (key, member)).collect();
                }
                members.values_mut().fold(in_key, |found, member| self.value(member) | found)
            }
            _ => false,
        }
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.0.iter().fold(Cow::Borrowed(bytes), |bytes, secret| {
            // Preparing the search for a whole secret takes longer than reading a short response, so its end goes first.
            let end = &secret.as_bytes()[secret.len() - SHORTEST..];
            if bytes.len() < secret.len() || memchr::memmem::find(&bytes, end).is_none() {
                return bytes;
            }
            let (mut masked, mut copied) = (Vec::new(), 0);
            for start in memchr::memmem::find_iter(&bytes, secret) {
                masked.extend_from_slice(&bytes[copied..start]);
                masked.extend_from_slice(MASK.as_bytes());
                copied = start + secret.len();
            }
            if copied == 0 { bytes } else { [&masked, &bytes[copied..]].concat().into() }
        })
    }

    pub fn error(&self, mut error: Error) -> Error {
        if let Some(mut reason) = error.reason().map(str::to_owned)
            && self.text(&mut reason)
        {
            error = error.with_reason(reason);
        }
        error.reworded(|message| String::from_utf8_lossy(&self.bytes(message.as_bytes())).into_owned())
    }
}
