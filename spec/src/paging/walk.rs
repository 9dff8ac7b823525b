//! Decides after each reply whether another page follows, and how to ask for it.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::facts::{Facts, number};
use super::lists::Report;
use super::{Position, cursors, links, lists};
use crate::inputs::{self, get};
use crate::json::to_bytes;
use crate::page_plan::words::{self, plain};
use crate::page_plan::{PageInput, Paging, Role};

const ELSEWHERE: &str = "the server's link to the next page is of another origin or operation";
const UNKNOWN_WAY: &str = "the server says so, but not in a way that toolwire can follow";
const REPEATED: &str = "the server says so, but repeats itself";
const SAME_IDS: &str = "the next page has the ids of earlier items with other contents, so it may or may not be a repeat";
const MAY_WRITE: &str =
    "the server's status says that this POST has made something, so it was not sent again";

/// A successful response.
pub struct Reply<'a> {
    /// Its status.
    pub status: u16,
    /// The URL that was asked.
    pub url: &'a Url,
    /// With names in lower case.
    pub headers: &'a [(&'a str, &'a str)],
    /// Its JSON.
    pub body: &'a Value,
}

/// What a reply adds to the walk.
#[derive(Debug, PartialEq)]
pub struct Page {
    /// The place of its items in the body.
    pub list: Vec<String>,
    /// How many of the first items have been read before.
    pub known: usize,
    /// What follows.
    pub next: Next,
}

/// What follows a page.
#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    /// Another page.
    At(Position),
    /// Nothing.
    End,
    /// More, which is out of reach for this reason.
    Stuck(&'static str),
}

/// How a position was arrived at.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    /// It is the caller's own.
    Start,
    /// The server gave it.
    #[default]
    Given,
    /// It is the next page number or offset.
    Counted,
    /// It is page 1, which is the first again if the server counts from 1.
    Probed,
    /// It is the last item's id.
    ById,
}

/// One walk through a list.
pub struct Walk {
    paging: Paging,
    /// The input of the page that is being read.
    input: Value,
    way: Way,
    list: Option<Vec<String>>,
    hasher: RandomState,
    /// Hashes of the items and positions so far.
    seen: HashSet<u64>,
    read: usize,
    fullest: usize,
    /// Whether a reply has said that more follows.
    was_promised: bool,
    /// Whether one page has had an id twice, so that ids do not tell the items apart.
    repeats_ids: bool,
    /// That of the first page, which has worked.
    report: Option<Report>,
}

impl Walk {
    /// `input` is the first page's. No input at or around a place in `fixed` is ever moved.
    pub fn new(mut paging: Paging, input: Value, fixed: &[&[String]]) -> Self {
        paging.inputs.retain(|mover| {
            !fixed
                .iter()
                .any(|place| place.starts_with(&mover.place) || mover.place.starts_with(place))
        });
        let (list, hasher, seen, read, fullest, was_promised, repeats_ids, report) =
            Default::default();
        Self {
            paging,
            input,
            way: Way::Start,
            list,
            hasher,
            seen,
            read,
            fullest,
            was_promised,
            repeats_ids,
            report,
        }
    }

    /// The input for the page that is to be read next. A position in the query is not part of it.
    pub fn input(&self) -> &Value {
        &self.input
    }

    /// How the position of that page was arrived at.
    pub fn way(&self) -> Way {
        self.way
    }

    /// Goes to a position that an earlier walk stopped at.
    pub fn go_to(&mut self, position: &Position, way: Way) {
        self.way = way;
        self.move_to(position);
    }

    /// Whether the next page is only guessed at, so that a server may answer that there is none.
    pub fn is_guessing(&self) -> bool {
        !self.was_promised && matches!(self.way, Way::Counted | Way::Probed | Way::ById)
    }

