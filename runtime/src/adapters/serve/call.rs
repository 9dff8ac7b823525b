//! One `tools/call` of a client, through its pauses to its result.

use futures_util::FutureExt;
use rmcp::model::{CallToolRequestParams, CallToolResponse, ProtocolVersion};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use tokio::sync::watch;
use toolwire_spec::names::{CALL_TOOL, RUN_TOOL};

use super::gateway::Gateway;
use super::questions::{self, Question};
use super::results::{self, typed};
use super::safe_keys::with_own_keys;

use crate::{Error, ErrorKind, Outcome, Pause, PauseKind, PauseStatus, Result, Session, ToolCall};

/// The key of our one question among a result's input requests.
const QUESTION: &str = "toolwire";

pub(super) struct ClientCall<'a> {
    gateway: &'a Gateway,
    request: &'a RequestContext<RoleServer>,
    session: Session,
    /// As the client has made it.
    call: ToolCall,
    /// Whether it goes on with an earlier try that was left for an approver.
    has_joined: bool,
    /// The pause that the client is being asked about.
    asking: Option<String>,
    /// Whether a program is going on after an answer.
    runs_a_program: bool,
    /// Keeps a server that is stopping waiting.
    in_flight: watch::Receiver<()>,
}

impl<'a> ClientCall<'a> {
    /// Dropping the future withdraws an open question, and stops a program. A call that has been approved goes on.
    pub async fn answer(
        gateway: &'a Gateway,
        session: Session,
        params: CallToolRequestParams,
        request: &'a RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut call = Self {
            gateway,
            request,
            session,
            call: ToolCall::new(params.name, params.arguments.unwrap_or_default().into()),
            has_joined: false,
            asking: None,
            runs_a_program: false,
            in_flight: gateway.calls.subscribe(),
        };
        let reply = params
            .input_responses
            .and_then(|replies| replies.get(QUESTION).cloned());
        let started = call.start(params.request_state.as_deref(), reply).await;
        call.finish(started.unwrap_or_else(Outcome::Failed)).await
    }

    /// Makes a new call, or goes on with the one that `state` names, or with an earlier try.
    async fn start(&mut self, state: Option<&str>, reply: Option<Value>) -> Result<Outcome> {
        if self.gateway.stop.clone().now_or_never().is_some() {
            return Err(Error::of(
                ErrorKind::Cancelled,
                "the server is stopping, so the call did not run",
            ));
        }
        if !self.gateway.offers(&self.call) {
            let message = format!(
                "there is no tool `{}`; call each tool by its own name",
                self.call.name
            );
            return Err(Error::of(ErrorKind::UnknownTool, message));
        }
        if let Some(state) = state {
            let question = Question::from_state(state, &self.call)?;
            return match reply {
                Some(reply) => Ok(self.settle(question, reply).await),
                // It is asked again. Starting anew would repeat the writes that a program has made so far.
                None => self.session.outcome(&question.pause_id).await,
            };
        }
        if let Some((session, outcome)) = self.session.join(&self.call).await? {
            self.session = session;
            self.has_joined = true;
            return Ok(outcome);
        }
        // The call has no id, and so gets a random one. A client reuses its request ids.
        let mut call = self.call.clone();
        if self.gateway.direct && call.name != RUN_TOOL {
            call = with_own_keys(&self.session, call).await;
        }
        Ok(self.session.call(call).await)
    }

    async fn finish(&mut self, mut outcome: Outcome) -> Result<CallToolResponse, ErrorData> {
        // From 2026-07-28 on a server sends no requests. Its question is a result, and the client calls again.
        let asks_in_result = self
            .request
            .protocol_version()
            .is_some_and(|version| version >= ProtocolVersion::NO_INITIALIZE);
        loop {
            let pause = match outcome {
                Outcome::Done(output) => {
                    return results::of(output, self.has_joined);
                }
                Outcome::Failed(error)
                    if error.kind() == ErrorKind::UnknownTool
                        && self.call.name != CALL_TOOL
                        && error.report().is_none() =>
                {
                    return Err(ErrorData::invalid_params(error.to_string(), None));
                }
                Outcome::Failed(error) => {
                    return results::failure(&self.session.logged(error).whole_text());
                }
                Outcome::Paused(pause) => pause,
            };
            match self.is_left_for_others(&pause).await {
                Ok(true) => return results::waiting(&pause),
                Ok(false) => {}
                Err(error) => return results::failure(&self.session.logged(error).whole_text()),
            }
            if !self.can_ask(&pause) {
                outcome = questions::refuse(&self.session, &pause).await;
            } else if asks_in_result {
                return self.input_required(&pause);
            } else {
                let reply = self.ask(&pause).await?;
                outcome = self.settle(Question::about(&pause), reply).await;
            }
            if self.has_joined && !matches!(outcome, Outcome::Paused(_)) {
                self.session.close_joining(&self.call).await;
            }
        }
    }

    /// Whether the pause waits for someone other than the client's user. Further tries then join it.
    async fn is_left_for_others(&self, pause: &Pause) -> Result<bool> {
        if pause.status == PauseStatus::Open {
            if pause.kind != PauseKind::Approval {
                return Ok(false);
            }
            let approvers = self.session.approvers(pause).await?;
            if approvers.include_the_caller && (self.can_ask(pause) || !approvers.are_named) {
                return Ok(false);
            }
        }
        if !self.session.leave_open(&self.call, pause).await? && !self.has_joined {
            self.session.withdraw(&pause.id).await?;
        }
        Ok(true)
    }

    fn can_ask(&self, pause: &Pause) -> bool {
        let Some(modes) = self
            .request
            .client_capabilities()
            .and_then(|capabilities| capabilities.elicitation)
        else {
            return false;
        };
        if pause
            .question
            .as_ref()
            .is_some_and(|question| question["mode"] == "url")
        {
            return modes.url.is_some();
        }
        // A client that names no mode takes forms.
        modes.form.is_some() || modes.url.is_none()
    }

    /// The client's reply to a question about the pause, or null if none comes.
    async fn ask(&mut self, pause: &Pause) -> Result<Value, ErrorData> {
        self.asking = Some(pause.id.clone());
        let question = typed(questions::elicitation(pause))?;
        // A server that is stopping takes no more requests, so the reply could not come.
        let reply = tokio::select! {
            reply = self.request.peer.send_request(question) => reply.map_or(Value::Null, |reply| json!(reply)),
            () = self.gateway.stop.clone() => Value::Null,
        };
        self.asking = None;
        Ok(reply)
    }

    async fn settle(&mut self, question: Question, reply: Value) -> Outcome {
        let session = self.session.clone();
        let in_flight = self.in_flight.clone();
        self.runs_a_program = self.call.name == RUN_TOOL;
        let settling = tokio::spawn(async move {
            let _in_flight = in_flight;
            question.settle(&session, &reply).await
        });
        let settled = settling.await;
        self.runs_a_program = false;
        settled.unwrap_or_else(|panic| Outcome::Failed(Error::other(panic).after_sending()))
    }

    fn input_required(&self, pause: &Pause) -> Result<CallToolResponse, ErrorData> {
        let result = json!({
            "resultType": "input_required",
            "inputRequests": { QUESTION: questions::elicitation(pause) },
            "requestState": Question::about(pause).to_state(&self.call),
        });
        typed(result).map(CallToolResponse::InputRequired)
    }
}

impl Drop for ClientCall<'_> {
    fn drop(&mut self) {
        if self.runs_a_program {
            self.session.cancel();
        }
        if let (Some(pause_id), Ok(runtime)) =
            (self.asking.take(), tokio::runtime::Handle::try_current())
        {
            let session = self.session.clone();
            let in_flight = self.in_flight.clone();
            runtime.spawn(async move {
                let _in_flight = in_flight;
                if let Err(error) = session.withdraw(&pause_id).await {
                    session.logged(error);
                }
            });
        }
    }
}
