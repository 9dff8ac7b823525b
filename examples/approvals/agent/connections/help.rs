#[toolwire::connection(
    spec = "help.yaml",
    description = "The payment service's public help pages.",
    base_url = std::env::var("PAYMENTS_URL").unwrap_or_default(),
)]
mod help {}
