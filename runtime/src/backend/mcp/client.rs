//! One user's open connection to one server, and the tools that it listed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::model::{
    CancelledNotificationParam, ClientRequest, CustomRequest, ExtensionCapabilities, GetExtensions,
    ProgressToken, ProtocolVersion, RequestId, SubscriptionFilter, TASKS_EXTENSION_ID,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleClient};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::AbortHandle;
use tokio::time::Instant;
use toolwire_spec::json::Members;
use toolwire_spec::mcp::fingerprint;

use super::connect::{Link, Service, connect};
use super::failure::Failure;
use super::handler::{Handler, Requester};
use super::resources;
use super::route::Route;
use crate::base::{lock, run_blocking_if};
use crate::catalog::Catalog;
use crate::{Error, ErrorKind, transport};

const MOST_PAGES: usize = 1_000;
/// A server that never says when its tools change is asked again after this long.
const LISTING_LIFE: Duration = Duration::from_secs(5 * 60);

pub(super) struct Client {
    service: Service,
    link: Link,
    listed: tokio::sync::Mutex<Option<Arc<Listed>>>,
    is_broken: AtomicBool,
    subscription: Option<AbortHandle>,
}

/// The server's tools at one time.
pub(crate) struct Listed {
    pub tools: Value,
    pub instructions: String,
    pub(super) fingerprints: HashMap<String, String>,
    /// Whether it has been compared with the pin.
    pub(super) is_compared: AtomicBool,
    catalog: std::sync::OnceLock<Arc<Catalog>>,
    changes: u64,
    time: Instant,
}

impl Listed {
    pub(super) async fn catalog(self: Arc<Self>) -> crate::Result<Arc<Catalog>> {
        let is_new = self.catalog.get().is_none();
        run_blocking_if(is_new, move || {
            self.catalog
                .get_or_init(|| Catalog::of_listed(&self.tools, &self.instructions))
                .clone()
        })
        .await
    }
}

impl Client {
    pub async fn open(
        link: Link,
        handler: Handler,
        discovery: Option<Duration>,
    ) -> Result<Self, Failure> {
        let service = connect(&link, &handler, discovery).await?;
        // From 2026-07-28 on, a client has to ask to be told of changes.
        let must_subscribe = service.peer_info().is_some_and(|info| {
            info.protocol_version >= ProtocolVersion::NO_INITIALIZE
                && info
                    .capabilities
                    .tools
                    .as_ref()
                    .is_some_and(|tools| tools.list_changed == Some(true))
        });
        let mut subscription = None;
        if must_subscribe {
            let counting = count_changes(service.peer().clone(), handler);
            subscription = Some(tokio::spawn(counting).abort_handle());
        }
        Ok(Self {
            service,
            link,
            listed: Default::default(),
            is_broken: AtomicBool::new(false),
            subscription,
        })
    }

    pub fn is_usable(&self) -> bool {
        !self.is_broken.load(Ordering::Relaxed)
            && !self.service.is_closed()
            && !self.service.is_transport_closed()
    }

    /// What the server has said of itself.
    fn server(&self) -> Value {
        match self.service.peer_info() {
            Some(info) => {
                json!({ "capabilities": info.capabilities, "instructions": info.instructions })
            }
            None => Value::Null,
        }
    }

    pub fn has_tasks(&self) -> bool {
        let has_extension =
            |extensions: &ExtensionCapabilities| extensions.contains_key(TASKS_EXTENSION_ID);
        self.service.peer_info().is_some_and(|info| {
            info.capabilities
                .extensions
                .as_ref()
                .is_some_and(has_extension)
        })
    }

    /// Gives requests that belong to no call the newest token and headers.
    pub fn set_standing_route(&self, route: Option<&Route>) {
        if let (Link::Http(own), Some(newest)) = (&self.link, route) {
            *lock(&own.standing) = newest.clone();
        }
    }

    /// Sends a request and gives its result. Dropping the future tells the server to stop.
    pub async fn request(
        &self,
        requester: &Requester,
        route: Option<&Route>,
        method: &str,
        params: Value,
    ) -> Result<Value, Failure> {
        let tenant = requester.context.tenant();
        let span = tracing::info_span!(
            "mcp_request",
            otel.name = method,
            otel.kind = "client",
            mcp.method.name = method,
            tenant
        );
        let mut request = client_request(method, params);
        if let Some(route) = route {
            request.extensions_mut().insert(Route {
                span: span.clone(),
                ..route.clone()
            });
        }
        let handler = self.service.service();
        if method == "tools/call" {
            handler.has_served.store(true, Ordering::Relaxed);
        }
        let secrets = requester.context.mask().clone();
        lock(&handler.sent_secrets).extend(secrets.by_line());
        *lock(&handler.newest) = secrets;
        let exchange = async {
            let handle = self
                .service
                .send_cancellable_request(request, PeerRequestOptions::no_options())
                .await?;
            lock(&handler.active).push((handle.progress_token.clone(), requester.clone()));
            let mut in_flight = InFlight {
                client: self,
                token: handle.progress_token.clone(),
                unanswered: Some(handle.id.clone()),
            };
            let result = handle.await_response().await;
            in_flight.unanswered = None;
            result
        };

        let result = tracing::Instrument::instrument(exchange, span)
            .await
            .map_err(Failure::from);
        if matches!(
            result,
            Err(Failure::Unreached(_) | Failure::Broken(_, None | Some(400 | 404 | 410)))
        ) {
            self.is_broken.store(true, Ordering::Relaxed);
        }
        Ok(serde_json::to_value(result?).map_err(Error::other)?)
    }

