//! Reads a paused call's row, and writes each step to it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use toolwire_spec::json::digest;

use super::indexes;
use super::record::{FORMAT, Record};
use super::{Binding, Refusal, SignIn, Stage, Step};
use crate::base::{Caller, Reading, after, now};
use crate::store::{Row, State};
use crate::{Context, Error, ErrorKind, Pause, PauseKind, PauseStatus, Result};

pub(super) const KIND: &str = "paused";
/// Rows of format 1 have no entries in the indexes. They are found by listing this kind of key, under which nothing
/// new is written.
pub(super) const FORMAT_1_KIND: &str = "pause";
/// How long a row outlives its pause, so that a late answer is told what became of it.
pub(super) const AFTERLIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// A paused call as this process last saw it in the store.
pub(crate) struct StoredPause {
    record: Record,
    row: Row<Record>,
}

impl StoredPause {
    /// A record for the call in `context`, which is stored by its first step.
    pub(super) fn new(
        context: &Context,
        id: String,
        created_at: u64,
        input: Value,
        reading: &Reading,
        binding: Binding,
    ) -> Self {
        let caller = context.caller();
        let pause = Pause {
            id,
            kind: PauseKind::Approval,
            status: PauseStatus::Open,
            prompt: String::new(),
            challenge: None,
            tool: context.qualified_tool().to_owned(),
            input,
            call_id: context.call_id().to_owned(),
            tenant: caller.tenant.clone(),
            session_id: caller.root.clone(),
            child_session_id: Some(caller.id.clone()).filter(|id| *id != caller.root),
            requester: caller.user.clone(),
            expires_at: 0,
            created_at: Some(created_at),
            operation: None,
            remote_tool: None,
            summary: None,
            provided: BTreeMap::new(),
            all: reading.all,
            program: reading.program.clone(),
        };
        let row = Row::vacant(prefix(caller, KIND) + &pause.id);
        let record = Record {
            format: FORMAT,
            pause,
            audience: reading.audience,
            select: reading.select.clone(),
            binding,
            approved: None,
            sign_in: None,
            completing_until: 0,
            may_have_run: false,
            question: None,
            is_signed_in_elsewhere: false,
            running_until: 0,
            failure: None,
            has_expired: false,
            outcome_name: None,
        };
        Self { record, row }
    }

    /// The pause of this id in the caller's tenant and root session.
    pub async fn load(state: &State, caller: &Caller, id: &str) -> Result<Self> {
        if id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            for kind in [KIND, FORMAT_1_KIND] {
                if let Some(stored) = Self::at(state, prefix(caller, kind) + id).await? {
                    return Ok(stored);
                }
            }
        }
        Err(Error::of(
            ErrorKind::UnknownPause,
            "there is no such pause in this tenant and session; it may have expired",
        ))
    }

    pub(super) async fn at(state: &State, key: String) -> Result<Option<Self>> {
        Self::of(state.row(key).await?)
    }

    /// The rows of format 1 whose keys start so, other than the settled ones.
    pub(super) async fn of_format_1(state: &State, prefix: &str) -> Result<Vec<Self>> {
        let all = state
            .rows(prefix)
            .await?
            .into_iter()
            .filter_map(|row| Self::of(row).transpose());
        all.filter(|each| {
            !each
                .as_ref()
                .is_ok_and(|each| each.stage() == Stage::Settled)
        })
        .collect()
    }

    fn of(mut row: Row<Record>) -> Result<Option<Self>> {
        match row.value.take() {
            Some(Record { format, .. }) if format > FORMAT => Err(Error::of(
                ErrorKind::Store,
                format!(
                    "a stored pause cannot be read: it has format version {format}; upgrade toolwire"
                ),
            )),
            record => Ok(record.map(|record| Self { record, row })),
        }
    }

    pub fn reading(&self) -> Reading {
        let uploads = self
            .binding
            .uploads
            .iter()
            .map(|(name, kept)| (name.clone(), kept.into()))
            .collect();
        Reading {
            all: self.pause.all,
            select: self.select.clone(),
            uploads,
            ..self.audience.into()
        }
    }

    pub(super) fn key(&self) -> &str {
        &self.row.key
    }

    /// The context of the paused call: its own session and requester, whoever is looking. A requester who is present
    /// has the attributes that the app gives them now.
    pub fn context(&self, looking: &Context) -> Context {
        let (pause, looker) = (&self.pause, looking.caller());
        let mut caller = looker.child(
            pause
                .child_session_id
                .as_ref()
                .unwrap_or(&pause.session_id)
                .clone(),
        );
        caller.root = pause.session_id.clone();
        if looker.is_assumed || !looker.is(pause.requester.as_ref()) {
            caller.user = pause.requester.clone();
        }
        looking
            .for_caller(caller)
            .for_call(pause.call_id.clone(), pause.tool.clone())
    }

    /// The pause as its requester sees it.
    pub fn shown(&self, state: &State) -> Result<Pause> {
        let sign_in = self
            .open_sign_in(state)?
            .filter(|_| !self.is_signed_in_elsewhere);
        Ok(Pause {
            challenge: sign_in.map(|sign_in| sign_in.challenge),
            ..self.pause.clone()
        })
    }

    /// A sign-in under a retired key counts as none, so that a new one is started.
    pub fn open_sign_in(&self, state: &State) -> Result<Option<SignIn>> {
        self.sign_in
            .as_ref()
            .map_or(Ok(None), |sealed| state.vault.open(self.key(), sealed))
    }

    pub fn seal_sign_in(&self, state: &State, sign_in: &SignIn) -> Result<String> {
        state.vault.seal(self.key(), sign_in)
    }

    /// Takes the step. The inner error says why it cannot be taken, and then nothing has changed.
    pub async fn try_step(&mut self, state: &State, step: Step) -> Result<Result<(), Refusal>> {
        match self.record.after(step, now()) {
            Ok(record) => self.swap(state, record).await,
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    pub(super) async fn swap(
        &mut self,
        state: &State,
        record: Record,
    ) -> Result<Result<(), Refusal>> {
        let keep_until =
            after(AFTERLIFE).saturating_add(record.pause.expires_at.saturating_sub(now()));
        // An entry that leads nowhere does no harm, and a row that no entry leads to would be lost.
        indexes::enter(state, self.key(), &self.record, &record, keep_until).await?;
        let swapped = state.replace(&mut self.row, record, keep_until).await?;
        let Some(record) = self.row.value.take().filter(|_| swapped) else {
            return Ok(Err(Refusal::Taken));
        };
        let before = std::mem::replace(&mut self.record, record);
        indexes::leave(state, &before, &self.record).await;
        Ok(Ok(()))
    }

    pub async fn step(&mut self, state: &State, step: Step) -> Result<()> {
        Ok(self.try_step(state, step).await??)
    }
}

/// The record can be read from outside, and is changed only by a step.
impl std::ops::Deref for StoredPause {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.record
    }
}

pub(super) fn prefix(caller: &Caller, kind: &str) -> String {
    format!("{}{}/", caller.tenant_key(kind), digest([&caller.root]))
}
