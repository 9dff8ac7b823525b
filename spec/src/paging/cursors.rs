//! Pairs what a reply gives for the next page with the input that takes it, by their names.

use std::cmp::Reverse;

use serde_json::Value;

use super::facts::{Fact, Facts, Source, number};
use super::links::is_url;
use crate::inputs::{InputPath, get};
use crate::page_plan::words::{is_among, is_cursor};
use crate::page_plan::{PageInput, Role};

/// What may follow `next` in a name that says nothing of the input that takes it.
const ANY_POSITION: &str = "page token key id batch offset";

/// How well a member of the reply fits an input, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// `nextPageToken` for `pageToken`.
    NextOfName,
    /// `next_cursor` for `start_cursor`.
    NextOfPart,
    /// `cursor` for `cursor`.
    SameName,
    /// `next` for `cursor`.
    AnyNext,
    /// `endCursor` for `after`.
    AnyCursor,
}

struct Pair<'a> {
    fit: Fit,
    input: &'a PageInput,
    fact: &'a Fact<'a>,
}

/// The inputs for the next page. `sent` is this page's input.
pub(super) fn pair(
    inputs: &[PageInput],
    facts: &Facts<'_>,
    sent: &Value,
) -> Vec<(InputPath, Value)> {
    let has_blank_next = facts.has_blank_next();
    let mut pairs = Vec::new();
    for fact in &facts.all {
        if fact.is_blank()
            || fact.value.is_boolean()
            || (fact.source == Source::Aside && has_blank_next)
        {
            continue;
        }
        for input in inputs {
            if let Some(fit) = fit(input, fact, facts, get(sent, &input.place)) {
                // Beside an empty `next_cursor`, a `cursor` is this page's own.
                if fact.is_of_next()
                    || !facts
                        .all
                        .iter()
                        .any(|other| other.names_next() && other.is_blank())
                {
                    pairs.push(Pair { fit, input, fact });
                }
            }
        }
    }
    // Of two inputs with one name, the one in the body is what the server reads.
    pairs.sort_by_key(|Pair { fit, input, fact }| {
        (
            fact.source == Source::Aside,
            *fit,
            input.role != Role::Cursor,
            input.name != "until",
            Reverse(input.place.len()),
        )
    });

    let mut chosen: Vec<Pair> = Vec::new();
    for pair in pairs {
        // Some lists go on from two markers at once.
        let is_further_marker = pair.fit == Fit::NextOfName
            && pair.fact.source != Source::Aside
            && chosen.iter().all(|other| {
                other.fact.name != pair.fact.name
                    && other.input.name != pair.input.name
                    && other.input.role == pair.input.role
            });
        if chosen.is_empty() || is_further_marker {
            chosen.push(pair);
        }
    }
    chosen
        .into_iter()
        .map(|pair| {
            (
                pair.input.place.clone(),
                pair.fact.value.clone().into_owned(),
            )
        })
        .collect()
}

fn stem(name: &str) -> String {
    name.replace("next", "")
        .replace("exclusivestart", "")
        .replace("lastevaluated", "")
}

fn takes_cursors(input: &PageInput) -> bool {
    input.role == Role::Cursor || input.name.ends_with("after")
}

/// `sent` is what the input held for this page.
fn fit(input: &PageInput, fact: &Fact<'_>, facts: &Facts<'_>, sent: &Value) -> Option<Fit> {
    let own = stem(&input.name);
    let theirs = stem(&fact.name);
    let is_link = fact.value.as_str().is_some_and(is_url);
    if fact.holder.contains("prev") || (own != theirs && (fact.looks_back() || is_link)) {
        return None;
    }
    let is_of_next = fact.is_of_next() || fact.name.starts_with("lastevaluated");
    if is_of_next && own == theirs {
        return Some(Fit::NextOfName);
    }
    let is_number = number(&fact.value).is_some();
    let overlaps =
        own.len().min(theirs.len()) > 2 && (own.ends_with(&theirs) || theirs.ends_with(&own));
    let is_its_start = own.strip_prefix("start") == Some(&theirs);
    if is_of_next
        && (overlaps || is_its_start)
        && (is_number || !input.role.counts() || !theirs.is_empty())
    {
        return Some(Fit::NextOfPart);
    }
    if fact.name == input.name {
        return leads_on_under_own_name(input, fact, facts, sent).then_some(Fit::SameName);
    }
    if is_of_next && takes_any_next(input, &theirs, is_number, sent) {
        return Some(Fit::AnyNext);
    }
    let is_a_cursor =
        (is_cursor(&fact.name) && !fact.name.starts_with("start")) || fact.name == "after";
    (takes_cursors(input) && is_a_cursor).then_some(Fit::AnyCursor)
}

/// Whether a member with the input's own name is the next position, and not an echo of this one.
fn leads_on_under_own_name(
    input: &PageInput,
    fact: &Fact<'_>,
    facts: &Facts<'_>,
    sent: &Value,
) -> bool {
    if !input.role.counts() {
        // A scroll's token stays the same, as the server keeps the place.
        return input.role == Role::Cursor || (takes_cursors(input) && *fact.value != *sent);
    }
    match number(&fact.value) {
        // HubSpot's offset is that of the next page, beside a flag.
        Some(offset) => {
            input.role == Role::Offset
                && offset > number(sent).unwrap_or(1)
                && facts.more() == Some(true)
        }
        None => fact.value.is_string() && *fact.value != *sent,
    }
}

/// Whether the input takes a member whose name is `next` and then `theirs`.
fn takes_any_next(input: &PageInput, theirs: &str, is_number: bool, sent: &Value) -> bool {
    let names_a_position = theirs.is_empty() || is_among(theirs, ANY_POSITION) || is_cursor(theirs);
    match input.role {
        Role::Cursor => names_a_position || theirs.ends_with("id"),
        Role::Page => theirs.is_empty(),
        Role::Offset => theirs.is_empty() || (!is_number && names_a_position),
        // Vercel's next page is the time of the last item.
        _ if is_number => theirs.is_empty() && is_among(&input.name, "until from"),
        // A date there is the caller's filter, which no cursor may replace.
        _ if sent.as_str().is_some_and(is_date) => false,
        _ => {
            names_a_position
                && (takes_cursors(input) || is_among(&input.name, "from since token start"))
        }
    }
}

fn is_date(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [b'1' | b'2', _, _, _, b'-', _, _, b'-', ..]
    )
}
