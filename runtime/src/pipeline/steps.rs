//! The steps of a call, from its connection on.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::{Value, json};
use toolwire_spec::definition::Target;
use toolwire_spec::json::{canonicalize, digest};

use super::provide::{self, Argument};
use super::{Audience, Job, resolve};
use crate::approval::Gates;
use crate::auth::Credential;
use crate::call::Origin;
use crate::connection::{Bound, Kind};
use crate::pause::{self, Binding, Held};
use crate::util::{after, lock};
use crate::{Context, Error, ErrorKind, EventKind, Outcome, Output, Pause, PauseKind, PauseStatus, Result, model};

impl Job {
    #[cfg_attr(not(feature = "openapi"), allow(unused_variables))]
    pub(super) async fn steps(&mut self, bound: &Arc<Bound>, limit: Duration) -> Result<Outcome> {
        let context = self.context.clone();
        if let Some(held) = &self.held
            && bound.instance(&context).await? != held.record.binding.instance
        {
            return Err(changed("the connection's endpoint or account"));
        }
        let listing = bound.listing(&context).await?;
        if context.qualified_tool() == bound.name() {
            Credential::get(&context).await?;
            #[cfg(feature = "mcp")]
            if let Kind::Mcp(_) = bound.settings.kind {
                // With a pin nothing has asked the server yet whether it wants a sign-in.
                Box::pin(crate::mcp::listed(&context, bound)).await?;
            }
            self.claim().await?;
            let note = format!("Connected. Search for `{}__` to see the tools.", bound.name());
            return Ok(Outcome::Done(Output::new(json!({ "connected": bound.name(), "note": note }), Origin::Value)));
        }
        let view = resolve::validate(&context, bound, &listing, self.input.take()).await?;
        let arguments = provide::arguments(&context, bound, &listing, &view)?;
        if (context.shared().approval.is_some() || bound.settings.approval.is_some())
            && let Some(pause) = Box::pin(self.approve(bound, &arguments)).await?
        {
            return Ok(Outcome::Paused(pause));
        }
        let listed_with = lock(&context.call.credential).take();
        let credential = match listed_with {
            Some(credential) => credential,
            None => Credential::get(&context).await?,
        };

        let approved = self.held.as_ref().and_then(|held| held.record.approved.as_ref());
        let with_approver = approved.map(|approved| context.approved_by(approved.approver.as_ref()));
        let privileged = with_approver.as_ref().unwrap_or(&context);
        let mut provided = None;
        if self.held.is_some() || !arguments.is_empty() {
            provided = Some(Box::pin(self.provide(privileged, &arguments)).await?);
        }
        let input = provided.as_ref().unwrap_or(context.input());

        let output = match (&bound.settings.kind, context.call.checked.get().map(|(entry, _)| &entry.definition.target))
        {
            #[cfg(feature = "openapi")]
            (_, Some(Target::Http(plan))) => {
                let paths: Vec<&[String]> = arguments.iter().map(|argument| argument.path).collect();
                let mut request = crate::http::Request::new(
                    bound,
                    plan,
                    input,
                    &paths,
                    bound.headers(privileged).await?,
                    &credential,
                )?;
                let retry_within = approved.is_none().then_some(limit);
                self.claim().await?;
                request.send(&context, credential, retry_within).await?
            }
            #[cfg(feature = "mcp")]
            (Kind::Mcp(_), Some(Target::Named { name, fingerprint })) => {
                let call =
                    Box::pin(crate::mcp::Call::prepare(&context, privileged, bound, credential, name, fingerprint))
                        .await?;
                self.claim().await?;
                Box::pin(call.send(input)).await?
            }
            (Kind::Local(_, run), _) => {
                self.claim().await?;
                context.call.sent.store(true, Ordering::Relaxed);
                let mut value = run(context.clone(), input.clone()).await?;
                lock(&context.call.mask).value(&mut value);
                Output::new(value, Origin::Value)
            }
            _ => return Err(Error::configuration("this kind of tool needs a cargo feature of toolwire that is off")),
        };
        let output = Output { tool: context.call.tool.clone(), ..output };
        match &bound.settings.to_model_output {
            Some(shape) if self.audience == Audience::Model => {
                Box::pin(model::shape(&context, shape, output)).await.map(Outcome::Done)
            }
            _ => Ok(Outcome::Done(output)),
        }
    }

