//! Keeps secrets out of a recording: the calls' own, and whatever a member or a URL's parameter calls a secret.

use std::collections::BTreeSet;

use percent_encoding::{percent_decode_str, utf8_percent_encode};
use serde_json::Value;

pub(super) use super::secret_names::is_secret;
use super::secret_names::{holds_the_value, is_secret_number, named_secrets};
use crate::base::{ESCAPED, MASK, Mask};

/// A word or number that is shorter than this may stand in a sentence or a date by chance.
const SHORTEST_IN_PROSE: usize = 8;
/// A shorter secret is looked for only in the request or reply that names it, as it may be any id elsewhere.
const SHORTEST_ELSEWHERE: usize = 4;
/// What a server writes under a secret's name to say whether there is one.
const PLACEHOLDERS: &[&str] = &["false", "none", "null", "true"];
/// A URL inside a URL is percent-encoded once more.
const MOST_ENCODINGS: usize = 3;
/// How deep JSON text is read inside JSON text.
const MOST_NESTING: usize = 4;

#[derive(Default)]
pub(super) struct Scrubber {
    /// Secrets that are taken out wherever they stand.
    masks: Vec<Mask>,
    /// Short secrets, which are taken out wherever they are a whole value.
    short: BTreeSet<String>,
}

impl Scrubber {
    /// Takes out what is named as a secret, and remembers it for [`apply`](Self::apply).
    pub fn learn(&mut self, value: &mut Value) {
        let mut finder = Finder::default();
        finder.scrub(value, Naming::Ordinary);
        let mut mask = Mask::default();
        for secret in finder.secrets {
            if !may_be_prose(&secret) {
                mask.add(&secret);
            }
            if secret.len() < SHORTEST_IN_PROSE {
                for_each_string(value, &mut |text| mask_whole_values(text, &secret));
                if secret.len() >= SHORTEST_ELSEWHERE {
                    self.short.insert(secret);
                }
            }
        }
        self.add(mask);
    }

    pub fn add(&mut self, mask: Mask) {
        if !self.masks.contains(&mask) {
            self.masks.push(mask);
        }
    }

    pub fn apply(&self, value: &mut Value) {
        for mask in &self.masks {
            mask.value(value);
        }
        for secret in &self.short {
            for_each_string(value, &mut |text| mask_whole_values(text, secret));
        }
    }
}

fn may_be_prose(secret: &str) -> bool {
    let mixes_letters_and_digits =
        secret.contains(char::is_alphabetic) && secret.contains(char::is_numeric);
    secret.len() < SHORTEST_IN_PROSE && !mixes_letters_and_digits
}

/// What the name above a value says of it.
#[derive(Clone, Copy, PartialEq)]
enum Naming {
    Ordinary,
    SecretText,
    SecretTextOrNumber,
}

/// Takes the secrets out of the places that name them, and collects them.
#[derive(Default)]
struct Finder {
    secrets: BTreeSet<String>,
    nesting: usize,
}

impl Finder {
    fn scrub(&mut self, value: &mut Value, naming: Naming) {
        match value {
            Value::Array(items) => {
                for item in items {
                    self.scrub(item, naming);
                }
            }
            Value::Object(members) => {
                for (name, member) in members {
                    let naming = if is_secret_number(name) {
                        Naming::SecretTextOrNumber
                    } else if is_secret(name) {
                        Naming::SecretText
                    } else if holds_the_value(name) {
                        naming
                    } else {
                        Naming::Ordinary
                    };
                    self.scrub(member, naming);
                }
            }
            Value::String(text) if naming == Naming::Ordinary => self.scrub_text(text),
            Value::String(text) if !text.is_empty() => {
                self.collect(text);
                *text = MASK.to_owned();
            }
            // It stays a number, so that a replay still fits its type.
            Value::Number(number)
                if naming == Naming::SecretTextOrNumber
                    && number.to_string().len() >= SHORTEST_ELSEWHERE =>
            {
                self.collect(&number.to_string());
                *number = 0.into();
            }
            _ => {}
        }
    }

