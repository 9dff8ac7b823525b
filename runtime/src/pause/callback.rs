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
///
/// `needs_visitor_by_default` holds for a sign-in that does not say whether it needs one.
pub(crate) async fn deliver_callback(
    state: &State,
    parameters: BTreeMap<String, String>,
    visitor: Option<&Principal>,
    needs_visitor_by_default: bool,
) -> Result<StoredPause> {
    let bytes: usize = parameters
        .iter()
        .map(|(name, value)| name.len() + value.len())
        .sum();
    if bytes > MOST_BYTES {
        return Err(Error::of(
            ErrorKind::TooLarge,
            format!("a callback holds at most {MOST_BYTES} bytes"),
        ));
    }
    let callback_state = parameters.get("state").ok_or_else(unknown)?;
    let index = state.row::<String>(key(callback_state)).await?;
    let pause_key = index.value.clone().ok_or_else(unknown)?;
    loop {
        let mut stored = StoredPause::at(state, pause_key.clone())
            .await?
            .ok_or_else(unknown)?;
        let mut sign_in = stored.open_sign_in(state)?.ok_or_else(unknown)?;
        let attempt = &sign_in.callback.attempt;
        let is_awaited = stored.stage() == Stage::AwaitsSignIn || stored.is_signed_in_elsewhere;
        if !is_awaited || attempt.state != *callback_state {
            return Err(unknown());
        }
        if stored.check_waiting(now()) == Err(Refusal::Expired) {
            return Ok(stored);
        }
        let needs_visitor = attempt.needs_visitor.unwrap_or(needs_visitor_by_default);
        check_visitor(visitor, stored.pause.requester.as_ref(), needs_visitor)?;
        // The grant is there already, so the link only tells the app to resume the call.
        if stored.is_signed_in_elsewhere {
            if !state.remove(index).await? {
                return Err(unknown());
            }
            return Ok(stored);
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

fn unknown() -> Error {
    Error::of(
        ErrorKind::UnknownPause,
        "this callback is unknown, has expired or has been used",
    )
}

/// Whoever completes a sign-in gives their account to the requester, so the two have to be one person.
fn check_visitor(
    visitor: Option<&Principal>,
    requester: Option<&Principal>,
    needs_visitor: bool,
) -> Result<()> {
    if visitor.is_none() && needs_visitor {
        let message = "the callback names no visitor; pass the user who is logged in to `Registry::callback`, \
                       or with axum put their `Principal` into the request's extensions";
        // A handler shows the browser a page of its own, so the app's author may see this nowhere else.
        tracing::warn!("{message}");
        return Err(Error::of(ErrorKind::NotAllowed, message));
    }
    if visitor.is_some() && requester.is_some() && identity(visitor) != identity(requester) {
        return Err(Error::of(
            ErrorKind::NotAllowed,
            "this sign-in was started for another user",
        ));
    }
    Ok(())
}
