//! Finds the list of items in a reply, where that can be told for sure.

use serde_json::Value;

use crate::inputs::get;
use crate::page_plan::Paging;
use crate::page_plan::words::{is_about_pages, is_side_list, is_usual_list, plain};

const DEEPEST: usize = 5;
const MOST_LISTS: usize = 200;

/// What a reply holds.
pub(super) struct Contents<'a> {
    /// The place of the items. There may be nothing there, as many servers leave an empty list out.
    pub list: Option<Vec<String>>,
    /// The items. Without a `list`, it is all that could be one.
    pub items: Vec<&'a Value>,
    /// How many items it has at least, whichever list or map they are in.
    pub fewest_items: usize,
    /// Whether a list that could hold the items is empty.
    pub has_empty_list: bool,
}

/// A list somewhere in a reply.
struct Candidate<'a> {
    place: Vec<String>,
    items: &'a [Value],
}

impl Candidate<'_> {
    fn is_usual(&self) -> bool {
        self.place
            .last()
            .is_some_and(|name| is_usual_list(&plain(name)))
            && self.is_shallow()
    }

    /// Deeper down, a list is as likely to belong to one entry of a map.
    fn is_shallow(&self) -> bool {
        let is_wrapper =
            |name: &String| crate::fields::is_wrapper(name) || is_usual_list(&plain(name));
        self.place.len() <= 2 || self.place[..self.place.len() - 1].iter().all(is_wrapper)
    }

    fn is_beside_the_items(&self) -> bool {
        self.place
            .iter()
            .map(|name| plain(name))
            .any(|name| is_side_list(&name) || name.starts_with("meta"))
    }

    /// Whether it holds records, and not links to other pages or the names of fields.
    fn holds_things(&self) -> bool {
        self.items
            .first()
            .is_some_and(|item| item.get("id").is_some() && item.get("rel").is_none())
    }
}

/// `known` is where earlier pages had their items, and `side_lists` are the other lists that they had.
pub(super) fn contents<'a>(
    paging: &Paging,
    known: Option<&[String]>,
    side_lists: &[Vec<String>],
    body: &'a Value,
) -> Contents<'a> {
    let mut candidates = candidates(body);
    let documented = paging.lists.first().filter(|_| paging.is_sure);
    let expected = known.or(documented.map(Vec::as_slice));
    let list = match expected {
        _ if body.is_array() => Some(Vec::new()),
        Some(place) if get(body, place).is_array() => Some(place.to_vec()),
        // The list is left out, unless the items have only moved.
        Some(place) => {
            candidates.retain(|other| {
                !side_lists.contains(&other.place) && !paging.lists.contains(&other.place)
            });
            let has_others = candidates.iter().any(|other| !other.items.is_empty());
            if !has_others && entries(body).is_empty() {
                Some(place.to_vec())
            } else if known.is_none() {
                choose(&candidates)
            } else {
                None
            }
        }
        None => choose(&candidates),
    };
    if let Some(place) = &list {
        let items = get(body, place).as_array().map_or(&[][..], Vec::as_slice);
        return Contents {
            items: items.iter().collect(),
            fewest_items: items.len(),
            has_empty_list: items.is_empty(),
            list,
        };
    }
    let mut items: Vec<&Value> = candidates
        .iter()
        .flat_map(|candidate| candidate.items)
        .collect();
    items.extend(entries(body));
    let has_empty_list = items.is_empty()
        || candidates
            .iter()
            .any(|candidate| candidate.items.is_empty());
    let lengths = candidates.iter().map(|candidate| candidate.items.len());
    let sizes = entries(body)
        .into_iter()
        .filter_map(Value::as_object)
        .map(serde_json::Map::len);
    let fewest_items = lengths.chain(sizes).min().unwrap_or(0);
    Contents {
        list,
        items,
        fewest_items,
        has_empty_list,
    }
}

/// See [`Page::likely_list`](super::Page::likely_list).
pub(super) fn likely(
    paging: &Paging,
    contents: &Contents<'_>,
    body: &Value,
) -> Option<Vec<String>> {
    let place = paging.lists.first()?;
    let items = get(body, place).as_array()?;
    let has_all = !items.is_empty() && items.len() == contents.items.len();
    (contents.list.is_none() && has_all).then(|| place.clone())
}

/// The places of all of a reply's lists.
pub(super) fn places(body: &Value) -> Vec<Vec<String>> {
    candidates(body)
        .into_iter()
        .map(|candidate| candidate.place)
        .collect()
}

fn choose(candidates: &[Candidate<'_>]) -> Option<Vec<String>> {
    let usual: Vec<&Candidate> = candidates
        .iter()
        .filter(|candidate| candidate.is_usual())
        .collect();
    let has_items_elsewhere = candidates
        .iter()
        .any(|other| other.holds_things() && !other.is_usual());
    match (candidates, &usual[..]) {
        ([only], _) if only.is_shallow() => Some(only.place.clone()),
        (_, [usual]) if usual.holds_things() || !has_items_elsewhere => Some(usual.place.clone()),
        _ => None,
    }
}

/// The lists that could hold the items. One with the name of a side list counts only if it alone has records.
fn candidates(body: &Value) -> Vec<Candidate<'_>> {
    let mut all = Vec::new();
    collect(body, &mut Vec::new(), &mut all);
    let has_own_list = all.iter().any(|list| !list.is_beside_the_items());
    let is_report = |list: &Candidate| {
        list.place
            .iter()
            .any(|name| plain(name).starts_with("error"))
    };
    all.retain(|list| {
        !list.is_beside_the_items() || (!has_own_list && list.holds_things() && !is_report(list))
    });
    all
}

fn collect<'a>(value: &'a Value, place: &mut Vec<String>, found: &mut Vec<Candidate<'a>>) {
    for (name, member) in value.as_object().into_iter().flatten() {
        if found.len() >= MOST_LISTS {
            return;
        }
        place.push(name.clone());
        match member {
            Value::Array(items) => found.push(Candidate {
                place: place.clone(),
                items,
            }),
            _ if place.len() < DEEPEST => collect(member, place, found),
            _ => {}
        }
        place.pop();
    }
}

/// The reply's objects that could be a map of items, or the entries of one.
fn entries(body: &Value) -> Vec<&Value> {
    let mut found = Vec::new();
    for (name, member) in body.as_object().into_iter().flatten() {
        let name = plain(name);
        let Value::Object(members) = member else {
            continue;
        };
        let is_report = name.contains("status") || name.contains("header");
        let has_data = members
            .values()
            .any(|inner| !inner.is_array() && !inner.is_null());
        if has_data && !is_report && !is_about_pages(&name) && !is_side_list(&name) {
            found.push(member);
        }
    }
    found
}