    fn scrub_text(&mut self, text: &mut String) {
        let mut scrubbed = String::new();
        let mut copied = 0;
        for place in named_secrets(text) {
            self.collect(&text[place.clone()]);
            scrubbed += &text[copied..place.start];
            scrubbed += MASK;
            copied = place.end;
        }
        scrubbed += &text[copied..];
        self.collect_from_inner_urls(&scrubbed);

        // The text may be JSON, or have JSON on each line, as NDJSON and events do.
        if let Some(json) = self.scrub_json(&scrubbed) {
            *text = json;
            return;
        }
        text.clear();
        for line in scrubbed.split_inclusive('\n') {
            let content = line.strip_prefix("data:").unwrap_or(line).trim();
            match self.scrub_json(content) {
                Some(json) => *text += &line.replacen(content, &json, 1),
                None => *text += line,
            }
        }
    }

    /// The scrubbed text, if it is a JSON object or array. It is written anew only if it still held a secret.
    fn scrub_json(&mut self, text: &str) -> Option<String> {
        if self.nesting == MOST_NESTING || !text.trim_start().starts_with(['{', '[']) {
            return None;
        }
        let original: Value = serde_json::from_str(text).ok()?;
        let mut value = original.clone();
        self.nesting += 1;
        self.scrub(&mut value, Naming::Ordinary);
        self.nesting -= 1;
        Some(if value == original {
            text.to_owned()
        } else {
            value.to_string()
        })
    }

    fn collect_from_inner_urls(&mut self, text: &str) {
        let mut text = text.to_owned();
        for _ in 0..MOST_ENCODINGS {
            let decoded = percent_decode_str(&text).decode_utf8_lossy().into_owned();
            if decoded == text {
                return;
            }
            for place in named_secrets(&decoded) {
                self.collect(&decoded[place]);
            }
            text = decoded;
        }
    }

    fn collect(&mut self, secret: &str) {
        if secret.contains("redacted") || PLACEHOLDERS.contains(&secret.to_lowercase().as_str()) {
            return;
        }
        self.secrets.insert(secret.to_owned());
        // JSON text and URLs have the secret escaped, and another place may not.
        if let Ok(unescaped) = serde_json::from_str(&format!("\"{secret}\"")) {
            self.secrets.insert(unescaped);
        }
        self.secrets
            .insert(percent_decode_str(secret).decode_utf8_lossy().into_owned());
    }
}

/// Masks the secret where it is the whole text, or a whole value of a URL or of JSON text in it.
fn mask_whole_values(text: &mut String, secret: &str) {
    let mut forms = vec![secret.to_owned()];
    for at in 0..MOST_ENCODINGS {
        forms.push(utf8_percent_encode(&forms[at], ESCAPED).to_string());
    }
    forms.dedup();
    for form in &forms {
        let mut masked = String::new();
        let mut copied = 0;
        for (start, _) in text.match_indices(form) {
            let end = start + form.len();
            if is_whole_value(&text[..start], &text[end..]) {
                masked += &text[copied..start];
                masked += MASK;
                copied = end;
            }
        }
        *text = masked + &text[copied..];
    }
}

/// Whether what stands between the two is a whole text, a JSON string, a segment of a path or a value of a query.
fn is_whole_value(before: &str, after: &str) -> bool {
    if before.is_empty() {
        return after.is_empty();
    }
    if before.ends_with('"') {
        let after_string = after.trim_start_matches('\\').strip_prefix('"');
        return after_string.is_some_and(|rest| !rest.trim_start().starts_with(':'));
    }
    if before.ends_with("//") {
        return false;
    }
    let last = last_letter_decoded(before);
    match after.chars().next() {
        _ if !matches!(last, Some('/' | '=' | '"')) => false,
        None => true,
        Some('.') => last == Some('/'),
        Some(next) => next.is_whitespace() || "/?&#;,%\\\"'<>)".contains(next),
    }
}

/// The last character of the text, or the one that a percent-escape at its end stands for.
fn last_letter_decoded(text: &str) -> Option<char> {
    // Each further encoding adds `25` to an escape.
    let start = text.floor_char_boundary(text.len().saturating_sub(1 + 2 * MOST_ENCODINGS));
    let mut end = text[start..].to_owned();
    for _ in 0..MOST_ENCODINGS {
        end = percent_decode_str(&end).decode_utf8_lossy().into_owned();
    }
    end.chars().last()
}

