#[toolwire::connection(url = crate::services::url("/mcp"), description = "The support team's handbook.")]
mod handbook {}
