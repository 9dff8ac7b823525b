//! What the app does with paused calls and sign-ins.

use std::collections::BTreeMap;

use super::{Registry, Session};
use crate::{Answer, Outcome, Pause, Principal, Result, engine, pause};

impl Session {
    /// This user's paused calls in the session and its children, other than those that have ended.
    pub async fn pauses(&self) -> Result<Vec<Pause>> {
        engine::pauses(&self.context()).await
    }

    /// Answers an approval as this session's user, and runs the call if it is approved. The session must have the
    /// pause's tenant and id.
    ///
    /// The outcome is the call's own: done, failed (also when denied), or paused again for a sign-in. An error means
    /// that the answer was not taken. However many answer at once, the call runs at most once.
    pub async fn answer(&self, pause_id: &str, answer: Answer) -> Result<Outcome> {
        self.engine().answer(&self.context(), pause_id, answer).await
    }

    /// Goes on with a paused call: after its sign-in's callback, to poll a device code, or after a crash that came
    /// between an approval and the request. If the person has not done their part, it stays paused.
    pub async fn resume(&self, pause_id: &str) -> Result<Outcome> {
        self.engine().resume(&self.context(), pause_id).await
    }

    /// Ends a paused call without running it. A late answer or callback then does nothing.
    pub async fn withdraw(&self, pause_id: &str) -> Result<()> {
        engine::withdraw(&self.context(), pause_id).await
    }

    /// Marks the start of a turn: the work for one message from the user. A sign-in that they declined in the last
    /// turn may be asked for again.
    pub async fn begin_turn(&self) -> Result<()> {
        engine::begin_turn(&self.context()).await
    }

    /// Revokes the caller's grant for a connection, and forgets their token.
    pub async fn sign_out(&self, connection: &str) -> Result<()> {
        self.engine().sign_out(&self.context(), connection).await
    }
}

impl Registry {
    /// Delivers a sign-in's callback: the parameters of its query and form, among them `state`. It works once.
    ///
    /// It returns the pause, now [ready](crate::PauseStatus::Ready). [Resume](Session::resume) it soon, as the code in
    /// a callback lasts only minutes.
    ///
    /// If the app knows whose browser this is, it should pass them as `visitor`. That stops one user from tricking
    /// another into signing in on their behalf.
    pub async fn callback(&self, parameters: BTreeMap<String, String>, visitor: Option<&Principal>) -> Result<Pause> {
        let state = &self.0.services.state;
        let mut stored = pause::deliver_callback(state, parameters, visitor).await?;
        engine::check_waiting(&self.session_of(&stored.pause).context(), &mut stored).await?;
        stored.shown(state)
    }
}
