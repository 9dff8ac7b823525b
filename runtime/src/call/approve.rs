//! Asks the policies, and pauses a call that needs a person.

use serde_json::Value;
use toolwire_spec::definition::{Definition, Target};
use toolwire_spec::json::{digest, excerpt};

use toolwire_spec::validate::spell;

use super::provide::{self, Argument};
use super::run::{Exit, Run};
use super::{Policies, changed};
use crate::backend::ResolvedConnection;
use crate::base::after;
use crate::catalog::{Listing, View};
use crate::guard::Guarded;
use crate::pause::{Binding, Step};
use crate::{Error, ErrorKind, EventKind, Pause, Reason, Result};

const SUMMARY_CHARACTERS: usize = 200;

impl Run<'_> {
    pub(super) fn is_approved(&self) -> bool {
        self.stored
            .as_ref()
            .is_some_and(|stored| stored.approved.is_some())
    }

    /// Returns only if the call may go on. A policy can deny even a call that a person has approved.
    pub(super) async fn approve(
        &mut self,
        connection: &ResolvedConnection,
        tool: &Definition,
        arguments: &[Argument<'_>],
        listing: &Listing,
        view: &View,
    ) -> Result<(), Exit> {
        let policies = Policies::of(self.directory, connection, &self.context).await?;
        policies.check_not_denied()?;
        let mut reasons = Vec::new();
        if policies.is_guarded() || self.context.services().tracks_exposure {
            let guarded = Guarded {
                context: &self.context,
                input: self.input_as_sent(),
                view,
                definitions: &listing.catalog.table,
                labels: connection.labels(tool),
                has_provided: !arguments.is_empty(),
            };
            if self.is_approved() {
                Box::pin(guarded.note_approval()).await;
            } else if policies.is_guarded() {
                reasons = Box::pin(guarded.reasons()).await;
            }
        }
        if self.is_approved() || (reasons.is_empty() && !policies.ask(&self.context).await?) {
            return Ok(());
        }
        let pause = Box::pin(self.ask_a_person(&policies, tool, arguments, reasons)).await?;
        Err(Exit::Paused(pause))
    }

    async fn ask_a_person(
        &mut self,
        policies: &Policies,
        tool: &Definition,
        arguments: &[Argument<'_>],
        reasons: Vec<Reason>,
    ) -> Result<Box<Pause>, Exit> {
        self.share_sign_in().await;
        self.announce_sign_in(None);
        let context = self.context.clone();
        let services = context.services();
        let spellings = self.spellings.clone();
        let stored = self.record(Binding::default()).await?;
        let preview = provide::preview(&context, arguments, &stored.pause.id).await?;
        let binding = Binding {
            instance: context.instance().await?,
            target: Some(target(tool)),
            provided: Some(preview.fingerprints),
            spellings,
            uploads: stored.binding.uploads.clone(),
        };

        let mut shown = Box::new(stored.pause.clone());
        shown.prompt = policies.prompt(&context).await?;
        if shown.all {
            shown.prompt += " It reads every page of the list.";
        }
        for reason in &reasons {
            shown.prompt += &format!(" {reason}");
        }
        shown.reasons = reasons;
        shown.input = context.input().clone();
        shown.provided = preview.shown;
        shown.expires_at = after(services.limits.approval);
        describe(tool, &mut shown);

        let question = policies.question(&context);
        stored
            .step(
                &services.state,
                Step::AskApproval {
                    shown,
                    binding,
                    question,
                },
            )
            .await?;
        let pause = Box::new(stored.shown(&services.state)?);
        context.emit(|| EventKind::InteractionOpened {
            pause: pause.clone(),
        });
        Ok(pause)
    }

    /// The validated input, with its quoted numbers as they were given.
    fn input_as_sent(&self) -> Value {
        let mut input = self.context.input().clone();
        spell(&mut input, &self.spellings);
        input
    }

    /// Fails if the tool's schema would now have another input sent than the one that a person has approved.
    pub(super) fn check_same_input(&self) -> Result<()> {
        if let Some(stored) = &self.stored
            && stored.approved.is_some()
            && self.input_as_sent() != stored.as_sent().input
        {
            return Err(changed("the tool's schema"));
        }
        Ok(())
    }

    /// An input that was approved was valid then.
    pub(super) fn blame_the_schema(&self, error: Error) -> Error {
        if self.is_approved() && error.kind() == ErrorKind::InvalidInput {
            return changed("the tool's schema").caused_by(error);
        }
        error
    }

    /// Fails if the tool now leads elsewhere than it did when the person was asked.
    pub(super) fn check_same_target(&self, tool: &Definition) -> Result<()> {
        if let Some(stored) = &self.stored
            && let Some(known) = &stored.binding.target
            && *known != target(tool)
        {
            return Err(changed("the tool's endpoint"));
        }
        Ok(())
    }
}

/// Says in the pause what the tool does.
fn describe(tool: &Definition, pause: &mut Pause) {
    match &tool.target {
        Target::Http(plan) => pause.operation = Some(format!("{} {}", plan.method, plan.path)),
        Target::Named { name, .. } => pause.remote_tool = Some(name.clone()),
    }
    let first_paragraph = tool.description.split("\n\n").next().unwrap_or_default();
    if !first_paragraph.is_empty() {
        pause.summary = Some(excerpt(first_paragraph, SUMMARY_CHARACTERS));
    }
}

/// A digest of where the call goes within its connection.
fn target(tool: &Definition) -> String {
    match &tool.target {
        Target::Http(plan) => digest([
            &plan.method,
            plan.server.as_deref().unwrap_or_default(),
            &plan.path,
        ]),
        Target::Named { name, .. } => digest([name]),
    }
}
