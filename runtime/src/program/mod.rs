//! `connection_run`: a model's program over the tools.
//!
//! A call of a program's that needs a person pauses as any other, and its pause names the program. Only the one process
//! that holds the program's row takes such a call on, and it first replays the program from its recorded replies.

mod account;
mod calls;
mod driver;
mod held;
mod record;
mod spell;

use std::sync::Arc;
use std::time::Instant;

use serde::Deserialize;
use tokio::sync::Semaphore;
use toolwire_spec::names::{RUN_TOOL, in_namespace};
use tracing::Instrument;

use crate::answers::{may_be_overtaken, own_pause, seen_by};
use crate::base::{now, random_id, run_to_the_end};
use crate::call::{close_if_expired, span};
use crate::context::Source;
use crate::directory::Directory;
use crate::pause::{Stage, StoredPause};
use crate::{
    Context, Error, ErrorKind, EventKind, Limits, ModelOutput, Outcome, Pause, PauseStatus, Result,
    ToolCall,
};
use held::Held;
use record::Journal;
pub(crate) use record::forget_ended;
use spell::{Rest, Spell};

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
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Input {
    code: String,
}

impl Programs {
    /// With `follows`, a program that another process is running counts as waiting. An error means that the store has
    /// failed, and that the call can be made again.
    pub async fn start(&self, session: &Context, call: ToolCall, follows: bool) -> Result<Outcome> {
        let may_be_a_repeat = !call.id.is_empty() && self.can_pause();
        let context = session.for_call(
            if call.id.is_empty() {
                random_id()?
            } else {
                call.id
            },
            RUN_TOOL.to_owned(),
        );
        context.emit(|| EventKind::CallRequested {
            input: context.services().event_inputs.then(|| call.input.clone()),
        });
        let code = match read(call.input, &context.services().limits) {
            Ok(code) => code,
            Err(error) => return Ok(announced(&context, Outcome::Failed(error), Instant::now())),
        };
        let key = record::key_of(&context, &code);
        let earlier = if may_be_a_repeat {
            Journal::load(&context, &key)
                .await?
                .filter(Journal::takes_repeats)
        } else {
            None
        };
        let outcome = match earlier {
            Some(earlier) => {
                run_to_the_end(Box::pin(self.clone().go_on_with(context.clone(), earlier))).await?
            }
            None => {
                self.clone()
                    .go_on_with(context.clone(), Journal::new(&context, code)?)
                    .await?
            }
        };
        if let Some(outcome) = outcome {
            return Ok(outcome);
        }
        let journal = Journal::load(&context, &key).await?.ok_or_else(running)?;
        Ok(match standing(&context, journal, follows).await? {
            Some(outcome) => outcome.repeated(),
            None if follows => return Err(running().with_kind(ErrorKind::Store)),
            None => Outcome::Failed(running()),
        })
    }

    /// Goes on with the program of this paused call. The session's user has the right to.
    pub async fn resume(&self, session: &Context, stored: &StoredPause) -> Result<Outcome> {
        let (context, journal) = find(session, stored).await?;
        let outcome = match journal {
            Some(journal) => {
                let context = context.for_call(journal.record.call_id.clone(), RUN_TOOL.to_owned());
                self.clone().go_on_with(context, journal).await?
            }
            None if stored
                .pause
                .created_at
                .is_some_and(|time| now() < time + FIRST_RECORD_MILLIS) =>
            {
                None
            }
            None => Some(lost()),
        };
        // Whoever ends a program withdraws its calls, other than one whose process died before it could record the pause.
        if matches!(&outcome, Some(Outcome::Done(_)))
            || matches!(&outcome, Some(Outcome::Failed(error)) if !error.is_retryable())
        {
            let _ = spell::withdraw(&context, &stored.pause.id).await;
        }
        match outcome {
            Some(outcome) => Ok(seen_by(session, outcome)),
            // The process that has the program looks at its calls again before it lets go.
            None => {
                let state = &session.services().state;
                let stored = StoredPause::load(state, session.caller(), &stored.pause.id).await?;
                stored.check_waiting(now()).map_err(|_| running())?;
                Ok(seen_by(session, Outcome::Paused(stored.shown(state)?)))
            }
        }
    }

