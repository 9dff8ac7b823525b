//! Runs a program until it ends or has to wait for a person: first over its recorded replies, and then with real calls.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use tokio::task::JoinSet;
use toolwire_spec::json::{digest, excerpt};
use tracing::Instrument;

use super::account;
use super::calls::{self, Found, Made};
use super::record::{Call, Journal, Progress};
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

pub(super) struct Driver<'a> {
    directory: &'a Arc<Directory>,
    context: &'a Context,
    pub journal: &'a mut Journal,
    pub tools: HashMap<String, Result<Found>>,
    /// Whether each call that has been asked for in this run is for a whole list.
    asked: Vec<bool>,
    queue: VecDeque<(usize, CallRequest)>,
    /// The paused calls that have not been looked at in this run.
    unresumed: VecDeque<(usize, String)>,
    /// The calls that have ended with no task.
    ended: VecDeque<(usize, Made)>,
    /// Each is a task, so that it goes on while the program computes or its record is written.
    flying: JoinSet<(usize, Result<Made>)>,
    is_dirty: bool,
    returned: Option<String>,
    pub logs: Vec<String>,
    /// The pauses of the calls that wait, as they were seen.
    pub pauses: Vec<Pause>,
    /// Why a paused call could not go on for now.
    pub fault: Option<Error>,
}

impl<'a> Driver<'a> {
    pub fn new(
        directory: &'a Arc<Directory>,
        context: &'a Context,
        journal: &'a mut Journal,
    ) -> Self {
        let (
            tools,
            asked,
            queue,
            unresumed,
            ended,
            flying,
            is_dirty,
            returned,
            logs,
            pauses,
            fault,
        ) = Default::default();
        Self {
            directory,
            context,
            journal,
            tools,
            asked,
            queue,
            unresumed,
            ended,
            flying,
            is_dirty,
            returned,
            logs,
            pauses,
            fault,
        }
    }

    /// Gives what the program returns, as JSON, or `None` if it waits.
    pub async fn run(
        &mut self,
        sandbox: &Sandbox,
        first: Activity,
        recorded: Vec<CallResult>,
    ) -> Result<Option<String>, Halt> {
        self.follow(sandbox, first).await?;
        if !recorded.is_empty() {
            self.follow(sandbox, sandbox.give(recorded).await?).await?;
        }
        if self.asked.len() < self.journal.record.calls.len() {
            return Err(diverged().into());
        }
        self.unresumed = self.journal.record.waiting().into();
        let cut_off = self
            .journal
            .record
            .calls
            .iter()
            .enumerate()
            .filter(|(_, call)| call.progress == Progress::Sent);
        let error = Error::of(
            ErrorKind::Settled,
            "the process that sent this call was cut off",
        )
        .after_sending();
        self.ended = cut_off
            .map(|(at, _)| (at, Made::of(Outcome::Failed(error.clone()), true)))
            .collect();

        loop {
            self.send().await?;
            let Some((at, made)) = self.next().await else {
                break;
            };
            if let Some(reply) = self.note(at, made) {
                self.journal
                    .note_reply(&reply, &self.context.services().limits);
                self.follow(sandbox, sandbox.give(vec![reply]).await?)
                    .await?;
            }
        }
        match (
            self.journal.record.waiting().is_empty(),
            self.returned.take(),
        ) {
            (false, _) => self.check_can_pause().map(|()| None),
            (true, None) => Err(Error::of(
                ErrorKind::Tool,
                "the program awaits a promise that nothing will settle",
            )
            .into()),
            (true, returned) => Ok(returned),
        }
    }

    /// Lets the calls that are under way end, so that the account of them is exact. With `keeps_replies`, a later run
    /// gets them.
    pub async fn drain(&mut self, keeps_replies: bool) {
        while let Some((at, made)) = self.next().await {
            if let Some(reply) = self.note(at, made).filter(|_| keeps_replies) {
                self.journal
                    .note_reply(&reply, &self.context.services().limits);
            }
        }
    }

    pub async fn look_up(&mut self, name: &str) -> Result<Found> {
        if !self.tools.contains_key(name) {
            self.tools.insert(
                name.to_owned(),
                calls::look_up(self.directory, self.context, name).await,
            );
        }
        self.tools[name].clone()
    }

