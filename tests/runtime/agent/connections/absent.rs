#[cfg(any())]
#[toolwire::connection(url = "https://mcp.example.com/mcp", description = "Compiled out.", auth = no_such_function)]
mod absent {}
