//! Which optional inputs matter most, when a signature has no room for all.

use serde_json::Value;
use toolwire_spec::definition::Definition;
use toolwire_spec::fields::words;
use toolwire_spec::json::excerpt;

/// How many of an operation's first parameters count as early.
const EARLY: usize = 6;

/// What is known of a search and of its tool.
#[derive(Default)]
pub(crate) struct Focus {
    query: Vec<String>,
    /// The start of the tool's description.
    description: String,
    early: Vec<String>,
}

impl Focus {
    pub fn new(query: &str, tool: &Definition) -> Self {
        let parameters = tool.plan().into_iter().flat_map(|plan| &plan.parameters);
        Self {
            query: words(&excerpt(query, 300)),
            description: excerpt(&tool.description, 1_000),
            early: parameters
                .take(EARLY)
                .map(|parameter| parameter.input.clone())
                .collect(),
        }
    }

    /// The lowest comes first. A short name is mostly a basic input, and a long one a refinement.
    pub(super) fn rank(&self, name: &str, schema: &Value) -> isize {
        let is_asked_for = |word: &String| {
            word.len() > 2
                && self
                    .query
                    .iter()
                    .any(|asked| asked.trim_end_matches('s') == word.trim_end_matches('s'))
        };
        let signs = [
            (words(name).iter().any(is_asked_for), -10),
            (self.early.iter().any(|early| early == name), -8),
            (self.description.contains(name), -6),
            (schema.get("examples").is_some(), -3),
            (schema["deprecated"] == true, 100),
        ];
        let weight: isize = signs
            .iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, weight)| weight)
            .sum();
        name.len() as isize + weight
    }
}
