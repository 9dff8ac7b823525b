//! The two tools through which a model reaches all the others.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolwire_spec::names::{CALL_TOOL, RUN_TOOL, SEARCH_TOOL};

use super::ToolDefinition;
use crate::base::{Audience, Origin};
use crate::engine::{Engine, READ_TOOL};
use crate::{Context, Error, Outcome, Output, Result, ToolCall};

const DEFAULT_LIMIT: usize = 10;
const RUNS: &str = "Runs a JavaScript program over the tools, and gives you only what it returns. Use it in place of many \
    calls, or to filter a large result. Search first for the tools' signatures.\n\
    `code` is the body of an async function. `await tools.name(input)` calls a tool, and gives its whole result: \
    `{status, body}` for an API. Write `tools[\"name\"]` for a name with a hyphen. `await tools.name.all(input)` gives the \
    items of every page, where the signature says `pages`. `Promise.all` runs calls side by side. A failure, a denial or a \
    status of 400 or more throws an error that you can catch, with `status` and `body`. An integer past 2^53 is a BigInt; \
    pass it on as it is.\n\
    `return` a small JSON value. `console.log` adds to `logs`. There is no network, file, module or timer. Time, memory and \
    the number of calls are limited.\n\
    Syntax and tools' names are checked before anything runs. If a call needs the user's approval, the program waits and then \
    goes on by itself, so do not run it again. After an error, `writes` lists the calls that ran or may have run: leave \
    those out of the next program.\n\
    Example: const all = await tools.shop__orders_list.all({}); const late = all.filter(o => o.late); \
    await Promise.all(late.map(o => tools.shop__refund({id: o.id}))); return late.length;";

impl ToolDefinition {
    /// The tool that reads a result by its handle, for a model that has no `connection_call`.
    #[cfg(feature = "serve")]
    pub(crate) fn reader() -> Self {
        let properties = json!({
            "handle": { "type": "string" },
            "offset": { "description": "The first item, key or character.", "minimum": 0, "type": "integer" },
            "pointer": { "description": "A JSON pointer, such as /body/0.", "type": "string" },
            "select": { "description": "Gives only these fields.", "items": { "type": "string" }, "type": "array" },
        });
        Self {
            name: READ_TOOL.to_owned(),
            description: "Reads a part of a result that was cut, or too large to show.".to_owned(),
            input_schema: json!({ "properties": properties, "required": ["handle"], "type": "object" }),
            operation: None,
            annotations: json!({ "readOnlyHint": true }),
        }
    }

    /// `connection_search` and `connection_call`. They never change, so a provider's prompt cache holds.
    pub fn fixed() -> Vec<Self> {
        let define = |name: &str,
                      description: &str,
                      required: &str,
                      properties: Value,
                      annotations: Value| {
            let input_schema = json!({ "additionalProperties": false, "properties": properties, "required": [required], "type": "object" });
            Self {
                name: name.to_owned(),
                description: description.to_owned(),
                input_schema,
                operation: None,
                annotations,
            }
        };
        let search = json!({
            "limit": { "description": "How many results to give. The default is 10.", "maximum": 50, "minimum": 1, "type": "integer" },
            "query": { "description": "A few words on what to do, or a tool's name.", "type": "string" },
        });
        let call = json!({
            "all": { "description": "Reads every page of a list. It is for tools whose signature says `pages`.", "type": "boolean" },
            "input": { "additionalProperties": true, "description": "The tool's input, as its signature shows.", "type": "object" },
            "name": { "description": "The tool's name, exactly as search gave it.", "type": "string" },
            "select": { "description": "Gives only these fields of the result's body, such as `title` or `labels.name`. A path goes through lists.", "items": { "type": "string" }, "type": "array" },
        });
        let finds = "Finds tools of the connected services, and gives each one's signature. `needs` names the tools \
                     that supply its ids. Start the query with a connection's name and `__` to search it alone. Search for \
                     a tool's exact name to see all of it.";
        let calls = "Calls a tool that `connection_search` found. If a result has a `handle`, the tool `connection_call__read` \
                     gives the whole of it: its input is {handle, pointer?, offset?}.";
        vec![
            define(
                SEARCH_TOOL,
                finds,
                "query",
                search,
                json!({ "readOnlyHint": true }),
            ),
            define(CALL_TOOL, calls, "name", call, json!({})),
        ]
    }