    /// Reads a reply, unless it is no page of a list.
    pub fn read(&mut self, reply: &Reply<'_>) -> Option<Page> {
        let (body, is_first) = (reply.body, self.way == Way::Start);
        let list = self
            .list
            .clone()
            .or_else(|| lists::find(&self.paging, body));
        let items = list
            .as_ref()
            .and_then(|list| get(body, list).as_array())
            .map_or(&[][..], Vec::as_slice);
        let is_shaped = body.is_object()
            || body.is_null()
            || list.as_ref().is_some_and(Vec::is_empty) && body.is_array();
        let is_misplaced = list
            .as_ref()
            .is_some_and(|list| !matches!(get(body, list), Value::Array(_) | Value::Null));
        let is_left_out = list.as_ref().is_none_or(|list| get(body, list).is_null());
        let has_failed = (items.is_empty() && lists::reports_failure(body))
            || (is_left_out && self.reports_otherwise(body));
        if !is_shaped || is_misplaced || has_failed {
            return None;
        }
        self.report.get_or_insert_with(|| Report::of(body));
        let facts = Facts::of(reply, list.as_deref().unwrap_or_default());
        let hashes: Vec<[u64; 2]> = items.iter().map(|item| self.hashes(item)).collect();
        let distinct = |which: usize| {
            hashes
                .iter()
                .map(|both| both[which])
                .collect::<HashSet<_>>()
                .len()
        };
        self.repeats_ids |= distinct(1) < distinct(0);
        let by_id = self.way != Way::Given && !self.repeats_ids;
        let known = self.known(
            &hashes
                .iter()
                .map(|both| both[usize::from(by_id)])
                .collect::<Vec<_>>(),
        );
        let differs_in_all = hashes.iter().all(|[whole, _]| !self.seen.contains(whole));
        self.seen.extend(hashes.into_iter().flatten());
        (self.read, self.list) = (
            self.read + items.len() - known,
            list.clone().filter(|_| self.read + items.len() > 0),
        );

        let is_repeat = known > 0 && known == items.len() && self.way != Way::Probed;
        let next = match is_repeat {
            true if self.promises_more(&facts) || self.way == Way::Given => Next::Stuck(REPEATED),
            true if differs_in_all && self.way == Way::Counted => Next::Stuck(SAME_IDS),
            true => Next::End,
            false => match self.next(reply, &facts, items) {
                Next::At(_)
                    if self.paging.is_presumed_read && matches!(reply.status, 201 | 202) =>
                {
                    Next::Stuck(MAY_WRITE)
                }
                next => next,
            },
        };
        self.fullest = self.fullest.max(items.len());
        // A single thing may well have a list in it.
        let is_named = |list: &Vec<String>| {
            list.last()
                .is_none_or(|name| words::is_usual_list(&plain(name)))
        };
        let is_a_list = list
            .as_ref()
            .is_some_and(|list| self.paging.is_shown || is_named(list) || body.get("id").is_none());
        (is_a_list || !is_first || next != Next::End).then(|| Page {
            list: list.unwrap_or_default(),
            known,
            next,
        })
    }

    /// Whether a reply has another code than the first page had, or another message where items were promised.
    fn reports_otherwise(&self, body: &Value) -> bool {
        let (Some(first), Report { code, message }) = (&self.report, Report::of(body)) else {
            return false;
        };
        (!code.is_null() && code != first.code)
            || (self.was_promised && !message.is_null() && message != first.message)
    }

    /// A page is known whole or not at all, unless it starts from an id, which some servers include.
    fn known(&self, hashes: &[u64]) -> usize {
        let seen = hashes
            .iter()
            .filter(|hash| self.seen.contains(hash))
            .count();
        match self.way {
            Way::ById => hashes
                .iter()
                .take_while(|hash| self.seen.contains(hash))
                .count(),
            Way::Probed if 2 * seen >= hashes.len() => hashes.len(),
            _ if seen == hashes.len() => seen,
            _ => 0,
        }
    }

    /// Where toolwire chose the position, an item is told by its id, as a time or a signed link in it may differ.
    /// A feed of changes, which gives its own cursors, may well have one id twice.
    fn hashes(&self, item: &Value) -> [u64; 2] {
        let id = item.get("id").filter(|id| id.is_string() || id.is_number());
        [item, id.unwrap_or(item)].map(|value| self.hasher.hash_one(to_bytes(value)))
    }

    fn promises_more(&self, facts: &Facts<'_>) -> bool {
        let is_from_the_start = || self.way != Way::Given && self.paging.inputs.is_empty();
        let is_short =
            |total| total > self.read as i64 && (self.was_promised || is_from_the_start());
        facts
            .more()
            .unwrap_or_else(|| facts.number(words::is_total).is_some_and(is_short))
    }

