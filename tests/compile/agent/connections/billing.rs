#[toolwire::connection(spec_value = "invoices", description = "Invoices.", base_url = "https://api.example.com")]
mod billing {}
