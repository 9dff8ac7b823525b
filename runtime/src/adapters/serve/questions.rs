//! Puts a pause to an MCP client's user as a form, and acts on the reply.

use serde_json::{Value, json};
use toolwire_spec::json::digest;

use crate::{Answer, Error, ErrorKind, Outcome, Pause, PauseKind, Result, Session, ToolCall};

/// The form's one field. It is required and has no default, as some clients accept an empty form without showing it.
const FIELD: &str = "approve";

/// The request that asks about the pause.
pub(super) fn elicitation(pause: &Pause) -> Value {
    if let Some(question) = &pause.question {
        return json!({ "method": "elicitation/create", "params": question });
    }
    let mut lines = vec![pause.prompt.clone()];
    let title = match &pause.challenge {
        Some(challenge) => {
            lines.extend(challenge.url.clone());
            lines.extend(challenge.user_code.clone());
            lines.extend(challenge.instructions.clone());
            lines.push("Accept once you have signed in.".to_owned());
            "I have signed in"
        }
        None => {
            lines.extend(pause.operation.clone());
            lines.extend(pause.summary.clone());
            lines.push(format!("{:#}", pause.input));
            "Approve this call"
        }
    };
    let schema = json!({
        "type": "object",
        "properties": { FIELD: { "type": "boolean", "title": title } },
        "required": [FIELD],
    });
    json!({
        "method": "elicitation/create",
        "params": { "mode": "form", "message": lines.join("\n"), "requestedSchema": schema },
    })
}

/// What a client has been asked. A pause keeps its id from an approval to a sign-in, so the id alone does not say.
pub(super) struct Question {
    pub pause_id: String,
    kind: PauseKind,
    /// A digest of the server's question, as one pause may hold several in turn.
    asked: String,
}

impl Question {
    pub fn about(pause: &Pause) -> Self {
        Self {
            pause_id: pause.id.clone(),
            kind: pause.kind,
            asked: digest([json!(pause.question).to_string()])[..16].to_owned(),
        }
    }

    /// The `requestState` that the client gives back when it makes `call` again with its reply. It needs no key, since
    /// only those who were shown the pause know its random id, and any replica can check it.
    pub fn to_state(&self, call: &ToolCall) -> String {
        let mut input = call.input.clone();
        input.sort_all_objects();
        let kind = json!(self.kind).to_string();
        let tie = digest([
            &self.pause_id,
            &kind,
            &self.asked,
            &call.name,
            &input.to_string(),
        ]);
        format!("{tie}-{}.{}", self.asked, self.pause_id)
    }

    /// Fails unless the state was made for a call of this tool with this input.
    pub fn from_state(state: &str, call: &ToolCall) -> Result<Self> {
        let (start, pause_id) = state.split_once('.').unwrap_or_default();
        let (_, asked) = start.split_once('-').unwrap_or_default();
        for kind in [PauseKind::Approval, PauseKind::SignIn, PauseKind::Question] {
            let question = Self {
                pause_id: pause_id.to_owned(),
                kind,
                asked: asked.to_owned(),
            };
            if question.to_state(call) == state {
                return Ok(question);
            }
        }
        Err(Error::invalid(
            "nothing ran: this `requestState` was not given for this call; repeat the call that it was given for, with \
             the same arguments",
        ))
    }

    /// Goes on with the call, or ends it, as the client's reply says.
    pub async fn settle(&self, session: &Session, reply: &Value) -> Outcome {
        // A reply that is sent again must not answer the server's next question.
        if self.kind == PauseKind::Question
            && let Ok(Outcome::Paused(pause)) = session.outcome(&self.pause_id).await
            && Self::about(&pause).asked != self.asked
        {
            return Outcome::Paused(pause);
        }
        let mut settled = match self.kind {
            PauseKind::SignIn => self.finish_sign_in(session, reply).await,
            PauseKind::Approval => session.answer(&self.pause_id, answer_in(reply)).await,
            PauseKind::Question if reply["action"] != "accept" => {
                session.answer(&self.pause_id, Answer::Deny).await
            }
            PauseKind::Question => {
                let content = reply.get("content").cloned();
                session
                    .answer(
                        &self.pause_id,
                        content.map_or(Answer::Approve, Answer::ApproveWith),
                    )
                    .await
            }
        };
        // A client sends its request again if the stream broke, and the call may have run by then.
        if settled
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::Settled)
        {
            settled = session.outcome(&self.pause_id).await;
        }
        match settled {
            Ok(outcome) => outcome,
            Err(error) => Outcome::Failed(with_report(session, &self.pause_id, error).await),
        }
    }

    /// The field need not be set here, as resuming finds out whether the user has signed in.
    async fn finish_sign_in(&self, session: &Session, reply: &Value) -> Result<Outcome> {
        if reply["action"] != "accept" || reply["content"][FIELD] == false {
            session.withdraw(&self.pause_id).await?;
            return Err(Error::authorization_failed("sign_in_cancelled", false));
        }
        match session.resume(&self.pause_id).await? {
            Outcome::Paused(pause) if pause.kind == PauseKind::SignIn => {
                session.withdraw(&self.pause_id).await?;
                Err(Error::authorization_failed("sign_in_incomplete", true))
            }
            outcome => Ok(outcome),
        }
    }
}

fn answer_in(reply: &Value) -> Answer {
    if reply["action"] != "accept" {
        return Answer::Deny;
    }
    match reply["content"][FIELD] {
        Value::Bool(true) => Answer::Approve,
        Value::Bool(false) => Answer::Deny,
        _ => Answer::DenyWith(format!(
            "The MCP client accepted the form without setting `{FIELD}` to true."
        )),
    }
}

/// Ends a pause that the client has no way to ask about.
pub(super) async fn refuse(session: &Session, pause: &Pause) -> Outcome {
    let _ = session.withdraw(&pause.id).await;
    let message = format!(
        "the call did not run: it needs the user, and this MCP client cannot ask them (no elicitation). {}",
        pause.prompt
    );
    Outcome::Failed(with_report(session, &pause.id, Error::of(ErrorKind::Denied, message)).await)
}

/// If the pause was a program's, adds what the program had done before it, which the model has to know.
async fn with_report(session: &Session, pause_id: &str, error: Error) -> Error {
    match session.outcome(pause_id).await {
        Ok(Outcome::Failed(ended)) if ended.report().is_some() => {
            error.reworded(|message| format!("{message}\n{}", ended.whole_text()))
        }
        _ => error,
    }
}
