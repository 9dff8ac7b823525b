#[toolwire::connection(
    url = std::env::var("PINNED_URL").unwrap_or("https://mcp.example.com/mcp".to_owned()),
    description = "A server with a pin.",
    tools(block = ["drop.everything"]),
    provided_arguments(team = "blue"),
)]
mod pinned {}
