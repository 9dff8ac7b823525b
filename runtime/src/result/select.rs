//! Keeps only the named fields of a result, in the shape that it has.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use toolwire_spec::json::excerpt;
use toolwire_spec::labels::{steps, within_item, within_member};

use crate::base::{Envelope, Shown};

const MOST_LISTED: usize = 100;
/// How many objects deep a body's lists are looked for.
const DEEPEST_LIST: usize = 3;
const MOST_LISTS: usize = 8;

type Steps = Vec<String>;

/// The fields to keep.
#[derive(Default)]
pub(super) struct Selection {
    /// Each is `user.login`, `labels[].name` or a JSON pointer, with `*` for any member. Lists need no step. In a
    /// response a path may start in the body or above it.
    pub paths: Vec<String>,
    /// If the body is the items of a whole list, where those stood in each page.
    pub list: Steps,
    /// Whether the paths were written for a single page, as the app's own are.
    pub is_for_a_page: bool,
}

pub(super) struct Selected {
    /// `None` if no path has matched.
    pub value: Option<Shown>,
    /// For each path that has matched nothing, the fields that there are where it ends.
    pub unmatched: Option<Value>,
}

/// One thing that a path can mean.
enum Reading {
    InBody(Steps),
    InRest(Steps),
    /// The status or a header, which are always kept.
    BesideBody(Steps),
}

impl Selection {
    pub fn apply(&self, shown: &Shown) -> Selected {
        let (body, envelope) = match shown {
            Shown::Plain(value) => (value, None),
            Shown::Response(envelope) => (&envelope.body, Some(envelope)),
        };
        let rest = envelope.and_then(|envelope| envelope.rest.as_ref());
        let mut in_body = Vec::new();
        let mut in_rest = Vec::new();
        let mut has_matched = false;
        let mut unmatched = Map::new();
        for path in &self.paths {
            let mut trail = Trail::default();
            let readings = self.readings(path, envelope.is_some());
            let found = readings.into_iter().find(|reading| match reading {
                Reading::InBody(steps) => trail.follow(body, steps, 0),
                Reading::InRest(steps) => {
                    rest.is_some_and(|rest| Trail::default().follow(rest, steps, 0))
                }
                Reading::BesideBody(steps) => envelope.is_some_and(|envelope| {
                    Trail::default().follow_members(&envelope.others, steps, 0)
                }),
            });
            match found {
                Some(Reading::InBody(steps)) => in_body.push(steps),
                Some(Reading::InRest(steps)) => in_rest.push(steps),
                Some(Reading::BesideBody(_)) => {}
                None => {
                    let in_lists = paths_into_lists(body, &steps(path));
                    if in_lists.is_empty() {
                        unmatched.insert(path.clone(), json!({ "fields": trail.fields }));
                        continue;
                    }
                    in_body.extend(in_lists);
                }
            }
            has_matched = true;
        }

        let mut selected = Selected {
            value: None,
            unmatched: None,
        };
        if !unmatched.is_empty() {
            selected.unmatched = Some(unmatched.into());
        }
        if has_matched {
            let picked = pick_all(body, &in_body);
            selected.value = match (envelope, picked) {
                (None, picked) => picked.map(Shown::Plain),
                (Some(envelope), Some(body)) => Some(Shown::Response(Envelope {
                    body,
                    rest: rest.and_then(|rest| pick_all(rest, &in_rest)),
                    others: envelope.others.clone(),
                })),
                (Some(envelope), None) => {
                    let mut others = envelope.others.clone();
                    if let Some(rest) = rest.and_then(|rest| pick_all(rest, &in_rest)) {
                        others.insert("rest".to_owned(), rest);
                    }
                    Some(Shown::Plain(others.into()))
                }
            };
        }
        selected
    }

    /// What the path can mean, with the likeliest first.
    fn readings(&self, path: &str, is_response: bool) -> Vec<Reading> {
        let steps = steps(path);
        if !is_response {
            return vec![Reading::InBody(steps)];
        }
        let from_body = self.readings_in_body(path, &steps);
        let from_above = match steps.split_first() {
            Some((first, inner)) if first == "body" => self.readings_in_body(path, inner),
            Some((first, inner)) if first == "rest" => vec![Reading::InRest(inner.to_vec())],
            _ => vec![Reading::BesideBody(steps.clone())],
        };
        let starts_above = path.starts_with('/') || (steps.len() > 1 && steps[0] == "body");
        let order = if starts_above {
            [from_above, from_body]
        } else {
            [from_body, from_above]
        };
        order.into_iter().flatten().collect()
    }

