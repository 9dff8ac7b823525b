use toolwire::{connection, tool};

#[connection(url = "https://example.com/mcp", description = "The name of a built-in tool.")]
mod connection_search {}

#[connection(url = "https://example.com/mcp", description = "The name of another.")]
mod connection_call {}

/// A local tool with the name of a built-in one.
#[tool]
fn connection_call() {}

fn main() {}
