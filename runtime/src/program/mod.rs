//! `connection_run`: a model's program over the tools.
//!
//! A call of a program's that needs a person pauses as any other, and its pause names the program. Only the one process
//! that holds the lease on the program's row takes such a call on, and it first replays the program from its recorded
//! results.

mod calls;
mod driver;
mod listing;
mod record;
mod report;
mod segment;
mod waiting;

use std::sync::Arc;
use std::time::Instant;

use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Semaphore;
use toolwire_spec::names::{RUN_TOOL, in_namespace};
use tracing::Instrument;

use crate::answers::{may_be_overtaken, own_pause, seen_by};
use crate::base::{now, random_id, run_to_the_end};
use crate::call::span;
use crate::context::Source;
use crate::directory::Directory;
use crate::pause::StoredPause;
use crate::{
    Context, Error, ErrorKind, EventKind, Limits, ModelOutput, Outcome, Pause, PauseStatus, Result,
    ToolCall,
};
pub(crate) use listing::{between_pauses, forget, unfinished};
use record::Journal;
pub(crate) use record::forget_ended;
use segment::{Segment, Stop};

/// A program's record follows its first pause at once. A pause that is older than this and has none never will.
const FIRST_RECORD_MILLIS: u64 = 60_000;

/// Runs a registry's programs. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct Programs {
    directory: Arc<Directory>,
    /// Set if the app has turned programs on.
    settings: Option<Arc<Settings>>,
}

struct Settings {
    output: Source<ModelOutput>,
    /// One permit for each program that may run at once.
    places: Arc<Semaphore>,
}

impl Programs {
    /// Programs are on if there is an `output` for their results.
    pub fn new(
        directory: Arc<Directory>,
        output: Option<Source<ModelOutput>>,
        limits: &Limits,
    ) -> Result<Self> {
        let Some(output) = output else {
            return Ok(Self {
                directory,
                settings: None,
            });
        };
        crate::sandbox::check_available()?;
        for name in directory.locals.keys().chain(directory.connections.keys()) {
            if in_namespace(RUN_TOOL, name) {
                return Err(Error::configuration(format!(
                    "`{name}` is inside the namespace of a built-in tool: rename it"
                )));
            }
        }
        let places = Arc::new(Semaphore::new(
            limits.programs.clamp(1, Semaphore::MAX_PERMITS),
        ));
        Ok(Self {
            directory,
            settings: Some(Arc::new(Settings { output, places })),
        })
    }

    pub fn is_on(&self) -> bool {
        self.settings.is_some()
    }

    /// Dropping the future cancels the program. With `follows`, one that another process is running counts as waiting.
    /// An error means that the store has failed, and that the call can be made again.
    pub async fn start(&self, session: &Context, call: ToolCall, follows: bool) -> Result<Outcome> {
        let may_be_a_repeat = !call.id.is_empty() && self.can_pause();
        let id = if call.id.is_empty() {
            random_id()?
        } else {
            call.id
        };
        let guard = CancelOnDrop::new(session);
        let context = guard.session.for_call(id, RUN_TOOL.to_owned());
        context.emit(|| EventKind::CallRequested {
            input: context.services().event_inputs.then(|| call.input.clone()),
        });
        let code = match read_code(call.input, &context.services().limits) {
            Ok(code) => code,
            Err(error) => return Ok(announced(&context, Outcome::Failed(error), Instant::now())),
        };

        let key = record::key_of(&context, &code);
        let mut journal = Journal::new(&context, code)?;
        if may_be_a_repeat
            && let Some(earlier) =
                Journal::load(&context.services().state, context.caller(), &key).await?
            && earlier.takes_repeats()
        {
            journal = earlier;
        }
        if let Some(outcome) = self.go_on(&context, journal).await? {
            return Ok(outcome);
        }

        let journal = Journal::load(&context.services().state, context.caller(), &key).await?;
        match waiting::standing(&context, journal.ok_or_else(running)?, follows).await? {
            Some(outcome) => Ok(outcome.repeated()),
            None if follows => Err(running().with_kind(ErrorKind::Store)),
            None => Ok(Outcome::Failed(running())),
        }
    }

