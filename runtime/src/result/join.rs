//! Makes one body of the pages of a list, and loses none of what they hold.

use serde_json::Value;
use toolwire_spec::inputs;
use toolwire_spec::page_plan::words::{holds, is_about_pages, plain};

use toolwire_spec::paging::Page;

use super::pager::items_mut;

/// How many objects deep the members beside the list are joined.
const DEEPEST: usize = 4;

/// The pages that have been read, each with the place of its items if that is known.
#[derive(Default)]
pub(super) struct Bodies {
    pages: Vec<(Value, Option<Vec<String>>)>,
    /// The likely place of each page that has no sure one.
    likely: Vec<Option<Vec<String>>>,
    /// The number of items in the known places.
    pub items: usize,
}

pub(super) enum Joined {
    /// The last page, with the items of all at this place.
    List(Value, Vec<String>),
    /// No one list holds the items, so these are the pages as they came.
    Pages(Vec<Value>),
}

impl Bodies {
    pub fn push(&mut self, body: Value, page: Page) {
        let list = page.list;
        self.likely.push(page.likely_list);
        if let Some(items) = list
            .as_ref()
            .and_then(|list| inputs::get(&body, list).as_array())
        {
            self.items += items.len();
        }
        self.pages.push((body, list));
    }

    pub fn join(self) -> Joined {
        let Some(list) = self.common_list().or_else(|| self.proved_list()) else {
            return Joined::Pages(self.pages.into_iter().map(|(body, _)| body).collect());
        };
        let mut items = Vec::new();
        let mut whole = Value::Null;
        for (mut body, _) in self.pages {
            let before = items.len();
            if let Some(own) = items_mut(&mut body, &list) {
                items.append(own);
            }
            keep_the_rest(&mut whole, &mut body, items.len() - before, 0);
            whole = body;
        }
        if inputs::set(&mut whole, &list, Value::Null).is_err() {
            return Joined::List(items.into(), Vec::new());
        }
        inputs::set(&mut whole, &list, items.into()).ok();
        Joined::List(whole, list)
    }

    /// A likely place is the list if several pages have all their items there.
    fn proved_list(&self) -> Option<Vec<String>> {
        let [first, _, ..] = &self.likely[..] else {
            return None;
        };
        first
            .clone()
            .filter(|_| self.likely.iter().all(|place| place == first))
    }

    /// The place where each page that has items has them.
    fn common_list(&self) -> Option<Vec<String>> {
        let has_items = |body: &Value, list: &[String]| {
            inputs::get(body, list)
                .as_array()
                .is_some_and(|items| !items.is_empty())
        };
        let mut known = self
            .pages
            .iter()
            .filter_map(|(body, list)| Some((body, list.as_ref()?)));
        let first = known.clone().next();
        let (_, common) = known.find(|(body, list)| has_items(body, list)).or(first)?;
        let agrees = |(body, list): &(Value, Option<Vec<String>>)| match list {
            Some(list) => list == common || !has_items(body, list),
            None => !has_records(body),
        };
        self.pages.iter().all(agrees).then(|| common.clone())
    }
}

/// Whether the body has a list with anything in it, or an object that is not about its pages.
fn has_records(body: &Value) -> bool {
    body.as_object()
        .into_iter()
        .flatten()
        .any(|(name, member)| match member {
            Value::Array(items) => !items.is_empty(),
            Value::Object(members) => !members.is_empty() && !is_about_pages(&plain(name)),
            _ => false,
        })
}

/// Moves what an earlier page had beside its items into the later one: its other lists, and the entries of its maps.
/// What is about one page alone, such as its cursor, goes.
///
/// A list that each page repeats is kept once, unless it has a value for each of the later page's `items`.
fn keep_the_rest(earlier: &mut Value, later: &mut Value, items: usize, depth: usize) {
    match earlier {
        Value::Array(known) if !known.is_empty() && (later.is_array() || later.is_null()) => {
            if let Some(further) = later.as_array_mut()
                && (further.len() == items || !known.ends_with(further))
            {
                known.append(further);
            }
            *later = std::mem::take(known).into();
        }
        Value::Object(members) if depth < DEEPEST && (later.is_object() || later.is_null()) => {
            for (name, known) in members {
                let is_of_one_page = is_about_pages(&plain(name)) && !holds_records(known);
                let is_scalar = !known.is_array() && !known.is_object();
                let is_a_warning =
                    holds(&plain(name), "warn fail error skipped notice") && !is_blank(known);
                if is_scalar && is_a_warning && later.get(name).is_none_or(is_blank) {
                    later[name] = known.take();
                    continue;
                }
                if is_of_one_page || (is_scalar && depth == 0) {
                    continue;
                }
                let mut own = later.get_mut(name).map(Value::take).unwrap_or_default();
                keep_the_rest(known, &mut own, items, depth + 1);
                if !own.is_null() {
                    later[name] = own;
                }
            }
        }
        Value::Array(_) => {}
        _ if later.is_null() => *later = earlier.take(),
        _ => {}
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || *value == false || *value == 0 || *value == ""
}

fn holds_records(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| item.get("id").is_some()),
        Value::Object(members) => members.values().any(holds_records),
        _ => false,
    }
}
