//! What lowering gives: the tools of a document or server, before they are packed into a table.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::definition::Definition;
use crate::json::excerpt;
use crate::names::Head;
pub use crate::references::{Loss, Warning};
use crate::replies::{Reply, Type};
use crate::selection::Selection;

/// The tools of a document or server.
#[derive(Debug, Default)]
pub struct Lowered {
    /// The tools that were kept.
    pub tools: Vec<Tool>,
    /// The heads of every tool, kept or not.
    pub heads: Vec<Head>,
    /// The method and path key of every operation, kept or not.
    pub routes: Vec<(String, String)>,
    /// What input schemas refer to.
    pub input_schemas: BTreeMap<String, Value>,
    /// What response schemas refer to.
    pub output_schemas: BTreeMap<String, Value>,
    /// The document's examples of responses as JSON text, each once.
    pub examples: Vec<Vec<u8>>,
    /// The example of each named response schema that has one.
    pub schema_examples: BTreeMap<String, usize>,
    /// What return types refer to.
    pub reply_types: BTreeMap<String, Type>,
    /// What an MCP server tells a model about itself.
    pub instructions: String,
    /// The flaws that were worked around.
    pub warnings: Vec<Warning>,
    /// How many of the last heads are of operations that stand outside `paths`. In a clash of names, the others win.
    pub extra: usize,
    /// The examples of named input schemas that have a null in them, by the schema's name. Widening uses them.
    pub(crate) examples_with_null: Vec<(String, Value)>,
}

impl Lowered {
    /// Gives the tools the effects that their connection states.
    pub fn state_effects(&mut self, selection: &Selection) {
        for tool in &mut self.tools {
            if let Some(effect) = selection.stated_effect(&tool.head) {
                tool.definition.state_effect(effect);
            }
        }
    }

    /// Gives the tool with this id or name another description. One that the filter has dropped counts as found.
    pub fn describe(
        &mut self,
        selection: &Selection,
        tool: &str,
        description: &str,
    ) -> Result<(), String> {
        selection.check_matches(tool, &self.heads)?;
        let first_sentence = description.split(". ").next().unwrap_or_default();
        for each in &mut self.tools {
            if selection.is_among(&each.head, &[tool]) {
                each.definition.description = description.trim().to_owned();
                each.summary = excerpt(first_sentence, 120);
            }
        }
        Ok(())
    }
}

/// The lines to show of these warnings: each that costs a tool or an input, and one that counts the others.
/// `shown_by` names what shows them all.
pub fn brief(warnings: &[Warning], shown_by: &str) -> Vec<String> {
    let (harmless, costly): (Vec<_>, Vec<_>) = warnings
        .iter()
        .partition(|warning| warning.loss == Loss::Detail);
    let mut lines: Vec<String> = costly.iter().map(ToString::to_string).collect();
    if let Some(Warning { file, .. }) = harmless.first() {
        let count = harmless.len();
        let flaws = if count == 1 { "flaw" } else { "flaws" };
        let line =
            format!("{file} has {count} small {flaws}, but no tool or input is lost; {shown_by}");
        lines.push(line.replace(char::is_control, " "));
    }
    lines
}

/// One lowered tool.
#[derive(Debug)]
pub struct Tool {
    /// What it is known by.
    pub head: Head,
    /// What the runtime needs.
    pub definition: Definition,
    /// Its one-line summary, for search.
    pub summary: String,
    /// Its tags, for search.
    pub tags: Vec<String>,
    /// Whether search ranks it last.
    pub deprecated: bool,
    /// Its successful responses, when they were asked for.
    pub responses: Vec<Success>,
    /// Its failures that have JSON, when they were asked for.
    pub errors: Vec<Failure>,
    /// What it returns, if that is known.
    pub reply: Option<Arc<Reply>>,
    /// The inputs of other operations that its document says it supplies.
    pub links: Vec<Link>,
    /// What it takes besides its schema, until widening puts that into the schema.
    pub(crate) alternatives: Alternatives,
}

/// What an operation's document offers beside the usual form of a call.
#[derive(Debug, Default)]
pub(crate) struct Alternatives {
    /// The schemas of the bodies that are sent under another media type.
    pub bodies: Vec<Value>,
    /// The media types that the input `Accept` chooses among. Empty if there is no choice.
    pub response_types: Vec<String>,
    /// The examples of the body that have a null in them.
    pub examples_with_null: Vec<Value>,
}

/// An input that a tool's response supplies.
#[derive(Debug)]
pub struct Link {
    /// The operation's id, or its method and path.
    pub operation: String,
    /// The parameter's name.
    pub input: String,
}

/// One successful response.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Success {
    /// `None` for `2XX` and `default`.
    pub status: Option<u16>,
    /// What it carries.
    pub content: Content,
    /// Its media type, as the document has it.
    pub media_type: String,
    /// Its examples, as indexes into [`Lowered::examples`].
    pub examples: Vec<usize>,
}

/// One response that reports a failure.
#[derive(Debug)]
pub struct Failure {
    /// Its key among the responses, such as `404`, `4XX` or `default`.
    pub code: String,
    /// The schema of its body.
    pub schema: Value,
}

/// The body of a response.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    /// Nothing.
    Empty,
    /// JSON of this schema.
    Json(Value),
    /// Text.
    Text,
    /// Anything else.
    Bytes,
}

/// Which tools to lower, and how far.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Keeps only the tools that this selects.
    pub selection: Option<&'a Selection>,
    /// Whether to lower response schemas, which only generated types and fakes need.
    pub responses: bool,
    /// Whether to lower those of failures too.
    pub errors: bool,
}

impl Options<'_> {
    pub(crate) fn kept(&self, heads: &[Head]) -> Vec<bool> {
        match self.selection {
            Some(selection) => selection.names(heads).iter().map(Option::is_some).collect(),
            None => vec![true; heads.len()],
        }
    }
}
