//! One segment of a program's run: from its start or a person's answer, to its end or its next wait.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::driver::{Driver, Halt};
use super::record::{Call, Journal, Progress};
use super::{Settings, calls, report, waiting};
use crate::base::{Reply, after, now};
use crate::directory::Directory;
use crate::result::{Shaping, offload, shape};
use crate::sandbox::{Sandbox, Start, function_body, literal_tools};
use crate::{Context, Error, ErrorKind, ModelOutput, Outcome, Output, Pause, Result};

/// How long after its time limit a process has to record how far a program came.
const RECORDING: Duration = Duration::from_secs(30);
/// How long a cancelled program waits for its writes in flight.
const LAST_WRITES: Duration = Duration::from_secs(5);
/// A longer time limit is as good as none, and could overflow the clock.
const LONGEST_LIMIT: Duration = Duration::from_secs(365 * 24 * 60 * 60);
/// Each name that is wrong costs a search for the nearest.
const MOST_MISTAKES: usize = 5;

/// Where a segment has stopped.
pub(super) enum Stop {
    Ended(Box<Outcome>),
    /// With the pauses that were looked at.
    Waits(Vec<Pause>),
    /// It waits, as a call that a person has let through has failed in a way that may pass.
    HeldUp(Error),
    /// Another process has the lease.
    Elsewhere,
}

pub(super) struct Segment<'a> {
    pub directory: &'a Arc<Directory>,
    pub settings: &'a Settings,
    /// That of the call of `connection_run`.
    pub context: &'a Context,
}

