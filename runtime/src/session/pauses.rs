//! What the app does with paused calls and sign-ins.

use std::collections::BTreeMap;

use super::{Registry, Session};
use crate::base::run_to_the_end;

use crate::{
    Answer, InboxPage, InboxQuery, Outcome, Pause, Principal, Result, answers, auth, call, pause,
};

impl Session {
    /// This user's paused calls in the session and its children, other than those that have ended.
    ///
    /// A program that is between two pauses shows as its latest one: as running, or as ready if it has to be resumed.
    pub async fn pauses(&self) -> Result<Vec<Pause>> {
        self.dispatcher().pauses(&self.context()).await
    }

    /// Answers an approval as this session's user, and runs the call if it is approved. The session must have the
    /// pause's tenant and id.
    ///
    /// The outcome is the call's own: done, failed (also when denied), or paused again for a sign-in. An error means
    /// that the answer was refused, the store failed, or another process got to the call first; [`outcome`](Self::outcome)
    /// then says where the call is. However many answer at once, the call runs at most once. It goes on to
    /// its end if this future is dropped. If it fails before anything was sent, the error is
    /// [retryable](crate::Error::is_retryable), and the pause stays ready.
    ///
    /// The requester's attributes, such as a role, are those stored with the pause. If the requester answers or resumes the
    /// call themselves, their session's attributes are used instead.
    pub async fn answer(&self, pause_id: &str, answer: Answer) -> Result<Outcome> {
        let session = self.clone();
        let pause_id = pause_id.to_owned();
        let work = self.admit()?;
        run_to_the_end(Box::pin(async move {
            let _work = work;
            session
                .dispatcher()
                .answer(&session.context(), &pause_id, answer)
                .await
        }))
        .await
    }

    /// Gives one answer to several calls of one [program](Pause::program), which then run side by side. The outcome is the
    /// program's. If an answer is refused, those before it stay recorded.
    pub async fn answer_together(
        &self,
        pause_ids: impl IntoIterator<Item = impl Into<String>>,
        answer: Answer,
    ) -> Result<Outcome> {
        let session = self.clone();
        let pause_ids: Vec<String> = pause_ids.into_iter().map(Into::into).collect();
        let work = self.admit()?;
        run_to_the_end(Box::pin(async move {
            let _work = work;
            session
                .dispatcher()
                .answer_together(&session.context(), &pause_ids, answer)
                .await
        }))
        .await
    }

    /// Only records an answer, so that a worker can [resume](Self::resume) the call. It gives the pause, which is then
    /// ready, or settled if it was denied.
    pub async fn decide(&self, pause_id: &str, answer: Answer) -> Result<Pause> {
        let session = self.clone();
        let pause_id = pause_id.to_owned();
        let work = self.admit()?;
        run_to_the_end(Box::pin(async move {
            let _work = work;
            let decided =
                answers::record_answer(session.directory(), &session.context(), &pause_id, answer)
                    .await?;
            Ok(decided.stored().as_sent())
        }))
        .await
    }

    /// What became of a paused call, for its requester or approver: its pause while it waits, and then its outcome. If
    /// that is not kept, or the call is still running, it is a failure that says so. This never runs the call.
    pub async fn outcome(&self, pause_id: &str) -> Result<Outcome> {
        self.dispatcher().outcome(&self.context(), pause_id).await
    }

    /// The open approvals of this session's tenant, in all its sessions and of all its users, oldest first. The
    /// session's own id does not matter. The app decides who may see them.
    pub async fn inbox(&self, query: InboxQuery) -> Result<InboxPage> {
        answers::inbox(self.directory(), &self.context(), query).await
    }

    /// Goes on with a paused call: after its sign-in's callback, to poll a device code, or after a crash that came
    /// between an approval and the request. If the person has not done their part, it stays paused.
    pub async fn resume(&self, pause_id: &str) -> Result<Outcome> {
        let session = self.clone();
        let pause_id = pause_id.to_owned();
        let work = self.admit()?;
        run_to_the_end(Box::pin(async move {
            let _work = work;
            session
                .dispatcher()
                .resume(&session.context(), &pause_id)
                .await
        }))
        .await
    }

    /// Ends a paused call without running it. A late answer or callback then does nothing. If the call is a
    /// program's, that ends too.
    pub async fn withdraw(&self, pause_id: &str) -> Result<()> {
        self.dispatcher().withdraw(&self.context(), pause_id).await
    }

    /// Marks the start of a turn: the work for one message from the user. A sign-in that they declined in the last
    /// turn may be asked for again, and a call that looks like one that has ended is a new call.
    pub async fn begin_turn(&self) -> Result<()> {
        self.dispatcher().begin_turn(&self.context()).await
    }

    /// Revokes the caller's grant for a connection, and forgets their token.
    pub async fn sign_out(&self, connection: &str) -> Result<()> {
        let context = self.context();
        let resolved = self.directory().resolve(&context, Some(connection)).await;
        let connection = resolved.require(connection)?;
        let Some(source) = &connection.settings.auth else {
            return Ok(());
        };
        let context = context.outside_call(&connection.account);
        let auth = source.get(&context).await?;
        auth::sign_out(&context, &auth)
            .await
            .map_err(|error| context.masked(error))
    }
}

impl Registry {
    /// Delivers a sign-in's callback: the parameters of its query and form, among them `state`. It works once.
    ///
    /// It returns the pause, now [ready](crate::PauseStatus::Ready). [Resume](Session::resume) it soon, as the code in
    /// a callback lasts only minutes.
    ///
    /// `visitor` is the user whose browser this is, by the app's own login. The callback is refused unless that is the
    /// user who was asked to sign in, and can then be delivered again. See
    /// [`require_visitor`](crate::RegistryBuilder::require_visitor).
    pub async fn callback(
        &self,
        parameters: BTreeMap<String, String>,
        visitor: Option<&Principal>,
    ) -> Result<Pause> {
        let state = &self.0.services.state;
        let mut stored =
            pause::deliver_callback(state, parameters, visitor, self.0.has_asked_for_visitor)
                .await?;
        call::check_waiting(&self.session_of(&stored.pause).context(), &mut stored).await?;
        stored.shown(state)
    }
}
