#[toolwire::connection(
    spec = "kinds.yaml",
    description = "Each kind of generated type.",
    auth = toolwire::Auth::env("KINDS_TOKEN"),
    headers("X-Team" = "core"),
    provided_arguments(org = "acme"),
    undeclared_arguments = "accept",
    rename("old/name" = "renamed"),
)]
mod kinds {}
