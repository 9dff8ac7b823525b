//! A payment service with OAuth, at which every visitor is the clerk.

use std::collections::HashMap;

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Json, Router};
use tokio::sync::watch;
use toolwire::{Value, json};

/// Gives the service's URL, and a line for each request for a refund that has reached it.
pub async fn start() -> std::io::Result<(String, watch::Receiver<Vec<String>>)> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    let (ledger, received) = watch::channel(Vec::new());
    let router = Router::new()
        .route("/authorize", get(authorize))
        .route("/token", post(token))
        .route("/terms", get(Json("Refunds are possible for 30 days.")))
        .route("/refunds", post(refund))
        .with_state(ledger);
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok((url, received))
}

async fn authorize(Query(query): Query<HashMap<String, String>>) -> Result<Redirect, StatusCode> {
    let (back, state) = query
        .get("redirect_uri")
        .zip(query.get("state"))
        .ok_or(StatusCode::BAD_REQUEST)?;
    Ok(Redirect::to(&format!(
        "{back}?code=one-time-code&state={state}"
    )))
}

async fn token() -> Json<Value> {
    Json(json!({ "access_token": "the-clerks-token", "token_type": "Bearer", "expires_in": 3600 }))
}

async fn refund(
    State(ledger): State<watch::Sender<Vec<String>>>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Result<Json<String>, StatusCode> {
    let header = |name| {
        headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    };
    let refund = format!(
        "{} for {}",
        body["amount"],
        body["order"].as_str().unwrap_or_default()
    );
    ledger.send_modify(|lines| {
        lines.push(format!(
            "{refund}, approved by the {}",
            header("x-approved-by")
        ))
    });
    if header("authorization") != "Bearer the-clerks-token" {
        return Err(StatusCode::UNAUTHORIZED);
    }
    Ok(Json(format!("Refunded {refund}.")))
}
