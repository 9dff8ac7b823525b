//! Lists several connections at once, and words the errors for names that none of them has.

use std::sync::Arc;

use futures_util::future::join_all;
use toolwire_spec::json::excerpt;
use toolwire_spec::names::{SEARCH_TOOL, SEPARATOR, nearest};

use super::{ByName, Engine};
use crate::auth::SignInRequest;
use crate::backend::ResolvedConnection;
use crate::catalog::Listing;
use crate::{Context, Error, ErrorKind, Result};

const MOST_SUGGESTIONS: usize = 5;

/// One connection's tools, or why it has none to show.
pub(crate) struct Surveyed {
    pub context: Context,
    pub connection: Arc<ResolvedConnection>,
    pub listing: Result<Listing>,
}

impl Surveyed {
    /// The index and qualified name of each tool that the model may see.
    pub fn tools(&self) -> impl Iterator<Item = (usize, &str)> {
        self.listing.iter().flat_map(Listing::kept).filter(|(_, name)| self.context.is_offered(name))
    }

    /// Whether a sign-in would let it list its tools.
    pub fn is_locked(&self) -> bool {
        self.listing.as_ref().is_err_and(|error| SignInRequest::of(error).is_some())
    }
}

pub(crate) fn unknown_connection(name: &str, connections: &ByName) -> Error {
    let all = || connections.keys().map(String::as_str);
    let close = Some(nearest(name, all(), MOST_SUGGESTIONS)).filter(|close| !close.is_empty());
    let hint = match close {
        Some(close) => format!("did you mean {}?", quoted(&close)),
        None => format!("there are {}", quoted(&all().take(20).collect::<Vec<_>>())),
    };
    Error::of(ErrorKind::UnknownTool, format!("there is no connection `{}`; {hint}", excerpt(name, 100)))
}

impl Engine {
    /// Lists the connections side by side, each within the limit. It never starts a sign-in.
    pub async fn survey<'a>(
        &self,
        context: &Context,
        connections: impl Iterator<Item = &'a Arc<ResolvedConnection>>,
    ) -> Vec<Surveyed> {
        let one = |connection: &Arc<ResolvedConnection>| {
            let (context, connection) = (context.outside_call(&connection.account), connection.clone());
            async move {
                let listing = match connection.fixed_listing() {
                    Some(listing) => Ok(listing.clone()),
                    None => Box::pin(self.list(&context, connection.clone())).await,
                };
                Surveyed { context, connection, listing }
            }
        };
        join_all(connections.map(one).collect::<Vec<_>>()).await
    }

    async fn list(&self, context: &Context, connection: Arc<ResolvedConnection>) -> Result<Listing> {
        let late = Error::of(ErrorKind::Timeout, format!("it listed no tools in {:?}", context.listing_limit()));
        let theirs = context.clone();
        let work = async move { Ok(connection.list(&theirs).await.map_err(|error| theirs.masked(error))?.0) };
        self.stalls.wait(context, late, work).await
    }

    /// For a name whose connection is unknown, or that has none.
    pub(super) async fn unknown_tool(&self, context: &Context) -> Error {
        let (name, connections) = (context.qualified_tool(), self.resolve(context, None).await.connections);
        let close = name
            .split_once(SEPARATOR)
            .map(|(connection, _)| nearest(connection, connections.keys().map(String::as_str), 2));
        let is_close = |connection: &&Arc<ResolvedConnection>| {
            close.as_ref().is_none_or(|close| close.contains(&connection.name()))
        };
        let searched: Vec<_> = connections.values().filter(is_close).chain(self.locals.values()).collect();
        let surveyed = self.survey(context, searched.into_iter()).await;
        no_such_tool(name, surveyed.iter().flat_map(Surveyed::tools).map(|(_, name)| name))
    }
}

pub(crate) fn no_such_tool<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let hint = match nearest(name, known, MOST_SUGGESTIONS) {
        close if close.is_empty() => format!("find one with `{SEARCH_TOOL}`"),
        close => format!("did you mean {}?", quoted(&close)),
    };
    Error::of(ErrorKind::UnknownTool, format!("there is no tool `{}`; {hint}", excerpt(name, 100)))
}

fn quoted(names: &[&str]) -> String {
    if names.is_empty() { "none".to_owned() } else { format!("`{}`", names.join("`, `")) }
}
