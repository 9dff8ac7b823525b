//! Answers an MCP client from a registry, and puts pauses to its user.

use std::sync::Arc;

use axum::http::request::Parts;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::watch;
use toolwire_spec::json::Members;
use toolwire_spec::names::{CALL_TOOL, RUN_TOOL, SEARCH_TOOL, SEPARATOR};
use toolwire_spec::schema::children;

use crate::model::{Dialect, ProviderTools, ToolDefinition};
use crate::{Answer, Error, ErrorKind, Outcome, Pause, PauseKind, Session, ToolCall};

/// The key of our one question among a result's input requests.
const QUESTION: &str = "toolwire";

#[derive(Clone)]
pub(super) struct Gateway {
    pub session: Session,
    pub direct: bool,
    pub programs: bool,
    /// Ends when the server is to stop.
    pub stop: Shared<BoxFuture<'static, ()>>,
    /// Each call in flight holds a receiver of it.
    pub calls: Arc<watch::Sender<()>>,
}

impl Gateway {
    fn session_of(&self, context: &RequestContext<RoleServer>) -> Session {
        context
            .extensions
            .get::<Parts>()
            .and_then(|parts| parts.extensions.get())
            .unwrap_or(&self.session)
            .clone()
    }

    /// In direct mode a client decides about each tool by its name, so the fixed tools must not lead round that. Only
    /// reading an offloaded result needs one of them.
    fn offers(&self, request: &CallToolRequestParams) -> bool {
        let inner = request
            .arguments
            .as_ref()
            .and_then(|arguments| arguments.get("name")?.as_str());
        let reads = inner
            .and_then(|name| name.strip_prefix(CALL_TOOL))
            .is_some_and(|rest| rest.starts_with(SEPARATOR));
        if request.name == RUN_TOOL && self.session.runs_programs() {
            return self.programs;
        }
        !self.direct || (request.name != SEARCH_TOOL && (request.name != CALL_TOOL || reads))
    }

    async fn call(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (session, _in_flight) = (self.session_of(context), self.calls.subscribe());
        let is_offered = self.offers(&request);
        let mut outcome = match (request.request_state, request.input_responses) {
            _ if self.stop.clone().now_or_never().is_some() => Outcome::Failed(Error::of(
                ErrorKind::Cancelled,
                "the server is stopping, so the call did not run",
            )),
            _ if !is_offered => {
                let message = format!(
                    "there is no tool `{}`; call each tool by its own name",
                    request.name
                );
                Outcome::Failed(Error::of(ErrorKind::UnknownTool, message))
            }
            (Some(pause_id), Some(replies)) => {
                go_on(
                    &session,
                    &pause_id,
                    replies.get(QUESTION).unwrap_or(&Value::Null),
                )
                .await
            }
            _ => {
                let call =
                    ToolCall::new(request.name, request.arguments.unwrap_or_default().into());
                session
                    .call(if self.direct && call.name != RUN_TOOL {
                        with_own_keys(&session, call).await
                    } else {
                        call
                    })
                    .await
            }
        };
        while let Outcome::Paused(pause) = &outcome {
            if context
                .client_capabilities()
                .is_none_or(|capabilities| capabilities.elicitation.is_none())
            {
                let _ = session.withdraw(&pause.id).await;
                let message = format!(
                    "the call did not run: it needs the user, and this MCP client cannot ask them (no elicitation). {}",
                    pause.prompt
                );
                outcome = Outcome::Failed(
                    with_account(&session, &pause.id, Error::of(ErrorKind::Denied, message)).await,
                );
            } else if context
                .protocol_version()
                .is_some_and(|version| version >= ProtocolVersion::NO_INITIALIZE)
            {
                let requests = json!({ QUESTION: { "method": "elicitation/create", "params": question(pause) } });
                return typed(
                    json!({ "resultType": "input_required", "inputRequests": requests, "requestState": pause.id }),
                )
                .map(CallToolResponse::InputRequired);
            } else {
                let request =
                    typed(json!({ "method": "elicitation/create", "params": question(pause) }))?;
                // A server that is stopping takes no more requests, so the reply could not come.
                let reply = tokio::select! {
                    reply = context.peer.send_request(request) => reply.map_or(Value::Null, |reply| json!(reply)),
                    () = self.stop.clone() => Value::Null,
                };
                outcome = go_on(&session, &pause.id, &reply).await;
            }
        }
        let text = |text: String| json!([{ "type": "text", "text": text }]);
        let result = match outcome {
            Outcome::Done(output) => match (output.parts(), output.value()) {
                (Some(parts), _) => json!({ "content": parts }),
                (_, Value::String(words)) => json!({ "content": text(words.clone()) }),
                (_, value @ Value::Object(_)) => {
                    json!({ "content": text(value.to_string()), "structuredContent": value })
                }
                (_, value) => json!({ "content": text(value.to_string()) }),
            },
            Outcome::Failed(error) => {
                json!({ "content": text(error.whole_text()), "isError": true })
            }
            Outcome::Paused(pause) => json!({ "content": text(pause.prompt), "isError": true }),
        };
        let mut result: rmcp::model::CallToolResult = typed(result)?;
        result.result_type = rmcp::model::CallToolResult::success(Vec::new()).result_type;
        Ok(CallToolResponse::Complete(result))
    }
}

