//! Takes secrets out of what a server echoes.

use std::borrow::Cow;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;
use reqwest::header::HeaderValue;
use serde_json::{Map, Value};
use toolwire_spec::json::to_bytes;
use toolwire_spec::names::{LONGEST_NAME, SEPARATOR};

use super::escapes::Unescaped;
use super::{BodyForm, Error, HttpReply, Reply};

pub(crate) const MASK: &str = "[redacted]";
/// Masking anything shorter would garble results, and protect nothing that a guess would not find.
const SHORTEST: usize = 4;
/// A secret of this many characters does not stand in other data by chance.
const LONG: usize = 16;
/// How many layers of escapes are read through.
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

/// Says what kind of text a member holds, from its key and the kind of text around it.
type PlaceOfMember<'a> = &'a dyn Fn(&str, Place) -> Place;

fn same_place(_: &str, around: Place) -> Place {
    around
}

impl Mask {
    /// Adds the secret, and what follows its scheme such as `Bearer`.
    pub fn add(&mut self, secret: &str) {
        self.add_in_every_form(secret);
        if let Some((_, after_scheme)) = secret.split_once(' ') {
            self.add_in_every_form(after_scheme);
        }
    }

    fn add_in_every_form(&mut self, secret: &str) {
        let is_long = secret.chars().count() >= LONG;
        // A form writes a space as `+`.
        let mut forms = vec![secret.to_owned(), secret.replace(' ', "+")];
        // The search undoes the escapes in a text, and so also undoes what looks like one inside the secret.
        if let Some(unescaped) = Unescaped::of(secret.as_bytes())
            && let Ok(text) = String::from_utf8(unescaped.bytes)
        {
            forms.push(text);
        }
        for text in forms {
            let hidden = Hidden { text, is_long };
            if hidden.text.len() >= SHORTEST && !self.0.contains(&hidden) {
                self.0.push(hidden);
            }
        }
    }

    /// A mask for a text that is read one line at a time. It also hides each line of a secret that has several.
    #[cfg(feature = "mcp")]
    pub fn by_line(&self) -> Self {
        let mut mask = self.clone();
        for hidden in &self.0 {
            if hidden.text.contains(['\n', '\r']) {
                for line in hidden.text.split(['\n', '\r']) {
                    mask.add_in_every_form(line.trim());
                }
            }
        }
        mask
    }

    /// Adds all the secrets of another.
    #[cfg(feature = "mcp")]
    pub fn include(&mut self, other: &Self) {
        for hidden in &other.0 {
            if !self.0.contains(hidden) {
                self.0.push(hidden.clone());
            }
        }
    }

    /// Adds the secrets of another, and forgets the oldest if there are too many.
    #[cfg(feature = "mcp")]
    pub fn extend(&mut self, other: Self) {
        const MOST: usize = 256;
        self.include(&other);
        let surplus = self.0.len().saturating_sub(MOST);
        self.0.drain(..surplus);
    }

    /// Masks the text, and says whether it held a secret.
    pub fn text(&self, text: &mut String) -> bool {
        self.string(text, Place::Text)
    }

    /// Masks the value, and says whether it held a secret.
    pub fn value(&self, value: &mut Value) -> bool {
        self.walk(value, Place::Text, &same_place)
    }

