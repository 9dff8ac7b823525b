//! Small helpers over JSON values. Their results do not depend on `serde_json`'s `preserve_order` feature.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// Lenient reading: a member of the wrong type counts as absent.
pub trait Members {
    /// The member as text.
    fn text(&self, key: &str) -> Option<&str>;
    /// The member as a boolean. Documents also write `"true"`.
    fn flag(&self, key: &str) -> Option<bool>;
    /// The member's elements.
    fn list(&self, key: &str) -> &[Value];
    /// The member's own members.
    fn entries(&self, key: &str) -> impl Iterator<Item = (&String, &Value)>;
}

impl Members for Value {
    fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    fn flag(&self, key: &str) -> Option<bool> {
        let value = self.get(key)?;
        value.as_bool().or_else(|| value.as_str()?.parse().ok())
    }

    fn list(&self, key: &str) -> &[Value] {
        self.get(key)
            .and_then(Value::as_array)
            .map_or(&[], Vec::as_slice)
    }

    fn entries(&self, key: &str) -> impl Iterator<Item = (&String, &Value)> {
        let mut entries = Vec::new();
        if let Some(Value::Object(members)) = self.get(key) {
            entries.extend(members);
        }
        entries.sort_by_key(|(name, _)| *name);
        entries.into_iter()
    }
}

/// Parses JSON whose nesting is already known to be bounded.
pub fn from_bounded<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    reader.disable_recursion_limit();
    let value = T::deserialize(&mut reader)?;
    reader.end()?;
    Ok(value)
}

/// Compact JSON of one of our own types, all of which have text keys and so always serialise.
pub fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}

/// Sorts keys and writes whole numbers without a fraction, so that equal values give equal bytes.
pub fn canonicalize(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.sort_keys();
            for member in members.values_mut() {
                canonicalize(member);
            }
        }
        Value::Array(items) => {
            for item in items {
                canonicalize(item);
            }
        }
        Value::Number(number) if number.is_f64() => {
            if let Some(float) = number.as_f64()
                && float.fract() == 0.0
                && float.abs() < i64::MAX as f64
            {
                *value = Value::from(float as i64);
            }
        }
        _ => {}
    }
}

/// SHA-256. Each part is prefixed with its length, so no two lists of parts share their input.
pub fn sha256<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

/// [`sha256`] in hex.
pub fn digest<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> String {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    let mut hex = String::with_capacity(64);
    for byte in sha256(parts) {
        hex.push(char::from(DIGITS[usize::from(byte >> 4)]));
        hex.push(char::from(DIGITS[usize::from(byte & 15)]));
    }
    hex
}

/// The text's first `most` characters on one line, with an ellipsis if more followed.
pub fn excerpt(text: &str, most: usize) -> String {
    let mut line = String::new();
    for word in text.split_whitespace() {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
        if line.len() > most
            && let Some((end, _)) = line.char_indices().nth(most)
        {
            line.truncate(line[..end].rfind(' ').unwrap_or(end));
            return line + "…";
        }
    }
    line
}
