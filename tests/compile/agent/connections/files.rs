#[toolwire::connection(command = ["files"], description = "The inputs that `mistakes/inputs.rs` gets wrong.")]
mod files {}
