//! One run of a call, up to its result or its next pause: cancelling it, and how it ends.

use std::pin::pin;

use serde_json::Value;
use tracing::Instrument;

use super::Engine;
use super::sign_in::AwaitedSignIn;
use crate::backend::Sent;
use crate::base::{Audience, random_id};
use crate::pause::{Binding, Stage, Step, StoredPause};
use crate::{Context, Error, ErrorKind, EventKind, Outcome, Pause, Result, ToolCall};

pub(super) struct Run<'a> {
    pub engine: &'a Engine,
    pub context: Context,
    pub audience: Audience,
    /// The input until it has been validated.
    pub input: Value,
    /// The call's record, if it has ever paused.
    pub stored: Option<Box<StoredPause>>,
    /// The sign-in that the call was waiting for, until its end has been announced.
    pub awaited: Option<AwaitedSignIn>,
    /// Whether this run has to send `call_settled`, even if it is dropped.
    pub owes_settled_event: bool,
}

impl Engine {
    pub async fn start(&self, session: &Context, call: ToolCall, audience: Audience) -> Outcome {
        let id = match if call.id.is_empty() { random_id() } else { Ok(call.id) } {
            Ok(id) => id,
            Err(error) => return Outcome::Failed(error),
        };
        let context = session.for_call(id, call.name);
        context.emit(|| EventKind::CallRequested {});
        let mut run = Run {
            engine: self,
            context,
            audience,
            input: call.input,
            stored: None,
            awaited: None,
            owes_settled_event: true,
        };
        run.run().await.unwrap_or_else(Outcome::Failed)
    }

    /// An error means that another process has taken the call on, and has its outcome.
    pub(super) async fn go_on(&self, context: Context, stored: StoredPause) -> Result<Outcome> {
        let (audience, input) = (stored.audience, stored.pause.input.clone());
        let awaited = stored.open_sign_in(&context.services().state)?.map(AwaitedSignIn::from);
        let stored = Some(Box::new(stored));
        Run { engine: self, context, audience, input, stored, awaited, owes_settled_event: false }.run().await
    }
}

impl Run<'_> {
    async fn run(&mut self) -> Result<Outcome> {
        let (context, sent) = (self.context.clone(), Sent::default());
        let (tool, call_id) = (context.qualified_tool(), context.call_id());
        let span = tracing::info_span!("tool_call", otel.name = %tool, tool = %tool, call_id = %call_id);
        let ended = {
            // Pinned in place, as each wrapper would otherwise copy its several kilobytes.
            let attempt = pin!(self.attempt(&sent));
            tokio::select! {
                biased;
                () = context.caller().cancelled() => Err(Error::of(ErrorKind::Cancelled, "the call was cancelled")),
                ended = attempt.instrument(span.clone()) => ended,
            }
        };
        let outcome = match ended {
            Ok(outcome) => outcome,
            Err(error) => Box::pin(self.recover(error, &sent)).instrument(span.clone()).await,
        };
        let error = match &outcome {
            Outcome::Paused(_) => {
                self.owes_settled_event = false;
                return Ok(outcome);
            }
            Outcome::Failed(error) => Some(error),
            Outcome::Done(_) => None,
        };
        if self.stored.is_some() {
            Box::pin(self.record_end(error)).await?;
        }
        span.in_scope(|| tracing::debug!(error = ?error.map(Error::kind), "settled"));
        self.owes_settled_event = false;
        context.emit(|| EventKind::CallSettled { error: error.map(Error::kind) });
        Ok(outcome)
    }

    /// Pauses for the sign-in that would mend the error, or else fails with it. Every error leaves through here.
    async fn recover(&mut self, error: Error, sent: &Sent) -> Outcome {
        let error = match self.pause_for_sign_in(&error, sent).await {
            Ok(Some(pause)) => return Outcome::Paused(pause),
            Ok(None) => error,
            Err(error) => error,
        };
        let broke_off = matches!(
            error.kind(),
            ErrorKind::Cancelled | ErrorKind::Timeout | ErrorKind::Transport | ErrorKind::TooLarge
        );
        Outcome::Failed(self.context.masked(if broke_off && sent.get() { error.after_sending() } else { error }))
    }

    /// The call's record, which is made now if it has none. An agent loop that repeats a step gets the pause that this
    /// very call is in already.
    pub(super) async fn record(&mut self, binding: Binding) -> Result<Result<&mut StoredPause, Pause>> {
        let stored = match self.stored.take() {
            Some(stored) => stored,
            None => {
                let context = &self.context;
                let input = if context.is_validated() { context.input() } else { &self.input };
                let is_same = |pause: &Pause| {
                    let session = pause.child_session_id.as_ref().unwrap_or(&pause.session_id);
                    (pause.call_id.as_str(), pause.tool.as_str(), &pause.input, session.as_str())
                        == (context.call_id(), context.qualified_tool(), input, context.session_id())
                };
                if let Some(pause) = super::pauses(context).await?.into_iter().find(is_same) {
                    return Ok(Err(pause));
                }
                Box::new(StoredPause::new(context, input.clone(), self.audience, binding)?)
            }
        };
        Ok(Ok(self.stored.insert(stored)))
    }

    async fn record_end(&mut self, error: Option<&Error>) -> Result<()> {
        let Some(stored) = self.stored.as_mut().filter(|stored| stored.stage() != Stage::New) else { return Ok(()) };
        let is_ours = stored.stage() == Stage::Running;
        if let Some(lost) = error.filter(|error| error.kind() == ErrorKind::Settled && !is_ours) {
            return Err(lost.clone());
        }
        let end = Step::End { may_have_run: error.is_some_and(Error::may_have_run) };
        match stored.step(&self.context.services().state, end).await {
            // The call has run, so its result must not be lost. The record goes on saying that it may have.
            Err(error) if is_ours => tracing::warn!(%error, "a call's end could not be recorded"),
            other => other?,
        }
        Ok(())
    }
}

/// A future that is dropped cancels its call.
impl Drop for Run<'_> {
    fn drop(&mut self) {
        if self.owes_settled_event {
            self.context.emit(|| EventKind::CallSettled { error: Some(ErrorKind::Cancelled) });
        }
    }
}
