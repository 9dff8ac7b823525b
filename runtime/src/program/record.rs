//! What is stored of a program, from its first pause on.
//!
//! One row says how far each call is, and every change is an atomic swap of it. A call is marked there before it is sent,
//! which is why none is sent twice. The replies are in rows of their own, so that a swap stays small.

use std::collections::HashMap;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolwire_spec::json::{digest, to_bytes};

use super::listing;
use crate::base::{self, Caller, after, now, random_id};
use crate::pause::forget_moved_calls;
use crate::sandbox::CallResult;
use crate::store::{Row, State};
use crate::{Context, Error, ErrorKind, Limits, Outcome, Output, Pause, Result};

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
    Ended(CallEnd),
}

/// What a call has done to its service.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum CallEnd {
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

/// `data` is an encrypted text in a row from a release that did not encrypt whole rows.
#[derive(Clone, Serialize, Deserialize)]
struct Stored {
    format: u64,
    data: Value,
}

/// A program's record, and its row as this process last saw it.
pub(super) struct Journal {
    pub record: Record,
    row: Row<Stored>,
    /// Whether the row holds this program.
    pub is_stored: bool,
    /// The replies that no row has yet.
    unsaved: Vec<CallResult>,
    /// The pause for which this process runs the program, or the first that it has met.
    pub latest_pause: Option<Pause>,
    /// Whether the listing has that pause.
    is_listed: bool,
}

/// The row of the program that this call would be. Its session, turn, call id and code choose it.
pub(super) fn key_of(context: &Context, code: &str) -> String {
    let mut parts = vec![context.session_id(), context.call_id(), code];
    let turn_key = &context.caller().turn_key;
    if !turn_key.is_empty() {
        parts.push(turn_key);
    }
    digest(parts)[..KEY_DIGITS].to_owned()
}

fn row_key(caller: &Caller, id: &str) -> String {
    caller.own_key(KIND) + id.get(..KEY_DIGITS).unwrap_or(id)
}

