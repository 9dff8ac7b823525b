//! Answers an MCP client from a registry.

use std::sync::Arc;

use axum::http::request::Parts;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::watch;
use toolwire_spec::names::{CALL_TOOL, RUN_TOOL, SEARCH_TOOL, SEPARATOR};

use super::questions::{self, Question};
use super::safe_keys::{with_own_keys, with_safe_keys};
use crate::model::ToolDefinition;
use crate::{Error, ErrorKind, Outcome, Output, Pause, Result, Session, ToolCall};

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
    /// The session that the HTTP endpoint has put into the request, or else the server's own.
    fn session_of(&self, context: &RequestContext<RoleServer>) -> Session {
        let authenticated = context
            .extensions
            .get::<Parts>()
            .and_then(|parts| parts.extensions.get());
        authenticated.unwrap_or(&self.session).clone()
    }

    /// In direct mode a client decides about each tool by its name, so the fixed tools must not lead round that. Only
    /// reading an offloaded result needs one of them.
    fn offers(&self, call: &ToolCall) -> bool {
        match call.name.as_str() {
            RUN_TOOL if self.session.runs_programs() => self.programs,
            SEARCH_TOOL if self.direct => false,
            CALL_TOOL if self.direct => {
                let inner = call.input["name"].as_str().unwrap_or_default();
                inner.starts_with(&format!("{CALL_TOOL}{SEPARATOR}"))
            }
            _ => true,
        }
    }

    async fn call(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let _in_flight = self.calls.subscribe();
        let session = self.session_of(context);
        let call = ToolCall::new(request.name, request.arguments.unwrap_or_default().into());
        let reply = request
            .input_responses
            .and_then(|replies| replies.get(QUESTION).cloned());
        let can_ask = context
            .client_capabilities()
            .is_some_and(|capabilities| capabilities.elicitation.is_some());
        // From 2026-07-28 on a server sends no requests. Its question is a result, and the client calls again.
        let asks_in_result = context
            .protocol_version()
            .is_some_and(|version| version >= ProtocolVersion::NO_INITIALIZE);

        let started = self
            .start(&session, &call, request.request_state.as_deref(), reply)
            .await;
        let mut outcome = started.unwrap_or_else(Outcome::Failed);
        loop {
            outcome = match outcome {
                Outcome::Done(output) => return complete(result_of(&output)),
                Outcome::Failed(error) => {
                    return complete(
                        json!({ "content": text(error.whole_text()), "isError": true }),
                    );
                }
                Outcome::Paused(pause) if !can_ask => questions::refuse(&session, &pause).await,
                Outcome::Paused(pause) if asks_in_result => return input_required(&pause, &call),
                Outcome::Paused(pause) => {
                    let reply = self.ask(&pause, context).await?;
                    Question::about(&pause).settle(&session, &reply).await
                }
            };
        }
    }

    /// Makes a new call, or goes on with the one that `state` names.
    async fn start(
        &self,
        session: &Session,
        call: &ToolCall,
        state: Option<&str>,
        reply: Option<Value>,
    ) -> Result<Outcome> {
        if self.stop.clone().now_or_never().is_some() {
            return Err(Error::of(
                ErrorKind::Cancelled,
                "the server is stopping, so the call did not run",
            ));
        }
        if !self.offers(call) {
            let message = format!(
                "there is no tool `{}`; call each tool by its own name",
                call.name
            );
            return Err(Error::of(ErrorKind::UnknownTool, message));
        }
        if let Some(state) = state {
            let question = Question::from_state(state, call)?;
            return match reply {
                Some(reply) => Ok(question.settle(session, &reply).await),
                // It is asked again. Starting anew would repeat the writes that a program has made so far.
                None => session.outcome(&question.pause_id).await,
            };
        }
        // The call has no id, and so gets a random one. A client reuses its request ids.
        let mut call = call.clone();
        if self.direct && call.name != RUN_TOOL {
            call = with_own_keys(session, call).await;
        }
        Ok(session.call(call).await)
    }

    /// The client's reply to a question about the pause, or null if none comes.
    async fn ask(
        &self,
        pause: &Pause,
        context: &RequestContext<RoleServer>,
    ) -> Result<Value, ErrorData> {
        let request = typed(questions::elicitation(pause))?;
        // A server that is stopping takes no more requests, so the reply could not come.
        tokio::select! {
            reply = context.peer.send_request(request) => Ok(reply.map_or(Value::Null, |reply| json!(reply))),
            () = self.stop.clone() => Ok(Value::Null),
        }
    }

    async fn tools(&self, session: &Session) -> Result<Vec<ToolDefinition>> {
        let mut tools;
        if self.direct {
            tools = session
                .available_tools()
                .await?
                .into_iter()
                .map(with_safe_keys)
                .collect::<Vec<_>>();
        } else {
            tools = ToolDefinition::fixed();
            tools[0].description += &format!("\n\n{}", session.listing().await?);
        }
        if self.programs && session.runs_programs() {
            tools.push(ToolDefinition::program());
        }
        Ok(tools)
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
        let tools = self
            .tools(&self.session_of(&context))
            .await
            .map_err(internal_error)?;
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
            .unwrap_or_else(|| Err(internal_error("cancelled")))
    }
}

fn result_of(output: &Output) -> Value {
    if let Some(parts) = output.parts() {
        return json!({ "content": parts });
    }
    match output.value() {
        Value::String(words) => json!({ "content": text(words.clone()) }),
        value @ Value::Object(_) => {
            json!({ "content": text(value.to_string()), "structuredContent": value })
        }
        value => json!({ "content": text(value.to_string()) }),
    }
}

fn text(text: String) -> Value {
    json!([{ "type": "text", "text": text }])
}

fn complete(result: Value) -> Result<CallToolResponse, ErrorData> {
    let mut result: CallToolResult = typed(result)?;
    result.result_type = CallToolResult::success(Vec::new()).result_type;
    Ok(CallToolResponse::Complete(result))
}

fn input_required(pause: &Pause, call: &ToolCall) -> Result<CallToolResponse, ErrorData> {
    let result = json!({
        "resultType": "input_required",
        "inputRequests": { QUESTION: questions::elicitation(pause) },
        "requestState": Question::about(pause).to_state(call),
    });
    typed(result).map(CallToolResponse::InputRequired)
}

fn internal_error(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value).map_err(internal_error)
}
