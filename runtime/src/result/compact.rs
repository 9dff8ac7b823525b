//! Drops what a model does not use of a result. What is left has its value and its place: no item leaves a list.

use serde_json::{Map, Value};
use toolwire_spec::fields::{Role, is_wrapper, words};

/// An embedded object with more members than this is another resource, and not a part of its owner.
const MOST_MEMBERS: usize = 16;
const MOST_EMBEDDED_ITEMS: usize = 8;
/// A link under one of these words is meant to be followed, wherever it points.
const FOLLOWED: [&str; 9] = [
    "html",
    "web",
    "permalink",
    "browser",
    "share",
    "download",
    "external",
    "next",
    "redirect",
];
const PICTURES: [&str; 7] = [
    "avatar", "icon", "image", "logo", "photo", "picture", "thumb",
];

/// How much is kept of an object.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    /// It is not inside anything that has an id.
    Outermost,
    /// It is part of what was asked for.
    Own,
    /// It is a small thing within that.
    Small,
    /// It is another resource, which keeps what a person would be told of it.
    Related,
    /// It is within such a thing, and keeps only what identifies it.
    Distant,
}

/// `base` is the URL of the API, if it is known.
pub(super) fn compact(value: &Value, base: Option<&str>) -> Value {
    Compactor {
        base: base.map(|base| base.trim_end_matches('/')),
    }
    .value(value, Detail::Outermost, false)
}

struct Compactor<'a> {
    base: Option<&'a str>,
}

impl Compactor<'_> {
    /// `around` is the detail of the object that holds it. `is_wrapped` says that it is that object's own data.
    fn value(&self, value: &Value, around: Detail, is_wrapped: bool) -> Value {
        match value {
            Value::Array(items) => items
                .iter()
                .map(|item| self.value(item, around, is_wrapped))
                .collect(),
            Value::Object(members) => self
                .object(members, detail_of(members, around, is_wrapped))
                .into(),
            scalar => scalar.clone(),
        }
    }

    fn object(&self, members: &Map<String, Value>, detail: Detail) -> Map<String, Value> {
        let kept = members
            .iter()
            .filter(|(key, member)| self.keeps(key, member, detail));
        let kept =
            kept.map(|(key, member)| (key.clone(), self.value(member, detail, is_wrapper(key))));
        kept.filter(|(_, member)| !is_empty(member)).collect()
    }

    fn keeps(&self, key: &str, member: &Value, detail: Detail) -> bool {
        let link = member.as_str().filter(|text| is_link(text));
        if link.is_some_and(|link| self.is_for_programs(key, link)) {
            return false;
        }
        let is_plain_list = member
            .as_array()
            .is_some_and(|items| !items.iter().any(Value::is_object));
        match (detail, member) {
            (Detail::Outermost | Detail::Own, _) => true,
            (Detail::Small, _) => {
                !is_plain_list
                    || member
                        .as_array()
                        .is_some_and(|items| items.len() <= MOST_EMBEDDED_ITEMS)
            }
            (Detail::Related, Value::Array(_) | Value::Object(_)) => {
                !is_plain_list && !is_picture(key)
            }
            (Detail::Related, _) if link.is_some() => !is_picture(key),
            (Detail::Related, _) => Role::of(key) != Role::Other || is_time(key, member),
            (Detail::Distant, Value::Array(_) | Value::Object(_)) => false,
            (Detail::Distant, _) => link.is_none() && Role::of(key) <= Role::State,
        }
    }

    /// Whether it is a template, or leads back into the API, which a model reaches through tools alone.
    fn is_for_programs(&self, key: &str, link: &str) -> bool {
        if link
            .split_once('{')
            .is_some_and(|(_, rest)| rest.contains('}'))
        {
            return true;
        }
        let mut parts = link
            .split_once("://")
            .map_or("", |(_, rest)| rest)
            .split('/');
        let looks_like_it = parts.next().is_some_and(|host| host.starts_with("api."))
            || matches!(parts.next(), Some("api" | "rest"));
        let rest = self.base.and_then(|base| link.strip_prefix(base));
        let is_below = rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?']));
        let names_a_link = |words: &[String]| {
            let is_followed = words.iter().any(|word| FOLLOWED.contains(&word.as_str()));
            // A person may have written such a link as their whole text, or have set it as a homepage or a target.
            !is_followed
                && Role::of(key) == Role::Other
                && !words
                    .iter()
                    .any(|word| ["homepage", "website", "target"].contains(&word.as_str()))
        };
        (is_below || looks_like_it) && names_a_link(&words(key))
    }
}

fn detail_of(members: &Map<String, Value>, around: Detail, is_wrapped: bool) -> Detail {
    let is_id = |(key, member): (&String, &Value)| {
        key.len() <= 6 && (member.is_string() || member.is_number()) && Role::of(key) == Role::Id
    };
    match around {
        _ if !members.iter().any(is_id) => around,
        Detail::Outermost => Detail::Own,
        _ if is_wrapped => around,
        Detail::Own if members.len() <= MOST_MEMBERS => Detail::Small,
        Detail::Own => Detail::Related,
        Detail::Small if members.len() <= MOST_MEMBERS => Detail::Related,
        _ => Detail::Distant,
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        _ => false,
    }
}

fn is_link(text: &str) -> bool {
    (text.starts_with("https://") || text.starts_with("http://"))
        && !text.contains(char::is_whitespace)
}

fn is_picture(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    PICTURES.iter().any(|word| key.contains(word))
}

fn is_time(key: &str, value: &Value) -> bool {
    let is_date = |text: &str| {
        matches!(
            text.as_bytes(),
            [b'1' | b'2', _, _, _, b'-', _, _, b'-', ..]
        )
    };
    let is_named = || {
        words(key).last().is_some_and(|word| {
            [
                "at",
                "created",
                "date",
                "time",
                "timestamp",
                "ts",
                "updated",
            ]
            .contains(&word.as_str())
        })
    };
    value.as_str().is_some_and(is_date) || is_named()
}
