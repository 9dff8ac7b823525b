//! Pausing a call for an MCP server's question.

use super::run::{Exit, Run};
use crate::base::{Exchange, after};
use crate::pause::Step;
use crate::{EventKind, Pause};

impl Run<'_> {
    pub(super) async fn pause_for_question(&mut self, exchange: Exchange) -> Result<Pause, Exit> {
        let context = self.context.clone();
        let services = context.services();
        self.share_sign_in().await;
        self.announce_sign_in(None);
        let binding = self.unapproved_binding().await?;
        let stored = self.record(binding).await?;
        let expires_at = after(services.limits.approval);
        stored
            .step(
                &services.state,
                Step::AskQuestion {
                    exchange,
                    expires_at,
                },
            )
            .await?;
        let pause = stored.shown(&services.state)?;
        context.emit(|| EventKind::InteractionOpened {
            pause: Box::new(pause.clone()),
        });
        Ok(pause)
    }
}
