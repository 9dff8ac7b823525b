//! Keeps only the named fields of a result, in the shape that it has.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use toolwire_spec::json::excerpt;

const MOST_STEPS: usize = 32;
const MOST_LISTED: usize = 100;

pub(super) struct Selected {
    /// `None` if no path has matched.
    pub value: Option<Value>,
    /// For each path that has matched nothing, the fields that there are where it ends.
    pub unmatched: Option<Value>,
}

/// The path is `user.login`, `labels[].name` or a JSON pointer, with `*` for any member. Lists need no step. In a
/// response it may start in the body or above it. `finish` is given each value that a path ends at.
pub(super) fn select(
    value: &Value,
    paths: &[String],
    is_response: bool,
    finish: &dyn Fn(&Value) -> Value,
) -> Selected {
    let (mut matched, mut unmatched) = (Vec::new(), Map::new());
    for path in paths {
        let (own, mut trail) = (steps(path), Trail::default());
        let in_body = is_response.then(|| [&["body".to_owned()], &own[..]].concat());
        let is_from_above = path.starts_with('/') || (own.len() > 1 && own[0] == "body");
        let readings = if is_from_above {
            [Some(own), in_body]
        } else {
            [in_body, Some(own)]
        };
        match readings
            .into_iter()
            .flatten()
            .find(|steps| trail.follow(value, steps, 0))
        {
            Some(steps) => matched.push(steps),
            None => _ = unmatched.insert(path.clone(), json!({ "fields": trail.fields })),
        }
    }
    let paths: Vec<&[String]> = matched.iter().map(Vec::as_slice).collect();
    let mut picked = (!paths.is_empty())
        .then(|| pick(value, &paths, finish))
        .flatten();
    if let (Some(Value::Object(picked)), Value::Object(all), true) =
        (&mut picked, value, is_response)
    {
        // The status, and what says that more remain, are no part of the choice.
        picked.extend(
            all.iter()
                .filter(|(key, _)| !["body", "rest"].contains(&key.as_str()))
                .map(|(key, member)| (key.clone(), member.clone())),
        );
    }
    Selected {
        value: picked,
        unmatched: (!unmatched.is_empty()).then(|| unmatched.into()),
    }
}

fn steps(path: &str) -> Vec<String> {
    let all: Vec<String> = match path.strip_prefix('/') {
        Some(pointer) => pointer
            .split('/')
            .map(|step| step.replace("~1", "/").replace("~0", "~"))
            .collect(),
        None => path
            .strip_prefix("$.")
            .unwrap_or(path)
            .split(['.', '/', '[', ']'])
            .map(str::to_owned)
            .collect(),
    };
    all.into_iter()
        .filter(|step| !step.is_empty())
        .take(MOST_STEPS)
        .collect()
}

/// The steps that are left within the item at `index`, unless the path names another item.
fn within_item(steps: &[String], index: usize) -> Option<&[String]> {
    match steps.split_first() {
        Some((step, rest)) if step == "*" => Some(rest),
        Some((step, rest)) if let Ok(wanted) = step.parse::<usize>() => {
            (wanted == index).then_some(rest)
        }
        _ => Some(steps),
    }
}

/// The steps that are left within the member `key`. A key such as `@odata.count` takes several.
fn within_member<'p>(steps: &'p [String], key: &str) -> Option<&'p [String]> {
    let (step, rest) = steps.split_first()?;
    if step == "*" || step == key {
        return Some(rest);
    }
    within_member(rest, key.strip_prefix(step.as_str())?.strip_prefix('.')?)
        .filter(|_| rest[0] != "*")
}

/// How far a path has come, and what it could have named there.
#[derive(Default)]
struct Trail {
    depth: usize,
    fields: BTreeSet<String>,
}

impl Trail {
    /// Whether the path leads anywhere. An empty list or a null may well have such a field another time.
    fn follow(&mut self, value: &Value, steps: &[String], depth: usize) -> bool {
        match value {
            _ if steps.is_empty() => true,
            Value::Null => true,
            Value::Array(items) => {
                let mut inner = items
                    .iter()
                    .enumerate()
                    .filter_map(|(index, item)| Some((item, within_item(steps, index)?)));
                items.is_empty()
                    || inner.any(|(item, rest)| !item.is_null() && self.follow(item, rest, depth))
            }
            Value::Object(members) => {
                if depth > self.depth {
                    *self = Self {
                        depth,
                        fields: BTreeSet::new(),
                    };
                }
                if depth == self.depth {
                    let room = MOST_LISTED.saturating_sub(self.fields.len());
                    self.fields
                        .extend(members.keys().take(room).map(|key| excerpt(key, 60)));
                }
                members.iter().any(|(key, member)| {
                    within_member(steps, key)
                        .is_some_and(|rest| self.follow(member, rest, depth + 1))
                })
            }
            _ => false,
        }
    }
}

/// It visits each value once, whatever the number of paths.
fn pick(value: &Value, paths: &[&[String]], finish: &dyn Fn(&Value) -> Value) -> Option<Value> {
    match value {
        _ if paths.iter().any(|steps| steps.is_empty()) => Some(finish(value)),
        Value::Null => Some(Value::Null),
        Value::Array(items) => {
            let item = |(index, item): (usize, &Value)| {
                let inner: Vec<_> = paths
                    .iter()
                    .filter_map(|steps| within_item(steps, index))
                    .collect();
                (!inner.is_empty())
                    .then(|| pick(item, &inner, finish).unwrap_or_else(|| item.clone()))
            };
            Some(items.iter().enumerate().filter_map(item).collect())
        }
        Value::Object(members) => {
            let member = |(key, member): (&String, &Value)| {
                let inner: Vec<_> = paths
                    .iter()
                    .filter_map(|steps| within_member(steps, key))
                    .collect();
                // An id in the place of an object, as where a service expands only on request, is kept.
                let is_named = || paths.iter().any(|steps| steps[0] == *key);
                let picked = (!inner.is_empty()).then(|| pick(member, &inner, finish))?;
                Some((
                    key.clone(),
                    picked.or_else(|| is_named().then(|| member.clone()))?,
                ))
            };
            Some(Value::Object(members.iter().filter_map(member).collect()))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
            let Selected { value, unmatched } =
                select(&result, &[path.to_owned()], true, &Value::clone);
            assert_eq!(
                (value, unmatched),
                (Some(json!({ "status": 200, "body": body })), None),
                "{path}"
            );
        }
        let Selected { value, unmatched } =
            select(&result, &["labels.nam".to_owned()], true, &Value::clone);
        assert_eq!(
            (value, unmatched),
            (
                None,
                Some(json!({ "labels.nam": { "fields": ["color", "name"] } }))
            )
        );
    }
}
