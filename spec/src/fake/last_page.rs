//! Makes a reply the last page of its list, so that a walk through a fake ends.

use serde_json::{Value, json};

use crate::inputs;
use crate::page_plan::Paging;
use crate::page_plan::words::{self, plain};

const DEEPEST: usize = 3;
const MOST_CHANGES: usize = 40;

/// Each change stands only if the reply still `fits` its schema.
pub(super) fn make(
    body: &mut Value,
    paging: &Paging,
    is_empty: bool,
    fits: &dyn Fn(&mut Value) -> bool,
) {
    let list = paging.lists.first().cloned().unwrap_or_default();
    let change = |body: &mut Value, place: &[String], choices: &[Option<Value>]| {
        let changed = choices.iter().map(|choice| {
            let mut changed = body.clone();
            match choice {
                Some(value) if place.is_empty() => changed = value.clone(),
                Some(value) => _ = inputs::set(&mut changed, place, value.clone()),
                None => _ = inputs::take(&mut changed, place),
            }
            fits(&mut changed).then_some(changed)
        });
        changed
            .flatten()
            .next()
            .map(|changed| *body = changed)
            .is_some()
    };
    if is_empty && inputs::get(body, &list).is_array() {
        change(body, &list, &[Some(json!([]))]);
    }
    let count = inputs::get(body, &list).as_array().map_or(0, Vec::len);
    let mut pending: Vec<Vec<String>> = vec![Vec::new()];
    let mut changes = 0;
    while let Some(holder) = pending.pop() {
        for key in inputs::get(body, &holder)
            .as_object()
            .map(|members| members.keys().cloned().collect::<Vec<_>>())
            .unwrap_or_default()
        {
            let (name, place) = (plain(&key), [holder.clone(), vec![key]].concat());
            let member = inputs::get(body, &place);
            let choices = match words::means_more(&name) {
                Some(means_more) if member.is_boolean() => vec![Some((!means_more).into())],
                _ if member.is_number() && words::is_page_count(&name) => vec![Some(1.into())],
                _ if member.is_number() && words::is_total(&name) => vec![Some(count.into())],
                _ if name.contains("next")
                    || words::is_cursor(&name)
                    || paging.next.as_ref() == Some(&place) =>
                {
                    vec![Some(Value::Null), None, Some("".into())]
                }
                _ if member.is_object() && place.len() < DEEPEST => {
                    pending.push(place);
                    continue;
                }
                _ => continue,
            };
            changes += 1;
            if changes <= MOST_CHANGES
                && !change(body, &place, &choices)
                && !holder.is_empty()
                && !list.starts_with(&holder)
            {
                change(body, &holder, &[None, Some(Value::Null)]);
            }
        }
    }
}