    /// `connection_run`, for a registry that has programs turned on. It never changes either.
    pub fn program() -> Self {
        let code =
            json!({ "description": "The body of an async JavaScript function.", "type": "string" });
        Self {
            name: RUN_TOOL.to_owned(),
            description: RUNS.to_owned(),
            input_schema: json!({ "additionalProperties": false, "properties": { "code": code }, "required": ["code"], "type": "object" }),
            operation: None,
            annotations: json!({}),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Search {
    query: String,
    limit: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    name: String,
    #[serde(default)]
    input: Value,
    all: Option<bool>,
    select: Option<Vec<String>>,
}

/// Makes a model's call, which may be of one of the two fixed tools.
pub(crate) async fn call(engine: &Arc<Engine>, session: &Context, call: ToolCall) -> Outcome {
    if call.name == RUN_TOOL && engine.programs.is_some() {
        return Box::pin(engine.start_program(session, call, false))
            .await
            .unwrap_or_else(Outcome::Failed);
    }
    match unwrapped(call) {
        Ok(call) if call.name == SEARCH_TOOL => answer_search(engine, session, call.input).await,
        Ok(call) => engine.start(session, call, Audience::Model).await,
        Err(error) => Outcome::Failed(error),
    }
}

/// Like [`call`], for a call of a turn. See [`Engine::start_to_follow`].
pub(super) async fn call_to_follow(
    engine: &Arc<Engine>,
    session: &Context,
    call: ToolCall,
) -> Result<Outcome> {
    if call.name == RUN_TOOL && engine.programs.is_some() {
        return Box::pin(engine.start_program(session, call, true)).await;
    }
    match unwrapped(call) {
        Ok(call) if call.name == SEARCH_TOOL => {
            Ok(answer_search(engine, session, call.input).await)
        }
        Ok(call) => engine.start_to_follow(session, call).await,
        Err(error) => Ok(Outcome::Failed(error)),
    }
}

/// The call that `connection_call` stands for. Any other is itself.
fn unwrapped(call: ToolCall) -> Result<ToolCall> {
    let mut call = if call.name == CALL_TOOL {
        inner_call(call)?
    } else {
        call
    };
    // Reading gives one page, so the fields have to be selected before it, and not of it.
    if call.name == READ_TOOL && !call.select.is_empty() && call.input.is_object() {
        call.input["select"] = std::mem::take(&mut call.select).into();
    }
    Ok(call)
}

fn inner_call(call: ToolCall) -> Result<ToolCall> {
    let mut given = call.input;
    if let Some(flag) = given.get_mut("all") {
        *flag = flag
            .as_str()
            .and_then(|text| text.parse().ok())
            .map_or_else(|| flag.clone(), Value::Bool);
    }
    if let Some(fields @ Value::String(_)) = given.get_mut("select") {
        let list = fields
            .as_str()
            .and_then(|text| serde_json::from_str::<Vec<String>>(text).ok());
        *fields = list.map_or_else(|| json!([fields]), Value::from);
    }
    let Call {
        name,
        input,
        all,
        select,
    } = read(
        given,
        "{ name: string; input?: object; all?: boolean; select?: string[] }",
    )?;
    Ok(ToolCall {
        id: call.id,
        name,
        input,
        all: all.unwrap_or(call.all),
        select: select.unwrap_or(call.select),
    })
}

async fn answer_search(engine: &Arc<Engine>, session: &Context, input: Value) -> Outcome {
    let search = async {
        let Search { query, limit } = read(input, "{ query: string; limit?: number }")?;
        let mut reply = serde_json::to_value(
            super::search(
                engine,
                session,
                &query,
                limit.map_or(DEFAULT_LIMIT, |limit| (limit as usize).max(1)),
            )
            .await?,
        )?;
        reply.sort_all_objects();
        Ok(Output {
            tool: SEARCH_TOOL.to_owned(),
            ..Output::new(reply, Origin::Value)
        })
    };
    Box::pin(search)
        .await
        .map_or_else(Outcome::Failed, Outcome::Done)
}

fn read<T: DeserializeOwned>(input: Value, signature: &str) -> Result<T> {
    let read = if let Value::String(text) = &input {
        serde_json::from_str(text)
    } else {
        serde_json::from_value(input)
    };
    read.map_err(|error| {
        Error::invalid(format!(
            "the input is invalid: {error}\nIt has to be {signature}"
        ))
    })
}
