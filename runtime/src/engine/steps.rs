//! The steps of every call, in order: resolve, validate, approve, authorize, provide, send, mask, shape.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use toolwire_spec::definition::{Definition, Target};
use toolwire_spec::inputs;
use toolwire_spec::json::{canonicalize, digest, excerpt};
use toolwire_spec::page_plan::Paging;
use toolwire_spec::validate::Spellings;

use super::pager::{self, Cleared, Pager, Read};
use super::policies::Policies;
use super::provide::{self, Argument};
use super::run::Run;
use super::shape::Shaping;
use super::whole_list::{self, Joined};
use super::{Engine, no_such_tool, shape};
use crate::backend::{Call, ResolvedConnection, Sent};
use crate::base::{Audience, Origin, after, deadline, run_blocking_if};
use crate::catalog::{Checked, ERROR_SIGNATURE, Entry, Listing, View, signature};
use crate::context::{Annotations, Completion, Source};
use crate::pause::{Binding, CallKey, Step};
use crate::{Context, Error, ErrorKind, EventKind, Output, Pause, Result};

const SUMMARY_CHARACTERS: usize = 200;
const TIME_TO_FINISH: Duration = Duration::from_secs(2);

/// How far the steps have come. It is a third of the size of an `Outcome`, and each wrapper around them copies it.
#[allow(
    clippy::large_enum_variant,
    reason = "nearly every call has a result, and a `Box` would cost it an allocation"
)]
pub(super) enum Reached {
    Result(Output),
    Pause(Box<Pause>),
}

