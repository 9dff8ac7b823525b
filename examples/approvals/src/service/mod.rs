//! The agent's service. It reads `ADDRESS`, `PAYMENTS_URL` and `STORE_KEY`, and keeps its state in the current folder.

mod audit;
mod chat;
mod failure;
mod inbox;

use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Router, middleware};
use tokio::net::TcpListener;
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
        // Only the user who was asked can finish a sign-in, so a link that is passed on is of no use.
        .require_visitor(true)
        .on_event(audit::append_to("audit.jsonl")?)
        .build()?;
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
        .route("/sign-in", toolwire::axum::callback(registry, signed_in))
        // This puts the visitor's `Principal` into the request, where the routes and the callback find it.
        .layer(middleware::from_fn(login::require))
        .with_state(app);
    println!("{address}");
    Ok(axum::serve(listener, router).await?)
}
