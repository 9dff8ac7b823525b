//! Goes on from the id of an item, in the direction that the caller has chosen or the list's order shows.

use std::cmp::Ordering;

use serde_json::Value;

use super::Position;
use super::facts::{Facts, number};
use super::seen::id_of;
use crate::inputs::get;
use crate::page_plan::{PageInput, Paging, Role};

/// Which input takes the id, and from which end of a page.
#[derive(Clone)]
pub(super) struct Direction {
    input: PageInput,
    from_first: bool,
}

/// The ids at the two ends of a page.
pub(super) struct Ends {
    first: Value,
    last: Value,
}

impl Ends {
    pub fn of(paging: &Paging, facts: &Facts<'_>, items: &[&Value]) -> Option<Self> {
        let id = |name: &str, item: &Value| {
            if let Some(place) = &paging.item_id {
                return Some(get(item, place).clone()).filter(|id| !id.is_null());
            }
            match facts
                .all
                .iter()
                .find(|fact| fact.name == name && !fact.is_blank())
            {
                Some(fact) => Some(fact.value.clone().into_owned()),
                None => id_of(item).cloned(),
            }
        };
        Some(Self {
            first: id("firstid", items.first()?)?,
            last: id("lastid", items.last()?)?,
        })
    }
}

impl Direction {
    /// The directions to try after the first page, best first. `given` is the caller's input.
    pub fn all(inputs: &[PageInput], given: &Value, ends: &Ends, facts: &Facts<'_>) -> Vec<Self> {
        let mut usable: Vec<&PageInput> = inputs
            .iter()
            .filter(|input| input.role.takes_id())
            .collect();
        let chosen: Vec<&PageInput> = usable
            .iter()
            .copied()
            .filter(|input| !get(given, &input.place).is_null())
            .collect();
        if let [input] = chosen[..] {
            let from_first = starts_at_last(input, get(given, &input.place), ends);
            return vec![Self {
                input: input.clone(),
                from_first,
            }];
        }
        // A flag comes with inputs that follow the list's order. Without one, they mostly compare ids.
        let falls = order(&ends.first, &ends.last) == Ordering::Greater;
        let goes_backwards = falls && (facts.more().is_none() || number(&ends.last).is_some());
        let follows_order = usable
            .iter()
            .any(|input| input.name.ends_with("startingafter"));
        usable.sort_by_key(|input| {
            (input.role == Role::BeforeId) != (goes_backwards && !follows_order)
        });
        usable.dedup_by_key(|input| input.role);
        // OpenStack's marker is the last item's id, and no reply names it.
        if usable.is_empty() && facts.more() == Some(true) {
            usable.extend(inputs.iter().find(|input| input.name == "marker"));
        }
        usable
            .into_iter()
            .map(|input| Self {
                input: input.clone(),
                from_first: false,
            })
            .collect()
    }

    pub fn position(&self, ends: &Ends) -> Position {
        let id = if self.from_first {
            &ends.first
        } else {
            &ends.last
        };
        Position::Inputs(vec![(self.input.place.clone(), id.clone())])
    }

    pub fn place(&self) -> &[String] {
        &self.input.place
    }
}

/// Whether the page's last item is the one next to the caller's `start`, so that the list goes on from its first.
fn starts_at_last(input: &PageInput, start: &Value, ends: &Ends) -> bool {
    // These two follow the list's order, whatever the ids look like.
    if input.name.ends_with("endingbefore") || input.name.ends_with("startingafter") {
        return input.role == Role::BeforeId;
    }
    let within_page = order(&ends.first, &ends.last);
    let is_sortable = number(start).is_some() || input.role == Role::BeforeId;
    is_sortable && within_page != Ordering::Equal && order(&ends.last, start) == within_page
}

/// Compares ids as numbers, or else as texts in which a longer run of digits is the greater.
fn order(left: &Value, right: &Value) -> Ordering {
    if let (Some(left), Some(right)) = (number(left), number(right)) {
        return left.cmp(&right);
    }
    let left = left.as_str().unwrap_or_default();
    let right = right.as_str().unwrap_or_default();
    left.len().cmp(&right.len()).then(left.cmp(right))
}
