//! Takes a person's answer to an approval. `session` is the context of whoever gives it.

use std::collections::HashSet;
use std::sync::Arc;

use super::waiting::{check_waiting, close, seen_by};
use super::{Engine, policies, steps};
use crate::backend::Sent;
use crate::context::Annotations;
use crate::pause::{Question, Stage, Step, StoredPause};
use crate::{Answer, Context, Error, ErrorKind, EventKind, Outcome, Pause, Resolution, Result};

/// What an answer has led to.
enum Decided {
    Approved(StoredPause),
    /// Someone had approved it before.
    ApprovedEarlier(StoredPause),
    Denied(StoredPause, Error),
}

impl Engine {
    /// Records the answer, and runs the call if it is approved.
    pub async fn answer(
        self: Arc<Self>,
        session: Context,
        pause_id: String,
        answer: Answer,
    ) -> Result<Outcome> {
        let denies = matches!(answer, Answer::Deny | Answer::DenyWith(_));
        let decided = match self.record_answer(&session, &pause_id, answer).await {
            Ok(decided) => decided,
            Err(refusal) => {
                return self
                    .go_on_despite(refusal, &session, &pause_id, denies)
                    .await;
            }
        };
        match decided {
            Decided::Denied(_, error) if self.programs.is_none() => Ok(Outcome::Failed(error)),
            Decided::Approved(stored) | Decided::Denied(stored, _)
                if stored.pause.program.is_some() =>
            {
                self.resume_program(&session, &stored).await
            }
            Decided::Approved(stored) => Ok(seen_by(
                &session,
                self.go_on(stored.context(&session), stored, &Sent::default())
                    .await?,
            )),
            Decided::ApprovedEarlier(_) => self.resume(session, pause_id).await,
            Decided::Denied(_, error) => Ok(Outcome::Failed(error)),
        }
    }

    /// An answer that comes too late, or a denial that is given again, still moves its requester's program on. Only
    /// that tells them what the program has done.
    async fn go_on_despite(
        self: &Arc<Self>,
        refusal: Error,
        session: &Context,
        pause_id: &str,
        denies: bool,
    ) -> Result<Outcome> {
        if self.programs.is_some()
            && let Ok(stored) =
                StoredPause::load(&session.services().state, session.caller(), pause_id).await
            && stored.pause.program.is_some()
            && !session.caller().is_assumed
            && session.caller().is(stored.pause.requester.as_ref())
            && (stored.has_expired || (denies && stored.failure == Some(ErrorKind::Denied)))
        {
            return self.resume_program(session, &stored).await;
        }
        Err(refusal)
    }

    /// Records the answer for several calls of one program, and then goes on with that.
    pub async fn answer_together(
        self: Arc<Self>,
        session: Context,
        mut pause_ids: Vec<String>,
        answer: Answer,
    ) -> Result<Outcome> {
        let mut programs = HashSet::new();
        for id in &pause_ids {
            programs.insert(
                StoredPause::load(&session.services().state, session.caller(), id)
                    .await?
                    .pause
                    .program
                    .clone(),
            );
        }
        let can_share = programs.len() == 1
            && !programs.contains(&None)
            && !matches!(answer, Answer::ApproveWith(_));
        let Some(last) = pause_ids
            .pop()
            .filter(|_| can_share || pause_ids.is_empty())
        else {
            return Err(Error::invalid(
                "only calls of one program can be answered together, and not with an input",
            ));
        };
        for id in pause_ids.iter().filter(|id| **id != last) {
            self.record_answer(&session, id, answer.clone()).await?;
        }
        self.answer(session, last, answer).await
    }

    /// Only records the answer.
    pub async fn decide(
        self: Arc<Self>,
        session: Context,
        pause_id: String,
        answer: Answer,
    ) -> Result<Pause> {
        let (Decided::Approved(stored)
        | Decided::ApprovedEarlier(stored)
        | Decided::Denied(stored, _)) = self.record_answer(&session, &pause_id, answer).await?;
        Ok(stored.pause.clone())
    }

