//! Pairs what a reply gives for the next page with the input that takes it, by their names.

use serde_json::Value;

use super::facts::{Fact, Facts, number};
use crate::inputs::{InputPath, get};
use crate::page_plan::words::is_cursor;
use crate::page_plan::{PageInput, Role};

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

/// The inputs for the next page. `sent` is this page's input.
pub(super) fn pair(
    inputs: &[PageInput],
    facts: &Facts<'_>,
    sent: &Value,
) -> Vec<(InputPath, Value)> {
    let mut pairs = Vec::new();
    for mover in inputs {
        let given = facts
            .0
            .iter()
            .filter(|fact| !fact.is_blank() && !fact.value.is_boolean());
        let fitting = given
            .filter_map(|fact| Some((fit(mover, fact, facts, get(sent, &mover.place))?, fact)));
        pairs.extend(
            fitting
                .min_by_key(|(fit, _)| *fit)
                .map(|(fit, fact)| (fit, mover, fact)),
        );
    }
    // Of two inputs with one name, the one in the body is what the server reads.
    pairs.sort_by_key(|(fit, mover, _)| {
        (
            *fit,
            mover.role != Role::Cursor,
            mover.name != "until",
            usize::MAX - mover.place.len(),
        )
    });
    let mut chosen: Vec<(&PageInput, &Fact)> = Vec::new();
    for (fit, mover, fact) in pairs {
        // Some lists go on from two markers at once.
        let is_further = fit == Fit::NextOfName
            && chosen
                .iter()
                .all(|(other, used)| used.name != fact.name && other.role == mover.role);
        if chosen.is_empty() || is_further {
            chosen.push((mover, fact));
        }
    }
    chosen
        .into_iter()
        .map(|(mover, fact)| (mover.place.clone(), fact.value.clone().into_owned()))
        .collect()
}

fn fit(mover: &PageInput, fact: &Fact<'_>, facts: &Facts<'_>, sent: &Value) -> Option<Fit> {
    let stem = |name: &str| {
        name.replace("next", "")
            .replace("exclusivestart", "")
            .replace("lastevaluated", "")
    };
    let (own, theirs) = (stem(&mover.name), stem(&fact.name));
    let (is_of_next, is_number) = (
        fact.is_of_next() || fact.name.starts_with("lastevaluated"),
        number(&fact.value).is_some(),
    );
    let counts = matches!(mover.role, Role::Page | Role::Offset);
    let takes_cursors = mover.role == Role::Cursor || mover.name.ends_with("after");
    let looks_back = ["prev", "before", "first", "self", "current", "sync"];
    if looks_back.iter().any(|word| {
        [&fact.name, &fact.holder]
            .iter()
            .any(|name| name.contains(word))
    }) && own != theirs
        || fact.holder.contains("prev")
        || (fact.value.as_str().is_some_and(super::links::is_url) && own != theirs)
    {
        return None;
    }
    if is_of_next && own == theirs {
        return Some(Fit::NextOfName);
    }
    let overlaps =
        own.len().min(theirs.len()) > 2 && (own.ends_with(&theirs) || theirs.ends_with(&own));
    if is_of_next
        && (overlaps || own.strip_prefix("start") == Some(&theirs))
        && (is_number || !counts || !theirs.is_empty())
    {
        return Some(Fit::NextOfPart);
    }
    if fact.name == mover.name && *fact.value != *sent {
        // A number is mostly the position of this very page. HubSpot's is that of the next, beside a flag.
        let is_ahead =
            || number(&fact.value) > Some(number(sent).unwrap_or(1)) && facts.more() == Some(true);
        let is_next = match (counts, is_number) {
            (true, true) => mover.role == Role::Offset && is_ahead(),
            (true, false) => fact.value.is_string(),
            (false, _) => takes_cursors,
        };
        return is_next.then_some(Fit::SameName);
    }
    let is_bare = ["", "page", "token", "key", "id", "batch", "offset"].contains(&theirs.as_str());
    let takes_it = match mover.role {
        Role::Cursor => true,
        Role::Page => theirs.is_empty(),
        Role::Offset => theirs.is_empty() || (!is_number && (is_bare || is_cursor(&theirs))),
        // Vercel's next page is the time of the last item.
        _ if is_number => theirs.is_empty() && ["until", "from"].contains(&mover.name.as_str()),
        _ => takes_cursors || ["from", "since", "token", "start"].contains(&mover.name.as_str()),
    };
    if is_of_next && takes_it && (is_bare || is_cursor(&fact.name)) {
        return Some(Fit::AnyNext);
    }
    let is_a_cursor =
        (is_cursor(&fact.name) && !fact.name.starts_with("start")) || fact.name == "after";
    (takes_cursors && is_a_cursor && *fact.value != *sent).then_some(Fit::AnyCursor)
}
