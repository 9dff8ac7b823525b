//! How a run ends: the sign-in that would mend an error, and what is recorded of a paused call's outcome.

use serde_json::{Value, json};
use tracing::{Instrument, Span};

use super::Ending;
use super::run::{Exit, Finished, Run};
use crate::backend::Delivery;
use crate::base::{Audience, Exchange};
use crate::pause::{Stage, Step};
use crate::{Error, ErrorKind, Outcome, Result};

const EDITED: &str = "The approver changed the input. The call was made with this one.";

/// What has become of a paused call's record.
#[derive(PartialEq)]
enum Recorded {
    Ended,
    /// Its approval stands, as no server has acted on it.
    Postponed,
}

impl Run<'_> {
    pub(super) async fn end(
        &mut self,
        ended: Result<Finished, Exit>,
        span: &Span,
    ) -> Result<Ending> {
        let ended = match ended {
            Err(Exit::Failed(error)) => Err(self.recover(error).instrument(span.clone()).await),
            other => other,
        };
        let mut pages = None;
        let mut outcome = match ended {
            Ok(mut finished) => {
                finished
                    .output
                    .describe(self.context.operation(), self.context.take_meta());
                self.share_sign_in().await;
                self.announce_sign_in(None);
                pages = finished.pages;
                Outcome::Done(finished.output)
            }
            Err(Exit::Failed(error)) => Outcome::Failed(error),
            Err(Exit::Paused(pause)) => {
                self.tell_the_guard(None, self.sent.may_have_run()).await;
                return Ok(self.unsettled(Ending::Outcome(Outcome::Paused(*pause))));
            }
            Err(Exit::Repeat(earlier)) => {
                self.tell_the_guard(None, false).await;
                return Ok(self.unsettled(Ending::Repeat(earlier)));
            }
        };
        // A stream's further pages are not looked at.
        let whole = if pages.is_none() {
            Some(&outcome)
        } else {
            None
        };
        self.tell_the_guard(whole, self.sent.attempts() > 0).await;
        if self.record_end(&mut outcome).await? == Recorded::Postponed {
            return Ok(self.unsettled(Ending::Outcome(outcome)));
        }
        self.owes_settled_event = false;
        self.announce(span, &outcome);
        Ok(match (outcome, pages) {
            (Outcome::Done(output), Some(pages)) => Ending::FirstPage(output, pages),
            (outcome, _) => Ending::Outcome(outcome),
        })
    }

    async fn tell_the_guard(&mut self, outcome: Option<&Outcome>, was_sent: bool) {
        if let Some(watch) = self.watch.take() {
            Box::pin(watch.close(&self.context, outcome, was_sent)).await;
        }
    }

    /// The run is over and the call is not, so another run will announce its end.
    fn unsettled(&mut self, ending: Ending) -> Ending {
        self.owes_settled_event = false;
        ending
    }

    /// Pauses for the answer or the sign-in that would mend the error, or else fails with it. Every error leaves through here.
    async fn recover(&mut self, error: Error) -> Exit {
        let paused = match error.attachment::<Exchange>().cloned() {
            Some(exchange) => self.pause_for_question(exchange).await,
            None => self.pause_for_sign_in(error).await,
        };
        let mut error = match paused {
            Ok(pause) => return Exit::Paused(Box::new(pause)),
            Err(Exit::Failed(error)) => error,
            Err(exit) => return exit,
        };
        // If this is a repeat, return the earlier outcome instead of this error.
        if !self.sent.may_have_run()
            && error.kind() != ErrorKind::Cancelled
            && let Err(repeat @ Exit::Repeat(_)) = self.look_for_earlier().await
        {
            return repeat;
        }
        if leaves_in_doubt(&error, self.sent.delivery()) {
            error = error.after_sending();
        }
        Exit::Failed(self.context.masked(error))
    }

    /// Keeps the outcome of a call that has paused before, and settles its record.
    async fn record_end(&mut self, outcome: &mut Outcome) -> Result<Recorded> {
        let stored = match &mut self.stored {
            Some(stored) if stored.stage() != Stage::New => stored,
            _ => return Ok(Recorded::Ended),
        };
        let services = self.context.services();
        let is_claimed = stored.stage() == Stage::Running;
        let mut end = Step::End {
            failure: None,
            may_have_run: false,
        };
        if let Outcome::Failed(error) = outcome {
            if self.only_follows && error.kind() != ErrorKind::Tool {
                // The task may still be running, so the record has to stay as it is.
                *error = error.clone().with_flags(true, true);
                return Ok(Recorded::Postponed);
            }
            if error.kind() == ErrorKind::Settled && !is_claimed {
                return Err(error.clone());
            }
            if stored.approved.is_some() && !self.sent.may_have_run() && !is_final(error) {
                stored.step(&services.state, Step::Postpone).await?;
                *error = error.clone().with_flags(true, false);
                return Ok(Recorded::Postponed);
            }
            end = Step::End {
                failure: Some(error.kind()),
                may_have_run: error.may_have_run(),
            };
        }
        let is_edited = stored
            .approved
            .as_ref()
            .is_some_and(|approved| approved.is_edited);
        if is_edited && self.reading.audience != Audience::Rust {
            tell_of_the_edit(outcome, &stored.as_sent().input);
        }
        let recorded = if is_claimed && self.sent.may_have_run() {
            stored.keep_outcome(services, outcome).await;
            stored.step(&services.state, end).await
        } else {
            stored.settle(services, end, outcome).await
        };
        match recorded {
            // The record goes on saying that the call may have run.
            Err(error) if is_claimed => {
                tracing::warn!(%error, "a call's end could not be recorded")
            }
            recorded => recorded?,
        }
        Ok(Recorded::Ended)
    }
}

/// Whether the call may have had its effect, although it has failed with this error.
fn leaves_in_doubt(error: &Error, delivery: Delivery) -> bool {
    use ErrorKind::{Cancelled, Timeout, TooLarge, Transport};
    match delivery {
        Delivery::NotSent => false,
        // The pages that were read say how far it came.
        _ if error.partial().is_some() => false,
        Delivery::MayHaveRun => true,
        // Any other error is the tool's own word on what it has done.
        Delivery::Answered => matches!(error.kind(), Cancelled | Timeout | Transport | TooLarge),
    }
}

/// Whether trying the call again would only fail again.
fn is_final(error: &Error) -> bool {
    use ErrorKind::{
        AuthorizationFailed, Changed, Denied, InvalidInput, PrincipalRequired, UnknownTool,
    };
    match error.kind() {
        Changed | Denied | InvalidInput | PrincipalRequired | UnknownTool => true,
        AuthorizationFailed => !error.is_retryable(),
        _ => false,
    }
}

/// Adds the input that ran to what the model gets.
fn tell_of_the_edit(outcome: &mut Outcome, input: &Value) {
    match outcome {
        Outcome::Failed(error) => {
            *error = error
                .clone()
                .reworded(|message| format!("{message}\n{EDITED} {input}"))
        }
        Outcome::Done(output) => {
            output.add_note("edited", json!({ "input": input, "note": EDITED }))
        }
        Outcome::Paused(_) => {}
    }
}
