#[toolwire::connection(spec_value = "invoices", description = "No types.", base_url = "https://example.com", typed = [])]
mod untyped {}
