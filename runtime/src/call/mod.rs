//! Runs one call, up to its result or its next pause. `steps.rs` has the steps, in order.

mod approve;
mod closing;
mod ending;
mod policies;
pub(crate) mod provide;
mod question;
mod record;
mod run;
mod sign_in;
mod steps;
mod validate;

use toolwire_spec::paging::Page;

use crate::backend::Sent;
use crate::base::{Reading, random_id, split_fields};
use crate::directory::Directory;
use crate::pause::{Stage, StoredPause};
use crate::result::Pager;
use crate::{Context, Error, ErrorKind, EventKind, Outcome, Output, Result, ToolCall};
pub(crate) use closing::{check_waiting, close, close_if_expired, is_waiting};
pub(crate) use policies::{Policies, check_requester, remember_answer};
use run::Run;
#[cfg(feature = "programs")]
pub(crate) use run::span;
use sign_in::AwaitedSignIn;
pub(crate) use sign_in::{claim_callback, forget_refusals};
pub(crate) use validate::{Validated, validate};

/// How one run of a call has ended.
#[allow(
    clippy::large_enum_variant,
    reason = "nearly every run ends with an outcome"
)]
pub(crate) enum Ending {
    /// It is done, has failed or has paused.
    Outcome(Outcome),
    /// It has read the first page of a stream, whose caller reads the others.
    FirstPage(Output, FurtherPages),
    /// Nothing has run, as the same call was made before. This is the record of that one.
    Repeat(Box<StoredPause>),
}

pub(crate) struct FurtherPages {
    pub first: Page,
    pub pager: Box<Pager>,
}

impl Ending {
    /// The outcome, for a caller that reads no further pages and resumes no earlier call.
    pub async fn into_outcome(self, session: &Context) -> Result<Outcome> {
        match self {
            Self::Outcome(outcome) => Ok(outcome),
            Self::FirstPage(output, _) => Ok(Outcome::Done(output)),
            Self::Repeat(earlier) => earlier.outcome(&session.services().state).await,
        }
    }
}

/// Runs a call for the first time. `sent` tells the caller afterwards what has left.
pub(crate) async fn start(
    directory: &Directory,
    session: &Context,
    call: ToolCall,
    reading: Reading,
    sent: &Sent,
) -> Ending {
    match try_start(directory, session, call, reading, sent).await {
        Ok(ending) => ending,
        Err(error) => Ending::Outcome(Outcome::Failed(error)),
    }
}

async fn try_start(
    directory: &Directory,
    session: &Context,
    call: ToolCall,
    mut reading: Reading,
    sent: &Sent,
) -> Result<Ending> {
    // A program's record says which of its calls have been made, so they are no repeats.
    let has_own_id = !call.id.is_empty() && reading.program.is_none();
    let id = if call.id.is_empty() {
        random_id()?
    } else {
        call.id
    };
    reading.all = call.all;
    reading.select = split_fields(call.select)?;
    let context = session.for_call(id, call.name);
    context.emit(|| EventKind::CallRequested {
        input: context.services().event_inputs.then(|| call.input.clone()),
    });

    let mut run = Run::new(directory, context, call.input, reading, sent);
    run.has_own_id = has_own_id;
    run.owes_settled_event = true;
    run.run().await
}

/// Runs a paused call again, from its first step. An error means that another process has taken the call on, and has
/// its outcome.
pub(crate) async fn resume(
    directory: &Directory,
    context: Context,
    stored: StoredPause,
    sent: &Sent,
) -> Result<Outcome> {
    let awaited = AwaitedSignIn::of(&stored, &context.services().state)?;
    let input = stored.pause.input.clone();
    let mut run = Run::new(directory, context.clone(), input, stored.reading(), sent);
    run.awaited = awaited;
    run.only_follows = stored.stage() == Stage::Running;
    if run.only_follows {
        sent.attempt().may_have_run();
    }
    run.spellings = stored.binding.spellings.clone();
    run.stored = Some(Box::new(stored));
    run.run().await?.into_outcome(&context).await
}

/// The error for a paused call that would no longer be the one that was asked about.
pub(crate) fn changed(what: &str) -> Error {
    Error::of(
        ErrorKind::Changed,
        format!("{what} changed while the call waited, so it did not run; make the call again"),
    )
}
