//! Records a person's answer to an approval. `asked` is always the context of the paused call.

use super::edits::check_edit;
use crate::call::{Policies, check_waiting, close, remember_answer};
use crate::context::Annotations;
use crate::directory::Directory;
use crate::pause::{Edit, Question, Stage, Step, StoredPause};
use crate::{Answer, Context, Error, ErrorKind, EventKind, Resolution, Result};

/// What an answer has led to.
pub(crate) enum Decided {
    Approved(StoredPause),
    /// Someone had approved it before.
    ApprovedEarlier(StoredPause),
    Denied(StoredPause, Error),
    /// A server's question has its answer. Another may be open.
    Answered(StoredPause),
}

impl Decided {
    pub fn stored(&self) -> &StoredPause {
        match self {
            Self::Approved(stored)
            | Self::ApprovedEarlier(stored)
            | Self::Denied(stored, _)
            | Self::Answered(stored) => stored,
        }
    }
}

/// Checks the answer and records it. It never runs the call.
pub(crate) async fn record_answer(
    directory: &Directory,
    session: &Context,
    pause_id: &str,
    answer: Answer,
) -> Result<Decided> {
    if session.caller().is_assumed {
        let message = "a session from `session_of` cannot answer: open one with the tenant and user who is answering";
        return Err(Error::of(ErrorKind::NotAllowed, message));
    }
    let mut stored =
        StoredPause::load(&session.services().state, session.caller(), pause_id).await?;
    if stored.stage() == Stage::AwaitsAnswer {
        check_waiting(session, &mut stored).await?;
        super::question::record(session, &mut stored, answer).await?;
        return Ok(Decided::Answered(stored));
    }
    // An approval that is given again is no mistake for a call of a program, even after the call has ended.
    if stored.pause.program.is_some() && stored.approved.is_some() && answer == Answer::Approve {
        return answered_before(session, stored, &answer);
    }
    check_waiting(session, &mut stored).await?;
    if stored.stage() != Stage::AwaitsApproval {
        return answered_before(session, stored, &answer);
    }

    let asked = stored.context(session);
    let decided = match answer {
        Answer::Approve => approve(directory, session, &asked, stored, None).await,
        Answer::ApproveWith(input) => {
            approve(directory, session, &asked, stored, Some(input)).await
        }
        Answer::Deny => deny(directory, session, &asked, stored, None).await,
        Answer::DenyWith(words) => deny(directory, session, &asked, stored, Some(words)).await,
    };
    decided.map_err(|error| asked.masked(error))
}

async fn approve(
    directory: &Directory,
    session: &Context,
    asked: &Context,
    mut stored: StoredPause,
    own_input: Option<serde_json::Value>,
) -> Result<Decided> {
    let question = check_responder(directory, session, asked, &stored).await?;
    let edit: Option<Edit> = match own_input {
        Some(input) => check_edit(directory, session, asked, &stored, input).await?,
        None => None,
    };
    let is_edited = edit.is_some();
    let approver = session.user().cloned();
    // Someone who had to correct one call has not agreed to all further ones.
    let is_remembered = question.is_once && !is_edited;
    let step = Step::Approve {
        approver: approver.clone(),
        edit,
    };
    stored.step(&session.services().state, step).await?;
    asked.emit(|| EventKind::InteractionSettled {
        pause_id: stored.pause.id.clone(),
        resolution: Resolution::Approved,
        answered_by: approver,
        reason: None,
        edited_input: is_edited.then(|| stored.as_sent().input),
    });
    if is_remembered {
        remember(asked, &stored, true).await;
    }
    Ok(Decided::Approved(stored))
}

async fn deny(
    directory: &Directory,
    session: &Context,
    asked: &Context,
    mut stored: StoredPause,
    words: Option<String>,
) -> Result<Decided> {
    let question = check_denier(directory, session, asked, &stored).await?;
    let message = match &words {
        Some(words) => format!("the user denied the call: {words}"),
        None => "the user denied the call; do not repeat it".to_owned(),
    };
    let error = Error::of(ErrorKind::Denied, message);
    close(
        session,
        &mut stored,
        Resolution::Denied,
        error.clone(),
        words,
    )
    .await?;
    if question.is_once {
        remember(asked, &stored, false).await;
    }
    Ok(Decided::Denied(stored, error))
}

/// Fails unless the session's user may answer. It asks no server.
pub(crate) async fn check_responder(
    directory: &Directory,
    session: &Context,
    asked: &Context,
    stored: &StoredPause,
) -> Result<Question> {
    let connection = directory.connection_of(asked).await?;
    let mut context = asked.clone().on(&connection.account);
    let input = stored.pause.input.clone();
    let annotations = stored.question.clone().unwrap_or_default().annotations;
    context.set_input(Annotations::Stored(annotations), input);
    let policies = Policies::of(directory, &connection, &context).await?;
    policies.check_responder(&context, session.caller()).await?;
    Ok(policies.question(&context))
}

/// Like [`check_responder`]. The requester could withdraw the call, so their denial is taken even if a policy fails.
async fn check_denier(
    directory: &Directory,
    session: &Context,
    asked: &Context,
    stored: &StoredPause,
) -> Result<Question> {
    let is_requester = session.caller().is(asked.user());
    if let Some(question) = &stored.question
        && !question.has_responders
        && is_requester
    {
        return Ok(question.clone());
    }
    match check_responder(directory, session, asked, stored).await {
        Err(error) if is_requester && error.kind() != ErrorKind::NotAllowed => {
            Ok(stored.question.clone().unwrap_or_default())
        }
        checked => checked,
    }
}

/// The same approval again changes nothing. Any other answer comes too late.
fn answered_before(session: &Context, stored: StoredPause, answer: &Answer) -> Result<Decided> {
    let Some(approved) = &stored.approved else {
        return Err(Error::of(
            ErrorKind::NotAllowed,
            "this pause waits for a sign-in or to be resumed, and takes no answer",
        ));
    };
    let is_the_same = match answer {
        Answer::Approve => true,
        Answer::ApproveWith(input) => *input == stored.as_sent().input,
        Answer::Deny | Answer::DenyWith(_) => false,
    };
    if !is_the_same {
        return Err(Error::of(
            ErrorKind::Settled,
            "this call is approved already; withdraw it to stop it",
        ));
    }
    let caller = session.caller();
    if !caller.is(approved.approver.as_ref()) && !caller.is(stored.pause.requester.as_ref()) {
        return Err(Error::of(
            ErrorKind::NotAllowed,
            "this pause is another user's",
        ));
    }
    Ok(Decided::ApprovedEarlier(stored))
}

async fn remember(asked: &Context, stored: &StoredPause, approved: bool) {
    if let Err(error) = remember_answer(asked, &stored.binding.instance, approved).await {
        tracing::warn!(kind = ?error.kind(), "an answer is taken, but could not be remembered for `once`");
    }
}
