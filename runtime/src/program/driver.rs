//! Runs a program until it ends or has to wait for a person: first over its recorded results, and then with real calls.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use tokio::task::JoinSet;
use toolwire_spec::json::{digest, excerpt};
use tracing::Instrument;

use super::calls::{self, Found, Made};
use super::record::{Call, Journal, Progress};
use super::report;
use crate::base::run_to_the_end;
use crate::directory::Directory;
use crate::sandbox::{Activity, CallRequest, CallResult, Sandbox, State};
use crate::{Context, Error, ErrorKind, Outcome, Pause, Result, ToolCall};

/// Why a program does not go on.
pub(super) enum Halt {
    /// It is over.
    Failed(Error),
    /// Its record could not be written, so no further call may be sent.
    Unsaved(Error),
    /// Another process has its row.
    Lost,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What a driver has learned beside what is in the journal.
#[derive(Default)]
pub(super) struct Seen {
    pub logs: Vec<String>,
    /// The pauses of the calls that were found to wait.
    pub pauses: Vec<Pause>,
    /// Why a paused call could not go on for now.
    pub fault: Option<Error>,
}

/// A call is known by its place among those that the program has asked for.
pub(super) struct Driver<'a> {
    directory: &'a Arc<Directory>,
    context: &'a Context,
    /// The context of writes. Cancelling lets one that is in flight end, so that the report can say whether it ran.
    shielded: Context,
    pub journal: &'a mut Journal,
    pub tools: HashMap<String, Result<Found>>,
    /// Whether each call that has been asked for in this run is for a whole list.
    wants_all: Vec<bool>,
    queue: VecDeque<(usize, CallRequest)>,
    /// The size of the inputs in `queue`.
    queued_bytes: usize,
    /// The paused calls that are still to be looked at.
    due: VecDeque<(usize, String)>,
    /// The calls that have ended with no task.
    ended: VecDeque<(usize, Made)>,
    /// Each is a task, so that it goes on while the program computes or its record is written.
    in_flight: JoinSet<(usize, Result<Made>)>,
    /// Whether the record has changed since it was saved.
    is_dirty: bool,
    returned: Option<String>,
    seen: Seen,
}

impl<'a> Driver<'a> {
    pub fn new(
        directory: &'a Arc<Directory>,
        context: &'a Context,
        journal: &'a mut Journal,
    ) -> Self {
        Self {
            directory,
            context,
            shielded: context.with_caller(context.caller().shielded()),
            journal,
            tools: HashMap::new(),
            wants_all: Vec::new(),
            queue: VecDeque::new(),
            queued_bytes: 0,
            due: VecDeque::new(),
            ended: VecDeque::new(),
            in_flight: JoinSet::new(),
            is_dirty: false,
            returned: None,
            seen: Seen::default(),
        }
    }

    /// Brings the program to where its record ends.
    pub async fn replay(
        &mut self,
        sandbox: &Sandbox,
        first: Activity,
        recorded: Vec<CallResult>,
    ) -> Result<()> {
        self.follow(sandbox, first).await?;
        if !recorded.is_empty() {
            self.follow(sandbox, sandbox.give(recorded).await?).await?;
        }
        if self.wants_all.len() < self.journal.record.calls.len() {
            return Err(diverged());
        }
        for (at, call) in self.journal.record.calls.iter().enumerate() {
            if call.progress == Progress::Sent {
                let error = Error::of(
                    ErrorKind::Settled,
                    "the process that sent this call was cut off",
                );
                self.ended
                    .push_back((at, Made::of(Outcome::Failed(error.after_sending()), true)));
            }
        }
        Ok(())
    }

