//! Decides after each reply whether another page follows, and how to ask for it.

use serde_json::Value;

use super::by_id::{Direction, Ends};
use super::counting::Count;
use super::doubts::{self, Doubts};
use super::facts::{Facts, number};
use super::failures::Report;
use super::links::{self, Links};
use super::lists::{self, Contents};
use super::seen::{Overlap, Seen};
use super::{Next, Page, Position, Response, Way, cursors};
use crate::inputs::{self, get};
use crate::page_plan::words::{self, plain};
use crate::page_plan::{Paging, Role};

const ELSEWHERE: &str = "the server's link to the next page is of another origin or operation";
const REPEATED: &str = "the server gave the same page again";
const SAME_IDS: &str =
    "a page has the ids of earlier items with other contents, so it may or may not be a repeat";
const MAY_WRITE: &str =
    "the server's status says that this POST has made something, so it was not sent again";
const FULL_PAGE: &str = "the last page may be full, and toolwire found no way to the next";
const BROKEN_PROMISE: &str = "the server said that more follows, and then gave none";

/// How much has been read.
#[derive(Default)]
pub(super) struct Tally {
    /// The pages that were no repeats.
    pub pages: usize,
    pub read: usize,
    /// The length of the newest page.
    pub length: usize,
    /// The length of the longest page.
    pub fullest: usize,
    /// How many items come before the caller's start.
    pub skipped: i64,
    /// Whether `skipped` is known, so that a total can be checked.
    pub knows_start: bool,
    pub counts_from_zero: bool,
}

impl Tally {
    /// How many of the list's items lie behind.
    pub fn passed(&self) -> i64 {
        self.skipped.saturating_add(self.read as i64)
    }
}

/// One reply, taken apart.
struct Reading<'a> {
    response: &'a Response<'a>,
    contents: &'a Contents<'a>,
    facts: Facts<'a>,
    links: Links,
    overlap: Overlap,
}

/// One walk through a list.
pub struct Walk {
    paging: Paging,
    /// The caller's own input.
    given: Value,
    /// The input of the page that is being read.
    input: Value,
    way: Way,
    /// Whether that page's position has been asked for before.
    is_same_position: bool,
    /// Whether the reply before it has said that more follows.
    was_promised: bool,
    /// Where the first page with items had them, and its other lists.
    list: Option<Vec<String>>,
    side_lists: Vec<Vec<String>>,
    /// That of the first page, which has worked.
    report: Option<Report>,
    /// For a walk by ids, its direction, and those that are still to be tried from the first page.
    direction: Option<Direction>,
    untried: Vec<(Direction, Position)>,
    seen: Seen,
    tally: Tally,
    doubts: Doubts,
}