    fn next(&mut self, reply: &Reply<'_>, facts: &Facts<'_>, items: &[Value]) -> Next {
        let headers = || {
            reply
                .headers
                .iter()
                .filter(|(name, _)| *name == "link")
                .map(|(_, value)| *value)
        };
        let linked = |relation| headers().find_map(|header| links::in_header(header, relation));
        if facts.more() == Some(false) && linked("next").is_none() {
            return Next::End;
        }
        let stated = self
            .paging
            .next
            .as_ref()
            .map(|place| get(reply.body, place));
        let stated = stated.filter(|value| !value.is_null() && **value != "");
        let url = linked("next").or(stated
            .and_then(Value::as_str)
            .filter(|text| links::is_url(text)));
        let url = url.or_else(|| links::in_body(facts));
        let by_cursor = || {
            let pairs = match (stated.filter(|_| url.is_none()), self.paging.inputs.first()) {
                (Some(value), Some(mover)) => vec![(mover.place.clone(), value.clone())],
                _ => cursors::pair(&self.paging.inputs, facts, &self.input),
            };
            (!pairs.is_empty()).then_some(Position::Inputs(pairs))
        };
        if let Some(position) = url
            .and_then(|url| links::position(url, reply.url))
            .or_else(by_cursor)
        {
            return self.take(position, Way::Given, facts);
        }
        if url.is_some() {
            return Next::Stuck(ELSEWHERE);
        }
        // Box has a place for a marker even in a list that is walked by its offset.
        let counts = self
            .paging
            .inputs
            .iter()
            .any(|mover| matches!(mover.role, Role::Page | Role::Offset));
        let is_short_of_total = counts
            && facts
                .number(words::is_total)
                .is_some_and(|total| total > self.read as i64);
        let has_ended = self.way == Way::Given
            || self.paging.next.is_some()
            || (facts.names_no_next() && !is_short_of_total)
            || ["first", "prev", "last"]
                .into_iter()
                .any(|relation| linked(relation).is_some());
        if items.is_empty() && facts.more().is_none() || has_ended && facts.more().is_none() {
            return Next::End;
        }
        let worked_out = if self.way == Way::Given {
            None
        } else {
            self.count(facts, items)
                .or_else(|| self.by_id(facts, items))
        };
        match worked_out {
            Some(Some((position, way))) => self.take(position, way, facts),
            None if self.promises_more(facts) => Next::Stuck(UNKNOWN_WAY),
            _ => Next::End,
        }
    }

    fn take(&mut self, position: Position, way: Way, facts: &Facts<'_>) -> Next {
        if !self.seen.insert(self.hasher.hash_one(to_bytes(&position))) {
            return if facts.more() == Some(true) {
                Next::Stuck(REPEATED)
            } else {
                Next::End
            };
        }
        self.way = way;
        self.was_promised |= facts.more() == Some(true);
        self.move_to(&position);
        Next::At(position)
    }

    /// The caller's own start gives way to the new position.
    fn move_to(&mut self, position: &Position) {
        let starts = self
            .paging
            .inputs
            .iter()
            .filter(|mover| matches!(mover.role, Role::Cursor | Role::Page | Role::Offset));
        starts.for_each(|mover| drop(inputs::take(&mut self.input, &mover.place)));
        if let Position::Inputs(values) = position {
            values
                .iter()
                .for_each(|(place, value)| _ = inputs::set(&mut self.input, place, value.clone()));
        }
    }

    /// Whether the page has fewer items than one that is full. The size that was asked for may be past the server's most.
    fn is_short(&self, facts: &Facts<'_>, items: &[Value]) -> bool {
        let is_asked = |size: &i64| holds_number(&self.input, *size);
        let stated = facts.number(|name| {
            words::is_size(name) && (name.contains("page") || name.ends_with("limit"))
        });
        items.len() < self.fullest
            || stated
                .filter(|size| !is_asked(size))
                .is_some_and(|size| (items.len() as i64) < size)
    }