    async fn record_answer(
        &self,
        session: &Context,
        pause_id: &str,
        answer: Answer,
    ) -> Result<Decided> {
        if session.caller().is_assumed {
            let message = "a session from `session_of` cannot answer: open one with the tenant and user who is answering";
            return Err(Error::of(ErrorKind::NotAllowed, message));
        }
        let state = &session.services().state;
        let mut stored = StoredPause::load(state, session.caller(), pause_id).await?;
        // A program that was cut off goes on when one of its approvals is given again.
        if stored.pause.program.is_some() && stored.approved.is_some() && answer == Answer::Approve
        {
            return answered_before(session, stored, &answer);
        }
        check_waiting(session, &mut stored).await?;
        if stored.stage() != Stage::AwaitsApproval {
            return answered_before(session, stored, &answer);
        }
        let asked = stored.context(session);
        let denies = matches!(answer, Answer::Deny | Answer::DenyWith(_));
        let question = self
            .check_responder(session, &asked, &stored, denies)
            .await
            .map_err(|error| asked.masked(error))?;

        let edit = match answer {
            Answer::Approve => None,
            Answer::ApproveWith(input) => self
                .check_edit(session, &asked, &stored, input)
                .await
                .map_err(|error| asked.masked(error))?,
            Answer::Deny => return deny(session, stored, &question, None).await,
            Answer::DenyWith(words) => return deny(session, stored, &question, Some(words)).await,
        };
        let (edited_input, approver) = (
            edit.as_ref().map(|edit| edit.input.clone()),
            session.user().cloned(),
        );
        // Someone who had to correct one call has not agreed to all further ones.
        let is_once = question.is_once && edit.is_none();
        stored
            .step(
                state,
                Step::Approve {
                    approver: approver.clone(),
                    edit,
                },
            )
            .await?;
        let (pause_id, resolution) = (stored.pause.id.clone(), Resolution::Approved);
        asked.emit(|| EventKind::InteractionSettled {
            pause_id,
            resolution,
            answered_by: approver,
            reason: None,
            edited_input,
        });
        if is_once {
            remember(&asked, &stored, true).await;
        }
        Ok(Decided::Approved(stored))
    }

    /// Fails unless the session's user may answer. It asks no server, other than for a pause of format 1. `asked` is the
    /// paused call's context.
    pub(super) async fn check_responder(
        &self,
        session: &Context,
        asked: &Context,
        stored: &StoredPause,
        denies: bool,
    ) -> Result<Question> {
        let is_requester = asked.user().is_none() || session.caller().is(asked.user());
        if let Some(question) = stored
            .question
            .as_ref()
            .filter(|question| denies && is_requester && !question.has_responders)
        {
            return Ok(question.clone());
        }
        let checked = async {
            let connection = self.connection_of(asked).await?;
            let (mut context, input) = (
                asked.clone().on(&connection.account),
                stored.pause.input.clone(),
            );
            match &stored.question {
                Some(question) => {
                    context.set_input(Annotations::Stored(question.annotations.clone()), input)
                }
                None => {
                    let (listing, _) = connection.list(&context).await?;
                    steps::validate(&mut context, &connection, &listing, input).await?;
                }
            }
            let policies = self.policies(&context, &connection).await?;
            policies
                .check_responder(&context.approved_by(session.user()))
                .await
                .map(|()| policies.question(&context))
        };
        match checked.await {
            // The requester could withdraw the call, so their denial must not be lost for want of a policy.
            Err(error)
                if denies
                    && session.caller().is(asked.user())
                    && error.kind() != ErrorKind::NotAllowed =>
            {
                Ok(stored.question.clone().unwrap_or_default())
            }
            checked => checked,
        }
    }
}

fn answered_before(session: &Context, stored: StoredPause, answer: &Answer) -> Result<Decided> {
    let Some(approved) = &stored.approved else {
        return Err(Error::of(
            ErrorKind::NotAllowed,
            "this pause waits for a sign-in, and takes no answer",
        ));
    };
    let is_the_same = match answer {
        Answer::Approve => true,
        Answer::ApproveWith(input) => *input == stored.pause.input,
        Answer::Deny | Answer::DenyWith(_) => false,
    };
    let caller = session.caller();
    match is_the_same {
        true if caller.is(approved.approver.as_ref())
            || caller.is(stored.pause.requester.as_ref()) =>
        {
            Ok(Decided::ApprovedEarlier(stored))
        }
        true => Err(Error::of(
            ErrorKind::NotAllowed,
            "this pause is another user's",
        )),
        false => Err(Error::of(
            ErrorKind::Settled,
            "this call is approved already; withdraw it to stop it",
        )),
    }
}

async fn deny(
    session: &Context,
    mut stored: StoredPause,
    question: &Question,
    words: Option<String>,
) -> Result<Decided> {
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
        remember(&stored.context(session), &stored, false).await;
    }
    Ok(Decided::Denied(stored, error))
}

async fn remember(asked: &Context, stored: &StoredPause, approved: bool) {
    if let Err(error) = policies::remember(asked, &stored.binding.instance, approved).await {
        tracing::warn!(kind = ?error.kind(), "an answer is taken, but could not be remembered for `once`");
    }
}
