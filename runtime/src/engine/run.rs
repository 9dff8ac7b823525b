//! One run of a call, up to its result or its next pause: cancelling it, and how it ends.

use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use toolwire_spec::paging::Page;
use toolwire_spec::validate::Spellings;
use tracing::field::Empty;
use tracing::{Instrument, Span};

use super::pager::Pager;
use super::sign_in::AwaitedSignIn;
use super::steps::Reached;
use super::waiting::close_if_expired;
use super::{Engine, edits};
use crate::backend::Sent;
use crate::base::{Audience, Caller, Reading, instant, random_id, split_fields};
use crate::pause::{Binding, CallKey, Found, Stage, Step, StoredPause};
use crate::{Context, Error, ErrorKind, EventKind, Outcome, Result, ToolCall};

pub(super) struct Run<'a> {
    pub engine: &'a Engine,
    pub context: Context,
    pub reading: Reading,
    /// Set for a stream, which reads the further pages itself.
    pub stream: Option<&'a mut Opened>,
    /// The quoted numbers of the input, as they are to be sent.
    pub spellings: Spellings,
    /// The input until it has been validated.
    pub input: Value,
    /// Whether the id is the caller's own, so that they can make the same call again.
    pub has_own_id: bool,
    /// Set if the call could be a repeat of one that has paused.
    pub key: Option<CallKey>,
    /// The call's record, if it has ever paused.
    pub stored: Option<Box<StoredPause>>,
    /// The record of the earlier call that this one has turned out to repeat.
    pub earlier: Option<Box<StoredPause>>,
    /// The sign-in that the call was waiting for, until its end has been announced.
    pub awaited: Option<AwaitedSignIn>,
    /// Whether this run has to send `call_settled`, even if it is dropped.
    pub owes_settled_event: bool,
    sent: &'a Sent,
    pub started: Instant,
}

/// What a stream needs to go on, if its first response is a page.
pub(crate) type Opened = Option<(Box<Pager>, Page)>;

impl Engine {
    pub async fn start(
        self: &Arc<Self>,
        session: &Context,
        call: ToolCall,
        reading: impl Into<Reading>,
    ) -> Outcome {
        match self
            .first_run(session, call, reading.into(), &Sent::default(), None)
            .await
        {
            Ok(outcome) => outcome,
            Err(earlier) => Box::pin(self.repeat(session, *earlier)).await,
        }
    }

    /// Reads the first page of a stream. The call has no id of the caller's, so it repeats none.
    pub async fn open_stream(
        &self,
        session: &Context,
        call: ToolCall,
        opened: &mut Opened,
    ) -> Outcome {
        let outcome = self
            .first_run(
                session,
                call.all_pages(),
                Audience::Rust.into(),
                &Sent::default(),
                Some(opened),
            )
            .await;
        outcome.unwrap_or_else(|_| {
            Outcome::Failed(Error::of(
                ErrorKind::Settled,
                "this call has been made before",
            ))
        })
    }

    /// Starts a model's call that will be [followed](Self::follow) to its end. An error means that the store has failed
    /// before anything was sent, so the call can be made again.
    pub async fn start_to_follow(
        self: &Arc<Self>,
        session: &Context,
        call: ToolCall,
    ) -> Result<Outcome> {
        let sent = Sent::default();
        match self
            .first_run(session, call, Audience::Model.into(), &sent, None)
            .await
        {
            Ok(Outcome::Failed(error)) if error.kind() == ErrorKind::Store && !sent.get() => {
                Err(error)
            }
            Ok(outcome) => Ok(outcome),
            Err(earlier) => Box::pin(self.follow_repeat(session, *earlier)).await,
        }
    }

    /// `Err` holds the record of the earlier call that this one repeats.
    pub(super) async fn first_run(
        &self,
        session: &Context,
        call: ToolCall,
        reading: Reading,
        sent: &Sent,
        stream: Option<&mut Opened>,
    ) -> Result<Outcome, Box<StoredPause>> {
        // A program's record says which of its calls have been made, so they are no repeats.
        let has_own_id = !call.id.is_empty() && reading.program.is_none();
        let id = match if call.id.is_empty() {
            random_id()
        } else {
            Ok(call.id)
        } {
            Ok(id) => id,
            Err(error) => return Ok(Outcome::Failed(error)),
        };
        let select = match split_fields(call.select) {
            Ok(select) => select,
            Err(error) => return Ok(Outcome::Failed(error)),
        };
        let context = session.for_call(id, call.name);
        context.emit(|| EventKind::CallRequested {
            input: context.services().event_inputs.then(|| call.input.clone()),
        });
        let mut run = Run::new(
            self,
            context,
            call.input,
            Reading {
                all: call.all,
                select,
                ..reading
            },
            sent,
        );
        (run.has_own_id, run.owes_settled_event, run.stream) = (has_own_id, true, stream);
        let outcome = run.run(session.caller()).await;
        run.earlier
            .take()
            .map_or_else(|| Ok(outcome.unwrap_or_else(Outcome::Failed)), Err)
    }

