//! Reads a paused call's row, and writes each step to it.

use std::time::Duration;

use serde_json::Value;
use toolwire_spec::json::digest;

use super::record::Record;
use super::{Binding, Refusal, SignIn, Stage, Step};
use crate::base::{Audience, Caller, after, now, random_id};
use crate::store::{Row, State};
use crate::{Context, Error, ErrorKind, Pause, PauseKind, PauseStatus, Result};

/// How long a row outlives its pause, so that a late answer is told what became of it.
const AFTERLIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// A paused call as this process last saw it in the store.
pub(crate) struct StoredPause {
    record: Record,
    row: Row<Record>,
}

impl StoredPause {
    /// A record for the call in `context`, which is stored by its first step.
    pub fn new(context: &Context, input: Value, audience: Audience, binding: Binding) -> Result<Self> {
        let caller = context.caller();
        let pause = Pause {
            id: random_id()?,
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
        };
        let row = Row::vacant(prefix(caller) + &pause.id);
        let record = Record {
            pause,
            audience,
            binding,
            approved: None,
            sign_in: None,
            completing_until: 0,
            may_have_run: false,
        };
        Ok(Self { record, row })
    }

    /// The pause of this id in the caller's tenant and root session.
    pub async fn load(state: &State, caller: &Caller, id: &str) -> Result<Self> {
        if id.len() != 32 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(unknown());
        }
        Self::at(state, prefix(caller) + id).await
    }

    pub(super) async fn at(state: &State, key: String) -> Result<Self> {
        Self::of(state.row(key).await?).ok_or_else(unknown)
    }

    /// The caller's own pauses that are not settled.
    pub async fn unsettled(state: &State, caller: &Caller) -> Result<Vec<Self>> {
        let all = state.rows(&prefix(caller)).await?.into_iter().filter_map(Self::of);
        Ok(all.filter(|each| each.stage() != Stage::Settled && caller.is(each.pause.requester.as_ref())).collect())
    }

    fn of(mut row: Row<Record>) -> Option<Self> {
        Some(Self { record: row.value.take()?, row })
    }

    pub(super) fn key(&self) -> &str {
        &self.row.key
    }

    /// The context of the paused call: its own session and requester, whoever is looking.
    pub fn context(&self, looking: &Context) -> Context {
        let pause = &self.pause;
        let mut caller = looking.caller().child(pause.child_session_id.as_ref().unwrap_or(&pause.session_id).clone());
        caller.user = pause.requester.clone();
        looking.for_caller(caller).for_call(pause.call_id.clone(), pause.tool.clone())
    }

    /// The pause as the app sees it.
    pub fn shown(&self, state: &State) -> Result<Pause> {
        let challenge = self.open_sign_in(state)?.map(|sign_in| sign_in.challenge);
        Ok(Pause { challenge, ..self.pause.clone() })
    }

    pub fn open_sign_in(&self, state: &State) -> Result<Option<SignIn>> {
        self.sign_in.as_ref().map(|sealed| state.vault.open(self.key(), sealed)).transpose()
    }

    pub fn seal_sign_in(&self, state: &State, sign_in: &SignIn) -> Result<String> {
        state.vault.seal(self.key(), sign_in)
    }

    /// Takes the step. The inner error says why it cannot be taken, and then nothing has changed.
    pub async fn try_step(&mut self, state: &State, step: Step) -> Result<Result<(), Refusal>> {
        let record = match self.record.after(step, now()) {
            Ok(record) => record,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let keep_until = after(AFTERLIFE).saturating_add(record.pause.expires_at.saturating_sub(now()));
        let swapped = state.replace(&mut self.row, record, keep_until).await?;
        Ok(self.row.value.take().filter(|_| swapped).map(|record| self.record = record).ok_or(Refusal::Taken))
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

fn prefix(caller: &Caller) -> String {
    format!("{}{}/", caller.tenant_key("pause"), digest([&caller.root]))
}

fn unknown() -> Error {
    Error::of(ErrorKind::UnknownPause, "there is no such pause in this tenant and session; it may have expired")
}
