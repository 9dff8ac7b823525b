#[toolwire::connection(
    spec = "tickets.yaml",
    description = "The support team's tickets.",
    base_url = crate::services::url("/api"),
    operations(block = ["purgeTickets"]),
    auth = Auth::token(crate::services::TOKEN),
    provided_arguments(workspace = |context| context.tenant().to_owned()),
)]
mod tickets {
    use toolwire::Auth;
}