    /// Goes on with the program of this paused call. The session's user has the right to.
    pub async fn resume(&self, session: &Context, stored: &StoredPause) -> Result<Outcome> {
        let context = stored.context(session);
        let is_young = stored
            .pause
            .created_at
            .is_some_and(|time| now() < time + FIRST_RECORD_MILLIS);
        let outcome = match journal_of(&context, stored).await? {
            Some(mut journal) => {
                journal.latest_pause = Some(stored.pause.clone());
                let context = context.for_call(journal.record.call_id.clone(), RUN_TOOL.to_owned());
                self.go_on(&context, journal).await?
            }
            None if is_young => None,
            None => Some(lost()),
        };
        let Some(outcome) = outcome else {
            // The process that has the program looks at its calls again after it lets go.
            let state = &session.services().state;
            let stored = StoredPause::load(state, session.caller(), &stored.pause.id).await?;
            stored.check_waiting(now()).map_err(|_| running())?;
            return Ok(seen_by(session, Outcome::Paused(stored.shown(state)?)));
        };
        let has_ended = match &outcome {
            Outcome::Done(_) => true,
            Outcome::Failed(error) => !error.is_retryable(),
            Outcome::Paused(_) => false,
        };
        // Ending a program withdraws its calls, but not one whose process died before it could record the pause.
        if has_ended {
            let _ = waiting::withdraw(&context, &stored.pause.id).await;
        }
        Ok(seen_by(session, outcome))
    }

    /// Takes the program of this paused call as far as it goes, and gives a pause for as long as an outcome can still
    /// come. Dropping the future cancels the program.
    pub async fn follow(&self, session: &Context, stored: StoredPause) -> Result<Outcome> {
        let guard = CancelOnDrop::new(session);
        let pause_id = &stored.pause.id;
        let resumed = match self.resume(&guard.session, &stored).await {
            Err(error) if matches!(error.kind(), ErrorKind::Settled | ErrorKind::UnknownPause) => {
                let stored = own_pause(session, pause_id).await?;
                self.outcome(session, &stored).await.map(Outcome::repeated)
            }
            resumed => resumed,
        };
        match resumed {
            Err(error) if error.kind() == ErrorKind::UnknownPause => Ok(Outcome::Failed(error)),
            Ok(Outcome::Failed(error)) if may_be_overtaken(&error) => {
                outcome_or_pause(session, &own_pause(session, pause_id).await?).await
            }
            other => other,
        }
    }

    /// An answer that comes too late, or a denial that is given again, still moves its requester's program on. Only
    /// that tells them what the program has done. Any other `refusal` stands.
    pub async fn after_refused_answer(
        &self,
        session: &Context,
        pause_id: &str,
        denies: bool,
        refusal: Error,
    ) -> Result<Outcome> {
        if self.is_on()
            && let Ok(stored) =
                StoredPause::load(&session.services().state, session.caller(), pause_id).await
            && stored.pause.program.is_some()
            && !session.caller().is_assumed
            && session.caller().is(stored.pause.requester.as_ref())
            && (stored.has_expired || (denies && stored.failure == Some(ErrorKind::Denied)))
        {
            return self.resume(session, &stored).await;
        }
        Err(refusal)
    }

    /// What has become of the program of this paused call. It never runs it, but ends it if a call has expired.
    pub async fn outcome(&self, session: &Context, stored: &StoredPause) -> Result<Outcome> {
        let context = stored.context(session);
        let Some(journal) = journal_of(&context, stored).await? else {
            return Ok(lost());
        };
        if waiting::has_expired_call(&context, &journal).await?
            && let Ok(ended) = self.resume(session, stored).await
        {
            return Ok(ended);
        }
        let standing = waiting::standing(&context, journal, false).await?;
        Ok(seen_by(
            session,
            standing.unwrap_or_else(|| Outcome::Failed(running())),
        ))
    }

    /// Runs the program until it ends or waits. `None` means that another process has it.
    ///
    /// Only cancelling stops it, so that its record always says how far it came.
    async fn go_on(&self, context: &Context, journal: Journal) -> Result<Option<Outcome>> {
        let programs = self.clone();
        let context = context.confined_to(&journal.record.confinements);
        run_to_the_end(Box::pin(async move {
            programs.run_segments(&context, journal).await
        }))
        .await
    }