    async fn follow(&mut self, sandbox: &Sandbox, mut activity: Activity) -> Result<()> {
        loop {
            self.logs.extend(activity.logs);
            self.take(activity.requests)?;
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

    fn take(&mut self, asks: Vec<CallRequest>) -> Result<()> {
        for ask in asks {
            let (at, calls) = (self.asked.len(), &mut self.journal.record.calls);
            let digest = digest([
                ask.tool.as_str(),
                if ask.all { "all" } else { "" },
                &ask.input,
            ])[..24]
                .to_owned();
            match calls.get(at) {
                Some(known) if known.digest != digest => return Err(diverged()),
                Some(_) => {}
                None => calls.push(Call {
                    tool: excerpt(&ask.tool, 100),
                    digest,
                    write: None,
                    is_edited: false,
                    progress: Progress::Queued,
                }),
            }
            self.asked.push(ask.all);
            self.queue
                .extend((calls[at].progress == Progress::Queued).then_some((at, ask)));
        }
        match self
            .queue
            .iter()
            .map(|(_, ask)| ask.input.len())
            .sum::<usize>()
            > self.context.services().limits.program_heap_bytes
        {
            true => Err(Error::of(
                ErrorKind::TooLarge,
                "the inputs of the program's calls take too much memory",
            )),
            false => Ok(()),
        }
    }

    /// Starts as many calls as there is room for. Once the program has a record, they are marked there first.
    async fn send(&mut self) -> Result<(), Halt> {
        let most = self.context.services().limits.program_calls_at_once.max(1);
        let mut starting = Vec::new();
        while self.flying.len() + self.unresumed.len() + starting.len() < most
            && let Some((at, ask)) = self.queue.pop_front()
        {
            match self.prepare(at, ask).await {
                Ok(call) => starting.push((at, call)),
                Err(error) => self
                    .ended
                    .push_back((at, Made::of(Outcome::Failed(error), false))),
            }
        }
        let has_paused = self.journal.is_stored || !self.pauses.is_empty();
        if has_paused && !self.journal.is_stored {
            self.check_can_pause()?;
        }
        starting
            .iter()
            .for_each(|(at, _)| self.journal.record.calls[*at].progress = Progress::Sent);
        if has_paused && (std::mem::take(&mut self.is_dirty) || !starting.is_empty()) {
            let saved = self.journal.save(self.context).await;
            if !matches!(saved, Ok(true)) {
                starting
                    .iter()
                    .for_each(|(at, _)| self.journal.record.calls[*at].progress = Progress::Queued);
                return Err(saved.map_or_else(Halt::Unsaved, |_| Halt::Lost));
            }
        }
        for (at, call) in starting {
            let started = calls::start(
                self.directory.clone(),
                self.context.clone(),
                self.journal.record.id.clone(),
                call,
            );
            self.flying
                .spawn(async move { (at, started.await) }.in_current_span());
        }
        while self.flying.len() < most
            && let Some((at, pause_id)) = self.unresumed.pop_front()
        {
            // An approved call that has started runs to its end, and is recorded with its pause.
            let resumed = run_to_the_end(Box::pin(calls::resume(
                self.directory.clone(),
                self.context.clone(),
                pause_id,
            )));
            self.flying
                .spawn(async move { (at, resumed.await) }.in_current_span());
        }
        Ok(())
    }

    async fn prepare(&mut self, at: usize, ask: CallRequest) -> Result<ToolCall> {
        let (Found { name, may_write }, limits) = (
            self.look_up(&excerpt(&ask.tool, 200)).await?,
            &self.context.services().limits,
        );
        let (input, record) = (
            calls::parse(&ask.input, limits.input_bytes, limits)?,
            &mut self.journal.record,
        );
        (record.calls[at].tool, record.calls[at].write) =
            (name.clone(), may_write.then(|| account::in_short(&input)));
        // The digits of its own id keep the idempotency keys of two programs apart, where a provider reuses call ids.
        let id = format!("{}.{}.{}", record.call_id, &record.id[..8], at + 1);
        Ok(ToolCall {
            all: ask.all,
            ..ToolCall::new(name, input).with_id(id)
        })
    }

    async fn next(&mut self) -> Option<(usize, Result<Made>)> {
        if let Some((at, made)) = self.ended.pop_front() {
            return Some((at, Ok(made)));
        }
        match self.flying.join_next().await? {
            Ok(landed) => Some(landed),
            // A panic in one of the app's functions reaches the caller, as it does from any call.
            Err(error) => error
                .try_into_panic()
                .map_or(None, |panic| std::panic::resume_unwind(panic)),
        }
    }

    /// Notes how far a call has come, and gives its reply if it has ended.
    fn note(&mut self, at: usize, made: Result<Made>) -> Option<CallResult> {
        let (call, made) = (
            &mut self.journal.record.calls[at],
            made.map_err(|error| self.fault = Some(error)).ok()?,
        );
        if let Some(input) = &made.edited {
            (call.write, call.is_edited) =
                (call.write.as_ref().map(|_| account::in_short(input)), true);
        }
        let before = call.progress.clone();
        let reply = match made.outcome {
            Outcome::Paused(pause) => {
                call.progress = Progress::Waits(pause.id.clone());
                self.pauses.push(pause);
                None
            }
            _ => {
                call.progress = Progress::Ended(made.effect);
                Some(made.reply(at, &call.tool, self.asked[at]))
            }
        };
        self.is_dirty |= call.progress != before;
        reply
    }

    fn check_can_pause(&self) -> Result<(), Halt> {
        let message = "the program cannot wait for a person, as the results of its calls are too large to keep; read less before a write";
        self.journal
            .can_be_replayed(&self.context.services().limits)
            .then_some(())
            .ok_or_else(|| Error::of(ErrorKind::TooLarge, message).into())
    }
}

fn diverged() -> Error {
    Error::of(
        ErrorKind::Changed,
        "the program asked for other calls when it was replayed than it had made, so it was stopped",
    )
}