    /// A path for a whole list may start at an item, or at the page, which is how a signature shows it.
    fn readings_in_body(&self, path: &str, steps: &[String]) -> Vec<Reading> {
        let mut readings = vec![Reading::InBody(steps.to_vec())];
        let Some(list_name) = self.list.last() else {
            return readings;
        };
        match steps.strip_prefix(self.list.as_slice()) {
            Some(in_item) => {
                let is_written_as_a_list = path.contains(&format!("{list_name}["))
                    || in_item.first().is_some_and(|step| step == "*");
                let place = if self.is_for_a_page || is_written_as_a_list {
                    0
                } else {
                    1
                };
                readings.insert(place, Reading::InBody(in_item.to_vec()));
            }
            None => readings.push(Reading::InRest(steps.to_vec())),
        }
        readings
    }
}

/// Tries a path that matches nothing in the body itself on the items of its lists. What stands beside those lists is
/// then kept too, since it may say that there are further pages.
fn paths_into_lists(body: &Value, steps: &[String]) -> Vec<Steps> {
    let Value::Object(members) = body else {
        return Vec::new();
    };
    let mut lists = Vec::new();
    let mut beside = Vec::new();
    find_lists(members, &[], &mut lists, &mut beside);
    let mut paths = Vec::new();
    for (place, items) in lists.into_iter().take(MOST_LISTS) {
        if Trail::default().follow(items, steps, 0) {
            paths.push([place.as_slice(), steps].concat());
        }
    }
    if !paths.is_empty() {
        paths.extend(beside.into_iter().take(MOST_LISTED));
    }
    paths
}

/// Adds the places of the lists of objects to `lists`, and those of all other members to `beside`.
fn find_lists<'a>(
    members: &'a Map<String, Value>,
    place: &[String],
    lists: &mut Vec<(Steps, &'a Value)>,
    beside: &mut Vec<Steps>,
) {
    for (key, member) in members {
        let place = [place, std::slice::from_ref(key)].concat();
        match member {
            Value::Array(items) if items.iter().any(Value::is_object) => {
                lists.push((place, member))
            }
            Value::Object(inner) if place.len() < DEEPEST_LIST => {
                find_lists(inner, &place, lists, beside)
            }
            _ => beside.push(place),
        }
    }
}

/// How far a path has come, and what it could have named there.
#[derive(Default)]
struct Trail {
    depth: usize,
    fields: BTreeSet<String>,
}

impl Trail {
    /// Whether the path leads anywhere. An empty list or a null counts, as it may have such a field another time.
    fn follow(&mut self, value: &Value, steps: &[String], depth: usize) -> bool {
        match value {
            _ if steps.is_empty() => true,
            Value::Null => true,
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    if let Some(rest) = within_item(steps, index)
                        && !item.is_null()
                        && self.follow(item, rest, depth)
                    {
                        return true;
                    }
                }
                items.is_empty()
            }
            Value::Object(members) => self.follow_members(members, steps, depth),
            _ => false,
        }
    }

    fn follow_members(
        &mut self,
        members: &Map<String, Value>,
        steps: &[String],
        depth: usize,
    ) -> bool {
        if depth > self.depth {
            self.depth = depth;
            self.fields.clear();
        }
        if depth == self.depth {
            let room = MOST_LISTED.saturating_sub(self.fields.len());
            self.fields
                .extend(members.keys().take(room).map(|key| excerpt(key, 60)));
        }
        for (key, member) in members {
            if let Some(rest) = within_member(steps, key)
                && self.follow(member, rest, depth + 1)
            {
                return true;
            }
        }
        false
    }
}

fn pick_all(value: &Value, paths: &[Steps]) -> Option<Value> {
    if paths.is_empty() {
        return None;
    }
    let paths: Vec<&[String]> = paths.iter().map(Vec::as_slice).collect();
    pick(value, &paths)
}

