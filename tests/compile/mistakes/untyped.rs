toolwire::include_connections!();

use connections::{billing, untyped};

/// Adds.
#[toolwire::tool]
fn add(left: u8, right: u8) -> u8 {
    left + right
}

fn wrong(session: toolwire::Session, error: toolwire::RunError) {
    let _ = untyped::GetInvoice::new("7");
    let _ = error.body::<billing::GetInvoice>();
    let _ = session.items(billing::GetInvoice::new("7"));
    let _ = toolwire::input!(Add { left: 1 });
}

fn main() {}
