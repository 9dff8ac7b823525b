//! Reads a paused call's row, and writes each step to it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use toolwire_spec::json::digest;
use toolwire_spec::validate::spell;

use super::record::{FORMAT, NEWEST_FORMAT, Record};
use super::{Binding, Refusal, SignIn, Stage, Step};
use super::{indexes, of_program};
use crate::base::{Caller, Reading, after, now};
use crate::store::{Row, State};
use crate::{Context, Error, ErrorKind, Pause, PauseKind, PauseStatus, Result};

pub(super) const KIND: &str = "paused";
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
            child_session_id: (caller.id != caller.root).then(|| caller.id.clone()),
            requester: caller.user.clone(),
            expires_at: 0,
            created_at: Some(created_at),
            operation: None,
            remote_tool: None,
            summary: None,
            provided: BTreeMap::new(),
            all: reading.all,
            program: reading.program.clone(),
            reasons: Vec::new(),
            question: None,
        };
        let key = row_key(caller, &pause.id);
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
            opener: caller.opener.clone(),
            turn_key: caller.turn_key.clone(),
            exchange: None,
        };
        Self::unsaved(key, record)
    }

    pub(super) fn unsaved(key: String, record: Record) -> Self {
        Self {
            record,
            row: Row::vacant(key),
        }
    }

    /// The pause of this id in the caller's tenant and root session.
    pub async fn load(state: &State, caller: &Caller, id: &str) -> Result<Self> {
        let is_an_id = id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_an_id && let Some(stored) = Self::at(state, row_key(caller, id)).await? {
            return Ok(stored);
        }
        Err(Error::of(
            ErrorKind::UnknownPause,
            "there is no such pause in this tenant and session; it may have expired",
        ))
    }

    pub(super) async fn at(state: &State, key: String) -> Result<Option<Self>> {
        let mut row = state.row::<Record>(key).await?;
        let Some(record) = row.value.take() else {
            return Ok(None);
        };
        if record.format > NEWEST_FORMAT {
            let message = format!(
                "a stored pause cannot be read: it has format version {}; upgrade toolwire",
                record.format
            );
            return Err(Error::of(ErrorKind::Store, message));
        }
        Ok(Some(Self { record, row }))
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
        let pause = &self.pause;
        let looker = looking.caller();
        let session_id = pause.child_session_id.as_ref().unwrap_or(&pause.session_id);
        let mut caller = looker.child(session_id.clone());
        caller.root = pause.session_id.clone();
        caller.opener = self.opener.clone();
        caller.turn_key = self.turn_key.clone();
        if looker.is_assumed || !looker.is(pause.requester.as_ref()) {
            caller.user = pause.requester.clone();
        }
        let context = looking
            .for_caller(caller)
            .for_call(pause.call_id.clone(), pause.tool.clone());
        if self.question.is_some() || self.exchange.is_some() {
            context.note_known_tool();
        }
        context
    }

    /// The pause with its input as that will be sent, and with no sign-in link. Policies read a quoted number such as
    /// `"007"` as the number, while people have to see what the server gets.
    pub fn as_sent(&self) -> Pause {
        let mut pause = self.pause.clone();
        spell(&mut pause.input, &self.binding.spellings);
        pause
    }

    /// The pause as its requester sees it.
    pub fn shown(&self, state: &State) -> Result<Pause> {
        let mut pause = self.as_sent();
        if !self.is_signed_in_elsewhere {
            pause.challenge = self.open_sign_in(state)?.map(|sign_in| sign_in.challenge);
        }
        Ok(pause)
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
        let keep_until = keep_until(&record).max(after(AFTERLIFE));
        let waits_anew =
            record.stage() != Stage::Settled && record.pause.expires_at != self.pause.expires_at;
        // The entries come first. One that leads nowhere does no harm, but a row that none leads to would be lost.
        if waits_anew || self.stage() == Stage::New || record.stage() == Stage::AwaitsApproval {
            indexes::enter(state, self.key(), &record, keep_until).await?;
        }
        indexes::enter_unfinished(state, self.key(), &self.record, &record, keep_until).await?;
        of_program::enter(state, self.stage(), &record, keep_until).await?;
        state.replace(&mut self.row, record, keep_until).await?;
        // The row has a value only if the swap has succeeded.
        let Some(record) = self.row.value.take() else {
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

/// The key of a pause's row in the caller's tenant and root session.
pub(super) fn row_key(caller: &Caller, pause_id: &str) -> String {
    format!(
        "{}{}/{pause_id}",
        caller.tenant_key(KIND),
        digest([&caller.root])
    )
}

/// Until when the record's row is kept, at least.
pub(super) fn keep_until(record: &Record) -> u64 {
    record
        .pause
        .expires_at
        .saturating_add(AFTERLIFE.as_secs() * 1_000)
}