impl Walk {
    /// `input` is the first page's. No input at or around a place in `fixed` is ever moved.
    pub fn new(mut paging: Paging, input: Value, fixed: &[&[String]]) -> Self {
        paging.inputs.retain(|page_input| {
            let own = &page_input.place;
            !fixed
                .iter()
                .any(|place| place.starts_with(own) || own.starts_with(place))
        });
        // Text in an input that only looks like a counter is the caller's filter.
        paging.inputs.retain(|page_input| {
            let value = get(&input, &page_input.place);
            !words::is_ambiguous(&page_input.name)
                || !page_input.role.counts()
                || value.is_null()
                || number(value).is_some()
        });
        let starts_midway = paging.inputs.iter().any(|page_input| {
            let value = get(&input, &page_input.place);
            let is_a_count = page_input.role.counts() && number(value).is_some();
            page_input.role != Role::Bound
                && !is_a_count
                && !value.is_null()
                && *value != ""
                && *value != "*"
        });
        Self {
            paging,
            given: input.clone(),
            input,
            way: Way::Start,
            is_same_position: false,
            was_promised: false,
            list: None,
            side_lists: Vec::new(),
            report: None,
            direction: None,
            untried: Vec::new(),
            seen: Seen::default(),
            tally: Tally {
                knows_start: !starts_midway,
                ..Tally::default()
            },
            doubts: Doubts::default(),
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
        self.tally.knows_start = way == Way::Counted;
        self.move_to(position, way);
        self.given = self.input.clone();
    }

    /// What follows if the server refuses the next page with this status. `None` means that the page has failed.
    pub fn after_refusal(&self, status: u16) -> Option<Next> {
        let is_a_guess =
            !self.was_promised && matches!(self.way, Way::Counted | Way::Probed | Way::ById);
        // A server may find fault with a page past the end. It would find the same fault with a wrong guess.
        let was_at_the_end =
            self.tally.length < self.tally.fullest || self.doubts.total_agrees(&self.tally);
        let has_no_such_page =
            matches!(status, 404 | 416) || (matches!(status, 400 | 422) && was_at_the_end);
        (is_a_guess && has_no_such_page).then(|| self.end())
    }

    /// Reads a reply, unless it is no page of a list.
    pub fn read(&mut self, response: &Response<'_>) -> Option<Page> {
        let body = response.body;
        let contents = lists::contents(&self.paging, self.list.as_deref(), &self.side_lists, body);
        let is_pending = response.status == 202 && contents.items.is_empty();
        if is_pending || self.has_failed(body, &contents) {
            return None;
        }
        let is_first = self.way == Way::Start;
        let reading = Reading {
            response,
            contents: &contents,
            facts: Facts::of(response, contents.list.as_deref()),
            links: Links::of(response),
            overlap: self.seen.add_page(&contents.items, self.way),
        };
        let is_repeat = self.is_repeat(&reading);
        self.take_note(&reading, is_repeat);

        let mut next = if is_repeat && self.way != Way::Probed {
            self.after_repeat(&reading)
        } else {
            self.next(&reading)
        };
        if matches!(next, Next::At(_))
            && self.paging.is_presumed_read
            && matches!(response.status, 201 | 202)
        {
            next = Next::Stuck(MAY_WRITE.to_owned());
        }
        if is_first && next == Next::End && !self.is_a_list(body, &contents) {
            return None;
        }
        let repeated = if contents.list.is_some() {
            reading.overlap.repeated
        } else {
            Vec::new()
        };
        Some(Page {
            list: contents.list.clone(),
            likely_list: lists::likely(&self.paging, &contents, body),
            repeated,
            is_repeat,
            next,
        })
    }

    /// A single thing may well have a list in it.
    fn is_a_list(&self, body: &Value, contents: &Contents<'_>) -> bool {
        let Some(list) = &contents.list else {
            return false;
        };
        let is_usual = list
            .last()
            .is_none_or(|name| words::is_usual_list(&plain(name)));
        self.paging.is_shown || is_usual || body.get("id").is_none()
    }

    /// Whether the reply is no page, though its status says that all is well.
    fn has_failed(&mut self, body: &Value, contents: &Contents<'_>) -> bool {
        let has_other_form = match &self.list {
            Some(list) => {
                !matches!(get(body, list), Value::Array(_) | Value::Null)
                    || (body.is_array() && !list.is_empty())
            }
            None => false,
        };
        if has_other_form || !(body.is_object() || body.is_array() || body.is_null()) {
            return true;
        }
        let report = Report::of(body);
        let lacks_list = contents
            .list
            .as_ref()
            .is_none_or(|list| get(body, list).is_null());
        let differs = self
            .report
            .as_ref()
            .is_some_and(|first| report.differs_from(first, lacks_list));
        if contents.items.is_empty() && (report.has_error || differs) {
            return true;
        }
        if report.has_error {
            self.doubts
                .raise("a page reports an error beside its items");
        }
        self.report.get_or_insert(report);
        false
    }

    fn is_repeat(&self, reading: &Reading<'_>) -> bool {
        let Reading {
            contents,
            overlap,
            facts,
            ..
        } = reading;
        if contents.items.is_empty() {
            return false;
        }
        if overlap.has_ids && contents.list.is_some() {
            return overlap.repeated.len() == contents.items.len();
        }
        // Equal values are a repeat only where nothing shows that the server has moved on.
        let has_moved = match self.way {
            Way::Given => !self.is_same_position,
            Way::Counted => Count::of(&self.paging.inputs, &self.input, facts, true)
                .is_some_and(|count| count.is_echoed),
            _ => false,
        };
        overlap.is_same_page && !has_moved
    }

    fn take_note(&mut self, reading: &Reading<'_>, is_repeat: bool) {
        let Reading {
            contents,
            overlap,
            facts,
            response,
            ..
        } = reading;
        let is_first = self.tally.pages == 0;
        if !is_repeat {
            self.tally.pages += 1;
            self.tally.length = contents.items.len();
            self.tally.fullest = self.tally.fullest.max(contents.items.len());
            let repeated = if contents.list.is_some() {
                overlap.repeated.len()
            } else {
                0
            };
            self.tally.read += contents.fewest_items - repeated;
        }
        if self.way == Way::Probed {
            self.tally.counts_from_zero =
                !is_repeat && 2 * overlap.repeated.len() < contents.items.len().max(1);
            let are_all_equal = contents.items.len() > 1
                && contents.items.iter().all(|item| *item == contents.items[0]);
            if is_repeat && are_all_equal {
                self.doubts
                    .raise("two pages of equal values may or may not be one page");
            }
        }
        if is_first && let Some(count) = Count::of(&self.paging.inputs, &self.input, facts, true) {
            self.tally.skipped =
                count.skipped(self.known_size(facts).unwrap_or(0).max(self.tally.length));
            self.tally.counts_from_zero = count.is_page_zero() || count.input.first == Some(0);
        }
        if self.list.is_none() && contents.list.is_some() && !contents.items.is_empty() {
            self.list = contents.list.clone();
            self.side_lists = lists::places(response.body);
        }
        if overlap.has_only_known_ids && self.way == Way::Counted {
            self.doubts.raise(SAME_IDS);
        }
        if response.status == 206 && facts.total(self.tally.fullest).is_none() {
            self.doubts
                .raise("the server's status says that it has sent only a part");
        }
        self.doubts.note(facts, &self.tally);
    }

    /// What follows a page that has been read before.
    fn after_repeat(&mut self, reading: &Reading<'_>) -> Next {
        if let Some(next) = self.try_other_direction() {
            return next;
        }
        let facts = &reading.facts;
        // Some servers give their last page for any position past it, and some include the item that they start from.
        // The size that was asked for proves nothing here: a server that ignores the position may ignore that too.
        let is_last_again = reading.overlap.is_same_page && self.is_short_of_fullest(facts);
        let is_own_start =
            self.way == Way::ById && reading.contents.items.len() == 1 && self.tally.fullest > 1;
        let has_ended = is_last_again || is_own_start || self.doubts.total_agrees(&self.tally);
        if has_ended && !self.was_promised && facts.hint_of_more().is_none() {
            return self.end();
        }
        Next::Stuck(REPEATED.to_owned())
    }

    fn next(&mut self, reading: &Reading<'_>) -> Next {
        let Reading {
            facts,
            links,
            overlap,
            response,
            ..
        } = reading;
        let stated = self
            .paging
            .next
            .as_ref()
            .map(|place| get(response.body, place));
        if stated.is_some_and(|value| value.is_null() || *value == "" || *value == false) {
            return self.end_at(reading, true);
        }
        if facts.more() == Some(false) && links.target("next").is_none() {
            return self.end_at(reading, true);
        }
        if overlap.has_only_known_ids && self.way == Way::Counted {
            return self.end();
        }
        let url = match stated {
            Some(value) => value.as_str().filter(|text| links::is_url(text)),
            None if self.paging.is_stated => None,
            None => links.target("next").or_else(|| facts.next_url()),
        };
        let linked = url.and_then(|url| links::position(url, response.url));
        if let Some(position) =
            linked.or_else(|| self.cursor(facts, stated.filter(|_| url.is_none())))
        {
            return self.follow(position, reading);
        }
        if url.is_some() {
            return Next::Stuck(ELSEWHERE.to_owned());
        }
        // Box has a place for a marker even in a list that is walked by its offset.
        let says_it_ends = facts.has_blank_next() || links.are_about_pages();
        let is_short_of_total = facts.total(self.tally.fullest) > Some(self.tally.passed());
        if self.way == Way::Given || (says_it_ends && !is_short_of_total && facts.more().is_none())
        {
            return self.end_at(reading, true);
        }
        match self.by_counting(reading).or_else(|| self.by_id(reading)) {
            Some(next) => next,
            None => self.end_at(reading, says_it_ends || self.paging.declares_next),
        }
    }

    fn cursor(&self, facts: &Facts<'_>, stated: Option<&Value>) -> Option<Position> {
        let inputs = &self.paging.inputs;
        let pairs = match (
            stated,
            inputs.iter().min_by_key(|input| input.role != Role::Cursor),
        ) {
            (Some(value), Some(input)) => vec![(input.place.clone(), value.clone())],
            (None, Some(input)) if self.paging.is_stated && input.role != Role::Cursor => {
                Vec::new()
            }
            _ => cursors::pair(inputs, facts, &self.input),
        };
        (!pairs.is_empty()).then_some(Position::Inputs(pairs))
    }

    /// Goes to a position that the server has given. One that stays the same leads on for as long as items come.
    fn follow(&mut self, position: Position, reading: &Reading<'_>) -> Next {
        let is_new = self.seen.add_position(&position) && !self.is_at(&position);
        if !is_new && self.is_empty(reading) {
            return match reading.facts.hint_of_more() {
                Some(_) => Next::Stuck(REPEATED.to_owned()),
                None => self.end(),
            };
        }
        self.is_same_position = !is_new;
        self.go_on(position, Way::Given, reading.facts.more() == Some(true))
    }

    fn is_at(&self, position: &Position) -> bool {
        match position {
            Position::Inputs(values) => values
                .iter()
                .all(|(place, value)| get(&self.input, place) == value),
            Position::Query(_) => false,
        }
    }

    /// `None` if no input counts.
    fn by_counting(&mut self, reading: &Reading<'_>) -> Option<Next> {
        let Reading {
            facts, contents, ..
        } = reading;
        let can_be_counted = contents.list.is_some() || contents.items.is_empty();
        let count = Count::of(&self.paging.inputs, &self.input, facts, can_be_counted)?;
        let has_more = facts.more().max(count.has_more(facts, &self.tally));
        // An offset can check a short page for the price of one request. A page's size may be past the server's most.
        let is_last = match count.input.role {
            Role::Page if contents.list.is_some() => {
                self.is_empty(reading) || self.is_short_of_fullest(facts)
            }
            _ => self.is_empty(reading) || self.is_short_of_stated(facts),
        };
        let goes_on = has_more.unwrap_or(!is_last);
        Some(match count.next(contents.items.len()) {
            Some((position, way)) if goes_on => self.go_on(position, way, has_more == Some(true)),
            _ if count.has_more_pages(facts, &self.tally) == Some(true) => {
                Next::Stuck(BROKEN_PROMISE.to_owned())
            }
            _ => self.end_at(reading, true),
        })
    }

    /// `None` if no input takes an id, or the items have none.
    fn by_id(&mut self, reading: &Reading<'_>) -> Option<Next> {
        let Reading {
            facts, contents, ..
        } = reading;
        if self.way == Way::ById && contents.items.is_empty() {
            return Some(self.after_nothing_from_id(reading));
        }
        contents.list.as_ref()?;
        let ends = Ends::of(&self.paging, facts, &contents.items)?;
        let direction = match self.direction.take() {
            Some(direction) => {
                self.untried.clear();
                direction
            }
            None => {
                let mut all =
                    Direction::all(&self.paging.inputs, &self.given, &ends, facts).into_iter();
                let best = all.next()?;
                self.untried = all
                    .map(|other| (other.clone(), other.position(&ends)))
                    .collect();
                best
            }
        };
        let position = direction.position(&ends);
        self.direction = Some(direction);
        let is_promised = facts.more() == Some(true);
        if !is_promised && self.is_short_of_stated(facts) {
            return Some(self.end_at(reading, true));
        }
        Some(self.go_on(position, Way::ById, is_promised))
    }

    /// Right after the first page, an empty one may only mean that the input leads the other way.
    fn after_nothing_from_id(&mut self, reading: &Reading<'_>) -> Next {
        if self.was_promised && self.tally.read <= self.tally.fullest {
            return self
                .try_other_direction()
                .unwrap_or(Next::Stuck(BROKEN_PROMISE.to_owned()));
        }
        self.end_at(reading, true)
    }

    fn try_other_direction(&mut self) -> Option<Next> {
        let (direction, position) = self.untried.pop()?;
        if let Some(wrong) = self.direction.replace(direction) {
            inputs::take(&mut self.input, wrong.place());
            let own = get(&self.given, wrong.place());
            if !own.is_null() {
                inputs::set(&mut self.input, wrong.place(), own.clone()).ok();
            }
        }
        Some(self.go_on(position, Way::ById, self.was_promised))
    }

    fn go_on(&mut self, position: Position, way: Way, is_promised: bool) -> Next {
        self.was_promised = is_promised;
        self.move_to(&position, way);
        Next::At(position)
    }

    fn move_to(&mut self, position: &Position, way: Way) {
        self.way = way;
        // The caller's own start gives way to a position that the server has given.
        for input in self.paging.inputs.iter().filter(|_| way == Way::Given) {
            let is_a_count =
                input.role.counts() && number(get(&self.input, &input.place)).is_some();
            if is_a_count || (input.role == Role::Cursor && words::is_cursor(&input.name)) {
                inputs::take(&mut self.input, &input.place);
            }
        }
        if let Position::Inputs(values) = position {
            for (place, value) in values {
                inputs::set(&mut self.input, place, value.clone()).ok();
            }
        }
    }

    /// The end at this page, unless something speaks against it. `has_evidence` says that something speaks for it.
    fn end_at(&self, reading: &Reading<'_>, has_evidence: bool) -> Next {
        let Reading {
            facts,
            links,
            response,
            ..
        } = reading;
        if let Some(reason) = self.doubts.reason(&self.tally) {
            return Next::Stuck(reason);
        }
        let is_flagged_last = facts.more() == Some(false);
        if self.was_promised
            && !is_flagged_last
            && self.tally.length == 0
            && !self.doubts.total_agrees(&self.tally)
        {
            return Next::Stuck(BROKEN_PROMISE.to_owned());
        }
        if !is_flagged_last && let Some(name) = facts.hint_of_more() {
            return Next::Stuck(format!(
                "the server's `{name}` says so, and toolwire found no way to the next page"
            ));
        }
        let is_guessed = self.paging.next.is_none();
        if !is_flagged_last
            && is_guessed
            && !self.is_empty(reading)
            && let Some(name) = doubts::unused_cursor(facts, &self.input)
        {
            return Next::Stuck(format!(
                "the reply's `{name}` leads on, and no input takes it"
            ));
        }
        if links.end_after(response.url) {
            return Next::Stuck("the server links to a later page as the last".to_owned());
        }
        if links.mention_next() && !self.is_empty(reading) {
            return Next::Stuck(
                "the reply links to a next page that toolwire cannot follow".to_owned(),
            );
        }
        let counts_more_pages = facts.number(words::is_page_count) > Some(self.tally.pages as i64);
        if counts_more_pages && self.tally.knows_start && self.tally.skipped == 0 {
            return Next::Stuck("the server counts more pages".to_owned());
        }
        let is_proved = has_evidence || self.doubts.total_agrees(&self.tally);
        if !is_proved && self.may_be_full(facts) && !response.body.is_null() {
            return Next::Stuck(FULL_PAGE.to_owned());
        }
        Next::End
    }

    fn end(&self) -> Next {
        self.doubts
            .reason(&self.tally)
            .map_or(Next::End, Next::Stuck)
    }

    /// Whether a list that takes a size or a position, and has shown no way on, may have been cut at this page.
    fn may_be_full(&self, facts: &Facts<'_>) -> bool {
        let length = self.tally.length;
        let takes_position = self
            .paging
            .inputs
            .iter()
            .any(|input| input.role != Role::Bound);
        if length == 0 || (!takes_position && self.paging.size.is_none()) {
            return false;
        }
        // Without one list, there is no length to go by.
        if self.list.is_none() {
            return true;
        }
        if takes_position && doubts::has_stray_text(facts, &self.input) {
            return true;
        }
        // Servers cut pages at round numbers, also below the size that was asked for.
        let is_round = length.is_multiple_of(10) || length.is_multiple_of(25);
        match self.known_size(facts) {
            Some(size) => length == size || (length < size && is_round),
            None => is_round,
        }
    }

    fn is_empty(&self, reading: &Reading<'_>) -> bool {
        reading.contents.has_empty_list && reading.overlap.has_nothing_new
    }

    /// The size of a page as the reply states it, unless that only echoes the request.
    fn stated_size(&self, facts: &Facts<'_>) -> Option<usize> {
        let is_named =
            |name: &str| words::is_size(name) && (name.contains("page") || name.ends_with("limit"));
        let size = facts.number(is_named)?;
        if doubts::holds(&self.input, &size.into()) {
            return None;
        }
        size.try_into().ok()
    }

    fn known_size(&self, facts: &Facts<'_>) -> Option<usize> {
        let asked = self
            .paging
            .size
            .as_ref()
            .and_then(|size| number(get(&self.input, &size.place)).or(size.default));
        self.stated_size(facts)
            .or(asked.and_then(|size| size.try_into().ok()))
    }

    fn is_short_of_stated(&self, facts: &Facts<'_>) -> bool {
        self.stated_size(facts)
            .is_some_and(|size| self.tally.length < size)
    }

    fn is_short_of_fullest(&self, facts: &Facts<'_>) -> bool {
        self.tally.length < self.tally.fullest || self.is_short_of_stated(facts)
    }
}
