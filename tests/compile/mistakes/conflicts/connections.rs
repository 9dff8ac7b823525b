mod sales {
    #[toolwire::connection(url = "https://example.com/sales", description = "One.")]
    mod crm {}
}

mod support {
    #[toolwire::connection(url = "https://example.com/support", description = "Another.")]
    mod crm {}
}

fn main() {
    let _ = toolwire::registry![sales::crm, support::crm];
}
