//! Finds a call's tool, and checks its input.

use std::sync::Arc;

use serde_json::Value;
use toolwire_spec::validate::Spellings;

use crate::backend::ResolvedConnection;
use crate::catalog::{Checked, ERROR_SIGNATURE, Entry, Listing, View, signature};
use crate::context::Annotations;
use crate::directory::no_such_tool;
use crate::result::READ_TOOL;
use crate::{Context, ErrorKind, Result};

pub(crate) struct Validated {
    pub entry: Arc<Entry>,
    pub view: Arc<View>,
    pub spellings: Spellings,
}

/// Finds the tool, and puts the input into the context once it is valid.
pub(crate) async fn validate(
    context: &mut Context,
    connection: &ResolvedConnection,
    listing: &Listing,
    input: Value,
) -> Result<Validated> {
    let index = find(context, listing)?;
    let (entry, view) = connection.view(listing, index, context).await?;
    let limits = &context.services().limits;
    let Checked { input, spellings } =
        match view.check(input, &entry, &listing.catalog, limits).await {
            Ok(checked) => checked,
            Err(error) if error.kind() == ErrorKind::InvalidInput => {
                let name = context.qualified_tool();
                let signature = signature(&view.schema, &listing.catalog.table, ERROR_SIGNATURE);
                return Err(
                    error.reworded(|problems| format!("{problems}\nSignature: {name}{signature}"))
                );
            }
            Err(error) => return Err(error),
        };
    context.set_input(Annotations::Of(entry.clone()), input);
    Ok(Validated {
        entry,
        view,
        spellings,
    })
}

/// The tool's index. One that the caller is not offered is unknown.
fn find(context: &Context, listing: &Listing) -> Result<usize> {
    let name = context.qualified_tool();
    if let Some(index) = listing.find(name)
        && (name == READ_TOOL || context.is_offered(name))
    {
        return Ok(index);
    }
    let names = listing.kept().map(|(_, name)| name);
    Err(no_such_tool(
        name,
        names.filter(|name| context.is_offered(name)),
    ))
}
