//! Tools, calls and results in each provider's own form.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use toolwire_spec::json::{Members, excerpt};

use super::ToolDefinition;
use super::portable::{portable, safe_key};
use super::restore::Shape;
use crate::{Error, Outcome, Result, ToolCall};

/// OpenAI's bound, in characters.
const LONGEST_DESCRIPTION: usize = 1_024;

/// A provider's form of tools.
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
    dialect: Dialect,
    definitions: Vec<Value>,
    /// The tool's own name and its shape, by the name that the provider knows.
    tools: HashMap<String, (String, Shape)>,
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
        let mut taken: HashSet<String> = tools.iter().map(|tool| tool.name.clone()).collect();
        let mut presented = ProviderTools { dialect: self, definitions: Vec::new(), tools: HashMap::new() };
        for tool in tools {
            let starts_well = tool.name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
            let name = if starts_well { tool.name.clone() } else { safe_key(&tool.name, &mut taken) };
            let (schema, shape, strict) =
                portable(&tool.input_schema, matches!(self, Self::OpenAiChatStrict | Self::OpenAiResponsesStrict));
            let (whole, short) = (&tool.description, excerpt(&tool.description, LONGEST_DESCRIPTION - 1));
            // Responses would make a tool strict by itself unless it is told not to.
            let mut definition = match self {
                Self::OpenAiChat | Self::OpenAiChatStrict => {
                    json!({ "type": "function", "function": { "name": name, "description": short, "parameters": schema, "strict": strict } })
                }
                Self::OpenAiResponses | Self::OpenAiResponsesStrict => {
                    json!({ "type": "function", "name": name, "description": short, "parameters": schema, "strict": strict })
                }
                Self::Anthropic => json!({ "name": name, "description": whole, "input_schema": schema }),
                Self::Gemini => json!({ "name": name, "description": whole, "parametersJsonSchema": schema }),
            };
            definition.sort_all_objects();
            if presented.tools.insert(name, (tool.name.clone(), shape)).is_none() {
                presented.definitions.push(definition);
            }
        }
        Ok(presented)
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
            return Err(crate::engine::no_such_tool(name, self.tools.keys().map(String::as_str)));
        };
        let input = match input {
            Value::String(text) if text.trim().is_empty() => Value::Null,
            Value::String(text) => serde_json::from_str(text)
                .map_err(|error| Error::invalid(format!("the arguments are not valid JSON: {error}")))?,
            input => input.clone(),
        };
        Ok(ToolCall::new(tool, shape.restore(input)).with_id(id))
    }

    /// The provider's form of a result for its call: a `tool` message, a `function_call_output` item, a `tool_result`
    /// block, or a part with a `functionResponse`.
    pub fn result(&self, call: &Value, outcome: &Outcome) -> Value {
        let (id, name, _) = self.parts(call);
        let (value, failed) = (outcome.to_model(), matches!(outcome, Outcome::Failed(_)));
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let parts = if let Outcome::Done(output) = outcome { output.parts() } else { None };
        let is_image = |part: &Value| {
            part["type"] == "image"
                && matches!(part.text("mimeType"), Some("image/png" | "image/jpeg" | "image/gif" | "image/webp"))
        };
        // Base64 in a text would cost many tokens, and mean nothing to the model.
        let words = |part: &Value| match part.text("text") {
            Some(text) => text.to_owned(),
            None if part.get("data").or(part["resource"].get("blob")).is_some() => {
                format!("[{} content that cannot be shown here]", part.text("type").unwrap_or("binary"))
            }
            None => part.to_string(),
        };
        let content = |image: &dyn Fn(&Value) -> Value, kind: &str| match parts {
            Some(parts) => parts
                .iter()
                .map(|part| if is_image(part) { image(part) } else { json!({ "type": kind, "text": words(part) }) })
                .collect(),
            None => Value::from(text(&value)),
        };
        let plain =
            parts.map_or_else(|| value.clone(), |parts| parts.iter().map(words).collect::<Vec<_>>().join("\n").into());
        match self.dialect {
            Dialect::OpenAiChat | Dialect::OpenAiChatStrict => {
                json!({ "role": "tool", "tool_call_id": id, "content": text(&plain) })
            }
            Dialect::OpenAiResponses | Dialect::OpenAiResponsesStrict => {
                let image = |part: &Value| json!({ "type": "input_image", "image_url": format!("data:{};base64,{}", text(&part["mimeType"]), text(&part["data"])) });
                json!({ "type": "function_call_output", "call_id": id, "output": content(&image, "input_text") })
            }
            Dialect::Anthropic => {
                let image = |part: &Value| json!({ "type": "image", "source": { "type": "base64", "media_type": part["mimeType"], "data": part["data"] } });
                json!({ "type": "tool_result", "tool_use_id": id, "content": content(&image, "text"), "is_error": failed })
            }
            Dialect::Gemini => {
                let mut response =
                    json!({ "name": name, "response": if failed { plain } else { json!({ "output": plain }) } });
                if !id.is_empty() {
                    response["id"] = id.into();
                }
                json!({ "functionResponse": response })
            }
        }
    }

    /// A call's id, name and input.
    fn parts<'a>(&self, call: &'a Value) -> (&'a str, &'a str, &'a Value) {
        let gemini = call.get("functionCall").unwrap_or(call);
        let (id, function, input) = match self.dialect {
            Dialect::OpenAiChat | Dialect::OpenAiChatStrict => (call.text("id"), &call["function"], "arguments"),
            Dialect::OpenAiResponses | Dialect::OpenAiResponsesStrict => (call.text("call_id"), call, "arguments"),
            Dialect::Anthropic => (call.text("id"), call, "input"),
            Dialect::Gemini => (gemini.text("id"), gemini, "args"),
        };
        (id.unwrap_or_default(), function.text("name").unwrap_or_default(), &function[input])
    }
}
