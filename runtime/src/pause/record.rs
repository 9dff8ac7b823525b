//! A paused call in the store. One row holds it from its first wait to its end, and every step is an atomic swap of
//! that row, which is what makes it run at most once.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwire_spec::json::digest;

use super::sign_in::SignIn;
use super::{Pause, PauseKind, PauseStatus};
use crate::context::Call;
use crate::pipeline::Audience;
use crate::principal::identity;
use crate::store::Row;
use crate::util::{after, now, random_id};
use crate::{Context, Error, ErrorKind, EventKind, Principal, Resolution, Result, Session};

/// How long a row outlives its pause, so that a late answer is told what became of it.
const AFTERLIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    /// Without its challenge, which is in `sign_in`.
    pub pause: Pause,
    pub audience: Audience,
    pub binding: Binding,
    pub approved: Option<Approved>,
    /// An encrypted [`SignIn`].
    pub sign_in: Option<String>,
    /// Until when one process is completing the sign-in.
    pub completing_until: u64,
    pub may_have_run: bool,
}

/// Digests of what must not change while a call waits.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Binding {
    pub instance: String,
    /// The method, server and path, or the remote tool's name.
    pub target: Option<String>,
    /// The provided arguments. One that depends on the approver has no digest.
    pub provided: Option<BTreeMap<String, Option<String>>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Approved {
    pub approver: Option<Principal>,
}

/// A record as this process last saw it.
pub(crate) struct Held {
    pub record: Record,
    row: Row<Record>,
}

impl Held {
    /// A record for the call in `context`, which is not stored yet.
    pub fn new(context: &Context, input: Value, audience: Audience, binding: Binding) -> Result<Self> {
        let caller = &context.session.caller;
        let pause = Pause {
            id: random_id()?,
            kind: PauseKind::Approval,
            status: PauseStatus::Open,
            prompt: String::new(),
            challenge: None,
            tool: context.call.tool.clone(),
            input,
            call_id: context.call.id.clone(),
            tenant: caller.tenant.clone(),
            session_id: caller.root.clone(),
            child_session_id: Some(caller.id.clone()).filter(|id| *id != caller.root),
            requester: caller.user.clone(),
            expires_at: 0,
        };
        let row = Row::vacant(prefix(&context.session) + &pause.id);
        Ok(Self {
            record: Record {
                pause,
                audience,
                binding,
                approved: None,
                sign_in: None,
                completing_until: 0,
                may_have_run: false,
            },
            row,
        })
    }

    /// The pause of this id in the session's tenant and root.
    pub async fn load(session: &Session, id: &str) -> Result<Self> {
        if id.len() != 32 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(unknown());
        }
        Self::at(&session.registry.0.state, prefix(session) + id).await
    }

    pub async fn at(state: &crate::store::State, key: String) -> Result<Self> {
        Self::of(state.row(key).await?).ok_or_else(unknown)
    }

    /// The session's user's pauses that are not settled.
    pub async fn unsettled(session: &Session) -> Result<Vec<Self>> {
        let rows = session.registry.0.state.rows(&prefix(session)).await?;
        Ok(rows
            .into_iter()
            .filter_map(Self::of)
            .filter(|held| held.status() != PauseStatus::Settled && held.belongs_to(session))
            .collect())
    }

    fn of(mut row: Row<Record>) -> Option<Self> {
        Some(Self { record: row.value.take()?, row })
    }

    pub fn key(&self) -> &str {
        &self.row.key
    }

    pub fn status(&self) -> PauseStatus {
        self.record.pause.status
    }

    pub fn belongs_to(&self, session: &Session) -> bool {
        identity(self.record.pause.requester.as_ref()) == identity(session.caller.user.as_ref())
    }

    /// The context of the paused call: its own session and requester, whoever is looking.
    pub fn context(&self, looking: &Session) -> Context {
        let pause = &self.record.pause;
        let mut session = looking.child(pause.child_session_id.as_ref().unwrap_or(&pause.session_id));
        std::sync::Arc::make_mut(&mut session.caller).user = pause.requester.clone();
        Context::new(&session, Call { id: pause.call_id.clone(), tool: pause.tool.clone(), ..Call::default() })
    }

    /// The pause as the app sees it.
    pub fn pause(&self, session: &Session) -> Result<Pause> {
        let challenge = self.sign_in(session)?.map(|sign_in| sign_in.challenge);
        Ok(Pause { challenge, ..self.record.pause.clone() })
    }

    pub(super) fn sign_in(&self, session: &Session) -> Result<Option<SignIn>> {
        self.record.sign_in.as_ref().map(|sealed| session.registry.0.state.vault.open(self.key(), sealed)).transpose()
    }

    /// Stores the record with this change. False means that another process got there first, and nothing changed.
    pub async fn change(&mut self, session: &Session, change: impl FnOnce(&mut Record)) -> Result<bool> {
        let mut record = self.record.clone();
        change(&mut record);
        let keep_until = after(AFTERLIFE).saturating_add(record.pause.expires_at.saturating_sub(now()));
        let swapped = session.registry.0.state.replace(&mut self.row, record, keep_until).await?;
        if let Some(record) = self.row.value.take().filter(|_| swapped) {
            self.record = record;
        }
        Ok(swapped)
    }

    /// Like [`change`](Self::change), where losing the race is an error.
    pub async fn advance(&mut self, session: &Session, change: impl FnOnce(&mut Record)) -> Result<()> {
        match self.change(session, change).await? {
            true => Ok(()),
            false => Err(Error::of(ErrorKind::Settled, "another process has taken this paused call on")),
        }
    }

    /// Ends the record, and drops what it no longer needs.
    pub async fn settle(&mut self, session: &Session, may_have_run: bool) -> Result<()> {
        let settle = |record: &mut Record| {
            (record.pause.status, record.pause.input, record.pause.expires_at) =
                (PauseStatus::Settled, Value::Null, now());
            (record.sign_in, record.may_have_run) = (None, may_have_run);
        };
        self.advance(session, settle).await
    }

    /// Ends a wait that will get no result.
    pub async fn close(&mut self, session: &Session, resolution: Resolution, error: ErrorKind) -> Result<()> {
        self.settle(session, false).await?;
        let context = self.context(session);
        self.announce(&context, resolution);
        context.emit(|| EventKind::CallSettled { error: Some(error) });
        Ok(())
    }

    pub fn announce(&self, context: &Context, resolution: Resolution) {
        context.emit(|| EventKind::InteractionSettled { pause_id: self.record.pause.id.clone(), resolution });
    }

    /// Fails unless the call can still go on. One that has expired is closed.
    pub async fn check_waiting(&mut self, session: &Session) -> Result<()> {
        let settled = |message| Error::of(ErrorKind::Settled, message);
        match self.status() {
            PauseStatus::Running => {
                Err(settled("this paused call has been sent, and no result is recorded").after_sending())
            }
            PauseStatus::Settled if self.record.may_have_run => {
                Err(settled("this paused call ended without a result").after_sending())
            }
            PauseStatus::Settled => Err(settled("this paused call has already ended")),
            _ if self.record.pause.expires_at > now() => Ok(()),
            _ => {
                self.close(session, Resolution::Expired, ErrorKind::Timeout).await?;
                Err(Error::of(ErrorKind::UnknownPause, "this pause has expired; make the call again"))
            }
        }
    }
}

fn prefix(session: &Session) -> String {
    format!("{}{}/", session.tenant_key("pause"), digest([&session.caller.root]))
}

fn unknown() -> Error {
    Error::of(ErrorKind::UnknownPause, "there is no such pause in this tenant and session; it may have expired")
}
