//! What a reply says beside its items.

use std::borrow::Cow;

use serde_json::Value;

use super::walk::Reply;
use crate::json::Members;
use crate::page_plan::words::{self, plain};

const DEEPEST: usize = 4;
const MOST_FACTS: usize = 500;

/// One member of the reply, or one header.
pub(super) struct Fact<'a> {
    /// Its plain name, and that of the object that holds it.
    pub name: String,
    pub holder: String,
    pub value: Cow<'a, Value>,
}

impl Fact<'_> {
    /// Whether it is about the next page.
    pub fn is_of_next(&self) -> bool {
        [&self.name, &self.holder]
            .iter()
            .any(|name| name.contains("next") && !name.contains("sync"))
    }

    /// Whether it holds what servers write where there is no next page.
    pub fn is_blank(&self) -> bool {
        matches!(*self.value, Value::Null | Value::Bool(false))
            || *self.value == ""
            || number(&self.value).is_some_and(|n| n == 0 || n == -1)
    }
}

pub(super) struct Facts<'a>(pub Vec<Fact<'a>>);

impl<'a> Facts<'a> {
    /// `list` is the place of the items. The objects on the way to it are read, and those that are about pages.
    pub fn of(reply: &Reply<'a>, list: &[String]) -> Self {
        let mut facts = Self(Vec::new());
        facts.read(reply.body, "", Some(list), 1);
        let headers = reply.headers.iter().map(|(name, text)| (plain(name), text));
        for (name, text) in
            headers.filter(|(name, _)| !name.contains("rate") && !name.starts_with("content"))
        {
            let value = text.parse().map_or_else(|_| (*text).into(), Value::Bool);
            facts.0.push(Fact {
                name,
                holder: String::new(),
                value: Cow::Owned(value),
            });
        }
        facts
    }

    fn read(&mut self, object: &'a Value, holder: &str, list: Option<&[String]>, depth: usize) {
        let mut members: Vec<_> = object
            .as_object()
            .into_iter()
            .flatten()
            .take(MOST_FACTS)
            .collect();
        members.sort_by_key(|(key, member)| (member.is_object(), *key));
        for (key, member) in members {
            let (name, within) = (
                plain(key),
                list.and_then(|list| list.strip_prefix(std::slice::from_ref(key))),
            );
            if self.0.len() >= MOST_FACTS || within.is_some_and(<[_]>::is_empty) {
                continue;
            }
            let is_one_value = name.starts_with("lastevaluated") || name.ends_with("searchafter");
            let is_next =
                |link: &&Value| link.text("rel").or(link.text("relation")) == Some("next");
            match member {
                Value::Object(_) if !is_one_value => {
                    if depth < DEEPEST && (within.is_some() || words::is_about_pages(&name)) {
                        self.read(member, &name, within, depth + 1);
                    }
                }
                Value::Array(links) if !is_one_value => {
                    links
                        .iter()
                        .find(is_next)
                        .filter(|_| depth < DEEPEST)
                        .into_iter()
                        .for_each(|link| {
                            self.read(link, "next", None, DEEPEST);
                        });
                }
                _ => self.0.push(Fact {
                    name,
                    holder: holder.to_owned(),
                    value: Cow::Borrowed(member),
                }),
            }
        }
    }

    /// The first whole number whose name passes the test.
    pub fn number(&self, is_named: impl Fn(&str) -> bool) -> Option<i64> {
        let own = self
            .0
            .iter()
            .filter(|fact| !fact.is_of_next() && !fact.holder.contains("prev"));
        own.filter(|fact| is_named(&fact.name))
            .find_map(|fact| number(&fact.value))
    }

    /// Whether more follows, if a flag says.
    pub fn more(&self) -> Option<bool> {
        self.0
            .iter()
            .find_map(|fact| Some(fact.value.as_bool()? == words::means_more(&fact.name)?))
    }

    /// Whether the reply has a place for its next page, with nothing in it.
    pub fn names_no_next(&self) -> bool {
        let is_for_pages = |name: &str| {
            let rest = name.replace("next", "");
            rest.is_empty()
                || words::role(&rest).is_some()
                || ["url", "uri", "link", "href"]
                    .iter()
                    .any(|end| rest.ends_with(end))
        };
        self.0
            .iter()
            .any(|fact| fact.is_of_next() && fact.is_blank() && is_for_pages(&fact.name))
    }
}

/// A whole number, which may be written as text.
pub(super) fn number(value: &Value) -> Option<i64> {
    value
        .as_i64()
        .or_else(|| value.as_str()?.trim().parse().ok())
}
