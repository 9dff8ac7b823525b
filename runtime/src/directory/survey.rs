//! Lists several connections at once, and words the errors for names that none of them has.

use std::sync::Arc;

use futures_util::future::join_all;
use toolwire_spec::json::excerpt;
use toolwire_spec::names::{SEARCH_TOOL, SEPARATOR, nearest};

use super::{ByName, Directory};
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
            .flat_map(|listing| listing.offered(self.context.offered()))
    }

    /// What its server tells a model about itself.
    pub fn instructions(&self) -> Option<&str> {
        Some(self.listing.as_ref().ok()?.catalog.table.instructions())
            .filter(|text| !text.is_empty())
    }

    /// Whether a sign-in would let it list its tools.
    pub fn is_locked(&self) -> bool {
        self.listing
            .as_ref()
            .is_err_and(|error| SignInRequest::of(error).is_some())
    }
}

pub(crate) fn unknown_connection(name: &str, connections: &ByName) -> Error {
    let close = nearest(
        name,
        connections.keys().map(String::as_str),
        MOST_SUGGESTIONS,
    );
    let hint = if close.is_empty() {
        format!("there are {}", first_names(connections))
    } else {
        format!("did you mean {}?", quoted(&close))
    };
    Error::of(
        ErrorKind::UnknownTool,
        format!("there is no connection `{}`; {hint}", excerpt(name, 100)),
    )
}

impl Directory {
    /// Lists the connections side by side, each within the limit. It never starts a sign-in.
    pub async fn survey<'a>(
        &self,
        context: &Context,
        connections: impl Iterator<Item = &'a Arc<ResolvedConnection>>,
    ) -> Vec<Surveyed> {
        let mut surveys = Vec::new();
        for connection in connections {
            let context = context.outside_call(&connection.account);
            let connection = connection.clone();
            surveys.push(async move {
                let listing = if connection.has_fixed_listing() {
                    connection.list(&context).await.map(|(listing, _)| listing)
                } else {
                    Box::pin(self.list(&context, connection.clone())).await
                };
                Surveyed {
                    context,
                    connection,
                    listing,
                }
            });
        }
        join_all(surveys).await
    }

    async fn list(
        &self,
        context: &Context,
        connection: Arc<ResolvedConnection>,
    ) -> Result<Listing> {
        let limit = context.listing_limit();
        let late = Error::of(
            ErrorKind::Timeout,
            format!("it listed no tools in {limit:?}"),
        );
        let own_context = context.clone();
        let work = async move {
            match connection.list(&own_context).await {
                Ok((listing, _)) => Ok(listing),
                Err(error) => Err(own_context.masked(error)),
            }
        };
        self.stalls.wait(context, late, work).await
    }

    /// The error for a name whose connection is unknown, or that has none.
    pub(super) async fn unknown_tool(&self, context: &Context) -> Error {
        let name = context.qualified_tool();
        let connections = self.resolve(context, None).await.connections;
        let mut searched: Vec<&Arc<ResolvedConnection>> = connections.values().collect();
        if let Some((written, _)) = name.split_once(SEPARATOR) {
            let close = nearest(written, connections.keys().map(String::as_str), 2);
            searched.retain(|connection| close.contains(&connection.name()));
        }
        let none_is_close = searched.is_empty() && !connections.is_empty();
        searched.extend(self.locals.values());

        let surveyed = self.survey(context, searched.into_iter()).await;
        let known = surveyed
            .iter()
            .flat_map(Surveyed::tools)
            .map(|(_, name)| name);
        let error = no_such_tool(name, known);
        if none_is_close {
            let names = first_names(&connections);
            return error.reworded(|message| {
                format!("{message} (a name starts with one of these connections: {names})")
            });
        }
        error
    }
}

pub(crate) fn no_such_tool<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let close = nearest(name, known, MOST_SUGGESTIONS);
    let hint = if close.is_empty() {
        format!("find one with `{SEARCH_TOOL}`")
    } else {
        format!("did you mean {}?", quoted(&close))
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
