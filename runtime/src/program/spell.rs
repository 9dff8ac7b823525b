//! One spell of a program: from its start or a person's answer, to its end or its next wait.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use super::driver::{Driver, Halt};
use super::record::{Call, Effect, Journal, Progress};
use super::{Settings, account, calls};
use crate::base::{Reply, after, now};
use crate::call::{check_waiting, close};
use crate::directory::Directory;
use crate::pause::{Stage, StoredPause};
use crate::result::{Shaping, offload, shape};
use crate::sandbox::{Sandbox, Start, literal_tools};
use crate::{Context, Error, ErrorKind, ModelOutput, Outcome, Pause, Resolution, Result};

/// How long after its time limit a process has to record how far a program came.
const RECORDING: Duration = Duration::from_secs(30);
/// Each name that is wrong costs a search for the nearest.
const MOST_MISTAKES: usize = 5;

pub(super) enum Rest {
    Ended(Box<Outcome>),
    /// `fault` is why a call that a person has let through could not go on.
    Waits {
        pauses: Vec<Pause>,
        fault: Option<Error>,
    },
    /// Another process has the program's row.
    Elsewhere,
}

pub(super) struct Spell<'a> {
    pub directory: &'a Arc<Directory>,
    pub programs: &'a Settings,
    /// That of the call of `connection_run`.
    pub context: &'a Context,
}

