//! The state of one run, and what stands around its steps: cancelling, the time limit, its span and its last event.

use std::pin::pin;
use std::time::Instant;

use serde_json::Value;
use toolwire_spec::validate::Spellings;
use tracing::field::Empty;
use tracing::{Instrument, Span};

use super::sign_in::AwaitedSignIn;
use super::{Ending, FurtherPages};
use crate::backend::{Delivery, Sent};
use crate::base::{Reading, instant};
use crate::directory::Directory;
use crate::guard::Watch;
use crate::pause::{CallKey, StoredPause};
use crate::result::KEEPING_TIME;
use crate::{Context, Error, ErrorKind, EventKind, Outcome, Output, Pause, Result};

pub(super) struct Run<'a> {
    pub directory: &'a Directory,
    pub context: Context,
    pub reading: Reading,
    pub sent: &'a Sent,
    pub started: Instant,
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
    /// The sign-in that the call was waiting for, until its end has been announced.
    pub awaited: Option<AwaitedSignIn>,
    /// Whether another run has sent the call, and this one only follows its task.
    pub only_follows: bool,
    /// Set once the guard knows that the call is under way.
    pub watch: Option<Watch>,
    /// Whether this run has to send `call_settled`, even if it is dropped.
    pub owes_settled_event: bool,
}

/// What the last step gives.
pub(super) struct Finished {
    pub output: Output,
    /// Set for a stream whose first response is a page.
    pub pages: Option<FurtherPages>,
}

/// Why the steps have stopped before the last one.
pub(super) enum Exit {
    Failed(Error),
    Paused(Box<Pause>),
    /// The same call was made before, and this is its record.
    Repeat(Box<StoredPause>),
}

impl From<Error> for Exit {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        Self {
            output,
            pages: None,
        }
    }
}

impl<'a> Run<'a> {
    pub fn new(
        directory: &'a Directory,
        context: Context,
        input: Value,
        reading: Reading,
        sent: &'a Sent,
    ) -> Self {
        Self {
            directory,
            context,
            reading,
            sent,
            started: instant(),
            spellings: Spellings::default(),
            input,
            has_own_id: false,
            key: None,
            stored: None,
            awaited: None,
            only_follows: false,
            watch: None,
            owes_settled_event: false,
        }
    }

    /// An error means that the store has failed, or that another process has taken the paused call on.
    pub async fn run(&mut self) -> Result<Ending> {
        let context = self.context.clone();
        let _work = context.services().lifecycle.work();
        let span = span(&context);
        let ended = tokio::select! {
            biased;
            () = context.cancelled() => Err(cancelled().into()),
            ended = Box::pin(self.steps_in_time()).instrument(span.clone()) => ended,
        };
        Box::pin(self.end(ended, &span)).await
    }

    /// Finds the connection, and takes the steps within its time limit.
    async fn steps_in_time(&mut self) -> Result<Finished, Exit> {
        let connection = self.directory.connection_of(&self.context).await;
        if self.has_own_id && self.may_have_paused(connection.as_deref()) {
            self.key = Some(CallKey::new(
                &self.context,
                &mut self.input,
                self.reading.all,
            ));
        }
        let connection = connection?;
        self.context.set_account(&connection.account);
        let own_limit = self
            .context
            .caller()
            .timeout
            .or(connection.settings.timeout);
        let limit = own_limit.unwrap_or(self.context.services().limits.call);
        let sent = self.sent;
        let mut steps = pin!(self.steps(&connection, limit));
        let mut ended = tokio::time::timeout(limit, &mut steps).await;
        // Keeping a result that has come has its own deadline. It may be kept twice: whole, and as it is cut.
        if ended.is_err() && sent.delivery() == Delivery::Answered {
            ended = tokio::time::timeout(KEEPING_TIME * 5 / 2, &mut steps).await;
        }
        let late = || {
            Error::of(
                ErrorKind::Timeout,
                format!("the call gave no result in {limit:?}"),
            )
        };
        ended.unwrap_or_else(|_| Err(late().into()))
    }

    /// Tells the span and the app's listeners that the call is over.
    pub fn announce(&self, span: &Span, outcome: &Outcome) {
        let error = error_type(outcome);
        if let Some(error) = &error {
            span.record("error.type", error.as_str());
            span.record("otel.status_code", "error");
        }
        span.in_scope(|| tracing::debug!(error, "settled"));
        self.emit_settled(outcome);
    }

    fn emit_settled(&self, outcome: &Outcome) {
        self.context
            .emit(|| EventKind::settled(outcome, self.sent.attempts(), self.started.elapsed()));
    }
}

/// A future that is dropped cancels its call.
impl Drop for Run<'_> {
    fn drop(&mut self) {
        if self.owes_settled_event {
            let error = cancelled().with_flags(false, self.sent.may_have_run());
            self.emit_settled(&Outcome::Failed(error));
        }
    }
}

fn cancelled() -> Error {
    Error::of(ErrorKind::Cancelled, "the call was cancelled")
}

/// OpenTelemetry's span for a tool call.
pub(crate) fn span(context: &Context) -> Span {
    let tool = context.qualified_tool();
    let call_id = context.call_id();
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

/// The kind of an error, or a status of 400 or more.
fn error_type(outcome: &Outcome) -> Option<String> {
    match outcome {
        Outcome::Failed(error) => serde_json::json!(error.kind()).as_str().map(str::to_owned),
        Outcome::Done(output) => match output.status() {
            Some(status @ 400..) => Some(status.to_string()),
            _ => None,
        },
        Outcome::Paused(_) => None,
    }
}
