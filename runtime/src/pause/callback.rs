//! Takes in what a user's browser brings back from a sign-in.

use std::collections::BTreeMap;

use super::sign_in::callback_key;
use super::{Held, Pause, PauseStatus};
use crate::principal::identity;
use crate::{Error, ErrorKind, Principal, Registry, Result};

const MOST_BYTES: usize = 64 << 10;

impl Registry {
    /// Delivers a sign-in's callback: the parameters of its query and form, among them `state`. It works once.
    ///
    /// It returns the pause, now [ready](PauseStatus::Ready). [Resume](crate::Session::resume) it soon, as the code in
    /// a callback lasts only minutes.
    ///
    /// If the app knows whose browser this is, it should pass them as `visitor`. That stops one user from tricking
    /// another into signing in on their behalf.
    pub async fn callback(&self, parameters: BTreeMap<String, String>, visitor: Option<&Principal>) -> Result<Pause> {
        let unknown = || Error::of(ErrorKind::UnknownPause, "this callback is unknown, has expired or has been used");
        if parameters.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>() > MOST_BYTES {
            return Err(Error::of(ErrorKind::TooLarge, format!("a callback holds at most {MOST_BYTES} bytes")));
        }
        let state = parameters.get("state").ok_or_else(unknown)?;
        let index = self.0.state.row::<String>(callback_key(state)).await?;
        loop {
            let mut held = Held::at(&self.0.state, index.value.clone().ok_or_else(unknown)?).await?;
            let session = self.session_of(&held.record.pause);
            let waiting = held.sign_in(&session)?.filter(|sign_in| sign_in.callback.attempt.state == *state);
            let mut sign_in = waiting.filter(|_| held.status() == PauseStatus::Open).ok_or_else(unknown)?;
            held.check_waiting(&session).await?;
            if visitor.is_some_and(|visitor| {
                held.record.pause.requester.is_some()
                    && identity(Some(visitor)) != identity(session.caller.user.as_ref())
            }) {
                return Err(Error::of(ErrorKind::NotAllowed, "this sign-in was started for another user"));
            }
            sign_in.callback.parameters = Some(parameters.clone());
            let sealed = self.0.state.vault.seal(held.key(), &sign_in)?;
            if held
                .change(&session, |record| (record.sign_in, record.pause.status) = (Some(sealed), PauseStatus::Ready))
                .await?
            {
                self.0.state.remove(index).await?;
                return held.pause(&session);
            }
        }
    }
}
