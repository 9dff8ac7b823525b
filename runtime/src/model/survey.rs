//! Lists several connections at once, and words the errors for names that none of them has.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;
use toolwire_spec::json::excerpt;
use toolwire_spec::names::{SEARCH_TOOL, SEPARATOR, nearest};

use crate::catalog::Listing;
use crate::connection::Bound;
use crate::util::lock;
use crate::{Context, Error, ErrorKind, Result, Session};

const MOST_SUGGESTIONS: usize = 5;

/// One connection's tools, or why it has none to show.
pub(super) struct Surveyed {
    pub context: Context,
    pub bound: Arc<Bound>,
    pub listing: Result<Listing>,
}

impl Surveyed {
    /// Whether a sign-in would let it list its tools.
    pub fn is_locked(&self) -> bool {
        self.listing.as_ref().is_err_and(|error| error.demand().is_some())
    }
}

/// Lists the connections side by side, each within the limit. It never starts a sign-in.
pub(super) async fn survey<'a>(session: &Session, connections: impl Iterator<Item = &'a Arc<Bound>>) -> Vec<Surveyed> {
    let limit = session.registry.0.limits.listing;
    let one = |bound: &Arc<Bound>| {
        let (context, bound) = (Context::new(session, Default::default()).on(bound), bound.clone());
        async move {
            let late = |_| Err(Error::of(ErrorKind::Timeout, format!("it listed no tools in {limit:?}")));
            let listing = tokio::time::timeout(limit, bound.listing(&context)).await.unwrap_or_else(late);
            let listing = listing.map_err(|error| lock(&context.call.mask).error(error));
            Surveyed { context, bound, listing }
        }
    };
    join_all(connections.map(one).collect::<Vec<_>>()).await
}

pub(crate) fn unknown_connection(name: &str, connections: &BTreeMap<String, Arc<Bound>>) -> Error {
    let all = || connections.keys().map(String::as_str);
    let close = Some(nearest(name, all(), MOST_SUGGESTIONS)).filter(|close| !close.is_empty());
    let hint = match close {
        Some(close) => format!("did you mean {}?", quoted(&close)),
        None => format!("there are {}", quoted(&all().take(20).collect::<Vec<_>>())),
    };
    Error::of(ErrorKind::UnknownTool, format!("there is no connection `{}`; {hint}", excerpt(name, 100)))
}

/// For a name whose connection is unknown, or that has none.
pub(crate) async fn unknown_tool(context: &Context, connections: &BTreeMap<String, Arc<Bound>>) -> Error {
    let name = context.qualified_tool();
    let close = name
        .split_once(SEPARATOR)
        .map(|(connection, _)| nearest(connection, connections.keys().map(String::as_str), 2));
    let searched: Vec<&Arc<Bound>> =
        connections.values().filter(|bound| close.as_ref().is_none_or(|close| close.contains(&bound.name()))).collect();
    let surveyed = survey(&context.session, searched.into_iter()).await;
    let tools = surveyed
        .iter()
        .filter_map(|each| each.listing.as_ref().ok())
        .flat_map(|listing| listing.kept().map(|(_, name)| name));
    no_such_tool(name, tools.chain(context.shared().locals.names()))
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
