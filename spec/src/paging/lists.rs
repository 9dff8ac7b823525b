//! Finds the list of items in a reply.

use serde_json::Value;

use crate::inputs::get;
use crate::page_plan::Paging;
use crate::page_plan::words::{is_side_list, is_usual_list, plain};

const DEEPEST: usize = 3;
const MOST_MEMBERS: usize = 200;

/// The place of the reply's items. There may be nothing there, as many servers leave an empty list out.
pub(super) fn find(paging: &Paging, body: &Value) -> Option<Vec<String>> {
    let stated = paging.lists.first();
    if body.is_array() {
        return Some(Vec::new());
    }
    if let Some(stated) = stated.filter(|place| paging.is_sure && get(body, place).is_array()) {
        return Some(stated.clone());
    }
    let mut found = Vec::new();
    collect(body, &mut Vec::new(), &mut found);
    found.retain(|(place, _)| !paging.is_sure || !paging.lists.contains(place));
    let rank = |(place, items): &(Vec<String>, &[Value])| {
        let is_usual = place.last().is_some_and(|name| is_usual_list(&plain(name)));
        let in_document = paging
            .lists
            .iter()
            .position(|known| known == place)
            .unwrap_or(usize::MAX);
        let has_objects = items.first().is_some_and(Value::is_object);
        (
            !is_usual,
            !has_objects,
            usize::MAX - items.len(),
            in_document,
            place.len(),
            place.clone(),
        )
    };
    found
        .into_iter()
        .min_by_key(rank)
        .map(|(place, _)| place)
        .or(stated.filter(|it| !it.is_empty()).cloned())
}

fn collect<'a>(
    value: &'a Value,
    place: &mut Vec<String>,
    found: &mut Vec<(Vec<String>, &'a [Value])>,
) {
    for (name, member) in value.as_object().into_iter().flatten().take(MOST_MEMBERS) {
        if found.len() >= MOST_MEMBERS || is_side_list(&plain(name)) {
            continue;
        }
        place.push(name.clone());
        match member {
            Value::Array(items) => found.push((place.clone(), items)),
            _ if place.len() < DEEPEST => collect(member, place, found),
            _ => {}
        }
        place.pop();
    }
}

/// Whether a body that has a success status says that the request has failed.
pub(super) fn reports_failure(body: &Value) -> bool {
    let is_given = |value: &Value| match value {
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => !members.is_empty(),
        other => *other == true,
    };
    body["ok"] == false
        || body["success"] == false
        || [&body["status"], &body["stat"]]
            .iter()
            .any(|word| **word == "error" || **word == "fail")
        || is_given(&body["error"])
        || is_given(&body["errors"])
}

/// The code and the message with which some services report on every reply, whatever its status.
#[derive(Default)]
pub(super) struct Report {
    pub code: Value,
    pub message: Value,
}

impl Report {
    pub fn of(body: &Value) -> Self {
        let first = |names: &[&str]| {
            let members = body.as_object().into_iter().flatten().take(MOST_MEMBERS);
            let mut named = members
                .filter(|(name, _)| names.contains(&plain(name).as_str()))
                .map(|(_, value)| value);
            named
                .find(|value| value.is_string() || value.is_number())
                .cloned()
                .unwrap_or_default()
        };
        Self {
            code: first(&[
                "code",
                "errcode",
                "errorcode",
                "errno",
                "retcode",
                "statuscode",
            ]),
            message: first(&["message", "msg", "errmsg", "errormessage", "detail"]),
        }
    }
}