pub(super) fn for_each_string(value: &mut Value, edit: &mut dyn FnMut(&mut String)) {
    match value {
        Value::Array(items) => {
            for item in items {
                for_each_string(item, edit);
            }
        }
        Value::Object(members) => {
            for member in members.values_mut() {
                for_each_string(member, edit);
            }
        }
        Value::String(text) => edit(text),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn scrubbed(mut value: Value) -> Value {
        let mut scrubber = Scrubber::default();
        scrubber.learn(&mut value);
        scrubber.apply(&mut value);
        value
    }

    #[test]
    fn a_named_secret_of_any_length_goes_and_the_text_around_it_stays() {
        for text in [
            "https://a.example/?x=1&sig=§&y=2",
            "postgres://ada:§@db.example:5432/a",
            r#"{"a": 1, "token" : "§", "b": {"secret": null}}"#,
            "data: {\"password\":\"§\"}\n\ndata: [1]\n",
            "users:\n- name: ada\n  token: §\r\n  - api_key: '§'\n",
            "<Keys><SecretAccessKey>§</SecretAccessKey> <Token>\n<a/></Token></Keys>",
        ] {
            for secret in ["é1", "a-longer-secret"] {
                assert_eq!(
                    scrubbed(text.replace('§', secret).into()),
                    text.replace('§', MASK)
                );
            }
        }
        assert_eq!(
            scrubbed(r#"{"token":"a\"b","c":1}"#.into()),
            r#"{"token":"[redacted]","c":1}"#
        );
    }

    #[test]
    fn names_are_told_from_paging_tokens_and_from_sentences() {
        let same = json!({
            "nextPageToken": "a", "next_sync_token": "a", "url": "http://host:80/a@b?$skiptoken=a", "input_tokens": 5,
            "error": "bad password: required", "text": "Token: it has expired",
        });
        assert_eq!(scrubbed(same.clone()), same);
        let with = |secret: &str| {
            json!({
                "page_access_token": secret, "nextcloud_password": secret, "credentials": [secret],
                "token": { "name": "Deploy", "value": secret }, "line": format!(r#"{{"secrets":["{secret}"]}}"#),
            })
        };
        assert_eq!(scrubbed(with("a-longer-secret")), with(MASK));
    }

    #[test]
    fn a_short_secret_goes_from_every_url_and_json_text() {
        let shapes = [
            r#"{"text": "{\"secrets\":[\"§\"]}"}"#,
            r#"{"text": "{\"token\":{\"value\":\"§\"}}"}"#,
            r#"{"text": "data: {\"passwords\":[\"§\"]}\n\ndata: [1]\n"}"#,
            r#"{"text": "{\"inner\":\"{\\\"token\\\":\\\"§\\\"}\"}"}"#,
            r#"{"url": "https://a.example/?next=https%3A%2F%2Fb.example%2F%3Ftoken%3D§%26x%3Dy"}"#,
            r#"{"url": "https://a.example/?auth[token]=§&auth%5Bsecret%5D=§"}"#,
            r#"{"input": {"token": "§"}, "target": "GET /invites/§/accept"}"#,
            r#"{"token": "§", "url": "https://a.example/t/§.json?t=§", "echo": "{\"t\":\"§\"}"}"#,
        ];
        for shape in shapes {
            let with = |secret| serde_json::from_str::<Value>(&shape.replace('§', secret)).unwrap();
            for secret in ["q", "hush", "2042", "hunter2"] {
                assert_eq!(scrubbed(with(secret)), with(MASK), "{shape}");
            }
        }
        assert_eq!(
            scrubbed(json!({ "password": 204281 })),
            json!({ "password": 0 })
        );
    }

    #[test]
    fn a_short_secret_leaves_words_dates_and_counts_alone() {
        let with = |word: &str, year: &str| {
            json!({
                "password": word, "secret": year, "max_token": 4096, "note": "the admin left on 2042-01-01",
                "url": "https://admin.example/administrators/20420", "text": r#"{"admin": true}"#,
            })
        };
        assert_eq!(scrubbed(with("admin", "2042")), with(MASK, MASK));
    }
}
