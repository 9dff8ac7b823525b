//! The HTTP+SSE transport of protocol version 2024-11-05, which rmcp lacks: replies come down one long event stream,
//! whose first event names the URL to post messages to.

use std::time::Duration;

use futures_util::StreamExt;
use reqwest::Method;
use rmcp::model::ClientJsonRpcMessage;
use tokio::sync::mpsc;
use toolwire_spec::json::to_bytes;

use super::duplex::Duplex;
use super::failure::Failure;
use super::http::Http;
use super::incoming::{Incoming, take_message};
use crate::transport::{chunks, events};

pub(super) async fn open(http: Http) -> Result<Duplex, Failure> {
    let (route, bounds) = (http.route(None), http.bounds);
    let url = route.url.clone();
    let mut events = events(
        chunks(
            http.accepted(http.send(Method::GET, route, None).await?)
                .await?,
        ),
        bounds.bytes,
    );
    let endpoint = loop {
        match events.next().await {
            Some(Ok(event)) if event.event.as_deref() == Some("endpoint") => {
                break event.data.unwrap_or_default();
            }
            Some(Ok(_)) => {}
            _ => {
                return Err(Failure::broken(
                    "its event stream ended before it named an endpoint",
                ));
            }
        }
    };
    // The token goes wherever this says.
    let endpoint = url
        .join(endpoint.trim())
        .ok()
        .filter(|endpoint| endpoint.origin() == url.origin());
    let endpoint =
        endpoint.ok_or_else(|| Failure::broken("it names an endpoint on another origin"))?;

    let (messages, received) = mpsc::channel(1);
    tokio::spawn(async move {
        let pass_on = async {
            while let Some(event) = events.next().await {
                let incoming = match event.map(|mut event| take_message(&mut event)) {
                    Ok(Some(text)) => Ok(Incoming::read(text, bounds).await),
                    Ok(None) => continue,
                    Err(error) => Err(error),
                };
                let _ = messages.send(incoming).await;
            }
        };
        tokio::select! {
            () = pass_on => {}
            () = messages.closed() => {}
        }
    });
    let send = move |message: &ClientJsonRpcMessage| {
        let (http, mut route, body) = (http.clone(), http.route(Some(message)), to_bytes(message));
        let own = std::mem::replace(&mut route.url, endpoint.clone());
        // A token in the query has to come along.
        for (name, value) in own
            .query_pairs()
            .filter(|(name, _)| !endpoint.query_pairs().any(|(known, _)| known == *name))
        {
            route.url.query_pairs_mut().append_pair(&name, &value);
        }
        Box::pin(async move {
            http.accepted(http.send(Method::POST, route, Some(body)).await?)
                .await
                .map(drop)
        }) as _
    };
    Ok(Duplex::new(Box::new(send), received, Duration::ZERO))
}
