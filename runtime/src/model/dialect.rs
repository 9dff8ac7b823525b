//! Tools, calls and results in each provider's own form.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use toolwire_spec::json::{Members, excerpt};
use toolwire_spec::names::SEARCH_TOOL;

use super::ToolDefinition;
use super::deferred::{self, Deferred};
use super::portable::{portable, safe_key};
use super::restore::Shape;
use crate::{Error, Outcome, Result, ToolCall};

/// OpenAI's bound, in characters.
const LONGEST_DESCRIPTION: usize = 1_024;

/// A provider's form of tools.
///
/// ```
/// use toolwire::model::{Dialect, ToolDefinition};
///
/// let tools = Dialect::Anthropic.present(&ToolDefinition::fixed())?;
/// assert_eq!(tools.definitions()[0]["name"], "connection_search");
/// # Ok::<(), toolwire::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// OpenAI's Chat Completions.
    OpenAiChat,
    /// Chat Completions in strict mode. A tool that cannot be strict is sent plain.
    OpenAiChatStrict,
    /// OpenAI's Responses.
    OpenAiResponses,
    /// Responses in strict mode. A tool that cannot be strict is sent plain.
    OpenAiResponsesStrict,
    /// Anthropic's Messages.
    Anthropic,
    /// Gemini's function declarations.
    Gemini,
}

/// Tools in one provider's form, with what it takes to map its calls back.
#[derive(Clone, Debug)]
pub struct ProviderTools {
    pub(super) dialect: Dialect,
    pub(super) definitions: Vec<Value>,
    /// The tool's own name and its shape, by the name that the provider knows.
    pub(super) tools: HashMap<String, (String, Shape)>,
    /// Set if the provider searches.
    pub(super) deferred: Option<Deferred>,
}

impl Dialect {
    /// Writes the tools for this provider. It fails if there are more than the provider takes in one request.
    pub fn present(self, tools: &[ToolDefinition]) -> Result<ProviderTools> {
        let most = match self {
            Self::Anthropic => usize::MAX,
            Self::Gemini => 512,
            _ => 128,
        };
        if tools.len() > most {
            return Err(Error::configuration(format!(
                "this provider takes at most {most} tools, not {}: choose fewer, or use search",
                tools.len()
            )));
        }
        Ok(self.write(&tools.iter().collect::<Vec<_>>()))
    }

    pub(super) fn write(self, tools: &[&ToolDefinition]) -> ProviderTools {
        let mut taken: HashSet<String> = tools.iter().map(|tool| tool.name.clone()).collect();
        let mut presented = ProviderTools {
            dialect: self,
            definitions: Vec::new(),
            tools: HashMap::new(),
            deferred: None,
        };
        for tool in tools {
            let starts_well = tool
                .name
                .starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
            let name = if starts_well {
                tool.name.clone()
            } else {
                safe_key(&tool.name, &mut taken)
            };
            let (schema, shape, strict) = portable(
                &tool.input_schema,
                matches!(self, Self::OpenAiChatStrict | Self::OpenAiResponsesStrict),
            );
            let (whole, short) = (
                &tool.description,
                excerpt(&tool.description, LONGEST_DESCRIPTION - 1),
            );
            // Responses would make a tool strict by itself unless it is told not to.
            let mut definition = match self {
                Self::OpenAiChat | Self::OpenAiChatStrict => {
                    json!({ "type": "function", "function": { "name": name, "description": short, "parameters": schema, "strict": strict } })
                }
                Self::OpenAiResponses | Self::OpenAiResponsesStrict => {
                    json!({ "type": "function", "name": name, "description": short, "parameters": schema, "strict": strict })
                }
                Self::Anthropic => {
                    json!({ "name": name, "description": whole, "input_schema": schema })
                }
                Self::Gemini => {
                    json!({ "name": name, "description": whole, "parametersJsonSchema": schema })
                }
            };
            definition.sort_all_objects();
            if presented
                .tools
                .insert(name, (tool.name.clone(), shape))
                .is_none()
            {
                presented.definitions.push(definition);
            }
        }
        presented
    }
}

impl ProviderTools {
    /// The elements of the request's `tools`, or for Gemini of its `functionDeclarations`.
    pub fn definitions(&self) -> &[Value] {
        &self.definitions
    }

    /// Our form of the provider's call: an element of `tool_calls`, a `function_call` item, a `tool_use` block, or a
    /// part with a `functionCall`. It fails if the tool is not one of these. `connection_call` still reaches all.
    pub fn call(&self, call: &Value) -> Result<ToolCall> {
        let (id, name, input) = self.parts(call);
        let Some((tool, shape)) = self.tools.get(name) else {
            return Err(crate::directory::no_such_tool(
                name,
                self.tools.keys().map(String::as_str),
            ));
        };
        let input = match input {
            Value::String(text) if text.trim().is_empty() => Value::Null,
            Value::String(text) => serde_json::from_str(text).map_err(|error| {
                Error::invalid(format!("the arguments are not valid JSON: {error}"))
            })?,
            input => input.clone(),
        };
        let call = ToolCall::new(tool, shape.restore(input)).with_id(id);
        Ok(if self.deferred.is_some() {
            deferred::with_default_limit(call)
        } else {
            call
        })
    }

    /// The provider's form of a result for its call: a `tool` message, a `function_call_output` item, a `tool_result`
    /// block, or a part with a `functionResponse`. Pictures and PDFs go as media, and other bytes as their type and size.
    pub fn result(&self, call: &Value, outcome: &Outcome) -> Value {
        let (id, name, _) = self.parts(call);
        let searched = self.deferred.as_ref().filter(|_| name == SEARCH_TOOL);
        searched
            .and_then(|tools| deferred::loading(self.dialect, tools, id, outcome))
            .unwrap_or_else(|| self.dialect.result(id, name, outcome))
    }

    /// A call's id, name and input.
    fn parts<'a>(&self, call: &'a Value) -> (&'a str, &'a str, &'a Value) {
        let gemini = call.get("functionCall").unwrap_or(call);
        let (id, function, input) = match self.dialect {
            Dialect::OpenAiChat | Dialect::OpenAiChatStrict => {
                (call.text("id"), &call["function"], "arguments")
            }
            Dialect::OpenAiResponses | Dialect::OpenAiResponsesStrict => {
                (call.text("call_id"), call, "arguments")
            }
            Dialect::Anthropic => (call.text("id"), call, "input"),
            Dialect::Gemini => (gemini.text("id"), gemini, "args"),
        };
        let name = if call["type"] == "tool_search_call" {
            Some(SEARCH_TOOL)
        } else {
            function.text("name")
        };
        (
            id.unwrap_or_default(),
            name.unwrap_or_default(),
            &function[input],
        )
    }
}
