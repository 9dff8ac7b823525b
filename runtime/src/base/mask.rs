//! Takes secrets out of what a server echoes.

use std::borrow::Cow;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;
use reqwest::header::HeaderValue;
use serde_json::Value;
use toolwire_spec::json::to_bytes;
use toolwire_spec::names::{LONGEST_NAME, SEPARATOR};

use super::escapes::Unescaped;
use super::{BodyForm, Error, Origin, Output};

pub(crate) const MASK: &str = "[redacted]";
/// Masking anything shorter would garble results, and protect nothing that a guess would not find.
const SHORTEST: usize = 4;
/// A secret of this many characters does not stand in other data by chance.
const LONG: usize = 16;
/// In fewer bytes than this, even the search for four is not worth preparing.
const SHORT_TEXT: usize = 256;
const MOST_ROUNDS: usize = 3;
/// The longest string that is read as JSON, to leave its keys and numbers alone.
const LONGEST_JSON: usize = 1 << 20;

/// The secrets that one call has used.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Mask(Vec<Hidden>);

#[derive(Clone, PartialEq)]
struct Hidden {
    text: String,
    is_long: bool,
}

/// What kind of bytes are masked.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// A string value, where a short secret is masked too if it is a whole word.
    Text,
    /// The same, inside a string that is JSON text.
    InnerText,
    /// A key, a number, a name or a file, where only a long one is.
    Other,
}

impl Mask {
    /// Adds the secret, and what follows its scheme such as `Bearer`.
    pub fn add(&mut self, secret: &str) {
        // The usual token has no other form.
        if secret.len() >= LONG
            && secret.is_ascii()
            && memchr::memchr3(b' ', b'%', b'\\', secret.as_bytes()).is_none()
        {
            let is_known = self
                .0
                .iter()
                .any(|hidden| hidden.is_long && hidden.text == secret);
            return self.0.extend((!is_known).then(|| Hidden {
                text: secret.to_owned(),
                is_long: true,
            }));
        }
        for plain in [secret]
            .into_iter()
            .chain(secret.split_once(' ').map(|(_, rest)| rest))
        {
            let (is_long, in_a_form) = (
                plain.chars().nth(LONG - 1).is_some(),
                plain.contains(' ').then(|| plain.replace(' ', "+")),
            );
            // Reading through the escapes around a secret also reads through what looks like one inside it.
            let unescaped =
                Unescaped::of(plain.as_bytes()).and_then(|read| String::from_utf8(read.bytes).ok());
            for text in [plain.to_owned()]
                .into_iter()
                .chain(in_a_form)
                .chain(unescaped)
            {
                let hidden = Hidden { text, is_long };
                if hidden.text.len() >= SHORTEST && !self.0.contains(&hidden) {
                    self.0.push(hidden);
                }
            }
        }
    }

    /// Adds the secrets of another.
    #[cfg(feature = "mcp")]
    pub fn extend(&mut self, other: Self) {
        const MOST: usize = 256;
        let further: Vec<Hidden> = other
            .0
            .into_iter()
            .filter(|hidden| !self.0.contains(hidden))
            .collect();
        self.0.extend(further);
        self.0.drain(..self.0.len().saturating_sub(MOST));
    }

    /// Masks the text, and says whether it held a secret.
    pub fn text(&self, text: &mut String) -> bool {
        self.string(text, Place::Text)
    }

    /// Masks the value, and says whether it held a secret.
    pub fn value(&self, value: &mut Value) -> bool {
        !self.0.is_empty() && self.walk(value, Place::Text, &|_, place| place)
    }

