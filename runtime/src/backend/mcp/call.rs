//! Lists a server's tools and calls them, renewing the credential when it is refused.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::{Map, Value, json};
use toolwire_spec::definition::Target;
use toolwire_spec::json::Members;

use super::Mcp;
use super::client::{Client, Listed};
use super::failure::Failure;
use super::handler::{Requester, fill_form};
use super::pool::Lease;
use super::result::reply;
use super::route::Route;
use crate::auth::{Credential, Rejection};
use crate::backend::{Call, ResolvedConnection};
use crate::base::Reply;
use crate::catalog::Listing;
use crate::context::Completion;
use crate::{Context, Error, ErrorKind, EventKind, Result};

/// How often a server may ask for more input during one call.
const MOST_ROUNDS: usize = 10;

/// A caller's client, and the tools that the server lists for them.
pub(super) struct Opened {
    client: Arc<Client>,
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
    call: Call<'a>,
    opened: Opened,
    route: Option<Route>,
    /// The tool's name on the server.
    name: &'a str,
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
        let Target::Named { name, fingerprint } = &call.tool.definition.target else {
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
        Ok(Self {
            backend,
            call,
            opened,
            route,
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
                        return reply(result, limits).await;
                    };
                    attempt.did_nothing();
                    if !self.renew(rejection).await? {
                        return reply(result, limits).await;
                    }
                }
                Err(failure) => {
                    match &failure {
                        Failure::Rejected(_) | Failure::Unreached(_) => attempt.did_nothing(),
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

    /// Sends the call, and again with the answers each time that the server asks for input.
    async fn rounds(&self) -> Result<Value, Failure> {
        let requester = Requester::of(self.call.connection, self.call.context);
        let first = json!({ "name": self.name, "arguments": self.call.input });
        let mut params = first.clone();
        for _ in 0..MOST_ROUNDS {
            let result = self
                .opened
                .client
                .request(&requester, self.route.as_ref(), "tools/call", params)
                .await?;
            if result["resultType"] != "input_required" {
                return Ok(result);
            }
            let mut answers = Map::new();
            for (key, request) in result.entries("inputRequests") {
                if request["method"] != "elicitation/create" {
                    return Err(Failure::Answered(Error::of(
                        ErrorKind::Tool,
                        format!(
                            "the server asks for {}, which toolwire does not offer",
                            request["method"]
                        ),
                    )));
                }
                answers.insert(
                    key.clone(),
                    fill_form(&requester, request["params"].clone()).await,
                );
            }
            params = first.clone();
            if let Some(state) = result.get("requestState") {
                params["requestState"] = state.clone();
            }
            if !answers.is_empty() {
                params["inputResponses"] = answers.into();
            }
        }
        Err(Failure::Answered(Error::of(
            ErrorKind::Tool,
            format!("the server still asks for input after {MOST_ROUNDS} rounds"),
        )))
    }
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
        if let Target::Named { name, fingerprint } = &pinned.catalog.entry(index)?.definition.target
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
