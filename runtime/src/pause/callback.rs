//! Finds the pause that a sign-in's callback is for.

use std::collections::BTreeMap;

use toolwire_spec::json::digest;

use super::{Refusal, Stage, Step, StoredPause};
use crate::base::{identity, now};
use crate::store::State;
use crate::{Error, ErrorKind, Principal, Result};

/// The start of the keys of callbacks, which name no tenant.
pub(super) const PREFIX: &str = "callback/";
const MOST_BYTES: usize = 64 << 10;

/// Where the store says which pause a callback's state belongs to. The state itself is not stored in the clear.
fn key(callback_state: &str) -> String {
    format!("{PREFIX}{}", digest([callback_state]))
}

/// Notes that a callback with this `state` parameter is for the pause.
pub(crate) async fn expect_callback(
    state: &State,
    pause: &StoredPause,
    callback_state: &str,
    until: u64,
) -> Result<()> {
    state.put(&key(callback_state), &pause.key(), until).await
}

/// Stores the callback's parameters with their pause, which is then ready. One that has expired is given as it is.
pub(crate) async fn deliver_callback(
    state: &State,
    parameters: BTreeMap<String, String>,
    visitor: Option<&Principal>,
) -> Result<StoredPause> {
    let unknown = || {
        Error::of(
            ErrorKind::UnknownPause,
            "this callback is unknown, has expired or has been used",
        )
    };
    if parameters
        .iter()
        .map(|(name, value)| name.len() + value.len())
        .sum::<usize>()
        > MOST_BYTES
    {
        return Err(Error::of(
            ErrorKind::TooLarge,
            format!("a callback holds at most {MOST_BYTES} bytes"),
        ));
    }
    let callback_state = parameters.get("state").ok_or_else(unknown)?;
    let index = state.row::<String>(key(callback_state)).await?;
    loop {
        let mut stored = StoredPause::at(state, index.value.clone().ok_or_else(unknown)?)
            .await?
            .ok_or_else(unknown)?;
        let awaited = stored
            .open_sign_in(state)?
            .filter(|sign_in| sign_in.callback.attempt.state == *callback_state);
        let mut sign_in = awaited
            .filter(|_| stored.stage() == Stage::AwaitsSignIn || stored.is_signed_in_elsewhere)
            .ok_or_else(unknown)?;
        if stored.check_waiting(now()) == Err(Refusal::Expired) {
            return Ok(stored);
        }
        let requester = stored.pause.requester.as_ref();
        if visitor.is_some() && requester.is_some() && identity(visitor) != identity(requester) {
            return Err(Error::of(
                ErrorKind::NotAllowed,
                "this sign-in was started for another user",
            ));
        }
        // The grant is there already, so the link only tells the app to resume the call.
        if stored.is_signed_in_elsewhere {
            return state
                .remove(index)
                .await?
                .then_some(stored)
                .ok_or_else(unknown);
        }
        sign_in.callback.parameters = Some(parameters.clone());
        let sign_in = stored.seal_sign_in(state, &sign_in)?;
        if stored
            .try_step(state, Step::DeliverCallback { sign_in })
            .await?
            .is_ok()
        {
            state.remove(index).await?;
            return Ok(stored);
        }
    }
}