impl Journal {
    pub fn new(context: &Context, code: String) -> Result<Self> {
        let id = key_of(context, &code) + &random_id()?[..16];
        let row = Row::vacant(row_key(context.caller(), &id));
        let life = LEAST_LIFE.max(context.services().limits.approval.saturating_mul(4));
        let record = Record {
            id,
            call_id: context.call_id().to_owned(),
            code,
            seed: random_id()?,
            started_at: now(),
            keep_until: after(life),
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
            latest_pause: None,
            is_listed: false,
        })
    }

    /// The program in the row of this key or id.
    pub async fn load(state: &State, caller: &Caller, key: &str) -> Result<Option<Self>> {
        Self::of(state, state.row(row_key(caller, key)).await?)
    }

    fn of(state: &State, mut row: Row<Stored>) -> Result<Option<Self>> {
        let Some(record) = take_data(state, &mut row)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            record,
            row,
            is_stored: true,
            unsaved: Vec::new(),
            latest_pause: None,
            is_listed: false,
        }))
    }

    pub fn takes_repeats(&self) -> bool {
        !self.record.is_released
    }

    pub fn can_be_replayed(&self, limits: &Limits) -> bool {
        self.record.reply_bytes <= limits.program_record_bytes
    }

    pub fn note_result(&mut self, result: &CallResult, limits: &Limits) {
        self.record.reply_bytes += result.json.len();
        if self.can_be_replayed(limits) {
            self.unsaved.push(result.clone());
        } else {
            self.unsaved.clear();
        }
    }

    /// The results in the order in which the program got them. `None` means that some are lost.
    pub async fn results(&self, context: &Context) -> Result<Option<Vec<CallResult>>> {
        if !self.can_be_replayed(&context.services().limits) {
            return Ok(None);
        }
        let state = &context.services().state;
        let prefix = self.replies_key(context);
        let mut chunks: HashMap<String, Vec<CallResult>> = HashMap::new();
        for mut row in state.rows(&prefix).await? {
            if let Some(chunk) = take_data(state, &mut row)? {
                chunks.insert(row.key, chunk);
            }
        }
        let mut results = Vec::new();
        for name in &self.record.chunks {
            let Some(chunk) = chunks.remove(&format!("{prefix}{name}")) else {
                return Ok(None);
            };
            results.extend(chunk);
        }
        Ok(Some(results))
    }

    /// False means that another process has the row, and then the record has not changed.
    pub async fn save(&mut self, context: &Context) -> Result<bool> {
        let state = &context.services().state;
        let keep_until = self.record.keep_until;
        if !self.is_stored {
            self.row = state.row(self.row.key.clone()).await?;
            if let Some(earlier) = take_data::<Record>(state, &mut self.row)?
                && !earlier.is_released
                && earlier.id != self.record.id
            {
                return Ok(false);
            }
        }
        if let Some(pause) = &self.latest_pause
            && !self.is_listed
        {
            listing::enter(context, &self.record.id, pause, keep_until).await?;
            self.is_listed = true;
        }
        if !self.unsaved.is_empty() {
            // The name is random, as a process that has lost the row may be writing too.
            let name = random_id()?[..12].to_owned();
            let key = self.replies_key(context) + &name;
            state
                .put(&key, &Stored::new(&self.unsaved)?, keep_until)
                .await?;
            self.record.chunks.push(name);
            self.unsaved.clear();
        }
        let is_saved = state
            .replace(&mut self.row, Stored::new(&self.record)?, keep_until)
            .await?;
        self.is_stored |= is_saved;
        Ok(is_saved)
    }

    /// Keeps the outcome, and drops what only a replay needs.
    pub async fn end(&mut self, context: &Context, outcome: &Outcome) -> Result<()> {
        let limits = &context.services().limits;
        let end = End::of(outcome);
        let fits = !limits.outcome.is_zero() && to_bytes(&end).len() <= limits.outcome_bytes;
        self.record.end = Some(if fits { end } else { End::NotKept });
        self.record.keep_until = after(REPEAT_LIFE.max(limits.outcome));
        self.record.running_until = 0;
        self.record.code.clear();
        self.record.calls.clear();
        self.record.chunks.clear();
        self.unsaved.clear();
        if self.save(context).await?
            && let Err(error) = self.delete_other_rows(context).await
        {
            tracing::debug!(%error, "a program's rows are left until they expire");
        }
        Ok(())
    }

    async fn delete_other_rows(&self, context: &Context) -> Result<()> {
        let state = &context.services().state;
        forget_moved_calls(state, context.caller(), &self.record.id, "").await;
        listing::leave(context, &self.record.id).await?;
        state.clear(&self.replies_key(context)).await
    }

    fn replies_key(&self, context: &Context) -> String {
        format!("{}{}/", context.caller().own_key(REPLIES), self.record.id)
    }
}

impl Record {
    /// The place and the pause's id of each call that waits.
    pub fn waiting(&self) -> Vec<(usize, String)> {
        let mut waiting = Vec::new();
        for (at, call) in self.calls.iter().enumerate() {
            if let Progress::Waits(id) = &call.progress {
                waiting.push((at, id.clone()));
            }
        }
        waiting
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
    fn new(data: &impl Serialize) -> Result<Self> {
        Ok(Self {
            format: FORMAT,
            data: serde_json::to_value(data)?,
        })
    }
}

/// Takes the data out of the row. `None` means that there is none, or that its key has been retired.
fn take_data<T: DeserializeOwned>(state: &State, row: &mut Row<Stored>) -> Result<Option<T>> {
    let unreadable = |why: String| {
        Error::of(
            ErrorKind::Store,
            format!("a stored program cannot be read: {why}"),
        )
    };
    let Some(Stored { format, data }) = row.value.take() else {
        return Ok(None);
    };
    if format > FORMAT {
        return Err(unreadable(format!(
            "it has format version {format}; upgrade toolwire"
        )));
    }
    match data {
        Value::String(sealed) => state.vault.open(&row.key, &sealed),
        plain => serde_json::from_value(plain).map_err(|error| unreadable(error.to_string())),
    }
}

/// From now on a program that looks like one that has ended is a new one.
pub(crate) async fn forget_ended(context: &Context) -> Result<()> {
    let state = &context.services().state;
    for row in state.rows(&context.caller().own_key(KIND)).await? {
        if let Some(mut journal) = Journal::of(state, row)?
            && journal.record.end.is_some()
            && !journal.record.is_released
        {
            journal.record.is_released = true;
            journal.save(context).await?;
        }
    }
    Ok(())
}
