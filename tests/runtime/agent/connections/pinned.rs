#[toolwire::connection(
    url = crate::PINNED_URL.take().unwrap_or("https://mcp.example.com/mcp".to_owned()),
    description = "A server with a pin.",
    tools(block = ["drop.everything"]),
    overlay = "pinned.overlay.yaml",
    provided_arguments(team = "blue"),
)]
mod pinned {}
