//! What a reply says beside its items.

use std::borrow::Cow;

use serde_json::Value;

use super::Response;
use crate::json::Members;
use crate::page_plan::words::{self, Flag, plain};

const DEEPEST: usize = 5;
const MOST_FACTS: usize = 1_000;
const COUNTS: &str = "count resultcount resultscount numresults itemcount recordcount";
const LINK_ENDS: &str = "url uri link href path";

/// Where a fact stands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    /// On the way to the list, or in an object that is named after paging.
    Envelope,
    Header,
    /// In any other object. Such a fact can lead on or raise a doubt, but never ends a list.
    Aside,
}

/// One member of the reply, or one header.
pub(super) struct Fact<'a> {
    /// Its plain name.
    pub name: String,
    /// The plain name of the object that holds it.
    pub holder: String,
    pub value: Cow<'a, Value>,
    pub source: Source,
}

impl Fact<'_> {
    /// Whether it is about the next page.
    pub fn is_of_next(&self) -> bool {
        [&self.name, &self.holder]
            .iter()
            .any(|name| name.contains("next") && !name.contains("sync"))
    }

    /// Whether it is about this page or an earlier one.
    pub fn looks_back(&self) -> bool {
        [&self.name, &self.holder]
            .iter()
            .any(|name| words::holds(name, "prev before first self current sync"))
    }

    /// Whether it holds what servers write where there is no next page.
    pub fn is_blank(&self) -> bool {
        match &*self.value {
            Value::Null | Value::Bool(false) => true,
            Value::Array(items) => items.is_empty(),
            Value::Object(members) => members.is_empty(),
            value => *value == "" || matches!(number(value), Some(0 | -1)),
        }
    }

    /// Whether its name is that of the next page's position or URL.
    pub fn names_next(&self) -> bool {
        let rest = self.name.replace("odata", "").replace("next", "");
        let is_for_pages =
            rest.is_empty() || words::role(&rest).is_some() || words::ends_in(&rest, LINK_ENDS);
        self.is_of_next() && is_for_pages
    }

    /// The value as a flag, which may be written as text or as a digit.
    fn as_flag(&self) -> Option<bool> {
        match &*self.value {
            Value::Bool(flag) => Some(*flag),
            Value::String(text) if text.eq_ignore_ascii_case("true") => Some(true),
            Value::String(text) if text.eq_ignore_ascii_case("false") => Some(false),
            // In a member of another name, a number is a page's.
            value if self.name.contains("more") || self.name.contains("truncated") => {
                number(value).map(|n| n > 0)
            }
            _ => None,
        }
    }
}

pub(super) struct Facts<'a> {
    /// Those of the envelope come first.
    pub all: Vec<Fact<'a>>,
    /// The plain name of the list.
    list: String,
}

/// An object that is still to be read.
struct Holder<'a> {
    object: &'a Value,
    name: String,
    /// The way from it to the list, if it is on the way.
    to_list: Option<&'a [String]>,
    source: Source,
    depth: usize,
}

impl<'a> Facts<'a> {
    /// `list` is the place of the items.
    pub fn of(response: &Response<'a>, list: Option<&'a [String]>) -> Self {
        let name = list.and_then(<[String]>::last).map(|name| plain(name));
        let mut facts = Self {
            all: Vec::new(),
            list: name.unwrap_or_default(),
        };
        for (name, bytes) in response.headers {
            facts.read_header(name, bytes);
        }
        let mut pending = vec![Holder {
            object: response.body,
            name: String::new(),
            to_list: list,
            source: Source::Envelope,
            depth: 1,
        }];
        // The envelope is read first, so that nothing beside it can use up the room.
        while let Some(at) =
            (0..pending.len()).min_by_key(|at| (pending[*at].source, pending[*at].depth))
        {
            let holder = pending.remove(at);
            facts.read(&holder, &mut pending);
            pending.sort_by_key(|holder| holder.source);
            pending.truncate(MOST_FACTS.saturating_sub(facts.all.len()).min(100));
        }
        facts.all.sort_by_key(|fact| fact.source);
        facts
    }

    fn read_header(&mut self, name: &str, bytes: &[u8]) {
        let mut name = plain(name);
        let mut text = String::from_utf8_lossy(bytes).into_owned();
        if name == "contentrange" && !text.starts_with("bytes") {
            name = "total".to_owned();
            text = text.rsplit('/').next().unwrap_or_default().to_owned();
        }
        if !name.contains("rate") && !name.starts_with("content") && name != "link" {
            let value = Cow::Owned(text.into());
            self.all.push(Fact {
                name,
                holder: String::new(),
                value,
                source: Source::Header,
            });
        }
    }

