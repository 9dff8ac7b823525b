//! Lists a server's tools and calls them, renewing the credential when it is refused.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::Value;
use toolwire_spec::definition::Target;

use super::Mcp;
use super::client::{Client, Listed};
use super::failure::Failure;
use super::handler::Requester;
use super::pool::Lease;
use super::result::reply;
use super::route::Route;
use crate::auth::{Credential, Rejection};
use crate::backend::{Call, ResolvedConnection};
use crate::base::Reply;
use crate::catalog::Listing;
use crate::context::Completion;
use crate::{Context, Error, ErrorKind, EventKind, Result};

const TIME_TO_LOOK: Duration = Duration::from_secs(1);

/// A caller's client, and the tools that the server lists for them.
pub(super) struct Opened {
    pub client: Arc<Client>,
    pub listed: Arc<Listed>,
    pub lease: Lease,
}

impl Mcp {
    pub(super) async fn open(
        &self,
        connection: &ResolvedConnection,
        context: &Context,
        credential: &mut Credential,
    ) -> Result<Opened> {
        let mut has_reconnected = false;
        loop {
            let route = Route::of(context, connection, credential).await?;
            let route = route.as_ref();
            let mut has_closed = false;
            let failure = match self
                .pool
                .client(&self.server, connection, context, route)
                .await
            {
                Ok((client, lease)) => match client
                    .listed(&Requester::of(connection, context), route)
                    .await
                {
                    Ok(listed) => {
                        return Ok(Opened {
                            client,
                            listed,
                            lease,
                        });
                    }
                    Err(failure) => {
                        has_closed = !client.is_usable();
                        failure
                    }
                },
                Err(failure) => failure,
            };
            if let Failure::Rejected(rejection) = &failure
                && credential.renew(context, rejection.clone()).await?
            {
                continue;
            }
            // Listing changes nothing, so it may be tried once more on a new client.
            if !has_closed || has_reconnected {
                return Err(ended(failure, context, credential));
            }
            has_reconnected = true;
        }
    }
}

/// A call that is ready to be sent.
pub(super) struct Prepared<'a> {
    backend: &'a Mcp,
    pub call: Call<'a>,
    pub opened: Opened,
    pub route: Option<Route>,
    /// The task that an earlier run of this call has started.
    pub task: Option<String>,
    /// The tool's name on the server.
    pub name: &'a str,
}

impl<'a> Prepared<'a> {
    /// Connects, and compares the tool with its pin.
    pub async fn new(backend: &'a Mcp, mut call: Call<'a>) -> Result<Self> {
        let Call {
            connection,
            context,
            ..
        } = call;
        let settings = &connection.settings.mcp;
        let Target::Named {
            name, fingerprint, ..
        } = &call.tool.definition.target
        else {
            return Err(Error::configuration("this tool is not an MCP server's"));
        };
        if settings.refuses_drift && settings.pin.is_none() {
            return Err(connection.blame(Error::configuration(
                "`refuse_drift` needs a pin; the app's author has to run `toolwire sync`",
            )));
        }
        let opened = backend
            .open(connection, context, &mut call.credential)
            .await?;
        let listed = &opened.listed;
        if settings.pin.is_some() && !listed.is_compared.swap(true, Ordering::Relaxed) {
            report_drift(context, call.listing, listed)?;
        }
        if settings.refuses_drift && listed.fingerprints.get(name) != Some(fingerprint) {
            return Err(Error::of(
                ErrorKind::Changed,
                "the server's tool differs from its pin, so it was not called; the app's author has to run `toolwire sync`",
            ));
        }
        let route = Route::of(call.with_approver, connection, &call.credential).await?;
        let task = if opened.client.has_tasks() {
            context.started_task(context.input()).await?
        } else {
            check_has_no_task(context).await?;
            None
        };
        if call.resumption.only_follows && task.is_none() {
            return Err(Error::of(
                ErrorKind::Settled,
                "the call's task has ended in another process",
            ));
        }
        Ok(Self {
            backend,
            call,
            opened,
            route,
            task,
            name,
        })
    }

