//! Inner doc comments and imports work in a connection file.

#[toolwire::connection(
    spec = "awkward.yaml",
    description = "Everything that trips a generator up.",
    provided_arguments(org = organisation, "body.owner" = "me"),
    undeclared_arguments = "accept",
    headers("X-Tenant" = |context| context.tenant().to_owned()),
    rename("old/name" = "renamed"),
)]
mod awkward {
    use toolwire::Context;

    /// The organisation that a call is confined to.
    pub async fn organisation(context: Context) -> toolwire::Result<String> {
        Ok(format!("{}-{}", context.session_id(), context.tool()))
    }
}
