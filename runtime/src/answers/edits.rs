//! An approver's change to a call's input.

use serde_json::Value;
use toolwire_spec::validate::{Spellings, spell};

use crate::backend::ResolvedConnection;
use crate::call::provide::{self, Preview};
use crate::call::{Policies, Validated, changed, validate};
use crate::catalog::Listing;
use crate::directory::Directory;
use crate::pause::{Edit, StoredPause};
use crate::{Context, Result};

/// Holds the new input to all that the model's was held to, and the approver to its responders. It is no edit if it
/// comes to the same input. `asked` is the paused call's context.
pub(super) async fn check_edit(
    directory: &Directory,
    session: &Context,
    asked: &Context,
    stored: &StoredPause,
    input: Value,
) -> Result<Option<Edit>> {
    let connection = directory.connection_of(asked).await?;
    let context = asked.clone().on(&connection.account);
    let (listing, _) = connection.list(&context).await?;
    let new = Version::of(&context, &connection, &listing, stored, input).await?;
    let mut as_sent = new.context.input().clone();
    spell(&mut as_sent, &new.spellings);
    if as_sent == stored.as_sent().input {
        return Ok(None);
    }
    let policies = Policies::of(directory, &connection, &new.context).await?;
    policies.check_not_denied()?;
    policies
        .check_responder(&new.context, session.caller())
        .await?;

    // An argument may depend on the input, so the new fingerprints must not hide that it has changed by itself.
    let old = Version::of(
        &context,
        &connection,
        &listing,
        stored,
        stored.pause.input.clone(),
    )
    .await?;
    if let Some(asked_with) = &stored.binding.provided
        && *asked_with != old.provided.fingerprints
    {
        return Err(changed("a provided argument"));
    }
    Ok(Some(Edit {
        input: new.context.input().clone(),
        fingerprints: new.provided.fingerprints,
        shown: new.provided.shown,
        spellings: new.spellings,
    }))
}

/// The call as it would be with one input.
struct Version {
    /// With the validated input.
    context: Context,
    provided: Preview,
    spellings: Spellings,
}

impl Version {
    async fn of(
        context: &Context,
        connection: &ResolvedConnection,
        listing: &Listing,
        stored: &StoredPause,
        input: Value,
    ) -> Result<Self> {
        let mut context = context.clone();
        let Validated {
            entry,
            view,
            spellings,
        } = validate(&mut context, connection, listing, input).await?;
        let arguments =
            provide::arguments(&context, &entry.definition, connection, listing, &view)?;
        let provided = provide::preview(&context, &arguments, &stored.pause.id).await?;
        Ok(Self {
            context,
            provided,
            spellings,
        })
    }
}
