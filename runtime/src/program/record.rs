//! What is stored of a program, from its first pause on.
//!
//! One row says how far each call is, and every change is an atomic swap of it. A call is marked there before it is sent,
//! which is why none is sent twice. The replies are in rows of their own, so that a swap stays small.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolwire_spec::json::{digest, to_bytes};

use crate::base::{self, after, now, random_id};
use crate::sandbox::CallResult;
use crate::store::{Row, State};
use crate::{Context, Error, ErrorKind, Limits, Outcome, Output, Result};

const FORMAT: u64 = 1;
const KIND: &str = "program";
const REPLIES: &str = "replies";
const KEY_DIGITS: usize = 32;
const LEAST_LIFE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// For how long, at least, a program that has ended is not run again, if the app marks no new turn.
const REPEAT_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    /// Its row's key, and then random digits, so that an old pause never takes on a later program that looks the same.
    pub id: String,
    pub call_id: String,
    pub code: String,
    pub seed: String,
    pub started_at: u64,
    keep_until: u64,
    /// The tools that its session was confined to.
    pub confinements: Vec<Vec<String>>,
    pub calls: Vec<Call>,
    /// The names of the rows of replies, in order.
    chunks: Vec<String>,
    /// The size of all its replies. Past the limit they are not kept.
    pub reply_bytes: usize,
    /// Until when one process has it to itself.
    pub running_until: u64,
    pub end: Option<End>,
    /// Whether a new turn has begun since it ended, so that the same call is a new program.
    is_released: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Call {
    pub tool: String,
    /// Of what was asked for, which a replay has to ask for too.
    pub digest: String,
    /// For a call that may write, its input in short.
    pub write: Option<String>,
    /// Whether an approver has changed that input.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_edited: bool,
    pub progress: Progress,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Progress {
    Queued,
    Sent,
    /// With its pause's id.
    Waits(String),
    Ended(Effect),
}

/// What a call has done to its service.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Effect {
    Ran,
    /// The service has said that it failed.
    Failed,
    MayHaveRun,
    NotSent,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum End {
    Done(Value),
    Failed {
        kind: ErrorKind,
        message: String,
        may_have_run: bool,
        report: Map<String, Value>,
    },
    NotKept,
}

/// `data` is encrypted if there is a key.
#[derive(Clone, Serialize, Deserialize)]
struct Stored {
    format: u64,
    data: Value,
}

/// A program's record, and its row as this process last saw it.
#[derive(Clone)]
pub(super) struct Journal {
    pub record: Record,
    row: Row<Stored>,
    /// Whether the row holds this program.
    pub is_stored: bool,
    /// The replies that no row has yet.
    unsaved: Vec<CallResult>,
}

/// The row of the program that this call would be. Its session, call id and code choose it.
pub(super) fn key_of(context: &Context, code: &str) -> String {
    digest([context.session_id(), context.call_id(), code])[..KEY_DIGITS].to_owned()
}

fn row_key(context: &Context, id: &str) -> String {
    context.caller().own_key(KIND) + id.get(..KEY_DIGITS).unwrap_or(id)
}

impl Journal {
    pub fn new(context: &Context, code: String) -> Result<Self> {
        let (id, limits) = (
            key_of(context, &code) + &random_id()?[..16],
            &context.services().limits,
        );
        let row = Row::vacant(row_key(context, &id));
        let record = Record {
            id,
            call_id: context.call_id().to_owned(),
            code,
            seed: random_id()?,
            started_at: now(),
            keep_until: after(LEAST_LIFE.max(limits.approval.saturating_mul(4))),
            confinements: context.offered().lists().to_vec(),
            calls: Vec::new(),
            chunks: Vec::new(),
            reply_bytes: 0,
            running_until: 0,
            end: None,
            is_released: false,
        };
        Ok(Self {
            record,
            row,
            is_stored: false,
            unsaved: Vec::new(),
        })
    }

    /// The program in the row of this key or id.
    pub async fn load(context: &Context, key: &str) -> Result<Option<Self>> {
        let state = &context.services().state;
        Self::of(state, state.row(row_key(context, key)).await?)
    }

    fn of(state: &State, mut row: Row<Stored>) -> Result<Option<Self>> {
        let record = row
            .value
            .take()
            .map(|stored| stored.open(state, &row.key))
            .transpose()?
            .flatten();
        Ok(record.map(|record| Self {
            record,
            row,
            is_stored: true,
            unsaved: Vec::new(),
        }))
    }

    pub fn takes_repeats(&self) -> bool {
        !self.record.is_released
    }

    pub fn can_be_replayed(&self, limits: &Limits) -> bool {
        self.record.reply_bytes <= limits.program_record_bytes
    }

    pub fn note_reply(&mut self, reply: &CallResult, limits: &Limits) {
        self.record.reply_bytes += reply.json.len();
        match self.can_be_replayed(limits) {
            true => self.unsaved.push(reply.clone()),
            false => self.unsaved.clear(),
        }
    }

    /// The replies in the order in which the program got them. `None` means that some are lost.
    pub async fn replies(&self, context: &Context) -> Result<Option<Vec<CallResult>>> {
        let (state, prefix) = (&context.services().state, self.replies_key(context));
        let rows = state.rows::<Stored>(&prefix).await?.into_iter();
        let mut rows: std::collections::HashMap<_, _> =
            rows.filter_map(|row| Some((row.key, row.value?))).collect();
        let mut replies = Vec::new();
        for key in self
            .record
            .chunks
            .iter()
            .map(|name| format!("{prefix}{name}"))
        {
            let Some(chunk) = rows
                .remove(&key)
                .map(|stored| stored.open::<Vec<CallResult>>(state, &key))
                .transpose()?
                .flatten()
            else {
                return Ok(None);
            };
            replies.extend(chunk);
        }
        Ok(Some(replies).filter(|_| self.can_be_replayed(&context.services().limits)))
    }

    /// False means that another process has the row, and then nothing has changed.
    pub async fn save(&mut self, context: &Context) -> Result<bool> {
        let state = &context.services().state;
        if !self.is_stored {
            self.row = state.row(self.row.key.clone()).await?;
            let earlier = self
                .row
                .value
                .take()
                .map(|stored| stored.open::<Record>(state, &self.row.key))
                .transpose()?
                .flatten();
            if earlier.is_some_and(|earlier| !earlier.is_released && earlier.id != self.record.id) {
                return Ok(false);
            }
        }
        if !self.unsaved.is_empty() {
            // The name is random, as a process that has lost the row may be writing too.
            let name = random_id()?[..12].to_owned();
            let key = self.replies_key(context) + &name;
            state
                .put(
                    &key,
                    &Stored::new(state, &key, &self.unsaved)?,
                    self.record.keep_until,
                )
                .await?;
            self.record.chunks.push(name);
            self.unsaved.clear();
        }
        let stored = Stored::new(state, &self.row.key, &self.record)?;
        let is_saved = state
            .replace(&mut self.row, stored, self.record.keep_until)
            .await?;
        self.is_stored |= is_saved;
        Ok(is_saved)
    }

    /// Keeps the outcome, and drops what only a replay needs.
    pub async fn end(&mut self, context: &Context, outcome: &Outcome) -> Result<bool> {
        let (limits, record) = (&context.services().limits, &mut self.record);
        let end = End::of(outcome);
        let fits = !limits.outcome.is_zero() && to_bytes(&end).len() <= limits.outcome_bytes;
        (record.end, record.keep_until) = (
            Some(if fits { end } else { End::NotKept }),
            after(REPEAT_LIFE.max(limits.outcome)),
        );
        (
            record.code,
            record.calls,
            record.chunks,
            record.running_until,
            self.unsaved,
        ) = Default::default();
        let is_saved = self.save(context).await?;
        if is_saved
            && let Err(error) = context
                .services()
                .state
                .clear(&self.replies_key(context))
                .await
        {
            tracing::debug!(%error, "a program's replies are left until they expire");
        }
        Ok(is_saved)
    }

    fn replies_key(&self, context: &Context) -> String {
        format!("{}{}/", context.caller().own_key(REPLIES), self.record.id)
    }
}

impl Record {
    /// The place and the pause's id of each call that waits.
    pub fn waiting(&self) -> Vec<(usize, String)> {
        let waits = |(at, call): (usize, &Call)| {
            if let Progress::Waits(id) = &call.progress {
                Some((at, id.clone()))
            } else {
                None
            }
        };
        self.calls.iter().enumerate().filter_map(waits).collect()
    }
}

impl End {
    fn of(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Done(output) => Self::Done(output.value().clone()),
            Outcome::Failed(error) => Self::Failed {
                kind: error.kind(),
                message: error.to_string(),
                may_have_run: error.may_have_run(),
                report: error.report().cloned().unwrap_or_default(),
            },
            Outcome::Paused(_) => Self::NotKept,
        }
    }

    pub fn outcome(self) -> Outcome {
        match self {
            Self::Done(value) => Outcome::Done(Output::new(
                toolwire_spec::names::RUN_TOOL,
                base::Reply::Value(value),
                None,
            )),
            Self::Failed {
                kind,
                message,
                may_have_run,
                report,
            } => Outcome::Failed(
                Error::of(kind, message)
                    .with_flags(false, may_have_run)
                    .with_report(report),
            ),
            Self::NotKept => Outcome::Failed(
                Error::of(
                    ErrorKind::Settled,
                    "the program has ended, and its result is not kept",
                )
                .after_sending(),
            ),
        }
    }
}

