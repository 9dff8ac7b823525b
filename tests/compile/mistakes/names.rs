use toolwire::{connection, tool};

#[connection(url = "https://example.com/mcp", description = "A bad name.")]
mod two__words {}

#[connection(url = "https://example.com/mcp", description = "A long name.")]
mod a_name_that_goes_on_for_too_many_characters {}

#[connection(url = "https://example.com/mcp", description = "Not a module.")]
struct Service;

#[tool]
fn undescribed() {}

/// Borrows.
#[tool(readonly = true)]
fn borrowing(_text: &str) {}

fn main() {}