    fn read(&mut self, holder: &Holder<'a>, pending: &mut Vec<Holder<'a>>) {
        let mut members: Vec<_> = holder.object.as_object().into_iter().flatten().collect();
        members.sort_by_key(|(key, _)| *key);
        for (key, member) in members {
            let name = plain(key);
            let to_list = holder
                .to_list
                .and_then(|list| list.strip_prefix(std::slice::from_ref(key)));
            if to_list.is_some_and(<[String]>::is_empty) {
                continue;
            }
            let is_one_value = name.starts_with("lastevaluated") || name.ends_with("searchafter");
            let inner = match member {
                Value::Object(_) if !is_one_value => Some((member, name.clone())),
                Value::Array(links) if !is_one_value => links
                    .iter()
                    .find(|link| is_next_link(link))
                    .map(|link| (link, "next".to_owned())),
                _ => {
                    if self.all.len() < MOST_FACTS
                        || words::holds(&name, "next more cursor token total")
                    {
                        let value = Cow::Borrowed(member);
                        self.all.push(Fact {
                            name,
                            holder: holder.name.clone(),
                            value,
                            source: holder.source,
                        });
                    }
                    continue;
                }
            };
            let Some((object, name)) = inner else {
                continue;
            };
            let is_envelope = to_list.is_some() || words::is_about_pages(&name);
            // Facets and other records have counts and cursors of their own.
            let is_foreign =
                !is_envelope && (words::is_side_list(&name) || object.get("id").is_some());
            if holder.depth < DEEPEST && !is_foreign {
                let source = if is_envelope {
                    holder.source
                } else {
                    Source::Aside
                };
                pending.push(Holder {
                    object,
                    name,
                    to_list,
                    source,
                    depth: holder.depth + 1,
                });
            }
        }
    }

    /// The first whole number about this page whose name passes the test.
    pub fn number(&self, is_named: impl Fn(&str) -> bool) -> Option<i64> {
        for fact in &self.all {
            let is_own =
                fact.source != Source::Aside && !fact.is_of_next() && !fact.holder.contains("prev");
            if is_own
                && is_named(&fact.name)
                && let Some(number) = number(&fact.value)
            {
                return Some(number);
            }
        }
        None
    }

    /// The greatest number that may be that of all items. `fullest` is the length of the longest page.
    pub fn total(&self, fullest: usize) -> Option<i64> {
        let mut greatest = None;
        for fact in &self.all {
            let number = number(&fact.value);
            // A count is this page's, unless it is more than any page holds.
            let is_count = words::is_among(&fact.name, COUNTS)
                && fact.source != Source::Aside
                && number > Some(fullest as i64);
            let is_elastic = fact.holder == "total" && fact.name == "value";
            if is_count || is_elastic || words::is_total(&fact.name, &self.list) {
                greatest = greatest.max(number);
            }
        }
        greatest
    }

    /// Whether more follows, if a flag about the list says. One that says so wins over one that does not.
    pub fn more(&self) -> Option<bool> {
        let mut more = None;
        for fact in self.all.iter().filter(|fact| fact.source != Source::Aside) {
            let says = match words::flag(&fact.name, &self.list) {
                Some(Flag::More) => fact.as_flag(),
                Some(Flag::Last) => fact.as_flag().map(|is_last| !is_last),
                _ => None,
            };
            more = more.max(says);
        }
        more
    }

    /// The name of a member that says that more follows, of the list or of anything that could be it.
    pub fn hint_of_more(&self) -> Option<&str> {
        let hints = |fact: &&Fact| match words::flag(&fact.name, &self.list) {
            Some(Flag::More | Flag::MoreOfSomething) => fact.as_flag() == Some(true),
            Some(Flag::Last) => fact.as_flag() == Some(false),
            _ if fact.name == "done" && fact.source == Source::Envelope => {
                fact.as_flag() == Some(false)
            }
            _ => {
                words::is_among(
                    &fact.name,
                    "remaining remainingcount remainingitemcount remainingitems",
                ) && words::is_among(&fact.holder, " meta metadata pagination paging")
                    && number(&fact.value) > Some(0)
            }
        };
        self.all.iter().find(hints).map(|fact| fact.name.as_str())
    }

    /// Whether the server says that it has left items out.
    pub fn says_incomplete(&self) -> bool {
        self.all.iter().any(|fact| {
            let is_flag = words::flag(&fact.name, &self.list) == Some(Flag::Incomplete);
            let is_word = words::ends_in(&fact.name, "status type state result")
                && fact
                    .value
                    .as_str()
                    .is_some_and(|word| words::holds(&plain(word), "incomplete partial truncated"));
            is_word || (is_flag && fact.as_flag() == Some(true))
        })
    }

    /// Whether the reply has a place for its next page, with nothing in it.
    pub fn has_blank_next(&self) -> bool {
        let leads_on =
            |fact: &Fact| fact.names_next() || (words::is_cursor(&fact.name) && !fact.looks_back());
        self.all
            .iter()
            .any(|fact| fact.source != Source::Aside && fact.is_blank() && leads_on(fact))
    }

    /// The URL of the next page.
    pub fn next_url(&self) -> Option<&str> {
        for fact in self.all.iter().filter(|fact| fact.is_of_next()) {
            if let Some(text) = fact.value.as_str()
                && (super::links::is_url(text)
                    || (words::ends_in(&fact.name, LINK_ENDS) && text.starts_with('/')))
            {
                return Some(text);
            }
        }
        None
    }
}

fn is_next_link(link: &Value) -> bool {
    link.text("rel")
        .or(link.text("relation"))
        .is_some_and(|relation| relation.eq_ignore_ascii_case("next"))
}

/// A whole number, which may be written as text.
pub(super) fn number(value: &Value) -> Option<i64> {
    let whole = value
        .as_f64()
        .filter(|float| float.fract() == 0.0)
        .map(|float| float as i64);
    value
        .as_i64()
        .or(whole)
        .or_else(|| value.as_str()?.trim().parse().ok())
}