impl Stored {
    fn new(state: &State, key: &str, data: &impl Serialize) -> Result<Self> {
        let data = if state.vault.has_key() {
            state.vault.seal(key, data)?.into()
        } else {
            serde_json::to_value(data)?
        };
        Ok(Self {
            format: FORMAT,
            data,
        })
    }

    /// `None` if it was written with a key that has been retired.
    fn open<T: DeserializeOwned>(self, state: &State, key: &str) -> Result<Option<T>> {
        let unreadable = |why: String| {
            Error::of(
                ErrorKind::Store,
                format!("a stored program cannot be read: {why}"),
            )
        };
        match self.data {
            _ if self.format > FORMAT => Err(unreadable(format!(
                "it has format version {}; upgrade toolwire",
                self.format
            ))),
            Value::String(sealed) => state.vault.open(key, &sealed),
            plain => serde_json::from_value(plain).map_err(|error| unreadable(error.to_string())),
        }
    }
}

/// From now on a program that looks like one that has ended is a new one.
pub(crate) async fn forget_ended(context: &Context) -> Result<()> {
    let state = &context.services().state;
    for row in state.rows(&context.caller().own_key(KIND)).await? {
        if let Some(mut journal) =
            Journal::of(state, row)?.filter(|it| it.record.end.is_some() && !it.record.is_released)
        {
            journal.record.is_released = true;
            journal.save(context).await?;
        }
    }
    Ok(())
}