    /// Masks bytes that may be no text.
    #[cfg(feature = "testing")]
    pub fn file<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.bytes(bytes, Place::Other)
    }

    /// Masks a list of tools. A short secret is masked only in what describes them, so that they can still be called.
    #[cfg_attr(not(feature = "mcp"), allow(dead_code))]
    pub fn tools(&self, tools: &mut Value) -> bool {
        let place_of = |key: &str, _| match key {
            "description" | "title" => Place::Text,
            _ => Place::Other,
        };
        self.walk(tools, Place::Other, &place_of)
    }

    /// Masks every form in which the reply holds the result.
    pub fn reply(&self, reply: &mut Reply) {
        match reply {
            Reply::Value(value) => {
                self.value(value);
            }
            Reply::Parts {
                content,
                structured,
            } => {
                let place_of = |key: &str, _| match key {
                    "data" | "blob" | "type" | "mimeType" => Place::Other,
                    _ => Place::Text,
                };
                for part in content {
                    self.walk(part, Place::Text, &place_of);
                    if let Some(Value::String(blob)) = part.pointer_mut("/resource/blob")
                        && let Ok(bytes) = STANDARD.decode(&*blob)
                        && let Some(masked) = self.changed_bytes(&bytes, Place::Other)
                    {
                        *blob = STANDARD.encode(masked);
                    }
                }
                if let Some(structured) = structured {
                    self.value(structured);
                }
            }
            Reply::Http(response) => self.response(response),
        }
    }

    pub fn error(&self, mut error: Error) -> Error {
        if let Some(reason) = error.reason() {
            let mut reason = reason.to_owned();
            self.text(&mut reason);
            error = error.with_reason(reason);
        }
        error.reworded(|message| {
            let masked = self.bytes(message.as_bytes(), Place::Text);
            String::from_utf8_lossy(&masked).into_owned()
        })
    }

    fn response(&self, response: &mut HttpReply) {
        for value in response.headers.values_mut() {
            if let Cow::Owned(masked) = self.bytes(value.as_bytes(), Place::Text) {
                let is_sensitive = value.is_sensitive();
                *value = HeaderValue::try_from(masked).unwrap_or(HeaderValue::from_static(""));
                value.set_sensitive(is_sensitive);
            }
        }
        self.members(&mut response.shown_headers, Place::Text, &same_place);
        if let Some(location) = &mut response.location {
            self.text(location);
        }
        if let Some(masked) = self.body(&mut response.body, &response.raw, response.form) {
            response.raw = masked.into();
        }
    }

    /// Masks a response's body, and gives its new bytes if they have changed.
    fn body(&self, body: &mut Value, raw: &[u8], form: BodyForm) -> Option<Vec<u8>> {
        if form == BodyForm::Binary {
            self.value(&mut body["contentType"]);
            let masked = self.changed_bytes(raw, Place::Other)?;
            body["base64"] = STANDARD.encode(&masked).into();
            return Some(masked);
        }
        let held_a_secret = self.value(body);
        if held_a_secret && form != BodyForm::Unlabelled {
            return Some(match body {
                Value::String(text) => text.as_bytes().to_vec(),
                json => to_bytes(json),
            });
        }
        // Unlabelled bytes are masked as a file's are. Other bytes may hold more than their value does, such as the
        // first of two equal keys.
        self.changed_bytes(raw, Place::Other)
    }

    fn walk(&self, value: &mut Value, place: Place, place_of: PlaceOfMember<'_>) -> bool {
        match value {
            Value::String(text) => self.string(text, place),
            Value::Number(number) if self.0.iter().any(Hidden::may_be_a_number) => {
                let mut text = number.to_string();
                let found = self.string(&mut text, Place::Other);
                if found {
                    *value = Value::String(text);
                }
                found
            }
            Value::Array(items) => {
                let mut found = false;
                for item in items {
                    found |= self.walk(item, place, place_of);
                }
                found
            }
            Value::Object(members) => self.members(members, place, place_of),
            _ => false,
        }
    }

    fn members(
        &self,
        members: &mut Map<String, Value>,
        place: Place,
        place_of: PlaceOfMember<'_>,
    ) -> bool {
        let mut found = members.keys().any(|key| self.holds_long_secret(key));
        if found {
            for (mut key, member) in std::mem::take(members) {
                self.string(&mut key, Place::Other);
                members.insert(key, member);
            }
        }
        for (key, member) in members {
            found |= self.walk(member, place_of(key, place), place_of);
        }
        found
    }

    fn string(&self, text: &mut String, place: Place) -> bool {
        let Some(masked) = self.changed_bytes(text.as_bytes(), place) else {
            return false;
        };
        // In a text that is JSON, a short secret leaves the keys and numbers alone.
        if place == Place::Text
            && text.len() <= LONGEST_JSON
            && text.starts_with(['{', '['])
            && !self.holds_long_secret(text)
            && let Ok(mut value) = serde_json::from_str::<Value>(text)
        {
            let found = self.walk(&mut value, Place::InnerText, &same_place);
            if found {
                *text = value.to_string();
            }
            return found;
        }
        *text = String::from_utf8_lossy(&masked).into_owned();
        true
    }

    fn holds_long_secret(&self, text: &str) -> bool {
        !self.find(text.as_bytes(), Place::Other).is_empty()
    }

    fn bytes<'a>(&self, bytes: &'a [u8], place: Place) -> Cow<'a, [u8]> {
        match self.changed_bytes(bytes, place) {
            Some(masked) => Cow::Owned(masked),
            None => Cow::Borrowed(bytes),
        }
    }

    /// The masked bytes, if they hold a secret.
    fn changed_bytes(&self, bytes: &[u8], place: Place) -> Option<Vec<u8>> {
        let found = self.find(bytes, place);
        if found.is_empty() {
            return None;
        }
        let mut masked = Vec::new();
        let mut copied = 0;
        for range in found {
            // Ranges that overlap get one mask.
            if range.start >= copied {
                masked.extend_from_slice(&bytes[copied..range.start]);
                masked.extend_from_slice(MASK.as_bytes());
            }
            copied = copied.max(range.end);
        }
        masked.extend_from_slice(&bytes[copied..]);
        Some(masked)
    }

    /// Where secrets stand, in order: as they are, or behind the escapes of URLs and JSON, which a model can read.
    fn find(&self, bytes: &[u8], place: Place) -> Vec<Range<usize>> {
        if !self.0.iter().any(|hidden| hidden.may_be_in(bytes, place)) {
            return Vec::new();
        }
        let mut found = self.find_as_written(bytes, place);
        // A URL inside a URL, or inside JSON, is escaped once more.
        let mut rounds: Vec<Unescaped> = Vec::new();
        while rounds.len() < MOST_ROUNDS {
            let escaped = rounds.last().map_or(bytes, |last| &last.bytes);
            let Some(unescaped) = Unescaped::of(escaped) else {
                break;
            };
            let ranges = self.find_as_written(&unescaped.bytes, place);
            rounds.push(unescaped);
            for mut range in ranges {
                for round in rounds.iter().rev() {
                    range = round.origin(range);
                }
                found.push(range);
            }
        }
        found.sort_by_key(|range| range.start);
        found
    }

    fn find_as_written(&self, bytes: &[u8], place: Place) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for hidden in &self.0 {
            if !hidden.may_be_in(bytes, place) {
                continue;
            }
            for start in memmem::find_iter(bytes, &hidden.text) {
                let range = start..start + hidden.text.len();
                if hidden.is_long || is_a_word(bytes, &range) {
                    found.push(range);
                }
            }
        }
        found
    }
}

impl Hidden {
    /// Whether it is masked in such a place, and fits into the bytes.
    fn may_be_in(&self, bytes: &[u8], place: Place) -> bool {
        self.text.len() <= bytes.len() && (self.is_long || place != Place::Other)
    }

    fn may_be_a_number(&self) -> bool {
        self.is_long && self.text.bytes().all(|byte| byte.is_ascii_digit())
    }
}

/// Whether the range is a whole word, and no part of a tool's qualified name.
fn is_a_word(bytes: &[u8], range: &Range<usize>) -> bool {
    let before = &bytes[..range.start];
    let after = &bytes[range.end..];
    !before.last().is_some_and(is_in_word)
        && !after.first().is_some_and(is_in_word)
        && !leads_to_separator(before.iter().rev())
        && !leads_to_separator(after.iter())
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// Whether the name that these bytes start with holds the separator of a connection and a tool.
fn leads_to_separator<'a>(bytes: impl Iterator<Item = &'a u8>) -> bool {
    let mut name = Vec::new();
    for byte in bytes.take(LONGEST_NAME) {
        if !is_in_word(byte) && *byte != b'-' {
            break;
        }
        name.push(*byte);
    }
    memmem::find(&name, SEPARATOR.as_bytes()).is_some()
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
