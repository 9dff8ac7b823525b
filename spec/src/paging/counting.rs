//! Works out the next page number or offset.

use serde_json::Value;

use super::facts::{Facts, number};
use super::walk::Tally;
use super::{Position, Way};
use crate::inputs::get;
use crate::page_plan::{PageInput, Role, words};

/// Where the page that has been read stands in its list.
pub(super) struct Count<'a> {
    pub input: &'a PageInput,
    /// Its number or offset, if that is known.
    here: Option<i64>,
    /// Whether the reply confirms the number that was sent.
    pub is_echoed: bool,
}

impl<'a> Count<'a> {
    /// `None` if no input counts. An offset can be used only if the items `can_be_counted`.
    pub fn of(
        inputs: &'a [PageInput],
        sent: &Value,
        facts: &Facts<'_>,
        can_be_counted: bool,
    ) -> Option<Self> {
        let mut counts = Vec::new();
        for input in inputs {
            if input.role == Role::Page || (input.role == Role::Offset && can_be_counted) {
                let sent = number(get(sent, &input.place));
                let echoed = facts.number(|name| is_echo(input, name));
                let count = Self {
                    input,
                    here: sent.or(echoed),
                    is_echoed: sent.is_some() && sent == echoed,
                };
                counts.push((
                    (sent.is_none(), echoed.is_none(), input.role == Role::Page),
                    count,
                ));
            }
        }
        counts
            .into_iter()
            .min_by_key(|(rank, _)| *rank)
            .map(|(_, count)| count)
    }

    /// How many items come before the first page of the walk, which this is.
    pub fn skipped(&self, size: usize) -> i64 {
        let Some(here) = self.here else {
            return 0;
        };
        match self.input.role {
            Role::Offset => here.saturating_sub(self.input.first.unwrap_or(0)).max(0),
            _ => here
                .saturating_sub(self.input.first.unwrap_or(1))
                .max(0)
                .saturating_mul(size as i64),
        }
    }

    /// Whether the reply's numbers say that further pages follow. `None` means that they prove nothing.
    pub fn has_more(&self, facts: &Facts<'_>, tally: &Tally) -> Option<bool> {
        let by_pages = self.has_more_pages(facts, tally);
        let by_total = match facts.total(tally.fullest) {
            // Pages that were cut before items were hidden cover more than they hold.
            Some(total) if total > tally.passed() => {
                Some(tally.length > 0 || self.covers(tally) < total)
            }
            // A total that one page makes up may be only that page's count.
            Some(total)
                if total == tally.passed() && (tally.read > tally.fullest || total == 0) =>
            {
                Some(false)
            }
            _ => None,
        };
        by_pages.max(by_total)
    }

    /// Whether the reply's count of pages is past this page.
    pub fn has_more_pages(&self, facts: &Facts<'_>, tally: &Tally) -> Option<bool> {
        let pages = facts.number(words::is_page_count)?;
        if self.input.role != Role::Page {
            return Some((tally.pages as i64) < pages && tally.skipped == 0).filter(|more| *more);
        }
        let ordinal = self.here.map_or(1, |here| {
            here.saturating_add(i64::from(tally.counts_from_zero))
        });
        Some(ordinal < pages)
    }

    /// How many items the pages up to this one have room for.
    fn covers(&self, tally: &Tally) -> i64 {
        match self.input.role {
            Role::Page if tally.fullest > 0 => tally
                .skipped
                .saturating_add((tally.pages * tally.fullest) as i64),
            _ => i64::MAX,
        }
    }

    /// Whether this page shows that the server's first page is page 0.
    pub fn is_page_zero(&self) -> bool {
        self.input.role == Role::Page && self.here == Some(0)
    }

    /// The position of the next page. An offset has none after an empty page.
    pub fn next(&self, length: usize) -> Option<(Position, Way)> {
        let (next, way) = match (self.input.role, self.here) {
            (Role::Offset, _) if length == 0 => return None,
            (Role::Offset, here) => {
                let here = here.or(self.input.first).unwrap_or(0);
                (here.saturating_add(length as i64), Way::Counted)
            }
            (_, Some(here)) if here > 0 => (here.saturating_add(1), Way::Counted),
            (_, None) if self.input.first == Some(1) => (2, Way::Counted),
            _ => (1, Way::Probed),
        };
        Some((
            Position::Inputs(vec![(self.input.place.clone(), next.into())]),
            way,
        ))
    }
}

fn is_echo(input: &PageInput, name: &str) -> bool {
    name == input.name
        || (input.role == Role::Page && (name == "number" || words::role(name) == Some(Role::Page)))
}
