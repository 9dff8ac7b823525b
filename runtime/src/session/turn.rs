//! Runs the calls of a [`Turn`].

use std::sync::Arc;

use futures_util::StreamExt;

use super::Session;
use crate::model::{Progress, ProviderTools, Turn, TurnCall, TurnState};
use crate::{Outcome, Pause, PauseKind, Result};

const MOST_AT_ONCE: usize = 16;

impl Session {
    /// Takes each of a turn's calls as far as it goes, side by side. While any waits, save the turn, and run it again
    /// after an answer or a sign-in. An error means that the store failed or the registry is shutting
    /// down: the turn keeps what has ended, and can be
    /// run again.
    pub async fn run_turn(&self, tools: &ProviderTools, turn: &mut Turn) -> Result<TurnState> {
        turn.check_version()?;
        let _work = self.admit()?;
        let waiting_before = turn.waiting();
        let mut pauses = self.advance_all(tools, turn).await?;
        // One call may have completed the sign-in that the others waited for, after they were looked at.
        if pauses.len() < waiting_before
            && pauses.iter().any(|pause| pause.kind == PauseKind::SignIn)
        {
            pauses = self.advance_all(tools, turn).await?;
        }
        if pauses.is_empty() {
            return Ok(TurnState::Ended(turn.results()));
        }
        Ok(TurnState::Waiting(
            self.with_other_calls_of_programs(pauses).await?,
        ))
    }

    /// A program gives one pause, while several of its calls may wait.
    async fn with_other_calls_of_programs(&self, firsts: Vec<Pause>) -> Result<Vec<Pause>> {
        if firsts.iter().all(|pause| pause.program.is_none()) {
            return Ok(firsts);
        }
        let waiting = crate::answers::pauses(&self.context()).await?;
        let mut pauses = Vec::new();
        for first in firsts {
            pauses.push(first.clone());
            for other in &waiting {
                if other.program.is_some() && other.program == first.program && other.id != first.id
                {
                    pauses.push(other.clone());
                }
            }
        }
        Ok(pauses)
    }

    /// Gives the pauses of the calls that have not ended.
    async fn advance_all(&self, tools: &ProviderTools, turn: &mut Turn) -> Result<Vec<Pause>> {
        let has_own_keys = turn.has_own_keys();
        let mut advancing = Vec::new();
        for (place, call) in turn.calls.iter_mut().enumerate() {
            let mut session = self.clone();
            if has_own_keys {
                Arc::make_mut(&mut session.caller).turn_key = call.spare_id.clone();
            }
            advancing.push(async move { (place, session.advance(tools, call).await) });
        }
        let advancing = futures_util::stream::iter(advancing).buffer_unordered(MOST_AT_ONCE);
        let mut advanced: Vec<_> = advancing.collect().await;
        advanced.sort_by_key(|(place, _)| *place);
        let mut pauses = Vec::new();
        for (_, pause) in advanced {
            pauses.extend(pause?);
        }
        Ok(pauses)
    }

    /// Takes the call as far as it goes, and gives its pause if it has not ended.
    async fn advance(&self, tools: &ProviderTools, call: &mut TurnCall) -> Result<Option<Pause>> {
        let context = self.context();
        let outcome = match &call.progress {
            Progress::Ended(_) => return Ok(None),
            Progress::Paused(id) => self.dispatcher().follow(&context, id).await?,
            Progress::New => match call.to_tool_call(tools) {
                Ok(call) => self.dispatcher().start_to_follow(&context, call).await?,
                Err(error) => Outcome::Failed(error),
            },
        };
        if let Outcome::Paused(pause) = outcome {
            call.progress = Progress::Paused(pause.id.clone());
            return Ok(Some(pause));
        }
        call.progress = Progress::Ended(tools.result(&call.call, &outcome));
        Ok(None)
    }
}
