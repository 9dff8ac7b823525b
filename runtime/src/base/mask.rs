//! Takes secrets out of what a server echoes.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::utf8_percent_encode;
use reqwest::header::HeaderValue;
use serde_json::Value;
use toolwire_spec::json::to_bytes;

use super::{BodyForm, ESCAPED, Error, Origin, Output};

pub(super) const MASK: &str = "[redacted]";
/// Masking anything shorter would garble results, and protect nothing that a guess would not find.
const SHORTEST: usize = 4;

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

    /// Masks every form in which the output holds the result.
    pub fn output(&self, output: &mut Output) {
        match &mut output.origin {
            _ if self.0.is_empty() => {}
            Origin::Value => _ = self.value(&mut output.value),
            Origin::Parts(structured) => {
                structured.iter_mut().chain([&mut output.value]).for_each(|value| _ = self.value(value))
            }
            Origin::Http { headers, raw, form, .. } => {
                for value in headers.values_mut() {
                    if let Cow::Owned(masked) = self.bytes(value.as_bytes()) {
                        let is_sensitive = value.is_sensitive();
                        *value = HeaderValue::try_from(masked).unwrap_or(HeaderValue::from_static(""));
                        value.set_sensitive(is_sensitive);
                    }
                }
                for member in ["headers", "location"] {
                    output.value.get_mut(member).into_iter().for_each(|shown| _ = self.value(shown));
                }
                if let Some(masked) = self.body(&mut output.value["body"], raw, *form) {
                    *raw = masked.into();
                }
            }
        }
    }

    /// Masks a response's body, and gives its new bytes if they have changed.
    fn body(&self, body: &mut Value, raw: &[u8], form: BodyForm) -> Option<Vec<u8>> {
        let masked = if let Cow::Owned(masked) = self.bytes(raw) { Some(masked) } else { None };
        if form == BodyForm::Binary {
            self.value(&mut body["contentType"]);
            return masked.inspect(|masked| body["base64"] = STANDARD.encode(masked).into());
        }
        // A secret that is not in the bytes can be in the value only through an escape or another charset.
        let could_hold = masked.is_some() || form == BodyForm::OtherCharset || memchr::memchr(b'\\', raw).is_some();
        match could_hold && self.value(body) {
            true => Some(body.as_str().map_or_else(|| to_bytes(body), |text| text.as_bytes().to_vec())),
            false => masked,
        }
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const SECRET: &str = "s3cret/with space=0123";

    fn mask(secret: &str) -> Mask {
        let mut mask = Mask::default();
        mask.add(secret);
        mask
    }

    #[test]
    fn a_secret_is_found_however_a_url_or_json_writes_it() {
        let forms = [
            SECRET,
            "s3cret%2Fwith%20space%3D0123",
            "s3cret%2fwith%20space%3d0123",
            "s3cret/with%20space%3D0123",
            "s3cret%2Fwith+space%3D0123",
            r"s3cret\/with space=0123",
        ];
        for form in forms {
            let mut value = json!({ "a": [format!("<{form}>")], form: 1 });
            assert!(mask(SECRET).value(&mut value));
            assert_eq!(value, json!({ "a": ["<[redacted]>"], "[redacted]": 1 }), "{form}");
        }
    }

    #[test]
    fn a_body_and_its_bytes_are_masked_together() {
        let escaped = r#"["s3cret/with space\u003d0123"]"#;
        let binary = |bytes: &str| json!({ "base64": STANDARD.encode(bytes), "contentType": "image/png" });
        let table = [
            (BodyForm::Utf8, "[ 1 ]", json!([1]), None, json!([1])),
            (BodyForm::Utf8, escaped, json!([SECRET]), Some(r#"["[redacted]"]"#), json!([MASK])),
            (BodyForm::OtherCharset, "other bytes", json!(SECRET), Some(MASK), json!(MASK)),
            (BodyForm::Binary, SECRET, binary(SECRET), Some(MASK), binary(MASK)),
        ];
        for (form, raw, mut body, expected_raw, expected) in table {
            let masked = mask(SECRET).body(&mut body, raw.as_bytes(), form);
            assert_eq!((masked.as_deref(), body), (expected_raw.map(str::as_bytes), expected), "{raw}");
        }
    }
}
