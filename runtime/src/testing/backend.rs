//! Stands around a connection's backend. An operation is answered at the end of its middleware, so its request is built
//! as usual. An MCP or local tool is answered in the place of its call.

use std::sync::Arc;

use reqwest::Response;
use toolwire_spec::names::{SEPARATOR, suggestion};

use super::fakes::Mode;
use super::made_up::Described;
use super::recorded::Recorded;
use super::reply::Fault;
use super::store::Apart;
use super::{Fakes, Reply, Request};
use crate::backend::{Backend, Backends, Call, ResolvedConnection, Sending, StandIn, Tools};
use crate::base::{lock, run_blocking_if};
use crate::connection::Kind;
use crate::middleware::{self, Middleware, Next};
use crate::store::Store;
use crate::{Connection, Context, Error, Result, Secret, transport};

impl StandIn for Fakes {
    fn backend(&self, settings: &mut Connection, real: &Backends) -> Result<Box<dyn Backend>> {
        #[cfg(feature = "documents")]
        if let Kind::Document(document) = &mut settings.kind {
            *document = document.with_samples();
        }
        Ok(Box::new(Faked {
            fakes: self.clone(),
            real: real.of(&settings.kind)?,
        }))
    }

    fn learn_names(&self, names: &mut dyn Iterator<Item = &String>, has_resolvers: bool) {
        let known = &mut *lock(&self.shared.known);
        known.names.extend(names.cloned());
        known.has_resolvers |= has_resolvers;
    }

    fn replace_storage(&self, store: &mut Option<Arc<dyn Store>>, keys: &mut [Secret]) {
        if self.is_offline() {
            *store = store.take().map(|store| Arc::new(Apart(store)) as _);
        }
        if let Some(credential) = self.credential() {
            keys.iter_mut()
                .filter(|key| key.is_read())
                .for_each(|key| *key = Secret::new(credential.repeat(2)));
        }
    }
}

struct Faked {
    fakes: Fakes,
    real: Box<dyn Backend>,
}

#[async_trait::async_trait]
impl Backend for Faked {
    async fn list(&self, connection: &ResolvedConnection, context: &Context) -> Result<Tools> {
        if let Some(given) = lock(&self.fakes.shared.tools).get(connection.name()) {
            return Ok(Tools::Fixed(given.clone()));
        }
        #[cfg(feature = "mcp")]
        if self.fakes.is_offline()
            && matches!(connection.settings.kind, Kind::Mcp(_))
            && connection.settings.mcp.pin.is_none()
        {
            return Err(connection.blame(Error::configuration(
                "a fake of an MCP server needs its tools: pin them with `toolwire sync`, or give them to `Fakes::tools`",
            )));
        }
        let tools = self.real.list(connection, context).await?;
        if self.fakes.mode == Mode::Record
            && let Some(listed) = self.real.listed(connection, context).await?
        {
            lock(&self.fakes.shared.recording)
                .tools
                .insert(connection.name().to_owned(), listed);
        }
        Ok(tools)
    }

    async fn prepare<'a>(&'a self, mut call: Call<'a>) -> Result<Sending<'a>> {
        self.check_stubs(&call)?;
        let (catalog, name) = (call.listing.catalog.clone(), call.context.qualified_tool());
        let index = call.listing.find(name).unwrap_or_default();
        let tool = Described {
            entry: catalog.entry(index)?,
            catalog,
            index,
            seed: self.fakes.seed,
        };
        let exchange = Exchange {
            fakes: self.fakes.clone(),
            tool,
            request: Request::of(&call),
        };
        if call.tool.definition.plan().is_some() {
            call.middleware = Some(
                call.connection
                    .middleware
                    .iter()
                    .cloned()
                    .chain([Arc::new(exchange) as _])
                    .collect(),
            );
            return self.real.prepare(call).await;
        }
        let Call { context, sent, .. } = call;
        let is_local = matches!(call.connection.settings.kind, Kind::Local(..));
        if is_local && !exchange.has_stub() {
            return self.real.prepare(call).await;
        }
        let real = if exchange.is_real() {
            Some(self.real.prepare(call).await?)
        } else {
            None
        };
        Ok(Box::pin(async move {
            let request = exchange.request.clone().masked(&context.mask());
            exchange.fakes.note(&request);
            let Some(real) = real else {
                let reply = exchange.reply(request, context, "").await?;
                let attempt = sent.attempt();
                if reply.is_reached() {
                    attempt.answered();
                } else {
                    attempt.did_nothing();
                }
                return reply.into_tool_reply();
            };
            let result = real.await;
            exchange.record(&request, context, "", || {
                Recorded::of_result(&result, sent.may_have_run())
            });
            result
        }))
    }

