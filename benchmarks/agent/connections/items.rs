#[toolwire::connection(spec = "items.yaml", description = "Items, as many as are asked for.")]
mod items {}
