//! Hands each request to the layer that it is for: `program`, `answers` or `call`.

use std::collections::HashSet;
use std::sync::Arc;

use crate::answers::{self, Decided};
use crate::backend::Sent;
use crate::base::{Audience, Reading};
use crate::call::{self, Ending};
use crate::directory::Directory;
use crate::model::{self, ModelCall};
use crate::pause::StoredPause;
use crate::program::{self, Programs};
use crate::{Answer, Context, Error, ErrorKind, Outcome, Pause, Result, ToolCall};

/// In each method, `session` is the context of whoever asks.
pub(super) struct Dispatcher {
    pub directory: Arc<Directory>,
    pub programs: Programs,
}

impl Dispatcher {
    /// Makes a model's call, which may be of one of the fixed tools.
    pub async fn model_call(&self, session: &Context, call: ToolCall) -> Outcome {
        match ModelCall::of(call, self.programs.is_on()) {
            Ok(ModelCall::Tool(call)) => self.call(session, call, Audience::Model.into()).await,
            Ok(ModelCall::Search(input)) => {
                Box::pin(model::answer_search(&self.directory, session, input)).await
            }
            Ok(ModelCall::Program(call)) => {
                let started = Box::pin(self.programs.start(session, call, false)).await;
                started.unwrap_or_else(Outcome::Failed)
            }
            Err(error) => Outcome::Failed(error),
        }
    }

    pub async fn call(&self, session: &Context, call: ToolCall, reading: Reading) -> Outcome {
        match call::start(&self.directory, session, call, reading, &Sent::default()).await {
            Ending::Outcome(outcome) => outcome,
            Ending::FirstPage(output, _) => Outcome::Done(output),
            Ending::Repeat(earlier) => {
                Box::pin(answers::repeat(&self.directory, session, &earlier)).await
            }
        }
    }

    /// Makes a model's call that will be [followed](Self::follow) to its end. An error means that the store has failed
    /// before anything was sent, so the call can be made again.
    pub async fn start_to_follow(&self, session: &Context, call: ToolCall) -> Result<Outcome> {
        let call = match ModelCall::of(call, self.programs.is_on()) {
            Ok(ModelCall::Tool(call)) => call,
            Ok(ModelCall::Search(input)) => {
                return Ok(model::answer_search(&self.directory, session, input).await);
            }
            Ok(ModelCall::Program(call)) => {
                return Box::pin(self.programs.start(session, call, true)).await;
            }
            Err(error) => return Ok(Outcome::Failed(error)),
        };
        let sent = Sent::default();
        match call::start(
            &self.directory,
            session,
            call,
            Audience::Model.into(),
            &sent,
        )
        .await
        {
            Ending::Outcome(Outcome::Failed(error))
                if error.kind() == ErrorKind::Store && !sent.may_have_run() =>
            {
                Err(error)
            }
            Ending::Repeat(earlier) => {
                Box::pin(answers::follow_repeat(&self.directory, session, &earlier)).await
            }
            ending => ending.into_outcome(session).await,
        }
    }

    /// Takes a paused call as far as it goes, and gives its pause for as long as an outcome can still come.
    pub async fn follow(&self, session: &Context, pause_id: &str) -> Result<Outcome> {
        match answers::own_pause(session, pause_id).await {
            Ok(stored) if stored.pause.program.is_some() => {
                self.programs.follow(session, stored).await
            }
            Ok(_) => answers::follow(&self.directory, session, pause_id).await,
            Err(error) if error.kind() == ErrorKind::UnknownPause => Ok(Outcome::Failed(error)),
            Err(error) => Err(error),
        }
    }

    /// Records the answer, and runs the call if it is approved.
    pub async fn answer(
        &self,
        session: &Context,
        pause_id: &str,
        answer: Answer,
    ) -> Result<Outcome> {
        let denies = matches!(answer, Answer::Deny | Answer::DenyWith(_));
        let decided = match answers::record_answer(&self.directory, session, pause_id, answer).await
        {
            Ok(decided) => decided,
            Err(refusal) => {
                return self
                    .programs
                    .after_refused_answer(session, pause_id, denies, refusal)
                    .await;
            }
        };
        let is_of_a_program = decided.stored().pause.program.is_some();
        match decided {
            Decided::Denied(stored, _) if is_of_a_program && self.programs.is_on() => {
                self.programs.resume(session, &stored).await
            }
            Decided::Denied(_, error) => Ok(Outcome::Failed(error)),
            Decided::Approved(stored) if is_of_a_program => {
                self.programs.resume(session, &stored).await
            }
            Decided::Approved(stored) => {
                let context = stored.context(session);
                let outcome =
                    call::resume(&self.directory, context, stored, &Sent::default()).await?;
                Ok(answers::seen_by(session, outcome))
            }
            Decided::ApprovedEarlier(_) | Decided::Answered(_) => {
                self.resume(session, pause_id).await
            }
        }
    }

    /// Records the answer for several calls of one program, and then goes on with that.
    pub async fn answer_together(
        &self,
        session: &Context,
        pause_ids: &[String],
        answer: Answer,
    ) -> Result<Outcome> {
        let mut programs = HashSet::new();
        for id in pause_ids {
            let stored = StoredPause::load(&session.services().state, session.caller(), id).await?;
            programs.insert(stored.pause.program.clone());
        }
        let is_one_program = programs.len() == 1 && !programs.contains(&None);
        let can_share = is_one_program && !matches!(answer, Answer::ApproveWith(_));
        let (last, others) = match pause_ids.split_last() {
            Some((last, others)) if can_share || others.is_empty() => (last, others),
            _ => {
                return Err(Error::invalid(
                    "only calls of one program can be answered together, and not with an input",
                ));
            }
        };
        for id in others {
            if id != last {
                answers::record_answer(&self.directory, session, id, answer.clone()).await?;
            }
        }
        self.answer(session, last, answer).await
    }

    pub async fn pauses(&self, session: &Context) -> Result<Vec<Pause>> {
        let mut pauses = answers::pauses(session).await?;
        if self.programs.is_on() {
            for program in program::between_pauses(session).await? {
                if !pauses.iter().any(|pause| pause.id == program.id) {
                    pauses.push(program);
                }
            }
        }
        Ok(pauses)
    }

    pub async fn resume(&self, session: &Context, pause_id: &str) -> Result<Outcome> {
        let stored = answers::own_pause(session, pause_id).await?;
        if stored.pause.program.is_some() {
            return self.programs.resume(session, &stored).await;
        }
        answers::resume(&self.directory, session, stored).await
    }

    pub async fn outcome(&self, session: &Context, pause_id: &str) -> Result<Outcome> {
        let stored = answers::own_pause(session, pause_id).await?;
        if stored.pause.program.is_some() {
            return self.programs.outcome(session, &stored).await;
        }
        answers::outcome(session, stored).await
    }

    pub async fn withdraw(&self, session: &Context, pause_id: &str) -> Result<()> {
        let stored = answers::withdraw(session, pause_id).await?;
        // The program's other calls must not stay open.
        if stored.pause.program.is_some()
            && let Err(error) = self.programs.resume(session, &stored).await
        {
            tracing::debug!(%error, "a program whose call is withdrawn ends when it is next resumed");
        }
        Ok(())
    }

    pub async fn begin_turn(&self, session: &Context) -> Result<()> {
        crate::pause::forget_ended_calls(session).await?;
        program::forget_ended(session).await?;
        call::forget_refusals(session).await
    }
}