impl Spell<'_> {
    /// An error means that the store has failed, and that the program can be resumed.
    pub async fn run(&self, journal: &mut Journal) -> Result<Rest> {
        let context = self.context;
        let limit = context
            .caller()
            .timeout
            .unwrap_or(context.services().limits.call);
        if journal.record.running_until > now() {
            return Ok(Rest::Elsewhere);
        }
        journal.record.running_until = after(limit.saturating_add(RECORDING));
        if journal.is_stored && !journal.save(context).await? {
            return Ok(Rest::Elsewhere);
        }

        let mut driver = Driver::new(self.directory, context, journal);
        let mut late = pin!(tokio::time::sleep(limit));
        let halted = tokio::select! {
            biased;
            () = context.caller().cancelled() => Err(Error::of(ErrorKind::Cancelled, "the program was cancelled").into()),
            () = &mut late => Err(Error::of(ErrorKind::Timeout, format!("the program gave no result in {limit:?}")).into()),
            halted = self.drive(&mut driver) => halted,
        };
        let is_cancelled =
            matches!(&halted, Err(Halt::Failed(error)) if error.kind() == ErrorKind::Cancelled);
        if !is_cancelled || driver.journal.is_stored {
            tokio::select! {
                biased;
                () = driver.drain(matches!(halted, Err(Halt::Unsaved(_)))) => {}
                () = late => {}
            }
        }
        let (logs, pauses, fault) = (
            std::mem::take(&mut driver.logs),
            std::mem::take(&mut driver.pauses),
            driver.fault.take(),
        );
        drop(driver);

        journal.record.running_until = 0;
        let result = match halted {
            Ok(None) => {
                return Ok(if journal.save(context).await? {
                    Rest::Waits { pauses, fault }
                } else {
                    Rest::Elsewhere
                });
            }
            Err(Halt::Unsaved(error)) if journal.is_stored => {
                return journal.save(context).await.and(Err(error));
            }
            Err(Halt::Lost) if journal.is_stored => return Ok(Rest::Elsewhere),
            // The same call was made twice at once, and the other has paused first.
            Err(Halt::Lost) => {
                self.close_pauses(journal).await;
                return Ok(Rest::Elsewhere);
            }
            Err(Halt::Unsaved(error) | Halt::Failed(error)) => Err(error),
            Ok(Some(json)) => calls::parse(
                &json,
                context.services().limits.response_bytes,
                &context.services().limits,
            ),
        };
        self.close_pauses(journal).await;
        let outcome = self.outcome(journal, result, logs).await;
        if journal.is_stored
            && let Err(error) = journal.end(context, &outcome).await
        {
            tracing::warn!(%error, "a program's end could not be recorded");
        }
        Ok(Rest::Ended(Box::new(outcome)))
    }

    async fn drive(&self, driver: &mut Driver<'_>) -> Result<Option<String>, Halt> {
        let (context, record) = (self.context, &driver.journal.record);
        let start = Start {
            code: crate::sandbox::function_body(&record.code)?,
            seed: record.seed.clone(),
            time: record.started_at,
        };
        let recorded = if driver.journal.is_stored {
            self.check_still_wanted(driver.journal).await?;
            let lost = || {
                Error::of(
                    ErrorKind::Settled,
                    "the program cannot go on, as the results of its calls are not kept",
                )
            };
            driver
                .journal
                .replies(context)
                .await
                .map_err(Halt::Unsaved)?
                .ok_or_else(lost)?
        } else {
            check_names(driver, &start.code).await?;
            Vec::new()
        };
        let closed = |_| Error::of(ErrorKind::Cancelled, "the registry runs no more programs");
        let place = self
            .programs
            .places
            .clone()
            .acquire_owned()
            .await
            .map_err(closed)?;
        let (sandbox, first) = Sandbox::start(start, &context.services().limits, place).await?;
        driver.run(&sandbox, first, recorded).await
    }

    /// A call that is withdrawn, or that nobody answers, ends its program. A denial does not.
    async fn check_still_wanted(&self, journal: &Journal) -> Result<(), Halt> {
        let expired = || {
            Error::of(
                ErrorKind::Timeout,
                "nobody answered in time, so the program has ended",
            )
            .into()
        };
        for (_, id) in journal.record.waiting() {
            let stored =
                match StoredPause::load(&self.context.services().state, self.context.caller(), &id)
                    .await
                {
                    Err(error) if error.kind() == ErrorKind::UnknownPause => return Err(expired()),
                    loaded => loaded.map_err(Halt::Unsaved)?,
                };
            match stored.stage() {
                Stage::Settled if stored.has_expired => return Err(expired()),
                Stage::Settled
                    if stored.failure == Some(ErrorKind::Cancelled) && !stored.may_have_run =>
                {
                    return Err(Error::of(
                        ErrorKind::Cancelled,
                        "one of its calls was withdrawn, so the program has ended",
                    )
                    .into());
                }
                Stage::Settled | Stage::Running => {}
                _ if stored.pause.expires_at <= now() => return Err(expired()),
                _ => {}
            }
        }
        Ok(())
    }

    /// Withdraws the calls that still wait, and learns what has become of the others.
    async fn close_pauses(&self, journal: &mut Journal) {
        for (at, id) in journal.record.waiting() {
            match withdraw(self.context, &id).await {
                Ok(effect) => journal.record.calls[at].progress = Progress::Ended(effect),
                Err(error) => {
                    tracing::warn!(%error, "a call of a program that has ended could not be withdrawn")
                }
            }
        }
    }

    async fn outcome(
        &self,
        journal: &Journal,
        result: Result<Value>,
        logs: Vec<String>,
    ) -> Outcome {
        let calls = &journal.record.calls;
        let shaped = async |result| {
            let mut reply = self.report(calls, logs.clone(), false).await;
            let writes = reply.get("writes").cloned();
            reply.insert("result".to_owned(), result);
            let shaping = Shaping {
                source: Some(&self.programs.output),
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
        };
        match (async { shaped(result?).await }).await {
            Ok(output) => Outcome::Done(output),
            Err(error) => self.failed(calls, error, logs, false).await,
        }
    }

    /// What a program gives that still waits, as a call that a person has let through could not go on.
    pub async fn held_up(&self, journal: &Journal, fault: Error) -> Outcome {
        let mut ended = journal.record.calls.clone();
        ended.retain(|call| !matches!(call.progress, Progress::Waits(_)));
        let told = |message: &str| {
            format!("{message}\nThe program waits to send that call again; do not run it anew.")
        };
        self.failed(&ended, fault.reworded(told), Vec::new(), true)
            .await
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
            .with_flags(is_retryable, account::has_written(calls));
        Outcome::Failed(error.with_report(self.report(calls, logs, true).await))
    }

    /// A thousand writes would fill the model's context, so a long list of them is offloaded.
    async fn report(
        &self,
        calls: &[Call],
        logs: Vec<String>,
        has_failed: bool,
    ) -> Map<String, Value> {
        let mut report = account::report(calls, logs, has_failed);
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

async fn check_names(driver: &mut Driver<'_>, code: &str) -> Result<()> {
    let mut mistakes = Vec::new();
    for (name, line) in literal_tools(code) {
        let is_new = !driver.tools.contains_key(name);
        if let Err(error) = driver.look_up(name).await
            && is_new
        {
            let hint = if code.contains(&format!(".{name}-")) {
                " Write a name with a hyphen as `tools[\"name\"]`."
            } else {
                ""
            };
            mistakes.push(format!("line {line}: {error}{hint}"));
        }
        if mistakes.len() == MOST_MISTAKES {
            break;
        }
    }
    if mistakes.is_empty() {
        Ok(())
    } else {
        Err(Error::of(ErrorKind::UnknownTool, mistakes.join("\n")))
    }
}

/// Ends a paused call unless it has been sent, and says what it has done.
pub(super) async fn withdraw(context: &Context, pause_id: &str) -> Result<Effect> {
    loop {
        let mut stored =
            match StoredPause::load(&context.services().state, context.caller(), pause_id).await {
                Err(error) if error.kind() == ErrorKind::UnknownPause => {
                    return Ok(Effect::MayHaveRun);
                }
                loaded => loaded?,
            };
        if matches!(stored.stage(), Stage::Running | Stage::Settled) {
            return Ok(calls::recall(context, &stored).await?.effect);
        }
        let error = Error::of(
            ErrorKind::Cancelled,
            "the call's program has ended, so it did not run",
        );
        let closed = match check_waiting(context, &mut stored).await {
            Ok(()) => close(context, &mut stored, Resolution::Withdrawn, error, None).await,
            refused => refused,
        };
        match closed {
            Ok(()) => return Ok(Effect::NotSent),
            Err(error) if error.kind() == ErrorKind::Store => return Err(error),
            // It has expired, or another step came first.
            Err(_) => {}
        }
    }
}
