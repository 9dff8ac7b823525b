//! Shows what a model is given, then makes a typed call and two calls as a model makes them.

mod services;

use connections::tickets::CreateTicket;
use connections::tickets::types::{NewTicket, Priority};
use toolwire::model::ToolDefinition;
use toolwire::{ToolCall, json};

toolwire::include_connections!();

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    services::start().await?;
    let registry = connections::registry().build()?;
    let session = registry.session("chat-1").tenant("acme").user("user-1");

    println!("== What the model is given\n{}\n", session.listing().await?);
    for tool in ToolDefinition::fixed() {
        println!("{}: {}", tool.name, tool.description);
    }

    println!("\n== What it finds for \"open a ticket about a password\"");
    for found in session
        .search("open a ticket about a password", 3)
        .await?
        .results
    {
        println!("{}", found.signature);
    }

    println!("\n== A typed call");
    let body = NewTicket {
        priority: Some(Priority::Urgent),
        ..NewTicket::new("I cannot sign in")
    };
    let ticket = session.run(CreateTicket { body }).await?.body;
    println!(
        "ticket {} in {}: {}",
        ticket.id, ticket.workspace, ticket.subject
    );

    println!("\n== Calls as a model makes them");
    for (name, input) in [
        ("handbook__look_up", json!({ "topic": "password" })),
        ("tickets__listTickets", json!({})),
    ] {
        let outcome = session.call(ToolCall::new(name, input)).await;
        println!("{name}: {}", outcome.to_model());
    }
    Ok(())
}
