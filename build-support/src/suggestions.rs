//! What `toolwire check` and `toolwire add` suggest to an author. Nothing here is ever applied by itself.

use toolwire_spec::labels;
use toolwire_spec::lower::{Lowered, Tool};

/// The list for a `reads` key: the POSTs whose names say that they only read.
pub fn reads(connection: &str, lowered: &Lowered) -> Option<String> {
    let named = lowered
        .tools
        .iter()
        .filter(|tool| tool.definition.is_named_as_read);
    let names: Vec<String> = named.map(|tool| tool.head.name(connection)).collect();
    (!names.is_empty()).then(|| format!("reads = {names:?}"))
}

/// An overlay that gives each tool a draft of its labels.
pub(crate) fn labels(connection: &str, lowered: &Lowered) -> String {
    let mut overlay = format!(
        "# A draft for `{connection}`. Delete each field that an outsider can write, and each input that says where or to whom.\n\
         overlay: 1.1.0\nactions:"
    );
    for tool in lowered
        .tools
        .iter()
        .filter(|tool| tool.definition.labels.is_empty())
    {
        let draft = labels::draft(tool, lowered);
        if draft.is_empty() {
            continue;
        }
        // JSON is YAML, and keeps a document's text as text.
        overlay += &format!(
            "\n  - target: {}\n    update:",
            serde_json::json!(target(tool))
        );
        for (key, paths) in [("content", draft.content), ("trusted", draft.trusted)] {
            if !paths.is_empty() {
                overlay += &format!("\n      x-toolwire-{key}: {}", serde_json::json!(paths));
            }
        }
    }
    overlay
}

fn target(tool: &Tool) -> String {
    let quoted = |text: &str| format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"));
    match tool.definition.plan() {
        Some(plan) => format!(
            "$.paths[{}][{}]",
            quoted(&plan.path),
            quoted(&plan.method.to_lowercase())
        ),
        None => format!("$.tools[?@.name == {}]", quoted(&tool.head.id)),
    }
}
