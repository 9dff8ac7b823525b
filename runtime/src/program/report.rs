//! What the model is told of a program's calls, so that its next program repeats no write.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use toolwire_spec::json::excerpt;

use super::record::{Call, CallEnd, Progress};

const LONGEST_TEXT: usize = 60;
const MOST_ITEMS: usize = 5;
const LONGEST_INPUT: usize = 500;

/// `calls` counts each tool's calls. `writes` lists those that did not plainly work or that an approver has changed, and
/// after an error all that were sent.
pub(super) fn report(calls: &[Call], logs: Vec<String>, has_failed: bool) -> Map<String, Value> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    let mut writes: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for call in calls {
        let heading = match end(call) {
            CallEnd::NotSent if !has_failed && call.progress != Progress::Queued => Some("notSent"),
            CallEnd::NotSent => None,
            CallEnd::Ran => has_failed.then_some("ran"),
            CallEnd::Failed => Some("failed"),
            CallEnd::MayHaveRun => Some("mayHaveRun"),
        };
        if end(call) != CallEnd::NotSent {
            *counts.entry(&call.tool).or_default() += 1;
        }
        let Some(input) = &call.write else { continue };
        for heading in heading
            .into_iter()
            .chain(call.is_edited.then_some("editedByApprover"))
        {
            writes
                .entry(heading)
                .or_default()
                .push(format!("{} {input}", call.tool));
        }
    }
    let mut report = Map::from_iter([("calls".to_owned(), json!(counts))]);
    if !logs.is_empty() {
        report.insert("logs".to_owned(), logs.into());
    }
    if has_failed || !writes.is_empty() {
        report.insert("writes".to_owned(), json!(writes));
    }
    report
}

pub(super) fn has_written(calls: &[Call]) -> bool {
    calls
        .iter()
        .any(|call| call.write.is_some() && matches!(end(call), CallEnd::Ran | CallEnd::MayHaveRun))
}

fn end(call: &Call) -> CallEnd {
    match call.progress {
        Progress::Queued => CallEnd::NotSent,
        Progress::Sent | Progress::Waits(_) => CallEnd::MayHaveRun,
        Progress::Ended(end) => end,
    }
}

/// Long values give way first, and the body before the parameters, as the ids are what tells calls apart.
pub(super) fn in_short(input: &Value) -> String {
    for depth in [4, 2] {
        let text = shortened(input, depth).to_string();
        if text.len() <= LONGEST_INPUT {
            return text;
        }
    }
    excerpt(&shortened(input, 1).to_string(), LONGEST_INPUT)
}

fn shortened(value: &Value, depth: usize) -> Value {
    match value {
        Value::String(text) if text.len() > LONGEST_TEXT => excerpt(text, LONGEST_TEXT).into(),
        Value::Array(_) | Value::Object(_) if depth == 0 => "…".into(),
        Value::Array(items) => {
            let mut kept: Vec<Value> = items
                .iter()
                .take(MOST_ITEMS)
                .map(|item| shortened(item, depth - 1))
                .collect();
            if items.len() > MOST_ITEMS {
                kept.push(format!("and {} more", items.len() - MOST_ITEMS).into());
            }
            kept.into()
        }
        Value::Object(members) => Value::Object(
            members
                .iter()
                .map(|(key, member)| (key.clone(), shortened(member, depth - 1)))
                .collect(),
        ),
        scalar => scalar.clone(),
    }
}
