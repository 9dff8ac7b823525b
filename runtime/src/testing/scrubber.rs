//! Keeps secrets out of a recording: the calls' own, and whatever a member or a URL's parameter calls a secret.

use serde_json::Value;
use toolwire_spec::paging::names::plain;

use crate::base::{MASK, Mask};

/// A shorter value is taken out only where it is named as a secret, as it may be an ordinary word elsewhere.
const SHORTEST_ELSEWHERE: usize = 8;

#[derive(Default)]
pub(super) struct Scrubber(Vec<Mask>);

impl Scrubber {
    /// Takes out what is named as a secret, and remembers it for [`apply`](Self::apply).
    pub fn learn(&mut self, value: &mut Value) {
        let mut mask = Mask::default();
        learn(value, &mut mask);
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
    const ENDS: [&str; 13] = [
        "token",
        "secret",
        "password",
        "passwd",
        "passphrase",
        "credential",
        "credentials",
        "signature",
        "apikey",
        "accesskey",
        "privatekey",
        "secretkey",
        "sig",
    ];
    let name = plain(name);
    ENDS.iter().any(|end| name.ends_with(end))
        && !["page", "next", "cursor", "continu", "sync", "skip", "delta"].iter().any(|word| name.contains(word))
}

fn learn(value: &mut Value, mask: &mut Mask) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| learn(item, mask)),
        Value::Object(members) => {
            for (name, member) in members {
                match member {
                    Value::String(text) if is_secret(name) && !text.is_empty() => {
                        remember(&std::mem::replace(text, MASK.to_owned()), mask)
                    }
                    _ => learn(member, mask),
                }
            }
        }
        Value::String(text) => match serde_json::from_str(text) {
            // What is found in JSON text is taken out later, where it stands.
            Ok(mut inner @ (Value::Array(_) | Value::Object(_))) => learn(&mut inner, mask),
            _ => {
                let pairs =
                    text.split(['?', '&', '#', '"', '<', '>', ' ', '\n']).filter_map(|pair| pair.split_once('='));
                pairs.filter(|(name, _)| is_secret(name)).for_each(|(_, secret)| remember(secret, mask));
            }
        },
        _ => {}
    }
}

fn remember(secret: &str, mask: &mut Mask) {
    if secret.len() >= SHORTEST_ELSEWHERE && secret != MASK && !secret.contains("redacted") {
        mask.add(secret);
    }
}
