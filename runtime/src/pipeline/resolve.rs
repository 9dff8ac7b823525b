//! From a tool's name and input to its connection and a validated call.

use std::sync::Arc;

use serde_json::Value;
use toolwire_spec::names::SEPARATOR;

use crate::catalog::{Listing, View};
use crate::connection::{self, Bound};
use crate::{Context, ErrorKind, Result, model};

/// The connection that the call's tool belongs to, or is named after.
pub(super) async fn connection(context: &Context) -> Result<Arc<Bound>> {
    let name = context.qualified_tool();
    if let Some(local) = context.shared().locals.get(name) {
        return Ok(local.clone());
    }
    let connections = connection::resolve(&context.session).await?;
    match connections.get(name.split_once(SEPARATOR).map_or(name, |(connection, _)| connection)) {
        Some(bound) => Ok(bound.clone()),
        None => Err(Box::pin(model::unknown_tool(context, &connections)).await),
    }
}

/// Finds the tool and validates the input, which the context then holds.
pub(super) async fn validate(context: &Context, bound: &Bound, listing: &Listing, input: Value) -> Result<Arc<View>> {
    let name = context.qualified_tool();
    let index = listing.find(name).ok_or_else(|| model::no_such_tool(name, listing.kept().map(|(_, name)| name)))?;
    let (entry, view) = listing.view(index, bound, context).await?;
    let table = &listing.catalog.table;
    let input =
        view.check(input, &entry.definition, table, &context.shared().limits).map_err(|error| match error.kind() {
            ErrorKind::InvalidInput => error.reworded(|problems| {
                format!(
                    "{problems}\nSignature: {name}{}",
                    model::signature(&view.schema, table, model::ERROR_SIGNATURE)
                )
            }),
            _ => error,
        })?;
    context.call.checked.get_or_init(|| (entry, input));
    Ok(view)
}

/// The context and connection of a paused call, for the policies that judge an answer to it.
pub(crate) async fn recall(context: &Context, input: Value) -> Result<(Context, Arc<Bound>)> {
    let bound = connection(context).await?;
    let context = context.on(&bound);
    let listing = bound.listing(&context).await?;
    validate(&context, &bound, &listing, input).await?;
    Ok((context, bound))
}
