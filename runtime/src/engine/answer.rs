//! What the app does with a pause: list, answer, resume or withdraw it. `session` is the context of whoever does so.

use super::policies::Policies;
use super::sign_in::claim_callback;
use super::{Engine, steps};
use crate::base::now;
use crate::pause::{Refusal, Stage, Step, StoredPause};
use crate::{Answer, Context, Error, ErrorKind, EventKind, Outcome, Pause, Resolution, Result};

/// The caller's paused calls, other than those that have ended.
pub(crate) async fn pauses(session: &Context) -> Result<Vec<Pause>> {
    let (state, mut pauses) = (&session.services().state, Vec::new());
    for mut stored in StoredPause::unsettled(state, session.caller()).await? {
        match check_waiting(session, &mut stored).await {
            Err(error) if error.kind() == ErrorKind::Store => return Err(error),
            Err(_) if stored.stage() != Stage::Running => {}
            _ => pauses.push(stored.shown(state)?),
        }
    }
    pauses.sort_by_key(|pause| pause.expires_at);
    Ok(pauses)
}

impl Engine {
    pub async fn answer(&self, session: &Context, pause_id: &str, answer: Answer) -> Result<Outcome> {
        if session.caller().is_assumed {
            let message =
                "a session from `session_of` cannot answer: open one with the tenant and user who is answering";
            return Err(Error::of(ErrorKind::NotAllowed, message));
        }
        let state = &session.services().state;
        let mut stored = StoredPause::load(state, session.caller(), pause_id).await?;
        check_waiting(session, &mut stored).await?;
        if stored.stage() != Stage::AwaitsApproval {
            return match (answer, &stored.approved) {
                (Answer::Approve, Some(_)) => self.resume(session, pause_id).await,
                (_, Some(_)) => {
                    Err(Error::of(ErrorKind::Settled, "this call is approved already; withdraw it to stop it"))
                }
                (_, None) => {
                    Err(Error::of(ErrorKind::NotAllowed, "this pause waits for a sign-in, and takes no answer"))
                }
            };
        }
        let asked = stored.context(session);
        let (context, policies) =
            self.check_responder(session, &asked, &stored).await.map_err(|error| asked.masked(error))?;

        let approved = answer == Answer::Approve;
        if approved {
            stored.step(state, Step::Approve { approver: session.user().cloned() }).await?;
            announce(&context, &stored, Resolution::Approved);
        } else {
            close(session, &mut stored, Resolution::Denied, ErrorKind::Denied).await?;
        }
        // An approval of one account says nothing about the account that has taken its place.
        if context.instance().await.is_ok_and(|instance| instance == stored.binding.instance)
            && let Err(error) = policies.remember(&context, approved).await
        {
            tracing::warn!(kind = ?error.kind(), "an answer is taken, but could not be remembered for `once`");
        }
        let denied = |message: String| Ok(Outcome::Failed(Error::of(ErrorKind::Denied, message)));
        match answer {
            Answer::Approve => self.go_on(stored.context(session), stored).await,
            Answer::Deny => denied("the user denied the call; do not repeat it".to_owned()),
            Answer::DenyWith(words) => denied(format!("the user denied the call: {words}")),
        }
    }

    /// Fails unless the session's user may answer. It gives the paused call's context with its input, and its policies.
    async fn check_responder(
        &self,
        session: &Context,
        asked: &Context,
        stored: &StoredPause,
    ) -> Result<(Context, Policies)> {
        let connection = self.connection_of(asked).await?;
        let context = asked.clone().on(&connection.account);
        let (listing, _) = connection.list(&context).await?;
        let (context, ..) = steps::validate(&context, &connection, &listing, stored.pause.input.clone()).await?;
        let policies = self.policies(&context, &connection).await?;
        policies.check_responder(&context.approved_by(session.user())).await?;
        Ok((context, policies))
    }

    pub async fn resume(&self, session: &Context, pause_id: &str) -> Result<Outcome> {
        let mut stored = own_pause(session, pause_id).await?;
        let context = stored.context(session);
        if stored.stage() == Stage::AwaitsApproval || !claim_callback(&context, &mut stored).await? {
            return stored.shown(&session.services().state).map(Outcome::Paused);
        }
        self.go_on(context, stored).await
    }
}

pub(crate) async fn withdraw(session: &Context, pause_id: &str) -> Result<()> {
    close(session, &mut own_pause(session, pause_id).await?, Resolution::Withdrawn, ErrorKind::Cancelled).await
}

/// A waiting pause that the session's user requested or approved.
async fn own_pause(session: &Context, id: &str) -> Result<StoredPause> {
    let caller = session.caller();
    let mut stored = StoredPause::load(&session.services().state, caller, id).await?;
    let approved_it = stored.approved.as_ref().is_some_and(|approved| caller.is(approved.approver.as_ref()));
    if !caller.is(stored.pause.requester.as_ref()) && !approved_it {
        return Err(Error::of(ErrorKind::NotAllowed, "this pause is another user's"));
    }
    check_waiting(session, &mut stored).await.map(|()| stored)
}

/// Fails unless the call can still go on. One that has expired is closed.
pub(crate) async fn check_waiting(session: &Context, stored: &mut StoredPause) -> Result<()> {
    let checked = stored.check_waiting(now());
    if checked == Err(Refusal::Expired) {
        close(session, stored, Resolution::Expired, ErrorKind::Timeout).await?;
    }
    Ok(checked?)
}

/// Ends a wait that will get no result.
async fn close(session: &Context, stored: &mut StoredPause, resolution: Resolution, error: ErrorKind) -> Result<()> {
    stored.step(&session.services().state, Step::Close).await?;
    let context = stored.context(session);
    announce(&context, stored, resolution);
    context.emit(|| EventKind::CallSettled { error: Some(error) });
    Ok(())
}

fn announce(context: &Context, stored: &StoredPause, resolution: Resolution) {
    context.emit(|| EventKind::InteractionSettled { pause_id: stored.pause.id.clone(), resolution });
}
