//! The HTTP+SSE transport of protocol version 2024-11-05, which rmcp lacks: replies come down one long event stream,
//! whose first event names the URL to post messages to.

use futures_util::StreamExt;
use reqwest::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::streamable_http_client::{AuthRequiredError, StreamableHttpClient};
use url::Url;

use super::failure::{Failure, HttpError};
use super::streamable::{Events, Http};

pub(super) struct Legacy {
    http: Http,
    events: Events,
    endpoint: Url,
}

impl Legacy {
    pub async fn open(http: Http) -> Result<Self, Failure> {
        let url = http.route(None).url;
        let mut events = http
            .get_stream(url.as_str().into(), None, None, None, Default::default())
            .await
            .map_err(|error| Failure::from(&error))?;
        while let Some(Ok(event)) = events.next().await {
            if event.event.as_deref() == Some("endpoint") {
                // The token goes wherever this says.
                let endpoint = url
                    .join(event.data.unwrap_or_default().trim())
                    .ok()
                    .filter(|endpoint| endpoint.origin() == url.origin());
                return Ok(Self {
                    http,
                    events,
                    endpoint: endpoint.ok_or_else(|| Failure::broken("it names an endpoint on another origin"))?,
                });
            }
        }
        Err(Failure::broken("its event stream ended before it named an endpoint"))
    }
}

impl Transport<RoleClient> for Legacy {
    type Error = HttpError;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), HttpError>> + Send + 'static {
        let (route, mut endpoint) = (self.http.route(Some(&message)), self.endpoint.clone());
        // A token in the query has to come along.
        for (name, value) in
            route.url.query_pairs().filter(|(name, _)| !self.endpoint.query_pairs().any(|(known, _)| known == *name))
        {
            endpoint.query_pairs_mut().append_pair(&name, &value);
        }
        let request = self.http.client.post(endpoint).headers(route.headers).header(CONTENT_TYPE, "application/json");
        async move {
            let response = request.body(serde_json::to_vec(&message)?).send().await.map_err(HttpError::Client)?;
            match (response.status(), response.headers().get(WWW_AUTHENTICATE).and_then(|header| header.to_str().ok()))
            {
                (status, _) if status.is_success() => Ok(()),
                (reqwest::StatusCode::UNAUTHORIZED, Some(header)) => {
                    Err(HttpError::AuthRequired(AuthRequiredError::new(header.to_owned())))
                }
                (status, _) => Err(HttpError::UnexpectedServerResponse(format!("HTTP {status}").into())),
            }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let event = self.events.next().await?.ok()?;
            let data = event.data.filter(|_| event.event.as_deref().is_none_or(|name| name == "message"));
            if let Some(message) = data.and_then(|data| serde_json::from_str(&data).ok()) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), HttpError> {
        self.events = futures_util::stream::empty().boxed();
        Ok(())
    }
}
