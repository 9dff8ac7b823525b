//! The two tools through which a model reaches all the others.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolwire_spec::names::{CALL_TOOL, RUN_TOOL, SEARCH_TOOL};

use super::ToolDefinition;
use crate::base::Reply;
use crate::directory::Directory;
use crate::result::READ_TOOL;
use crate::{Context, Error, Outcome, Output, Result, ToolCall};

const DEFAULT_LIMIT: usize = 10;
const RUNS: &str = "Runs a JavaScript program over the tools, and gives you only what it returns. Use it in place of many \
    calls, or to filter a large result. Search first for the tools' signatures.\n\
    `code` is the body of an async function. `await tools.name(input)` calls a tool, and gives its whole result: \
    `{status, body}` for an API. Write `tools[\"name\"]` for a name with a hyphen. `await tools.name.all(input)` gives the \
    items of every page, where the signature says `pages`. `Promise.all` runs calls side by side. A failure, a denial or a \
    status of 400 or more throws an error that you can catch, with `status` and `body`. An integer past 2^53 is a BigInt; \
    pass it on as it is.\n\
    `return` a small JSON value. `console.log` adds to `logs`. There is no network, file, module, timer, `Intl` or `URL`, and times \
    are in UTC. A rejection that nothing awaits or catches fails the program. Time, memory and \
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
        let schema = json!({ "properties": properties, "required": ["handle"], "type": "object" });
        Self::new(
            READ_TOOL,
            "Reads a part of a result that was cut, or too large to show.",
            schema,
            json!({ "readOnlyHint": true }),
        )
    }

    /// `connection_search` and `connection_call`. They never change, so a provider's prompt cache holds.
    pub fn fixed() -> Vec<Self> {
        let define = |name: &str,
                      description: &str,
                      required: &str,
                      properties: Value,
                      annotations: Value| {
            let input_schema = json!({ "additionalProperties": false, "properties": properties, "required": [required], "type": "object" });
            Self::new(name, description, input_schema, annotations)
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
                     a tool's exact name to see all of it: later results show only what is required.";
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
        let schema = json!({ "additionalProperties": false, "properties": { "code": code }, "required": ["code"], "type": "object" });
        Self::new(RUN_TOOL, RUNS, schema, json!({}))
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

/// What a model's call asks for.
pub(crate) enum ModelCall {
    Tool(ToolCall),
    /// With the input of `connection_search`.
    Search(Value),
    Program(ToolCall),
}

impl ModelCall {
    /// Unwraps `connection_call`, and tells the fixed tools from the others.
    pub fn of(mut call: ToolCall, runs_programs: bool) -> Result<Self> {
        if call.name == RUN_TOOL && runs_programs {
            return Ok(Self::Program(call));
        }
        if call.name == CALL_TOOL {
            call = inner_call(call)?;
        }
        if call.name == SEARCH_TOOL {
            return Ok(Self::Search(call.input));
        }
        // Reading gives a part of a result, so the fields have to be selected before that part is cut.
        if call.name == READ_TOOL && !call.select.is_empty() && call.input.is_object() {
            call.input["select"] = std::mem::take(&mut call.select).into();
        }
        Ok(Self::Tool(call))
    }
}

/// The call that `connection_call` stands for.
fn inner_call(outer: ToolCall) -> Result<ToolCall> {
    let mut given = outer.input;
    // Models quote a flag or a list, and write one field for a list of one.
    if let Some(all) = given.get_mut("all")
        && let Some(text) = all.as_str()
        && let Ok(flag) = text.parse()
    {
        *all = Value::Bool(flag);
    }
    if let Some(select) = given.get_mut("select")
        && let Some(text) = select.as_str()
    {
        let fields: Vec<String> =
            serde_json::from_str(text).unwrap_or_else(|_| vec![text.to_owned()]);
        *select = fields.into();
    }
    let inner: Call = read(
        given,
        "{ name: string; input?: object; all?: boolean; select?: string[] }",
    )?;
    Ok(ToolCall {
        id: outer.id,
        name: inner.name,
        input: inner.input,
        all: inner.all.unwrap_or(outer.all),
        select: inner.select.unwrap_or(outer.select),
    })
}

/// The outcome of a call of `connection_search`.
pub(crate) async fn answer_search(
    directory: &Directory,
    session: &Context,
    input: Value,
) -> Outcome {
    match search(directory, session, input).await {
        Ok(found) => Outcome::Done(Output::new(SEARCH_TOOL, Reply::Value(found), None)),
        Err(error) => Outcome::Failed(error),
    }
}

async fn search(directory: &Directory, session: &Context, input: Value) -> Result<Value> {
    let Search { query, limit } = read(input, "{ query: string; limit?: number }")?;
    let limit = limit.map_or(DEFAULT_LIMIT, |limit| (limit as usize).max(1));
    let found = super::search(directory, session, &query, limit).await?;
    let mut found = serde_json::to_value(found)?;
    found.sort_all_objects();
    Ok(found)
}

/// Reads an input, which a model may have written as JSON text.
fn read<T: DeserializeOwned>(input: Value, signature: &str) -> Result<T> {
    let read = match input {
        Value::String(text) => serde_json::from_str(&text),
        value => serde_json::from_value(value),
    };
    read.map_err(|error| {
        Error::invalid(format!(
            "the input is invalid: {error}\nIt has to be {signature}"
        ))
    })
}
