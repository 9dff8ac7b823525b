//! Finds a call's tool, and checks its input.

use std::sync::Arc;

use serde_json::Value;
use toolwire_spec::validate::Spellings;

use crate::backend::ResolvedConnection;
use crate::catalog::signature::{
    ERROR_SIGNATURE, Focus, SHORTENED, fitting, place_within, signature,
};
use crate::catalog::{Checked, Entry, Listing, View};
use crate::context::Annotations;
use crate::directory::no_such_tool;
use crate::result::READ_TOOL;
use crate::{Context, Error, ErrorKind, Result};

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
                return Err(error.reworded(|problems| {
                    with_shape(problems, context.qualified_tool(), &view, listing)
                }));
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

/// Adds the tool's signature to the problems. If that is shortened, it also adds the shape around the first problem.
fn with_shape(problems: &str, tool: &str, view: &View, listing: &Listing) -> String {
    let table = &listing.catalog.table;
    let focus = Focus::default();
    let whole = signature(&view.schema, table, ERROR_SIGNATURE, &focus);
    // Each problem starts with its place, in backticks.
    let first_place = problems.split('`').nth(1).unwrap_or_default();
    if whole.ends_with(SHORTENED)
        && let Some((holder, _)) = first_place.rsplit_once('.')
        && let Some(schema) = place_within(&view.schema, table, holder)
    {
        let short = signature(&view.schema, table, ERROR_SIGNATURE / 4, &focus);
        let (shape, _) = fitting(&schema, table, ERROR_SIGNATURE, &focus);
        return format!("{problems}\nSignature: {tool}{short}\nAt `{holder}`: {shape}");
    }
    format!("{problems}\nSignature: {tool}{whole}")
}

/// The tool's index. One that the caller is not offered is unknown.
fn find(context: &Context, listing: &Listing) -> Result<usize> {
    let name = context.qualified_tool();
    if let Some(index) = listing.find(name)
        && (name == READ_TOOL || listing.is_offered(index, context.offered()))
    {
        context.note_known_tool();
        return Ok(index);
    }
    Err(no_such_tool(
        name,
        listing.offered(context.offered()).map(|(_, name)| name),
    ))
}

/// Fails if a provided argument does not confine the tool, which is then only for the app's own typed calls.
pub(super) fn check_confined(
    context: &Context,
    connection: &ResolvedConnection,
    listing: &Listing,
) -> Result<()> {
    let index = find(context, listing)?;
    if !listing.is_withheld(index) {
        return Ok(());
    }
    let lacking = connection
        .settings
        .provided
        .iter()
        .map(|(key, _)| key)
        .filter(|key| !listing.takes(index, key));
    for argument in lacking {
        listing
            .check_provided(argument)
            .map_err(|error| connection.blame(error))?;
        tracing::warn!(
            tool = context.qualified_tool(),
            argument,
            "a model cannot call a tool that lacks a provided argument; `undeclared_arguments` can accept it"
        );
    }
    // The model reads the message, and is not to learn the argument's name.
    Err(Error::configuration(
        "this tool cannot be called, as it lacks an argument that the app has to provide",
    ))
}
