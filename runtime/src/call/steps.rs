//! The steps of every call, in order: validate, approve, authorize, provide, send, mask, shape.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use toolwire_spec::page_plan::Paging;

use super::run::{Exit, Finished, Run};
use super::validate::{Validated, check_confined, validate};
use super::{FurtherPages, changed, provide};
use crate::auth::Credential;
use crate::backend::{Dispatch, PreparedCall, ResolvedConnection};
use crate::base::{Audience, Reply, Resumption, deadline};
use crate::context::Source;
use crate::guard::Watch;
use crate::result::{self, Pager, Read, Shaping};
use crate::{Context, Error, Output, Result};

impl Run<'_> {
    pub(super) async fn steps(
        &mut self,
        connection: &Arc<ResolvedConnection>,
        limit: Duration,
    ) -> Result<Finished, Exit> {
        self.check_same_account().await?;
        let (listing, access) = connection.list(&self.context).await?;
        if self.context.qualified_tool() == connection.name() {
            return self.connect(connection, limit).await;
        }

        if !self.reading.is_typed {
            check_confined(&self.context, connection, &listing)?;
        }
        let validated = validate(&mut self.context, connection, &listing, self.input.take()).await;
        let Validated {
            entry,
            view,
            spellings,
        } = validated.map_err(|error| self.blame_the_schema(error))?;
        self.spellings.extend(spellings);
        self.check_same_input()?;
        let tool = &entry.definition;
        let arguments = provide::arguments(&self.context, tool, connection, &listing, &view)?;
        let paging = self.paging(tool.plan().and_then(|plan| plan.paging.as_ref()))?;

        self.approve(connection, tool, &arguments, &listing, &view)
            .await?;
        let with_approver = self.context_with_approver();

        let credential = match &access {
            Some(access) => access.credential.clone(),
            None => connection.credential(&self.context).await?,
        };

        self.check_same_target(tool)?;
        let input = provide::fill(
            &with_approver,
            &view,
            &arguments,
            &self.spellings,
            self.stored.as_deref(),
        )
        .await?;
        let call = PreparedCall {
            connection: connection.clone(),
            provided: arguments
                .iter()
                .map(|argument| argument.path.to_vec())
                .collect(),
            listing,
            tool: entry.clone(),
            view: view.clone(),
            context: self.context.clone(),
            with_approver,
            limit,
            resumption: Resumption {
                exchange: self
                    .stored
                    .as_ref()
                    .and_then(|stored| stored.exchange.clone()),
                only_follows: self.only_follows,
            },
        };

        let pager = self.pager(&call, paging, &input).await?;
        let reply = self
            .send(&call, &input, pager.as_deref(), credential)
            .await?;
        Ok(self.deliver(&call, reply, pager).await?)
    }

    async fn check_same_account(&self) -> Result<()> {
        if let Some(stored) = &self.stored
            && self.context.instance().await? != stored.binding.instance
        {
            return Err(changed("the connection's endpoint or account"));
        }
        Ok(())
    }

    /// A call of the connection's own name, which is how a model starts a sign-in.
    async fn connect(
        &mut self,
        connection: &ResolvedConnection,
        limit: Duration,
    ) -> Result<Finished, Exit> {
        connection
            .backend
            .connect(connection, &self.context)
            .await?;
        self.claim(connection, limit).await?;
        let name = connection.name();
        let note = format!("Connected. Search for `{name}__` to see the tools.");
        let reply = Reply::Value(json!({ "connected": name, "note": note }));
        Ok(Output::new(name, reply, None).into())
    }

    /// How the tool pages. It fails if all pages are wanted of one that does not.
    fn paging<'t>(&self, paging: Option<&'t Paging>) -> Result<Option<&'t Paging>> {
        if self.reading.all && paging.is_none() {
            return Err(Error::invalid(
                "this tool is not known to page, so it was not called; call it without `all`",
            ));
        }
        Ok(paging)
    }

    /// The context for the functions that may see the approver.
    fn context_with_approver(&self) -> Context {
        match self
            .stored
            .as_ref()
            .and_then(|stored| stored.approved.as_ref())
        {
            Some(approved) => self.context.approved_by(approved.approver.as_ref()),
            None => self.context.clone(),
        }
    }

    /// A pager, if the call reads all pages or goes on from a handle.
    async fn pager(
        &self,
        call: &PreparedCall,
        paging: Option<&Paging>,
        input: &Value,
    ) -> Result<Option<Box<Pager>>> {
        let Some(paging) = paging else {
            return Ok(None);
        };
        if !self.reading.all && result::handle_in(&call.context, &call.view).is_none() {
            return Ok(None);
        }
        let mut paging = paging.clone();
        // A typed caller's items are those of the list that their type was made for.
        paging.is_sure |= self.reading.audience == Audience::Rust && !self.reading.streams;
        let pager = Pager::new(call.clone(), paging, input.clone()).await?;
        Ok(Some(Box::new(pager)))
    }

    async fn send(
        &mut self,
        call: &PreparedCall,
        input: &Value,
        pager: Option<&Pager>,
        credential: Credential,
    ) -> Result<Reply, Exit> {
        if self.context.services().tracks_exposure {
            let trusted = call.connection.labels(&call.tool.definition).trusted;
            self.watch = Some(Box::pin(Watch::open(&self.context, trusted)).await?);
        }
        let uploads = self.reading.uploads.clone();
        let mut dispatch = Dispatch {
            input,
            linked_query: &[],
            page: None,
            credential,
            uploads: &uploads,
            // A paused call's outcome is kept, so its body has to be read.
            streams: self.reading.streams && self.stored.is_none(),
            deadline: deadline(self.started, call.limit),
            is_approved: self.is_approved(),
        };
        if let Some(pager) = pager {
            dispatch.input = pager.input();
            dispatch.linked_query = pager.linked_query();
            dispatch.page = Some(0);
            dispatch.streams = false;
        }
        let sent = self.sent;
        call.send(dispatch, sent, self.claim(&call.connection, call.limit))
            .await
    }

    /// Makes the call's result of its first reply.
    async fn deliver(
        &self,
        call: &PreparedCall,
        reply: Reply,
        pager: Option<Box<Pager>>,
    ) -> Result<Finished> {
        let context = &call.context;
        let shaping = self.shaping(call);
        let mut pager = match pager {
            Some(pager) if self.reading.all => pager,
            _ => {
                let reply = result::mask(context, reply).await?;
                return Ok(result::shape(context, shaping, reply, &[]).await?.into());
            }
        };
        match pager.read(reply).await? {
            Read {
                response,
                page: Some(first),
            } if self.reading.by_page => Ok(Finished {
                output: Output::new(context.qualified_tool(), Reply::Http(response), None),
                pages: Some(FurtherPages { first, pager }),
            }),
            first => {
                let whole = result::whole_list(
                    &mut pager,
                    first,
                    shaping,
                    self.started,
                    call.limit,
                    self.sent,
                );
                Ok(Box::pin(whole).await?.into())
            }
        }
    }

    fn shaping<'s>(&'s self, call: &'s PreparedCall) -> Shaping<'s> {
        if self.reading.audience == Audience::Rust {
            return Shaping::default();
        }
        let settings = &call.connection.settings;
        let own_url = settings.url().and_then(Source::constant);
        let documents_url = call
            .tool
            .definition
            .plan()
            .and_then(|plan| plan.server.as_ref());
        Shaping {
            source: settings.to_model_output.as_ref(),
            select: &self.reading.select,
            servers: [own_url, documents_url],
            cuts_nothing: self.reading.audience == Audience::Program,
        }
    }
}