impl Segment<'_> {
    /// An error means that the store has failed, and that the program can be resumed.
    pub async fn run(&self, journal: &mut Journal) -> Result<Stop> {
        let context = self.context;
        let limits = &context.services().limits;
        let limit = context
            .caller()
            .timeout
            .unwrap_or(limits.call)
            .min(LONGEST_LIMIT);
        if journal.record.running_until > now() {
            return Ok(Stop::Elsewhere);
        }
        journal.record.running_until = after(limit + RECORDING);
        if journal.is_stored && !journal.save(context).await? {
            return Ok(Stop::Elsewhere);
        }

        let mut driver = Driver::new(self.directory, context, journal);
        let halted = self.drive_within(&mut driver, limit).await;
        let seen = driver.finish();
        journal.record.running_until = 0;
        let result = match halted {
            Ok(None) if !journal.save(context).await? => return Ok(Stop::Elsewhere),
            Ok(None) => return Ok(seen.fault.map_or(Stop::Waits(seen.pauses), Stop::HeldUp)),
            Err(Halt::Unsaved(error)) if journal.is_stored => {
                journal.save(context).await?;
                return Err(error);
            }
            Err(Halt::Lost) => {
                // The same call was made twice at once, and the other has paused first.
                if !journal.is_stored {
                    self.close_pauses(journal).await;
                }
                return Ok(Stop::Elsewhere);
            }
            Err(Halt::Unsaved(error) | Halt::Failed(error)) => Err(error),
            Ok(Some(json)) => calls::parse(&json, limits.response_bytes, limits),
        };

        self.close_pauses(journal).await;
        let calls = &journal.record.calls;
        let output = match result {
            Ok(result) => self.output(calls, result, seen.logs.clone()).await,
            Err(error) => Err(error),
        };
        let outcome = match output {
            Ok(output) => Outcome::Done(output),
            Err(error) => self.failed(calls, error, seen.logs, false).await,
        };
        if journal.is_stored
            && let Err(error) = journal.end(context, &outcome).await
        {
            tracing::warn!(%error, "a program's end could not be recorded");
        }
        Ok(Stop::Ended(Box::new(outcome)))
    }

    /// Runs the program, and then lets its calls in flight end, so that the report of them is exact.
    async fn drive_within(
        &self,
        driver: &mut Driver<'_>,
        limit: Duration,
    ) -> Result<Option<String>, Halt> {
        let mut deadline = Instant::now() + limit;
        let halted = tokio::select! {
            biased;
            () = self.context.cancelled() => {
                deadline = deadline.min(Instant::now() + LAST_WRITES);
                Err(Error::of(ErrorKind::Cancelled, "the program was cancelled").into())
            }
            () = sleep_until(deadline) => {
                Err(Error::of(ErrorKind::Timeout, format!("the program gave no result in {limit:?}")).into())
            }
            halted = self.drive(driver) => halted,
        };
        let can_be_resumed = matches!(halted, Err(Halt::Unsaved(_)));
        let _ = timeout_at(deadline, driver.drain(can_be_resumed)).await;
        halted
    }

    async fn drive(&self, driver: &mut Driver<'_>) -> Result<Option<String>, Halt> {
        let context = self.context;
        let record = &driver.journal.record;
        let start = Start {
            code: function_body(&record.code)?,
            seed: record.seed.clone(),
            time: record.started_at,
        };
        let mut due = Vec::new();
        let mut recorded = Vec::new();
        if driver.journal.is_stored {
            due = waiting::due(context, driver.journal).await?;
            let results = driver
                .journal
                .results(context)
                .await
                .map_err(Halt::Unsaved)?;
            let lost = "the program cannot go on, as the results of its calls are not kept";
            recorded = results.ok_or_else(|| Error::of(ErrorKind::Settled, lost))?;
        } else {
            check_names(driver, &start.code).await?;
        }
        let Ok(place) = self.settings.places.clone().acquire_owned().await else {
            return Err(
                Error::of(ErrorKind::Cancelled, "the registry runs no more programs").into(),
            );
        };
        let (sandbox, first) = Sandbox::start(start, &context.services().limits, place).await?;
        driver.replay(&sandbox, first, recorded).await?;
        driver.run(&sandbox, due).await
    }

    /// Withdraws the calls that still wait, and learns what has become of the others.
    async fn close_pauses(&self, journal: &mut Journal) {
        for (at, id) in journal.record.waiting() {
            match waiting::withdraw(self.context, &id).await {
                Ok(end) => journal.record.calls[at].progress = Progress::Ended(end),
                Err(error) => {
                    tracing::warn!(%error, "a call of a program that has ended could not be withdrawn")
                }
            }
        }
    }

    async fn output(&self, calls: &[Call], result: Value, logs: Vec<String>) -> Result<Output> {
        let mut reply = self.report(calls, logs, false).await;
        let writes = reply.get("writes").cloned();
        reply.insert("result".to_owned(), result);
        let shaping = Shaping {
            source: Some(&self.settings.output),
            ..Shaping::default()
        };
        let mut output = shape(self.context, shaping, Reply::Value(reply.into()), &[]).await?;
        // A write that has failed must not be out of sight behind a handle.
        if let Some(writes) = writes
            && output.value().is_object()
            && output.value().get("writes").is_none()
        {
            output.add_note("writes", writes);
        }
        Ok(output)
    }

    /// The outcome of a program that has stopped with [`Stop::HeldUp`].
    pub async fn held_up(&self, journal: &Journal, fault: Error) -> Outcome {
        let mut ended = journal.record.calls.clone();
        ended.retain(|call| !matches!(call.progress, Progress::Waits(_)));
        let error = fault.reworded(|message| {
            format!("{message}\nThe program waits to send that call again; do not run it anew.")
        });
        self.failed(&ended, error, Vec::new(), true).await
    }

    async fn failed(
        &self,
        calls: &[Call],
        error: Error,
        logs: Vec<String>,
        is_retryable: bool,
    ) -> Outcome {
        let error = self
            .context
            .masked(error)
            .with_flags(is_retryable, report::has_written(calls));
        Outcome::Failed(error.with_report(self.report(calls, logs, true).await))
    }

    /// A thousand writes would fill the model's context, so a long list of them is offloaded.
    async fn report(
        &self,
        calls: &[Call],
        logs: Vec<String>,
        has_failed: bool,
    ) -> Map<String, Value> {
        let mut report = report::report(calls, logs, has_failed);
        if let Some(writes) = report.get_mut("writes")
            && let Ok(Some(stand_in)) =
                offload(self.context, writes, ModelOutput::DEFAULT_BYTES, None).await
            && stand_in.has_handle
        {
            *writes = stand_in.value;
        }
        report
    }
}

/// Fails if the code names a tool that does not exist.
async fn check_names(driver: &mut Driver<'_>, code: &str) -> Result<()> {
    let mut mistakes = Vec::new();
    for (name, line) in literal_tools(code) {
        let is_new = !driver.tools.contains_key(name);
        if let Err(error) = driver.look_up(name).await
            && is_new
        {
            let mut mistake = format!("line {line}: {error}");
            if code.contains(&format!(".{name}-")) {
                mistake += " Write a name with a hyphen as `tools[\"name\"]`.";
            }
            mistakes.push(mistake);
        }
        if mistakes.len() == MOST_MISTAKES {
            break;
        }
    }
    if mistakes.is_empty() {
        return Ok(());
    }
    Err(Error::of(ErrorKind::UnknownTool, mistakes.join("\n")))
}