    /// Gives the pause, if a person has to be asked.
    async fn approve(&mut self, bound: &Bound, arguments: &[Argument<'_>]) -> Result<Option<Pause>> {
        let context = self.context.clone();
        let gates = Gates::of(&context, bound).await?;
        gates.check_not_denied()?;
        if self.held.as_ref().is_some_and(|held| held.record.approved.is_some()) || !gates.ask(&context, bound).await? {
            return Ok(None);
        }
        let mut held = match self.held.take() {
            Some(held) => held,
            None => match self.repeated().await? {
                Some(pause) => return Ok(Some(pause)),
                None => Box::new(Held::new(&context, Value::Null, self.audience, Binding::default())?),
            },
        };
        let opened = open_approval(&context, bound, &gates, arguments, &mut held).await;
        // A record that was never stored has nothing to settle.
        self.held = Some(held).filter(|held| held.record.pause.expires_at != 0);
        opened.map(Some)
    }

    /// The input with the provided arguments, which must be what they were when approval was asked.
    async fn provide(&self, privileged: &Context, arguments: &[Argument<'_>]) -> Result<Value> {
        let record = self.held.as_ref().map(|held| &held.record);
        let before = record.and_then(|record| Some((&record.pause.id, record.binding.provided.as_ref()?)));
        if record.is_some_and(|record| record.binding.target.as_ref().is_some_and(|known| *known != target(privileged)))
        {
            return Err(changed("the tool's endpoint"));
        }
        if before.is_some_and(|(_, before)| before.len() != arguments.len()) {
            return Err(changed("a provided argument"));
        }
        let mut input = privileged.input().clone();
        for argument in arguments {
            let value = argument.value(privileged).await?;
            if let Some((salt, before)) = before
                && before.get(argument.key).is_none_or(|known| {
                    known.as_ref().is_some_and(|known| *known != provide::fingerprint(salt, &value))
                })
            {
                return Err(changed("a provided argument"));
            }
            argument.insert(&mut input, value)?;
        }
        canonicalize(&mut input);
        Ok(input)
    }

    /// Takes a paused call for this process alone, just before it is sent.
    async fn claim(&mut self) -> Result<()> {
        let Some(held) = &mut self.held else { return Ok(()) };
        Box::pin(held.advance(&self.context.session, |record| record.pause.status = PauseStatus::Running)).await?;
        self.unannounced = true;
        pause::conclude_sign_in(&self.context, held, None)
    }
}

async fn open_approval(
    context: &Context,
    bound: &Bound,
    gates: &Gates,
    arguments: &[Argument<'_>],
    held: &mut Held,
) -> Result<Pause> {
    pause::conclude_sign_in(context, held, None)?;
    let provided = provide::fingerprints(context, arguments, &held.record.pause.id).await?;
    let binding =
        Binding { instance: bound.instance(context).await?, target: Some(target(context)), provided: Some(provided) };
    let (prompt, expires_at) = (gates.prompt(context).await?, after(context.shared().limits.approval));
    held.advance(&context.session, |record| {
        (record.pause.kind, record.pause.status, record.pause.expires_at) =
            (PauseKind::Approval, PauseStatus::Open, expires_at);
        (record.pause.prompt, record.pause.input) = (prompt, context.input().clone());
        (record.binding, record.completing_until) = (binding, 0);
    })
    .await?;
    let pause = held.pause(&context.session)?;
    context.emit(|| EventKind::InteractionOpened { pause: Box::new(pause.clone()) });
    Ok(pause)
}

/// A digest of where the call goes within its connection.
fn target(context: &Context) -> String {
    match context.call.checked.get().map(|(entry, _)| &entry.definition.target) {
        Some(Target::Http(plan)) => digest([&plan.method, plan.server.as_deref().unwrap_or_default(), &plan.path]),
        Some(Target::Named { name, .. }) => digest([name]),
        None => String::new(),
    }
}

fn changed(what: &str) -> Error {
    Error::of(
        ErrorKind::Changed,
        format!("{what} changed while the call waited, so it did not run; make the call again"),
    )
}