    /// An error means that another process has taken the call on, and has its outcome.
    pub(super) async fn go_on(
        &self,
        context: Context,
        stored: StoredPause,
        sent: &Sent,
    ) -> Result<Outcome> {
        let awaited = AwaitedSignIn::of(&stored, &context.services().state)?;
        let mut run = Run::new(
            self,
            context.clone(),
            stored.pause.input.clone(),
            stored.reading(),
            sent,
        );
        (run.awaited, run.spellings) = (awaited, stored.binding.spellings.clone());
        run.stored = Some(Box::new(stored));
        run.run(context.caller()).await
    }
}

impl<'a> Run<'a> {
    fn new(
        engine: &'a Engine,
        context: Context,
        input: Value,
        reading: Reading,
        sent: &'a Sent,
    ) -> Self {
        let (has_own_id, key, stored, earlier, awaited, owes_settled_event, stream, spellings) =
            Default::default();
        let started = instant();
        Self {
            engine,
            context,
            reading,
            stream,
            spellings,
            input,
            has_own_id,
            key,
            stored,
            earlier,
            awaited,
            owes_settled_event,
            sent,
            started,
        }
    }

    /// `caller` is the context's own, which cannot be borrowed from it while the steps change it.
    async fn run(&mut self, caller: &Caller) -> Result<Outcome> {
        let (span, sent) = (span(&self.context), self.sent);
        let ended = {
            // Pinned in place, as each wrapper would otherwise copy its kilobytes.
            let attempt = pin!(self.attempt(sent));
            tokio::select! {
                biased;
                () = caller.cancelled() => Err(cancelled()),
                ended = attempt.instrument(span.clone()) => ended,
            }
        };
        match ended {
            Ok(Reached::Result(output)) if self.stored.is_none() && self.awaited.is_none() => {
                let outcome = Outcome::Done(output);
                self.announce(&span, &outcome);
                Ok(outcome)
            }
            ended => Box::pin(self.end(ended, &span)).await,
        }
    }

    /// Ends a run that has failed, that pauses, or that has paused before.
    async fn end(&mut self, ended: Result<Reached>, span: &Span) -> Result<Outcome> {
        let mut outcome = match ended {
            Ok(Reached::Result(output)) => Outcome::Done(output),
            Ok(Reached::Pause(pause)) => Outcome::Paused(*pause),
            Err(error) => self.recover(error).instrument(span.clone()).await,
        };
        if self.awaited.is_some() && matches!(outcome, Outcome::Done(_)) {
            self.share_sign_in().await;
            self.announce_sign_in(None);
        }
        let mut goes_on = matches!(outcome, Outcome::Paused(_)) || self.earlier.is_some();
        if !goes_on
            && self
                .stored
                .as_ref()
                .is_some_and(|stored| stored.stage() != Stage::New)
        {
            goes_on = self.record_end(&mut outcome).await?;
        }
        self.owes_settled_event = false;
        if !goes_on {
            self.announce(span, &outcome);
        }
        Ok(outcome)
    }

    fn announce(&mut self, span: &Span, outcome: &Outcome) {
        self.owes_settled_event = false;
        note_end(span, outcome);
        self.context
            .emit(|| EventKind::settled(outcome, self.sent.attempts(), self.started.elapsed()));
    }

    /// Pauses for the sign-in that would mend the error, or else fails with it. Every error leaves through here.
    async fn recover(&mut self, error: Error) -> Outcome {
        let error = match self.pause_for_sign_in(&error, self.sent).await {
            Ok(Some(pause)) => return Outcome::Paused(pause),
            Ok(None) => error,
            Err(error) => error,
        };
        // What became of the same call earlier counts for more than a fault now.
        if self.earlier.is_none() && !self.sent.get() && error.kind() != ErrorKind::Cancelled {
            let _ = self.look_for_earlier().await;
        }
        let broke_off = error.partial().is_none()
            && matches!(
                error.kind(),
                ErrorKind::Cancelled
                    | ErrorKind::Timeout
                    | ErrorKind::Transport
                    | ErrorKind::TooLarge
            );
        Outcome::Failed(self.context.masked(if broke_off && self.sent.get() {
            error.after_sending()
        } else {
            error
        }))
    }

    /// Fails, with `earlier` set, if the call is a repeat. True means that the same call is just pausing elsewhere.
    pub async fn look_for_earlier(&mut self) -> Result<bool> {
        let is_stored = self
            .stored
            .as_ref()
            .is_some_and(|stored| stored.stage() != Stage::New);
        let Some(key) = self.key.as_ref().filter(|_| !is_stored) else {
            return Ok(false);
        };
        loop {
            match key.find(&self.context).await? {
                Found::Nothing => return Ok(false),
                Found::Named => return Ok(true),
                Found::Earlier(mut earlier) => {
                    if !close_if_expired(&self.context, &mut earlier).await? {
                        return Err(self.repeats(earlier));
                    }
                }
            }
        }
    }

