//! Tools, calls and results in each provider's own form.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use toolwire_spec::json::Members;
use toolwire_spec::names::SEARCH_TOOL;

use super::ToolDefinition;
use super::deferred::{self, Deferred};
use super::portable::{portable, safe_key};
use super::restore::Shape;
use super::results::Media;
use super::strict::Allowance;
use crate::{Error, Outcome, Result, ToolCall};

/// The names under which one provider or another gives a call's input.
const INPUT_KEYS: [&str; 4] = ["args", "arguments", "input", "parameters"];

/// A provider's form of tools.
///
/// ```
/// use toolwire::model::{Dialect, ToolDefinition};
///
/// let tools = Dialect::Anthropic.present(&ToolDefinition::fixed())?;
/// assert_eq!(tools.definitions()[0]["name"], "connection_search");
/// # Ok::<(), toolwire::Error>(())
/// ```
///
/// A dialect adapts schemas and results to what providers accept:
///
/// - It inlines references, cuts recursion, and drops keywords that a provider refuses. Calls are still validated against
///   the whole schema.
/// - It shows a key such as `match[year]` as `match_year`, and maps it back.
/// - In OpenAI's strict mode, the model writes null for each field that it leaves out. Those nulls are dropped, so a strict
///   tool cannot clear an optional field. A tool that cannot be strict is sent as an ordinary one.
/// - Pictures and PDFs in a result are sent as media if their bytes prove their type and they are within the provider's
///   limits. Other files are replaced by their type and size. So are all files in Chat Completions, whose
///   results hold only text.
/// - For Anthropic and Gemini, a status of 400 or more is flagged as an error. Gemini gives `$ref` keys a meaning of its
///   own, so it gets a result that has one as text.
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
    /// The function declarations of Gemini's `generateContent`.
    Gemini,
    /// Anthropic's Messages in strict mode. A tool that cannot be strict, or is past Anthropic's bounds, is sent plain.
    AnthropicStrict,
    /// Gemini's Interactions.
    GeminiInteractions,
    /// Amazon Bedrock's Converse, as JSON. Bytes are in base64.
    BedrockConverse,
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
    pub(super) media: Media,
}

impl Dialect {
    /// Writes the tools for this provider. It fails if there are more than the provider takes in one request.
    pub fn present(self, tools: &[ToolDefinition]) -> Result<ProviderTools> {
        let most = match self {
            Self::Anthropic | Self::AnthropicStrict | Self::BedrockConverse => usize::MAX,
            Self::Gemini | Self::GeminiInteractions => 512,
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
            media: Media::All,
        };
        let mut allowance = Allowance::new();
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
            let description = &tool.description;
            // Responses would make a tool strict by itself unless it is told not to.
            let mut definition = match self {
                Self::OpenAiChat | Self::OpenAiChatStrict => {
                    json!({ "type": "function", "function": { "name": name, "description": description, "parameters": schema, "strict": strict } })
                }
                Self::OpenAiResponses | Self::OpenAiResponsesStrict => {
                    json!({ "type": "function", "name": name, "description": description, "parameters": schema, "strict": strict })
                }
                Self::Anthropic => {
                    json!({ "name": name, "description": description, "input_schema": schema })
                }
                Self::AnthropicStrict => match allowance.strict(&schema) {
                    Some(schema) => {
                        json!({ "name": name, "description": description, "input_schema": schema, "strict": true })
                    }
                    None => {
                        json!({ "name": name, "description": description, "input_schema": schema })
                    }
                },
                Self::GeminiInteractions => {
                    json!({ "type": "function", "name": name, "description": description, "parameters": schema })
                }
                Self::BedrockConverse => {
                    // It refuses an empty description.
                    let description = if description.is_empty() {
                        &name
                    } else {
                        description
                    };
                    json!({ "toolSpec": { "name": name, "description": description, "inputSchema": { "json": schema } } })
                }
                Self::Gemini => {
                    json!({ "name": name, "description": description, "parametersJsonSchema": schema })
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

    /// Gives pictures and PDFs only as their type and size, for a model that takes none in a result, such as Gemini 2.5.
    #[must_use]
    pub fn without_media(self) -> Self {
        Self {
            media: Media::None,
            ..self
        }
    }

    #[cfg(feature = "rig")]
    pub(crate) fn with_only_pictures(self) -> Self {
        Self {
            media: Media::Pictures,
            ..self
        }
    }

    /// Our form of the provider's call: an element of `tool_calls`, a `function_call` item, a `tool_use` block, or a
    /// part with a `functionCall` or a `toolUse`. It fails if the call has another form, or its tool is not one of these.
    /// `connection_call` still reaches all.
    pub fn call(&self, call: &Value) -> Result<ToolCall> {
        let Parts {
            id,
            name,
            function,
            input_key,
        } = self.parts(call);
        let has_other_input = INPUT_KEYS
            .iter()
            .any(|key| *key != input_key && !function[key].is_null());
        let is_of_interactions = self.dialect == Dialect::Gemini && function.get("type").is_some();
        if name.is_empty() || has_other_input || is_of_interactions {
            return Err(Error::invalid(format!(
                "nothing ran: the call does not have the form of the dialect `{:?}`",
                self.dialect
            )));
        }
        let input = &function[input_key];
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
        let Parts { id, name, .. } = self.parts(call);
        let searched = self.deferred.as_ref().filter(|_| name == SEARCH_TOOL);
        searched
            .and_then(|tools| deferred::loading(self.dialect, tools, id, outcome))
            .unwrap_or_else(|| self.dialect.result(id, name, outcome, self.media))
    }

    fn parts<'a>(&self, call: &'a Value) -> Parts<'a> {
        let within = |key: &str| call.get(key).unwrap_or(call);
        let (id, function, input_key) = match self.dialect {
            Dialect::OpenAiChat | Dialect::OpenAiChatStrict => {
                (call.text("id"), &call["function"], "arguments")
            }
            Dialect::OpenAiResponses | Dialect::OpenAiResponsesStrict => {
                (call.text("call_id"), call, "arguments")
            }
            Dialect::Anthropic | Dialect::AnthropicStrict => (call.text("id"), call, "input"),
            Dialect::Gemini => (
                within("functionCall").text("id"),
                within("functionCall"),
                "args",
            ),
            Dialect::GeminiInteractions => (call.text("id"), call, "arguments"),
            Dialect::BedrockConverse => (
                within("toolUse").text("toolUseId"),
                within("toolUse"),
                "input",
            ),
        };
        let name = if call["type"] == "tool_search_call" {
            Some(SEARCH_TOOL)
        } else {
            function.text("name")
        };
        Parts {
            id: id.unwrap_or_default(),
            name: name.unwrap_or_default(),
            function,
            input_key,
        }
    }
}

/// A provider's call, taken apart.
struct Parts<'a> {
    id: &'a str,
    name: &'a str,
    /// The object that has the name and the input.
    function: &'a Value,
    input_key: &'static str,
}
