//! What a model is shown: definitions, dialects, search and turns.

use super::*;

traits! {
    Turn: Plain, Clone, PartialEq, Serde;
    TurnState: Plain, Clone, PartialEq;
    ToolDefinition: Plain, Clone, PartialEq, Serde;
    Dialect: Plain, Clone, Copy, PartialEq, Eq;
    ProviderTools: Plain, Clone;
    ModelOutput: Plain, Clone, Default;
    SearchReply: Plain, Clone, PartialEq, Serde;
    SearchResult: Plain, Clone, PartialEq, Serde;
    Unavailable: Plain, Clone, PartialEq, Serde;
}

fields! {
    ToolDefinition { name: String, description: String, input_schema: Value,
        operation: Option<String>, annotations: Value }
    SearchReply { results: Vec<SearchResult>, searched: usize, remaining: usize,
        unavailable: Vec<Unavailable>, suppliers: Vec<SearchResult> }
    SearchResult { tool: String, description: String, signature: String, needs: BTreeMap<String,
        Vec<String>> }
    Unavailable { connection: String, error: String }
}

variants! {
    TurnState { Ended(Vec<Value>), Waiting(Vec<Pause>) }
    Dialect { OpenAiChat, OpenAiChatStrict, OpenAiResponses, OpenAiResponsesStrict, Anthropic,
        Gemini }
}

functions! {
    ToolDefinition;
    fn fixed() -> Vec<ToolDefinition>;
    fn program() -> ToolDefinition;
}

functions! {
    Dialect;
    fn present(this: Dialect, tools: &[ToolDefinition]) -> Result<ProviderTools>;
    fn present_deferred(this: Dialect, tools: &[ToolDefinition]) -> Result<ProviderTools>;
}

functions! {
    ProviderTools;
    fn definitions(this: &ProviderTools) -> &[Value];
    fn call(this: &ProviderTools, call: &Value) -> Result<ToolCall>;
    fn result(this: &ProviderTools, call: &Value, outcome: &Outcome) -> Value;
}

functions! {
    ModelOutput;
    fn offload() -> ModelOutput;
    fn offload_above(this: ModelOutput, bytes: usize) -> ModelOutput;
    fn compact() -> ModelOutput;
    fn select(this: ModelOutput, tool: impl Into<String>,
        fields: impl IntoIterator<Item = impl Into<String>>) -> ModelOutput;
}

functions! {
    Turn;
    fn new(calls: impl IntoIterator<Item = Value>) -> Turn;
}

/// A match on `TurnState` needs no arm for later variants.
fn turn_state(state: TurnState) {
    let (TurnState::Ended(_) | TurnState::Waiting(_)) = state;
}
