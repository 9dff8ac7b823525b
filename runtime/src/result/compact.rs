//! Drops what a model does not use of a result. What is left has its value and its place: no item leaves a list.

use serde_json::{Map, Value};
use toolwire_spec::fields::{Role, is_wrapper, words};

use super::links::{Holder, Links, Worth, is_link, leads_on};

/// An embedded object with more members than this is another resource, and not a part of its owner.
const MOST_MEMBERS: usize = 16;
const MOST_EMBEDDED_ITEMS: usize = 8;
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

/// `servers` are the URLs of the API.
pub(super) fn compact(value: &Value, servers: &[String]) -> Value {
    let top = Within {
        detail: Detail::Outermost,
        is_wrapped: false,
        is_top: true,
        own_link: None,
    };
    Compactor(Links::new(servers)).value(value, top)
}

struct Compactor(Links);

/// What is known of the object that holds a value.
#[derive(Clone, Copy)]
struct Within<'a> {
    detail: Detail,
    /// Whether the value is that object's own data.
    is_wrapped: bool,
    /// Whether there is no such object.
    is_top: bool,
    /// The link of the nearest thing that has one.
    own_link: Option<&'a str>,
}

impl Compactor {
    fn value(&self, value: &Value, within: Within) -> Value {
        match value {
            Value::Array(items) => {
                let within = Within {
                    is_top: false,
                    ..within
                };
                items.iter().map(|item| self.value(item, within)).collect()
            }
            Value::Object(members) => self.object(members, within).into(),
            scalar => scalar.clone(),
        }
    }

    fn object(&self, members: &Map<String, Value>, within: Within) -> Map<String, Value> {
        let detail = detail_of(members, within.detail, within.is_wrapped);
        let holder = Holder::new(members, within.own_link);
        // An empty list at the top is the answer.
        let keeps_empty_lists = within.is_top || within.is_wrapped || detail == Detail::Outermost;
        let mut kept = Map::new();
        for (key, member) in members {
            let is_kept = match member {
                Value::Null => false,
                Value::Array(items) if items.is_empty() => keeps_empty_lists,
                Value::String(text) if text.is_empty() => false,
                Value::String(text) if is_link(text) => match self.0.judge(key, text, &holder) {
                    Worth::Needed => true,
                    Worth::Nothing => false,
                    Worth::Some => fits(key, member, detail),
                },
                _ => fits(key, member, detail),
            };
            if !is_kept {
                continue;
            }
            let inner = Within {
                detail,
                is_wrapped: is_wrapper(key),
                is_top: false,
                own_link: holder.own_link,
            };
            let value = if leads_on(key) {
                member.clone()
            } else {
                self.value(member, inner)
            };
            let has_lost_its_links = key.ends_with("links")
                && value.as_object().is_some_and(is_hollow)
                && value != *member;
            if !has_lost_its_links {
                kept.insert(key.clone(), value);
            }
        }
        kept
    }
}

fn is_hollow(members: &Map<String, Value>) -> bool {
    members
        .values()
        .all(|member| member.as_object().is_some_and(Map::is_empty))
}

/// Whether the member belongs to an object of this detail.
fn fits(key: &str, member: &Value, detail: Detail) -> bool {
    let is_link = member.as_str().is_some_and(is_link);
    let plain_list = member
        .as_array()
        .filter(|items| !items.iter().any(Value::is_object));
    match (detail, member) {
        (Detail::Outermost | Detail::Own, _) => true,
        (Detail::Small, _) => plain_list.is_none_or(|items| items.len() <= MOST_EMBEDDED_ITEMS),
        (Detail::Related, Value::Array(_) | Value::Object(_)) => {
            plain_list.is_none() && !is_picture(key)
        }
        (Detail::Related, _) if is_link => !is_picture(key),
        (Detail::Related, _) => Role::of(key) != Role::Other || is_time(key, member),
        (Detail::Distant, Value::Array(_) | Value::Object(_)) => false,
        (Detail::Distant, _) => !is_link && Role::of(key) <= Role::State,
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
