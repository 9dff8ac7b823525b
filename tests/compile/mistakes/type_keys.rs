use toolwire::connection;

#[connection(url = "https://example.com/mcp", description = "No list.", typed = "a", reads = [a], content = 1)]
mod lists {}

#[connection(url = "https://example.com/mcp", description = "No type.", formats(uuid = "Uuid"))]
mod quoted {}

#[connection(url = "https://example.com/mcp", description = "An unknown type.", formats(uuid = Uid))]
mod unknown {}

#[connection(url = "https://example.com/mcp", description = "No document.", typed_errors = true)]
mod errors {}

#[connection(spec = "a.json", description = "Not for it.", typed_errors = "yes", resources = true, stale_overlays = ["b.yaml"])]
mod document {}

fn main() {}
