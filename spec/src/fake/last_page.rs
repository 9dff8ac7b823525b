//! Makes a reply the last page of its list, so that a walk through a fake ends.

use serde_json::{Value, json};

use crate::inputs;
use crate::page_plan::Paging;
use crate::page_plan::words::{self, Flag, plain};

const DEEPEST: usize = 3;
const MOST_CHANGES: usize = 40;

type Fits<'a> = &'a dyn Fn(&mut Value) -> bool;

/// Each change stands only if the reply still `fits` its schema.
pub(super) fn make(body: &mut Value, paging: &Paging, is_empty: bool, fits: Fits) {
    let list = paging.lists.first().cloned().unwrap_or_default();
    let list_name = list.last().map(|name| plain(name)).unwrap_or_default();
    if is_empty && inputs::get(body, &list).is_array() {
        change(body, &list, &[Some(json!([]))], fits);
    }
    let count = inputs::get(body, &list).as_array().map_or(0, Vec::len);

    let mut pending: Vec<Vec<String>> = vec![Vec::new()];
    let mut changes = 0;
    while let Some(holder) = pending.pop() {
        let members = inputs::get(body, &holder).as_object();
        let keys: Vec<String> = members
            .into_iter()
            .flatten()
            .map(|(key, _)| key.clone())
            .collect();
        for key in keys {
            let name = plain(&key);
            let place = [holder.clone(), vec![key]].concat();
            let member = inputs::get(body, &place);
            let is_next = name.contains("next")
                || words::is_cursor(&name)
                || paging.next.as_ref() == Some(&place);
            let choices = match words::flag(&name, &list_name) {
                Some(flag) if member.is_boolean() => vec![Some((flag == Flag::Last).into())],
                _ if member.is_number() && words::is_page_count(&name) => vec![Some(1.into())],
                _ if member.is_number() && words::is_total(&name, &list_name) => {
                    vec![Some(count.into())]
                }
                _ if is_next => vec![Some(Value::Null), None, Some("".into())],
                _ if member.is_object() && place.len() < DEEPEST => {
                    pending.push(place);
                    continue;
                }
                _ => continue,
            };
            changes += 1;
            if changes > MOST_CHANGES {
                return;
            }
            if !change(body, &place, &choices, fits)
                && !holder.is_empty()
                && !list.starts_with(&holder)
            {
                change(body, &holder, &[None, Some(Value::Null)], fits);
            }
        }
    }
}

/// Puts the first of the choices that fits into the place, and says whether one did. `None` leaves the place out.
fn change(body: &mut Value, place: &[String], choices: &[Option<Value>], fits: Fits) -> bool {
    for choice in choices {
        let mut changed = body.clone();
        match choice {
            Some(value) if place.is_empty() => changed = value.clone(),
            Some(value) => _ = inputs::set(&mut changed, place, value.clone()),
            None => _ = inputs::take(&mut changed, place),
        }
        if fits(&mut changed) {
            *body = changed;
            return true;
        }
    }
    false
}
