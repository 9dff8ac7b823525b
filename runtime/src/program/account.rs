//! What the model is told of a program's calls, so that its next program repeats no write.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use toolwire_spec::json::excerpt;

use super::record::{Call, Effect, Progress};

const LONGEST_TEXT: usize = 60;
const MOST_ITEMS: usize = 5;
const LONGEST_INPUT: usize = 500;

/// `calls` counts each tool's calls. `writes` lists those that did not plainly work or that an approver has changed, and
/// after an error all that were sent.
pub(super) fn report(calls: &[Call], logs: Vec<String>, has_failed: bool) -> Map<String, Value> {
    let (mut counts, mut writes) = (
        BTreeMap::<&str, usize>::new(),
        BTreeMap::<&str, Vec<String>>::new(),
    );
    for call in calls {
        let heading = match effect(call) {
            Effect::NotSent if !has_failed && call.progress != Progress::Queued => Some("notSent"),
            Effect::NotSent => None,
            Effect::Ran => has_failed.then_some("ran"),
            Effect::Failed => Some("failed"),
            Effect::MayHaveRun => Some("mayHaveRun"),
        };
        if effect(call) != Effect::NotSent {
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
    report.extend((!logs.is_empty()).then(|| ("logs".to_owned(), logs.into())));
    report.extend((has_failed || !writes.is_empty()).then(|| ("writes".to_owned(), json!(writes))));
    report
}

pub(super) fn has_written(calls: &[Call]) -> bool {
    calls.iter().any(|call| {
        call.write.is_some() && matches!(effect(call), Effect::Ran | Effect::MayHaveRun)
    })
}

fn effect(call: &Call) -> Effect {
    match call.progress {
        Progress::Queued => Effect::NotSent,
        Progress::Sent | Progress::Waits(_) => Effect::MayHaveRun,
        Progress::Ended(effect) => effect,
    }
}

/// Long values give way first, and the body before the parameters, as the ids are what tells calls apart.
pub(super) fn in_short(input: &Value) -> String {
    let mut texts = [4, 2, 1]
        .into_iter()
        .map(|depth| shortened(input, depth).to_string());
    texts
        .find(|text| text.len() <= LONGEST_INPUT)
        .unwrap_or_else(|| excerpt(&shortened(input, 1).to_string(), LONGEST_INPUT))
}

fn shortened(value: &Value, depth: usize) -> Value {
    match value {
        Value::String(text) if text.len() > LONGEST_TEXT => excerpt(text, LONGEST_TEXT).into(),
        Value::Array(_) | Value::Object(_) if depth == 0 => "…".into(),
        Value::Array(items) => {
            let more = (items.len() > MOST_ITEMS)
                .then(|| format!("and {} more", items.len() - MOST_ITEMS).into());
            items
                .iter()
                .take(MOST_ITEMS)
                .map(|item| shortened(item, depth - 1))
                .chain(more)
                .collect()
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