    async fn connect(&self, connection: &ResolvedConnection, context: &Context) -> Result<()> {
        match self.fakes.is_offline() {
            true => connection.credential(context).await.map(drop),
            false => self.real.connect(connection, context).await,
        }
    }
}

impl Faked {
    /// A stub with a misspelt name would be passed over in silence.
    fn check_stubs(&self, call: &Call<'_>) -> Result<()> {
        let (stubs, known) = (
            lock(&self.fakes.shared.stubs),
            lock(&self.fakes.shared.known),
        );
        let is_wrong = |name: &&String| match name.split_once(SEPARATOR) {
            Some((connection, _)) if connection == call.connection.name() => {
                call.listing.find(name).is_none()
            }
            Some((connection, _)) if known.has_resolvers || known.names.contains(connection) => {
                false
            }
            _ => !known.names.contains(*name),
        };
        let Some(name) = stubs.keys().filter(is_wrong).min() else {
            return Ok(());
        };
        let tools = call.listing.kept().map(|(_, name)| name);
        let hint = suggestion(name, tools.chain(known.names.iter().map(String::as_str)));
        Err(Error::configuration(format!(
            "a stub is for `{name}`, which is no tool{hint}"
        )))
    }
}

/// One call, which may send several requests.
struct Exchange {
    fakes: Fakes,
    tool: Described,
    /// Its secrets are not masked yet.
    request: Request,
}

impl Exchange {
    fn has_stub(&self) -> bool {
        lock(&self.fakes.shared.stubs).contains_key(&self.request.tool)
    }

    fn is_real(&self) -> bool {
        !self.fakes.is_offline() && !self.has_stub()
    }

    /// `origin` is where an operation's request goes.
    async fn reply(&self, request: Request, context: &Context, origin: &str) -> Result<Reply> {
        let stub = lock(&self.fakes.shared.stubs).get(&request.tool).cloned();
        let reply = match stub {
            Some(stub) => stub(&request, context, &self.tool),
            None if self.fakes.mode == Mode::Replay => {
                let is_read = self.tool.entry.definition.annotations["readOnlyHint"] == true;
                return Ok(lock(&self.fakes.shared.recording).replay(&request, origin, is_read));
            }
            None => Reply::fake(),
        };
        // A large schema takes long. Tokio's paused clock does not jump while a blocking task runs.
        let tool = self.tool.clone();
        run_blocking_if(true, move || tool.complete(reply, &request)).await
    }

    fn record(
        &self,
        request: &Request,
        context: &Context,
        origin: &str,
        reply: impl FnOnce() -> Option<Recorded>,
    ) {
        if let Some(reply) = (self.fakes.mode == Mode::Record).then(reply).flatten() {
            lock(&self.fakes.shared.recording).add(request, reply, context, origin);
        }
    }
}

#[async_trait::async_trait]
impl Middleware for Exchange {
    async fn handle(
        &self,
        context: Context,
        outgoing: middleware::Request,
        next: Next,
    ) -> Result<Response> {
        let (mut request, origin) = (
            self.request.clone().sent_as(&outgoing),
            outgoing.url().origin().ascii_serialization(),
        );
        let most = context.services().limits.response_bytes;
        if !self.is_real() {
            // This also refuses a request that a middleware has moved, as sending it would.
            let upload = outgoing
                .into_outgoing()?
                .streamed
                .map(|upload| upload.open())
                .transpose()?;
            if let Some(mut upload) = upload.map(|body| Response::from(http::Response::new(body))) {
                request.body = transport::read(&mut upload, most, |_| {})
                    .await
                    .unwrap_or_default();
            }
            let request = request.masked(&context.mask());
            self.fakes.note(&request);
            let reply = self.reply(request, &context, &origin).await?;
            if reply.is_reached() {
                next.count_as_sent();
            }
            return reply.into_response();
        }
        let (request, was_sent) = (request.masked(&context.mask()), next.watch());
        self.fakes.note(&request);
        if self.fakes.mode != Mode::Record {
            return next.run(outgoing).await;
        }
        let read = async {
            let mut response = next.run(outgoing).await?;
            let bytes = transport::read(&mut response, most, |_| {}).await?;
            Ok((
                response.status(),
                std::mem::take(response.headers_mut()),
                bytes,
            ))
        };
        let read: Result<_> = read.await;
        self.record(&request, &context, &origin, || match &read {
            Ok((status, headers, bytes)) => {
                let declared = self
                    .tool
                    .entry
                    .definition
                    .plan()
                    .map_or(&[][..], |plan| &plan.response_headers);
                Some(Recorded::of_response(
                    status.as_u16(),
                    headers,
                    declared,
                    &context.mask().file(bytes),
                ))
            }
            Err(error) => Fault::of(error, was_sent()).map(Recorded::of_fault),
        });
        read.map(|(status, headers, bytes)| middleware::respond(status, headers, bytes))
    }
}
