//! What speaks against a list being whole, where a walk finds no further page.

use serde_json::Value;

use super::facts::{Fact, Facts, Source};
use super::walk::Tally;
use crate::page_plan::words;

/// What has been noticed on the way, and holds whatever the last page says.
#[derive(Default)]
pub(super) struct Doubts {
    first: Option<String>,
    /// The greatest total that any page has given.
    total: Option<i64>,
}

impl Doubts {
    pub fn raise(&mut self, reason: &str) {
        self.first.get_or_insert_with(|| reason.to_owned());
    }

    /// Notes what a page says about the whole list.
    pub fn note(&mut self, facts: &Facts<'_>, tally: &Tally) {
        self.total = self.total.max(facts.total(tally.fullest));
        if facts.says_incomplete() {
            self.raise("the server says that its results are incomplete");
        }
    }

    /// Whether the server's count is that of the items that have been read.
    pub fn total_agrees(&self, tally: &Tally) -> bool {
        self.total == Some(tally.passed())
    }

    pub fn reason(&self, tally: &Tally) -> Option<String> {
        if let Some(total) = self.total
            && tally.knows_start
            && total > tally.passed()
        {
            return Some(format!("the server counts {total} items"));
        }
        self.first.clone()
    }
}

/// The name of a member of the last page that leads on, and was not followed. `sent` is that page's input.
pub(super) fn unused_cursor<'a>(facts: &'a Facts<'_>, sent: &Value) -> Option<&'a str> {
    let has_blank_next = facts.has_blank_next();
    let leads_on = |fact: &&Fact| {
        let is_cursor =
            words::is_cursor(&fact.name) || (fact.name == "after" && !fact.holder.is_empty());
        let is_id = fact.is_of_next() && words::ends_in(&fact.name, "id batch");
        let is_named = fact.names_next()
            || is_id
            || (is_cursor && !has_blank_next && !fact.name.starts_with("start"));
        let is_foreign = fact.source == Source::Aside && has_blank_next;
        is_named
            && !is_foreign
            && !fact.looks_back()
            && !fact.is_blank()
            && !holds(sent, &fact.value)
    };
    facts
        .all
        .iter()
        .find(leads_on)
        .map(|fact| fact.name.as_str())
}

/// Whether the envelope has a text that nothing explains, which may be a cursor under an unusual name.
pub(super) fn has_stray_text(facts: &Facts<'_>, sent: &Value) -> bool {
    facts.all.iter().any(|fact| {
        let is_text = fact.value.is_string() && !fact.is_blank();
        let is_explained =
            words::is_label(&fact.name) || fact.looks_back() || holds(sent, &fact.value);
        fact.source != Source::Header && is_text && !is_explained
    })
}

/// Whether the input has this value anywhere.
pub(super) fn holds(input: &Value, wanted: &Value) -> bool {
    match input {
        Value::Object(members) => members.values().any(|member| holds(member, wanted)),
        value => value == wanted,
    }
}
