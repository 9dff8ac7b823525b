//! Tells a call that is made again from a new one.
//!
//! A row whose key is derived from the call names its pause. All who make the call at once agree on that name by one
//! swap, and then only one of them can write the pause's first step. The pause's id is random, so that an old link can
//! never answer a later call that looks the same.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwire_spec::json::{digest, to_bytes};

use super::stored::{AFTERLIFE, FORMAT_1_KIND, KIND, prefix};
use super::{Binding, Stage, StoredPause};
use crate::base::{Reading, after, now, random_id};
use crate::{Context, Result};

const CALL: &str = "call";
/// For how long, at least, a call that has ended is not run again, if the app marks no new turn.
const REPEAT_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

/// Stands for the tenant, user, session, call id, tool and input.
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
        input.sort_all_objects();
        let parts = [
            context.session_id(),
            context.call_id(),
            context.qualified_tool(),
        ]
        .map(str::as_bytes);
        let input = to_bytes(input);
        Self(
            context.caller().own_key(CALL)
                + &digest(
                    parts
                        .into_iter()
                        .chain([&input[..]])
                        .chain(all.then_some(&b"all"[..])),
                ),
        )
    }

    pub async fn find(&self, context: &Context) -> Result<Found> {
        let Some(name) = context
            .services()
            .state
            .row::<Name>(self.0.clone())
            .await?
            .value
        else {
            return Ok(Found::Nothing);
        };
        named(context, &name).await
    }
}

async fn named(context: &Context, name: &Name) -> Result<Found> {
    let services = context.services();
    let life = REPEAT_LIFE
        .max(services.limits.outcome)
        .as_millis()
        .try_into()
        .unwrap_or(u64::MAX);
    Ok(
        match StoredPause::at(
            &services.state,
            prefix(context.caller(), KIND) + &name.pause_id,
        )
        .await?
        {
            Some(stored) if stored.takes_repeats(now(), life) => Found::Earlier(Box::new(stored)),
            Some(_) => Found::Nothing,
            // The pause has been pruned, and its id must not serve another call.
            None if Duration::from_millis(now().saturating_sub(name.created_at)) > AFTERLIFE => {
                Found::Nothing
            }
            None => Found::Named,
        },
    )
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
        let (services, mut name) = (
            context.services(),
            Name {
                pause_id: random_id()?,
                created_at: now(),
            },
        );
        let (state, limits) = (&services.state, &services.limits);
        if let Some(CallKey(key)) = key {
            if let Some(earlier) = same_of_format_1(context, input).await? {
                return Ok(Err(Box::new(earlier)));
            }
            // An approval can stand between two sign-ins, and a provider may give each of those up to a day.
            let waits = [
                limits.approval,
                limits.sign_in,
                limits.sign_in,
                limits.outcome,
                3 * REPEAT_LIFE,
            ];
            let keep_until = after(
                waits
                    .into_iter()
                    .fold(Duration::ZERO, Duration::saturating_add),
            );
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
        Ok(Ok(Box::new(Self::new(
            context,
            name.pause_id,
            name.created_at,
            input.clone(),
            reading,
            binding,
        ))))
    }
}

async fn same_of_format_1(context: &Context, input: &Value) -> Result<Option<StoredPause>> {
    let caller = context.caller();
    let is_same = |stored: &StoredPause| {
        let pause = &stored.pause;
        let session = pause.child_session_id.as_ref().unwrap_or(&pause.session_id);
        (
            pause.call_id.as_str(),
            pause.tool.as_str(),
            session.as_str(),
        ) == (
            context.call_id(),
            context.qualified_tool(),
            context.session_id(),
        ) && pause.input == *input
            && caller.is(pause.requester.as_ref())
            && (pause.expires_at > now() || stored.stage() != Stage::Running)
    };
    Ok(
        StoredPause::of_format_1(&context.services().state, &prefix(caller, FORMAT_1_KIND))
            .await?
            .into_iter()
            .find(is_same),
    )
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
