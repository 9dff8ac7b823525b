//! Answers an MCP client from a registry.

use std::sync::Arc;

use axum::http::request::Parts;
use futures_util::future::{BoxFuture, Shared};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, DiscoverResult, Implementation,
    InitializeRequestParams, InitializeResult, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;
use tokio::sync::{mpsc, watch};
use toolwire_spec::names::{CALL_TOOL, RUN_TOOL, SEARCH_TOOL, SEPARATOR};

use super::call::ClientCall;
use super::results::{internal_error, typed};
use super::safe_keys::with_safe_keys;
use crate::model::ToolDefinition;
use crate::{EventKind, Result, Session, ToolCall};

/// How many reports of progress wait for a slow client. Further ones are dropped.
const MOST_REPORTS: usize = 64;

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
    pub fn offers(&self, call: &ToolCall) -> bool {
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

    /// Without `direct` they come with the listing and with search results.
    async fn instructions(&self, context: &RequestContext<RoleServer>) -> Option<String> {
        if self.direct {
            self.session_of(context).instructions().await
        } else {
            None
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

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        context.peer.set_peer_info(request.clone());
        let mut result = self.negotiate_initialize(&request)?;
        result.instructions = self.instructions(&context).await;
        Ok(result)
    }

    async fn discover(
        &self,
        context: RequestContext<RoleServer>,
    ) -> Result<DiscoverResult, ErrorData> {
        let mut info = self.get_info();
        info.instructions = self.instructions(&context).await;
        Ok(DiscoverResult::from_server_info(
            self.supported_protocol_versions().into_owned(),
            info,
        ))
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
        let (reporter, mut reports) = mpsc::channel(MOST_REPORTS);
        let token = context.meta.get_progress_token();
        let session = self.session_of(&context).for_request(move |event| {
  if let (Some(token), EventKind::Progress { progress, total, message }) = (&token, &event.kind) {
    let _ = reporter.try_send(json!({ "progressToken": token, "progress": progress, "total": total, "message": message }));
  }
});
        let relay = async |report| {
            if let Ok(report) = typed(report) {
                let _ = context.peer.notify_progress(report).await;
            }
        };
        let mut call = std::pin::pin!(ClientCall::answer(self, session, request, &context));
        let response = loop {
            tokio::select! {
                          biased;
                          () = context.ct.cancelled() => return Err(internal_error("cancelled")),
                          response = &mut call => break response,
                          Some(report) = reports.recv() => relay(report).await,
            }
        };
        while let Ok(report) = reports.try_recv() {
            relay(report).await;
        }
        response
    }
}