    pub async fn send(mut self) -> Result<Reply> {
        let Call { context, sent, .. } = self.call;
        let limits = &context.services().limits;
        loop {
            let attempt = sent.attempt();
            match self.rounds().await {
                Ok(result) => {
                    let Some(rejection) = challenge(&result) else {
                        attempt.answered();
                        context.keep_meta(&result["_meta"]);
                        return reply(result, limits).await;
                    };
                    attempt.did_nothing();
                    if !self.renew(rejection).await? {
                        return reply(result, limits).await;
                    }
                }
                Err(failure) => {
                    match &failure {
                        Failure::Rejected(_) | Failure::Declined(_) | Failure::Unreached(_) => {
                            attempt.did_nothing()
                        }
                        Failure::Answered(_) => attempt.answered(),
                        Failure::Broken(..) => attempt.may_have_run(),
                    }
                    if let Failure::Rejected(rejection) = &failure
                        && self.renew(rejection.clone()).await?
                    {
                        continue;
                    }
                    return Err(ended(failure, context, &self.call.credential));
                }
            }
        }
    }

    /// Gets a fresh token and a client for it. False means that there is none to try.
    async fn renew(&mut self, rejection: Rejection) -> Result<bool> {
        let Call {
            connection,
            context,
            with_approver,
            ..
        } = self.call;
        let credential = &mut self.call.credential;
        if !credential.renew(context, rejection).await? {
            return Ok(false);
        }
        self.opened = self.backend.open(connection, context, credential).await?;
        self.route = Route::of(with_approver, connection, credential).await?;
        Ok(true)
    }
}

/// A server that was slow to say its protocol is spoken to in an older one, in which a task cannot be followed.
async fn check_has_no_task(context: &Context) -> Result<()> {
    if !context.services().state.is_the_apps {
        return Ok(());
    }
    // Most such servers have no tasks at all, so a store that is down must not stop their calls.
    let started = tokio::time::timeout(TIME_TO_LOOK, context.started_task(context.input())).await;
    if let Ok(Ok(Some(_))) = started {
        let message = "the call has started a task, which the server does not offer to follow now; try again later";
        return Err(Error::of(ErrorKind::Transport, message).after_sending());
    }
    Ok(())
}

/// The error for a failure that nothing is left to mend.
fn ended(failure: Failure, context: &Context, credential: &Credential) -> Error {
    if !matches!(failure, Failure::Rejected(_)) {
        return failure.into_error();
    }
    credential.report_refusal(context, credential.placement(None, &[]));
    let error = failure.into_error();
    if matches!(*context.completion(), Completion::Done { .. }) {
        return error.with_reason("token_rejected_after_authorization");
    }
    error
}

fn report_drift(context: &Context, pinned: &Listing, listed: &Listed) -> Result<()> {
    for (index, qualified) in pinned.kept() {
        if let Target::Named {
            name, fingerprint, ..
        } = &pinned.catalog.entry(index)?.definition.target
            && listed.fingerprints.get(name) != Some(fingerprint)
        {
            tracing::warn!(tool = qualified, "an MCP tool differs from its pin");
            context
                .for_call(context.call_id().to_owned(), qualified.to_owned())
                .emit(|| EventKind::Drift {});
        }
    }
    Ok(())
}

/// A server may refuse a credential inside a failed result.
fn challenge(result: &Value) -> Option<Rejection> {
    if result["isError"] != true {
        return None;
    }
    let given = result["_meta"].get("mcp/www_authenticate")?;
    let header = given.as_str().or(given[0].as_str()).map(str::to_owned);
    let needs_scope = header
        .as_ref()
        .is_some_and(|header| header.contains("insufficient_scope"));
    Some(Rejection {
        needs_scope,
        header,
        reply: String::new(),
    })
}
