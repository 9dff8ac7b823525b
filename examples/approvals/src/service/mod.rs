//! The agent's service. It reads `ADDRESS`, `PAYMENTS_URL` and `STORE_KEY`, and keeps its state in the current folder.

mod audit;
mod chat;
mod failure;
mod inbox;

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Router, middleware};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Mutex;
use toolwire::model::{Dialect, ProviderTools, ToolDefinition};
use toolwire::store::SqlStore;
use toolwire::{Registry, Secret};

use crate::stand_ins::login;
use crate::{Result, connections};

struct App {
    registry: Registry,
    tools: ProviderTools,
    /// With many users, keep each chat in a row of your database, and lock only that row.
    chats: Mutex<chat::Chats>,
}

pub async fn serve() -> Result {
    let listener = TcpListener::bind(
        std::env::var("ADDRESS").map_err(|_| "set ADDRESS, as in 127.0.0.1:8000")?,
    )
    .await?;
    let address = listener.local_addr()?;
    let registry = connections::registry()
        .store(SqlStore::open("sqlite:state.db").await?)
        .encryption_key(Secret::env("STORE_KEY"))
        .callback_url(format!("http://{address}/sign-in"))
        .on_event(audit::append_to("audit.jsonl")?)
        .build()?;
    // This runs the approved calls that an outage or a crash has left behind.
    tokio::spawn(registry.clone().recover());
    let app = Arc::new(App {
        registry: registry.clone(),
        tools: Dialect::Anthropic.present(&ToolDefinition::fixed())?,
        chats: Mutex::new(chat::Chats::open("chats.json").await?),
    });
    let signed_in = {
        let app = app.clone();
        move |pause| chat::wake(&app, pause)
    };
    let router = Router::new()
        .route("/chat", post(chat::send).get(chat::show))
        .route("/inbox", get(inbox::list))
        .route("/inbox/{session}/{pause}", post(inbox::answer))
        .route(
            "/sign-in",
            toolwire::axum::callback(registry.clone(), signed_in),
        )
        // This puts the visitor's `Principal` into the request, where the routes and the callback find it.
        .layer(middleware::from_fn(login::require))
        .route("/health", get(health))
        .with_state(app);
    println!("{address}");
    let mut terminate = signal(SignalKind::terminate())?;
    let stop = async move { terminate.recv().await.unwrap_or_default() };
    axum::serve(listener, router)
        .with_graceful_shutdown(stop)
        .await?;
    // An approved call may still be running, although its request has been answered.
    Ok(registry.shutdown().await?)
}

/// `GET /health`. The causes are for the operator, so they go to the log and not into the response.
async fn health(State(app): State<Arc<App>>) -> StatusCode {
    let health = app.registry.health().await;
    if health.is_ok() {
        return StatusCode::OK;
    }
    eprintln!("{health:?}");
    StatusCode::SERVICE_UNAVAILABLE
}