impl ServerHandler for Gateway {
    fn get_info(&self) -> ServerConfig {
        let mut config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        config.server_info = Implementation::new("toolwire", env!("CARGO_PKG_VERSION"));
        config
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let session = self.session_of(&context);
        let tools = match self.direct {
            true => session
                .available_tools()
                .await
                .map(|tools| tools.into_iter().map(with_safe_keys).collect()),
            false => session.listing().await.map(|listing| {
                let mut tools = ToolDefinition::fixed();
                tools[0].description += &format!("\n\n{listing}");
                tools
            }),
        };
        let mut tools =
            tools.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        tools.extend((self.programs && session.runs_programs()).then(ToolDefinition::program));
        Ok(ListToolsResult::with_all_items(typed(json!(tools))?))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        context
            .ct
            .run_until_cancelled(self.call(request, &context))
            .await
            .unwrap_or_else(|| Err(ErrorData::internal_error("cancelled", None)))
    }
}

/// The tool as providers take it, if it has a key that one of them would refuse. A client hands its list on as it is.
fn renamed(tool: &ToolDefinition) -> Option<ProviderTools> {
    fn has_unsafe_key(schema: &Value) -> bool {
        let is_safe = |key: &str| {
            (1..=64).contains(&key.len())
                && key
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        };
        let mut found = schema.entries("properties").any(|(key, _)| !is_safe(key));
        children(schema, &mut |child| found |= has_unsafe_key(child));
        found
            || schema
                .entries("$defs")
                .any(|(_, definition)| has_unsafe_key(definition))
    }
    has_unsafe_key(&tool.input_schema)
        .then(|| Dialect::Anthropic.present(std::slice::from_ref(tool)).ok())?
}

fn with_safe_keys(tool: ToolDefinition) -> ToolDefinition {
    match renamed(&tool) {
        Some(presented) => ToolDefinition {
            input_schema: presented.definitions()[0]["input_schema"].clone(),
            ..tool
        },
        None => tool,
    }
}

/// Maps the keys of [`with_safe_keys`] back. The tool's own keys pass as they are.
async fn with_own_keys(session: &Session, call: ToolCall) -> ToolCall {
    if !call.name.contains('*')
        && let Ok([tool]) = session.tools(&[&call.name]).await.as_deref()
        && let Some(presented) = renamed(tool)
        && let Ok(restored) = presented
            .call(&json!({ "name": presented.definitions()[0]["name"], "input": call.input }))
    {
        return restored;
    }
    call
}

fn question(pause: &Pause) -> Value {
    let message = match &pause.challenge {
        Some(challenge) => {
            let lines = [
                &challenge.url,
                &challenge.user_code,
                &challenge.instructions,
            ]
            .into_iter()
            .flatten()
            .map(String::as_str);
            format!(
                "{}\n{}\nAccept once you have signed in.",
                pause.prompt,
                lines.collect::<Vec<_>>().join("\n")
            )
        }
        None => {
            let about = [&pause.operation, &pause.summary]
                .into_iter()
                .flatten()
                .map(|line| format!("{line}\n"));
            format!(
                "{}\n{}{:#}",
                pause.prompt,
                about.collect::<String>(),
                pause.input
            )
        }
    };
    json!({ "mode": "form", "message": message, "requestedSchema": { "type": "object", "properties": {} } })
}

/// Anything but an accepted elicitation ends the call.
async fn go_on(session: &Session, pause_id: &str, reply: &Value) -> Outcome {
    let went_on = async {
        let is_sign_in = session
            .pauses()
            .await?
            .iter()
            .any(|pause| pause.id == pause_id && pause.kind == PauseKind::SignIn);
        match (is_sign_in, reply["action"] == "accept") {
            (false, accepted) => {
                session
                    .answer(
                        pause_id,
                        if accepted {
                            Answer::Approve
                        } else {
                            Answer::Deny
                        },
                    )
                    .await
            }
            (true, true) => match session.resume(pause_id).await? {
                Outcome::Paused(pause) if pause.kind == PauseKind::SignIn => session
                    .withdraw(pause_id)
                    .await
                    .and(Err(Error::authorization_failed("sign_in_incomplete", true))),
                outcome => Ok(outcome),
            },
            (true, false) => session
                .withdraw(pause_id)
                .await
                .and(Err(Error::authorization_failed("sign_in_cancelled", false))),
        }
    };
    match went_on.await {
        Ok(outcome) => outcome,
        Err(error) => Outcome::Failed(with_account(session, pause_id, error).await),
    }
}

/// If the pause was a program's, the model has to learn what that had done before it.
async fn with_account(session: &Session, pause_id: &str, error: Error) -> Error {
    match session.outcome(pause_id).await {
        Ok(Outcome::Failed(ended)) if ended.report().is_some() => {
            error.reworded(|message| format!("{message}\n{}", ended.whole_text()))
        }
        _ => error,
    }
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}