    /// The server's tools, which are asked for again only when they may have changed.
    pub async fn listed(
        &self,
        requester: &Requester,
        route: Option<&Route>,
    ) -> Result<Arc<Listed>, Failure> {
        let mut known = self.listed.lock().await;
        let changes = self.service.service().changes.load(Ordering::Relaxed);
        if let Some(listed) = &*known
            && listed.changes == changes
            && listed.time.elapsed() < LISTING_LIFE
        {
            return Ok(listed.clone());
        }
        let server = self.server();
        let has_resources =
            requester.offers_resources && server["capabilities"]["resources"].is_object();
        let mut tools = Vec::new();
        if !has_resources || server["capabilities"]["tools"].is_object() {
            tools = self.pages(requester, route).await?;
        }
        if requester.offers_resources {
            tools.retain(|tool| !tool.text("name").is_some_and(resources::is_method));
        }
        if has_resources {
            tools.extend(resources::tools());
        }
        let mut instructions = server.text("instructions").unwrap_or_default().to_owned();
        requester.context.mask().text(&mut instructions);
        let (fingerprints, tools) = run_blocking_if(true, move || {
            let mut fingerprints = HashMap::new();
            for tool in &tools {
                if let Some(name) = tool.text("name") {
                    fingerprints.insert(name.to_owned(), fingerprint(tool));
                }
            }
            (fingerprints, tools)
        })
        .await?;
        let listed = Listed {
            tools: tools.into(),
            instructions,
            fingerprints,
            is_compared: AtomicBool::new(false),
            catalog: Default::default(),
            changes,
            time: Instant::now(),
        };
        Ok(known.insert(Arc::new(listed)).clone())
    }

    async fn pages(
        &self,
        requester: &Requester,
        route: Option<&Route>,
    ) -> Result<Vec<Value>, Failure> {
        let limits = &requester.context.services().limits;
        let mut tools = Vec::new();
        let mut names = HashSet::new();
        let mut cursors = HashSet::new();
        let mut params = json!({});
        let mut bytes = 0;
        let mut values_left = limits.response_values;
        for _ in 0..MOST_PAGES {
            let mut page = self.request(requester, route, "tools/list", params).await?;
            let text = page.to_string();
            bytes += text.len();
            if bytes > limits.response_bytes {
                return Err(Failure::Answered(transport::too_large(
                    limits.response_bytes,
                )));
            }
            values_left -=
                transport::count_values(&text, values_left).map_err(Failure::Answered)?;
            // The list is cached and shown outside any call, so it is masked as it comes in.
            if let Some(listed) = page.get_mut("tools") {
                requester.context.mask().tools(listed);
            }
            let known_before = tools.len();
            for tool in page.list("tools") {
                if names.insert(tool["name"].to_string()) {
                    tools.push(tool.clone());
                }
            }
            let Some(cursor) = page.text("nextCursor") else {
                return Ok(tools);
            };
            // A cursor may stay the same while the server moves on, so it ends the list only if nothing new came.
            let is_new_cursor = cursors.insert(cursor.to_owned());
            if !is_new_cursor && tools.len() == known_before {
                return Ok(tools);
            }
            params = json!({ "cursor": cursor });
        }
        Err(Failure::Answered(Error::of(
            ErrorKind::TooLarge,
            format!("the MCP server lists more than {MOST_PAGES} pages of tools"),
        )))
    }
}

async fn count_changes(peer: Peer<RoleClient>, handler: Handler) {
    let mut filter = SubscriptionFilter::default();
    filter.tools_list_changed = Some(true);
    let Ok(mut subscription) = peer.listen(filter).await else {
        return;
    };
    while let Ok(Some(_)) = subscription.next().await {
        handler.changes.fetch_add(1, Ordering::Relaxed);
    }
}

/// Reading it as any `ClientRequest` would compile a reader for each of the protocol's methods.
fn client_request(method: &str, params: Value) -> ClientRequest {
    let mut message = json!({ "method": method, "params": params });
    let known = match method {
        "tools/call" => Deserialize::deserialize(&message).map(ClientRequest::CallToolRequest),
        // rmcp sets the protocol's headers from these.
        "resources/read" => {
            Deserialize::deserialize(&message).map(ClientRequest::ReadResourceRequest)
        }
        "tasks/get" => Deserialize::deserialize(&message).map(ClientRequest::GetTaskRequest),
        "tasks/update" => Deserialize::deserialize(&message).map(ClientRequest::UpdateTaskRequest),
        "tasks/cancel" => Deserialize::deserialize(&message).map(ClientRequest::CancelTaskRequest),
        _ => Deserialize::deserialize(&message).map(ClientRequest::ListToolsRequest),
    };
    known.unwrap_or_else(|_| {
        ClientRequest::CustomRequest(CustomRequest::new(method, Some(message["params"].take())))
    })
}

impl Drop for Client {
    fn drop(&mut self) {
        if let Some(subscription) = &self.subscription {
            subscription.abort();
        }
    }
}

struct InFlight<'a> {
    client: &'a Client,
    token: ProgressToken,
    unanswered: Option<RequestId>,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        lock(&self.client.service.service().active).retain(|(token, _)| *token != self.token);
        if let (Some(id), Ok(runtime)) = (
            self.unanswered.take(),
            tokio::runtime::Handle::try_current(),
        ) {
            let peer = self.client.service.peer().clone();
            runtime.spawn(async move {
                peer.notify_cancelled(CancelledNotificationParam::new(
                    Some(id),
                    Some("cancelled".to_owned()),
                ))
                .await
            });
        }
    }
}