    /// The next number, or `Some(None)` after the last page. `None` means that no input counts.
    fn count(&mut self, facts: &Facts<'_>, items: &[Value]) -> Option<Option<(Position, Way)>> {
        let sent = |mover: &PageInput| number(get(&self.input, &mover.place));
        let echoed = |mover: &PageInput| {
            facts.number(|name| {
                name == mover.name
                    || (mover.role == Role::Page
                        && (name == "number" || words::role(name) == Some(Role::Page)))
            })
        };
        let counting = self
            .paging
            .inputs
            .iter()
            .filter(|mover| matches!(mover.role, Role::Page | Role::Offset));
        let mover = counting.min_by_key(|mover| {
            (
                sent(mover).is_none(),
                echoed(mover).is_none(),
                mover.role == Role::Page,
            )
        })?;
        let (count, total) = (items.len() as i64, facts.number(words::is_total));
        let total = total.or(facts
            .number(|name| name == "count")
            .filter(|all| *all > count.max(self.fullest as i64)));
        let here = sent(mover).or(echoed(mover));
        let (next, way, more) = match (mover.role, here.or(mover.first.filter(|first| *first == 1)))
        {
            (Role::Offset, here) => {
                let (first, next) = (
                    mover.first.unwrap_or(0),
                    here.unwrap_or(0).saturating_add(count),
                );
                // A server that has counted from 1 shows it by being one ahead of what has been read.
                let passed = if self.read as i64 + 1 == next {
                    self.read as i64
                } else {
                    next.saturating_sub(first)
                };
                (next, Way::Counted, total.map(|total| passed < total))
            }
            (_, here) => {
                let pages = facts.number(words::is_page_count);
                let by_total = total
                    .filter(|total| self.read as i64 >= *total)
                    .map(|_| false);
                let is_from_zero = here == Some(0)
                    || here.is_some_and(|here| {
                        self.read > (here as usize).saturating_mul(self.fullest.max(1))
                            && self.fullest > 0
                    });
                let by_pages = pages.map(|pages| {
                    here.map_or(1, |here| here.saturating_add(is_from_zero.into())) < pages
                });
                let is_partway = total.is_some() && self.way == Way::Start && sent(mover).is_none();
                let way = if here.is_some_and(|here| here > 0) {
                    Way::Counted
                } else {
                    Way::Probed
                };
                (
                    here.unwrap_or(0).saturating_add(1),
                    way,
                    by_total.or(by_pages).or(is_partway.then_some(true)),
                )
            }
        };
        let more = facts.more().or(more);
        let position = Position::Inputs(vec![(mover.place.clone(), next.into())]);
        let goes_on = more.unwrap_or_else(|| !self.is_short(facts, items));
        self.was_promised = more == Some(true);
        Some(goes_on.then_some((position, way)))
    }

    fn by_id(&self, facts: &Facts<'_>, items: &[Value]) -> Option<Option<(Position, Way)>> {
        let id = |item: &'_ Value| {
            ["id", "uuid", "sid", "key"]
                .iter()
                .find_map(|key| item.get(key).filter(|id| !id.is_null()).cloned())
        };
        let stated = facts
            .0
            .iter()
            .find(|fact| fact.name == "lastid" && !fact.is_blank());
        let last = stated
            .map(|fact| fact.value.clone().into_owned())
            .or_else(|| id(items.last()?))?;
        let falls = number(&last)
            .zip(items.first().and_then(id).as_ref().and_then(number))
            .is_some_and(|(last, first)| last < first);
        let with = |role| self.paging.inputs.iter().find(|mover| mover.role == role);
        // OpenStack's marker is the last item's id, and no reply names it.
        let marker = || {
            with(Role::Cursor).filter(|mover| mover.name == "marker" && facts.more() == Some(true))
        };
        let before = with(Role::BeforeId)
            .filter(|_| falls && (facts.more().is_none() || with(Role::AfterId).is_none()));
        let mover = before.or(with(Role::AfterId)).or_else(marker)?;
        let goes_on = facts.more().unwrap_or_else(|| !self.is_short(facts, items));
        Some(goes_on.then(|| {
            (
                Position::Inputs(vec![(mover.place.clone(), last)]),
                Way::ById,
            )
        }))
    }
}

fn holds_number(value: &Value, wanted: i64) -> bool {
    match value {
        Value::Object(members) => members.values().any(|member| holds_number(member, wanted)),
        other => number(other) == Some(wanted),
    }
}
