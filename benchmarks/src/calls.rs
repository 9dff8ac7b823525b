//! Calls a second on loopback, beside bare reqwest. The server is another process, and each side has one thread.

use std::collections::HashMap;
use std::process::Child;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::http::Uri;
use futures_util::future::try_join_all;
use toolwire::{Auth, Outcome, Registry, Session, ToolCall, Value, json, reqwest};

use crate::{Result, again, connections, first_line, median};

const AT_ONCE: usize = 64;
const ROUND: Duration = Duration::from_millis(100);
const TOKEN: &str = "a-token-of-the-usual-length-0123456789";

/// Answers with as many items as `count` says, each of about 130 bytes.
pub async fn serve() -> Result {
    let bodies: Arc<Mutex<HashMap<usize, Bytes>>> = Arc::default();
    let answer = async move |uri: Uri| {
        let count = uri
            .query()
            .and_then(|query| query.strip_prefix("count=")?.parse().ok())
            .unwrap_or(1);
        let item = |id| {
            let url = format!("https://items.example.com/items/{id}");
            json!({ "id": id, "name": format!("Item number {id}"), "url": url, "open": true, "labels": ["first", "second"] })
        };
        let make = || (0..count).map(item).collect::<Value>().to_string().into();
        let body = bodies
            .lock()
            .map(|mut bodies| bodies.entry(count).or_insert_with(make).clone());
        (
            [("content-type", "application/json")],
            body.unwrap_or_default(),
        )
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, axum::Router::new().fallback(answer)).await?)
}

pub struct Server {
    child: Child,
    pub url: String,
}

impl Server {
    pub fn start() -> Result<Self> {
        let mut child = again(&["serve"])?.spawn()?;
        Ok(Self {
            url: first_line(&mut child)?,
            child,
        })
    }

    pub fn registry(&self, auth: Auth) -> Result<Registry> {
        Ok(connections::registry()
            .configure("items", |items| items.base_url(&self.url).auth(auth))
            .build()?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// A call as a model makes it: validated, authorized, sent, masked and parsed.
pub async fn call(session: &Session, count: usize) -> Result {
    let call = ToolCall::new(
        "items__listItems",
        json!({ "shelf": "top", "count": count }),
    )
    .with_id("call_1");
    match session.call(call).await {
        Outcome::Done(output) if output.value()["body"][count - 1].is_object() => Ok(()),
        other => Err(format!("{other:?}").into()),
    }
}

async fn bare(client: &reqwest::Client, server: &Server, count: usize) -> Result {
    let request = client
        .get(format!("{}/shelves/top/items?count={count}", server.url))
        .bearer_auth(TOKEN);
    let body: Value = serde_json::from_slice(&request.send().await?.bytes().await?)?;
    body[count - 1]
        .as_object()
        .map(drop)
        .ok_or("an item is missing".into())
}

/// 10,000 of the smallest calls of one side, to count their instructions under callgrind.
pub async fn thousands(is_bare: bool) -> Result {
    let server = Server::start()?;
    let session = server
        .registry(Auth::token(TOKEN))?
        .session("chat")
        .user("user");
    let client = reqwest::Client::builder().no_proxy().build()?;
    for _ in 0..10_000 {
        if is_bare {
            bare(&client, &server, 1).await?
        } else {
            call(&session, 1).await?
        }
    }
    Ok(())
}

pub async fn compare() -> Result {
    let server = Server::start()?;
    let session = server
        .registry(Auth::token(TOKEN))?
        .session("chat")
        .user("user");
    let client = reqwest::Client::builder().no_proxy().build()?;
    for count in [1, 10, 100] {
        // Short rounds in turn, so that both sides meet the same noise.
        let (mut theirs, mut ours, mut shares) = (Vec::new(), Vec::new(), Vec::new());
        for round in 0..61 {
            theirs.push(rate(async || bare(&client, &server, count).await).await?);
            ours.push(rate(async || call(&session, count).await).await?);
            shares.push(100.0 * ours[round] / theirs[round]);
        }
        let [theirs, ours, share] = [theirs, ours, shares].map(median);
        println!(
            "calls a second, {count} items each: {ours:.0}; bare reqwest {theirs:.0}; {share:.0}%"
        );
    }
    Ok(())
}

async fn rate(call: impl AsyncFn() -> Result) -> Result<f64> {
    let started = Instant::now();
    let caller = async |_| {
        let mut calls = 0.0;
        while started.elapsed() < ROUND {
            call().await?;
            calls += 1.0;
        }
        Result::Ok(calls)
    };
    Ok(try_join_all((0..AT_ONCE).map(caller))
        .await?
        .iter()
        .sum::<f64>()
        / started.elapsed().as_secs_f64())
}
