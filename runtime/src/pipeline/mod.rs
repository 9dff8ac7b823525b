//! The one path of every call: resolve, validate, approve, authorize, add provided arguments, send, mask, shape.

mod provide;
mod resolve;
mod steps;

use std::pin::pin;
use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tracing::Instrument;

use crate::context::Call;
use crate::pause::{self, Binding, Held};
use crate::util::{lock, random_id};
use crate::{Context, Error, ErrorKind, EventKind, Outcome, Result, Session, ToolCall};
pub(crate) use resolve::recall;

/// Who gets the result.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Audience {
    Model,
    /// A typed caller, for whom `to_model_output` does not run.
    Rust,
}

/// One run of a call, up to its result or its next pause.
struct Job {
    context: Context,
    audience: Audience,
    /// The input until it has been validated.
    input: Value,
    /// The call's record, if it has ever paused.
    held: Option<Box<Held>>,
    /// Whether the call's end is still this job's to announce.
    unannounced: bool,
}

pub(crate) async fn start(session: &Session, call: ToolCall, audience: Audience) -> Outcome {
    let id = match if call.id.is_empty() { random_id() } else { Ok(call.id) } {
        Ok(id) => id,
        Err(error) => return Outcome::Failed(error),
    };
    let context = Context::new(session, Call { id, tool: call.name, ..Call::default() });
    context.emit(|| EventKind::CallRequested {});
    Job { context, audience, input: call.input, held: None, unannounced: true }
        .run()
        .await
        .unwrap_or_else(Outcome::Failed)
}

/// An error means that another process has taken the call on, and has its outcome.
pub(crate) async fn resume(context: Context, held: Held) -> Result<Outcome> {
    let (audience, input) = (held.record.audience, held.record.pause.input.clone());
    Job { context, audience, input, held: Some(Box::new(held)), unannounced: false }.run().await
}

impl Job {
    async fn run(&mut self) -> Result<Outcome> {
        let span = tracing::info_span!("tool_call", otel.name = %self.context.call.tool, tool = %self.context.call.tool, call_id = %self.context.call.id);
        let session = self.context.session.clone();
        let ended = {
            // Pinned in place, as each wrapper would otherwise copy its several kilobytes.
            let attempt = pin!(self.attempt());
            tokio::select! {
                biased;
                () = session.cancelled() => Err(Error::of(ErrorKind::Cancelled, "the call was cancelled")),
                ended = attempt.instrument(span.clone()) => ended,
            }
        };
        let outcome = match ended {
            Ok(outcome) => outcome,
            Err(error) => Box::pin(self.recover(error)).instrument(span.clone()).await,
        };
        let error = match &outcome {
            Outcome::Paused(_) => {
                self.unannounced = false;
                return Ok(outcome);
            }
            Outcome::Failed(error) => Some(error),
            Outcome::Done(_) => None,
        };
        if self.held.is_some() {
            Box::pin(self.settle(error)).await?;
        }
        span.in_scope(|| tracing::debug!(error = ?error.map(Error::kind), "settled"));
        self.unannounced = false;
        self.context.emit(|| EventKind::CallSettled { error: error.map(Error::kind) });
        Ok(outcome)
    }

    async fn attempt(&mut self) -> Result<Outcome> {
        let bound = resolve::connection(&self.context).await?;
        self.context.connection = Some(bound.clone());
        let limit = bound.settings.timeout.unwrap_or(self.context.shared().limits.call);
        let late = |_| Err(Error::of(ErrorKind::Timeout, format!("the call gave no result in {limit:?}")));
        tokio::time::timeout(limit, pin!(self.steps(&bound, limit))).await.unwrap_or_else(late)
    }

    /// Pauses for the sign-in that would mend the error, or else fails with it.
    async fn recover(&mut self, error: Error) -> Outcome {
        match self.pause_for(&error).await {
            Ok(Some(pause)) => Outcome::Paused(pause),
            Ok(None) => self.failed(error),
            Err(error) => self.failed(error),
        }
    }

    async fn pause_for(&mut self, error: &Error) -> Result<Option<crate::Pause>> {
        if let Some(held) = self.held.as_mut().filter(|_| error.kind() != ErrorKind::Settled) {
            pause::conclude_sign_in(&self.context, held, Some(error))?;
            pause::remember_refusal(&self.context, error).await?;
        }
        let (Some(demand), Some(bound)) = (error.demand(), self.context.connection.clone()) else { return Ok(None) };
        self.context.call.sent.store(false, Ordering::Relaxed);
        let binding = Binding { instance: bound.instance(&self.context).await?, ..Binding::default() };
        let mut held = match self.held.take() {
            Some(held) => held,
            None => match self.repeated().await? {
                Some(pause) => return Ok(Some(pause)),
                None => Box::new(Held::new(&self.context, self.input(), self.audience, binding)?),
            },
        };
        let opened = pause::open_sign_in(&self.context, &mut held, demand).await;
        // A record that was never stored has nothing to settle.
        self.held = Some(held).filter(|held| held.record.pause.expires_at != 0);
        opened.map(Some)
    }

    /// The pause that this very call is in already, for an agent loop that repeats a step.
    async fn repeated(&self) -> Result<Option<crate::Pause>> {
        let (call, input) = (&self.context.call, self.input());
        let is_same = |pause: &crate::Pause| {
            let session = pause.child_session_id.as_ref().unwrap_or(&pause.session_id);
            pause.call_id == call.id
                && pause.tool == call.tool
                && pause.input == input
                && session == self.context.session_id()
        };
        Ok(self.context.session.pauses().await?.into_iter().find(is_same))
    }

    fn input(&self) -> Value {
        self.context.call.checked.get().map_or(&self.input, |(_, input)| input).clone()
    }

    fn failed(&self, error: Error) -> Outcome {
        let broke_off = matches!(
            error.kind(),
            ErrorKind::Cancelled | ErrorKind::Timeout | ErrorKind::Transport | ErrorKind::TooLarge
        );
        let error =
            if broke_off && self.context.call.sent.load(Ordering::Relaxed) { error.after_sending() } else { error };
        Outcome::Failed(lock(&self.context.call.mask).error(error))
    }

    async fn settle(&mut self, error: Option<&Error>) -> Result<()> {
        let Some(held) = &mut self.held else { return Ok(()) };
        let is_ours = held.status() == crate::PauseStatus::Running;
        if let Some(lost) = error.filter(|error| error.kind() == ErrorKind::Settled && !is_ours) {
            return Err(lost.clone());
        }
        match held.settle(&self.context.session, error.is_some_and(Error::may_have_run)).await {
            // The call has run, so its result must not be lost. The record goes on saying that it may have.
            Err(error) if is_ours => tracing::warn!(%error, "a call's end could not be recorded"),
            other => other?,
        }
        Ok(())
    }
}

/// A future that is dropped cancels its call.
impl Drop for Job {
    fn drop(&mut self) {
        if self.unannounced {
            self.context.emit(|| EventKind::CallSettled { error: Some(ErrorKind::Cancelled) });
        }
    }
}
