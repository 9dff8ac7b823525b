//! What a server sends unasked: progress, changes to its tools, and forms.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, Implementation, ProgressNotificationParam,
    ProgressToken, ProtocolVersion,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};
use toolwire_spec::json::Members;

use crate::backend::ResolvedConnection;
use crate::base::{Mask, lock};
use crate::context::Source;
use crate::{Context, EventKind};

/// Whom a request is for.
#[derive(Clone)]
pub(super) struct Requester {
    pub context: Context,
    /// The app's function that answers the server's forms.
    elicitation: Option<Source<Value>>,
    pub offers_resources: bool,
}

impl Requester {
    pub fn of(connection: &ResolvedConnection, context: &Context) -> Self {
        Self {
            context: context.clone(),
            elicitation: connection.settings.mcp.elicitation.clone(),
            offers_resources: connection.settings.mcp.offers_resources,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Handler {
    /// The requests in flight, oldest first.
    pub active: Arc<Mutex<Vec<(ProgressToken, Requester)>>>,
    /// How often the server has said that its tools changed.
    pub changes: Arc<AtomicU64>,
    pub takes_forms: bool,
    pub takes_links: bool,
    /// Whether a tool has been called.
    pub has_served: Arc<AtomicBool>,
    /// The secrets of the newest request, whose answer may come before it is among the active ones.
    pub newest: Arc<Mutex<Mask>>,
    /// The secrets of recent requests, line by line. A server may log one long after it has answered.
    pub sent_secrets: Arc<Mutex<Mask>>,
}

impl Handler {
    /// The secrets that the server may be about to echo.
    pub fn masks(&self) -> Vec<Mask> {
        let newest = lock(&self.newest).clone();
        lock(&self.active)
            .iter()
            .map(|(_, requester)| requester.context.mask().clone())
            .chain([newest])
            .collect()
    }

    /// Whom to ask about a form, which does not say what call it is for. It is the newest request's requester, unless
    /// several callers have requests in flight.
    fn sole_requester(&self) -> Option<Requester> {
        let active = lock(&self.active);
        let (_, newest) = active.last()?;
        let scope = newest.context.caller().scope();
        if active
            .iter()
            .any(|(_, other)| other.context.caller().scope() != scope)
        {
            return None;
        }
        Some(newest.clone())
    }

    pub fn mask_text(&self, text: &mut String) {
        for mask in self.masks() {
            mask.text(text);
        }
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        // rmcp's default is a version that has no `initialize`, and this one is sent only there.
        config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        config.client_info = Implementation::new("toolwire", env!("CARGO_PKG_VERSION"));
        if self.takes_links {
            config.capabilities.elicitation =
                serde_json::from_value(json!({ "form": {}, "url": {} })).ok();
        } else if self.takes_forms {
            config.capabilities.elicitation = serde_json::from_value(json!({ "form": {} })).ok();
        }
        config.capabilities.extensions =
            serde_json::from_value(json!({ rmcp::model::TASKS_EXTENSION_ID: {} })).ok();
        config
    }

    async fn on_progress(
        &self,
        report: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let context = lock(&self.active)
            .iter()
            .find(|(token, _)| *token == report.progress_token)
            .map(|(_, requester)| requester.context.clone());
        let Some(context) = context else { return };
        let message = report.message;
        context.emit(|| EventKind::Progress {
            progress: report.progress,
            total: report.total,
            message,
        });
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changes.fetch_add(1, Ordering::Relaxed);
    }

    async fn create_elicitation(
        &self,
        question: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let reply = match self.sole_requester() {
            Some(requester) => {
                fill_form(
                    &requester,
                    serde_json::to_value(question).unwrap_or_default(),
                )
                .await
            }
            None => json!({ "action": "decline" }),
        };
        serde_json::from_value(reply)
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}

/// The app's answer to a form, as an elicitation result.
pub(super) async fn fill_form(requester: &Requester, question: Value) -> Value {
    let question = Arc::new(question);
    let Some(answer) = requester
        .elicitation
        .as_ref()
        .filter(|_| question["mode"] != "url")
    else {
        return json!({ "action": "decline" });
    };
    match answer
        .get(&requester.context.with_output(question.clone()))
        .await
    {
        Ok(Value::Object(mut content)) => {
            for (name, field) in question["requestedSchema"].entries("properties") {
                if let Some(default) = field.get("default") {
                    content.entry(name).or_insert_with(|| default.clone());
                }
            }
            json!({ "action": "accept", "content": content })
        }
        Ok(_) => json!({ "action": "decline" }),
        Err(_) => json!({ "action": "cancel" }),
    }
}
