use toolwire::{connection, tool};

#[connection(url = "https://example.com/mcp", description = "One.", description = "Another.")]
mod key {}

#[connection(url = "https://example.com/mcp", description = "Twice.", provided_arguments(org = 1, "org" = 2))]
mod argument {}

#[connection(url = "https://example.com/mcp", description = "Twice.", headers("X-Key" = "a", "X-Key" = "b"))]
mod header {}

#[connection(url = "https://example.com/mcp", description = "Twice.", rename("a" = "b", "a" = "c"))]
mod renamed {}

/// A key of a tool.
#[tool(read_only = true, read_only = false)]
fn flag() {}

fn main() {}