    /// The call's record, which is made now if it has none. It fails, with `earlier` set, if the call is a repeat.
    pub async fn record(&mut self, binding: Binding) -> Result<&mut StoredPause> {
        let stored = match self
            .stored
            .take()
            .filter(|stored| stored.stage() != Stage::New)
        {
            Some(stored) => stored,
            None => loop {
                let context = &self.context;
                let input = if context.is_validated() {
                    context.input()
                } else {
                    &self.input
                };
                let uploads = self
                    .reading
                    .uploads
                    .iter()
                    .map(|(name, upload)| Ok((name.clone(), upload.keep()?)));
                let binding = Binding {
                    spellings: self.spellings.clone(),
                    uploads: uploads.collect::<Result<_>>()?,
                    ..binding.clone()
                };
                match StoredPause::for_call(
                    context,
                    self.key.as_ref(),
                    input,
                    &self.reading,
                    binding,
                )
                .await?
                {
                    Ok(made) => break made,
                    Err(mut earlier) => {
                        if !close_if_expired(context, &mut earlier).await? {
                            return Err(self.repeats(earlier));
                        }
                    }
                }
            },
        };
        Ok(self.stored.insert(stored))
    }

    /// The error only ends this run. The caller gets what has become of the earlier call.
    fn repeats(&mut self, earlier: Box<StoredPause>) -> Error {
        self.earlier = Some(earlier);
        Error::of(ErrorKind::Settled, "this call has been made before")
    }

    /// True means that the call is not over: its approval stands, as no server has acted on it.
    async fn record_end(&mut self, outcome: &mut Outcome) -> Result<bool> {
        let Some(stored) = &mut self.stored else {
            return Ok(false);
        };
        let (services, is_ours) = (self.context.services(), stored.stage() == Stage::Running);
        if let Outcome::Failed(error) = outcome {
            if error.kind() == ErrorKind::Settled && !is_ours {
                return Err(error.clone());
            }
            if stored.approved.is_some() && !self.sent.get() && !is_final(error) {
                stored.step(&services.state, Step::Postpone).await?;
                *error = error.clone().with_flags(true, false);
                return Ok(true);
            }
        }
        if stored
            .approved
            .as_ref()
            .is_some_and(|approved| approved.is_edited)
            && self.reading.audience != Audience::Rust
        {
            edits::tell_the_model(outcome, &stored.pause.input);
        }
        let error = if let Outcome::Failed(error) = &*outcome {
            Some(error)
        } else {
            None
        };
        let end = Step::End {
            failure: error.map(Error::kind),
            may_have_run: error.is_some_and(Error::may_have_run),
        };
        let recorded = if is_ours && self.sent.get() {
            stored.keep_outcome(services, outcome).await;
            stored.step(&services.state, end).await
        } else {
            stored.settle(services, end, outcome).await
        };
        match recorded {
            // The record goes on saying that the call may have run.
            Err(error) if is_ours => tracing::warn!(%error, "a call's end could not be recorded"),
            recorded => recorded?,
        }
        Ok(false)
    }
}

/// Whether trying the call again would only fail again.
fn is_final(error: &Error) -> bool {
    use ErrorKind::{
        AuthorizationFailed, Changed, Denied, InvalidInput, PrincipalRequired, UnknownTool,
    };
    matches!(
        error.kind(),
        Changed | Denied | InvalidInput | PrincipalRequired | UnknownTool
    ) || (error.kind() == AuthorizationFailed && !error.is_retryable())
}

fn cancelled() -> Error {
    Error::of(ErrorKind::Cancelled, "the call was cancelled")
}

/// OpenTelemetry's span for a tool call.
pub(super) fn span(context: &Context) -> Span {
    let (tool, call_id) = (context.qualified_tool(), context.call_id());
    tracing::info_span!(
        "tool_call",
        otel.name = %format_args!("execute_tool {tool}"),
        otel.status_code = Empty,
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = tool,
        gen_ai.tool.call.id = call_id,
        gen_ai.conversation.id = context.session_id(),
        "error.type" = Empty,
        tenant = context.tenant(),
        tool = %tool,
        call_id = %call_id,
    )
}

fn note_end(span: &Span, outcome: &Outcome) {
    let error = match outcome {
        _ if span.is_disabled() => None,
        Outcome::Failed(error) => serde_json::json!(error.kind()).as_str().map(str::to_owned),
        Outcome::Done(output) => output
            .status()
            .filter(|status| *status >= 400)
            .map(|status| status.to_string()),
        Outcome::Paused(_) => None,
    };
    if let Some(error) = &error {
        span.record("error.type", error.as_str())
            .record("otel.status_code", "error");
    }
    span.in_scope(|| tracing::debug!(error, "settled"));
}

/// A future that is dropped cancels its call.
impl Drop for Run<'_> {
    fn drop(&mut self) {
        if self.owes_settled_event {
            let outcome = || Outcome::Failed(cancelled().with_flags(false, self.sent.get()));
            self.context.emit(|| {
                EventKind::settled(&outcome(), self.sent.attempts(), self.started.elapsed())
            });
        }
    }
}