/// It visits each value once, whatever the number of paths. `None` means that the value has no members to pick from.
fn pick(value: &Value, paths: &[&[String]]) -> Option<Value> {
    match value {
        _ if paths.iter().any(|steps| steps.is_empty()) => Some(value.clone()),
        Value::Null => Some(Value::Null),
        Value::Array(items) => {
            let mut picked = Vec::new();
            for (index, item) in items.iter().enumerate() {
                let inner: Vec<_> = paths
                    .iter()
                    .filter_map(|steps| within_item(steps, index))
                    .collect();
                if !inner.is_empty() {
                    picked.push(pick(item, &inner).unwrap_or_else(|| item.clone()));
                }
            }
            Some(picked.into())
        }
        Value::Object(members) => {
            let mut picked = Map::new();
            for (key, member) in members {
                let inner: Vec<_> = paths
                    .iter()
                    .filter_map(|steps| within_member(steps, key))
                    .collect();
                if inner.is_empty() {
                    continue;
                }
                if let Some(member) = pick(member, &inner) {
                    picked.insert(key.clone(), member);
                } else if paths.iter().any(|steps| steps[0] == *key) {
                    // An id in the place of an object is kept, as where a service expands only on request.
                    picked.insert(key.clone(), member.clone());
                }
            }
            Some(picked.into())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select(result: &Value, paths: &[&str], list: &[&str]) -> (Option<Value>, Option<Value>) {
        let owned = |texts: &[&str]| texts.iter().map(|text| text.to_string()).collect();
        let selection = Selection {
            paths: owned(paths),
            list: owned(list),
            is_for_a_page: false,
        };
        let selected = selection.apply(&Shown::from_json(result.clone()));
        (selected.value.map(Shown::into_json), selected.unmatched)
    }

    #[test]
    fn a_path_for_a_whole_list_starts_at_an_item_or_else_at_the_page() {
        let event = json!({ "id": "e", "object": "event", "data": { "object": { "id": "c" } } });
        let result = json!({ "status": 200, "body": [event], "rest": { "total": 1 } });
        for (path, item) in [
            (
                "data.object",
                json!({ "data": { "object": { "id": "c" } } }),
            ),
            ("data.id", json!({ "id": "e" })),
            ("data[].object", json!({ "object": "event" })),
            ("/body/data/*/object", json!({ "object": "event" })),
        ] {
            let expected = json!({ "status": 200, "body": [item] });
            assert_eq!(
                select(&result, &[path], &["data"]),
                (Some(expected), None),
                "{path}"
            );
        }
        let expected = json!({ "status": 200, "body": [{ "id": "e" }], "rest": { "total": 1 } });
        assert_eq!(
            select(&result, &["id", "total"], &["data"]),
            (Some(expected), None)
        );
    }

    #[test]
    fn a_path_that_the_envelope_lacks_is_tried_on_its_items() {
        let body = json!({ "data": [{ "id": 1, "text": "a" }], "included": [{ "name": "b" }], "meta": { "next": "c" } });
        let result = json!({ "status": 200, "body": body });
        let expected =
            json!({ "status": 200, "body": { "data": [{ "id": 1 }], "meta": { "next": "c" } } });
        assert_eq!(select(&result, &["id"], &[]), (Some(expected), None));
        let (value, unmatched) = select(&result, &["ident"], &[]);
        assert_eq!(
            (value, unmatched),
            (
                None,
                Some(json!({ "ident": { "fields": ["data", "included", "meta"] } }))
            )
        );
    }

    #[test]
    fn each_spelling_of_a_path_keeps_the_shape() {
        let issue = |n| json!({ "n": n, "body": "text", "by": null, "labels": [{ "name": "a", "color": "red" }], "@odata.etag": "e" });
        let result = json!({ "status": 200, "body": [issue(1), issue(2)] });
        let numbers = json!([{ "n": 1 }, { "n": 2 }]);
        let twice = |item: Value| json!([item, item]);
        for (path, body) in [
            ("n", &numbers),
            ("/body/*/n", &numbers),
            ("body[].n", &numbers),
            ("$.body[*].n", &numbers),
            ("/n", &numbers),
            ("/body/1/n", &json!([{ "n": 2 }])),
            ("body", &twice(json!({ "body": "text" }))),
            ("by.login", &twice(json!({ "by": null }))),
            (
                "labels.name",
                &twice(json!({ "labels": [{ "name": "a" }] })),
            ),
            ("@odata.etag", &twice(json!({ "@odata.etag": "e" }))),
        ] {
            let (value, unmatched) = select(&result, &[path], &[]);
            assert_eq!(
                (value, unmatched),
                (Some(json!({ "status": 200, "body": body })), None),
                "{path}"
            );
        }
        let (value, unmatched) = select(&result, &["labels.nam"], &[]);
        assert_eq!(
            (value, unmatched),
            (
                None,
                Some(json!({ "labels.nam": { "fields": ["color", "name"] } }))
            )
        );
    }
}