    /// Takes the program of this paused call as far as it goes, and gives a pause for as long as an outcome can still come.
    pub async fn follow(&self, session: &Context, stored: StoredPause) -> Result<Outcome> {
        let pause_id = stored.pause.id.clone();
        let resuming = {
            let programs = self.clone();
            let session = session.clone();
            async move { programs.resume(&session, &stored).await }
        };
        let resumed = match run_to_the_end(Box::pin(resuming)).await {
            Err(error) if matches!(error.kind(), ErrorKind::Settled | ErrorKind::UnknownPause) => {
                let stored = own_pause(session, &pause_id).await?;
                self.outcome(session, &stored).await.map(Outcome::repeated)
            }
            resumed => resumed,
        };
        match resumed {
            Err(error) if error.kind() == ErrorKind::UnknownPause => Ok(Outcome::Failed(error)),
            Ok(Outcome::Failed(error)) if may_be_overtaken(&error) => {
                followed(session, &own_pause(session, &pause_id).await?).await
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
        let (context, journal) = find(session, stored).await?;
        let Some(journal) = journal else {
            return Ok(lost());
        };
        for (_, id) in journal.record.waiting() {
            let mut waiting =
                StoredPause::load(&context.services().state, context.caller(), &id).await?;
            if close_if_expired(&context, &mut waiting).await? {
                waiting =
                    StoredPause::load(&context.services().state, context.caller(), &id).await?;
            }
            if waiting.has_expired
                && let Ok(ended) = self.resume(session, stored).await
            {
                return Ok(ended);
            }
        }
        Ok(seen_by(
            session,
            standing(&context, journal, false)
                .await?
                .unwrap_or_else(|| Outcome::Failed(running())),
        ))
    }

    /// `None` means that another process has the program.
    async fn go_on_with(self, context: Context, journal: Journal) -> Result<Option<Outcome>> {
        let mut held = Held::new(context.clone(), journal);
        let outcome = self.run_spells(context, held.journal()).await;
        held.let_go();
        outcome
    }

    async fn run_spells(&self, context: Context, journal: &mut Journal) -> Result<Option<Outcome>> {
        if let Some(end) = journal.record.end.take() {
            return Ok(Some(end.outcome().repeated()));
        }
        let off = || {
            Error::configuration(
                "this is a program's call, and this registry does not run programs",
            )
        };
        let (context, started) = (
            context.confined_to(&journal.record.confinements),
            Instant::now(),
        );
        let spell = Spell {
            directory: &self.directory,
            programs: self.settings.as_ref().ok_or_else(off)?,
            context: &context,
        };
        loop {
            let pauses = match spell.run(journal).instrument(span(&context)).await? {
                Rest::Ended(outcome) => return Ok(Some(announced(&context, *outcome, started))),
                Rest::Elsewhere => return Ok(None),
                Rest::Waits {
                    fault: Some(fault), ..
                } => return Ok(Some(spell.held_up(journal, fault).await)),
                Rest::Waits { pauses, .. } => pauses,
            };
            // Whoever answered while this process had the program has left their call to it.
            let mut has_moved = false;
            for pause in &pauses {
                let status =
                    StoredPause::load(&context.services().state, context.caller(), &pause.id)
                        .await?
                        .pause
                        .status;
                has_moved |= status != pause.status && status != PauseStatus::Open;
            }
            if !has_moved {
                let place = |pause: &Pause| {
                    journal
                        .record
                        .waiting()
                        .iter()
                        .position(|(_, id)| *id == pause.id)
                };
                return Ok(pauses
                    .into_iter()
                    .min_by_key(|pause| (pause.status != PauseStatus::Open, place(pause)))
                    .map(Outcome::Paused));
            }
        }
    }

    /// Whether any call could pause. If none can, a program never looks into the store.
    fn can_pause(&self) -> bool {
        let directory = &self.directory;
        let mut settings = directory
            .connections
            .values()
            .chain(directory.locals.values())
            .map(|each| &each.settings);
        directory.approval.is_some()
            || directory.has_resolvers()
            || settings.any(|each| each.approval.is_some() || each.may_ask_for_sign_in())
    }
}

/// What has become of the program of this paused call, for a turn, which waits for as long as an outcome can still come.
async fn followed(session: &Context, stored: &StoredPause) -> Result<Outcome> {
    let (context, journal) = find(session, stored).await?;
    let known = match journal {
        Some(journal) => standing(&context, journal, true).await?,
        None => None,
    };
    Ok(seen_by(
        session,
        known.unwrap_or_else(|| {
            Outcome::Paused(Pause {
                status: PauseStatus::Running,
                ..stored.pause.clone()
            })
        }),
    ))
}

/// The paused call's context, and its program unless that has no record.
async fn find(session: &Context, stored: &StoredPause) -> Result<(Context, Option<Journal>)> {
    let (context, id) = (
        stored.context(session),
        stored.pause.program.as_deref().unwrap_or_default(),
    );
    let journal = Journal::load(&context, id)
        .await?
        .filter(|journal| journal.record.id == id);
    Ok((context, journal))
}

/// The program's outcome, or else a pause that it waits for. With `takes_any`, that may be one that is past waiting.
async fn standing(context: &Context, journal: Journal, takes_any: bool) -> Result<Option<Outcome>> {
    if let Some(end) = journal.record.end {
        return Ok(Some(end.outcome()));
    }
    let (state, mut other) = (&context.services().state, None);
    for (_, id) in journal.record.waiting() {
        let stored = StoredPause::load(state, context.caller(), &id).await?;
        match stored.stage() {
            Stage::Running | Stage::Settled => {
                other = takes_any.then(|| Pause {
                    status: PauseStatus::Running,
                    ..stored.pause.clone()
                })
            }
            _ => return Ok(Some(Outcome::Paused(stored.shown(state)?))),
        }
    }
    Ok(other.map(Outcome::Paused))
}

fn read(input: serde_json::Value, limits: &Limits) -> Result<String> {
    let read = input
        .as_str()
        .map_or_else(|| Input::deserialize(&input), serde_json::from_str);
    let Input { code } = read.map_err(|error| {
        Error::invalid(format!(
            "the input is invalid: {error}\nIt has to be {{ code: string }}"
        ))
    })?;
    match code.len() <= limits.program_source_bytes {
        true => Ok(code),
        false => Err(Error::of(
            ErrorKind::TooLarge,
            format!(
                "the code is past the limit of {} bytes",
                limits.program_source_bytes
            ),
        )),
    }
}

fn announced(context: &Context, outcome: Outcome, started: Instant) -> Outcome {
    context.emit(|| EventKind::settled(&outcome, 0, started.elapsed()));
    outcome
}

fn running() -> Error {
    Error::of(
        ErrorKind::Settled,
        "the program is running in another process, or was cut off; resume it later",
    )
    .after_sending()
}

fn lost() -> Outcome {
    Outcome::Failed(
        Error::of(
            ErrorKind::Settled,
            "the program of this call is not kept, so it cannot go on",
        )
        .after_sending(),
    )
}
