#[toolwire::connection(spec = "github.yaml", description = "GitHub issues.", provided_arguments(owner = "acme"))]
mod github {}
