//! A payment service with OAuth, and a browser. They stand in for someone else's, and every visitor is the clerk.

use std::collections::HashMap;
use std::net::SocketAddr;

use axum::extract::Query;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use toolwire::{Value, json, reqwest};

type Fields = HashMap<String, String>;

pub fn url(path: &str) -> String {
    format!("http://{}{path}", std::env::var("SERVICE_ADDRESS").unwrap_or_default())
}

pub async fn start() -> std::io::Result<SocketAddr> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let app =
        Router::new().route("/authorize", get(authorize)).route("/token", post(token)).route("/refunds", post(refund));
    tokio::spawn(axum::serve(listener, app).into_future());
    Ok(address)
}

/// Opens the page, and follows its redirects.
pub async fn browse(url: &str) -> reqwest::Result<()> {
    reqwest::Client::builder().no_proxy().build()?.get(url).send().await?.error_for_status().map(drop)
}

async fn authorize(Query(query): Query<Fields>) -> Redirect {
    Redirect::to(&format!("{}?code=one-time-code&state={}", query["redirect_uri"], query["state"]))
}

async fn token() -> Json<Value> {
    Json(json!({ "access_token": "the-clerks-token", "token_type": "Bearer", "expires_in": 3600 }))
}

async fn refund(headers: HeaderMap, Form(form): Form<Fields>) -> Result<Json<Value>, StatusCode> {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if header("authorization") != "Bearer the-clerks-token" {
        return Err(StatusCode::UNAUTHORIZED);
    }
    Ok(Json(json!({ "summary": format!("{} refunded, approved by the {}", form["order"], header("x-approved-by")) })))
}