    /// Resumes the paused calls that are `due`, and makes new ones. It gives what the program returns, as JSON, or
    /// `None` if it waits.
    pub async fn run(
        &mut self,
        sandbox: &Sandbox,
        due: Vec<(usize, String)>,
    ) -> Result<Option<String>, Halt> {
        self.due = due.into();
        loop {
            self.send().await?;
            let Some((at, made)) = self.next().await else {
                break;
            };
            if let Some(result) = self.note(at, made) {
                self.journal
                    .note_result(&result, &self.context.services().limits);
                self.follow(sandbox, sandbox.give(vec![result]).await?)
                    .await?;
            }
        }
        if !self.journal.record.waiting().is_empty() {
            self.check_can_pause()?;
            return Ok(None);
        }
        match self.returned.take() {
            Some(json) => Ok(Some(json)),
            None => Err(Error::of(
                ErrorKind::Tool,
                "the program awaits a promise that nothing will settle",
            )
            .into()),
        }
    }

    /// Lets the calls in flight end. With `keeps_results`, a later run gets their results.
    pub async fn drain(&mut self, keeps_results: bool) {
        while let Some((at, made)) = self.next().await {
            if let Some(result) = self.note(at, made)
                && keeps_results
            {
                self.journal
                    .note_result(&result, &self.context.services().limits);
            }
        }
    }

    /// Gives up any call that is still in flight.
    pub fn finish(self) -> Seen {
        self.seen
    }

    pub async fn look_up(&mut self, name: &str) -> Result<Found> {
        if let Some(known) = self.tools.get(name) {
            return known.clone();
        }
        let found = calls::look_up(self.directory, self.context, name).await;
        self.tools.insert(name.to_owned(), found.clone());
        found
    }

    /// Reads what the program does, until it can do no more.
    async fn follow(&mut self, sandbox: &Sandbox, mut activity: Activity) -> Result<()> {
        loop {
            self.seen.logs.extend(activity.logs);
            for request in activity.requests {
                self.enqueue(request)?;
            }
            match activity.state {
                State::Computing => activity = sandbox.read_on().await?,
                State::Idle => return Ok(()),
                State::Returned(json) => {
                    self.returned = Some(json);
                    return Ok(());
                }
                State::Failed(error) => return Err(error),
                State::Diverged => return Err(diverged()),
            }
        }
    }

    /// Queues the call, unless the record shows that it has been made.
    fn enqueue(&mut self, request: CallRequest) -> Result<()> {
        let at = self.wants_all.len();
        let calls = &mut self.journal.record.calls;
        let all = if request.all { "all" } else { "" };
        let digest = digest([request.tool.as_str(), all, &request.input])[..24].to_owned();
        match calls.get(at) {
            Some(known) if known.digest != digest => return Err(diverged()),
            Some(_) => {}
            None => calls.push(Call {
                tool: excerpt(&request.tool, 100),
                digest,
                write: None,
                is_edited: false,
                progress: Progress::Queued,
            }),
        }
        self.wants_all.push(request.all);
        if calls[at].progress == Progress::Queued {
            self.queued_bytes += request.input.len();
            self.queue.push_back((at, request));
        }
        if self.queued_bytes > self.context.services().limits.program_heap_bytes {
            return Err(Error::of(
                ErrorKind::TooLarge,
                "the inputs of the program's calls take too much memory",
            ));
        }
        Ok(())
    }

    /// Starts as many calls as there is room for.
    async fn send(&mut self) -> Result<(), Halt> {
        let most = self.context.services().limits.program_calls_at_once.max(1);
        let mut starting = Vec::new();
        while self.in_flight.len() + self.due.len() + starting.len() < most
            && let Some((at, request)) = self.queue.pop_front()
        {
            self.queued_bytes -= request.input.len();
            match self.prepare(at, request).await {
                Ok(call) => starting.push((at, call)),
                Err(error) => self
                    .ended
                    .push_back((at, Made::of(Outcome::Failed(error), false))),
            }
        }
        self.mark_as_sent(&starting).await?;

        for (at, call) in starting {
            let program = self.journal.record.id.clone();
            let started = calls::start(self.directory.clone(), self.context_of(at), program, call);
            self.in_flight
                .spawn(async move { (at, started.await) }.in_current_span());
        }
        while self.in_flight.len() < most
            && let Some((at, pause_id)) = self.due.pop_front()
        {
            // An approved call that has started runs to its end, and is recorded with its pause.
            let resuming = calls::resume(self.directory.clone(), self.shielded.clone(), pause_id);
            let resumed = run_to_the_end(Box::pin(resuming));
            self.in_flight
                .spawn(async move { (at, resumed.await) }.in_current_span());
        }
        Ok(())
    }

