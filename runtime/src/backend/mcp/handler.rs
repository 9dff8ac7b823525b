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
use crate::{Context, Error, EventKind};

/// Whom a request is for.
#[derive(Clone)]
pub(super) struct Requester {
    pub context: Context,
    /// The app's function that answers the server's forms.
    elicitation: Option<Source<Value>>,
}

impl Requester {
    pub fn of(connection: &ResolvedConnection, context: &Context) -> Self {
        Self {
            context: context.clone(),
            elicitation: connection.settings.mcp.elicitation.clone(),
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
    /// Whether a tool has been called.
    pub has_served: Arc<AtomicBool>,
    /// The secrets of the newest request, whose answer may come before it is among the active ones.
    pub newest: Arc<Mutex<Mask>>,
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

    pub fn masked(&self, error: Error) -> Error {
        self.masks()
            .iter()
            .fold(error, |error, mask| mask.error(error))
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        // rmcp's default is a version that has no `initialize`, and this one is sent only there.
        config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        config.client_info = Implementation::new("toolwire", env!("CARGO_PKG_VERSION"));
        config.capabilities.elicitation = self
            .takes_forms
            .then(|| serde_json::from_value(json!({ "form": {} })).unwrap_or_default());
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

    /// The request does not say which call it is for. The newest serves, unless the calls are several callers'.
    async fn create_elicitation(
        &self,
        question: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let requester = {
            let active = lock(&self.active);
            let newest = active.last().map(|(_, requester)| requester);
            let scope = |requester: &Requester| requester.context.caller().scope();
            newest
                .filter(|newest| {
                    active
                        .iter()
                        .all(|(_, other)| scope(other) == scope(newest))
                })
                .cloned()
        };
        let reply = match requester {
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
    let Some(answer) = &requester.elicitation else {
        return json!({ "action": "decline" });
    };
    match answer
        .get(&requester.context.with_output(question.clone()))
        .await
    {
        Ok(Value::Object(mut content)) => {
            for (name, field) in question["requestedSchema"].entries("properties") {
                field
                    .get("default")
                    .into_iter()
                    .for_each(|default| _ = content.entry(name).or_insert_with(|| default.clone()));
            }
            json!({ "action": "accept", "content": content })
        }
        Ok(_) => json!({ "action": "decline" }),
        Err(_) => json!({ "action": "cancel" }),
    }
}
