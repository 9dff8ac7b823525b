//! What the app does with a pause: list, answer, resume or withdraw it.

use super::sign_in::claim_callback;
use super::{Answer, Approved, Held, Pause, PauseKind, PauseStatus};
use crate::approval::Gates;
use crate::principal::identity;
use crate::util::lock;
use crate::{Error, ErrorKind, Outcome, Resolution, Result, Session, pipeline};

impl Session {
    /// This user's paused calls in the session and its children, other than those that have ended.
    pub async fn pauses(&self) -> Result<Vec<Pause>> {
        let mut pauses = Vec::new();
        for mut held in Held::unsettled(self).await? {
            match held.check_waiting(self).await {
                Err(error) if error.kind() == ErrorKind::Store => return Err(error),
                Err(_) if held.status() != PauseStatus::Running => {}
                _ => pauses.push(held.pause(self)?),
            }
        }
        pauses.sort_by_key(|pause| pause.expires_at);
        Ok(pauses)
    }

    /// Answers an approval as this session's user, and runs the call if it is approved. The session must have the
    /// pause's tenant and id.
    ///
    /// The outcome is the call's own: done, failed (also when denied), or paused again for a sign-in. An error means
    /// that the answer was not taken. However many answer at once, the call runs at most once.
    pub async fn answer(&self, pause_id: &str, answer: Answer) -> Result<Outcome> {
        if self.caller.is_assumed {
            let message =
                "a session from `session_of` cannot answer: open one with the tenant and user who is answering";
            return Err(Error::of(ErrorKind::NotAllowed, message));
        }
        let mut held = Held::load(self, pause_id).await?;
        held.check_waiting(self).await?;
        if held.record.pause.kind != PauseKind::Approval || held.status() != PauseStatus::Open {
            return match (answer, &held.record.approved) {
                (Answer::Approve, Some(_)) => self.resume(pause_id).await,
                (_, Some(_)) => {
                    Err(Error::of(ErrorKind::Settled, "this call is approved already; withdraw it to stop it"))
                }
                (_, None) => {
                    Err(Error::of(ErrorKind::NotAllowed, "this pause waits for a sign-in, and takes no answer"))
                }
            };
        }
        let (approver, approved) = (self.caller.user.clone(), answer == Answer::Approve);
        let asked = held.context(self);
        let masked = |error| lock(&asked.call.mask).error(error);
        let (context, bound) = pipeline::recall(&asked, held.record.pause.input.clone()).await.map_err(masked)?;
        let gates = Gates::of(&context, &bound).await.map_err(masked)?;
        gates.check_responder(&context.approved_by(approver.as_ref())).await.map_err(masked)?;

        if approved {
            let approve = |record: &mut super::Record| {
                (record.pause.status, record.approved) = (PauseStatus::Ready, Some(Approved { approver }))
            };
            held.advance(self, approve).await?;
            held.announce(&context, Resolution::Approved);
        } else {
            held.close(self, Resolution::Denied, ErrorKind::Denied).await?;
        }
        // An approval of one account says nothing about the account that has taken its place.
        if bound.instance(&context).await.is_ok_and(|instance| instance == held.record.binding.instance)
            && let Err(error) = gates.remember(&context, &bound, approved).await
        {
            tracing::warn!(kind = ?error.kind(), "an answer is taken, but could not be remembered for `once`");
        }
        match answer {
            Answer::Approve => pipeline::resume(held.context(self), held).await,
            Answer::Deny => {
                Ok(Outcome::Failed(Error::of(ErrorKind::Denied, "the user denied the call; do not repeat it")))
            }
            Answer::DenyWith(words) => {
                Ok(Outcome::Failed(Error::of(ErrorKind::Denied, format!("the user denied the call: {words}"))))
            }
        }
    }

    /// Goes on with a paused call: after its sign-in's callback, to poll a device code, or after a crash that came
    /// between an approval and the request. If the person has not done their part, it stays paused.
    pub async fn resume(&self, pause_id: &str) -> Result<Outcome> {
        let mut held = self.own_pause(pause_id).await?;
        let context = held.context(self);
        let unanswered = held.record.pause.kind == PauseKind::Approval && held.status() == PauseStatus::Open;
        if unanswered || !claim_callback(&context, &mut held).await? {
            return held.pause(self).map(Outcome::Paused);
        }
        pipeline::resume(context, held).await
    }

    /// Ends a paused call without running it. A late answer or callback then does nothing.
    pub async fn withdraw(&self, pause_id: &str) -> Result<()> {
        self.own_pause(pause_id).await?.close(self, Resolution::Withdrawn, ErrorKind::Cancelled).await
    }

    /// A waiting pause that this session's user requested or approved.
    async fn own_pause(&self, id: &str) -> Result<Held> {
        let mut held = Held::load(self, id).await?;
        let approved_it =
            |approved: &Approved| identity(approved.approver.as_ref()) == identity(self.caller.user.as_ref());
        if !held.belongs_to(self) && !held.record.approved.as_ref().is_some_and(approved_it) {
            return Err(Error::of(ErrorKind::NotAllowed, "this pause is another user's"));
        }
        held.check_waiting(self).await.map(|()| held)
    }
}
