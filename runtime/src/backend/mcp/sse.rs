//! The HTTP+SSE transport of protocol version 2024-11-05, which rmcp lacks: replies come down one long event stream,
//! whose first event names the URL to post messages to.

use std::time::Duration;

use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use reqwest::Method;
use rmcp::model::ClientJsonRpcMessage;
use sse_stream::Sse;
use tokio::sync::mpsc;
use toolwire_spec::json::to_bytes;
use url::Url;

use super::duplex::Duplex;
use super::failure::Failure;
use super::http::Http;
use super::incoming::{Bounds, Incoming, take_message};
use super::route::Route;
use crate::{Result, transport};

type Events = BoxStream<'static, Result<Sse>>;

pub(super) async fn open(http: Http) -> Result<Duplex, Failure> {
    let route = http.route(None);
    let url = route.url.clone();
    let bounds = http.bounds;
    let response = http.send(Method::GET, route, None).await?;
    let response = http.accepted(response).await?;
    let mut events = transport::events(transport::chunks(response), bounds.bytes);
    let endpoint = read_endpoint(&mut events, &url).await?;

    let (messages, received) = mpsc::channel(1);
    tokio::spawn(async move {
        tokio::select! {
            () = pass_on(events, &messages, bounds) => {}
            () = messages.closed() => {}
        }
    });
    let send = move |message: &ClientJsonRpcMessage| {
        let mut route = http.route(Some(message));
        route.url = with_query_of(&route.url, &endpoint);
        post(http.clone(), route, to_bytes(message)).boxed()
    };
    Ok(Duplex::new(Box::new(send), received, Duration::ZERO))
}

/// The token goes to the endpoint, so that has to be on the stream's own origin.
async fn read_endpoint(events: &mut Events, url: &Url) -> Result<Url, Failure> {
    while let Some(Ok(event)) = events.next().await {
        if event.event.as_deref() == Some("endpoint") {
            return match url.join(event.data.unwrap_or_default().trim()) {
                Ok(endpoint) if endpoint.origin() == url.origin() => Ok(endpoint),
                _ => Err(Failure::broken("it names an endpoint on another origin")),
            };
        }
    }
    Err(Failure::broken(
        "its event stream ended before it named an endpoint",
    ))
}

async fn pass_on(mut events: Events, messages: &mpsc::Sender<Result<Incoming>>, bounds: Bounds) {
    while let Some(event) = events.next().await {
        let incoming = match event {
            Ok(mut event) => match take_message(&mut event) {
                Some(text) => Ok(Incoming::read(text, bounds).await),
                None => continue,
            },
            Err(error) => Err(error),
        };
        let _ = messages.send(incoming).await;
    }
}

/// The endpoint with the connection's own query parameters, since the token may be one of them.
fn with_query_of(own: &Url, endpoint: &Url) -> Url {
    let mut url = endpoint.clone();
    for (name, value) in own.query_pairs() {
        if !endpoint.query_pairs().any(|(known, _)| known == name) {
            url.query_pairs_mut().append_pair(&name, &value);
        }
    }
    url
}

async fn post(http: Http, route: Route, body: Vec<u8>) -> Result<(), Failure> {
    let response = http.send(Method::POST, route, Some(body)).await?;
    http.accepted(response).await?;
    Ok(())
}
