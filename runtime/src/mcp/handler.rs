//! What a server sends unasked: progress, changes to its tools, and forms.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, Implementation, ProgressNotificationParam, ProgressToken,
    ProtocolVersion,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};
use toolwire_spec::json::Members;

use crate::secret::Mask;
use crate::util::lock;
use crate::{Context, EventKind};

#[derive(Clone, Default)]
pub(super) struct Handler {
    /// The requests in flight, oldest first.
    pub active: Arc<Mutex<Vec<(ProgressToken, Context)>>>,
    /// How often the server has said that its tools changed.
    pub changes: Arc<AtomicU64>,
    pub takes_forms: bool,
    /// The secrets of the newest request, whose answer may come before it is among the active ones.
    pub newest: Arc<Mutex<Mask>>,
}

impl Handler {
    /// The secrets that the server may be about to echo.
    pub fn masks(&self) -> Vec<Mask> {
        let newest = lock(&self.newest).clone();
        lock(&self.active).iter().map(|(_, context)| lock(&context.call.mask).clone()).chain([newest]).collect()
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        // rmcp's default is a version that has no `initialize`, and this one is sent only there.
        config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        config.client_info = Implementation::new("toolwire", env!("CARGO_PKG_VERSION"));
        config.capabilities.elicitation =
            self.takes_forms.then(|| serde_json::from_value(json!({ "form": {} })).unwrap_or_default());
        config
    }

    async fn on_progress(&self, report: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        let context = lock(&self.active)
            .iter()
            .find(|(token, _)| *token == report.progress_token)
            .map(|(_, context)| context.clone());
        let Some(context) = context else { return };
        let mut message = report.message;
        message.iter_mut().for_each(|message| _ = lock(&context.call.mask).text(message));
        context.emit(|| EventKind::Progress { progress: report.progress, total: report.total, message });
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changes.fetch_add(1, Ordering::Relaxed);
    }

    /// The request does not say which call it is for. All of a client's calls are one user's, so the newest serves.
    async fn create_elicitation(
        &self,
        question: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let context = lock(&self.active).last().map(|(_, context)| context.clone());
        let reply = match context {
            Some(context) => fill_form(&context, serde_json::to_value(question).unwrap_or_default()).await,
            None => json!({ "action": "decline" }),
        };
        serde_json::from_value(reply).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}

/// The app's answer to a form, as an elicitation result.
pub(super) async fn fill_form(context: &Context, question: Value) -> Value {
    let question = Arc::new(question);
    let Some(answer) = context.connection.as_ref().and_then(|bound| bound.settings.mcp.elicitation.as_ref()) else {
        return json!({ "action": "decline" });
    };
    match answer.get(&Context { output: Some(question.clone()), ..context.clone() }).await {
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
