//! A provider's own tool search, in which the model sees a tool's definition only once our search has found it.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use toolwire_spec::json::Members;
use toolwire_spec::names::{CALL_TOOL, RUN_TOOL, SEARCH_TOOL};

use super::{Dialect, ProviderTools, ToolDefinition};
use crate::{Error, Outcome, Result, ToolCall};

/// Each result loads a whole definition, so there are fewer than in a search for signatures.
const DEFAULT_LIMIT: usize = 5;
const MOST_TOOLS: usize = 10_000;
const FINDS: &str = "Finds tools of the connected services, and makes them available, with those that supply their ids. \
                     Start the query with a connection's name and `__` to search it alone.";

/// The provider's definition of each deferred tool, by the tool's own name.
pub(super) type Deferred = HashMap<String, Value>;

impl Dialect {
    /// Writes the tools for the provider's own tool search, which our ranking then answers. The model starts with only a
    /// search tool, and calls each tool that it has found by its own name. `connection_call` and `connection_run` are not
    /// deferred, if they are among the tools.
    ///
    /// It is for Anthropic and for OpenAI's Responses, and fails for the others. Give [`ProviderTools::call`] and
    /// [`ProviderTools::result`] a `tool_search_call` item like any other call.
    pub fn present_deferred(self, tools: &[ToolDefinition]) -> Result<ProviderTools> {
        if !matches!(
            self,
            Self::Anthropic | Self::OpenAiResponses | Self::OpenAiResponsesStrict
        ) {
            return Err(Error::configuration(
                "this dialect cannot defer tools: use `ToolDefinition::fixed`",
            ));
        }
        if self == Self::Anthropic && tools.len() > MOST_TOOLS {
            return Err(Error::configuration(format!(
                "this provider defers at most {MOST_TOOLS} tools, not {}",
                tools.len()
            )));
        }
        let mut search = ToolDefinition::fixed().swap_remove(0);
        search.description = FINDS.to_owned();
        search.input_schema["properties"]["limit"]["description"] =
            format!("How many tools to load. The default is {DEFAULT_LIMIT}.").into();
        let mut presented = self.write(
            &[&search]
                .into_iter()
                .chain(tools.iter().filter(|tool| tool.name != SEARCH_TOOL))
                .collect::<Vec<_>>(),
        );
        let mut deferred = Deferred::new();
        for mut definition in std::mem::take(&mut presented.definitions) {
            let own = presented.tools[definition.text("name").unwrap_or_default()]
                .0
                .clone();
            if own == SEARCH_TOOL && self != Self::Anthropic {
                definition = json!({ "description": FINDS, "execution": "client", "parameters": definition["parameters"], "type": "tool_search" });
            } else if ![SEARCH_TOOL, CALL_TOOL, RUN_TOOL].contains(&own.as_str()) {
                definition["defer_loading"] = true.into();
                deferred.insert(own, definition.clone());
                // OpenAI is given a definition when it is found, and Anthropic only its name.
                if self != Self::Anthropic {
                    continue;
                }
            }
            presented.definitions.push(definition);
        }
        Ok(ProviderTools {
            deferred: Some(deferred),
            ..presented
        })
    }
}

pub(super) fn with_default_limit(mut call: ToolCall) -> ToolCall {
    if call.name == SEARCH_TOOL && call.input.is_object() && call.input["limit"].is_null() {
        call.input["limit"] = DEFAULT_LIMIT.into();
    }
    call
}

/// The result that loads what a search has found. `None` means that the plain result says more.
pub(super) fn loading(
    dialect: Dialect,
    deferred: &Deferred,
    id: &str,
    outcome: &Outcome,
) -> Option<Value> {
    let (reply, mut seen) = (outcome.to_model(), HashSet::new());
    let names = reply
        .list("results")
        .iter()
        .chain(reply.list("suppliers"))
        .filter_map(|found| found.text("tool"));
    let found: Vec<&Value> = names
        .filter(|name| seen.insert(*name))
        .filter_map(|name| deferred.get(name))
        .collect();
    if dialect != Dialect::Anthropic {
        return Some(
            json!({ "type": "tool_search_output", "call_id": id, "execution": "client", "status": "completed", "tools": found }),
        );
    }
    let references: Vec<Value> = found
        .iter()
        .map(|tool| json!({ "type": "tool_reference", "tool_name": tool["name"] }))
        .collect();
    (!references.is_empty())
        .then(|| json!({ "type": "tool_result", "tool_use_id": id, "content": references, "is_error": false }))
}
