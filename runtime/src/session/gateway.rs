//! What the MCP server needs of a session beyond the public API.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use toolwire_spec::json::digest;

use super::Session;
use crate::base::{after, identity};
use crate::context::Owner;
use crate::pause::StoredPause;
use crate::store::Row;
use crate::{Error, ErrorKind, Event, Outcome, Pause, Result, ToolCall, answers, transport};

/// The pause that further tries of a call join. A client has another session each time that it connects.
#[derive(Serialize, Deserialize)]
struct Joinable {
    session_id: String,
    pause_id: String,
}

/// Who can answer an approval.
pub(crate) struct Approvers {
    pub include_the_caller: bool,
    /// Whether a policy names them.
    pub are_named: bool,
}

impl Session {
    /// The same caller in the root session of this id, whose calls are cancelled apart.
    pub(crate) fn renamed(mut self, id: &str) -> Self {
        let caller = self.detach();
        caller.id = id.to_owned();
        caller.root = id.to_owned();
        self
    }

    /// The same caller for one request, whose calls are cancelled apart, and whose events also go to `listener`.
    pub(crate) fn for_request(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        let caller = self.detach();
        let earlier = caller.listener.take();
        caller.listener = Some(Arc::new(move |event| {
            if let Some(earlier) = &earlier {
                earlier(event);
            }
            listener(event);
        }));
        self
    }

    /// Stands for the tenant and the user.
    pub(crate) fn identity(&self) -> (String, String) {
        (
            self.caller.tenant.clone(),
            identity(self.caller.user.as_ref()),
        )
    }

    /// Whether the JSON text has few enough values to be parsed.
    pub(crate) fn can_parse(&self, json: &[u8]) -> bool {
        transport::count_values(
            &String::from_utf8_lossy(json),
            self.limits().response_values,
        )
        .is_ok()
    }

    /// Logs the error, unless that has been done.
    pub(crate) fn logged(&self, error: Error) -> Error {
        self.context().masked(error)
    }

    /// What the servers of the caller's connections tell a model.
    pub(crate) async fn instructions(&self) -> Option<String> {
        let context = self.context();
        let resolved = self.directory().resolve(&context, None).await;
        let servers = resolved
            .connections
            .values()
            .filter(|each| matches!(each.settings.kind, crate::connection::Kind::Mcp(_)));
        let mut texts = Vec::new();
        for each in self
            .directory()
            .survey(&context, servers.collect::<Vec<_>>().into_iter())
            .await
        {
            if let Some(instructions) = each.instructions() {
                texts.push(format!(
                    "For the tools named `{}__*`: {instructions}",
                    each.connection.name()
                ));
            }
        }
        (!texts.is_empty()).then(|| texts.join("\n\n"))
    }

    pub(crate) async fn approvers(&self, pause: &Pause) -> Result<Approvers> {
        let context = self.context();
        let stored = StoredPause::load(&self.services().state, &self.caller, &pause.id).await?;
        let are_named = stored
            .question
            .as_ref()
            .is_some_and(|question| question.has_responders);
        if !are_named {
            return Ok(Approvers {
                include_the_caller: true,
                are_named,
            });
        }
        let checked = answers::check_responder(
            self.directory(),
            &context,
            &stored.context(&context),
            &stored,
        )
        .await;
        Ok(Approvers {
            include_the_caller: checked.is_ok(),
            are_named,
        })
    }

    /// Lets further tries of the call join its pause. False means that another try has come first.
    pub(crate) async fn leave_open(&self, call: &ToolCall, pause: &Pause) -> Result<bool> {
        let limits = self.limits();
        let keep_until = after(limits.approval.saturating_add(limits.outcome));
        let state = &self.services().state;
        let mut row: Row<Joinable> = state.row(self.joining_key(call)).await?;
        if let Some(known) = &row.value
            && known.pause_id != pause.id
            && pause.program.is_none()
        {
            return Ok(false);
        }
        let joinable = Joinable {
            session_id: pause.session_id.clone(),
            pause_id: pause.id.clone(),
        };
        self.context()
            .note_owned(&self.joining_key(call), keep_until)
            .await?;
        state.replace(&mut row, joinable, keep_until).await
    }

    /// If an earlier try of the call was left open, takes it as far as it goes, and gives its session too. Its outcome
    /// is given once, and the same call is then a new one.
    pub(crate) async fn join(&self, call: &ToolCall) -> Result<Option<(Self, Outcome)>> {
        if !self.directory().may_have_approvals() {
            return Ok(None);
        }
        let state = &self.services().state;
        let row: Row<Joinable> = state.row(self.joining_key(call)).await?;
        let Some(earlier) = &row.value else {
            return Ok(None);
        };
        let _work = self.admit()?;
        let mut session = self.clone();
        let caller = Arc::make_mut(&mut session.caller);
        caller.id = earlier.session_id.clone();
        caller.root = earlier.session_id.clone();
        let outcome = session
            .dispatcher()
            .follow(&session.context(), &earlier.pause_id)
            .await?;
        if !matches!(outcome, Outcome::Paused(_)) {
            state.remove(row).await?;
        }
        match outcome {
            Outcome::Failed(error) if error.kind() == ErrorKind::UnknownPause => Ok(None),
            outcome => Ok(Some((session, outcome))),
        }
    }

    /// After this, the same call is a new one.
    pub(crate) async fn close_joining(&self, call: &ToolCall) {
        if let Err(error) = self.services().state.clear(&self.joining_key(call)).await {
            self.logged(error);
        }
    }

    fn joining_key(&self, call: &ToolCall) -> String {
        let mut input = call.input.clone();
        input.sort_all_objects();
        let owner = match &self.caller.user {
            Some(user) => identity(Some(user)),
            None => digest([&self.caller.root, ""]),
        };
        self.caller.tenant_key("joined") + &digest([&owner, &call.name, &input.to_string()])
    }
}