    /// Masks bytes that may be no text.
    #[cfg(feature = "testing")]
    pub fn file<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.bytes(bytes, Place::Other)
    }

    /// Masks a list of tools. A short secret is masked only in what describes them, so that they can still be called.
    #[cfg_attr(not(feature = "mcp"), allow(dead_code))]
    pub fn tools(&self, tools: &mut Value) -> bool {
        let place_of = |key: &str, _| {
            if ["description", "title"].contains(&key) {
                Place::Text
            } else {
                Place::Other
            }
        };
        !self.0.is_empty() && self.walk(tools, Place::Other, &place_of)
    }

    fn walk(
        &self,
        value: &mut Value,
        place: Place,
        place_of: &dyn Fn(&str, Place) -> Place,
    ) -> bool {
        match value {
            Value::String(text) => self.string(text, place),
            Value::Number(number) if self.0.iter().any(Hidden::may_be_a_number) => {
                let mut text = number.to_string();
                self.string(&mut text, Place::Other)
                    .then(|| *value = Value::String(text))
                    .is_some()
            }
            Value::Array(items) => items.iter_mut().fold(false, |found, item| {
                self.walk(item, place, place_of) | found
            }),
            Value::Object(members) => {
                let in_key = members
                    .keys()
                    .any(|key| !self.find(key.as_bytes(), Place::Other).is_empty());
                if in_key {
                    let masked =
                        |(mut key, member)| (self.string(&mut key, Place::Other), key, member);
                    *members = std::mem::take(members)
                        .into_iter()
                        .map(masked)
                        .map(|(_, key, member)| (key, member))
                        .collect();
                }
                let each = |found, (key, member): (&String, _)| {
                    self.walk(member, place_of(key, place), place_of) | found
                };
                members.iter_mut().fold(in_key, each)
            }
            _ => false,
        }
    }

    fn string(&self, text: &mut String, place: Place) -> bool {
        let Cow::Owned(masked) = self.bytes(text.as_bytes(), place) else {
            return false;
        };
        let masked = String::from_utf8_lossy(&masked).into_owned();
        let may_be_json =
            place == Place::Text && text.len() <= LONGEST_JSON && text.starts_with(['{', '[']);
        let holds_long = || !self.find(text.as_bytes(), Place::Other).is_empty();
        match (may_be_json && !holds_long()).then(|| serde_json::from_str::<Value>(text)) {
            Some(Ok(mut value)) => self
                .walk(&mut value, Place::InnerText, &|_, place| place)
                .then(|| *text = value.to_string())
                .is_some(),
            _ => {
                *text = masked;
                true
            }
        }
    }

    fn bytes<'a>(&self, bytes: &'a [u8], place: Place) -> Cow<'a, [u8]> {
        let (mut masked, mut copied) = (Vec::new(), 0);
        for range in self.find(bytes, place) {
            if range.start >= copied {
                masked.extend_from_slice(&bytes[copied..range.start]);
                masked.extend_from_slice(MASK.as_bytes());
            }
            copied = copied.max(range.end);
        }
        if copied == 0 {
            bytes.into()
        } else {
            [&masked, &bytes[copied..]].concat().into()
        }
    }

    /// Where secrets stand, in order: as they are, or behind the escapes of URLs and JSON, which a model can read.
    fn find(&self, bytes: &[u8], place: Place) -> Vec<Range<usize>> {
        let sought = || {
            self.0.iter().filter(|hidden| {
                hidden.text.len() <= bytes.len() && (hidden.is_long || place != Place::Other)
            })
        };
        if sought().next().is_none() {
            return Vec::new();
        }
        let mut found: Vec<_> = sought().flat_map(|hidden| hidden.places(bytes)).collect();
        // A URL inside a URL, or inside JSON, is escaped once more.
        let mut rounds: Vec<Unescaped> = Vec::new();
        while rounds.len() < MOST_ROUNDS
            && let Some(unescaped) = Unescaped::of(rounds.last().map_or(bytes, |last| &last.bytes))
        {
            let places: Vec<_> = sought()
                .flat_map(|hidden| hidden.places(&unescaped.bytes))
                .collect();
            rounds.push(unescaped);
            found.extend(places.into_iter().map(|range| {
                rounds
                    .iter()
                    .rfold(range, |range, round| round.origin(range))
            }));
        }
        found.sort_by_key(|range| range.start);
        found
    }

    /// Masks every form in which the output holds the result.
    pub fn output(&self, output: &mut Output) {
        match &mut output.origin {
            _ if self.0.is_empty() => {}
            Origin::Value => _ = self.value(&mut output.value),
            Origin::Parts(structured) => {
                let place_of = |key: &str, _| {
                    if ["data", "blob", "type", "mimeType"].contains(&key) {
                        Place::Other
                    } else {
                        Place::Text
                    }
                };
                self.walk(&mut output.value, Place::Text, &place_of);
                structured
                    .iter_mut()
                    .for_each(|value| _ = self.value(value));
            }
            Origin::Http {
                headers, raw, form, ..
            } => {
                for value in headers.values_mut() {
                    if let Cow::Owned(masked) = self.bytes(value.as_bytes(), Place::Text) {
                        let is_sensitive = value.is_sensitive();
                        *value =
                            HeaderValue::try_from(masked).unwrap_or(HeaderValue::from_static(""));
                        value.set_sensitive(is_sensitive);
                    }
                }
                for member in ["headers", "location"] {
                    output
                        .value
                        .get_mut(member)
                        .into_iter()
                        .for_each(|shown| _ = self.value(shown));
                }
                if let Some(masked) = output
                    .value
                    .get_mut("body")
                    .and_then(|body| self.body(body, raw, *form))
                {
                    *raw = masked.into();
                }
            }
        }
    }

    /// Masks a response's body, and gives its new bytes if they have changed.
    fn body(&self, body: &mut Value, raw: &[u8], form: BodyForm) -> Option<Vec<u8>> {
        if form == BodyForm::Binary {
            self.value(&mut body["contentType"]);
            let Cow::Owned(masked) = self.bytes(raw, Place::Other) else {
                return None;
            };
            body["base64"] = STANDARD.encode(&masked).into();
            return Some(masked);
        }
        // A secret that is not in the bytes can be in the value only through an escape or another charset.
        let is_in_bytes = self.0.iter().any(|hidden| hidden.may_be_in(raw));
        let could_hold = is_in_bytes
            || form == BodyForm::OtherCharset
            || memchr::memchr2(b'\\', b'%', raw).is_some();
        // The bytes of a file are masked as a file's, whatever the model is shown.
        if could_hold && self.value(body) && form != BodyForm::Unlabelled {
            return Some(
                body.as_str()
                    .map_or_else(|| to_bytes(body), |text| text.as_bytes().to_vec()),
            );
        }
        // The bytes may hold more than the value, such as the first of two equal keys.
        match (is_in_bytes || (could_hold && form == BodyForm::Unlabelled))
            .then(|| self.bytes(raw, Place::Other))
        {
            Some(Cow::Owned(masked)) => Some(masked),
            _ => None,
        }
    }

    pub fn error(&self, mut error: Error) -> Error {
        if let Some(mut reason) = error.reason().map(str::to_owned)
            && self.text(&mut reason)
        {
            error = error.with_reason(reason);
        }
        error.reworded(|message| {
            String::from_utf8_lossy(&self.bytes(message.as_bytes(), Place::Text)).into_owned()
        })
    }
}

