//! Lists a server's tools and calls them, renewing the credential when it is refused.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::{Map, Value, json};
use toolwire_spec::definition::Target;
use toolwire_spec::json::Members;

use super::client::{Client, Listed};
use super::failure::Failure;
use super::handler::fill_form;
use super::route::Route;
use crate::auth::{Credential, Rejection};
use crate::call::Origin;
use crate::catalog::Catalog;
use crate::connection::Bound;
use crate::util::lock;
use crate::{Context, Error, ErrorKind, EventKind, Output, Result};

/// How often a server may ask for more input during one call.
const MOST_ROUNDS: usize = 10;

/// The tools that the server lists for this caller.
pub(crate) async fn catalog(context: &Context, bound: &Bound) -> Result<Arc<Catalog>> {
    Ok(listed(context, bound).await?.catalog())
}

pub(crate) async fn listed(context: &Context, bound: &Bound) -> Result<Arc<Listed>> {
    let mut credential = Credential::get(context).await?;
    let (_, listed) = open(context, bound, &mut credential).await?;
    *lock(&context.call.credential) = Some(credential);
    Ok(listed)
}

async fn open(context: &Context, bound: &Bound, credential: &mut Credential) -> Result<(Arc<Client>, Arc<Listed>)> {
    let mut has_reconnected = false;
    loop {
        let route = Route::of(context, bound, credential).await?;
        let (failure, was_open) = match context.shared().pool.client(context, bound, route.as_ref()).await {
            Ok(client) => match client.listed(context, route.as_ref()).await {
                Ok(listed) => return Ok((client, listed)),
                Err(failure) => (failure, !client.is_usable()),
            },
            Err(failure) => (failure, false),
        };
        match failure {
            Failure::Rejected(rejection) if credential.renew(context, rejection.clone()).await? => {}
            // Listing changes nothing, so it may be tried again on a new client.
            _ if was_open && !std::mem::replace(&mut has_reconnected, true) => {}
            failure => return Err(failure.into_error()),
        }
    }
}

/// A call that is ready to be sent.
pub(crate) struct Call<'a> {
    context: &'a Context,
    /// The context for the call's own headers, which may see the approver.
    privileged: &'a Context,
    bound: &'a Bound,
    credential: Credential,
    client: Arc<Client>,
    route: Option<Route>,
    name: &'a str,
}

impl<'a> Call<'a> {
    /// Connects, and compares the tool with its pin.
    pub async fn prepare(
        context: &'a Context,
        privileged: &'a Context,
        bound: &'a Bound,
        mut credential: Credential,
        name: &'a str,
        pinned: &str,
    ) -> Result<Self> {
        if bound.settings.mcp.refuses_drift && bound.settings.mcp.pin.is_none() {
            return Err(bound.blame(Error::configuration(
                "`refuse_drift` needs a pin; the app's author has to run `toolwire sync`",
            )));
        }
        let (client, listed) = open(context, bound, &mut credential).await?;
        if let Some(pin) = &bound.settings.mcp.pin {
            if !listed.is_compared.swap(true, Ordering::Relaxed) {
                report_drift(context, bound, pin, &listed)?;
            }
            if bound.settings.mcp.refuses_drift && listed.fingerprints.get(name).is_none_or(|live| live != pinned) {
                return Err(Error::of(
                    ErrorKind::Changed,
                    "the server's tool differs from its pin, so it was not called; the app's author has to run `toolwire sync`",
                ));
            }
        }
        let route = Route::of(privileged, bound, &credential).await?;
        Ok(Self { context, privileged, bound, credential, client, route, name })
    }

    pub async fn send(mut self, input: &Value) -> Result<Output> {
        let sent = &self.context.call.sent;
        loop {
            sent.store(true, Ordering::Relaxed);
            let failure = match self.rounds(input).await {
                Ok(result) => match challenge(&result) {
                    Some(rejection) => (Failure::Rejected(rejection), Some(result)),
                    None => return output(self.context, result),
                },
                Err(failure) => (failure, None),
            };
            sent.store(!matches!(failure.0, Failure::Rejected(_) | Failure::Unreached(_)), Ordering::Relaxed);
            match failure {
                (Failure::Rejected(rejection), _) if self.credential.renew(self.context, rejection.clone()).await? => {
                    self.client = open(self.context, self.bound, &mut self.credential).await?.0;
                    self.route = Route::of(self.privileged, self.bound, &self.credential).await?;
                }
                (_, Some(result)) => return output(self.context, result),
                (failure, None) => return Err(failure.into_error()),
            }
        }
    }

    /// Sends the call, and again with the answers each time that the server asks for input.
    async fn rounds(&self, input: &Value) -> Result<Value, Failure> {
        let first = json!({ "name": self.name, "arguments": input });
        let mut params = first.clone();
        for _ in 0..MOST_ROUNDS {
            let result = self.client.request(self.context, self.route.as_ref(), "tools/call", params).await?;
            if result["resultType"] != "input_required" {
                return Ok(result);
            }
            let mut answers = Map::new();
            for (key, request) in result.entries("inputRequests") {
                if request["method"] != "elicitation/create" {
                    return Err(Failure::Answered(Error::of(
                        ErrorKind::Tool,
                        format!("the server asks for {}, which toolwire does not offer", request["method"]),
                    )));
                }
                answers.insert(key.clone(), fill_form(self.context, request["params"].clone()).await);
            }
            params = first.clone();
            result.get("requestState").into_iter().for_each(|state| params["requestState"] = state.clone());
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

fn report_drift(context: &Context, bound: &Bound, pin: &Arc<Catalog>, listed: &Listed) -> Result<()> {
    for (index, qualified) in pin.listing(&bound.selection).kept() {
        if let Target::Named { name, fingerprint } = &pin.entry(index)?.definition.target
            && listed.fingerprints.get(name) != Some(fingerprint)
        {
            tracing::warn!(tool = qualified, "an MCP tool differs from its pin");
            let call =
                crate::context::Call { id: context.call.id.clone(), tool: qualified.to_owned(), ..Default::default() };
            Context::new(&context.session, call).emit(|| EventKind::Drift {});
        }
    }
    Ok(())
}

/// A server may refuse a credential inside a failed result.
fn challenge(result: &Value) -> Option<Rejection> {
    let given = result["_meta"].get("mcp/www_authenticate").filter(|_| result["isError"] == true)?;
    let header = given.as_str().or(given[0].as_str()).map(str::to_owned);
    Some(Rejection { needs_scope: header.as_ref().is_some_and(|header| header.contains("insufficient_scope")), header })
}

fn output(context: &Context, mut result: Value) -> Result<Output> {
    lock(&context.call.mask).value(&mut result);
    let parts = result.list("content");
    let text = parts.iter().filter_map(|part| part.text("text")).collect::<Vec<_>>().join("\n");
    let structured = result.get("structuredContent").filter(|value| !value.is_null()).cloned();
    if result["isError"] == true {
        let words = Some(text).filter(|text| !text.is_empty()).or(structured.map(|value| value.to_string()));
        return Err(Error::of(
            ErrorKind::Tool,
            words.unwrap_or_else(|| "the tool failed, and gave no reason".to_owned()),
        ));
    }
    if parts.iter().any(|part| part["type"] != "text") {
        return Ok(Output::new(parts.into(), Origin::Parts(structured)));
    }
    // Many servers put JSON into a text part, and the model reads it better without the escapes.
    let parsed = || serde_json::from_str(&text).ok().filter(|value: &Value| value.is_object() || value.is_array());
    Ok(Output::new(structured.or_else(parsed).unwrap_or(Value::String(text)), Origin::Value))
}