    async fn run_segments(
        &self,
        context: &Context,
        mut journal: Journal,
    ) -> Result<Option<Outcome>> {
        if let Some(end) = journal.record.end.take() {
            return Ok(Some(end.outcome().repeated()));
        }
        let Some(settings) = &self.settings else {
            return Err(Error::configuration(
                "this is a program's call, and this registry does not run programs",
            ));
        };
        let started = Instant::now();
        let segment = Segment {
            directory: &self.directory,
            settings,
            context,
        };
        loop {
            let pauses = match segment.run(&mut journal).instrument(span(context)).await? {
                Stop::Ended(outcome) => return Ok(Some(announced(context, *outcome, started))),
                Stop::Elsewhere => return Ok(None),
                Stop::HeldUp(fault) => return Ok(Some(segment.held_up(&journal, fault).await)),
                Stop::Waits(pauses) => pauses,
            };
            // Whoever answered while this process had the lease has left their call to it.
            if !waiting::has_moved(context, &journal, &pauses).await?
                && let Some(pause) = waiting::first_to_answer(&journal, pauses)
            {
                return Ok(Some(Outcome::Paused(pause)));
            }
        }
    }

    /// Whether any call could pause. If none can, a program never looks into the store.
    fn can_pause(&self) -> bool {
        let directory = &self.directory;
        let mut connections = directory
            .connections
            .values()
            .chain(directory.locals.values());
        directory.approval.is_some()
            || directory.has_resolvers()
            || connections
                .any(|each| each.settings.approval.is_some() || each.settings.may_ask_for_sign_in())
    }
}

/// A session of the same caller, whose work is cancelled when this is dropped.
struct CancelOnDrop {
    session: Context,
}

impl CancelOnDrop {
    fn new(session: &Context) -> Self {
        let caller = session.caller();
        Self {
            session: session.with_caller(caller.child(caller.id.clone())),
        }
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.session.caller().cancel();
    }
}

/// The outcome of this paused call's program, or a pause for as long as one can still come.
async fn outcome_or_pause(session: &Context, stored: &StoredPause) -> Result<Outcome> {
    let context = stored.context(session);
    if let Some(journal) = journal_of(&context, stored).await?
        && let Some(outcome) = waiting::standing(&context, journal, true).await?
    {
        return Ok(seen_by(session, outcome));
    }
    Ok(Outcome::Paused(Pause {
        status: PauseStatus::Running,
        ..stored.as_sent()
    }))
}

/// The program of this paused call, unless it has no record.
async fn journal_of(context: &Context, stored: &StoredPause) -> Result<Option<Journal>> {
    let id = stored.pause.program.as_deref().unwrap_or_default();
    let journal = Journal::load(&context.services().state, context.caller(), id).await?;
    Ok(journal.filter(|journal| journal.record.id == id))
}

fn read_code(input: Value, limits: &Limits) -> Result<String> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Input {
        code: String,
    }
    let read = match &input {
        Value::String(text) => serde_json::from_str(text),
        input => Input::deserialize(input),
    };
    let Input { code } = read.map_err(|error| {
        Error::invalid(format!(
            "the input is invalid: {error}\nIt has to be {{ code: string }}"
        ))
    })?;
    let most = limits.program_source_bytes;
    if code.len() > most {
        return Err(Error::of(
            ErrorKind::TooLarge,
            format!("the code is past the limit of {most} bytes"),
        ));
    }
    Ok(code)
}

fn announced(context: &Context, outcome: Outcome, started: Instant) -> Outcome {
    context.emit(|| EventKind::settled(&outcome, 0, started.elapsed()));
    outcome
}

fn running() -> Error {
    let message = "the program is running in another process, or was cut off; resume it later";
    Error::of(ErrorKind::Settled, message).after_sending()
}

fn lost() -> Outcome {
    let message = "the program of this call is not kept, so it cannot go on";
    Outcome::Failed(Error::of(ErrorKind::Settled, message).after_sending())
}