impl Hidden {
    /// Preparing the search for a whole secret takes longer than reading a short text, so its end is looked for first.
    fn may_be_in(&self, bytes: &[u8]) -> bool {
        let end = &self.text.as_bytes()[self.text.len() - SHORTEST..];
        match bytes.len() < SHORT_TEXT {
            true => memchr::memchr_iter(end[0], bytes).any(|at| bytes[at..].starts_with(end)),
            false => memmem::find(bytes, end).is_some(),
        }
    }

    fn may_be_a_number(&self) -> bool {
        self.is_long && self.text.bytes().all(|byte| byte.is_ascii_digit())
    }

    fn places<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        let starts = self
            .may_be_in(bytes)
            .then(|| memmem::find_iter(bytes, &self.text))
            .into_iter()
            .flatten();
        starts
            .map(|start| start..start + self.text.len())
            .filter(|range| self.is_long || is_a_word(bytes, range))
    }
}

/// Whether the range is a whole word, and no part of a tool's qualified name.
fn is_a_word(bytes: &[u8], range: &Range<usize>) -> bool {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let (before, after) = (&bytes[..range.start], &bytes[range.end..]);
    let in_name = |byte: &&u8| in_word(byte) || **byte == b'-';
    let is_qualified = |side: Vec<u8>| memmem::find(&side, SEPARATOR.as_bytes()).is_some();
    !before.last().is_some_and(in_word)
        && !after.first().is_some_and(in_word)
        && !is_qualified(
            before
                .iter()
                .rev()
                .take(LONGEST_NAME)
                .take_while(in_name)
                .copied()
                .collect(),
        )
        && !is_qualified(
            after
                .iter()
                .take(LONGEST_NAME)
                .take_while(in_name)
                .copied()
                .collect(),
        )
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
            "s3cret%252Fwith%2520space%253D0123",
            "s3cret%2Fwith+space%3D0123",
            r"s3cret\/with space=0123",
            r"s3cret/with\u0020space\u003D0123",
            r"s3cret\\\/with space\\u003d0123",
        ];
        for form in forms {
            let mut value = json!({ "a": [format!("<{form}>")], form: 1 });
            assert!(mask(SECRET).value(&mut value));
            assert_eq!(
                value,
                json!({ "a": ["<[redacted]>"], "[redacted]": 1 }),
                "{form}"
            );
        }
    }

    #[test]
    fn a_short_secret_is_masked_only_as_a_word_of_a_string_value() {
        let same = json!({ "admin": 1, "is_admin": "administrator", "tool": "api__get-admin", "n": [1204210, 2042] });
        let mut both = mask("admin");
        both.add("2042");
        assert!(!both.value(&mut same.clone()));
        let table = [
            ("admin", MASK),
            ("root:admin@host 2042.", "root:[redacted]@host [redacted]."),
            ("a=%20admin&b", "a=%20[redacted]&b"),
            (r"one\nadmin", r"one\n[redacted]"),
            (r#"{"admin": 2042}"#, r#"{"admin": 2042}"#),
            (r#"[2042, "admin"]"#, r#"[2042,"[redacted]"]"#),
            ("密码admin。", "密码[redacted]。"),
        ];
        for (text, expected) in table {
            let mut value = json!(text);
            both.value(&mut value);
            assert_eq!(value, expected);
        }
    }

    #[test]
    fn a_long_secret_is_masked_inside_a_word_and_in_a_number() {
        let mut value = json!(["x1234567890123456y", 91234567890123456_u64]);
        mask("1234567890123456").value(&mut value);
        assert_eq!(value, json!(["x[redacted]y", "9[redacted]"]));
    }

    #[test]
    fn a_short_secret_leaves_a_tool_callable() {
        let tool = |words| json!({ "name": "acme", "description": words, "inputSchema": { "required": ["acme"] } });
        let mut listed = tool("For acme.");
        mask("acme").tools(&mut listed);
        assert_eq!(listed, tool("For [redacted]."));
    }

    #[test]
    fn a_body_and_its_bytes_are_masked_together() {
        let escaped = r#"["s3cret/with space\u003d0123"]"#;
        let binary =
            |bytes: &str| json!({ "base64": STANDARD.encode(bytes), "contentType": "image/png" });
        let table = [
            (BodyForm::Utf8, "[ 1 ]", json!([1]), None, json!([1])),
            (
                BodyForm::Utf8,
                escaped,
                json!([SECRET]),
                Some(r#"["[redacted]"]"#),
                json!([MASK]),
            ),
            (
                BodyForm::OtherCharset,
                "other bytes",
                json!(SECRET),
                Some(MASK),
                json!(MASK),
            ),
            (
                BodyForm::Binary,
                SECRET,
                binary(SECRET),
                Some(MASK),
                binary(MASK),
            ),
        ];
        for (form, raw, mut body, expected_raw, expected) in table {
            let masked = mask(SECRET).body(&mut body, raw.as_bytes(), form);
            assert_eq!(
                (masked.as_deref(), body),
                (expected_raw.map(str::as_bytes), expected),
                "{raw}"
            );
        }
    }
}
