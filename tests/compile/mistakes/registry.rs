#[toolwire::connection(spec = "openapi.json", description = "Has a document.")]
mod billing {}

fn main() {
    let _ = toolwire::registry![billing];
}
