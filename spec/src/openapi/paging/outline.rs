//! The little that paging needs to know of a reply's schema. It is read from the document itself, as replies are
//! lowered only for generated types.

use std::collections::VecDeque;
use std::rc::Rc;

use serde_json::Value;

use crate::budget::STEP;
use crate::json::Members;
use crate::openapi::replies::json_schema;
use crate::openapi::{Operation, Reader};
use crate::page_plan::Paging;
use crate::page_plan::words::{self, Flag, plain};
use crate::references::address;

const DEEPEST: usize = 3;
const MOST_SCHEMAS: usize = 400;
const MOST_LISTS: usize = 8;
const LONGEST_NAME: usize = 100;

#[derive(Default)]
pub(in crate::openapi) struct ReplyOutline {
    /// The place of each list, and whether its items are objects.
    lists: Vec<(Vec<String>, bool)>,
    /// Whether the schema says what the reply holds.
    pub is_known: bool,
    pub has_next: bool,
    pub has_total: bool,
    /// Whether the reply has an id or a name of its own, as a single thing does.
    pub has_identity: bool,
    /// The names that the reply has with `next` before them.
    pub next_names: Vec<String>,
}

impl<'a> Reader<'a> {
    pub(super) fn reply_outline(&mut self, operation: &Operation<'a>) -> Rc<ReplyOutline> {
        let offered = self
            .first_success(operation)
            .map(|response| self.offered(operation, response))
            .unwrap_or_default();
        let schema = json_schema(&offered);
        let Some(schema) = schema.and_then(|schema| self.scope.follow(schema?).ok()) else {
            return Rc::new(ReplyOutline {
                is_known: schema.is_none() && !offered.is_empty(),
                ..Default::default()
            });
        };
        if !self.replies.contains_key(&address(schema)) {
            let outline = Rc::new(self.outline(schema));
            self.replies.insert(address(schema), outline);
        }
        self.replies[&address(schema)].clone()
    }

    fn outline(&self, root: &'a Value) -> ReplyOutline {
        let mut outline = ReplyOutline::default();
        let mut pending = VecDeque::from([(Vec::new(), root)]);
        let mut room = MOST_SCHEMAS;
        while let Some((place, schema)) = pending.pop_front() {
            if !self.scope.budgets.work.spend(STEP) {
                break;
            }
            let Ok(schema) = self.scope.follow(schema) else {
                continue;
            };
            if schema.get("items").is_some() || schema["type"] == "array" {
                let kind = self
                    .scope
                    .follow(&schema["items"])
                    .ok()
                    .and_then(|items| items.text("type"));
                if outline.lists.iter().all(|(known, _)| *known != place) {
                    outline
                        .lists
                        .push((place, matches!(kind, None | Some("object"))));
                }
                outline.is_known = true;
                continue;
            }
            for part in ["allOf", "oneOf", "anyOf"]
                .iter()
                .flat_map(|key| schema.list(key))
                .take(room)
            {
                room -= 1;
                pending.push_front((place.clone(), part));
            }
            for (key, property) in schema["properties"]
                .as_object()
                .into_iter()
                .flatten()
                .take(room)
            {
                if key.len() > LONGEST_NAME {
                    continue;
                }
                room -= 1;
                outline.note_member(&place, &plain(key));
                if place.len() < DEEPEST {
                    pending.push_back(([&place[..], std::slice::from_ref(key)].concat(), property));
                }
            }
        }
        let is_beside = |place: &[String]| {
            place
                .iter()
                .map(|name| plain(name))
                .any(|name| words::is_side_list(&name) || name.starts_with("meta"))
        };
        // `ListFilters` has nothing else to list.
        let is_alone =
            matches!(&outline.lists[..], [(place, _)] if place.len() == 1 && outline.has_next);
        outline
            .lists
            .retain(|(place, _)| is_alone || !is_beside(place));
        outline
    }
}

fn leads_on(name: &str) -> bool {
    let rest = name
        .strip_prefix("odata")
        .unwrap_or(name)
        .strip_prefix("next");
    let is_link = |rest: &str| {
        ["", "link", "url", "uri", "href", "token"].contains(&rest) || rest.starts_with("page")
    };
    rest.is_some_and(is_link) || words::is_cursor(name) || words::flag(name, "") == Some(Flag::More)
}

impl ReplyOutline {
    fn note_member(&mut self, holder: &[String], name: &str) {
        self.is_known = true;
        self.has_identity |= holder.is_empty() && words::is_among(name, "id uuid name");
        if holder
            .last()
            .is_none_or(|holder| words::is_about_pages(&plain(holder)))
        {
            self.has_total |= words::is_total(name, "") || words::is_page_count(name);
            self.has_next |= leads_on(name);
            self.next_names
                .extend(name.strip_prefix("next").map(str::to_owned));
        }
    }

    /// Whether the reply is a list, or an object that is only there to hold one.
    pub fn is_a_list(&self) -> bool {
        self.lists.first().is_some_and(|(place, _)| {
            place.is_empty()
                || (place.len() == 1
                    && !self.has_identity
                    && self
                        .lists
                        .iter()
                        .filter(|(place, _)| place.len() == 1)
                        .count()
                        == 1)
        })
    }

    /// The lists, with the one first that has a usual name, or that the operation is named after.
    pub fn lists_for(&self, operation: &Operation<'_>) -> Paging {
        let last = operation
            .path
            .rsplit('/')
            .find(|segment| !segment.is_empty() && !segment.starts_with('{'));
        let about = plain(last.unwrap_or_default())
            + &plain(operation.raw.text("operationId").unwrap_or_default());
        let rank = |(place, has_objects): &(Vec<String>, bool)| {
            let name = place.last().map(|name| plain(name)).unwrap_or_default();
            // In the reply of `/history`, the list in `history` is meant.
            let is_in_subject = matches!(&place[..], [holder, _] if operation.path.ends_with(&format!("/{holder}")));
            let is_named = is_in_subject
                || words::is_usual_list(&name)
                || about.contains(name.trim_end_matches("list").trim_end_matches('s'));
            let is_wrapped = place.len() > 1
                && !is_in_subject
                && !place[..place.len() - 1]
                    .iter()
                    .all(|name| words::is_usual_list(&plain(name)) || name.starts_with('_'));
            (
                is_wrapped,
                !words::is_usual_list(&name) && !place.is_empty(),
                !is_named,
                !has_objects,
                place.len(),
            )
        };
        let mut lists: Vec<_> = self
            .lists
            .iter()
            .map(|list| (rank(list), &list.0))
            .collect();
        lists.sort();
        let is_sure = match &lists[..] {
            [] => false,
            [_] => true,
            [(first, _), (second, _), ..] => {
                first < second && !first.0 && (!first.2 || second.0 || second.3)
            }
        };
        let lists = lists
            .into_iter()
            .take(MOST_LISTS)
            .map(|(_, place)| place.clone())
            .collect();
        Paging {
            lists,
            is_sure,
            ..Paging::default()
        }
    }
}
