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
const MOST_NAMED: usize = 20;

/// One connection's tools, or why it has none to show.
pub(crate) struct Surveyed {
    pub context: Context,
    pub connection: Arc<ResolvedConnection>,
    pub listing: Result<Listing>,
}

impl Surveyed {
    /// The index and qualified name of each tool that the model may see.
    pub fn tools(&self) -> impl Iterator<Item = (usize, &str)> {
        self.listing
            .iter()
            .flat_map(Listing::kept)
            .filter(|(_, name)| self.context.is_offered(name))
    }

    /// Whether a sign-in would let it list its tools.
    pub fn is_locked(&self) -> bool {
        self.listing
            .as_ref()
            .is_err_and(|error| SignInRequest::of(error).is_some())
    }
}

pub(crate) fn unknown_connection(name: &str, connections: &ByName) -> Error {
    let hint = match nearest(
        name,
        connections.keys().map(String::as_str),
        MOST_SUGGESTIONS,
    ) {
        close if close.is_empty() => format!("there are {}", first_names(connections)),
        close => format!("did you mean {}?", quoted(&close)),
    };
    Error::of(
        ErrorKind::UnknownTool,
        format!("there is no connection `{}`; {hint}", excerpt(name, 100)),
    )
}

impl Engine {
    /// Lists the connections side by side, each within the limit. It never starts a sign-in.
    pub async fn survey<'a>(
        &self,
        context: &Context,
        connections: impl Iterator<Item = &'a Arc<ResolvedConnection>>,
    ) -> Vec<Surveyed> {
        let one = |connection: &Arc<ResolvedConnection>| {
            let (context, connection) = (
                context.outside_call(&connection.account),
                connection.clone(),
            );
            async move {
                let listing = match connection.fixed_listing() {
                    Some(listing) => Ok(listing.clone()),
                    None => Box::pin(self.list(&context, connection.clone())).await,
                };
                Surveyed {
                    context,
                    connection,
                    listing,
                }
            }
        };
        join_all(connections.map(one).collect::<Vec<_>>()).await
    }

    async fn list(
        &self,
        context: &Context,
        connection: Arc<ResolvedConnection>,
    ) -> Result<Listing> {
        let late = Error::of(
            ErrorKind::Timeout,
            format!("it listed no tools in {:?}", context.listing_limit()),
        );
        let theirs = context.clone();
        let work = async move {
            Ok(connection
                .list(&theirs)
                .await
                .map_err(|error| theirs.masked(error))?
                .0)
        };
        self.stalls.wait(context, late, work).await
    }

    /// For a name whose connection is unknown, or that has none.
    pub(super) async fn unknown_tool(&self, context: &Context) -> Error {
        let (name, connections) = (
            context.qualified_tool(),
            self.resolve(context, None).await.connections,
        );
        let close = name
            .split_once(SEPARATOR)
            .map(|(connection, _)| nearest(connection, connections.keys().map(String::as_str), 2));
        let is_close = |connection: &&Arc<ResolvedConnection>| {
            close
                .as_ref()
                .is_none_or(|close| close.contains(&connection.name()))
        };
        let searched: Vec<_> = connections
            .values()
            .filter(is_close)
            .chain(self.locals.values())
            .collect();
        let surveyed = self.survey(context, searched.into_iter()).await;
        let error = no_such_tool(
            name,
            surveyed
                .iter()
                .flat_map(Surveyed::tools)
                .map(|(_, name)| name),
        );
        match close {
            Some(close) if close.is_empty() && !connections.is_empty() => {
                error.reworded(|message| {
                    format!(
                        "{message} (a name starts with one of these connections: {})",
                        first_names(&connections)
                    )
                })
            }
            _ => error,
        }
    }
}

pub(crate) fn no_such_tool<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let hint = match nearest(name, known, MOST_SUGGESTIONS) {
        close if close.is_empty() => format!("find one with `{SEARCH_TOOL}`"),
        close => format!("did you mean {}?", quoted(&close)),
    };
    Error::of(
        ErrorKind::UnknownTool,
        format!("there is no tool `{}`; {hint}", excerpt(name, 100)),
    )
}

fn first_names(connections: &ByName) -> String {
    quoted(
        &connections
            .keys()
            .map(String::as_str)
            .take(MOST_NAMED)
            .collect::<Vec<_>>(),
    )
}

fn quoted(names: &[&str]) -> String {
    if names.is_empty() {
        "none".to_owned()
    } else {
        format!("`{}`", names.join("`, `"))
    }
}
