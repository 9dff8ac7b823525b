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
    /// Whether a sign-in would let it list its tools.
    pub fn is_locked(&self) -> bool {
        self.listing.as_ref().is_err_and(|error| SignInRequest::of(error).is_some())
    }
}

/// Lists the connections side by side, each within the limit. It never starts a sign-in.
pub(crate) async fn survey<'a>(
    context: &Context,
    connections: impl Iterator<Item = &'a Arc<ResolvedConnection>>,
) -> Vec<Surveyed> {
    let limit = context.services().limits.listing;
    let one = |connection: &Arc<ResolvedConnection>| {
        let (context, connection) = (context.outside_call(&connection.account), connection.clone());
        async move {
            let late = |_| Err(Error::of(ErrorKind::Timeout, format!("it listed no tools in {limit:?}")));
            let listing = tokio::time::timeout(limit, connection.list(&context)).await.unwrap_or_else(late);
            let listing = listing.map(|(listing, _)| listing).map_err(|error| context.masked(error));
            Surveyed { context, connection, listing }
        }
    };
    join_all(connections.map(one).collect::<Vec<_>>()).await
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
    /// For a name whose connection is unknown, or that has none.
    pub(super) async fn unknown_tool(&self, context: &Context, connections: &ByName) -> Error {
        let name = context.qualified_tool();
        let close = name
            .split_once(SEPARATOR)
            .map(|(connection, _)| nearest(connection, connections.keys().map(String::as_str), 2));
        let searched: Vec<&Arc<ResolvedConnection>> = connections
            .values()
            .filter(|connection| close.as_ref().is_none_or(|close| close.contains(&connection.name())))
            .collect();
        let surveyed = survey(context, searched.into_iter()).await;
        let tools = surveyed
            .iter()
            .filter_map(|each| each.listing.as_ref().ok())
            .flat_map(|listing| listing.kept().map(|(_, name)| name));
        no_such_tool(name, tools.chain(self.locals.keys().map(String::as_str)))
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
