//! The one row that says whether a root session has been shown untrusted text.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolwire_spec::json::digest;

use crate::base::{after, now, random_id};
use crate::store::Row;
use crate::{Context, Error, ErrorKind, Result};

const FORMAT: u64 = 1;
/// How long a session's state is kept after it last changed.
pub(super) const LIFE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// The command takes a session without a row for a new one, so its rows must not expire.
const LIFE_FOR_THE_COMMAND: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);
/// Past this many calls under way, a clean session is exposed.
const MOST_MARKS: usize = 64;
/// Each further try follows another writer's success, so a clean session needs at most two for each mark.
const MOST_TRIES: usize = 4 * MOST_MARKS;

#[derive(Clone, Serialize, Deserialize)]
struct State {
    format: u64,
    /// A random text in every digest, so that no outsider can aim at one.
    salt: String,
    is_exposed: bool,
    /// One for each call that has been sent, and whose result has not been looked at.
    marks: Vec<String>,
    /// How many untrusted texts there have been.
    shown: u64,
}

pub(super) struct Exposure(Row<State>);

/// The start of the keys of a root session's rows. All its users share them, as they share the model.
pub(super) fn prefix(context: &Context) -> String {
    let caller = context.caller();
    format!("{}{}/", caller.tenant_key("guard"), digest([&caller.root]))
}

impl Exposure {
    pub async fn read(context: &Context) -> Result<Self> {
        let row = context
            .services()
            .state
            .row::<State>(prefix(context) + "state")
            .await?;
        if row
            .value
            .as_ref()
            .is_some_and(|state| state.format > FORMAT)
        {
            return Err(Error::of(
                ErrorKind::Store,
                "the guard's state has a newer format; upgrade toolwire",
            ));
        }
        Ok(Self(row))
    }

    /// Like [`read`](Self::read). A session without a state gets one that is exposed, as it may have lost its own.
    pub async fn open(context: &Context) -> Result<Self> {
        Self::read_or_make(context, true).await
    }

    pub async fn begin(context: &Context) -> Result<()> {
        Self::read_or_make(context, false).await.map(drop)
    }

    async fn read_or_make(context: &Context, is_exposed: bool) -> Result<Self> {
        let mut exposure = Self::read(context).await?;
        if exposure.0.value.is_some() {
            return Ok(exposure);
        }
        let state = State {
            format: FORMAT,
            salt: random_id()?,
            is_exposed,
            marks: Vec::new(),
            shown: 0,
        };
        if exposure.replace(context, state).await? {
            Ok(exposure)
        } else {
            Self::read(context).await
        }
    }

    pub fn is_clean(&self) -> bool {
        self.0
            .value
            .as_ref()
            .is_some_and(|state| !state.is_exposed && state.marks.is_empty())
    }

    /// A short digest of the value, if the session has a state.
    pub fn digest(&self, value: &str) -> Option<u64> {
        let hash = toolwire_spec::json::sha256([&self.0.value.as_ref()?.salt, value]);
        hash.first_chunk().copied().map(u64::from_be_bytes)
    }

    /// Marks a call as under way, unless the session is exposed already.
    pub async fn mark_call(&mut self, context: &Context) -> Result<Option<String>> {
        let mark = random_id()?;
        let marked = self.change(context, |state| {
            if state.is_exposed {
                return false;
            }
            state.is_exposed = state.marks.len() >= MOST_MARKS;
            state.marks.push(mark.clone());
            true
        });
        Ok(marked.await?.then_some(mark))
    }

    /// Takes a call's mark away. If the call `exposes` the session, it gives the number of that text.
    pub async fn end_call(
        &mut self,
        context: &Context,
        mark: Option<&str>,
        exposes: bool,
    ) -> Result<Option<u64>> {
        if mark.is_none() && !exposes {
            return Ok(None);
        }
        // In an exposed session the number only picks a slot, so a call that loses the race takes any other.
        if mark.is_none() && self.0.value.as_ref().is_some_and(|state| state.is_exposed) {
            let Some(mut state) = self.0.value.clone() else {
                return Ok(None);
            };
            state.shown += 1;
            let number = state.shown;
            return Ok(Some(if self.replace(context, state).await? {
                number
            } else {
                now()
            }));
        }
        self.change(context, |state| {
            state.marks.retain(|other| Some(other.as_str()) != mark);
            state.is_exposed |= exposes;
            state.shown += u64::from(exposes);
            true
        })
        .await?;
        Ok(self
            .0
            .value
            .as_ref()
            .filter(|_| exposes)
            .map(|state| state.shown))
    }

    /// Writes the state as `edit` leaves it, unless that returns false. A state that is gone stays so.
    async fn change(
        &mut self,
        context: &Context,
        edit: impl Fn(&mut State) -> bool,
    ) -> Result<bool> {
        for _ in 0..MOST_TRIES {
            let Some(mut state) = self.0.value.clone() else {
                return Ok(false);
            };
            if !edit(&mut state) {
                return Ok(false);
            }
            if self.replace(context, state).await? {
                return Ok(true);
            }
            *self = Self::read(context).await?;
        }
        Err(Error::of(
            ErrorKind::Store,
            "too many calls of this session change the guard's state at once",
        ))
    }

    async fn replace(&mut self, context: &Context, state: State) -> Result<bool> {
        let life = if context.caller().is_host {
            LIFE_FOR_THE_COMMAND
        } else {
            LIFE
        };
        context
            .services()
            .state
            .replace(&mut self.0, state, after(life))
            .await
    }
}

/// Deletes what is known of the caller's root session, which then counts as exposed.
pub(crate) async fn forget(context: &crate::Context) -> crate::Result<()> {
    context.services().state.clear(&prefix(context)).await
}