    fn context_of(&self, at: usize) -> Context {
        match self.journal.record.calls[at].write {
            Some(_) => self.shielded.clone(),
            None => self.context.clone(),
        }
    }

    /// Once a program has paused, its record says that a call is sent before that is so.
    async fn mark_as_sent(&mut self, starting: &[(usize, ToolCall)]) -> Result<(), Halt> {
        let has_paused = self.journal.is_stored || !self.seen.pauses.is_empty();
        if has_paused && !self.journal.is_stored {
            self.check_can_pause()?;
        }
        for (at, _) in starting {
            self.journal.record.calls[*at].progress = Progress::Sent;
            self.is_dirty = true;
        }
        if !has_paused || !std::mem::take(&mut self.is_dirty) {
            return Ok(());
        }
        let halt = match self.journal.save(self.context).await {
            Ok(true) => return Ok(()),
            Ok(false) => Halt::Lost,
            Err(error) => Halt::Unsaved(error),
        };
        for (at, _) in starting {
            self.journal.record.calls[*at].progress = Progress::Queued;
        }
        Err(halt)
    }

    async fn prepare(&mut self, at: usize, request: CallRequest) -> Result<ToolCall> {
        let Found { name, may_write } = self.look_up(&excerpt(&request.tool, 200)).await?;
        let limits = &self.context.services().limits;
        let input = calls::parse(&request.input, limits.input_bytes, limits)?;
        let record = &mut self.journal.record;
        record.calls[at].tool = name.clone();
        record.calls[at].write = may_write.then(|| report::in_short(&input));
        // The digits of its own id keep the idempotency keys of two programs apart, where a provider reuses call ids.
        let id = format!("{}.{}.{}", record.call_id, &record.id[..8], at + 1);
        Ok(ToolCall {
            all: request.all,
            ..ToolCall::new(name, input).with_id(id)
        })
    }

    /// The next call that ends or pauses. `None` means that none is under way.
    async fn next(&mut self) -> Option<(usize, Result<Made>)> {
        if let Some((at, made)) = self.ended.pop_front() {
            return Some((at, Ok(made)));
        }
        match self.in_flight.join_next().await? {
            Ok(landed) => Some(landed),
            // A panic in one of the app's functions reaches the caller, as it does from any call.
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            Err(_) => None,
        }
    }

    /// Notes how far a call has come, and gives its result if it has ended.
    fn note(&mut self, at: usize, made: Result<Made>) -> Option<CallResult> {
        let made = match made {
            Ok(made) => made,
            Err(error) => {
                self.seen.fault = Some(error);
                return None;
            }
        };
        let call = &mut self.journal.record.calls[at];
        if let Some(input) = &made.edited {
            call.is_edited = true;
            if call.write.is_some() {
                call.write = Some(report::in_short(input));
            }
        }
        if let Outcome::Paused(pause) = made.outcome {
            let waits = Progress::Waits(pause.id.clone());
            self.is_dirty |= call.progress != waits;
            call.progress = waits;
            if !self.journal.is_stored {
                self.journal.latest_pause = Some(pause.clone());
            }
            self.seen.pauses.push(pause);
            return None;
        }
        call.progress = Progress::Ended(made.end);
        self.is_dirty = true;
        Some(made.reply(at, &call.tool, self.wants_all[at]))
    }

    fn check_can_pause(&self) -> Result<()> {
        if self
            .journal
            .can_be_replayed(&self.context.services().limits)
        {
            return Ok(());
        }
        let message = "the program cannot wait for a person, as the results of its calls are too large to keep; read less before a write";
        Err(Error::of(ErrorKind::TooLarge, message))
    }
}

fn diverged() -> Error {
    Error::of(
        ErrorKind::Changed,
        "the program asked for other calls when it was replayed than it had made, so it was stopped",
    )
}
