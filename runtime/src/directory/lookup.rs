//! Finds the connection that a tool belongs to.

use std::sync::Arc;

use toolwire_spec::names::{LONGEST_NAME, SEPARATOR, before_hash};

use super::Directory;
use crate::backend::ResolvedConnection;
use crate::base::Offered;
use crate::result::{READ_TOOL, reader};
use crate::{Context, Error, ErrorKind, Result};

impl Directory {
    /// The connection that the call's tool belongs to, or is named after.
    pub async fn connection_of(&self, context: &Context) -> Result<Arc<ResolvedConnection>> {
        self.check_confinement(context)?;
        let tool = context.qualified_tool();
        if tool == READ_TOOL {
            let limits = &context.services().limits;
            return self
                .reader
                .get_or_init(|| self.local(reader(), limits))
                .clone();
        }
        if let Some(local) = self.locals.get(tool) {
            return Ok(local.clone());
        }
        let name = tool
            .split_once(SEPARATOR)
            .map_or(tool, |(connection, _)| connection);
        let resolved = Box::pin(self.resolve(context, Some(name))).await;
        match resolved.get(name)? {
            Some(connection) => Ok(connection.clone()),
            None => Err(Box::pin(self.unknown_tool(context)).await),
        }
    }

    /// Fails if a pattern of the session's is a near miss of the name of a connection or a local tool.
    pub fn check_confinement(&self, context: &Context) -> Result<()> {
        let offered = context.offered();
        for pattern in offered.patterns() {
            let mut names: Vec<&str> = self.connections.keys().map(String::as_str).collect();
            let own = match pattern.split_once(SEPARATOR) {
                // A resolver may give a connection of that very name to other callers.
                Some(_) if self.has_resolvers() => continue,
                Some((connection, _)) if !self.locals.contains_key(pattern) => connection,
                _ if pattern.starts_with('*')
                    || names.iter().any(|name| Offered::may_match(pattern, name)) =>
                {
                    continue;
                }
                _ => pattern,
            };
            names.extend(self.locals.keys().map(String::as_str));
            offered.check_spelling(own, &names)?;
        }
        Ok(())
    }

    /// The qualified name that a tool has on another connection with the same document.
    pub async fn name_on(&self, context: &Context, tool: &str, other: &str) -> Result<String> {
        let Some((own, bare)) = tool.split_once(SEPARATOR) else {
            return Err(Error::configuration(format!(
                "`{tool}` is a local tool, so it is on no connection"
            )));
        };
        let moved = format!("{other}{SEPARATOR}{bare}");
        if moved.len() <= LONGEST_NAME && before_hash(bare).is_none() {
            return Ok(moved);
        }
        // Where a long name is cut depends on the length of its connection's.
        let resolved = self.resolve(context, Some(other)).await;
        let connection = resolved.require(other)?;
        let context = context.outside_call(&connection.account);
        let limit = context.listing_limit();
        let listed = match tokio::time::timeout(limit, connection.list(&context)).await {
            Ok(listed) => listed,
            Err(_) => Err(Error::of(
                ErrorKind::Timeout,
                format!("its tools were not listed in {limit:?}"),
            )),
        };
        let (listing, _) = listed.map_err(|error| connection.blame(context.masked(error)))?;
        let heads = listing.catalog.table.heads();
        if let Some(index) = heads.iter().position(|head| head.name(own) == bare)
            && let Some(name) = listing.name(index)
        {
            return Ok(name.to_owned());
        }
        Ok(moved)
    }
}
