//! Tells a call that is made again from a new one.
//!
//! A row whose key is derived from the call names its pause. All who make the call at once agree on that name by one
//! swap, and then only one of them can write the pause's first step. The pause's id is random, so that an old link can
//! never answer a later call that looks the same.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwire_spec::json::{digest, to_bytes};

use super::stored::{AFTERLIFE, row_key};
use super::{Binding, Stage, StoredPause};
use crate::base::{Caller, Reading, after, now, random_id};
use crate::store::State;
use crate::{Context, Limits, Pause, Result};

const CALL: &str = "call";
/// For how long, at least, a call that has ended is not run again, unless the app calls `begin_turn`.
const REPEAT_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

/// Stands for the tenant, user, session, turn, call id, tool and input.
pub(crate) struct CallKey(String);

#[derive(Clone, Serialize, Deserialize)]
struct Name {
    pause_id: String,
    created_at: u64,
}

pub(crate) enum Found {
    Nothing,
    /// The same call is about to pause elsewhere.
    Named,
    Earlier(Box<StoredPause>),
}

impl CallKey {
    pub fn new(context: &Context, input: &mut Value, all: bool) -> Self {
        Self::of(
            context.caller(),
            context.call_id(),
            context.qualified_tool(),
            input,
            all,
        )
    }

    fn of(caller: &Caller, call_id: &str, tool: &str, input: &mut Value, all: bool) -> Self {
        input.sort_all_objects();
        let input = to_bytes(input);
        let mut parts = vec![
            caller.id.as_bytes(),
            call_id.as_bytes(),
            tool.as_bytes(),
            &input,
        ];
        if all {
            parts.push(b"all");
        }
        if !caller.turn_key.is_empty() {
            parts.push(caller.turn_key.as_bytes());
        }
        Self(caller.own_key(CALL) + &digest(parts))
    }

    pub async fn find(&self, context: &Context) -> Result<Found> {
        let row = context.services().state.row::<Name>(self.0.clone()).await?;
        match row.value {
            Some(name) => named(context, &name).await,
            None => Ok(Found::Nothing),
        }
    }
}

async fn named(context: &Context, name: &Name) -> Result<Found> {
    let services = context.services();
    let key = row_key(context.caller(), &name.pause_id);
    let Some(stored) = StoredPause::at(&services.state, key).await? else {
        // A name that is this old has outlived its pause, whose id must not serve another call.
        let age = Duration::from_millis(now().saturating_sub(name.created_at));
        return Ok(if age > AFTERLIFE {
            Found::Nothing
        } else {
            Found::Named
        });
    };
    let life = REPEAT_LIFE.max(services.limits.outcome);
    if stored.takes_repeats(now(), life.as_millis().try_into().unwrap_or(u64::MAX)) {
        return Ok(Found::Earlier(Box::new(stored)));
    }
    Ok(Found::Nothing)
}

impl StoredPause {
    /// A record for the call, which is stored by its first step. `Err` holds the one that the call has already. A call
    /// without a `key` cannot be made again.
    pub async fn for_call(
        context: &Context,
        key: Option<&CallKey>,
        input: &Value,
        reading: &Reading,
        binding: Binding,
    ) -> Result<Result<Box<Self>, Box<Self>>> {
        let state = &context.services().state;
        let mut name = Name {
            pause_id: random_id()?,
            created_at: now(),
        };
        if let Some(CallKey(key)) = key {
            let keep_until = after(life_of_a_name(&context.services().limits));
            loop {
                let mut row = state.row::<Name>(key.clone()).await?;
                if let Some(known) = row.value.take() {
                    match named(context, &known).await? {
                        Found::Earlier(earlier) => return Ok(Err(earlier)),
                        Found::Named => name = known,
                        Found::Nothing if name.pause_id == known.pause_id => {
                            name.pause_id = random_id()?
                        }
                        Found::Nothing => {}
                    }
                }
                if state.replace(&mut row, name.clone(), keep_until).await? {
                    break;
                }
            }
        }
        let stored = Self::new(
            context,
            name.pause_id,
            name.created_at,
            input.clone(),
            reading,
            binding,
        );
        Ok(Ok(Box::new(stored)))
    }
}

/// An approval can stand between two sign-ins, and a provider may give each of those up to a day.
fn life_of_a_name(limits: &Limits) -> Duration {
    limits
        .approval
        .saturating_add(limits.sign_in.saturating_mul(2))
        .saturating_add(limits.outcome)
        .saturating_add(3 * REPEAT_LIFE)
}

/// Makes a call that looks like this pause's a repeat of it, unless another pause takes those repeats.
pub(super) async fn name_unless_named(state: &State, pause: &Pause, keep_until: u64) -> Result<()> {
    let mut caller = Caller::requester_of(pause);
    if let Some(child) = &pause.child_session_id {
        caller = caller.child(child.clone());
    }
    let CallKey(key) = CallKey::of(
        &caller,
        &pause.call_id,
        &pause.tool,
        &mut pause.input.clone(),
        pause.all,
    );
    let mut row = state.row::<Name>(key).await?;
    if row.value.is_none() {
        let name = Name {
            pause_id: pause.id.clone(),
            created_at: now(),
        };
        state.replace(&mut row, name, keep_until).await?;
    }
    Ok(())
}

/// From now on a call that looks like one that has been sent or settled is a new call. One that still waits goes on
/// taking its repeats.
pub(crate) async fn forget_ended_calls(context: &Context) -> Result<()> {
    let state = &context.services().state;
    for row in state.rows::<Name>(&context.caller().own_key(CALL)).await? {
        let has_ended = match &row.value {
            Some(name) => match named(context, name).await? {
                Found::Earlier(stored) => matches!(stored.stage(), Stage::Running | Stage::Settled),
                Found::Nothing => true,
                Found::Named => false,
            },
            None => true,
        };
        if has_ended {
            state.remove(row).await?;
        }
    }
    Ok(())
}
