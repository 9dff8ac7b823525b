//! Keeps secrets out of a recording: the calls' own, and whatever a member or a URL's parameter calls a secret.

use std::ops::Range;

use serde_json::Value;
use toolwire_spec::page_plan::words::plain;

use crate::base::{MASK, Mask};

/// A shorter value is taken out only where it is named as a secret, as it may be an ordinary word elsewhere.
const SHORTEST_ELSEWHERE: usize = 8;

#[derive(Default)]
pub(super) struct Scrubber(Vec<Mask>);

impl Scrubber {
    /// Takes out what is named as a secret, and remembers it for [`apply`](Self::apply).
    pub fn learn(&mut self, value: &mut Value) {
        let mut mask = Mask::default();
        learn(value, false, &mut mask);
        self.add(mask);
    }

    pub fn add(&mut self, mask: Mask) {
        if !self.0.contains(&mask) {
            self.0.push(mask);
        }
    }

    pub fn apply(&self, value: &mut Value) {
        self.0.iter().for_each(|mask| _ = mask.value(value));
    }
}

/// A page's token is no secret, and a replay needs it.
pub(super) fn is_secret(name: &str) -> bool {
    const ENDS: &str = "token secret password passwd passphrase credential credentials signature apikey accesskey \
                        privatekey secretkey sig secrets passwords apikeys accesstokens";
    const OF_PAGES: &str = "pagetoken nexttoken synctoken deltatoken skiptoken paginationtoken pagingtoken starttoken \
                            startingtoken offsettoken resumptiontoken scrolltoken cursortoken continuationtoken \
                            continuetoken";
    let name = plain(name);
    let ends_in = |words: &str| words.split(' ').any(|end| name.ends_with(end));
    ends_in(ENDS) && !ends_in(OF_PAGES)
}

/// `is_named` says that the value stands under a secret's name.
fn learn(value: &mut Value, is_named: bool, mask: &mut Mask) {
    match value {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| learn(item, is_named, mask)),
        Value::Object(members) => {
            // An object that describes a secret also has its name, its scopes and its times.
            let holds_it = |name| {
                is_named
                    && ["value", "key", "text", "data", "raw", "plaintext"]
                        .contains(&plain(name).as_str())
            };
            members
                .iter_mut()
                .for_each(|(name, member)| learn(member, is_secret(name) || holds_it(name), mask));
        }
        Value::String(text) if is_named && !text.is_empty() => {
            remember(&std::mem::replace(text, MASK.to_owned()), mask)
        }
        Value::String(text) => {
            // JSON text, NDJSON or events. What stands deeper in them is taken out later, as any known secret is.
            let parse = |json: &str| {
                serde_json::from_str::<Value>(json)
                    .ok()
                    .filter(|it| it.is_object() || it.is_array())
            };
            let lines = || {
                text.lines()
                    .filter_map(|line| parse(line.strip_prefix("data:").unwrap_or(line)))
                    .collect()
            };
            learn(&mut parse(text).unwrap_or_else(lines), false, mask);
            let (mut scrubbed, mut copied) = (String::new(), 0);
            for place in named_secrets(text) {
                remember(&text[place.clone()], mask);
                (scrubbed, copied) = (scrubbed + &text[copied..place.start] + MASK, place.end);
            }
            *text = scrubbed + &text[copied..];
        }
        _ => {}
    }
}

fn remember(secret: &str, mask: &mut Mask) {
    if secret.len() >= SHORTEST_ELSEWHERE && !secret.contains("redacted") {
        mask.add(secret);
    }
}

/// Where the text has a secret under its name, as a URL, JSON, YAML or XML would write it, or a password in a URL.
fn named_secrets(text: &str) -> Vec<Range<usize>> {
    let in_name = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
    let (mut places, mut at) = (Vec::new(), 0);
    while let Some(start) = text[at..].find(in_name).map(|skipped| at + skipped) {
        at = text[start..]
            .find(|letter| !in_name(letter))
            .map_or(text.len(), |length| start + length);
        let (before, name, after) = (&text[..start], &text[start..at], &text[at..]);
        let secret = match before.ends_with("://") && after.starts_with(':') {
            true => password(&after[1..]).map(|length| 1..1 + length),
            false => is_secret(name)
                .then(|| value_after(before, after))
                .flatten(),
        };
        if let Some(secret) = secret.filter(|secret| !secret.is_empty()) {
            places.push(at + secret.start..at + secret.end);
            at += secret.end;
        }
    }
    places
}

/// The length of the password that follows a URL's user.
fn password(rest: &str) -> Option<usize> {
    rest.find(|letter: char| "@/\"".contains(letter) || letter.is_whitespace())
        .filter(|end| rest[*end..].starts_with('@'))
}

/// The place in `after` of the value of the name that stands between the two.
fn value_after(before: &str, after: &str) -> Option<Range<usize>> {
    let from = |rest: &str, length: usize| {
        Some(after.len() - rest.len()..after.len() - rest.len() + length)
    };
    let up_to = |rest: &str, ends: &str| {
        rest.find(|letter| ends.contains(letter))
            .unwrap_or(rest.len())
    };
    if let Some(rest) = after.strip_prefix('>').filter(|_| before.ends_with('<')) {
        return from(rest, up_to(rest, "<"))
            .filter(|place| !after[place.clone()].trim().is_empty());
    }
    let rest = after
        .strip_prefix(['"', '\''])
        .unwrap_or(after)
        .trim_start_matches(' ')
        .strip_prefix([':', '='])?;
    let value = rest.trim_start_matches(' ');
    if let Some(quote) = value
        .chars()
        .next()
        .filter(|first| ['"', '\''].contains(first))
    {
        let mut is_escaped = false;
        let closes = |letter| {
            !std::mem::take(&mut is_escaped) && {
                is_escaped = letter == '\\';
                letter == quote
            }
        };
        return from(&value[1..], value[1..].find(closes)?);
    }
    if after.starts_with('=') {
        return from(rest, up_to(rest, "&#\"'<>;\\ \r\n"));
    }
    // In a sentence, a colon is followed by words and not by a secret.
    let indented = before.trim_end_matches([' ', '-']);
    if !after.starts_with(':') || !(indented.is_empty() || indented.ends_with('\n')) {
        return None;
    }
    let line = value[..up_to(value, "\r\n")].trim_end();
    from(value, line.len()).filter(|_| {
        !line.contains(' ') && !["null", "~", "{}", "[]", "|", ">", "true", "false"].contains(&line)
    })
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
}
