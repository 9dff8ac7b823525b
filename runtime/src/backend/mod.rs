//! The kinds of tool: OpenAPI operations, MCP tools and local functions, behind one trait.

mod local;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "openapi")]
mod openapi;
mod prepared;
mod resolved;
mod sent;
mod throttle;

use std::sync::Arc;

use std::time::Instant;

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::auth::Credential;
use crate::base::{Reply, Resumption, Uploads};
use crate::catalog::{Catalog, Entry, Listing};
use crate::connection::Kind;
use crate::middleware::{Chain, Middleware};
use crate::store::Store;
use crate::{Connection, Context, Error, Limits, Result, Secret};
#[cfg(feature = "cli")]
pub(crate) use openapi::documents::pull;
pub(crate) use prepared::{Dispatch, PreparedCall};
pub(crate) use resolved::ResolvedConnection;
pub(crate) use sent::{Delivery, Sent};

#[async_trait::async_trait]
pub(crate) trait Backend: Send + Sync {
    /// The tools that the caller has.
    async fn list(&self, connection: &ResolvedConnection, context: &Context) -> Result<Tools>;

    /// Does all that comes before sending. Nothing is sent until the future that it gives is polled.
    async fn prepare<'a>(&'a self, call: Call<'a>) -> Result<Sending<'a>>;

    /// Finds out whether the caller has to sign in, without calling a tool.
    async fn connect(&self, connection: &ResolvedConnection, context: &Context) -> Result<()> {
        connection.credential(context).await.map(drop)
    }

    /// Finds out whether the settings resolve and the server answers, without calling a tool.
    async fn check_health(&self, connection: &ResolvedConnection, context: &Context) -> Result<()> {
        self.connect(connection, context).await
    }

    /// The caller's tools as an MCP server lists them, unless they are known without asking it.
    #[cfg(feature = "testing")]
    async fn listed(&self, _: &ResolvedConnection, _: &Context) -> Result<Option<Value>> {
        Ok(None)
    }

    /// What the service offers now, if the connection is of a kind that has a pin.
    #[cfg(feature = "cli")]
    async fn pin(
        &self,
        _: &ResolvedConnection,
        _: &Context,
        _: Pull<'_>,
    ) -> Result<Option<toolwire_spec::pin::Pin>> {
        Ok(None)
    }
}

/// Puts a backend of its own around that of each connection, for tests.
pub(crate) trait StandIn: Send + Sync {
    /// It may change the connection for that. `real` makes the connection's own backend.
    fn backend(&self, settings: &mut Connection, real: &Backends) -> Result<Box<dyn Backend>>;

    /// Is told a registry's static connections and local tools, and whether resolvers may add connections.
    fn learn_names(&self, names: &mut dyn Iterator<Item = &String>, has_resolvers: bool);

    /// May put a store and encryption keys of its own in the place of a registry's.
    fn replace_storage(&self, store: &mut Option<Arc<dyn Store>>, keys: &mut [Secret]);
}

pub(crate) enum Tools {
    /// The same for every caller, and for good.
    Fixed(Arc<Catalog>),
    /// What a server listed for this caller.
    #[cfg_attr(not(feature = "mcp"), allow(dead_code))]
    Listed(Arc<Catalog>, Box<Access>),
}

/// What it took to list a server's tools, which then serves the call too.
pub(crate) struct Access {
    pub credential: Credential,
    /// Keeps the client open for as long as this is held.
    _lease: Box<dyn Send + Sync>,
}

/// A validated and approved call.
#[cfg_attr(not(all(feature = "openapi", feature = "mcp")), allow(dead_code))]
pub(crate) struct Call<'a> {
    pub connection: &'a ResolvedConnection,
    pub listing: &'a Listing,
    pub tool: &'a Entry,
    pub context: &'a Context,
    /// The context for the call's own headers, which may see the approver.
    pub with_approver: &'a Context,
    /// With the provided arguments.
    pub input: &'a Value,
    /// The places in `input` that the app filled.
    pub provided: &'a [&'a [String]],
    /// The query of a server's link to a further page.
    pub linked_query: &'a [String],
    /// How many pages of its list the call has read, if it reads one.
    pub page: Option<usize>,
    pub credential: Credential,
    /// Takes the place of the connection's middleware.
    pub middleware: Option<Chain>,
    pub uploads: &'a Uploads,
    /// Whether the body of a successful response is left unread.
    pub streams: bool,
    pub deadline: Instant,
    /// Whether a person has approved it, so that it is not sent again after a failure.
    pub is_approved: bool,
    pub sent: &'a Sent,
    pub resumption: Resumption,
}

/// Sends a call, and gives its reply with nothing masked yet.
pub(crate) type Sending<'a> = BoxFuture<'a, Result<Reply>>;

/// How to pull a document for its pin.
#[cfg(feature = "cli")]
pub(crate) struct Pull<'a> {
    /// Without them the document's server gets the connection's own, if it is the API's server too.
    pub headers: Option<&'a reqwest::header::HeaderMap>,
    /// Is told how many bytes have come.
    pub progress: &'a mut (dyn FnMut(usize) + Send),
}

/// What the backends of one registry share, since a resolver makes its connections anew for each call.
pub(crate) struct Backends {
    /// The registry's own.
    middleware: Vec<Arc<dyn Middleware>>,
    stand_in: Option<Arc<dyn StandIn>>,
    throttle: Arc<throttle::Throttle>,
    #[cfg(feature = "documents")]
    documents: Arc<openapi::documents::Cache>,
    #[cfg(feature = "mcp")]
    pool: Arc<mcp::Pool>,
}

impl Backends {
    #[cfg_attr(not(feature = "mcp"), allow(unused_variables))]
    pub fn new(
        limits: &Limits,
        middleware: Vec<Arc<dyn Middleware>>,
        stand_in: Option<Arc<dyn StandIn>>,
    ) -> Self {
        Self {
            middleware,
            stand_in,
            throttle: Arc::default(),
            #[cfg(feature = "documents")]
            documents: Arc::default(),
            #[cfg(feature = "mcp")]
            pool: Arc::new(mcp::Pool::new(limits)),
        }
    }

    /// Closes the MCP clients.
    pub async fn close(&self) {
        #[cfg(feature = "mcp")]
        self.pool.close().await;
    }

    pub fn of(&self, kind: &Kind) -> Result<Box<dyn Backend>> {
        Ok(match kind {
            #[cfg(feature = "openapi")]
            Kind::Compiled(catalog, url) => {
                Box::new(openapi::OpenApi::Compiled(catalog.clone(), *url))
            }
            #[cfg(feature = "documents")]
            Kind::Document(document) => Box::new(openapi::OpenApi::Document(
                document.clone(),
                self.documents.clone(),
            )),
            #[cfg(feature = "mcp")]
            Kind::Mcp(server) => Box::new(mcp::Mcp {
                server: server.clone(),
                pool: self.pool.clone(),
            }),
            Kind::Local(catalog, run) => Box::new(local::Local {
                catalog: catalog.clone(),
                run: run.clone(),
            }),
            Kind::Dynamic(..) => {
                return Err(Error::configuration(
                    "a resolver cannot return another resolver",
                ));
            }
        })
    }
}
