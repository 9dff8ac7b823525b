//! The two services that the agent talks to, on loopback. They stand in for someone else's.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, OnceLock};

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use axum::{Json, Router};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::StreamableHttpService;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};

pub const TOKEN: &str = "example-token";

static ADDRESS: OnceLock<SocketAddr> = OnceLock::new();
static TICKETS: Mutex<Vec<Value>> = Mutex::new(Vec::new());

pub async fn start() -> std::io::Result<()> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    ADDRESS.get_or_init(|| address);
    let handbook = StreamableHttpService::new(
        || Ok(Handbook),
        Arc::new(LocalSessionManager::default()),
        Default::default(),
    );
    let app = Router::new()
        .route("/api/{workspace}/tickets", get(list).post(create))
        .nest_service("/mcp", handbook);
    tokio::spawn(axum::serve(listener, app).into_future());
    Ok(())
}

pub fn url(path: &str) -> String {
    format!("http://{}{path}", ADDRESS.wait())
}

fn check(headers: &HeaderMap) -> Result<(), StatusCode> {
    let is_known = headers
        .get("authorization")
        .is_some_and(|value| *value == format!("Bearer {TOKEN}"));
    is_known.then_some(()).ok_or(StatusCode::UNAUTHORIZED)
}

async fn list(
    Path(workspace): Path<String>,
    headers: HeaderMap,
) -> Result<Json<Value>, StatusCode> {
    check(&headers)?;
    Ok(Json(
        TICKETS
            .lock()
            .unwrap()
            .iter()
            .filter(|ticket| ticket["workspace"] == workspace)
            .cloned()
            .collect(),
    ))
}

async fn create(
    Path(workspace): Path<String>,
    headers: HeaderMap,
    Json(mut ticket): Json<Value>,
) -> Result<(StatusCode, Json<Value>), StatusCode> {
    check(&headers)?;
    let mut tickets = TICKETS.lock().unwrap();
    (ticket["id"], ticket["workspace"]) = ((tickets.len() + 1).into(), workspace.into());
    tickets.push(ticket.clone());
    Ok((StatusCode::CREATED, Json(ticket)))
}

struct Handbook;

impl ServerHandler for Handbook {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = json!([{
            "name": "look_up",
            "description": "Looks up how to help with a topic, such as a password or a refund.",
            "inputSchema": { "type": "object", "required": ["topic"], "properties": { "topic": { "type": "string" } } },
        }]);
        Ok(ListToolsResult::with_all_items(
            serde_json::from_value(tools).unwrap(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let advice = match request
            .arguments
            .unwrap_or_default()
            .get("topic")
            .and_then(Value::as_str)
        {
            Some("password") => "Send a reset link. Never ask for the old password.",
            Some("refund") => "Refund within 30 days without asking why.",
            _ => "The handbook has nothing on that.",
        };
        Ok(CallToolResponse::Complete(
            rmcp::model::CallToolResult::structured(json!({ "advice": advice })),
        ))
    }
}