impl Run<'_> {
    pub(super) async fn attempt(&mut self, sent: &Sent) -> Result<Reached> {
        let connection = self.engine.connection_of(&self.context).await;
        if self.has_own_id && self.may_have_paused(connection.as_deref()) {
            self.key = Some(CallKey::new(
                &self.context,
                &mut self.input,
                self.reading.all,
            ));
        }
        let connection = connection?;
        self.context.set_account(&connection.account);
        let limit = self
            .context
            .caller()
            .timeout
            .or(connection.settings.timeout)
            .unwrap_or(self.context.services().limits.call);
        let late = |_| {
            Err(Error::of(
                ErrorKind::Timeout,
                format!("the call gave no result in {limit:?}"),
            ))
        };
        tokio::time::timeout(limit, pin!(self.steps(&connection, limit, sent)))
            .await
            .unwrap_or_else(late)
    }

    async fn steps(
        &mut self,
        connection: &Arc<ResolvedConnection>,
        limit: Duration,
        sent: &Sent,
    ) -> Result<Reached> {
        if let Some(stored) = &self.stored
            && self.context.instance().await? != stored.binding.instance
        {
            return Err(changed("the connection's endpoint or account"));
        }
        let (listing, access) = connection.list(&self.context).await?;
        if self.context.qualified_tool() == connection.name() {
            return Box::pin(self.connect(connection, limit))
                .await
                .map(Reached::Result);
        }

        let Validated {
            entry,
            view,
            spellings,
        } = validate(&mut self.context, connection, &listing, self.input.take()).await?;
        let context = self.context.clone();
        self.spellings.extend(spellings);
        let tool = &entry.definition;
        let arguments = provide::arguments(&context, tool, connection, &listing, &view)?;
        let paging = tool.plan().and_then(|plan| plan.paging.as_ref());
        if self.reading.all && paging.is_none() {
            return Err(Error::invalid(
                "this tool is not known to page, so it was not called; call it without `all`",
            ));
        }

        if (self.engine.approval.is_some() || connection.settings.approval.is_some())
            && let Some(pause) = Box::pin(self.approve(connection, tool, &arguments)).await?
        {
            return Ok(Reached::Pause(pause));
        }
        let approved = self
            .stored
            .as_ref()
            .and_then(|stored| stored.approved.as_ref());
        let is_approved = approved.is_some();
        let with_approver =
            approved.map(|approved| context.approved_by(approved.approver.as_ref()));
        let with_approver = with_approver.as_ref().unwrap_or(&context);

        let credential = match &access {
            Some(access) => access.credential.clone(),
            None => connection.credential(&context).await?,
        };

        let mut filled = None;
        if self.stored.is_some()
            || !arguments.is_empty()
            || !self.spellings.is_empty()
            || view.idempotency_key.is_some()
        {
            filled = Some(Box::pin(self.provide(with_approver, tool, &view, &arguments)).await?);
        }
        let input = filled.as_ref().unwrap_or(context.input());
        let provided: Vec<&[String]> = arguments.iter().map(|argument| argument.path).collect();

        let mut pager = None;
        if let Some(paging) =
            paging.filter(|_| self.reading.all || pager::handle_in(&context, &view).is_some())
        {
            let (connection, listing, tool, view) = (
                connection.clone(),
                listing.clone(),
                entry.clone(),
                view.clone(),
            );
            let (context, with_approver) = (context.clone(), with_approver.clone());
            let provided = provided.iter().map(|place| place.to_vec()).collect();
            let call = Cleared {
                connection,
                listing,
                tool,
                view,
                context,
                with_approver,
                provided,
                limit,
            };
            // A typed caller's items are those of the list that their type was made for.
            let is_typed = self.reading.audience == Audience::Rust && !self.reading.streams;
            let paging = Paging {
                is_sure: paging.is_sure || is_typed,
                ..paging.clone()
            };
            pager = Some(Box::new(
                Box::pin(Pager::new(call, paging, input.clone())).await?,
            ));
        }
        let (input, linked_query) = pager.as_ref().map_or((input, &[][..]), |pager| {
            (pager.input(), pager.linked_query())
        });

        let (listing, tool, context, provided) = (&listing, &*entry, &context, provided.as_slice());
        let (turn, uploads) = (
            connection
                .throttle
                .turn(connection, context, &credential)
                .await,
            self.reading.uploads.clone(),
        );
        let call = Call {
            connection,
            listing,
            tool,
            context,
            with_approver,
            input,
            provided,
            linked_query,
            page: pager.is_some().then_some(0),
            credential,
            middleware: None,
            uploads: &uploads,
            streams: self.reading.streams && self.stored.is_none() && pager.is_none(),
            deadline: deadline(self.started, limit),
            is_approved,
            sent,
        };
        let sending = connection.backend.prepare(call).await?;
        self.claim(connection, limit).await?;
        let mut output = sending.await?;
        output.tool = context.qualified_tool().to_owned();
        drop(turn);

        let select = self.reading.select.clone();
        let shaping = match self.reading.audience {
            audience @ (Audience::Model | Audience::Program) => {
                let base = connection
                    .settings
                    .url()
                    .and_then(Source::constant)
                    .or(tool.definition.plan().and_then(|plan| plan.server.as_ref()));
                Shaping {
                    source: connection.settings.to_model_output.as_ref(),
                    select: &select,
                    base: base.map(String::as_str),
                    cuts_nothing: audience == Audience::Program,
                }
            }
            Audience::Rust => Shaping::default(),
        };
        if let Some(pager) = pager.filter(|_| self.reading.all) {
            return Box::pin(self.walk(pager, output, shaping, limit, sent))
                .await
                .map(Reached::Result);
        }
        if shaping.changes_nothing() && !output.is_large() {
            context.mask().output(&mut output);
            return Ok(Reached::Result(output));
        }
        Box::pin(async { shape::shape(context, shaping, mask(context, output).await?, &[]).await })
            .await
            .map(Reached::Result)
    }

    /// Goes on from the first page: to the list's end, or for a stream no further.
    async fn walk(
        &mut self,
        mut pager: Box<Pager>,
        first: Output,
        shaping: Shaping<'_>,
        limit: Duration,
        sent: &Sent,
    ) -> Result<Output> {
        let (context, Read { output, page }) = (self.context.clone(), pager.read(first).await?);
        let page = match (page, &mut self.stream) {
            (Some(page), Some(stream)) => {
                **stream = Some((pager, page));
                return Ok(output);
            }
            (Some(page), None) => page,
            (None, _) => {
                return shape::shape(&context, shaping, whole_list::unjoined(&pager, output), &[])
                    .await;
            }
        };
        // A page that is late has to fail before the call does, or what has been read would be lost.
        let limit = limit.saturating_sub(TIME_TO_FINISH.min(limit / 10));
        let Joined {
            output,
            list,
            failure,
        } = whole_list::join(&mut pager, output, page, self.started, limit, sent).await;
        let output = shape::shape(&context, shaping, output, &list).await?;
        match failure {
            Some(error) => Err(error.with_partial(output.value)),
            None => Ok(output),
        }
    }

    /// Whether the same call could have paused before. Other calls are spared the look into the store.
    fn may_have_paused(&self, connection: Result<&ResolvedConnection, &Error>) -> bool {
        let can_store_sign_ins = self.context.services().state.vault.has_key();
        connection.map_or_else(
            |error| error.kind() != ErrorKind::UnknownTool,
            |connection| {
                self.engine.approval.is_some()
                    || connection.settings.approval.is_some()
                    || (can_store_sign_ins && connection.settings.may_ask_for_sign_in())
            },
        )
    }

    /// A call of the connection's own name, which is how a model starts a sign-in.
    async fn connect(
        &mut self,
        connection: &ResolvedConnection,
        limit: Duration,
    ) -> Result<Output> {
        connection
            .backend
            .connect(connection, &self.context)
            .await?;
        self.claim(connection, limit).await?;
        let note = format!(
            "Connected. Search for `{}__` to see the tools.",
            connection.name()
        );
        Ok(Output::new(
            json!({ "connected": connection.name(), "note": note }),
            Origin::Value,
        ))
    }

    /// Gives the pause, if a person has to be asked.
    async fn approve(
        &mut self,
        connection: &ResolvedConnection,
        tool: &Definition,
        arguments: &[Argument<'_>],
    ) -> Result<Option<Box<Pause>>> {
        let context = self.context.clone();
        let policies = self.engine.policies(&context, connection).await?;
        policies.check_not_denied()?;
        if self
            .stored
            .as_ref()
            .is_some_and(|stored| stored.approved.is_some())
            || !policies.ask(&context).await?
        {
            return Ok(None);
        }
        self.share_sign_in().await;
        self.announce_sign_in(None);
        let (spellings, all) = (self.spellings.clone(), self.reading.all);
        let stored = self.record(Binding::default()).await?;
        let (services, preview) = (
            context.services(),
            provide::preview(&context, arguments, &stored.pause.id).await?,
        );
        let binding = Binding {
            instance: context.instance().await?,
            target: Some(target(tool)),
            provided: Some(preview.fingerprints),
            spellings,
            uploads: stored.binding.uploads.clone(),
        };
        let summary = excerpt(
            tool.description.split("\n\n").next().unwrap_or_default(),
            SUMMARY_CHARACTERS,
        );
        let shown = Box::new(Pause {
            prompt: policies.prompt(&context).await?
                + if all {
                    " It reads every page of the list."
                } else {
                    ""
                },
            input: context.input().clone(),
            expires_at: after(services.limits.approval),
            operation: tool
                .plan()
                .map(|plan| format!("{} {}", plan.method, plan.path)),
            remote_tool: if let Target::Named { name, .. } = &tool.target {
                Some(name.clone())
            } else {
                None
            },
            summary: Some(summary).filter(|summary| !summary.is_empty()),
            provided: preview.shown,
            ..stored.pause.clone()
        });
        stored
            .step(
                &services.state,
                Step::AskApproval {
                    shown,
                    binding,
                    question: policies.question(&context),
                },
            )
            .await?;
        let pause = Box::new(stored.shown(&services.state)?);
        context.emit(|| EventKind::InteractionOpened {
            pause: pause.clone(),
        });
        Ok(Some(pause))
    }

    /// The input as it is sent, with the provided arguments, which must be what they were when approval was asked.
    async fn provide(
        &self,
        context: &Context,
        tool: &Definition,
        view: &View,
        arguments: &[Argument<'_>],
    ) -> Result<Value> {
        let stored = self.stored.as_ref();
        let before =
            stored.and_then(|stored| Some((&stored.pause.id, stored.binding.provided.as_ref()?)));
        if stored.is_some_and(|stored| {
            stored
                .binding
                .target
                .as_ref()
                .is_some_and(|known| *known != target(tool))
        }) {
            return Err(changed("the tool's endpoint"));
        }
        if before.is_some_and(|(_, before)| before.len() != arguments.len()) {
            return Err(changed("a provided argument"));
        }
        let mut input = context.input().clone();
        for (pointer, digits) in &self.spellings {
            input
                .pointer_mut(pointer)
                .into_iter()
                .for_each(|number| *number = digits.as_str().into());
        }
        for argument in arguments {
            let value = argument.value(context).await?;
            if let Some((salt, before)) = before
                && before.get(argument.key).is_none_or(|known| {
                    known
                        .as_ref()
                        .is_some_and(|known| *known != provide::fingerprint(salt, &value))
                })
            {
                return Err(changed("a provided argument"));
            }
            argument.insert(&mut input, value)?;
        }
        if let Some(place) = view
            .idempotency_key
            .as_ref()
            .filter(|place| inputs::get(&input, place).is_null())
        {
            _ = inputs::set(&mut input, place, context.idempotency_key().into());
        }
        canonicalize(&mut input);
        Ok(input)
    }

    /// The last step before sending. It stops a repeat, and takes a paused call for this process alone.
    async fn claim(&mut self, connection: &ResolvedConnection, limit: Duration) -> Result<()> {
        if self.key.is_none() && self.stored.is_none() {
            return Ok(());
        }
        Box::pin(self.claim_in_store(connection, limit)).await
    }

    async fn claim_in_store(
        &mut self,
        connection: &ResolvedConnection,
        limit: Duration,
    ) -> Result<()> {
        if self.look_for_earlier().await? {
            self.record(Binding {
                instance: self.context.instance().await?,
                ..Binding::default()
            })
            .await?;
        }
        self.share_sign_in().await;
        let Some(stored) = &mut self.stored else {
            return Ok(());
        };
        stored
            .step(
                &self.context.services().state,
                Step::Send {
                    until: after(limit),
                },
            )
            .await?;
        self.owes_settled_event = true;
        // A local tool, whose connection has no name, may ask for its token only as it runs.
        if !connection.name().is_empty()
            || matches!(*self.context.completion(), Completion::Done { .. })
        {
            self.announce_sign_in(None);
        }
        Ok(())
    }
}

impl Engine {
    pub(super) async fn policies(
        &self,
        context: &Context,
        connection: &ResolvedConnection,
    ) -> Result<Policies> {
        // Reading back a result is part of a call that has been let through already.
        let own = self
            .approval
            .as_ref()
            .filter(|_| context.qualified_tool() != shape::READ_TOOL);
        Policies::of(context, own, connection.settings.approval.as_ref()).await
    }
}

pub(super) struct Validated {
    pub entry: Arc<Entry>,
    pub view: Arc<View>,
    pub spellings: Spellings,
}

/// Finds the tool, and puts the input into the context once it is valid.
pub(super) async fn validate(
    context: &mut Context,
    connection: &ResolvedConnection,
    listing: &Listing,
    input: Value,
) -> Result<Validated> {
    let name = context.qualified_tool();
    let offered = || {
        listing
            .kept()
            .map(|(_, name)| name)
            .filter(|name| context.is_offered(name))
    };
    let index = listing
        .find(name)
        .filter(|_| name == shape::READ_TOOL || context.is_offered(name));
    let index = index.ok_or_else(|| no_such_tool(name, offered()))?;
    let (entry, view) = connection.view(listing, index, context).await?;
    let table = &listing.catalog.table;
    let with_signature = |error: Error| match error.kind() {
        ErrorKind::InvalidInput => error.reworded(|problems| {
            format!(
                "{problems}\nSignature: {name}{}",
                signature(&view.schema, table, ERROR_SIGNATURE)
            )
        }),
        _ => error,
    };
    let checked = view
        .check(input, &entry, &listing.catalog, &context.services().limits)
        .await;
    let Checked { input, spellings } = checked.map_err(with_signature)?;
    context.set_input(Annotations::Of(entry.clone()), input);
    Ok(Validated {
        entry,
        view,
        spellings,
    })
}

pub(super) async fn mask(context: &Context, mut output: Output) -> Result<Output> {
    if !output.is_large() {
        context.mask().output(&mut output);
        return Ok(output);
    }
    let mask = context.mask().clone();
    run_blocking_if(true, move || {
        mask.output(&mut output);
        output
    })
    .await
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

pub(super) fn changed(what: &str) -> Error {
    Error::of(
        ErrorKind::Changed,
        format!("{what} changed while the call waited, so it did not run; make the call again"),
    )
}
